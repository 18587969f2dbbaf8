"""Reading hierarchical labels in the forms that users have them, and spelling them back."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.hierarchy import Hierarchy, incidence
from anymargin.outputs.subsets import closed, most_specific

SEPARATORS = ("/", "::", " > ", ">", "|", "--", ".")
PLACEHOLDER = "-"


def is_missing(value: Any) -> bool:
    """None, NaN, pandas' NA, or a blank string."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return value.item() if isinstance(value, np.generic) else value


def label_rows(y: Any, separator: str | None) -> tuple[list[Any], bool]:
    """One entry for each sample, and whether y was a table of levels, whose rows become tuples."""
    if isinstance(y, str | bytes) or y is None:
        raise ValueError(f"y must hold one label for each sample, but is {y!r}.")
    dimensions = getattr(y, "ndim", 1)
    if dimensions > 2:
        raise ValueError("y has three dimensions. Give several paths as one set for each row.")
    if dimensions == 2:
        table = y.astype(object).to_numpy() if hasattr(y, "iloc") else np.asarray(y)
        return [tuple(map(plain, row)) for row in table.tolist()], True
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
    texts = [label for label in labels if isinstance(label, str)]
    if hierarchy is not None:
        texts = [text for text in texts if text not in hierarchy]
    counts = {mark: sum(mark in text for text in texts) for mark in SEPARATORS}
    common = [mark for mark in SEPARATORS if texts and 2 * counts[mark] >= len(texts)]
    return common[0] if common else ("/" if counts["/"] else None)


def split_label(label: Any, separator: str | None, row: int) -> tuple[Any, ...]:
    """The names along one label's path, without trailing blanks and placeholders."""
    if isinstance(label, str) and separator:
        names = label.split(separator)
    else:
        names = list(map(plain, label)) if isinstance(label, tuple) else [label]
    while names and (is_missing(names[-1]) or names[-1] == PLACEHOLDER):
        names.pop()
    if not names:
        raise ValueError(f"Row {row} of y has an empty or missing label: {label!r}.")
    if any(is_missing(name) or name == PLACEHOLDER for name in names):
        raise ValueError(f"Row {row} of y, {label!r}, leaves a level empty above a filled one.")
    return tuple(names)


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


@storable
class PathForm:
    """The hierarchy behind y, and how y spelt its nodes.

    Attributes
    ----------
    spellings : the label that y used for a node's position.
    sets : whether rows were sets; `full`, whether those listed every ancestor too.
    """

    def __init__(self, y: Any, hierarchy: Hierarchy | None, separator: str | None) -> None:
        rows, self.table = label_rows(y, separator)
        self.sets = any(isinstance(row, set | frozenset) for row in rows)
        first_rows: dict[Any, int] = {}
        for number, row in enumerate(rows):
            if not as_labels(row):
                raise ValueError(f"Row {number} of y has an empty set of labels.")
            for label in as_labels(row):
                first_rows.setdefault(label, number)
        self.separator = separator or find_separator(list(first_rows), hierarchy)
        if self.table:
            self.separator = None
        if hierarchy is None:
            paths = [split_label(label, self.separator, n) for label, n in first_rows.items()]
            hierarchy = Hierarchy.from_paths(paths, self.separator)
        self.hierarchy = hierarchy
        nodes = {label: self._node(label, number) for label, number in first_rows.items()}
        self.spellings = {node: label for label, node in reversed(nodes.items())}
        self.tuples = all(isinstance(label, tuple) for label in nodes)
        self.names = not hierarchy.by_path and all(label in hierarchy for label in nodes)
        self.padding = next((p for p in map(self._padding, nodes) if p), None)
        self.columns = list(y.columns) if self.table and hasattr(y, "iloc") else None
        self.levels = len(rows[0]) if self.table else 0
        self.dtype = y.dtype.str if isinstance(y, np.ndarray) else "O"
        listed = incidence([{nodes[x] for x in as_labels(row)} for row in rows], len(hierarchy))  # type: ignore[misc]
        self._members = closed(listed, hierarchy.closure)
        deepest = most_specific(self._members, hierarchy.links)
        self.full = bool(self.sets and deepest.nnz < listed.nnz == self._members.nnz)

    @property
    def members(self) -> Matrix:
        """The nodes of each row of y, ancestors included. Not kept in a stored model."""
        return self._members

    def _node(self, label: Any, row: int) -> int:
        node = find_node(label, self.separator, self.hierarchy, row)
        if node is None:
            raise ValueError(f"Row {row} of y has the label {label!r}, which the hierarchy lacks.")
        return node

    def _padding(self, label: Any) -> tuple[Any, int] | None:
        """What a short label was filled up with, and to how many levels."""
        names = label.split(self.separator) if isinstance(label, str) and self.separator else label
        short = isinstance(names, list | tuple) and len(names) > 1
        if short and (is_missing(names[-1]) or names[-1] == PLACEHOLDER):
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
        return np.array(rows.tolist(), self.dtype) if self.table else rows.astype(self.dtype)
