"""Tiles of inner products and of L1 distances, between dense or sparse rows."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.panels import all_sums
from anymargin._runtime.registers import L1
from anymargin._runtime.sparse import csr_arrays
from anymargin._runtime.types import Array, Matrix, Points


class SparseRows:
    """Rows of a CSR array, which build their inverted index when first used as queries."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __getitem__(self, rows: Array | slice) -> "SparseRows":
        return SparseRows(self.matrix[rows])

    @cached_property
    def by_row(self) -> tuple[Array, Array, Array]:
        return csr_arrays(self.matrix)

    @cached_property
    def by_column(self) -> tuple[Array, Array, Array]:
        return csr_arrays(self.matrix.T)


def as_rows(X: Matrix, dtype: Any) -> Points:
    """X as `inner_products` and `l1_distances` take it."""
    return SparseRows(sp.csr_array(X)) if sp.issparse(X) else np.array(X, dtype, order="C")


def inner_products(references: Points, queries: Points, dtype: Any) -> Array:
    """`references @ queries.T`."""
    if isinstance(references, SparseRows):
        return _over_shared_columns(references, queries, False).astype(dtype, copy=False)
    return (references @ queries.T).astype(dtype, copy=False)


def l1_distances(references: Points, queries: Points) -> Array:
    """The sum of absolute differences between each reference and each query."""
    if isinstance(references, SparseRows):
        out = _over_shared_columns(references, queries, True)
        out += abs(references.matrix).sum(axis=1)[:, None] + abs(queries.matrix).sum(axis=1)
        return out
    return all_sums(references, queries, L1)


def _over_shared_columns(references: SparseRows, queries: SparseRows, l1: bool) -> Array:
    out = np.zeros((len(references), len(queries)))
    _sparse_pairs(references.by_row, queries.by_column, l1, out)
    return out


@compiled
def _sparse_pairs(rows: Any, postings: Any, l1: bool, out: Array) -> None:
    indptr, columns, values = rows
    starts, members, entries = postings
    for i in range(out.shape[0]):
        target = out[i]
        for k in range(indptr[i], indptr[i + 1]):
            a, column = values[k], columns[k]
            first, last = np.uint64(starts[column]), np.uint64(starts[column + 1])
            if l1:
                for p in range(first, last):
                    target[members[p]] += abs(a - entries[p]) - abs(a) - abs(entries[p])
            else:
                for p in range(first, last):
                    target[members[p]] += a * entries[p]
