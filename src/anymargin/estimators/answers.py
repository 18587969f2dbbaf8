"""Ranked, confident and explained predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin.outputs.choices import Choices, top_columns
from anymargin.outputs.paths import Paths
from anymargin.outputs.sets import Sets


@dataclass(frozen=True)
class Explanation:
    """The training rows that spoke most for each prediction, strongest first.

    Attributes
    ----------
    rows : (n, k) positions in the training set; -1 where fewer than k rows spoke for it.
    shares : (n, k) each row's part of all that spoke for it.
    labels : (n, k) the rows' own outputs; None for -1.
    """

    rows: Array
    shares: Array
    labels: Array


@dataclass(frozen=True)
class Answers:
    """All that a model can say of each sample.

    Attributes
    ----------
    labels : (n, top) the prediction, None if it abstains, then the runners-up.
    confidence : (n, top) their probabilities; NaN without calibration. For a set, that of its
        least sure label.
    status : "called"; "partial" if only a part of the answer was sure enough; "no evidence" if
        none of it was, or if the sample resembles no training row.
    evidence : the explanation, if asked for.
    """

    labels: Array
    confidence: Array
    status: Array
    evidence: Explanation | None


def explanation(contributions: Array, support: Array, k: int, output: Any) -> Explanation:
    """The k largest positive contributions of each row."""
    positive = np.zeros((len(contributions), max(len(support), k)))
    positive[:, : len(support)] = np.maximum(contributions, 0)
    picks = top_columns(positive, k)
    shares = np.take_along_axis(positive, picks, 1) / np.maximum(positive.sum(1), 1e-300)[:, None]
    spoke = shares > 0
    rows, labels = np.full(picks.shape, -1), np.full(picks.shape, None)
    rows[spoke] = support[picks[spoke]]
    if spoke.any():
        labels[spoke] = object_array(output.training(rows[spoke]))
    return Explanation(rows, shares, labels)


def join_explanations(parts: list[Explanation]) -> Explanation:
    """The explanations of consecutive blocks of rows, as one."""
    return Explanation(*(np.vstack([vars(p)[name] for p in parts]) for name in vars(parts[0])))


def choice_answers(
    output: Choices, scores: Array, p: Array | None, top: int, least: float | None
) -> tuple[Array, Array, Array]:
    """Labels, confidence and status for one class, path or candidate."""
    picks = top_columns(scores, top)
    confidence = np.full(picks.shape, np.nan) if p is None else np.take_along_axis(p, picks, 1)
    labels = object_array(output.labels[picks.ravel()]).reshape(picks.shape)
    status = np.full(len(picks), "called", dtype=object)
    if isinstance(output, Paths):
        labels = output.rows_of(output.ends[picks.ravel()]).reshape(picks.shape)
    if least is not None and p is not None:
        unsure = np.flatnonzero(confidence[:, 0] < least)
        labels[unsure, 0], status[unsure] = None, "no evidence"
        if isinstance(output, Paths) and len(unsure):
            nodes, chance = _deepest_sure(output, p[unsure], picks[unsure, 0], least)
            found = nodes >= 0
            labels[unsure, 0] = output.rows_of(nodes)
            confidence[unsure[found], 0], status[unsure[found]] = chance[found], "partial"
    return labels, confidence, status


def _deepest_sure(output: Paths, p: Array, picks: Array, least: float) -> tuple[Array, Array]:
    """The deepest node of at least that probability, on the predicted path if it has one."""
    chance, depths = np.minimum(p @ output.paths, 1), output.form.hierarchy.depths
    preference = depths + chance / 2 + (depths.max() + 1) * output.paths[picks].toarray()
    nodes = np.where(chance >= least, preference, 0).argmax(axis=1)
    chance = chance[np.arange(len(nodes)), nodes]
    return np.where(chance >= least, nodes, -1), chance


def set_answers(
    output: Sets, members: Any, scores: Array, calibrated: bool, top: int, least: float | None
) -> tuple[Array, Array, Array]:
    """Labels, confidence and status for sets. Runners-up are single labels that were left out."""
    on = members.toarray() > 0
    kept = on if least is None else on & (scores >= least)
    labels, confidence = np.full((len(on), top), None), np.full((len(on), top), np.nan)
    labels[:, 0] = output.form.rows(sp.csr_array(kept, dtype=np.float64))
    weakest = np.where(kept, scores, np.inf).min(axis=1)
    confidence[:, 0] = np.where(kept.any(axis=1), weakest, 1 - scores.max(axis=1))
    status = np.where((kept == on).all(axis=1), "called", "partial").astype(object)
    if least is not None:
        unsure = ~kept.any(axis=1) & (on.any(axis=1) | (confidence[:, 0] < least))
        labels[unsure, 0], status[unsure] = None, "no evidence"
        confidence[unsure, 0] = scores[unsure].max(axis=1)
    others = np.where(on, -np.inf, scores)
    for rank, picks in enumerate(top_columns(others, top - 1).T if top > 1 else [], 1):
        values = others[np.arange(len(on)), picks]
        real = np.isfinite(values)
        labels[real, rank] = output.form.rows(output.closure[picks[real]])
        confidence[real, rank] = values[real]
    return labels, confidence if calibrated else np.full_like(confidence, np.nan), status
