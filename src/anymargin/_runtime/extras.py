"""Optional dependencies."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or raise an `ImportError` that names the extra which holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs an extra: pip install 'anymargin[{extra}]'") from error
