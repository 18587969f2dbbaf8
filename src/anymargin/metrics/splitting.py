"""Folds that keep rare labels spread and groups together."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from anymargin._runtime.checks import whole
from anymargin._runtime.points import length
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.metrics.nodes import NodeReader, words_as_sets
from anymargin.outputs.hierarchy import incidence, ordered
from anymargin.outputs.objects import as_objects, distinct_objects
from anymargin.outputs.sets import rarest_labels


def assign_folds(
    strata: Array, n_folds: int, rng: np.random.Generator, groups: Array | None
) -> Array:
    """A fold for each row. Rows, or whole groups, are dealt out in turn, stratum by stratum."""
    fold = np.empty(len(strata), np.intp)
    if groups is None:
        fold[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % n_folds
        return fold
    _, first, group, sizes = np.unique(groups, True, True, True)
    stratum = np.unique(strata[first], return_inverse=True)[1]
    totals, within = np.zeros(n_folds), np.zeros((stratum.max() + 1, n_folds))
    for g in np.lexsort((rng.random(len(first)), -sizes)):
        fold[g] = np.lexsort((totals, within[stratum[g]]))[0]
        totals[fold[g]] += sizes[g]
        within[stratum[g], fold[g]] += sizes[g]
    return fold[group]


def _items(y: Any) -> list[frozenset[Any]]:
    """Each row's labels and nodes. An output that is no label is one item."""
    if y is None:
        raise ValueError("StratifiedSplit needs y.")
    listed = getattr(y, "ndim", 1) == 1 and any(isinstance(row, list) for row in y)
    try:
        return NodeReader(None, None).read(words_as_sets(y) if listed else y)
    except (TypeError, ValueError):  # Images, rankings and the like; `fit` reports bad labels.
        return [frozenset([code]) for code in distinct_objects(as_objects(y, "y"))[1].tolist()]


@storable
class StratifiedSplit:
    """Shuffled K-fold for classes, paths and label sets, one-row classes included.

    A row is stratified by its rarest label or node. Rows with the same entry in `groups` stay
    together. `random_state=None` is the same as 0.
    """

    def __init__(self, n_splits: int = 5, random_state: int | None = None) -> None:
        self.n_splits = whole(n_splits, "n_splits", 2)
        self.random_state = random_state

    def __repr__(self) -> str:
        return f"StratifiedSplit(n_splits={self.n_splits}, random_state={self.random_state})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the (training, test) row numbers of each fold."""
        rows = _items(y)
        if any(part is not None and length(part) != len(rows) for part in (X, groups)):
            raise ValueError("X, y and groups must have the same number of rows.")
        columns = {node: k for k, node in enumerate(ordered(frozenset().union(*rows)))}
        members = incidence([[columns[node] for node in row] for row in rows], len(columns) + 1)
        codes = None if groups is None else distinct_objects(list(groups))[1]
        units = len(rows) if codes is None else codes.max() + 1
        if units < self.n_splits:
            raise ValueError(f"{units} rows or groups are too few for {self.n_splits} folds.")
        rng = np.random.default_rng(self.random_state or 0)
        fold = assign_folds(rarest_labels(members), self.n_splits, rng, codes)
        for number in range(self.n_splits):
            yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)
