"""Kernel values that the user has computed."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.memory import spans
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel


class Lookup:
    """Queries whose values against every training sample are rows of a dense or sparse matrix."""

    def __init__(self, matrix: Matrix, rows: Array) -> None:
        self.matrix, self.rows = matrix, rows
        self._by_reference: Matrix = None

    @classmethod
    def of(cls, matrix: Matrix, n_columns: int, what: str) -> "Lookup":
        """All rows of `matrix`, which must have `n_columns` columns."""
        if matrix.shape[1] != n_columns:
            raise ValueError(
                f"Precomputed {what} need {n_columns} columns, one for each training sample, "
                f"but X has shape {matrix.shape}."
            )
        return cls(matrix, np.arange(matrix.shape[0]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Array | slice) -> "Lookup":
        return Lookup(self.matrix, self.rows[rows])

    def tile(self, references: Array, dtype: Any) -> Array:
        """The values against the training samples at `references`, references by queries."""
        if sp.issparse(self.matrix):
            if self._by_reference is None:
                self._by_reference = self.matrix[self.rows].T.tocsr().astype(dtype)
            return self._by_reference[references].toarray().astype(dtype, copy=False)
        return np.ascontiguousarray(self.matrix[np.ix_(self.rows, references)].T, dtype=dtype)


def check_square(X: Matrix, what: str) -> None:
    """Refuse a training matrix that is not samples by samples."""
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"A precomputed {what} must be square in fit, but X has shape {X.shape}. "
            "For similarities to a separate reference set, use method='similarity'."
        )


def check_symmetric(X: Matrix) -> None:
    """Refuse a training matrix that differs from its transpose by more than rounding."""
    size = float(max(X.max(), -X.min()))
    step = X.shape[0] if sp.issparse(X) else 512
    for span in spans(X.shape[0], step):
        difference = abs(X[span] - X[:, span].T)
        if difference.max() > 1e-5 * size:
            i, j = np.unravel_index(difference.argmax(), difference.shape)
            i += span.start
            raise ValueError(
                f"The precomputed matrix is not symmetric: X[{i}, {j}] is {X[i, j]:.6g} but "
                f"X[{j}, {i}] is {X[j, i]:.6g}. Pass (X + X.T) / 2, or use method='similarity'."
            )


@storable
class Precomputed(Kernel):
    """X holds the similarities: samples by samples in `fit`, new by training samples after it.

    Parameters
    ----------
    diagonal_column : bool
        New rows bring k(x, x) as one more, last column. The normalisations need it.
    """

    def __init__(self, diagonal_column: bool = False) -> None:
        self.diagonal_column = diagonal_column

    @property
    def reads(self) -> str:
        return "pairwise"

    @property
    def definite(self) -> bool:
        return False

    def fit(self, X: Points) -> Self:
        self.n_columns_ = int(X.shape[1])
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        if index is None and self.diagonal_column:
            return Lookup.of(X, self.n_columns_ + 1, "similarities, with k(x, x) last,")
        return Lookup.of(X, self.n_columns_, "similarities")

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return index

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return queries.tile(references, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        if index is not None:
            return dense(X[np.arange(len(index)), index]).astype(np.float64).ravel()
        if not self.diagonal_column:
            raise ValueError(
                "Normalising a precomputed kernel needs the self-similarity k(x, x) of each new "
                "row. Use Precomputed(diagonal_column=True) and pass it as a last column, or "
                "normalise the matrices yourself."
            )
        return dense(X[:, [-1]]).astype(np.float64).ravel()
