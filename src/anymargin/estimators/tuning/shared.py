"""Kernel values that many candidates share."""

from typing import Any

import numpy as np

from anymargin._runtime.loops import decay
from anymargin._runtime.points import take
from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import Subset, Table, TiledMatrix
from anymargin._runtime.types import Array, Points
from anymargin.estimators.training import Space
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.radial import Radial
from anymargin.kernels.views import On


class _Distances(KernelMatrix):
    """The distances behind a radial kernel."""

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        radial = self.kernel.kernel_ if isinstance(self.kernel, On) else self.kernel
        assert isinstance(radial, Radial)
        return np.ascontiguousarray(radial.distances(rows, columns), dtype=dtype)

    decay = TiledMatrix.decay


class _Decayed(Table):
    """exp(-gamma d) over held distances."""

    def __init__(self, distances: Array, gamma: float) -> None:
        super().__init__(distances)
        self.gamma = gamma

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return decay(super().tile(rows, columns, dtype), -self.gamma, dtype)

    multiply_into = TiledMatrix.multiply_into

    def diagonal(self) -> Array:
        return np.ones(self.shape[0])


class SharedGram:
    """Holds the last kernel matrix, or the distances that serve every width of it."""

    def __init__(self, rows: Array, resources: Resources) -> None:
        self.rows, self.resources = rows, resources
        self.key: Any = None
        self.held = np.empty((0, 0))

    def matrix(self, space: Space, family: Any, key: Any) -> TiledMatrix:
        """The kernel between `rows`. `family` identifies it but for its width, `key` wholly."""

        kernel = space.kernel
        inner = kernel.kernel_ if isinstance(kernel, On) else kernel
        too_large = 8 * len(self.rows) ** 2 > self.resources.memory / 3
        if kernel.quick or too_large or kernel.features(take(space.samples, slice(1))) is not None:
            return Subset(KernelMatrix(kernel, space.samples), self.rows)
        radial = isinstance(inner, Radial)
        if self.key != (family if radial else key):
            self.key, self.held = None, np.empty((0, 0))
            source = (_Distances if radial else KernelMatrix)(kernel, space.samples)
            self.held = source.block(self.rows, self.rows, threads=self.resources.threads)
            self.key = family if radial else key
        return _Decayed(self.held, inner.gamma_) if isinstance(inner, Radial) else Table(self.held)
