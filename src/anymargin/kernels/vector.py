"""Kernels on vectors that follow from inner products."""

from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.points import dense, row_products
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.algebra import raise_to
from anymargin.kernels.base import Kernel
from anymargin.kernels.products import as_rows, inner_products


class VectorKernel(Kernel):
    """A kernel on rows of a matrix. New rows are brought to the training rows' format."""

    def fit(self, X: Points) -> Self:
        self.n_columns_ = int(X.shape[1])
        self.sparse_ = bool(sp.issparse(X))
        return self

    def conform(self, X: Matrix) -> Matrix:
        """X, dense or sparse as the training rows were."""
        if X.shape[1] != self.n_columns_:
            raise ValueError(
                f"{self!r} compares rows of {self.n_columns_} columns, but got {X.shape[1]}."
            )
        return sp.csr_array(X, dtype=np.float64) if self.sparse_ else dense(X)

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return as_rows(self.conform(X), dtype)


@storable
class Linear(VectorKernel):
    """k(x, z) = <x, z>."""

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return inner_products(references, queries, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return row_products(X, X)

    def features(self, X: Points) -> Matrix:
        return self.conform(X)


@storable
class Polynomial(VectorKernel):
    """k(x, z) = (gamma <x, z> + coef0) ** degree."""

    def __init__(self, degree: int = 3, gamma: float = 1, coef0: float = 1) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    @property
    def definite(self) -> bool:
        return self.coef0 >= 0

    def fit(self, X: Points) -> Self:
        whole(self.degree, "degree")
        positive(self.gamma, "gamma")
        if not (isinstance(self.coef0, Real) and np.isfinite(float(self.coef0))):
            raise ValueError(f"coef0 must be a finite number, not {self.coef0!r}.")
        return super().fit(X)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = inner_products(references, queries, dtype)
        out *= self.gamma
        out += self.coef0
        return raise_to(out, self.degree)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return raise_to(self.gamma * row_products(X, X) + self.coef0, self.degree)


@storable
class Tanimoto(VectorKernel):
    """k(x, z) = <x, z> / (<x, x> + <z, z> - <x, z>): the Jaccard index on 0/1 rows.

    Two all-zero rows are identical, and have similarity 1.
    """

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return super().queries(X, index, dtype), row_products(X, X).astype(dtype)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return overlaps(references, queries, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(X.shape[0])


def overlaps(references: Points, queries: Points, dtype: Any) -> Array:
    """A tile of Tanimoto's ratio, where each side is its rows and their squared lengths."""
    shared = inner_products(references[0], queries[0], dtype)
    union = references[1][:, None] + queries[1] - shared
    return np.divide(shared, union, out=np.ones_like(shared), where=union > 0)
