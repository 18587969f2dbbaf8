"""Reading hierarchical labels in the forms that users have them, and spelling them back."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from anymargin._runtime.checks import check_rows
from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.hierarchy import Hierarchy, incidence
from anymargin.outputs.names import is_filler, is_missing, path_names, plain, usual_separator
from anymargin.outputs.objects import object_key
from anymargin.outputs.subsets import closed, most_specific


def label_rows(y: Any, separator: str | None) -> tuple[list[Any], bool]:
    """One entry for each sample, and whether y was a table of levels, whose rows become tuples."""
    if y is None:
        raise ValueError("y must hold one label for each sample, but is None.")
    check_rows(y, "y")
    dimensions = getattr(y, "ndim", 1)
    if dimensions > 2:
        raise ValueError("y has three dimensions. Give several paths as one set for each row.")
    if dimensions == 2:
        table = y.astype(object).to_numpy() if hasattr(y, "iloc") else np.asarray(y)
        if table.shape[1] == 1:  # A column of whole labels, as frame[["category"]] gives.
            return list(map(plain, table[:, 0])), False
        cells = table.tolist()  # These are plain already, unless they are objects.
        return [tuple(map(plain, row) if table.dtype == object else row) for row in cells], True
    rows = [plain(row) for row in y]
    nested = [row for row in rows if isinstance(row, list | np.ndarray)]
    if not nested:
        return rows, False
    marks = (separator,) if separator else ("/",)
    cells = [cell for row in nested for cell in row]
    if (
        len(nested) < len(rows)
        or len({len(row) for row in nested}) > 1
        or any(isinstance(cell, list | tuple | set) for cell in cells)
        or any(isinstance(cell, str) and mark in cell for cell in cells for mark in marks)
    ):
        raise ValueError(
            f"y holds lists such as {list(nested[0])!r}, which could be the levels of one path or "
            "several paths. Give a path as a tuple, and several paths as a set."
        )
    return [tuple(map(plain, row)) for row in rows], True


def find_separator(labels: Sequence[Any], hierarchy: Hierarchy | None) -> str | None:
    """The hierarchy's own separator, else the first usual one that half of the labels contain."""
    if hierarchy is not None and hierarchy.separator:
        return hierarchy.separator
    return usual_separator([x for x in labels if hierarchy is None or x not in hierarchy])


def split_label(label: Any, separator: str | None, row: int) -> tuple[Any, ...]:
    """The names along one label's path, without trailing blanks and placeholders."""
    names = path_names(label, separator)
    if not names:
        raise ValueError(f"Row {row} of y has an empty or missing label: {label!r}.")
    if any(map(is_filler, names)):
        raise ValueError(f"Row {row} of y, {label!r}, leaves a level empty above a filled one.")
    return names


def find_node(label: Any, separator: str | None, hierarchy: Hierarchy, row: int) -> int | None:
    """The position of a label's node, or None if the hierarchy does not have that path."""
    if not hierarchy.by_path and not is_missing(label) and label in hierarchy:
        return hierarchy.find(label)
    path = split_label(label, separator, row)
    if hierarchy.by_path:
        return hierarchy.find(path)
    nodes = [hierarchy.find(name) for name in path[path[0] == hierarchy.root :]]
    if not nodes or None in nodes:
        return None
    linked = all(a in hierarchy.parents[b] for a, b in pairwise(nodes) if b is not None)
    return nodes[-1] if linked else None


def as_labels(row: Any) -> Any:
    """The labels of one row: its set, or its one label."""
    return row if isinstance(row, set | frozenset) else (row,)


def as_hierarchy(source: Any, separator: str | None, labels: Sequence[Any]) -> Hierarchy | None:
    """What `hierarchy=` describes. Pairs are edges if that finds more labels than paths do."""
    if source is None or isinstance(source, Hierarchy):
        return source
    if isinstance(source, Mapping):
        _refuse_children_map(source, labels)
    readings = []
    if _all_pairs(source):
        # Paths such as ("a", "a") make no graph, and edges from None make no paths.
        with suppress(ValueError):
            readings.append(Hierarchy(source))
        try:
            readings.append(Hierarchy(edges=source))
        except ValueError:
            if not readings or _found(readings[0], separator, labels) < len(labels):
                raise
        return max(readings, key=lambda reading: _found(reading, separator, labels))
    return Hierarchy(source, separator=separator)


def _refuse_children_map(source: Mapping[Any, Any], labels: Sequence[Any]) -> None:
    """Read as a parent map it would be upside down, and every label a top node."""
    listed = {x for entry in source.values() if isinstance(entry, list | set) for x in entry}
    if labels and all(label in listed and label not in source for label in labels):
        raise ValueError(
            f"hierarchy must map each node to its parents, but it lists labels such as "
            f"{labels[0]!r} only as values. If those are children, pass (parent, child) edges."
        )


def _all_pairs(source: Any) -> bool:
    if hasattr(source, "shape"):
        return bool(source.shape[1:] == (2,))
    listed = isinstance(source, list | tuple | set)
    return listed and all(isinstance(item, tuple | list) and len(item) == 2 for item in source)


def _found(hierarchy: Hierarchy, separator: str | None, labels: Sequence[Any]) -> int:
    separator = separator or find_separator(labels, hierarchy)
    whole = [
        x for x in labels if (names := path_names(x, separator)) and not any(map(is_filler, names))
    ]
    return sum(find_node(label, separator, hierarchy, 0) is not None for label in whole)


def _dtype(y: Any, labels: Sequence[Any]) -> str:
    """y's own type where NumPy can rebuild it. Integers stay integers, as scikit-learn needs."""
    if isinstance(y, np.ndarray):
        return y.dtype.str if y.dtype.kind in "biufU" else "O"
    return "<i8" if all(type(label) is int for label in labels) else "O"


@storable
class PathForm:
    """The hierarchy behind y, and how y spelt its nodes.

    Attributes
    ----------
    spellings : the label that y used for a node's position.
    sets : whether rows were sets; `full`, whether those listed every ancestor too.
    rooted : whether paths started with the root's name.
    """

    def __init__(self, y: Any, hierarchy: Any, separator: str | None) -> None:
        rows, self.table = label_rows(y, separator)
        self.sets = any(isinstance(row, set | frozenset) for row in rows)
        first_rows: dict[Any, int] = {}
        distinct: dict[Any, int] = {}
        keys = map(object_key, rows) if self.sets else rows
        firsts = [distinct.setdefault(key, number) for number, key in enumerate(keys)]
        for row, number in distinct.items():
            if not as_labels(row):
                raise ValueError(f"Row {number} of y has an empty set of labels.")
            for label in as_labels(rows[number]):
                first_rows.setdefault(label, number)
        hierarchy = as_hierarchy(hierarchy, separator, list(first_rows))
        self.separator = separator or find_separator(list(first_rows), hierarchy)
        if self.table:
            self.separator = None
        if hierarchy is None:
            paths = [split_label(label, self.separator, n) for label, n in first_rows.items()]
            hierarchy = Hierarchy.from_paths(paths, self.separator)
        self.hierarchy: Hierarchy = hierarchy
        nodes = {label: self._node(label, number) for label, number in first_rows.items()}
        self.spellings = {node: label for label, node in reversed(nodes.items())}
        self.tuples = all(isinstance(label, tuple) for label in nodes)
        self.names = not hierarchy.by_path and all(label in hierarchy for label in nodes)
        tops = {path_names(label, self.separator)[:1] for label in nodes}
        self.rooted = hierarchy.root is not None and tops == {(hierarchy.root,)}
        self.padding = next((p for p in map(self._padding, nodes) if p), None)
        self.columns = list(y.columns) if self.table and hasattr(y, "iloc") else None
        self.levels = len(rows[0]) if self.table else 0
        self.dtype = _dtype(y, list(nodes))
        lists = [[*{nodes[x] for x in as_labels(row)}] for row in distinct]
        listed = incidence(lists, len(hierarchy))
        members = closed(listed, hierarchy.closure)
        deepest = most_specific(members, hierarchy.links)
        self.full = bool(self.sets and deepest.nnz < listed.nnz == members.nnz)
        self._members = members[np.searchsorted(list(distinct.values()), firsts)]

    @property
    def members(self) -> Matrix:
        """The nodes of each row of y, ancestors included. Not kept in a stored model."""
        return self._members

    def _node(self, label: Any, row: int) -> int:
        node = find_node(label, self.separator, self.hierarchy, row)
        if node is None and label == self.hierarchy.root:
            raise ValueError(
                f"Row {row} of y has the label {label!r}, which is the root. To keep it "
                "as a label, build the Hierarchy with root=None."
            )
        if node is None:
            raise ValueError(f"Row {row} of y has the label {label!r}, which the hierarchy lacks.")
        return node

    def _padding(self, label: Any) -> tuple[Any, int] | None:
        """What a short label was filled up with, and to how many levels."""
        names = label.split(self.separator) if isinstance(label, str) and self.separator else label
        short = isinstance(names, list | tuple) and len(names) > 1
        if short and is_filler(names[-1]):
            return (names[-1] if isinstance(names[-1], str | float) else None), len(names)
        return None

    def label(self, node: int) -> Any:
        """A node as y spelt it, or would have."""
        if node in self.spellings:
            return self.spellings[node]
        name = self.hierarchy.nodes[node]
        if self.names:
            return name
        path = list(name) if self.hierarchy.by_path else self._names_above(node)
        path = [self.hierarchy.root] * self.rooted + path
        filler, levels = self.padding or ("", self.levels)
        path += [filler] * (levels - len(path))
        if self.tuples or not (self.separator or len(path) == 1):
            return tuple(path)
        return self.separator.join(map(str, path)) if self.separator else path[0]

    def node_name(self, node: int) -> Any:
        """A node like `label`, but never padded."""
        label = self.label(node)
        if self.names or not self._padding(label):
            return label
        names = split_label(label, self.separator, node)
        return names if isinstance(label, tuple) else str(self.separator).join(names)

    def _names_above(self, node: int) -> list[Any]:
        parents = self.hierarchy.parents[node]
        return [*(self._names_above(parents[0]) if parents else []), self.hierarchy.nodes[node]]

    def row(self, nodes: Sequence[int]) -> Any:
        """One row of y, from its most specific nodes."""
        if not self.sets:
            return self.label(nodes[0])
        if self.full:
            nodes = self.hierarchy.closure[np.asarray(nodes, np.intp)].indices.tolist()
        return {self.label(node) for node in nodes}

    def rows(self, members: Matrix) -> Array:
        """One object for each closed sparse 0/1 row."""
        deepest = most_specific(members, self.hierarchy.links)
        split = np.split(deepest.indices, deepest.indptr[1:-1])[: members.shape[0]]
        return object_array(self.row(nodes.tolist()) for nodes in split)

    def stack(self, rows: Array) -> Any:
        """One object for each row, as the array or table that y was."""
        if self.columns is not None:
            import pandas as pd

            return pd.DataFrame(rows.tolist(), columns=self.columns)
        if self.sets:
            return rows
        return np.array(rows.tolist(), self.dtype) if self.table else rows.astype(self.dtype)
