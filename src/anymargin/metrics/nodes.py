"""Labels in any form as sets of nodes."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin.outputs.hierarchy import Hierarchy
from anymargin.outputs.path_labels import as_labels, find_node, label_rows, split_label
from anymargin.outputs.set_labels import is_indicator, read_indicator

Node = tuple[Any, ...]


def _zero_one(y: Any) -> bool:
    if not is_indicator(y):
        return False
    return sp.issparse(y) or (np.asarray(y).dtype.kind in "biuf" and np.isin(y, (0, 1)).all())


class NodeReader:
    """Turns rows of labels into sets of nodes, ancestors included and the root left out.

    A node is a tuple: its path, or in a hierarchy of names its name alone. A label that the
    hierarchy lacks is a node of its own. Strings are split only by a given separator.
    """

    def __init__(self, hierarchy: Any, separator: str | None) -> None:
        if hierarchy is not None and not isinstance(hierarchy, Hierarchy):
            hierarchy = Hierarchy(hierarchy, separator=separator)
        self.separator = separator or (None if hierarchy is None else hierarchy.separator)
        self.hierarchical = hierarchy is not None or separator is not None
        self.named = hierarchy if hierarchy is not None and not hierarchy.by_path else None
        self._known: dict[Any, frozenset[Node]] = {}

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
        true, predicted = self.read(y_true), self.read(y_pred)
        if len(true) != len(predicted) or not true:
            raise ValueError(f"y_true has {len(true)} rows and y_pred has {len(predicted)}.")
        if not self.hierarchical and _zero_one(y_true) != _zero_one(y_pred):
            raise ValueError("One of y_true and y_pred is a 0/1 matrix and the other is not.")
        return list(zip(true, predicted, strict=True))
