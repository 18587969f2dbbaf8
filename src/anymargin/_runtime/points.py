"""Collections with one entry per sample: arrays, sparse rows, tuples of them, and named views."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points


@storable
class Views:
    """Named blocks of the same samples, each a matrix or a 1-D array of objects."""

    def __init__(self, blocks: dict[str, Any]) -> None:
        self.blocks = blocks

    def __len__(self) -> int:
        return count(next(iter(self.blocks.values())))

    def __getitem__(self, rows: Array | slice) -> "Views":
        return Views({name: take(block, rows) for name, block in self.blocks.items()})


def length(rows: Any) -> int:
    """The number of rows of a user's X or y, which may be sparse."""
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def count(points: Points) -> int:
    """The number of samples. A tuple holds aligned parts."""
    return count(points[0]) if type(points) is tuple else length(points)


def take(points: Points, rows: Array | slice) -> Points:
    """The samples at `rows`. A tuple holds aligned parts, and is cut part by part."""
    if type(points) is tuple:
        return tuple(take(part, rows) for part in points)
    if hasattr(points, "iloc"):
        return points.iloc[rows]
    plain = type(points) is np.ndarray and points.flags.c_contiguous
    if plain and isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
        return points.take(rows, axis=0)  # Several times as quick as indexing, for short rows.
    return None if points is None else points[rows]


def object_array(items: Iterable[Any]) -> Array:
    """A 1-D array of the items as they are, even if they are sequences of equal length."""
    return np.fromiter(items, dtype=object)


def dense(matrix: Matrix) -> Array:
    """A NumPy array from either kind of matrix."""
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    """A copy with row i multiplied by `factors[i]`."""
    if not sp.issparse(matrix):
        return matrix * factors[:, None]
    scaled = sp.csr_array(matrix, dtype=np.float64, copy=True)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    return scaled


def column_moments(X: Matrix, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and variance of each column, for dense or CSR rows."""
    share = weights / weights.sum()
    mean = share @ X
    if not sp.issparse(X):
        return mean, share @ (X - mean) ** 2
    # Not the mean square less the squared mean, which cancel far from 0.
    stored, share = sp.coo_array(X[share > 0]), share[share > 0]
    columns, shares, width = stored.col, share[stored.row], len(mean)
    gaps = np.bincount(columns, minlength=width) < len(share)
    absent = gaps * (1 - np.bincount(columns, shares, width))
    squares = np.bincount(columns, shares * (stored.data - mean[columns]) ** 2, width)
    return mean, squares + absent * mean**2


def row_products(left: Matrix, right: Matrix) -> Array:
    """The inner product of each row of `left` with the same row of `right`."""
    if sp.issparse(right):
        left, right = right, left
    if sp.issparse(left):
        return np.asarray(left.multiply(right).sum(axis=1), dtype=np.float64).ravel()
    return np.einsum("ij,ij->i", left, right, dtype=np.float64)


def join_columns(parts: list[Matrix]) -> Matrix:
    """Matrices side by side: sparse if any of them is."""
    if any(sp.issparse(part) for part in parts):
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)


def stack(parts: list[Matrix]) -> Matrix:
    """Blocks of rows, one above the other."""
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)
