"""Trees, forests and directed acyclic graphs of labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.names import is_filler, is_missing, path_names, plain, usual_separator


@storable
class Hierarchy:
    """A taxonomy: a tree, a forest or a directed acyclic graph.

    Build one with `from_paths`, `from_edges`, `from_parents` or `from_networkx`, or pass any of
    their arguments to the constructor, which reads a list as paths unless it is given `edges=`.

    From paths, a node is its path, a tuple of names: "Other" under two parents is two nodes.
    From edges, a node is its name. All nodes without a parent hang under one unnamed root, which
    is no label. If edges have a single top node, that is the root, unless `root=None` says so.

    Attributes
    ----------
    nodes : list
        Every node but the root, parents before their children.
    parents : list of tuple of int
        For each node, the positions of its parents in `nodes`; none at the top.
    by_path : bool
        Whether nodes are paths rather than names.
    root : object
        The root's name, or None.
    shortcuts : tuple of int
        The positions of the nodes that hang under the root as well as under other nodes.
    """

    def __init__(
        self,
        source: Any = None,
        *,
        edges: Iterable[Sequence[Hashable]] | None = None,
        separator: str | None = None,
        root: Any = "auto",
    ) -> None:
        if (source is None) == (edges is None):
            raise ValueError("Give Hierarchy either paths, a parent map or a graph, or edges=.")
        self.by_path = edges is None and not (
            isinstance(source, Mapping) or hasattr(source, "is_directed")
        )
        self.separator = separator
        if self.by_path:
            paths = _listed(source)
            self.separator = separator or usual_separator(paths)
            above, root = _from_paths(paths, self.separator), None
        else:
            above = _from_edges(edges) if source is None else _from_graph(source)
        self.root = _find_root(above, root)
        self.nodes, self.parents = _parents_first(above, self.root)
        if not self.nodes:
            raise ValueError("The hierarchy has no nodes.")
        self.shortcuts = tuple(
            v for v, node in enumerate(self.nodes) if 0 < len(self.parents[v]) < len(above[node])
        )

    @classmethod
    def from_paths(cls, paths: Iterable[Any], separator: str | None = None) -> "Hierarchy":
        """From tuples of names, rows of a table of levels, or strings with a separator."""
        return cls(_listed(paths), separator=separator)

    @classmethod
    def from_edges(cls, edges: Iterable[Sequence[Hashable]], root: Any = "auto") -> "Hierarchy":
        """From (parent, child) pairs. A parent of None marks a top node."""
        return cls(edges=edges, root=root)

    @classmethod
    def from_parents(cls, parents: Mapping[Any, Any], root: Any = "auto") -> "Hierarchy":
        """From a map of each node to its parent, a list or set of parents, or None."""
        return cls(dict(parents), root=root)

    @classmethod
    def from_networkx(cls, graph: Any, root: Any = "auto") -> "Hierarchy":
        """From a directed graph whose edges point from parent to child."""
        return cls(graph, root=root)

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: Any) -> bool:
        return self.find(node) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hierarchy):
            return NotImplemented
        mine, theirs = ((h.nodes, h.parents, h.shortcuts) for h in (self, other))
        return mine == theirs

    def __hash__(self) -> int:
        return hash(tuple(self.nodes))

    def __repr__(self) -> str:
        kind = "tree" if self.is_tree else "DAG"
        return f"<Hierarchy: {kind} of {len(self)} nodes, depth {self.depths.max()}>"

    def __sklearn_clone__(self) -> "Hierarchy":
        return self  # Nothing changes a hierarchy, and a large one is slow to copy.

    def find(self, node: Any) -> int | None:
        """The position of a node in `nodes`, or None."""
        if self.by_path and not isinstance(node, tuple):
            node = path_names(node, self.separator)
        return self._positions.get(node)

    def index(self, node: Any) -> int:
        """The position of a node in `nodes`."""
        position = self.find(node)
        if position is None:
            raise ValueError(f"The hierarchy has no node {node!r}.")
        return position

    def ancestors(self, node: Any) -> list[Any]:
        """The nodes above `node`, from the top down."""
        return [self.nodes[v] for v in self.closure[[self.index(node)]].indices[:-1]]

    def depth(self, node: Any) -> int:
        """The length of the shortest path from the root; 1 for a top node."""
        return int(self.depths[self.index(node)])

    @property
    def is_tree(self) -> bool:
        """Whether no node has two parents."""
        return bool(self._most_parents <= 1)

    @property
    def leaves(self) -> list[Any]:
        """The nodes without children."""
        return [self.nodes[v] for v in np.flatnonzero(self.links.sum(axis=0) == 0)]

    @property
    def depths(self) -> Array:
        """The depth of each of `nodes`."""
        return self._depths

    @property
    def links(self) -> Matrix:
        """A sparse 0/1 matrix whose row v marks the parents of node v."""
        return self._links

    @property
    def closure(self) -> Matrix:
        """A sparse 0/1 matrix whose row v marks node v and all its ancestors."""
        return self._closure

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def _most_parents(self) -> int:
        return max(map(len, self.parents))

    @cached_property
    def _depths(self) -> Array:
        depths: list[int] = []
        shortcuts = set(self.shortcuts)
        for node, parents in enumerate(self.parents):
            top = not parents or node in shortcuts
            depths.append(1 if top else 1 + min(depths[p] for p in parents))
        return np.array(depths)

    @cached_property
    def _links(self) -> Matrix:
        return incidence(self.parents, len(self))

    @cached_property
    def _closure(self) -> Matrix:
        rows: list[list[int]] = []
        for node, parents in enumerate(self.parents):
            rows.append([*sorted({above for p in parents for above in rows[p]}), node])
        return incidence(rows, len(self))


def incidence(rows: Sequence[Sequence[int]], width: int) -> Matrix:
    """The sparse 0/1 matrix whose row i has ones at `rows[i]`."""
    indptr = np.concatenate([[0], np.cumsum([len(row) for row in rows])]).astype(np.int32)
    indices = np.fromiter((v for row in rows for v in row), np.int32, indptr[-1])
    matrix = sp.csr_array((np.ones(len(indices)), indices, indptr), shape=(len(rows), width))
    matrix.sort_indices()
    return matrix


def ordered(items: Iterable[Any]) -> list[Any]:
    """The items sorted; by type and spelling where they cannot be compared."""
    items = list(items)
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=lambda item: (type(item).__name__, repr(item)))


def _listed(source: Any) -> list[Any]:
    """The entries of a collection, or the rows of a DataFrame."""
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        raise ValueError(
            f"A hierarchy is a list of paths or edges, a parent map or a graph, not {source!r}. "
            "For a file, use anymargin.io.read_hierarchy."
        )
    table: Any = source
    return list(table.astype(object).to_numpy().tolist() if hasattr(table, "iloc") else table)


def _from_paths(paths: Iterable[Any], separator: str | None) -> dict[Any, list[Any]]:
    above: dict[Any, list[Any]] = {}
    for row, label in enumerate(paths):
        path = path_names(label, separator)
        if not path or any(map(is_filler, path)):
            raise ValueError(f"Path {row} of the hierarchy, {label!r}, has an empty name.")
        while path and path not in above:
            above[path] = [path[:-1]] if len(path) > 1 else []
            path = path[:-1]
    return above


def _from_edges(edges: Any) -> dict[Any, list[Any]]:
    above: dict[Any, list[Any]] = {}
    for row, edge in enumerate(_listed(edges)):
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) != 2 or is_missing(edge[1]):
            raise ValueError(f"Edge {row} is {edge!r}, not a (parent, child) pair.")
        parent, child = map(plain, edge)
        parents = above.setdefault(child, [])
        if not is_missing(parent) and parent not in parents:
            parents.append(parent)
            above.setdefault(parent, [])
    return above


def _from_graph(source: Any) -> dict[Any, list[Any]]:
    if not isinstance(source, Mapping):
        if not source.is_directed():
            raise ValueError("The graph is undirected; edges must point from parent to child.")
        source = {node: list(source.predecessors(node)) for node in source.nodes}
    return _from_edges(
        (parent, child) for child, parents in source.items() for parent in _parents(parents, source)
    )


def _parents(entry: Any, nodes: Mapping[Any, Any]) -> Iterable[Any]:
    """A parent map's entry as parents. A tuple is one name only if it is a node itself."""
    several = isinstance(entry, list | set | frozenset)
    if isinstance(entry, tuple) and entry not in nodes:
        several = all(name in nodes for name in entry)
    return entry or [None] if several else [entry]


def _find_root(above: dict[Any, list[Any]], root: Any) -> Any:
    tops = [node for node, parents in above.items() if not parents]
    if root == "auto":
        return tops[0] if len(tops) == 1 and len(above) > 1 else None
    if root is not None and root not in tops:
        raise ValueError(f"The root {root!r} is not a node without parents.")
    return root


def _parents_first(above: dict[Any, list[Any]], root: Any) -> tuple[list[Any], list[Any]]:
    """Order the nodes level by level, which also finds any cycle."""
    waiting = {node: sum(p != root for p in ps) for node, ps in above.items() if node != root}
    below: dict[Any, list[Any]] = {}
    for node in waiting:
        for parent in above[node]:
            below.setdefault(parent, []).append(node)
    nodes: list[Any] = []
    level = [node for node, count in waiting.items() if count == 0]
    while level:
        nodes += ordered(level)
        ready = []
        for child in (child for node in level for child in below.get(node, ())):
            waiting[child] -= 1
            if waiting[child] == 0:
                ready.append(child)
        level = ready
    if len(nodes) < len(waiting):
        node = next(node for node, count in waiting.items() if count)
        trail: dict[Any, int] = {}
        while node not in trail:
            trail[node] = len(trail)
            node = next(parent for parent in above[node] if waiting.get(parent))
        cycle = [node, *reversed(list(trail)[trail[node] :])]
        raise ValueError(f"The hierarchy has a cycle: {' -> '.join(map(repr, cycle))}.")
    position = {node: v for v, node in enumerate(nodes)}
    return nodes, [tuple(sorted(position[p] for p in above[n] if p != root)) for n in nodes]
