"""Columns by name, from any of the forms that a table takes in Python."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed

#: The name of the only column of a plain list of strings.
SOLE_COLUMN = "text"


def fold(name: Hashable) -> str:
    """A column name without its case, padding or byte-order mark."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


class Table:
    """A DataFrame, a list of dicts, a 2-D array or one column of values, read column by column.

    Attributes
    ----------
    names : list
        The column names; positions for an array.
    named : bool
        Whether the names came with the data.
    plain : bool
        Whether the data was a single column rather than a table.
    """

    def __init__(self, X: Any) -> None:
        _refuse_non_tables(X)
        self._frame: Any = None
        self._records: Any = None
        self._grid: Any = None
        self.named, self.plain = True, False
        if hasattr(X, "columns") and not hasattr(X, "iloc") and hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if hasattr(X, "iloc") and X.ndim == 2:
            self._frame, self.names, self._rows = X, X.columns.tolist(), len(X)
            return
        if getattr(getattr(X, "dtype", None), "names", None):
            X = [dict(zip(X.dtype.names, row, strict=True)) for row in X.tolist()]
        name = getattr(X, "name", None)
        rows = _values(X) if hasattr(X, "iloc") else X if isinstance(X, np.ndarray) else list(X)
        self._rows = len(rows)
        if len(rows) and hasattr(rows[0], "_asdict"):
            rows = [row._asdict() for row in rows]
        if len(rows) and isinstance(rows[0], Mapping):
            self._records, self.names = rows, _keys(rows)
            return
        self._grid = _grid(rows)
        self.plain, self.named = self._grid.ndim == 1, name is not None
        if self.plain:
            self._grid, self.names = self._grid[:, None], [SOLE_COLUMN if name is None else name]
        else:
            self.names = list(range(self._grid.shape[1]))

    def __len__(self) -> int:
        return self._rows

    def cells(self, position: int) -> Array:
        """One column, as an array of numbers, times or objects."""
        if self._frame is not None:
            return _values(self._frame.iloc[:, position])
        if self._grid is not None:
            return self._grid[:, position]
        name = self.names[position]
        return object_array(record.get(name) for record in self._records)

    def declares_categories(self, position: int) -> bool:
        """Whether the column's own type says that it is categorical."""
        return self._frame is not None and self._frame.iloc[:, position].dtype.name == "category"

    def pick(self, wanted: Sequence[Hashable], known: Sequence[Hashable]) -> list[Array]:
        """The columns called `wanted`, which are some of the `known` columns of training."""
        exact: dict[Hashable, list[int]] = {}
        loose: dict[str, list[int]] = {}
        taken = set(known)
        for position, name in enumerate(self.names):
            if name in taken:
                exact.setdefault(name, []).append(position)
            else:
                loose.setdefault(fold(name), []).append(position)
        found = []
        for name in wanted:
            same, alike = exact.get(name, []), loose.get(fold(name), []) if loose else []
            found.append(same + alike if self._records is not None else same or alike)
        absent = [name for name, positions in zip(wanted, found, strict=True) if not positions]
        if absent:
            raise ValueError(self._lacks(absent, taken))
        return [self._merge(name, positions) for name, positions in zip(wanted, found, strict=True)]

    def frame(self, wanted: Sequence[Hashable]) -> Any:
        """The columns called `wanted`, as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(
            dict(zip(wanted, self.pick(wanted, wanted), strict=True))
        ).infer_objects()

    def _merge(self, name: Hashable, positions: list[int]) -> Array:
        """One column. Records may each spell its name in their own way."""
        if len(positions) == 1:
            return self.cells(positions[0])
        keys = [self.names[position] for position in positions]
        if self._records is not None:
            held = [[key for key in keys if key in record] for record in self._records]
            if all(len(own) < 2 or name in own for own in held):
                pairs = zip(self._records, held, strict=True)
                return object_array(record[own[0]] if own else None for record, own in pairs)
        raise ValueError(f"The columns {keys} could each be {name!r}. Rename or drop all but one.")

    def _lacks(self, absent: list[Hashable], taken: set[Hashable]) -> str:
        if self.plain:
            return (
                f"X is a single column, but the model reads {listed(absent)}. "
                "If it is one row of a DataFrame, pass frame.iloc[[row]] instead."
            )
        spare = {fold(name): name for name in self.names if name not in taken}
        close = get_close_matches(fold(absent[0]), list(spare), n=1)
        hint = f" Is {spare[close[0]]!r} meant to be {absent[0]!r}?" if close else ""
        return (
            f"The data lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the "
            f"model was trained on; it has {listed(self.names, 12) or 'none'}.{hint} "
            "Add the column, with empty cells if its values are unknown."
        )


def _refuse_non_tables(X: Any) -> None:
    if isinstance(X, str | bytes):
        raise ValueError("X is a single string; pass a list with one entry per sample.")
    if isinstance(X, Mapping):
        raise ValueError("X is a dict; pass [X] for one row, or pandas.DataFrame(X) for columns.")
    if sp.issparse(X):
        raise ValueError("A sparse matrix is already numeric; leave `columns` at None for it.")
    if isinstance(X, set | frozenset) or not (isinstance(X, Iterable) or hasattr(X, "columns")):
        raise ValueError(
            f"X is a {type(X).__name__}; pass a DataFrame, a list of dicts or a list of strings."
        )


def _values(series: Any) -> Array:
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    if series.dtype.kind == "M":  # With a time zone: the same instants in UTC.
        return series.to_numpy(dtype="datetime64[us]")
    return series.to_numpy(dtype=object)


def _keys(records: Iterable[Any]) -> list[Hashable]:
    keys: dict[Hashable, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise ValueError(f"Row 0 of X is a dict, but row {row} is a {type(record).__name__}.")
        keys.update(record)
    return list(keys)


def _grid(rows: Any) -> Array:
    if isinstance(rows, np.ndarray):
        if rows.ndim > 2:
            raise ValueError(f"A table has rows and columns, but X has shape {rows.shape}.")
        return np.asarray(rows)
    if not (rows and isinstance(rows[0], list | tuple | np.ndarray)):
        return object_array(rows)
    width = len(rows[0])
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != width:
            raise ValueError(f"Row 0 of X has {width} cells, but row {number} does not.")
    return object_array(cell for row in rows for cell in row).reshape(len(rows), width)
