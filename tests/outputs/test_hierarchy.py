import networkx as nx
import numpy as np
import pandas as pd
import pytest

from anymargin import Hierarchy

EDGES = [("top", "a"), ("top", "b"), ("a", "a1"), ("a", "a2"), ("b", "b1")]
PATHS = [("a", "x"), ("a", "Other"), ("b", "Other"), ("c",)]
LEVELS = [["a", "x"], ["a", "Other"], ["b", "Other"], ["c", ""]]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Hierarchy(edges=pd.DataFrame(EDGES)),
        lambda: Hierarchy.from_edges(np.array(EDGES)),
        lambda: Hierarchy.from_edges(iter(EDGES[::-1] + EDGES)),
        lambda: Hierarchy.from_parents({child: parent for parent, child in EDGES}),
        lambda: Hierarchy({"top": None, **{child: [parent] for parent, child in EDGES}}),
        lambda: Hierarchy.from_networkx(nx.DiGraph(EDGES)),
    ],
)
def test_every_form_of_edges_gives_one_hierarchy(build):
    tree = build()
    assert tree == Hierarchy.from_edges(EDGES)
    assert (tree.root, tree.nodes, tree.leaves) == (
        "top",
        ["a", "b", "a1", "a2", "b1"],
        ["a1", "a2", "b1"],
    )
    assert tree.is_tree
    assert tree.ancestors("a2") == ["a"]


@pytest.mark.parametrize(
    "paths",
    [
        PATHS,
        ["a/x", "a/Other", "b/Other", "c"],
        ["a.x", "a.Other", "b.Other", "c.-"],
        np.array(LEVELS),
        pd.DataFrame(LEVELS).replace("", np.nan),
    ],
)
def test_a_node_is_its_path(paths):
    tree = Hierarchy.from_paths(paths)
    assert tree.nodes == [("a",), ("b",), ("c",), ("a", "Other"), ("a", "x"), ("b", "Other")]
    assert tree == Hierarchy(paths)


def test_a_forest_keeps_its_tops_and_so_does_root_none():
    assert Hierarchy.from_edges(EDGES[2:]).nodes[:2] == ["a", "b"]
    assert Hierarchy.from_edges(EDGES, root=None).depth("a1") == 3


@pytest.mark.parametrize("seed", range(10))
def test_depth_in_a_dag_is_the_shortest_path(seed):
    rng = np.random.default_rng(seed)
    graph = nx.DiGraph((int(p), v) for v in range(1, 12) for p in rng.integers(0, v, 2))
    dag = Hierarchy.from_networkx(graph)
    lengths = nx.shortest_path_length(graph, 0)
    assert {v: dag.depth(v) for v in dag.nodes} == {v: d for v, d in lengths.items() if v}
    assert all(set(dag.ancestors(v)) == nx.ancestors(graph, v) - {0} for v in dag.nodes)


def test_a_tuple_in_a_parent_map_is_parents_unless_it_is_a_node():
    assert Hierarchy({"a": None, "b": None, "c": ("a", "b")}).ancestors("c") == ["a", "b"]
    assert Hierarchy({(1, 2): None, 3: (1, 2), 4: None}).ancestors(3) == [(1, 2)]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Hierarchy(edges=[("r", "a"), ("a", "b"), ("b", "a")]), "cycle: 'a' -> 'b' -> 'a'"),
        (lambda: Hierarchy({"a": "a"}), "cycle: 'a' -> 'a'"),
        (lambda: Hierarchy(["a/b", "a//c"]), "Path 1 .* empty name"),
        (lambda: Hierarchy(edges=[("a", "b"), ("a", "b", "c")]), "Edge 1"),
        (lambda: Hierarchy(edges=[("a", np.nan)]), "Edge 0"),
        (lambda: Hierarchy(nx.Graph(EDGES)), "undirected"),
        (lambda: Hierarchy(edges=EDGES, root="a"), "root 'a'"),
        (lambda: Hierarchy("tree.csv"), "For a file"),
        (lambda: Hierarchy([]), "no nodes"),
    ],
)
def test_bad_hierarchies_name_the_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()
