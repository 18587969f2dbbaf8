"""A kernel and its samples as a lazy matrix."""

import threading
from typing import Any

import numpy as np

from anymargin._runtime.loops import Decay
from anymargin._runtime.points import count, take
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Points
from anymargin.kernels.base import Kernel


class KernelMatrix(TiledMatrix):
    """k(reference, query) for a fitted kernel.

    Parameters
    ----------
    kernel : the fitted kernel.
    known : training samples, the rows.
    new : the columns; by default the rows again.
    index : the positions of `known` in the training set; by default it is the whole of it.
    """

    def __init__(
        self, kernel: Kernel, known: Points, new: Points = None, index: Array | None = None
    ) -> None:
        self.kernel, self.known, self.new = kernel, known, new
        self.index = np.arange(count(known)) if index is None else index
        self.shape = (len(self.index), len(self.index) if new is None else count(new))
        self._references: dict[Any, Points] = {}
        self._queries: dict[Any, Points] = {}
        self._diagonal: Array | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.kernel, self.known, self.new, self.index)  # No lock, no caches.

    def against(self, new: Points) -> "KernelMatrix":
        """The same references, prepared once, with other queries."""
        matrix = KernelMatrix(self.kernel, self.known, new, self.index)
        matrix._references = self._references
        return matrix

    def rows(self, index: Array, dtype: Any) -> Points:
        self._prepare(np.dtype(dtype))
        return take(self._references[np.dtype(dtype)], index)

    def columns(self, index: Array, dtype: Any) -> Points:
        self._prepare(np.dtype(dtype))
        return take(self._queries[np.dtype(dtype)], index)

    def _prepare(self, dtype: Any) -> None:
        # Both sides at once: rows are asked for first, outside the thread pool, so a kernel that
        # does its real work here (aligning, embedding) still has all the threads.
        if dtype in self._queries:
            return
        with self._lock:
            if dtype not in self._references:
                self._references[dtype] = self.kernel.references(self.known, self.index, dtype)
            if dtype not in self._queries:
                X, index = (self.known, self.index) if self.new is None else (self.new, None)
                self._queries[dtype] = self.kernel.queries(X, index, dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return self.kernel.tile(rows, columns, dtype)

    def decay(self, rows: Array, columns: Array, dtype: Any = np.float32) -> Decay | None:
        form = self.kernel.decay_form
        if form is None:
            return None
        sides = self.rows(rows, dtype), self.columns(columns, dtype)
        return Decay(*sides, -form[0], form[1]) if sides[0].dtype == dtype else None

    def diagonal(self) -> Array:
        if self._diagonal is None:
            self._diagonal = self.kernel.diagonal(self.known, self.index)
        return self._diagonal
