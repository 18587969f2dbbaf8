"""Measures of scores and probabilities."""

from numbers import Real
from typing import Any

import numpy as np

from anymargin._runtime.checks import whole
from anymargin._runtime.points import dense
from anymargin._runtime.types import Array
from anymargin.outputs.objects import as_objects, object_key


def auprc(y_true: Any, scores: Any) -> float:
    """The area under the precision-recall curve, pooled over all entries of a 0/1 matrix."""
    from sklearn.metrics import average_precision_score

    truth, scores = dense(y_true), np.asarray(scores, dtype=np.float64)
    if truth.shape != scores.shape:
        raise ValueError(f"y_true has shape {truth.shape}, but scores has {scores.shape}.")
    return float(average_precision_score(truth.ravel(), scores.ravel()))


def _places(y_true: Any, scores: Any, candidates: Any, row_candidates: Any) -> tuple[Array, Array]:
    """How many candidates beat each truth (infinity if it is absent), and tie with it."""
    truth = as_objects(y_true, "y_true")
    scores = scores.to_numpy() if hasattr(scores, "iloc") else scores
    if candidates is not None and row_candidates is not None:
        raise ValueError("Give candidates or row_candidates, not both.")
    if candidates is None and row_candidates is None:
        if not all(isinstance(item, Real) for item in truth):
            raise ValueError("y_true does not hold column numbers, so give the candidates.")
    elif row_candidates is not None and len(row_candidates := list(row_candidates)) != len(truth):
        raise ValueError(f"y_true has {len(truth)} rows, but row_candidates {len(row_candidates)}.")
    if len(truth) != len(scores) or not len(truth):
        raise ValueError(f"y_true has {len(truth)} rows, but scores has {len(scores)}.")

    def positions(items: Any) -> dict[Any, int]:
        return {object_key(item): k for k, item in enumerate(as_objects(items, "candidates"))}

    shared = positions(range(len(scores[0])) if candidates is None else candidates)
    better, tied = np.full(len(truth), np.inf), np.ones(len(truth))
    for row, (item, values) in enumerate(zip(truth, map(np.asarray, scores), strict=True)):
        listed = candidates if row_candidates is None else row_candidates[row]
        if np.isnan(values).any() or (listed is not None and len(listed) != len(values)):
            raise ValueError(f"Row {row} of scores must hold one number for each candidate.")
        column = (shared if row_candidates is None else positions(listed)).get(object_key(item))
        if column is not None:
            own = values[column]
            better[row], tied[row] = (values > own).sum(), (values == own).sum()
    return better, tied


def rank(y_true: Any, scores: Any, candidates: Any = None, row_candidates: Any = None) -> Array:
    """The rank of each true output, from 1. Ties are averaged; an absent truth has infinity.

    The columns of `scores` belong to `candidates`, to each row's `row_candidates`, or by default
    to the numbers from 0.
    """
    better, tied = _places(y_true, scores, candidates, row_candidates)
    return better + (tied + 1) / 2


def top_k_accuracy(
    y_true: Any, scores: Any, k: int = 1, candidates: Any = None, row_candidates: Any = None
) -> float:
    """The share of truths among the k best, averaged over the orders of ties; see `rank`."""
    better, tied = _places(y_true, scores, candidates, row_candidates)
    return float(np.clip((whole(k, "k") - better) / tied, 0, 1).mean())


def calibration_error(right: Any, confidence: Any, bins: int = 15) -> float:
    """The expected calibration error: |accuracy - confidence| over bins of equal width."""
    confidence = np.asarray(confidence, dtype=np.float64)
    if not ((confidence >= 0) & (confidence <= 1)).all():
        raise ValueError("confidence must hold probabilities.")
    which = np.minimum((confidence * whole(bins, "bins")).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(which, np.asarray(right) - confidence)).sum() / len(which))
