"""Measures that compare predicted labels with true ones.

Labels come in any form that the estimators take. With `hierarchy` or `separator`, or as tuples,
they are paths, and count with all their ancestors but the root. `h_loss` and `level_accuracy`
have no meaning for anything else, so they find the separator as `HierarchicalClassifier` does.
"""

from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin.metrics.nodes import NodeReader


def zero_one_loss(
    y_true: Any,
    y_pred: Any,
    *,
    hierarchy: Any = None,
    separator: str | None = None,
    sample_weight: Any = None,
) -> float:
    """The share of samples with any wrong label or node."""
    pairs = NodeReader.of(y_true, hierarchy, separator).pairs(y_true, y_pred)
    return float(
        np.average([true != predicted for true, predicted in pairs], weights=sample_weight)
    )


def symmetric_difference(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> float:
    """The mean number of wrong labels or nodes in a sample."""
    pairs = NodeReader.of(y_true, hierarchy, separator).pairs(y_true, y_pred)
    return float(np.mean([len(true ^ predicted) for true, predicted in pairs]))


def h_loss(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> float:
    """The mean number of wrong nodes whose ancestors are all right."""
    reader = NodeReader.of(y_true, hierarchy, separator, paths=True)
    wrong = [true ^ predicted for true, predicted in reader.pairs(y_true, y_pred)]
    return float(np.mean([sum(not reader.above(node) & row for node in row) for row in wrong]))


def _counts(y_true: Any, y_pred: Any, hierarchy: Any, separator: str | None) -> Array:
    """The numbers of nodes that are right, predicted and true."""
    pairs = NodeReader.of(y_true, hierarchy, separator).pairs(y_true, y_pred)
    return np.sum([(len(true & found), len(found), len(true)) for true, found in pairs], axis=0)


def micro_precision(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> float:
    """The share of all predicted labels or nodes that are true; 0 if none is predicted."""
    right, predicted, _ = _counts(y_true, y_pred, hierarchy, separator)
    return float(right / max(predicted, 1))


def micro_recall(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> float:
    """The share of all true labels or nodes that are predicted; 0 if none is true."""
    right, _, true = _counts(y_true, y_pred, hierarchy, separator)
    return float(right / max(true, 1))


def micro_f1(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> float:
    """The harmonic mean of `micro_precision` and `micro_recall`."""
    right, predicted, true = _counts(y_true, y_pred, hierarchy, separator)
    return float(2 * right / max(predicted + true, 1))


def level_accuracy(
    y_true: Any, y_pred: Any, *, hierarchy: Any = None, separator: str | None = None
) -> Array:
    """For each depth from 1, the share of samples whose nodes at that depth are exactly right.

    Only samples whose true label reaches the depth count.
    """
    reader = NodeReader.of(y_true, hierarchy, separator, paths=True)
    levels: dict[int, list[bool]] = {}
    for true, predicted in reader.pairs(y_true, y_pred):
        wrong = set(map(reader.depth, true ^ predicted))
        for depth in set(map(reader.depth, true)):
            levels.setdefault(depth, []).append(depth not in wrong)
    return np.array([np.mean(levels[depth]) for depth in sorted(levels)])
