"""Products of sparse rows whose results are dense. Unlike SciPy's, threads can share them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import spans
from anymargin._runtime.panels import aligned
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


def ready(W: Matrix) -> Matrix:
    """W in a form that `product` need not copy."""
    if not sp.issparse(W):
        return np.require(W, W.dtype if W.dtype == np.float32 else np.float64, ["C", "W"])
    out = sp.csr_array(W)
    out.indptr, indices, out.data = csr_arrays(out)
    out.indices = indices.view(np.int32)
    return out


def product_rows(X: Matrix, W: Matrix) -> Callable[..., Array]:
    """The function from `rows` to `X[rows] @ W`, for dense or CSR factors."""
    if not sp.issparse(X):
        return lambda rows: X[rows] @ W
    if X.shape[1] != W.shape[0]:
        raise ValueError(f"X has {X.shape[1]} columns, but the weights are for {W.shape[0]}.")
    left, sparse = csr_arrays(X), sp.issparse(W)
    right: Any = _partly_dense(W.tocsr(), X.shape[0]) if sparse else ready(W)

    def multiply(rows: Array, out: Array | None = None) -> Array:
        out = np.empty((len(rows), W.shape[1])) if out is None else out
        (_by_sparse if sparse else _by_dense)(left, rows, right, out)
        return out

    return multiply


def product(X: Matrix, W: Matrix, threads: int, out: Array | None = None) -> Array:
    """`X @ W` as an array, for dense or CSR factors. With sparse X it may go into `out`."""
    if not sp.issparse(X):
        return X @ W
    X = X.tocsr()
    rows, size = product_rows(X, W), X.shape[0]
    if threads == 1 or X.nnz * W.shape[1] < 1e6:
        return rows(np.arange(size), out)
    cuts = np.searchsorted(X.indptr, np.linspace(0, X.nnz, 2 * threads + 1)[1:-1])
    out = np.empty((size, W.shape[1])) if out is None else out
    parts = zip(np.split(np.arange(size), cuts), np.split(out, cuts), strict=True)
    parallel_map(lambda part: rows(*part), list(parts), threads)
    return out


def by_rows(F: Array, vectors: Matrix) -> Array:
    """`F @ vectors.T` in C order, for dense or CSR vectors."""
    if not sp.issparse(vectors):
        return np.ascontiguousarray(F @ vectors.T)
    out = np.empty((len(F), vectors.shape[0]))
    for span in spans(len(F), max(32, 50_000 // max(vectors.shape))):  # Transposed in the cache.
        out[span] = (vectors @ F[span].T).T
    return out


def gram_product(X: Matrix, threads: int) -> Callable[[Array, Any], Array]:
    """The function from B and a dtype to `X @ X.T @ B`, whose terms may be rounded to that."""
    if not sp.issparse(X):
        return lambda B, dtype: X @ (X.T @ B)
    columns = sp.csr_array(X.T)
    counts = np.diff(columns.indptr)
    # A feature of one row, as half of a vocabulary is, adds only to the diagonal.
    diagonal = columns[counts == 1].power(2).sum(axis=0)[:, None]
    # Frequent features go first, so that their weights stay in the cache.
    columns = columns[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
    rows, buffers = sp.csr_array(columns.T), {}

    def multiply(B: Array, dtype: Any) -> Array:
        width, scale = B.shape[1], float(np.abs(B).max()) or 1.0
        wide = -(-width // 16) * 16 if width > 4 else width  # In whole vectors.
        if (wide, dtype) not in buffers:
            buffers[wide, dtype] = [
                aligned(np.zeros(size * wide + 16, kind), size, wide)
                for size in rows.shape
                for kind in (dtype, np.float64)
            ]
        given, image, rounded, W = buffers[wide, dtype]
        given[:, :width] = B / scale  # Within the range of `dtype`.
        product(columns, given, threads, W)
        if dtype != np.float64:
            rounded[:], W = W, rounded
        return scale * product(rows, W, threads, image)[:, :width] + diagonal * B

    return multiply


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
