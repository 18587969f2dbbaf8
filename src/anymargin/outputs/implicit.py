"""An embedding known only through an output kernel."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from anymargin._runtime.memory import require
from anymargin._runtime.points import count
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import usable_cores
from anymargin._runtime.tiles import Subset, Table, TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.algebra import Wrapper
from anymargin.kernels.base import Kernel
from anymargin.kernels.gram import KernelMatrix
from anymargin.outputs.embedding import identity


@storable
class ImplicitEmbedding:
    """Coordinates are weights on the distinct training outputs: f = sum_u F_u psi(u)."""

    def __init__(self, kernel: Kernel, outputs: Points, budget: int) -> None:
        self.kernel, self.outputs, self.budget = kernel.fit(outputs), outputs, budget

    @property
    def width(self) -> int:
        return count(self.outputs)

    @property
    def write(self) -> Matrix:
        return identity(self.width)

    @property
    def read(self) -> Array:
        """The output kernel between the distinct outputs."""
        return self._table

    @property
    def matrix(self) -> KernelMatrix:
        """The same, lazily."""
        return self._matrix

    @cached_property
    def _matrix(self) -> KernelMatrix:
        return KernelMatrix(self.kernel, self.outputs)

    @cached_property
    def _table(self) -> Array:
        what = f"The kernel between {self.width} distinct outputs"
        require(8 * self.width**2, self.budget, what, "use method='mmr' with a non-linear kernel")
        return self.matrix.symmetric_block(np.arange(self.width), threads=usable_cores())

    @property
    def small(self) -> bool:
        """Whether `read` is worth holding."""
        return 8 * self.width**2 < min(self.budget / 10, 3e8)

    def gram(self, codes: Array, budget: int) -> TiledMatrix:
        return Table(self.read, codes) if self.small else Subset(self.matrix, codes)

    def scores(self, F: Array, matrix: KernelMatrix | None = None) -> Array:
        """<psi(u), f> for the columns u of `matrix`; by default the distinct training outputs."""
        if matrix is None and self.small:
            return F @ self.read
        matrix = matrix or self.matrix
        rows, columns = np.arange(self.width), np.arange(matrix.shape[1])
        return matrix.combine(rows, F.T, columns, threads=usable_cores()).T

    def vector(self, F: Array) -> Array:
        """f in the kernel's explicit features, or else in its principal axes on the outputs."""
        features = self.kernel.features(self.outputs)
        return F @ (self._axes if features is None else features)

    @cached_property
    def _axes(self) -> Array:
        values, vectors = np.linalg.eigh(self.read)
        keep = np.flatnonzero(values > 1e-12 * values.max())[::-1]
        return vectors[:, keep] * np.sqrt(values[keep])


@storable
class Centered(Wrapper):
    """The kernel of the features minus their mean, in which training sample i has `shares[i]`."""

    def __init__(self, kernel: Kernel, shares: Array) -> None:
        self.kernel = kernel
        self.shares = shares

    def fit(self, X: Points) -> Self:
        super().fit(X)
        self.known_ = X
        self.means_ = self._means(None, None)
        self.overall_ = float(self.shares @ self.means_)
        return self

    def _means(self, X: Points, index: Array | None) -> Array:
        if index is not None:
            return self.means_[index]
        matrix = KernelMatrix(self.kernel_, self.known_, X)
        return matrix.combine(np.arange(matrix.shape[0]), self.shares, np.arange(matrix.shape[1]))

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return self.kernel_.queries(X, index, np.float64), self._means(X, index)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return self.kernel_.references(X, index, np.float64), self._means(X, index)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = self.kernel_.tile(references[0], queries[0], np.float64)
        out -= references[1][:, None] + queries[1] - self.overall_
        return out.astype(dtype, copy=False)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        raw = self.kernel_.diagonal(X, index)
        centred = raw - 2 * self._means(X, index) + self.overall_
        return np.where(np.abs(centred) > 1e-12 * np.abs(raw), centred, 0.0)

    def features(self, X: Points) -> Matrix | None:
        inner = self.kernel_.features(X)
        if not isinstance(inner, np.ndarray):
            return None
        return inner - self.shares @ self.kernel_.features(self.known_)
