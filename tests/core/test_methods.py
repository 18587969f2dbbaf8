import itertools

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, LinearSVC

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    Hierarchy,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
)
from anymargin._runtime.progress import silent
from anymargin.kernels import Gaussian, Linear, Polynomial
from anymargin.methods import Pairwise, Rival
from anymargin.methods.machine import fitted_values
from anymargin.solvers import linear_grouped

X, y = make_blobs(40, 3, centers=4, cluster_std=3, random_state=0)
X = X / 5
KERNELS = [Linear(), Polynomial(1, 1, 0)]  # The same kernel, by the primal and the dual path.
NODES = ["a", "b", "a/x", "a/y", "b/z"]
ABOVE = {"a/x": "a", "a/y": "a", "b/z": "b"}
SUBTREE = np.array([3, 2, 1, 1, 1]) / 5


def listed_optimum(psi, truth, losses, allowed=None):
    """The primal with every constraint written out, at C = 2."""
    W = cp.Variable((psi.shape[1], X.shape[1]))
    scores = X @ W.T @ psi.T
    own = cp.sum(cp.multiply(scores, np.eye(len(psi))[truth]), axis=1, keepdims=True)
    margins = losses[truth] + scores - own
    margins = margins if allowed is None else cp.multiply(allowed, margins)
    cost = 0.5 * cp.sum_squares(W) + 2 * cp.sum(cp.max(margins, axis=1))
    return cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL)


def loss_table(name, members, psi):
    wrong = members[:, None] != members
    if name == "subtree":
        parent = [NODES.index(ABOVE.get(node, node)) for node in NODES]
        first = wrong & (~wrong[:, :, parent] | (np.arange(5) == parent))
        return first @ SUBTREE
    if name == "distance":
        return ((psi[:, None] - psi) ** 2).sum(axis=2)
    return wrong.any(axis=2) * 1.0 if name == "zero_one" else wrong.sum(axis=2)


def check(model, labels, best, **options):
    solution = model.set_params(C=2.0, tol=1e-7).fit(X, labels, **options).solution_
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(best, rel=1e-6)
    assert solution.gap < 1e-5 * best


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("loss", ["zero_one", "symmetric_difference", "subtree", "distance"])
def test_rival_on_trees_equals_cvxpy(loss, kernel):
    options = ["a", "a/x", "a/y", "b/z"]
    members = np.array([[u.startswith(v) for v in NODES] for u in options])
    psi = members * np.array([1.0, 1, 2, 2, 2])
    psi /= np.linalg.norm(psi, axis=1, keepdims=True)
    model = HierarchicalClassifier(kernel=kernel, method=Rival(loss))
    check(model, np.array(options)[y], listed_optimum(psi, y, loss_table(loss, members, psi)))

    sets = np.array(
        [u for u in itertools.product([0, 1], repeat=5) if u[0] >= max(u[2:4]) and u[1] >= u[4]]
    )
    truth = np.array([3, 5, 9, 14])[y]
    labels = [{v for v, on in zip(NODES, sets[k], strict=True) if on} for k in truth]
    model.set_params(hierarchy=Hierarchy.from_paths(NODES, "/"), paths="several")
    check(model, labels, listed_optimum(sets, truth, loss_table(loss, sets, sets)))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("loss", ["zero_one", "symmetric_difference"])
def test_rival_on_label_sets_equals_cvxpy(loss, kernel):
    sets, truth = np.array(list(itertools.product([0, 1], repeat=3))), np.array([0, 3, 5, 6])[y]
    best = listed_optimum(sets, truth, loss_table(loss, sets, sets))
    check(MultilabelClassifier(kernel=kernel, method=Rival(loss)), sets[truth], best)


def test_rival_on_candidate_lists_equals_cvxpy():
    psi = np.random.default_rng(0).normal(size=(6, 3))
    allowed = np.random.default_rng(1).random((len(y), 6)) < 0.5
    allowed[np.arange(len(y)), y] = True
    model = StructuredPredictor(psi @ psi.T, normalize=False, kernel=Linear(), method="rival")
    best = listed_optimum(psi, y, 1 - np.eye(6), allowed)
    check(model, y, best, row_candidates=[np.flatnonzero(row) for row in allowed])


@pytest.mark.parametrize("path", ["weights", "packed", "kernel"])
def test_rival_on_classes_is_crammer_singer(path, monkeypatch):
    if path == "packed":
        monkeypatch.setattr(linear_grouped, "_DENSE_LIMIT", 0)
    model = Classifier(kernel=KERNELS[path == "kernel"], method="rival", coding="indicator")
    check(model, y, listed_optimum(np.eye(4), y, 1 - np.eye(4)))
    theirs = LinearSVC(multi_class="crammer_singer", C=2, fit_intercept=False, tol=1e-9).fit(X, y)
    assert_allclose(
        model.fit(sp.csr_array(X), y).decision_function(X), theirs.decision_function(X), atol=1e-4
    )


def test_rival_in_a_dag_is_approximate():
    dag = Hierarchy.from_edges([("r", "a"), ("r", "b"), ("a", "c"), ("b", "c"), ("a", "d")])
    labels = np.array([{"c", "d"}, {"b"}, {"d"}, {"c"}])[y]
    assert (
        HierarchicalClassifier(dag, method="rival").fit(X, labels).solution_.status == "approximate"
    )


@pytest.mark.parametrize("memory", [None, "300kB"])
def test_rival_gap_is_certified_in_float32(memory):
    A, labels = make_blobs(900, 4, centers=5, cluster_std=3, random_state=2)
    model = Classifier(
        kernel=Gaussian(0.1), method="rival", coding="indicator", C=2.0, max_memory=memory
    ).fit(A, labels)
    scores, own = model.decision_function(A), np.eye(5)[labels]
    shortfall = (1 - own + scores - (scores * own).sum(axis=1, keepdims=True)).max(axis=1).sum()
    norm = (model.machine_.coef.toarray() * scores[model.support_]).sum()
    assert model.solution_.objective == pytest.approx(0.5 * norm + 2 * shortfall, rel=1e-4)
    assert model.solution_.gap == pytest.approx(
        norm + 2 * shortfall - model.dual_coef_.sum(), abs=0.02
    )
    assert model.solution_.gap < 0.01 * model.solution_.objective


@pytest.mark.parametrize("memory", [None, "5kB"])
@pytest.mark.parametrize(("kernel", "name"), [(Gaussian(0.5), "rbf"), (Linear(), "linear")])
def test_ridge_equals_kernel_ridge(kernel, name, memory):
    weights, targets = np.linspace(0.5, 2, len(y)), np.eye(4)[y]
    settings = {"kernel": kernel, "method": "ridge", "C": 2.0, "tol": 1e-11, "max_memory": memory}
    theirs = KernelRidge(alpha=0.25, kernel=name, gamma=0.5)
    model = Classifier(coding="indicator", **settings).fit(X, y, weights)
    expected = theirs.fit(X, targets, weights).predict(X)
    assert_allclose(model.decision_function(X), expected, atol=1e-8)
    objective = 0.5 * np.vdot(theirs.dual_coef_, expected) + 2 * weights @ (
        (targets - expected) ** 2
    ).sum(axis=1)
    assert model.solution_.objective == pytest.approx(objective)
    values = X**2 - (X**2).mean(axis=0)
    assert_allclose(
        Regressor(**settings).fit(X, values).predict(X + 1),
        theirs.fit(X, values).predict(X + 1),
        atol=1e-8,
    )


def test_ridge_is_input_output_kernel_regression():
    outputs, candidates = np.sin(3 * X), np.cos(X[:7])
    model = StructuredPredictor(Gaussian(2), kernel=Gaussian(0.5), method="ridge", C=2.0).fit(
        X, outputs
    )
    weights = np.linalg.solve(Gaussian(0.5)(X) + 0.25 * np.eye(len(X)), Gaussian(0.5)(X, X + 0.1))
    assert_allclose(
        model.decision_function(X + 0.1, candidates),
        weights.T @ Gaussian(2)(outputs, candidates),
        atol=1e-9,
    )


@pytest.mark.parametrize("groups", [None, np.arange(40) // 3])
def test_leaving_out_equals_refitting(groups):
    estimator = Classifier(method="ridge")
    data = estimator._read(X, y, np.linspace(1, 2, 40), None)
    space, method = estimator._space(data), estimator._method(data)
    problem = estimator._problem(
        data, space, estimator._output(data, "plain", None), silent, np.arange(40)
    )
    held_out = method.fit_leaving_out(problem, 2.0, groups).held_out
    groups = np.arange(40) if groups is None else groups
    for group in np.unique(groups):
        train, test = np.flatnonzero(groups != group), np.flatnonzero(groups == group)
        refit = method.fitter(problem.subset(train))(2.0)
        assert_allclose(held_out[test], fitted_values(problem, train, refit, test), atol=1e-9)


@pytest.mark.parametrize("memory", [None, "20kB"])
def test_pairwise_with_a_bias_equals_svc(memory):
    A, labels = make_blobs(200, 3, centers=5, cluster_std=4, random_state=1)
    new = A[::-1] * 0.9 + 1
    ours = Classifier(
        kernel=Gaussian(0.05), method=Pairwise(bias=True), C=2.0, tol=1e-8, max_memory=memory
    ).fit(A, labels)
    theirs = SVC(gamma=0.05, C=2, tol=1e-8, break_ties=True).fit(A, labels)
    assert (ours.predict(new) == theirs.predict(new)).all()
    pairs = Gaussian(0.05)(new, A[ours.support_]) @ ours.dual_coef_ + ours.machine_.intercept
    assert_allclose(
        pairs, theirs.set_params(decision_function_shape="ovo").decision_function(new), atol=1e-4
    )


TASKS = {
    "classes": (Classifier, y),
    "paths": (HierarchicalClassifier, np.array(["a/x", "a/y", "b/z", "b"])[y]),
    "sets": (MultilabelClassifier, np.array([{"a"}, {"a", "b"}, {"c"}, set()])[y]),
    "vectors": (Regressor, X[:, :2] ** 2),
    "objects": (StructuredPredictor, np.array(["cat", "cart", "dog", "fog"])[y]),
}
REFUSED = {("rival", "vectors"), *(("pairwise", kind) for kind in TASKS if kind != "classes")}


@pytest.mark.parametrize("kind", TASKS)
@pytest.mark.parametrize(
    "method", ["auto", "mmr", "rival", "ridge", "pairwise", "similarity", "dissimilarity"]
)
def test_which_methods_take_which_outputs(method, kind):
    estimator, labels = TASKS[kind]
    model = estimator(method=method, gamma=8.0)
    if (method, kind) in REFUSED:
        with pytest.raises(ValueError, match=f"no meaning for {kind}.*Use method="):
            model.fit(X, labels)
    else:
        assert model.fit(X, labels).score(X, labels) > 0.6
