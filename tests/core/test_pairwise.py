"""Each route through the solver of pairs, certified from the dense problem."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

from anymargin import Classifier, HierarchicalClassifier
from anymargin.kernels import Gaussian, Laplacian, Linear, Polynomial
from anymargin.methods import Pairwise
from anymargin.solvers import blocks


def worst_violation(model, kernel, X, y, bound):
    """The largest projected gradient of any pair, and the sum of the primal objectives."""
    coef = np.zeros((len(X), model.dual_coef_.shape[1]))
    coef[model.support_] = model.dual_coef_.toarray()
    F, worst, objective = kernel(X) @ coef, 0, 0
    for pair, (a, b) in enumerate(zip(*np.triu_indices(y.max() + 1, 1), strict=True)):
        signs = (y == a) * 1.0 - (y == b)
        assert not coef[signs == 0, pair].any()
        own = signs != 0
        alpha, slope = (signs * coef[:, pair])[own], (signs * F[:, pair] - 1)[own]
        assert alpha.min() >= 0 and (alpha <= bound[own]).all()
        worst = max(worst, slope[alpha > 0].max(), -slope[alpha < bound[own]].min())
        objective += 0.5 * alpha @ (slope + 1) + bound[own] @ np.maximum(-slope, 0)
    return worst, objective


@pytest.mark.parametrize("route", ["whole", "by parts", "no room"])
@pytest.mark.parametrize(("C", "tol"), [(1.0, 1e-3), (3000.0, 1e-3), (1.0, 1e-9)])
@pytest.mark.parametrize("kernel", [Gaussian(0.1), Laplacian(0.2), Polynomial(2, 0.02), Linear()])
def test_every_pair_is_optimal(kernel, C, tol, route, monkeypatch):
    X, y = make_blobs([250, 130, 40, 1], 3, cluster_std=2.5, random_state=3)
    X[:5], X[5], weights = X[250:255], 0, 1 + np.arange(len(X)) % 3
    if route == "by parts":
        monkeypatch.setattr(blocks, "_MOST_ROWS", 120)
        monkeypatch.setattr(blocks, "_MOST_WHOLE", 120)
    memory = 400_000 if route == "no room" else None
    model = Classifier(kernel=kernel, method="pairwise", C=C, tol=tol, max_memory=memory)
    model.fit(X, y, sample_weight=weights)
    worst, objective = worst_violation(model, kernel, X, y, C * weights)
    assert model.solution_.status == "optimal"
    assert worst <= 1.3 * tol
    assert model.solution_.objective == pytest.approx(objective, rel=max(tol, 1e-7))


@pytest.mark.parametrize("seed", [0, 4])
def test_rounding_that_exceeds_the_clearance_is_found(seed, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_WHOLE", 120)
    X, y = make_blobs([250, 130, 40, 1], 3, cluster_std=2.5, random_state=seed)
    X[:5], X[5], weights = X[250:255], 0, 1 + np.arange(len(X)) % 3
    model = Classifier(kernel=Linear(), method="pairwise", C=3000.0).fit(X, y, weights)
    assert worst_violation(model, Linear(), X, y, 3000 * weights)[0] <= 1.3e-3


def test_a_bias_on_large_pairs_equals_svc(monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_ROWS", 200)
    X, y = make_blobs(900, 2, centers=3, cluster_std=1.2, random_state=1)
    ours = Classifier(gamma=0.2, C=3.0, method=Pairwise(bias=True), tol=1e-7).fit(X, y)
    theirs = SVC(gamma=0.2, C=3, tol=1e-7, decision_function_shape="ovo").fit(X, y)
    pairs = Gaussian(0.2)(X, X[ours.support_]) @ ours.dual_coef_ + ours.machine_.intercept
    np.testing.assert_allclose(pairs, theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    ("estimator", "classes", "kernel", "sparse", "method"),
    [
        (Classifier, 4, "auto", False, "pairwise"),
        (Classifier, 120, "auto", False, "rival"),
        (HierarchicalClassifier, 4, "auto", False, "rival"),
        (Classifier, 4, "linear", False, "rival"),
        (Classifier, 4, "linear", True, "ridge"),
        (HierarchicalClassifier, 4, "linear", True, "ridge"),
        (HierarchicalClassifier, 120, "linear", True, "rival"),
    ],
)
def test_the_automatic_method_on_many_rows(estimator, classes, kernel, sparse, method):
    X, y = make_blobs(2600, 20, centers=classes, random_state=0)
    X, labels = sp.csr_array(X) if sparse else X, np.array([f"{c % 2}/{c}" for c in y])
    model = estimator(kernel=kernel).fit(X, labels)
    assert model.method_ == method
    assert model.score(X, labels) > 0.99


def test_a_narrow_kernel_far_from_the_mean_is_solved_to_tol():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)) + 25 * rng.choice([-1, 1], (600, 1))
    y, kernel = rng.integers(2, size=600), Gaussian(0.3)
    model = Classifier(kernel=kernel, method="pairwise", C=30.0).fit(X, y)
    assert worst_violation(model, kernel, X, y, np.full(600, 30.0))[0] <= 1.3e-3


def test_a_bias_gives_the_same_model_on_any_number_of_threads():
    X, y = make_blobs(600, 2, centers=8, cluster_std=1.5, random_state=1)
    one, two = (Classifier(method=Pairwise(bias=True), n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_allclose(one.machine_.intercept, two.machine_.intercept, atol=1e-9)


def test_a_fold_may_hold_one_class():
    X, y = make_blobs([40, 1], 2, random_state=0)
    model = Classifier(method="pairwise", calibrate=True).fit(X, y)
    assert (model.predict(X[y == 0]) == 0).all()
