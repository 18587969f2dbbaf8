"""Kernels made of kernels: sums, products, multiples, shifts and powers."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.compiled import compiled
from anymargin._runtime.points import count, join_columns
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel


def raise_to(values: Array, degree: int) -> Array:
    """`values ** degree` in place, by repeated squaring."""
    tiny = float(np.finfo(values.dtype).tiny) ** 0.75
    _power(values.reshape(-1), int(degree), values.dtype.type(tiny ** (1 / degree)))
    if values.dtype == np.float64 and not np.isfinite(values).all():
        raise ValueError(
            f"A kernel of degree {degree} overflows on this data. Use kernel.normalized()."
        )
    return values


@compiled
def _power(values: Array, degree: int, floor: Any) -> None:
    base = np.empty(1024, values.dtype)
    for start in range(0, values.size, 1024):
        part = values[start : start + 1024]
        for k in range(part.size):
            # Below the floor the power would be subnormal, and a hundred times as slow.
            base[k] = 0 if abs(part[k]) < floor else part[k]
            part[k] = 1
        remaining = degree
        while remaining:
            if remaining & 1:
                for k in range(part.size):
                    part[k] *= base[k]
            remaining >>= 1
            if remaining:
                for k in range(part.size):
                    base[k] *= base[k]


class Wrapper(Kernel):
    """A kernel that changes the values of one other, `kernel`."""

    kernel: Kernel
    #: Whether `_change` is all that it does to values, and leaves zeros as they are.
    _keeps_zeros = False

    @property
    def reads(self) -> str:
        return self.kernel.reads

    @property
    def definite(self) -> bool:
        return self.kernel.definite

    def samples(self, X: Any, name: str = "X") -> Points:
        return self.kernel.samples(X, name)

    def fit(self, X: Points) -> Self:
        self.kernel_: Kernel = clone(self.kernel).fit(X)
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return self.kernel_.queries(X, index, dtype)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return self.kernel_.references(X, index, dtype)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return self._change(self.kernel_.tile(references, queries, dtype))

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return self._change(np.array(self.kernel_.diagonal(X, index)))

    def sparse_gram(self, index: Array) -> Matrix | None:
        gram = self.kernel_.sparse_gram(index) if self._keeps_zeros else None
        if gram is not None:
            gram.data = self._change(gram.data)
        return gram

    def _change(self, values: Array) -> Array:
        """Turn the inner kernel's values into ours; may overwrite them."""
        return values


@storable
class Scaled(Wrapper):
    """`weight * kernel`."""

    _keeps_zeros = True

    def __init__(self, kernel: Kernel, weight: float) -> None:
        self.kernel = kernel
        self.weight = weight

    def fit(self, X: Points) -> Self:
        positive(self.weight, "A kernel's weight", zero=True)
        return super().fit(X)

    def _change(self, values: Array) -> Array:
        values *= self.weight
        return values

    def features(self, X: Points) -> Matrix | None:
        inner = self.kernel_.features(X)
        return None if inner is None else inner * float(np.sqrt(self.weight))


@storable
class Shifted(Wrapper):
    """`kernel + constant`."""

    def __init__(self, kernel: Kernel, constant: float) -> None:
        self.kernel = kernel
        self.constant = constant

    def fit(self, X: Points) -> Self:
        positive(self.constant, "A constant added to a kernel", zero=True)
        return super().fit(X)

    def _change(self, values: Array) -> Array:
        values += self.constant
        return values

    def features(self, X: Points) -> Matrix | None:
        inner = self.kernel_.features(X)
        if inner is None:
            return None
        return join_columns([inner, np.full((count(X), 1), np.sqrt(self.constant))])


@storable
class Power(Wrapper):
    """`kernel ** degree`, entry by entry."""

    _keeps_zeros = True

    def __init__(self, kernel: Kernel, degree: int) -> None:
        self.kernel = kernel
        self.degree = degree

    def fit(self, X: Points) -> Self:
        whole(self.degree, "A kernel's power")
        return super().fit(X)

    def _change(self, values: Array) -> Array:
        return raise_to(values, self.degree)


class Pair(Kernel):
    """Two kernels on the same samples, joined entry by entry."""

    _join: Any

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    @property
    def reads(self) -> str:
        kinds = {self.left.reads, self.right.reads}
        if "pairwise" in kinds and len(kinds) > 1:
            raise ValueError(
                "A precomputed kernel cannot be combined with one that reads the samples "
                "themselves. Combine the matrices, and pass the result."
            )
        return next(kind for kind in ("columns", "vectors", "objects", "pairwise") if kind in kinds)

    @property
    def definite(self) -> bool:
        return self.left.definite and self.right.definite

    def samples(self, X: Any, name: str = "X") -> Points:
        return (self.left if self.left.reads == self.reads else self.right).samples(X, name)

    def fit(self, X: Points) -> Self:
        self.left_: Kernel = clone(self.left).fit(self._for(self.left, X))
        self.right_: Kernel = clone(self.right).fit(self._for(self.right, X))
        return self

    def _for(self, part: Kernel, X: Points) -> Points:
        """X as one of the two reads it. Precomputed references need no data, and have none."""
        return X if part.reads == self.reads or X is None else part.samples(X)

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return tuple(k.queries(self._for(k, X), index, dtype) for k in (self.left_, self.right_))

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return tuple(k.references(self._for(k, X), index, dtype) for k in (self.left_, self.right_))

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = self.left_.tile(references[0], queries[0], dtype)
        return self._join(out, self.right_.tile(references[1], queries[1], dtype), out=out)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return self._join(*(k.diagonal(self._for(k, X), index) for k in (self.left_, self.right_)))


@storable
class Sum(Pair):
    """`left + right`. Over views, each view gets its own operator and their results are added."""

    _join = np.add

    def features(self, X: Points) -> Matrix | None:
        parts = [k.features(self._for(k, X)) for k in (self.left_, self.right_)]
        return None if any(part is None for part in parts) else join_columns(parts)


@storable
class Product(Pair):
    """`left * right`. Over views, one operator acts on the tensor product of their features."""

    _join = np.multiply
