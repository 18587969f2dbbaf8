"""What the machines share: their training rows, one program for each class, and prediction."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from anymargin._runtime.checks import one_of, row_weights
from anymargin._runtime.points import dense
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.solution import Solution, total

_MERGED_ENTRIES = 200_000


class ProgramEstimator(BaseEstimator):
    """An estimator on dense or sparse rows."""

    fit_intercept: bool

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, **checks: bool
    ) -> tuple[Matrix, Array, Array]:
        """X, y and the weights, checked, without the rows of weight zero."""
        one_of(self.fit_intercept, "fit_intercept", (True, False))
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), dtype=np.float64, **checks)
        if sp.issparse(X):
            X = sp.csr_array(X) if X.format == "csr" else sp.csc_array(X)
        weights = row_weights(sample_weight, X.shape[0])
        if weights.all():
            return X, dense(y), weights
        kept = np.flatnonzero(weights)
        return X[kept], dense(y)[kept], weights[kept]

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse=("csr", "csc"), dtype=np.float64, reset=False)

    def _record(self, solutions: list[Solution]) -> None:
        """Keep the programs' certificates as one: that of their sum."""
        self.solution_ = total(solutions, ", ".join(sorted({part.solver for part in solutions})))
        self.n_iter_ = max(1, self.solution_.n_iter)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class OneAgainstRest(ClassifierMixin):
    """A classifier with one score for each class, or a single one for two classes."""

    def _signs(self, y: Array) -> Array:
        """Set `classes_`, and return a column of +-1 for each program."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            only = self.classes_.tolist()[0]
            raise ValueError(f"y has only one class, {only!r}; at least two are needed.")
        first = 1 if len(self.classes_) == 2 else 0
        return np.where(codes[:, None] == np.arange(first, len(self.classes_)), 1.0, -1.0)

    def decision_function(self, X: Any) -> Array:
        """The scores, (n, classes); for two classes (n,), positive for the second."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]


def merge_repeats(X: Matrix, Y: Array, weights: Array) -> tuple[Matrix, Array, Array]:
    """A small training set as its distinct rows, in sorted order, with their total weights.

    A linear program often has many optima. This makes the one that is found the same whatever the
    order of the rows, and whether they are repeated or weighted.
    """
    if X.shape[0] * (X.shape[1] + Y.shape[1]) > _MERGED_ENTRIES:
        return X, Y, weights
    table = np.column_stack([dense(X), Y])
    _, first, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return X[first], Y[first], np.bincount(inverse.ravel(), weights)
