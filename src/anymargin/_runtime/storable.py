"""The fixed list of classes that a model file may hold."""

from collections.abc import Callable
from typing import Any, TypeVar

C = TypeVar("C", bound=type)

STORABLE: dict[str, type] = {}


def storable(cls: C) -> C:
    """Admit a class to model files, under its own name.

    A file holds the attributes that do not start with an underscore, so those and the class's
    name are part of the format. Attributes that do are caches, which must rebuild on demand.
    """
    return storable_as(cls.__name__)(cls)


def storable_as(name: str) -> Callable[[C], C]:
    """`storable` under another name, for a class whose own is taken."""

    def admit(cls: C) -> C:
        if STORABLE.setdefault(name, cls) is not cls:
            raise TypeError(f"Two storable classes are called {name}.")
        return cls

    return admit


def stored_state(instance: object) -> dict[str, Any]:
    """The attributes of `instance` that a model file holds."""
    return {name: value for name, value in vars(instance).items() if not name.startswith("_")}
