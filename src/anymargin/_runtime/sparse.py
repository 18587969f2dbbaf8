"""Products of sparse rows whose results are dense. Unlike SciPy's, threads can share them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.registers import weighted_sum
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array, Matrix


def csr_arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """indptr, indices and values, in the one set of types that the compiled loops take."""
    matrix = matrix.tocsr()
    return (
        np.require(matrix.indptr, np.int64, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        np.require(matrix.data, np.float64, ["C", "W"]),
    )


def product_rows(X: Matrix, W: Matrix) -> Callable[..., Array]:
    """The function from `rows` to `X[rows] @ W`, for dense or CSR factors."""
    if not sp.issparse(X):
        return lambda rows: X[rows] @ W
    if X.shape[1] != W.shape[0]:
        raise ValueError(f"X has {X.shape[1]} columns, but the weights are for {W.shape[0]}.")
    left, sparse = csr_arrays(X), sp.issparse(W)
    right: Any = (
        _partly_dense(W.tocsr(), X.shape[0]) if sparse else np.require(W, np.float64, ["C", "W"])
    )

    def multiply(rows: Array, out: Array | None = None) -> Array:
        out = np.empty((len(rows), W.shape[1])) if out is None else out
        (_by_sparse if sparse else _by_dense)(left, rows, right, out)
        return out

    return multiply


def product(X: Matrix, W: Matrix, threads: int) -> Array:
    """`X @ W` as an array, for dense or CSR factors."""
    if not sp.issparse(X):
        return X @ W
    X = X.tocsr()
    rows, size = product_rows(X, W), X.shape[0]
    if threads == 1 or X.nnz * W.shape[1] < 1e6:
        return rows(np.arange(size))
    cuts = np.searchsorted(X.indptr, np.linspace(0, X.nnz, 2 * threads + 1)[1:-1])
    out = np.empty((size, W.shape[1]))
    parts = zip(np.split(np.arange(size), cuts), np.split(out, cuts), strict=True)
    parallel_map(lambda part: rows(*part), list(parts), threads)
    return out


def gram_product(X: Matrix, threads: int) -> Callable[[Array], Array]:
    """The function from B to `X @ X.T @ B`."""
    if not sp.issparse(X):
        return lambda B: X @ (X.T @ B)
    # A feature of one row, as half of a vocabulary is, adds only to the diagonal.
    columns = sp.csr_array(X.T)
    shared = np.diff(columns.indptr) > 1
    diagonal = columns[~shared].power(2).sum(axis=0)[:, None]
    columns = columns[shared]
    rows = sp.csr_array(columns.T)
    return lambda B: product(rows, product(columns, B, threads), threads) + diagonal * B


def _partly_dense(W: Matrix, uses: int) -> tuple[Array, ...]:
    """W's arrays, and a dense copy of its well-filled rows if there are the `uses` to repay it."""
    arrays = csr_arrays(W)
    if uses < 500:
        return *arrays, np.empty(0, np.intp), np.empty((0, 0))
    filled = 5 * np.diff(W.indptr) > W.shape[1]
    return *arrays, np.where(filled, np.cumsum(filled) - 1, -1), W[filled].toarray(order="C")


@compiled
def _by_sparse(X: Any, rows: Array, W: Any, out: Array) -> None:
    (indptr, features, entries), (starts, columns, values, places, filled) = X, W
    for k in range(rows.size):
        target = out[k]
        for j in range(target.size):
            target[j] = 0.0
        for p in range(indptr[rows[k]], indptr[rows[k] + 1]):
            x, feature = entries[p], features[p]
            if places.size and places[feature] >= 0:
                place = np.uint64(places[feature])
                for j in range(target.size):
                    target[j] += x * filled[place, j]
                continue
            for q in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                target[columns[q]] += x * values[q]


@compiled
def _by_dense(X: Any, rows: Array, W: Array, out: Array) -> None:
    indptr, features, entries = X
    for k in range(rows.size):
        for j in range(out.shape[1]):
            out[k, j] = 0.0
        weighted_sum(W, features, entries, out, indptr[rows[k]], indptr[rows[k] + 1], k)
