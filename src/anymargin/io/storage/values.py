"""How each type of value is taken apart into simpler ones, and put together again.

The tags and their parts are the file format: add to them, and change none.
"""

import inspect
import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin.io.storage import frames

Parts = tuple[str, list[Any]]

#: The dtypes that a .npy file holds without pickle, and alike on every platform.
PLAIN_KINDS = "biufcmMSU"
#: A search keeps its `cv`. These of scikit-learn are stored by their public parameters.
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("LeaveOneOut", "LeaveOneGroupOut"),
)
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_SPARSE_FORMATS = ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")


def _in_order(items: Any) -> list[Any]:
    return sorted(items, key=repr)


def _dict_parts(mapping: dict[Any, Any]) -> Parts:
    return "dict", [list(mapping), list(mapping.values())]


_BY_TYPE: dict[type, Callable[[Any], Parts]] = {
    tuple: lambda value: ("tuple", list(value)),
    set: lambda value: ("set", _in_order(value)),
    frozenset: lambda value: ("frozenset", _in_order(value)),
    **dict.fromkeys((dict, OrderedDict, defaultdict, Counter), _dict_parts),
    float: lambda value: ("float", [repr(value)]),
    complex: lambda value: ("complex", [value.real, value.imag]),
    bytes: lambda value: ("bytes", [value.hex()]),
    slice: lambda value: ("slice", [value.start, value.stop, value.step]),
    range: lambda value: ("range", [value.start, value.stop, value.step]),
    Decimal: lambda value: ("decimal", [str(value)]),
    Fraction: lambda value: ("fraction", [value.numerator, value.denominator]),
    UUID: lambda value: ("uuid", [value.hex]),
    date: lambda value: ("date", [value.isoformat()]),
    time: lambda value: ("time", [value.isoformat()]),
    datetime: lambda value: ("datetime", [value.isoformat()]),
    timedelta: lambda value: ("timedelta", [value.days, value.seconds, value.microseconds]),
    np.str_: lambda value: ("numpy str", [str(value)]),
    np.random.RandomState: lambda value: ("random state", [value.get_state(legacy=False)]),
    np.random.Generator: lambda value: ("generator", [value.bit_generator.state]),
}


def take_apart(value: Any) -> Parts | None:
    """The tag and parts of a value, or None if its type cannot be stored."""
    if type(value) in _BY_TYPE:
        return _BY_TYPE[type(value)](value)
    if isinstance(value, np.generic) and value.dtype.kind in PLAIN_KINDS:
        return "numpy scalar", [np.asarray(value).dtype, np.asarray(value).tobytes().hex()]
    if isinstance(value, np.dtype) and value.kind in PLAIN_KINDS + "OT":
        return "dtype", ["T" if value.kind == "T" else value.str]
    if isinstance(value, type) and value in np.sctypeDict.values():
        return "numpy type", [np.dtype(value).str]
    if type(value) is np.ndarray and value.dtype.kind in "OT":
        return "object array", [value.dtype, list(value.shape), value.ravel().tolist()]
    if sp.issparse(value) and value.ndim == 2:
        rows = value.tocsr()
        layout = [value.format, sp.isspmatrix(value), list(map(int, value.shape))]
        return "sparse", [*layout, rows.data, rows.indices, rows.indptr]
    if isinstance(value, PurePath):
        return "path", [value.as_posix()]
    name = type(value).__name__
    if name in _SPLITTERS and type(value).__module__.startswith("sklearn."):
        parameters = inspect.signature(type(value)).parameters
        return "splitter", [name, {key: getattr(value, key) for key in parameters}]
    return frames.take_apart(value) if "pandas" in sys.modules else None


def _dtype(spelling: str) -> np.dtype[Any]:
    dtype = np.dtype(spelling)
    if dtype.kind not in PLAIN_KINDS + "OT":
        raise ValueError(f"unknown dtype {spelling!r}")
    return dtype


def _object_array(dtype: np.dtype[Any], shape: list[int], items: list[Any]) -> Array:
    if dtype.kind not in "OT":
        raise ValueError(f"an object array of {dtype}")
    return object_array(items).astype(dtype, copy=False).reshape(shape)


def _sparse(layout: str, is_matrix: bool, shape: list[int], *arrays: Array) -> Any:
    rows = (sp.csr_matrix if is_matrix else sp.csr_array)(arrays, shape=tuple(shape))
    # Compiled loops trust these indices.
    rows.check_format(full_check=True)
    return rows.asformat(_listed(layout, _SPARSE_FORMATS))


def _bit_generator(state: dict[str, Any]) -> Any:
    source = getattr(np.random, _listed(state["bit_generator"], _BIT_GENERATORS))(0)
    source.state = state
    return source


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_bit_generator(state))
    random.set_state(state)
    return random


def _splitter(name: str, parameters: dict[str, Any]) -> Any:
    from sklearn import model_selection

    splitter = getattr(model_selection, _listed(name, _SPLITTERS))
    known = inspect.signature(splitter).parameters
    return splitter(**{key: value for key, value in parameters.items() if key in known})


def _listed(name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise ValueError(f"{name!r} is none of {names}")
    return name


#: For each tag, the function that makes the value from its parts.
BUILDERS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "float": float,
    "complex": complex,
    "bytes": bytes.fromhex,
    "slice": slice,
    "range": range,
    "decimal": Decimal,
    "fraction": lambda numerator, denominator: Fraction(numerator, denominator),
    "uuid": UUID,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timedelta": timedelta,
    "path": Path,
    "numpy str": np.str_,
    "numpy scalar": lambda dtype, digits: np.frombuffer(bytes.fromhex(digits), dtype)[0],
    "numpy type": lambda spelling: _dtype(spelling).type,
    "dtype": _dtype,
    "object array": _object_array,
    "sparse": _sparse,
    "random state": _random_state,
    "generator": lambda state: np.random.Generator(_bit_generator(state)),
    "splitter": _splitter,
    **frames.BUILDERS,
}
