"""Nystroem features: phi(x) = root' k(landmarks, x), with root root' the landmarks' inverse."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh, lapack

from anymargin._runtime import loops
from anymargin._runtime.memory import require, row_blocks
from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.partitioned import PartitionedGram
from anymargin.methods.base import Problem

# A landmark that is this close to the span of the others, in squared distance, is dropped.
_DEPENDENT = 1e-10
# With all of them farther apart than this, sums of products lose nothing by being whitened last.
_WELL_APART = 1e-4


class Landmarks:
    """Some of a problem's rows, and the features that they give to all of them.

    Attributes
    ----------
    positions : the landmarks among the problem's rows, ascending.
    root : landmarks by features.
    well_apart : whether the kernel between the landmarks is far from singular.
    """

    def __init__(self, problem: Problem, rank: int) -> None:
        rank, resources = min(rank, len(problem.rows)), problem.resources
        size = 8 * rank * (6 * rank + 6 * problem.output.width)
        require(size, resources.memory, f"A fit of rank {rank}", "lower rank")
        if isinstance(problem.samples, Partitioned):
            gram = PartitionedGram(problem.kernel, problem.samples, problem.rows)
            problem = replace(problem, gram=gram)
        self.problem, self.gram = problem, problem.gram
        drawn = _draw(problem, rank)
        core = self.gram.symmetric_block(drawn, threads=resources.threads)
        largest = float(core.diagonal().max())
        if not (np.isfinite(core).all() and largest > 0):
            raise ValueError("The kernel between the landmarks is all zero, or it overflows.")
        whiten = _by_cholesky if problem.kernel.definite else _by_eigenvalues
        kept, self.root, smallest = whiten(core, _DEPENDENT * largest)
        self.positions, self.well_apart = drawn[kept], smallest > _WELL_APART * largest

    @property
    def rank(self) -> int:
        """The number of features."""
        return int(self.root.shape[1])

    def features(self, rows: Array) -> Array:
        """phi of these rows of the problem."""
        threads, memory = self.problem.resources.threads, self.problem.resources.memory
        order = np.argsort(rows)
        values = self.gram.block(self.positions, rows[order], threads=threads)
        out = np.empty((len(rows), self.rank))

        def whiten(span: slice) -> None:
            out[order[span]] = values[:, span].T @ self.root

        blocks = row_blocks(len(rows), 8 * len(values) * threads, min(memory // 2, 10**8))
        parallel_map(whiten, blocks, threads)
        return out

    def weights(self, rows: Array, coef: Matrix) -> Array:
        """`features(rows).T @ coef`, without those features."""
        resources, total = self.problem.resources, np.zeros((len(self.positions), coef.shape[1]))
        row_bytes = 32 * getattr(self.problem.samples, "shape", (1,))[-1] + 8 * coef.shape[1]
        for span in row_blocks(len(rows), row_bytes, resources.memory // 2):
            total += self.gram.combine(
                rows[span], coef[span], self.positions, threads=resources.threads
            )
        return self.root.T @ total


def _draw(problem: Problem, rank: int) -> Array:
    """Rows at random. Every class gets one first, if that takes no more than half of them."""
    order = np.random.default_rng(problem.seed).permutation(len(problem.rows))
    firsts = np.unique(problem.output.strata()[problem.rows[order]], return_index=True)[1]
    firsts = firsts if 2 * len(firsts) <= rank else firsts[:0]
    others = np.setdiff1d(np.arange(rank), firsts)[: rank - len(firsts)]
    return np.sort(order[np.concatenate([firsts, others])])


def _by_cholesky(core: Array, floor: float) -> tuple[Array, Array, float]:
    """The landmarks that pivoting keeps, their root, and the smallest pivot."""
    factor, pivots, rank, _ = lapack.dpstrf(core.T, tol=floor, lower=True, overwrite_a=True)
    factor, kept = np.tril(factor[:rank, :rank]), pivots[:rank] - 1
    smallest = float(factor[-1, -1]) ** 2
    root = lapack.dtrtri(factor.T, overwrite_c=True)[0]
    return np.sort(kept), np.ascontiguousarray(root[np.argsort(kept)]), smallest


def _by_eigenvalues(core: Array, floor: float) -> tuple[Array, Array, float]:
    """For a kernel that may be indefinite. Eigenvalues the size of its negative ones are noise."""
    values, vectors = eigh(core, overwrite_a=True)
    keep = values > min(max(floor * len(values), -values[0]), values[-1] / 2)
    return np.arange(len(values)), vectors[:, keep] / np.sqrt(values[keep]), values[keep][0]


class LowRankMatrix(TiledMatrix):
    """The products of all rows' features, which are made only for the rows asked for."""

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks, self.shape = landmarks, landmarks.gram.shape
        self._diagonal: Array | None = None

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.landmarks.features(index).astype(dtype, copy=False)

    columns = rows

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return rows @ columns.T

    def diagonal(self) -> Array:
        """An upper bound, the exact kernel's: the solver only checks its sign and its range."""
        if self._diagonal is None:
            self._diagonal = self.landmarks.gram.diagonal()
        return self._diagonal

    def fill(
        self,
        out: Array,
        rows: tuple[Array, Array],
        columns: tuple[Array, Array],
        threads: int,
        mirror: bool = False,
    ) -> None:
        row_bytes, memory = (
            8 * len(self.landmarks.positions),
            self.landmarks.problem.resources.memory,
        )
        for span in row_blocks(len(rows[0]), row_bytes, memory // 3):
            left = self.rows(rows[0][span], out.dtype)
            for other in row_blocks(len(columns[0]), max(row_bytes, 8 * len(left)), memory // 3):
                if mirror and rows is columns and other.start >= span.stop:
                    break
                tile = left @ self.rows(columns[0][other], out.dtype).T
                loops.place(tile, rows[1][span], columns[1][other], mirror, out)

    def combine(
        self,
        rows: Array,
        weights: Matrix,
        columns: Array,
        dtype: Any = np.float64,
        threads: int = 1,
    ) -> Array:
        marks = self.landmarks
        coef = marks.root @ marks.weights(rows, weights)
        return marks.gram.combine(marks.positions, coef, columns, np.float64, threads)
