"""Searches for the hypotheses h with the largest edge, `sum_i a_i y_i h(x_i)`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from anymargin._runtime.points import dense
from anymargin._runtime.types import Array, Matrix

_STUMPS_PER_ROUND = 20


def stump_votes(X: Matrix, features: Array, thresholds: Array) -> Array:
    """+1 where a sample's feature is above the threshold, else -1: samples by stumps."""
    return np.where(dense(X[:, features]) > thresholds, 1.0, -1.0)


class Stumps:
    """The exact search over every threshold of every feature, at O(non-zeros) a round.

    The distinct values of all columns, zero included, are laid end to end in order. One product
    gives the weight at each value, and one running sum the edge of each threshold.
    """

    exact = True

    def __init__(self, X: Matrix) -> None:
        self.X = sp.csc_array(X, copy=True) if sp.issparse(X) else X
        stored = sp.csc_array(self.X)
        stored.sum_duplicates()
        stored.eliminate_zeros()
        (m, d), counts = X.shape, np.diff(stored.indptr)
        with_zeros = np.flatnonzero(counts < m)
        columns = np.concatenate([np.repeat(np.arange(d), counts), with_zeros])
        values = np.concatenate([stored.data, np.zeros(len(with_zeros))])
        order = np.lexsort((values, columns))
        columns, values = columns[order], values[order]
        new = np.concatenate([[True], (np.diff(columns) != 0) | (values[1:] != values[:-1])])
        level = np.empty(len(order), np.intp)
        level[order] = np.cumsum(new) - 1
        self.columns, values = columns[new], values[new]
        self.members = sp.csr_array(
            (np.ones(stored.nnz), (level[: stored.nnz], stored.indices)), (len(values), m)
        )
        self.zeros, self.with_zeros = level[stored.nnz :], with_zeros
        self.last = np.flatnonzero(np.diff(self.columns, append=d))
        above = np.append(values[1:], np.inf)
        middle = values / 2 + above / 2
        self.thresholds = np.where(middle < above, middle, values)  # Neighbours may be adjacent.

    def propose(self, signs: Array, duals: Array) -> tuple[list[Any], Array]:
        """The best stump of each of the best features, as (feature, threshold), and their votes."""
        weights = signs * duals
        total, sums = weights.sum(), self.members @ weights
        sums[self.zeros] = total - np.bincount(self.columns, sums)[self.with_zeros]
        sums[self.last] -= total  # The running sum starts each column at zero.
        edges = np.abs(total - 2 * np.cumsum(sums))
        edges[self.last] = -1
        starts = np.append(0, self.last[:-1] + 1)
        peaks = np.maximum.reduceat(edges, starts)
        features = np.argsort(-peaks, kind="stable")[:_STUMPS_PER_ROUND]
        features = features[peaks[features] >= 0]
        best = [starts[j] + edges[starts[j] : self.last[j]].argmax() for j in features]
        thresholds = self.thresholds[np.array(best, np.intp)]
        stumps = list(zip(features.tolist(), thresholds.tolist(), strict=True))
        return stumps, stump_votes(self.X, features, thresholds)


class Refits:
    """A scikit-learn classifier fitted to the weighted rows, which may miss the best hypothesis."""

    exact = False

    def __init__(self, X: Matrix, estimator: Any, random: np.random.RandomState) -> None:
        self.X, self.estimator, self.random = X, estimator, random

    def propose(self, signs: Array, duals: Array) -> tuple[list[Any], Array]:
        """One fitted classifier, and its votes."""
        rows, model = np.flatnonzero(duals > 0), clone(self.estimator)
        if not len(rows):
            return [], np.zeros((len(signs), 0))
        for name, value in model.get_params().items():
            if name.endswith("random_state") and value is None:
                model.set_params(**{name: self.random.randint(2**31 - 1)})
        options = {"sample_weight": duals[rows] / duals[rows].mean()}
        if not has_fit_parameter(model, "sample_weight"):
            rows, options = self.random.choice(len(duals), len(duals), p=duals / duals.sum()), {}
        if np.ptp(signs[rows]) == 0:
            model = DummyClassifier()
        model.fit(self.X[rows], signs[rows], **options)
        return [model], np.asarray(model.predict(self.X), np.float64)[:, None]
