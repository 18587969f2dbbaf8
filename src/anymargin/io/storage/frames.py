"""The objects of pandas as plain data: values, labels and the names of dtypes."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np


def _pandas() -> Any:
    return import_module("pandas")


def take_apart(value: Any) -> tuple[str, list[Any]] | None:
    """The tag and parts of a pandas object, or None for anything else."""
    pd = _pandas()
    if value is pd.NA or value is pd.NaT:
        return "pandas missing", [value is pd.NaT]
    if isinstance(value, pd.DataFrame):
        columns = [_values(value.iloc[:, at]) for at in range(value.shape[1])]
        return "frame", [columns, value.index, value.columns]
    if isinstance(value, pd.Series):
        return "series", [_values(value), value.index, value.name]
    if isinstance(value, pd.RangeIndex):
        return "range index", [range(value.start, value.stop, value.step), value.name]
    if isinstance(value, pd.MultiIndex):
        return "multi-index", [[value.get_level_values(at) for at in range(value.nlevels)]]
    if isinstance(value, pd.Index):
        return "index", [_values(value), value.name]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return "pandas array", [value.to_numpy(dtype=object), value.dtype]
    if isinstance(value, pd.CategoricalDtype):
        return "categories", [value.categories, value.ordered]
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        return "pandas dtype", [str(value)]
    if isinstance(value, pd.Timestamp):
        return "timestamp", [value.isoformat(), value.unit]
    if isinstance(value, pd.Timedelta):
        return "pandas timedelta", [value.to_timedelta64()]
    if isinstance(value, pd.Interval):
        return "interval", [value.left, value.right, value.closed]
    return None


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _series(values: Any, index: Any = None, name: Any = None) -> Any:
    return _pandas().Series(values, index=index, name=name, dtype=values.dtype)


def _frame(columns: list[Any], index: Any, names: Any) -> Any:
    frame = _pandas().DataFrame(dict(enumerate(map(_series, columns))), index=range(len(index)))
    frame.index, frame.columns = index, names
    return frame


def _dtype(name: str) -> Any:
    dtype = _pandas().api.types.pandas_dtype(name)
    # Before pandas 3, "str" names NumPy's fixed-width strings, and text is held as objects.
    return np.dtype(object) if isinstance(dtype, np.dtype) else dtype


BUILDERS: dict[str, Callable[..., Any]] = {
    "pandas missing": lambda is_time: _pandas().NaT if is_time else _pandas().NA,
    "frame": _frame,
    "series": _series,
    "range index": lambda span, name: _pandas().RangeIndex.from_range(span, name=name),
    "multi-index": lambda levels: _pandas().MultiIndex.from_arrays(levels),
    "index": lambda values, name: _pandas().Index(
        values, dtype=values.dtype, name=name, tupleize_cols=False
    ),
    "pandas array": lambda values, dtype: _pandas().array(values, dtype=dtype),
    "categories": lambda categories, ordered: _pandas().CategoricalDtype(categories, ordered),
    "pandas dtype": _dtype,
    "timestamp": lambda spelling, unit: _pandas().Timestamp(spelling).as_unit(unit),
    "pandas timedelta": lambda span: _pandas().Timedelta(span),
    "interval": lambda left, right, closed: _pandas().Interval(left, right, closed),
}
