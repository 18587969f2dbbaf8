"""Unit length, inversion and stereographic projection, in kernel form.

Each needs only k(x, z) and the squared lengths k(x, x), so it works without explicit features.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.points import count, join_columns, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.algebra import Power, Product, Wrapper, raise_to
from anymargin.kernels.base import Kernel
from anymargin.kernels.vector import Linear, Polynomial
from anymargin.kernels.views import On


def warn_of_zero_rows(lengths: Array) -> None:
    """Say that rows without a length are left as they are."""
    zero = np.flatnonzero(lengths == 0)
    if zero.size:
        warnings.warn(
            f"Rows of zero length cannot be normalised, and stay zero: {zero.size} of them, from "
            f"row {zero[0]}.",
            stacklevel=3,
        )


class _ByLength(Wrapper):
    """Pairs each prepared sample with its squared length. The inner kernel works in float64."""

    def _inner(self) -> Kernel:
        return self.kernel

    def fit(self, X: Points) -> Self:
        self.kernel_ = clone(self._inner()).fit(X)
        self.squares_ = self._squares(X, np.arange(count(X)))
        return self

    def _squares(self, X: Points, index: Array | None) -> Array:
        squares = self.kernel_.diagonal(X, index)
        if not (squares >= 0).all():
            row = int(np.argmin(squares))
            raise ValueError(
                f"Row {row} has k(x, x) = {squares[row]:.3g}, so it has no length to normalise. "
                "For an indefinite kernel, use method='similarity' without normalising."
            )
        return squares

    def _lengths(self, X: Points, index: Array | None) -> Array:
        # Those of vectors are cheap, and a low-rank fit has shown `fit` only a sample of them.
        if index is None or self.reads == "vectors":
            return self._squares(X, None)
        return self.squares_[index]

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return self.kernel_.queries(X, index, np.float64), self._lengths(X, index)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return self.kernel_.references(X, index, np.float64), self._lengths(X, index)


class _Rescaling(_ByLength):
    """x / k(x, x) ** _exponent. Zero vectors stay zero."""

    _exponent: float

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def _squares(self, X: Points, index: Array | None) -> Array:
        squares = super()._squares(X, index)
        warn_of_zero_rows(squares)
        return squares

    def _factors(self, squares: Array) -> Array:
        return np.power(squares, -self._exponent, out=np.zeros_like(squares), where=squares > 0)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = self.kernel_.tile(references[0], queries[0], np.float64)
        out *= self._factors(references[1])[:, None]
        out *= self._factors(queries[1])
        return out.astype(dtype, copy=False)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        squares = self._lengths(X, index)
        return squares * self._factors(squares) * self._factors(squares)

    def features(self, X: Points) -> Matrix | None:
        inner = self.kernel_.features(X)
        return None if inner is None else scale_rows(inner, self._factors(self._squares(X, None)))


def _root(kernel: Kernel) -> tuple[Kernel, int]:
    """A kernel and a degree whose power has the same normalised form as `kernel`."""
    if isinstance(kernel, Polynomial) and kernel.coef0 >= 0:
        return Linear() * kernel.gamma + kernel.coef0, kernel.degree
    if isinstance(kernel, Power) and kernel.definite:
        root, degree = _root(kernel.kernel)
        return root, degree * kernel.degree
    if isinstance(kernel, On):
        root, degree = _root(kernel.kernel)
        return On(root, kernel.columns), degree
    if isinstance(kernel, Product) and kernel.definite:
        return Normalized(kernel.left) * Normalized(kernel.right), 1
    return kernel, 1


@storable
class Normalized(_Rescaling):
    """k(x, z) / sqrt(k(x, x) k(z, z)).

    A power is taken after normalising its base, which gives the same values and cannot overflow.
    """

    _exponent = 0.5

    def _inner(self) -> Kernel:
        return _root(self.kernel)[0]

    def fit(self, X: Points) -> Self:
        self.degree_ = whole(_root(self.kernel)[1], "degree")
        return super().fit(X)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = super().tile(references, queries, dtype)
        return out if self.degree_ == 1 else raise_to(out, self.degree_)

    def features(self, X: Points) -> Matrix | None:
        return super().features(X) if self.degree_ == 1 else None


@storable
class Inverted(_Rescaling):
    """k(x, z) / (k(x, x) k(z, z))."""

    _exponent = 1.0


@storable
class Stereographic(_ByLength):
    """The kernel of s(x) = (2 R x, ||x||^2 - R^2) / (||x||^2 + R^2), which has unit length."""

    def __init__(self, kernel: Kernel, radius: float = 1.0) -> None:
        self.kernel = kernel
        self.radius = radius

    def fit(self, X: Points) -> Self:
        positive(self.radius, "radius")
        return super().fit(X)

    def _parts(self, squares: Array) -> tuple[Array, Array]:
        """The factor on x, and the added coordinate."""
        total = squares + self.radius**2
        return 2 * self.radius / total, (squares - self.radius**2) / total

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = self.kernel_.tile(references[0], queries[0], np.float64)
        (left, low), (right, high) = self._parts(references[1]), self._parts(queries[1])
        out *= left[:, None]
        out *= right
        out += np.outer(low, high)
        return out.astype(dtype, copy=False)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(count(X))

    def features(self, X: Points) -> Matrix | None:
        inner = self.kernel_.features(X)
        if inner is None:
            return None
        factors, heights = self._parts(self._squares(X, None))
        return join_columns([scale_rows(inner, factors), heights[:, None]])
