"""Rows of numbers that are read a part at a time: from an array, from files or on a cluster."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from anymargin._runtime.checks import as_matrix
from anymargin._runtime.memory import spans
from anymargin._runtime.points import stack
from anymargin._runtime.types import Array, Matrix

#: `work(X, extra)` gets some rows, and whatever was cut to go with them.
Work = Callable[[Matrix, Any], tuple[Any, ...]]

#: The most bytes of rows in one part, and in one gathered set of rows that is remembered.
PART_BYTES = 16_000_000


def is_dask(X: Any) -> bool:
    """Whether X is a Dask collection, without importing Dask."""
    return hasattr(type(X), "__dask_graph__")


def add(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    """The sum of two results, entry by entry."""
    return tuple(a + b for a, b in zip(first, second, strict=True))


def read_part(raw: Any, start: int, rows: Array | slice) -> Matrix:
    """Some rows of the part that begins at row `start`. All of the part is checked."""
    try:
        return as_matrix(raw)[rows]
    except ValueError as error:
        raise ValueError(f"In the part of X that starts at row {start}: {error}") from None


def within(rows: Array, start: int, stop: int) -> tuple[slice, Array | slice]:
    """Which of the ascending `rows` lie from `start` to `stop`, and where they are in there."""
    first, last = map(int, np.searchsorted(rows, (start, stop)))
    whole = last - first == stop - start
    return slice(first, last), slice(None) if whole else rows[first:last] - start


def unchanged(X: Matrix) -> Matrix:
    """The scaling of rows that have none."""
    return X


class Partitioned(ABC):
    """A matrix that is never held whole. Indexing gathers rows; methods take ascending ones.

    Attributes
    ----------
    names : of the columns, or None.
    scale : applied to every part as it is read.
    """

    ndim, dtype = 2, np.dtype(np.float64)
    #: Whether work on the parts runs in other processes.
    remote = False

    def __init__(self, shape: tuple[int, int], names: list[Any] | None = None) -> None:
        self.shape, self.names = shape, names
        self.scale: Callable[[Matrix], Matrix] = unchanged
        self._gathered: list[tuple[Array, Matrix]] = []

    @abstractmethod
    def parts(self, rows: Array | None = None) -> Iterator[tuple[int, Any]]:
        """Yield (first row, part as it is stored). Parts without any of `rows` may be left out."""

    @property
    def header(self) -> Any:
        """One row of zeros, under the names of the columns if they have any."""
        row = np.zeros((1, self.shape[1]))
        if self.names is None:
            return row
        import pandas as pd

        return pd.DataFrame(row, columns=self.names)

    def scaled(self, scale: Callable[[Matrix], Matrix]) -> Self:
        """The same rows under another scaling."""
        twin = copy.copy(self)
        twin.scale = scale
        return twin

    def for_random_access(self, budget: int) -> "Partitioned":
        """The same rows in memory, if they are stored otherwise and take a quarter of `budget`."""
        if isinstance(self, ArrayRows) or self.remote or 32 * len(self) * self.shape[1] > budget:
            return self
        return ArrayRows(self._gather(np.arange(len(self))), budget).scaled(self.scale)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise ValueError(
            "This needs all of X at once, but X is read in parts. With a Dask collection or "
            "Parquet files, use coding='simplex' or 'indicator', and the default scoring."
        )

    def __getitem__(self, index: Array | slice) -> Matrix:
        index = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        rows, inverse = np.unique(index, return_inverse=True)
        found = self._remembered(rows)
        if found is None:
            found = self._gather(rows) if len(rows) else np.empty((0, self.shape[1]))
            if 8 * len(rows) * self.shape[1] <= PART_BYTES:
                self._gathered[:] = [*self._gathered[-3:], (rows, found)]
        return self.scale(found[inverse])

    def _gather(self, rows: Array) -> Matrix:
        return stack([X for _, X in self._read(rows)])

    def _remembered(self, rows: Array) -> Matrix | None:
        """The rows, if they are among some that were gathered lately."""
        for known, X in list(self._gathered):
            if 0 < len(rows) <= len(known):
                where = np.minimum(np.searchsorted(known, rows), len(known) - 1)
                if (known[where] == rows).all():
                    others = [entry for entry in self._gathered if entry[0] is not known]
                    self._gathered[:] = [*others, (known, X)]
                    return X[where]
        return None

    def _read(self, rows: Array) -> Iterator[tuple[slice, Matrix]]:
        for start, raw in self.parts(rows):
            span, local = within(rows, start, start + raw.shape[0])
            if span.stop > span.start:
                yield span, read_part(raw, start, local)

    def blocks(self, rows: Array) -> Iterator[tuple[slice, Matrix]]:
        """Yield (a span of `rows`, those rows)."""
        found = self._remembered(rows)
        for span, X in self._read(rows) if found is None else [(slice(0, len(rows)), found)]:
            yield span, self.scale(X)

    def collect(self, rows: Array, function: Callable[[Matrix], Array]) -> Array:
        """`function` of the rows, which gives one row of values for each."""
        return stack([function(X) for _, X in self.blocks(rows)])

    def summer(self, rows: Array, cut: Callable[[slice], Any]) -> Callable[[Work], Any]:
        """A function that adds up `work(X, cut(span))` over the spans of `rows`, in one pass."""

        def total(work: Work) -> Any:
            result = None
            for span, X in self.blocks(rows):
                part = work(X, cut(span))
                result = part if result is None else add(result, part)
            return result

        return total


class ArrayRows(Partitioned):
    """An array, which may be memory-mapped, read in parts of a twentieth of the budget."""

    def __init__(self, array: Array, budget: int) -> None:
        super().__init__((array.shape[0], array.shape[1]))
        self.array = array
        self.step = max(64, int(min(budget / 20, 2 * PART_BYTES)) // (8 * max(array.shape[1], 1)))

    def parts(self, rows: Array | None = None) -> Iterator[tuple[int, Any]]:
        return ((span.start, self.array[span]) for span in spans(len(self), self.step))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.scale(as_matrix(self.array)), dtype)

    def __getitem__(self, index: Array | slice) -> Matrix:
        X = np.asarray(self.array[index])
        if not np.isfinite(X).all():
            for start, raw in self.parts():  # Raises, with the row's own number.
                read_part(raw, start, slice(0))
        return self.scale(X if X.dtype in (np.float32, np.float64) else X.astype(np.float64))
