import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import anymargin
from anymargin import HierarchicalClassifier, Hierarchy, StructuredPredictor
from anymargin.kernels import Linear

PATHS = ["a/x/1", "a/x/2", "a/Other", "b/Other"]
LEVELS = [["a", "x", "1"], ["a", "x", "2"], ["a", "Other", ""], ["b", "Other", ""]]
EDGES = [("top", "a"), ("top", "b"), ("a", "a1"), ("a", "a2"), ("b", "b1"), ("b", "b2")]
DAG = [*EDGES, ("b", "a2"), ("a2", "deep")]


def rows(labels, codes):
    return [labels[code] for code in codes]


@pytest.mark.parametrize("method", ["mmr", "ridge", "rival"])
@pytest.mark.parametrize(
    "labels",
    [
        PATHS,
        ["a", "a/x", "a/x/1", "b"],
        ["1.1.1.-", "1.1.1.1", "1.10.-.-", "01.1.1.1"],
        [(1, 1), (1, "1"), (1,), (2, 1, 5)],
        [{"a/x", "b"}, {"a/x"}, {"a/y", "b/z"}, {"c"}],
        [{"a", "a/x", "b"}, {"a", "a/x"}, {"a", "a/y"}, {"c"}],
        [{("a", "x"), ("b",)}, {("a", "x")}, {("a", "y")}, {("c",)}],
    ],
    ids=["strings", "inner", "enzymes", "tuples", "sets", "closed sets", "sets of tuples"],
)
def test_predictions_are_spelt_like_y(blobs, labels, method):
    X, codes = blobs
    y = rows(labels, codes)
    model = HierarchicalClassifier(method=method).fit(X, y)
    assert model.predict(X).shape == (48,)
    assert model.predict(X).tolist() == y
    assert model.score(X, y) == 1
    assert model.decision_function(X).shape == (48, len(model.nodes_))


@pytest.mark.parametrize("convert", [np.array, list, lambda y: np.array(y, dtype=object)])
def test_tables_of_levels(blobs, convert):
    X, codes = blobs
    y = convert(rows(LEVELS, codes))
    model = HierarchicalClassifier().fit(X, y)
    assert np.array_equal(model.predict(X), y)
    assert len(model.nodes_) == 7


def test_a_frame_of_levels_with_gaps(blobs):
    X, codes = blobs
    y = pd.DataFrame(rows(LEVELS, codes), columns=["one", "two", "three"]).replace("", np.nan)
    model = HierarchicalClassifier().fit(X, y)
    pd.testing.assert_frame_equal(model.predict(X), y, check_dtype=False)
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "convert",
    [
        pd.Series,
        pd.DataFrame,
        pd.Categorical,
        np.array,
        lambda y: np.array(y, np.dtypes.StringDType()),
    ],
)
def test_containers_of_strings(blobs, convert):
    X, codes = blobs
    y = rows(PATHS, codes)
    model = HierarchicalClassifier().fit(X, convert(y))
    assert model.predict(X).tolist() == y
    assert model.hierarchy_.depths.max() == 3
    assert model.score(X, convert(y)) == 1


@pytest.mark.parametrize(
    "hierarchy",
    [
        EDGES,
        pd.DataFrame(EDGES),
        {c: p for p, c in EDGES},
        nx.DiGraph(EDGES),
        Hierarchy(edges=EDGES),
    ],
    ids=["edges", "frame", "parents", "graph", "object"],
)
def test_a_given_hierarchy_of_names(blobs, hierarchy):
    X, codes = blobs
    y = rows(["a1", "a2", "b1", "b"], codes)
    model = HierarchicalClassifier(hierarchy).fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.nodes_.tolist() == ["a", "b", "a1", "a2", "b1", "b2"]
    assert model.unlearned_.tolist() == ["b2"]


def test_a_given_list_of_paths_is_not_flat(blobs):
    X, codes = blobs
    model = HierarchicalClassifier([*PATHS, "c/z"]).fit(X, rows(PATHS, codes))
    assert model.unlearned_.tolist() == ["c", "c/z"]


def test_pairs_are_paths_where_the_labels_say_so(blobs):
    X, codes = blobs
    paths = [("a", "a"), ("a", "b"), ("b", "a"), ("b", "b")]
    assert len(HierarchicalClassifier(paths).fit(X, rows(paths, codes)).nodes_) == 6


@pytest.mark.parametrize(
    "labels", [["a > x/w", "a > y/z", "b > x", "b"], ["a", "a > x/w", "b", "c"]]
)
def test_a_slash_inside_a_name_is_no_separator(blobs, labels):
    X, codes = blobs
    assert HierarchicalClassifier().fit(X, rows(labels, codes)).separator_ == " > "


def test_paths_that_start_at_the_root_are_spelt_so(blobs):
    X, codes = blobs
    y = rows(["top/a/a1", "top/a/a2", "top/b/b1", "top/b/b2"], codes)
    assert HierarchicalClassifier(EDGES).fit(X, y).nodes_[0] == "top/a"


def test_a_map_of_children_and_a_root_label_are_refused(blobs):
    X, codes = blobs
    with pytest.raises(ValueError, match="only as values"):
        HierarchicalClassifier({"a": [0, 1], "b": [2, 3]}).fit(X, codes)
    with pytest.raises(ValueError, match=r"Row 3 .* root=None"):
        HierarchicalClassifier(EDGES).fit(X, rows(["a1", "a2", "b", "top"], codes))


def test_a_path_without_weight_is_never_predicted(blobs):
    X, codes = blobs
    model = HierarchicalClassifier(kernel="linear").fit(X, rows(PATHS, codes), codes != 3)
    assert "b/Other" not in model.predict(-X)
    assert model.unlearned_.tolist() == ["b", "b/Other"]


def test_integer_names_stay_integers(blobs):
    X, codes = blobs
    predicted = HierarchicalClassifier({0: 8, 1: 8, 2: 9, 3: 9}).fit(X, codes.tolist()).predict(X)
    assert predicted.dtype.kind == "i"
    assert np.array_equal(predicted, codes)


@pytest.mark.parametrize("method", ["mmr", "ridge", "rival"])
@pytest.mark.parametrize("edges", [[*EDGES, ("a2", "deep")], DAG], ids=["tree", "dag"])
@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_predictions_on_noise_respect_the_hierarchy(method, edges, calibrate):
    rng, graph = np.random.default_rng(1), nx.DiGraph(edges)

    def with_ancestors(nodes):
        return set(nodes).union(*(nx.ancestors(graph, v) for v in nodes)) - {"top"}

    y = [with_ancestors(rng.choice(["a1", "deep", "b1", "b2", "a"], 2).tolist()) for _ in range(30)]
    model = HierarchicalClassifier(graph, method=method, calibrate=calibrate, max_iter=30)
    model.fit(rng.normal(size=(30, 3)), y)
    new = 2 * rng.normal(size=(60, 3))
    assert all(row and row == with_ancestors(row) for row in model.predict(new))
    scores = model.predict_proba(new) if calibrate else model.decision_function(new)
    children, parents = model.hierarchy_.links.nonzero()
    assert (scores[:, children] <= scores[:, parents] + 1e-12).all()


def test_top_paths_and_node_scores_agree(blobs):
    X, codes = blobs
    model = HierarchicalClassifier(method="mmr").fit(X, rows(PATHS, codes))
    paths, scores = model.predict_top(X[:1], 9)
    assert paths[0, :2].tolist() == ["a/x/1", "a/x/2"]
    by_node = dict(zip(model.nodes_, model.decision_function(X[:1])[0], strict=True))
    assert np.allclose([by_node[path] for path in paths[0]], scores[0])
    assert by_node["a"] == by_node["a/x/1"]


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ({"depth_weight": 3}, lambda on, depth, end: on * 3.0 ** (depth - 1)),
        ({"rsq": (0, 5, 1 / 3)}, lambda on, depth, end: on * 3.0 ** (depth - 1)),
        ({"rsq": (-0.2, 2, 0.5)}, lambda on, depth, end: 2 * 0.5 ** (end - depth) if on else -0.2),
    ],
)
def test_an_explicit_embedding_and_its_kernel_give_one_model(blobs, settings, value):
    X, codes = blobs
    nodes = ["a", "b", "a/x", "a/Other", "b/Other", "a/x/1", "a/x/2"]
    psi = np.array(
        [[value(p.startswith(v), v.count("/") + 1, p.count("/") + 1) for v in nodes] for p in PATHS]
    )
    shared = {"method": "mmr", "tol": 1e-9, "gamma": 0.5}
    tree = HierarchicalClassifier(**settings, **shared).fit(X, rows(PATHS, codes))
    paths, scores = tree.predict_top(X + 1, 4)
    by_path = np.take_along_axis(scores, np.argsort(np.vectorize(PATHS.index)(paths)), 1)
    for kernel, y in ((Linear(), psi[codes]), (psi @ psi.T, codes)):
        implicit = StructuredPredictor(kernel, **shared).fit(X, y)
        assert np.allclose(implicit.decision_function(X + 1), by_path, atol=1e-6)


@pytest.mark.parametrize(
    ("label", "hierarchy", "message"),
    [
        ("", None, "Row 5 .* empty or missing"),
        (None, None, "Row 5 .* empty or missing"),
        (np.nan, None, "Row 5 .* empty or missing"),
        (pd.NA, PATHS, "Row 5 .* empty or missing"),
        ("-/-", None, "Row 5 .* empty or missing"),
        (set(), None, "Row 5 .* empty set"),
        ("a//1", None, "Row 5 .* leaves a level empty"),
        ("a/y", PATHS, "Row 5 .* 'a/y', which the hierarchy lacks"),
        (["a/x", "b"], None, "levels of one path or several paths"),
        ("a/x", [("a", "b"), ("b", "a")], "cycle"),
    ],
)
def test_bad_labels_name_the_row(blobs, label, hierarchy, message):
    X, codes = blobs
    y = rows(PATHS, codes)
    y[5] = label
    with pytest.raises(ValueError, match=message):
        HierarchicalClassifier(hierarchy).fit(X, y)


def test_a_path_must_follow_the_edges(blobs):
    X, codes = blobs
    with pytest.raises(ValueError, match=r"Row 3 .* 'a/b1'"):
        HierarchicalClassifier(Hierarchy(edges=EDGES)).fit(
            X, rows(["a/a1", "top/a/a2", "b", "a/b1"], codes)
        )


def test_a_dag_survives_saving(blobs, tmp_path):
    X, codes = blobs
    y = rows(["a1", "deep", "b1", "b"], codes)
    model = HierarchicalClassifier([*DAG, ("top", "deep")]).fit(X, y)
    anymargin.save(model, tmp_path / "model")
    loaded = anymargin.load(tmp_path / "model")
    assert loaded.predict(X).tolist() == y
    assert loaded.hierarchy_.depth("deep") == 1


def test_nothing_is_samples_by_nodes():
    rng = np.random.default_rng(0)
    tree = Hierarchy.from_paths([(k // 1000, k // 30, k) for k in range(12_000)])
    y = [tree.nodes[v] for v in rng.integers(0, len(tree), 1000)]
    X = rng.normal(size=(1000, 5))
    model = HierarchicalClassifier(tree, method="mmr", gamma=5, max_memory="20MB")
    model.fit(X[:50], y[:50])
    tracemalloc.start()
    predicted = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 8 * len(y) * len(tree)
    assert np.mean([a == b for a, b in zip(y, predicted, strict=True)]) > 0.9
