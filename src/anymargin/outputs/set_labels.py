"""Reading label sets in the forms that users have them, and spelling them back."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.hierarchy import incidence, ordered
from anymargin.outputs.names import is_missing, plain


def is_indicator(y: Any) -> bool:
    """Whether y is laid out as a matrix with one column for each label."""
    if sp.issparse(y) or getattr(y, "ndim", 1) == 2:
        return True
    rows = list(y)
    return (
        bool(rows)
        and all(isinstance(row, list | np.ndarray) and len(row) == len(rows[0]) for row in rows)
        and all(
            isinstance(v, int | float | np.number | np.bool_) and v in (0, 1)
            for row in rows
            for v in row
        )
    )


def read_indicator(y: Any) -> Matrix:
    """A 0/1 matrix as a CSR array."""
    if not sp.issparse(y):
        table = np.asarray(y)
        try:
            y = table.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "y is a table, so it must hold only 0 and 1. Give label names as one set per row."
            ) from error
    members = sp.csr_array(y, dtype=np.float64, copy=True)
    members.sum_duplicates()
    members.eliminate_zeros()
    bad = np.flatnonzero(members.data != 1)
    if bad.size:
        row = int(np.searchsorted(members.indptr, bad[0], "right")) - 1
        raise ValueError(
            f"y holds {members.data[bad[0]]:g} at row {row}, column {members.indices[bad[0]]}; a "
            "label matrix holds only 0 and 1. Give label names as one set per row."
        )
    return members


def is_words(row: Any) -> bool:
    """Whether a row is a sequence of strings, which for plain labels can only be a set."""
    return isinstance(row, list | tuple | np.ndarray) and all(isinstance(x, str) for x in row)


def read_sets(y: Any) -> list[set[Any]]:
    """One set of labels for each row."""
    rows = []
    for number, row in enumerate(y):
        if not (is_words(row) or isinstance(row, set | frozenset)):
            raise ValueError(
                f"Row {number} of y is {row!r}. Give a 0/1 matrix, or one set of labels for each "
                "row; lists of numbers could be read as either."
            )
        if any(map(is_missing, row)):
            raise ValueError(f"Row {number} of y has an empty or missing label: {row!r}.")
        rows.append(set(map(plain, row)))
    return rows


@storable
class SetForm:
    """The labels of y, and whether it was sets, an array, a DataFrame or a sparse matrix."""

    def __init__(self, y: Any) -> None:
        self.dtype = "<i8"
        self.labels: list[Any]
        if is_indicator(y):
            self._members = read_indicator(y)
            self.layout = "frame" if hasattr(y, "iloc") else "array"
            if sp.issparse(y):
                self.layout = "sparse matrix" if sp.isspmatrix(y) else "sparse array"
            self.labels = list(getattr(y, "columns", range(self._members.shape[1])))
            dtype = y.dtype if sp.issparse(y) else np.asarray(y).dtype
            self.dtype = dtype.str if dtype.kind in "biuf" else self.dtype
        else:
            rows, self.layout = read_sets(y), "sets"
            self.labels = ordered(set().union(*rows))
            position = {label: k for k, label in enumerate(self.labels)}
            self._members = incidence([[position[x] for x in row] for row in rows], len(position))
        if not self.labels:
            raise ValueError("y has no labels at all.")

    @property
    def members(self) -> Matrix:
        """The labels of each row of y. Not kept in a stored model."""
        return self._members

    @property
    def columns(self) -> list[Any] | None:
        """The columns of y, if it was a DataFrame."""
        return self.labels if self.layout == "frame" else None

    def label(self, position: int) -> Any:
        return self.labels[position]

    def rows(self, members: Matrix) -> Array:
        """One set for each sparse 0/1 row."""
        split = np.split(members.indices, members.indptr[1:-1])[: members.shape[0]]
        return object_array({self.labels[k] for k in row} for row in split)

    def spell(self, members: Matrix) -> Any:
        """Sparse 0/1 rows in the form that y had."""
        if self.layout == "sets":
            return self.rows(members)
        members = members.astype(self.dtype)
        if self.columns is not None:
            import pandas as pd

            return pd.DataFrame(members.toarray(), columns=self.labels)
        if self.layout == "array":
            return members.toarray()
        return sp.csr_matrix(members) if self.layout == "sparse matrix" else members
