"""The kernel interface."""

import numbers
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from anymargin._runtime.checks import as_matrix, check_rows
from anymargin._runtime.points import Views, object_array
from anymargin._runtime.threads import usable_cores
from anymargin._runtime.types import Array, Matrix, Points


class Kernel(BaseEstimator, ABC):
    """A similarity k(x, z), evaluated a tile at a time.

    `kernel(X, Z)` gives the Gram matrix. Kernels combine by `+`, `*` and `**`, with each other
    and with numbers.

    A subclass supplies `queries`, `tile` and `diagonal`. It is first fitted to the training
    samples, which are its *references*; new samples are only ever *queries*. Where a method takes
    `index`, that holds the positions of the samples in the training set, or None for new ones.
    """

    @property
    def reads(self) -> str:
        """What a sample is: "vectors", "objects", "columns" of a table, or "pairwise" values."""
        return "vectors"

    @property
    def definite(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite."""
        return True

    def samples(self, X: Any, name: str = "X") -> Points:
        """Check the user's data, and return it in the form that the other methods take."""
        if isinstance(X, Views):
            raise ValueError(f"{self!r} needs .on(...) to pick one of {list(X.blocks)}.")
        if self.reads != "objects":
            return as_matrix(X, name)
        check_rows(X, name)
        if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
            X = np.asarray(X)[:, 0]
        return object_array(X.to_numpy() if hasattr(X, "iloc") else X)

    def fit(self, X: Points) -> Self:
        """Check the parameters, and learn from the training samples whatever is needed."""
        return self

    @abstractmethod
    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        """Prepare samples to be the columns of tiles, in a form that `points.take` can cut."""

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        """Prepare training samples to be the rows of tiles."""
        return self.queries(X, index, dtype)

    @abstractmethod
    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        """A new C-ordered array of `dtype`, references by queries. Threads call this at once."""

    @abstractmethod
    def diagonal(self, X: Points, index: Array | None) -> Array:
        """k(x, x) of each sample, in float64."""

    @property
    def quick(self) -> bool:
        """Whether the fitted kernel computes a tile about as fast as a held one is copied."""
        return False

    @property
    def decay_form(self) -> tuple[float, int] | None:
        """(g, term) if tiles are `exp(-g * d)`, which has a fused loop.

        d sums `term`, one of those in `registers`, over the columns of references and queries.
        """
        return None

    def features(self, X: Points) -> Matrix | None:
        """Explicit feature vectors, if they exist and are no larger than the data, else None."""
        return None

    def sparse_gram(self, index: Array) -> Matrix | None:
        """A new CSR array of the values among these training samples, if most are zero."""
        return None

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The Gram matrix of shape (len(X), len(Z)); Z defaults to X."""
        from anymargin.kernels.gram import KernelMatrix

        kernel = clone(self)
        known = kernel.samples(X) if Z is None else kernel.samples(Z, "Z")
        matrix = KernelMatrix(kernel.fit(known), known, None if Z is None else kernel.samples(X))
        return np.ascontiguousarray(matrix.block(None, None, threads=usable_cores()).T)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        from anymargin.kernels.algebra import Shifted, Sum

        if isinstance(other, Kernel):
            return Sum(self, other)
        return Shifted(self, other) if isinstance(other, numbers.Real) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from anymargin.kernels.algebra import Product, Scaled

        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, other) if isinstance(other, numbers.Real) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, degree: int) -> "Kernel":
        from anymargin.kernels.algebra import Power

        return Power(self, degree)

    def on(self, columns: Any) -> "Kernel":
        """This kernel on some columns only: names, positions, a slice or a mask."""
        from anymargin.kernels.views import On

        return On(self, columns)

    def normalized(self) -> "Kernel":
        """The kernel of the features scaled to unit length."""
        from anymargin.kernels.normalizations import Normalized

        return Normalized(self)

    def inverted(self) -> "Kernel":
        """The kernel of the features inverted in the unit sphere, x / ||x||^2."""
        from anymargin.kernels.normalizations import Inverted

        return Inverted(self)

    def stereographic(self, radius: float = 1.0) -> "Kernel":
        """The kernel of the features projected stereographically onto a unit sphere."""
        from anymargin.kernels.normalizations import Stereographic

        return Stereographic(self, radius)
