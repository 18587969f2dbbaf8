"""The counts behind the figures and tables of a report on labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from anymargin._runtime.types import Array
from anymargin.outputs.hierarchy import incidence
from anymargin.report.outcomes import LabelOutcome

#: Where the groups of "training rows with this label" start.
_SIZE_STEPS = np.array([0, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000])


@dataclass(frozen=True)
class Shares:
    """For some named groups of cases: the share that was right, and of how many."""

    names: list[str]
    shares: Array
    cases: Array


def by_level(outcome: LabelOutcome, *, baseline: bool = False) -> Shares:
    """Of the rows whose label reaches each level, the share that is exactly right there.

    Sets are hardly ever exactly right, so for them it is the micro-F1 of the level's nodes.
    """
    guessed = outcome.baseline_members if baseline else outcome.predicted_members
    differing = abs(outcome.true_members - guessed)
    names, shares, cases = [], [], []
    for depth in range(1, max(outcome.nodes.depths) + 1):
        level = outcome.nodes.at_depth(depth)
        reached = outcome.true_members[:, level].sum(axis=1) > 0
        if not reached.any():
            continue
        names.append(str(depth))
        cases.append(reached.sum())
        if outcome.sets:
            listed = outcome.true_members[:, level].nnz + guessed[:, level].nnz
            shares.append(1 - differing[:, level].sum() / listed)
        else:
            shares.append(np.mean(differing[:, level].sum(axis=1)[reached] == 0))
    return Shares(names, np.array(shares), np.array(cases))


def by_training_rows(outcome: LabelOutcome) -> Shares:
    """The share of true labels found, grouped by how many training rows have the label."""
    rows = np.repeat(np.arange(len(outcome.true)), [len(row) for row in outcome.true])
    nodes = np.array([node for row in outcome.true for node in row], dtype=np.intp)
    if not len(rows):
        return Shares([], np.empty(0), np.empty(0, np.intp))
    found = outcome.predicted_members[rows, nodes]
    groups = np.searchsorted(_SIZE_STEPS, outcome.trained[nodes], "right") - 1
    used, cases = np.unique(groups, return_counts=True)
    return Shares(list(map(_size_name, used)), np.bincount(groups, found)[used] / cases, cases)


def _size_name(group: int) -> str:
    low = _SIZE_STEPS[group]
    if group + 1 == len(_SIZE_STEPS):
        return f"{low}+"
    high = _SIZE_STEPS[group + 1] - 1
    return str(low) if low == high else f"{low}\u2013{high}"


def confusions(outcome: LabelOutcome) -> Counter[tuple[int, int]]:
    """How often each true label was missed while each wrong one was given; -1 is no label."""
    pairs: Counter[tuple[int, int]] = Counter()
    true, predicted = outcome.true_members, outcome.predicted_members
    for row in np.flatnonzero(outcome.wrong):
        missed, extra = outcome.true[row], outcome.predicted[row]
        if outcome.sets:
            held = set(true.indices[true.indptr[row] : true.indptr[row + 1]])
            given = set(predicted.indices[predicted.indptr[row] : predicted.indptr[row + 1]])
            missed = tuple(node for node in missed if node not in given) or (-1,)
            extra = tuple(node for node in extra if node not in held) or (-1,)
        pairs.update((a, b) for a in missed for b in extra)
    return pairs


def reliability(outcome: LabelOutcome, bins: int = 10) -> tuple[Array, Array, Array]:
    """For each tenth of the confidence scale in use: mean confidence, share right, and cases."""
    confidence, right = outcome.claims
    groups = np.minimum((confidence * bins).astype(np.intp), bins - 1)
    used, cases = np.unique(groups, return_counts=True)
    stated, shares = (np.bincount(groups, x)[used] / cases for x in (confidence, right))
    return stated, shares, cases


def wilson_interval(shares: Array, rows: Array, z: float = 1.96) -> tuple[Array, Array]:
    """The bounds on a probability that was seen as these shares of so many rows."""
    centre = shares * rows + z**2 / 2
    reach = z * np.sqrt(rows * shares * (1 - shares) + z**2 / 4)
    return (centre - reach) / (rows + z**2), (centre + reach) / (rows + z**2)


def strays(outcome: LabelOutcome) -> Array:
    """For each node, the rows that reached it rightly and then missed one of its children."""
    parents = incidence([[p] * (p >= 0) for p in outcome.nodes.parents], len(outcome.nodes))
    found = outcome.true_members * outcome.predicted_members
    return ((((outcome.true_members - found) @ parents) * found) > 0).sum(axis=0)


def risk_and_coverage(outcome: LabelOutcome) -> tuple[Array, Array]:
    """For each threshold, the share of rows answered (for sets, recall), and the share right."""
    confidence, right = outcome.claims
    order = np.argsort(-confidence, kind="stable")
    answered = np.flatnonzero(np.append(np.diff(confidence[order]) != 0, True)) + 1
    hits = np.cumsum(right[order])[answered - 1]
    covered = hits / max(outcome.tested.sum(), 1) if outcome.sets else answered / len(order)
    return covered, hits / answered


def worst_rows(outcome: LabelOutcome, most: int) -> Array:
    """The wrong rows: for single answers the most confident first, else the farthest off."""
    wrong = np.flatnonzero(outcome.wrong)
    distance = abs(outcome.true_members - outcome.predicted_members).sum(axis=1)[wrong]
    sureness = np.nan_to_num(outcome.confidence[wrong])
    keys = (-sureness, -distance) if outcome.sets else (-distance, -sureness)
    return wrong[np.lexsort(keys)[:most]]
