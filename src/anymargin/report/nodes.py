"""Labels of any form as columns of a 0/1 matrix, with their place in the hierarchy."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.hierarchy import Hierarchy, incidence
from anymargin.outputs.path_labels import find_node, split_label


class Nodes:
    """Every label met so far. One that the model does not know gets a node of its own.

    Attributes
    ----------
    names : the full name of each node; `short_names` leaves out the path above it.
    parents : one parent of each node, on a shortest path from the top; -1 at the top.
    depths : 1 at the top.
    """

    def __init__(self, hierarchy: Hierarchy | None, separator: str | None, several: bool) -> None:
        self.hierarchy, self.separator, self.several = hierarchy, separator, several
        self.names: list[str] = []
        self.short_names: list[str] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self._above: list[list[int]] = []
        self._of_label: dict[Any, int] = {}
        self._strangers: dict[tuple[Any, ...], int] = {}
        if hierarchy is not None:
            for node, parents in zip(hierarchy.nodes, hierarchy.parents, strict=True):
                self._add(node if hierarchy.by_path else (node,), parents)

    def __len__(self) -> int:
        return len(self.names)

    def of_rows(self, rows: Iterable[Any]) -> list[tuple[int, ...]]:
        """The most specific nodes of each row of labels."""
        found = []
        for number, row in enumerate(rows):
            labels = row if self.several and isinstance(row, set | frozenset) else (row,)
            listed = {self._node(label, number) for label in labels}
            if len(listed) > 1:
                listed -= {above for node in listed for above in self._above[node]}
            found.append(tuple(sorted(listed, key=self.names.__getitem__)))
        return found

    def members(self, rows: list[tuple[int, ...]]) -> Matrix:
        """Sparse 0/1 rows of these nodes and all above them."""
        closed = {
            row: sorted({*row, *(a for v in row for a in self._above[v])}) for row in set(rows)
        }
        return incidence([closed[row] for row in rows], len(self))

    def text(self, row: tuple[int, ...]) -> str:
        """One row's labels, for a reader."""
        return "; ".join(self.names[node] for node in row) or "(no label)"

    def at_depth(self, depth: int) -> Array:
        """The nodes of one level."""
        return np.flatnonzero(np.array(self.depths) == depth)

    def _node(self, label: Any, row: int) -> int:
        if label not in self._of_label:
            if self.hierarchy is None:
                self._of_label[label] = self._add((label,), ())
            else:
                self._of_label[label] = self._in_hierarchy(label, row)
        return self._of_label[label]

    def _in_hierarchy(self, label: Any, row: int) -> int:
        assert self.hierarchy is not None
        node = find_node(label, self.separator, self.hierarchy, row)
        if node is not None:
            return node
        path = split_label(label, self.separator, row)
        if path not in self._strangers:
            parents = (self._in_hierarchy(path[:-1], row),) if len(path) > 1 else ()
            self._strangers[path] = self._add(path, parents)
        return self._strangers[path]

    def _add(self, path: tuple[Any, ...], parents: tuple[int, ...]) -> int:
        parent = min(parents, key=self.depths.__getitem__, default=-1)
        self.names.append((self.separator or " / ").join(map(str, path)))
        self.short_names.append(str(path[-1]))
        self.parents.append(parent)
        self.depths.append(self.depths[parent] + 1 if parents else 1)
        self._above.append(list({*parents, *(a for p in parents for a in self._above[p])}))
        return len(self.names) - 1
