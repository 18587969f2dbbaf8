"""Kernels on sets, on rankings, and on row numbers of a given matrix."""

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import as_matrix
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.precomputed import check_square, check_symmetric
from anymargin.kernels.products import as_rows, inner_products
from anymargin.kernels.vector import overlaps

_NOT_SETS = "Jaccard compares sets of items. For the rows of a 0/1 matrix, use Tanimoto."


class _OnItems(Kernel):
    """A sample is a collection of items. Tiles start from the number of shared ones."""

    @property
    def reads(self) -> str:
        return "objects"

    def _items(self, sample: Any) -> Iterable[Hashable]:
        return set(sample)

    def fit(self, X: Points) -> Self:
        self.vocabulary_: dict[Hashable, int] = {}
        for item in (item for sample in X for item in self._items(sample)):
            self.vocabulary_.setdefault(item, len(self.vocabulary_))
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        samples, known = [list(self._items(sample)) for sample in X], self.vocabulary_
        pairs = [(i, known[x]) for i, items in enumerate(samples) for x in items if x in known]
        rows, columns = np.array(pairs, np.intp).reshape(-1, 2).T
        matrix = sp.csr_array((np.ones(len(rows)), (rows, columns)), (len(X), len(known) + 1))
        return as_rows(matrix, dtype), np.array([len(items) for items in samples], dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(len(X))


@storable
class Jaccard(_OnItems):
    """k(a, b) = |a & b| / |a | b| for sets. Two empty sets have similarity 1."""

    def samples(self, X: Any, name: str = "X") -> Points:
        if sp.issparse(X):
            raise ValueError(_NOT_SETS)
        return super().samples(X, name)

    def fit(self, X: Points) -> Self:
        super().fit(X)
        if self.vocabulary_.keys() <= {0, 1} and any(len(sample) > 2 for sample in X):
            raise ValueError(_NOT_SETS)
        return self

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return overlaps(references, queries, dtype)


@storable
class Kendall(_OnItems):
    """Kendall's tau between rankings: sequences of the same items, best first."""

    def _items(self, sample: Any) -> Iterable[Hashable]:
        items = sample.tolist() if isinstance(sample, np.ndarray) else list(sample)
        if not hasattr(self, "ranked_"):
            self.ranked_ = frozenset(items)
        if len(items) < 2 or len(items) != len(self.ranked_) or set(items) != self.ranked_:
            raise ValueError(
                f"The ranking {items!r} must order each of {set(self.ranked_)!r} once, and they "
                "must be at least two."
            )
        return combinations(items, 2)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return 2 * inner_products(references[0], queries[0], dtype) / queries[1] - 1


@storable
class Indexed(Kernel):
    """k(i, j) = matrix[i, j]: a precomputed output kernel, whose samples are row numbers."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    @property
    def reads(self) -> str:
        return "objects"

    def samples(self, X: Any, name: str = "X") -> Points:
        index = np.array(list(X))
        size = len(self.matrix)
        if (
            index.dtype.kind not in "iu"
            or index.ndim != 1
            or not 0 <= index.min() <= index.max() < size
        ):
            raise ValueError(f"{name} must hold row numbers of the output kernel, 0 to {size - 1}.")
        return index

    def fit(self, X: Points) -> Self:
        self.matrix_ = dense(as_matrix(self.matrix, "output_kernel"))
        check_square(self.matrix_, "output kernel")
        check_symmetric(self.matrix_)
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return X

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return self.matrix_[np.ix_(references, queries)].astype(dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return self.matrix_[X, X].astype(np.float64)
