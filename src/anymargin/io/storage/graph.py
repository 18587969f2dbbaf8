"""A model's objects as JSON and arrays, and back.

None, booleans, integers, finite floats, strings and short lists are themselves. Any other value
is `{tag: parts}` (see `values`), `{"tuples": rows}` for a list of flat tuples, `{"array": number}`
for a member of the archive, or `{"ref": number}` for an entry of the list "objects". That list
holds, once each, the large containers and the instances:
`{"class": name, "state": {attribute: value}}`.
"""

import math
from collections.abc import Iterable, Sized
from itertools import chain
from typing import Any

import numpy as np

from anymargin._runtime.storable import stored_state
from anymargin._runtime.types import Array
from anymargin.io.storage.classes import class_names, find_class
from anymargin.io.storage.errors import ModelFileError, UnstorableError
from anymargin.io.storage.values import BUILDERS, PLAIN_KINDS, take_apart

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
#: A container with fewer items is repeated wherever it occurs, which is shorter than a reference.
_WORTH_SHARING = 32


class Packer:
    """Turns one model into a JSON document and the list `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._objects: list[Any] = []
        # Holding each value keeps its id from being used again.
        self._seen: dict[int, tuple[Any, Any]] = {}
        self._trail = ["model"]
        self._names = class_names()

    def document(self, model: Any) -> dict[str, Any]:
        """The content of model.json."""
        try:
            return {"model": self.pack(model), "objects": self._objects}
        except RecursionError:
            raise UnstorableError(
                f"Cannot save {'.'.join(self._trail[:6])}: it contains itself, or is nested "
                "hundreds of levels deep. Use pickle for this model."
            ) from None

    def pack(self, value: Any) -> Any:
        """The JSON for one value."""
        kind = type(value)
        if kind in _AS_THEY_ARE or (kind is float and math.isfinite(value)):
            return value
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if kind in (np.ndarray, np.memmap) and value.dtype.kind in PLAIN_KINDS:
            self.arrays.append(np.asarray(value))
            return self._remember(value, {"array": len(self.arrays) - 1})
        if kind in self._names:
            return self._instance(value)
        tag, parts = ("list", value) if kind is list else take_apart(value) or self._refuse(value)
        if kind is list and _are_plain_tuples(value):
            tag, packed = "tuples", value
        else:
            packed = parts if _are_plain(parts) else list(map(self.pack, parts))
        if not _is_large(value):
            return packed if tag == "list" else {tag: packed}
        self._objects.append({tag: packed})
        return self._remember(value, {"ref": len(self._objects) - 1})

    def _instance(self, instance: Any) -> Any:
        state: dict[str, Any] = {}
        self._objects.append({"class": self._names[type(instance)], "state": state})
        reference = self._remember(instance, {"ref": len(self._objects) - 1})
        for name, value in stored_state(instance).items():
            self._trail.append(name)
            state[name] = self.pack(value)
            self._trail.pop()
        return reference

    def _remember(self, value: Any, reference: Any) -> Any:
        self._seen[id(value)] = value, reference
        return reference

    def _refuse(self, value: Any) -> Any:
        name = getattr(value, "__name__", None)
        what = f"the function {name}" if callable(value) and name else f"a {type(value).__name__}"
        raise UnstorableError(
            f"Cannot save {'.'.join(self._trail)}: it holds {what}, and a model file holds only "
            f"data and anymargin's own classes, never code. {self._remedy(value)}, or store this "
            "model with pickle or joblib instead."
        )

    def _remedy(self, value: Any) -> str:
        if len(self._trail) == 1:
            return "Save an estimator of anymargin itself"
        if self._trail[1] in ("cv", "scoring", "search"):
            return "Save its best_estimator_, which predicts the same"
        if hasattr(value, "predict"):
            return "Use the built-in learner"
        if callable(value):
            return "Use a built-in kernel or metric, or a precomputed matrix"
        return "Use strings, numbers, or tuples or sets of them in its place"


def _are_plain(items: Iterable[Any]) -> bool:
    return _AS_THEY_ARE.issuperset(map(type, items))


def _are_plain_tuples(items: list[Any]) -> bool:
    """Whether a list is like the paths of a hierarchy, which are too many to tag one by one."""
    return set(map(type, items)) == {tuple} and _are_plain(chain.from_iterable(items))


def _is_large(value: Any) -> bool:
    if isinstance(value, range | np.generic | np.dtype | type):
        return False
    if hasattr(value, "shape"):
        return math.prod(value.shape) >= _WORTH_SHARING
    return isinstance(value, Sized) and len(value) >= _WORTH_SHARING


class Unpacker:
    """Builds the values of one document. No constructor or other method of a class is called."""

    def __init__(self, objects: list[Any], arrays: list[Array]) -> None:
        self._objects = objects
        self._arrays = arrays
        self._built: dict[int, Any] = {}

    def unpack(self, node: Any) -> Any:
        """The value for one piece of JSON."""
        if type(node) is list:
            plain = {list, dict}.isdisjoint(map(type, node))
            return node if plain else list(map(self.unpack, node))
        if type(node) is not dict:
            return node
        ((tag, parts),) = node.items()
        if tag == "array":
            return self._arrays[parts]
        if tag == "ref":
            return self._built[parts] if parts in self._built else self._object(parts)
        if tag == "tuples":
            return list(map(tuple, parts))
        if tag not in BUILDERS:
            raise ModelFileError.newer(f"it holds a value of the unknown type {tag!r}")
        return BUILDERS[tag](*self.unpack(parts))

    def _object(self, number: int) -> Any:
        entry = self._objects[number]
        if "class" not in entry:
            return self._built.setdefault(number, self.unpack(entry))
        instance: Any = object.__new__(find_class(entry["class"]))
        self._built[number] = instance
        for name, node in entry["state"].items():
            if name.startswith("_"):
                raise ModelFileError.damaged(f"it sets the private attribute {name!r}")
            vars(instance)[name] = self.unpack(node)
        return instance
