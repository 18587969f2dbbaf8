"""Finding the storable classes, importing no more of the package than it takes."""

import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from anymargin._runtime.storable import STORABLE
from anymargin.io.storage.errors import ModelFileError

#: Where storable classes are defined, the commonest first. A file never names a module.
_HOMES = (
    "estimators",
    "kernels",
    "tables",
    "methods",
    "outputs",
    "solvers",
    "machines",
    "baselines",
    "program",
    "proteins",
    "metrics",
    "io",
)


def class_names() -> dict[type, str]:
    """The name in a file of each storable class imported so far. Subclasses are not storable."""
    return {cls: name for name, cls in STORABLE.items()}


def find_class(name: str) -> type:
    """The storable class of this name."""
    for module in _modules():
        if name in STORABLE:
            break
        # A module that needs a missing extra cannot be the one that a loadable model needs.
        with suppress(ImportError):
            import_module(module)
    if name not in STORABLE:
        raise ModelFileError(
            f"it holds a {name!r}, which this version of anymargin does not have. "
            "If a newer version wrote the file, upgrade anymargin to load it."
        )
    return STORABLE[name]


def _modules() -> Iterator[str]:
    homes = [f"anymargin.{home}" for home in _HOMES]
    yield from homes
    for home in homes:
        with suppress(ImportError):
            folders = getattr(import_module(home), "__path__", [])
            yield from (found.name for found in pkgutil.walk_packages(folders, f"{home}."))
