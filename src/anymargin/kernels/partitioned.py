"""The kernel between rows that are read in parts."""

from functools import partial
from typing import Any

import numpy as np

from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.gram import KernelMatrix

# Up to this many columns are gathered; work on more goes to where they are.
_GATHERED = 2000


class PartitionedGram(TiledMatrix):
    """The kernel between `samples[index]`. Blocks gather their rows, and stream their columns."""

    def __init__(self, kernel: Kernel, samples: Partitioned, index: Array) -> None:
        self.kernel, self.samples, self.index = kernel, samples, index
        self.shape = (len(index), len(index))

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.kernel.references(self.samples[self.index[index]], self.index[index], dtype)

    def columns(self, index: Array, dtype: Any) -> Points:
        return self.kernel.queries(self.samples[self.index[index]], None, dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return self.kernel.tile(rows, columns, dtype)

    def diagonal(self) -> Array:
        return self.samples.collect(self.index, partial(self.kernel.diagonal, index=None))

    def references(self, rows: Array) -> KernelMatrix:
        """These rows, gathered, to be set `against` others."""
        return KernelMatrix(self.kernel, self.samples[self.index[rows]], index=self.index[rows])

    def fill(
        self,
        out: Array,
        rows: tuple[Array, Array],
        columns: tuple[Array, Array],
        threads: int,
        mirror: bool = False,
    ) -> None:
        known, wanted = self.references(rows[0]), self.index[columns[0]]
        streamed = len(wanted) > _GATHERED and rows is not columns and (np.diff(wanted) > 0).all()
        parts = self.samples.blocks(wanted) if streamed else [(slice(None), self.samples[wanted])]
        side = np.arange(len(rows[0])), rows[1]
        for span, X in parts:
            other = side if rows is columns else (np.arange(X.shape[0]), columns[1][span])
            known.against(X).fill(out, side, other, threads, mirror)

    def combine(
        self,
        rows: Array,
        weights: Matrix,
        columns: Array,
        dtype: Any = np.float64,
        threads: int = 1,
    ) -> Array:
        work = partial(_combine, self.references(rows), weights, dtype)
        if len(columns) <= _GATHERED:
            return work(threads, self.samples[self.index[columns]])
        wanted, inverse = np.unique(self.index[columns], return_inverse=True)
        threads = 1 if self.samples.remote else threads
        return self.samples.collect(wanted, partial(work, threads))[inverse]


def _combine(known: KernelMatrix, weights: Matrix, dtype: Any, threads: int, X: Matrix) -> Array:
    rows, columns = np.arange(known.shape[0]), np.arange(X.shape[0])
    return known.against(X).combine(rows, weights, columns, dtype, threads)
