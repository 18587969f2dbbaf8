"""Labels in any form as sets of nodes."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import check_rows
from anymargin.outputs.hierarchy import Hierarchy
from anymargin.outputs.names import by_name, is_missing
from anymargin.outputs.path_labels import (
    as_hierarchy,
    as_labels,
    find_node,
    find_separator,
    label_rows,
    split_label,
)
from anymargin.outputs.set_labels import is_indicator, is_words, read_indicator

Node = tuple[Any, ...]


def _zero_one(y: Any) -> bool:
    if not is_indicator(y):
        return False
    if sp.issparse(y):
        return True
    return np.asarray(y).dtype.kind in "biuf" and bool(np.isin(y, (0, 1)).all())


def words_as_sets(y: Any) -> Any:
    """Rows that are lists or tuples of strings as sets; any other y as it is."""
    if getattr(y, "ndim", 1) != 1 or isinstance(y, str):
        return y
    return [set(row) if is_words(row) else row for row in y]


def _plain_sets(y: Any) -> bool:
    """Whether the rows are sets of labels that are no tuples."""
    sets = (
        [row for row in y if isinstance(row, set | frozenset)] if getattr(y, "ndim", 1) == 1 else []
    )
    return bool(sets) and not any(isinstance(label, tuple) for row in sets for label in row)


def _check_types(true: list[frozenset[Node]], predicted: list[frozenset[Node]]) -> None:
    """Refuse text on one side and numbers on the other, which would count as all wrong."""
    sides = [{node[0] for row in set(rows) for node in row} for rows in (true, predicted)]
    texts = [{isinstance(name, str) for name in names} for names in sides]
    if all(texts) and texts[0].isdisjoint(texts[1]):
        first, second = (min(names, key=repr) for names in sides)
        raise ValueError(
            f"y_true has labels such as {first!r}, but y_pred such as {second!r}. Use one type."
        )


class NodeReader:
    """Turns rows of labels into sets of nodes, ancestors included and the root left out.

    A node is a tuple: its path, or in a hierarchy of names its name alone. A label that the
    hierarchy lacks is a node of its own. Strings are split only by a separator.
    """

    def __init__(self, hierarchy: Hierarchy | None, separator: str | None) -> None:
        self.separator = separator or (None if hierarchy is None else hierarchy.separator)
        self.hierarchical = hierarchy is not None or separator is not None
        self.named = hierarchy if hierarchy is not None and not hierarchy.by_path else None
        self._known: dict[Any, frozenset[Node]] = {}

    @classmethod
    def of(cls, y: Any, hierarchy: Any, separator: str | None, paths: bool = False) -> "NodeReader":
        """The reader of y. With a hierarchy or `paths`, the separator is found as in `fit`."""
        if hierarchy is None and (not paths or separator or _zero_one(y)):
            return cls(None, separator)
        labels = list({x for row in label_rows(y, separator)[0] for x in as_labels(row)})
        hierarchy = as_hierarchy(hierarchy, separator, labels)
        return cls(hierarchy, separator or find_separator(labels, hierarchy))

    def read(self, y: Any) -> list[frozenset[Node]]:
        """The nodes of each row. None, an abstention, has none."""
        if not self.hierarchical and _zero_one(y):
            members = read_indicator(y)
            rows = np.split(members.indices, members.indptr[1:-1])
            return [frozenset((k,) for k in row.tolist()) for row in rows]
        return [
            frozenset().union(*(self.nodes(x, row) for x in as_labels(labels) if x is not None))
            for row, labels in enumerate(label_rows(y, self.separator)[0])
        ]

    def nodes(self, label: Any, row: int = 0) -> frozenset[Node]:
        """One label's node and its ancestors."""
        if label not in self._known:
            self._known[label] = frozenset(self._chain(label, row))
        return self._known[label]

    def node(self, label: Any) -> Node:
        """One label's own node."""
        return self._chain(label, 0)[-1]

    def _chain(self, label: Any, row: int) -> list[Node]:
        if self.named is not None:
            position = find_node(label, self.separator, self.named, row)
            if position is not None:
                name = self.named.nodes[position]
                return [(node,) for node in (*self.named.ancestors(name), name)]
        if not self.hierarchical and not isinstance(label, tuple):
            if is_missing(label):
                raise ValueError(f"Row {row} has an empty or missing label: {label!r}.")
            return [(label,)]
        path = split_label(label, self.separator, row)
        if self.named is not None and len(path) > 1:
            return [*self._chain(path[:-1], row), path]
        return [path[: depth + 1] for depth in range(len(path))]

    def above(self, node: Node) -> frozenset[Node]:
        """A node's ancestors."""
        return self.nodes(node[0] if len(node) == 1 and self.named else node) - {node}

    def depth(self, node: Node) -> int:
        if self.named is not None and len(node) == 1 and node[0] in self.named:
            return self.named.depth(node[0])
        return len(node)

    def pairs(self, y_true: Any, y_pred: Any) -> list[tuple[frozenset[Node], frozenset[Node]]]:
        """The true and the predicted nodes of each row."""
        check_rows(y_true, "y_true")
        check_rows(y_pred, "y_pred")
        y_pred = by_name(y_pred, getattr(y_true, "columns", None))
        if not self.hierarchical:
            if _zero_one(y_true) != _zero_one(y_pred):
                raise ValueError("One of y_true and y_pred is a 0/1 matrix and the other is not.")
            if _zero_one(y_true) and np.shape(y_true)[1] != np.shape(y_pred)[1]:
                raise ValueError(
                    f"y_true has shape {np.shape(y_true)} and y_pred {np.shape(y_pred)}."
                )
            if _plain_sets(y_true) or _plain_sets(y_pred):
                y_true, y_pred = words_as_sets(y_true), words_as_sets(y_pred)
        if getattr(y_true, "ndim", 1) == 1:
            for row, label in enumerate(y_true):
                if label is None:
                    raise ValueError(f"Row {row} of y_true has no label.")
        true, predicted = self.read(y_true), self.read(y_pred)
        if len(true) != len(predicted) or not true:
            raise ValueError(f"y_true has {len(true)} rows and y_pred has {len(predicted)}.")
        _check_types(true, predicted)
        return list(zip(true, predicted, strict=True))
