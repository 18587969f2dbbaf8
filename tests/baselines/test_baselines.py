from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import anymargin
from anymargin import metrics
from anymargin.baselines import HM3, HRLS, HSVM, FlatSVM, NearestNeighbor
from anymargin.kernels import Gaussian, Spectrum

NODES = ["a", "b", "a/x", "a/y", "b/z"]
PARENT = [None, None, 0, 0, 1]
LABELS = [{"a/x"}, {"a/y"}, {"a"}, {"b/z"}, {"a/x", "b"}]
CODES = np.arange(30) % 5
rng = np.random.default_rng(0)
X, NEW = 1.5 * np.eye(5)[CODES] + rng.normal(0, 0.6, (30, 5)), rng.normal(0.3, 1, (40, 5))
y = [LABELS[code] for code in CODES]


def indicators(sets):
    return np.array([[any(p.startswith(v) for p in row) for v in NODES] for row in sets], int)


Y = indicators(y)


@pytest.mark.parametrize(
    ("baseline", "local", "oracle"),
    [
        (FlatSVM, False, lambda kernel: SVC(C=2, kernel=kernel, gamma=0.3, tol=1e-9)),
        (HSVM, True, lambda kernel: SVC(C=2, kernel=kernel, gamma=0.3, tol=1e-9)),
        (HRLS, True, lambda kernel: KernelRidge(alpha=1 / 4, kernel=kernel, gamma=0.3)),
    ],
)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_node_machines_equal_scikit_learns(baseline, local, oracle, kernel):
    model = baseline(kernel=kernel, gamma=0.3, C=2, tol=1e-7).fit(X, y)
    margins = np.empty((len(NEW), 5))
    for node, parent in enumerate(PARENT):
        rows = Y[:, parent] > 0 if local and parent is not None else slice(None)
        machine = oracle(kernel).fit(X[rows], 2 * Y[rows, node] - 1)
        own = getattr(machine, "decision_function", machine.predict)(NEW)
        margins[:, node] = own if parent is None else np.minimum(own, margins[:, parent])
    assert np.allclose(model.decision_function(NEW), margins, atol=1e-3)
    assert np.array_equal(indicators(model.predict(NEW)), margins > 0)


def test_a_bias_converges_on_nearly_orthogonal_rows():
    documents = normalize(sp.random_array((300, 2000), density=0.02, format="csr", random_state=0))
    paths = [f"{k % 3}/{k % 2}" for k in range(300)]
    assert (
        FlatSVM(kernel="linear", C=4, max_iter=200).fit(documents, paths).solution_.status
        == "optimal"
    )


def test_only_children_and_nodes_without_rows():
    paths = np.array(["a/only", "b/x", "b/y", "b/y", "b/y"])[CODES]
    predicted = HSVM([*paths, "b/none", "c/none"]).fit(X, paths).predict(NEW)
    assert set().union(*predicted) <= {"a/only", "b/x", "b/y", "b"}
    assert {"a/only"} in predicted.tolist()


def edge_states(u):
    """For each edge, an indicator of which of its four labellings it has."""
    return np.eye(4)[[2 * (1 if p is None else u[p]) + u[v] for v, p in enumerate(PARENT)]].ravel()


def loss_between(loss, t, u):
    if loss == "symmetric_difference":
        return (t != u).sum()
    first = [t[v] != u[v] and (p is None or t[p] == u[p]) for v, p in enumerate(PARENT)]
    return np.dot(first, [3, 2, 1, 1, 1])


@pytest.mark.parametrize("loss", ["symmetric_difference", "subtree"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_hm3_equals_the_program_with_every_labelling_listed(loss, kernel):
    sets = np.array(
        [
            u
            for u in product((0, 1), repeat=5)
            if all(p is None or u[p] >= u[v] for v, p in enumerate(PARENT))
        ]
    )
    psi = np.array([edge_states(u) for u in sets])
    phi = X if kernel == "linear" else np.linalg.cholesky(rbf_kernel(X, gamma=0.3))
    W = cp.Variable((phi.shape[1], psi.shape[1]))
    own = cp.sum(cp.multiply(phi @ W, np.array([edge_states(t) for t in Y])), axis=1)
    losses = np.array([[loss_between(loss, t, u) for u in sets] for t in Y])
    slacks = cp.max(losses + phi @ W @ psi.T, axis=1) - own
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + 0.2 * cp.sum(slacks))).solve(
        "CLARABEL"
    )

    model = HM3(loss=loss, kernel=kernel, gamma=0.3, C=0.2, tol=1e-6).fit(X, y)
    assert model.solution_.objective == pytest.approx(optimum, rel=1e-5)
    chosen = np.array([edge_states(u) for u in indicators(model.predict(X))])
    f = phi @ W.value
    assert np.allclose((f * chosen).sum(axis=1), (f @ psi.T).max(axis=1), atol=1e-3)


def test_hm3_refuses_a_dag():
    with pytest.raises(ValueError, match="needs a tree"):
        HM3({"c": ["a", "b"]}).fit(np.eye(2), ["c", "a"])


@pytest.mark.parametrize("baseline", [FlatSVM, HSVM, HRLS, HM3, NearestNeighbor])
def test_search_and_save(baseline, tmp_path):
    search = GridSearchCV(
        baseline(),
        {"kernel": ["linear", "rbf"]},
        scoring=metrics.scorer("micro_f1"),
        cv=2,
        error_score="raise",
    )
    model = search.fit(X, y).best_estimator_
    anymargin.save(model, tmp_path / "model")
    assert anymargin.load(tmp_path / "model").predict(NEW).tolist() == model.predict(NEW).tolist()
    assert model.score(X, y) > 0.7


def test_nearest_neighbour_equals_scikit_learns():
    expected = KNeighborsClassifier(1).fit(X, CODES).predict(NEW)
    assert np.array_equal(NearestNeighbor().fit(X, CODES).predict(NEW), expected)
    assert np.array_equal(NearestNeighbor("rbf").fit(X, CODES).predict(NEW), expected)
    precomputed = NearestNeighbor("precomputed").fit(X @ X.T, pd.DataFrame(Y))
    assert np.array_equal(precomputed.predict(NEW @ X.T), indicators(LABELS)[expected])


def test_nearest_neighbour_in_a_string_kernel():
    model = NearestNeighbor(Spectrum(2).normalized()).fit(["banana", "cherry"], [("a", 1), ("b",)])
    assert model.predict(["berry", "bandana"]).tolist() == [("b",), ("a", 1)]


def test_the_nearest_neighbor_survives_tiny_similarities():
    known = np.arange(5.0)[:, None]
    model = NearestNeighbor(Gaussian(500.0)).fit(known, list("abcde"))
    assert model.predict(known + 0.4).tolist() == list("abcde")
