"""The one way we compile: plain functions over arrays, without the GIL, kept on disk."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: F) -> F:
    """Compile `function` with Numba at its first call."""
    options = {"nogil": True, "fastmath": _FASTMATH, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the package nor the user's cache folder is writable.
        return cast(F, numba.njit(**options)(function))


def inlined(function: F) -> F:
    """For a small function inside compiled loops: a call would count its arrays' references."""
    return cast(F, numba.njit(inline="always", fastmath=_FASTMATH, error_model="numpy")(function))


def by_precision(single: F, double: F) -> F:
    """A function for compiled loops: `single` of a float32, `double` of a float64."""

    def either(x: Any) -> Any:
        return (single if x.itemsize == 4 else double)(x)

    def choose(x: Any) -> Any:
        return single if x.bitwidth == 32 else double

    options = {"fastmath": _FASTMATH, "error_model": "numpy"}
    overload(either, jit_options=options, strict=False)(choose)
    return cast(F, either)


class _FirstRunNotice(event.Listener):
    """Explains the pause. Numba sends this event only when its cache has no answer."""

    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("anymargin."):
            self.said = True
            print("anymargin: compiling for this machine (first run only)...", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Nothing to say once it is done."""


event.register("numba:compile", _FirstRunNotice())
