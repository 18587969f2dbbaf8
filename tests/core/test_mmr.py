import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.linalg import helmert
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, OneClassSVM

from anymargin import Classifier
from anymargin.kernels import Gaussian, Linear, Polynomial, Precomputed
from anymargin.methods import MMR

X, y = make_blobs(60, 4, centers=3, cluster_std=4, random_state=0)
X = X / 4
SIMPLEX = np.sqrt(1.5) * helmert(3).T


def primal(features, psi, bound, bias=False):
    W, b = cp.Variable((psi.shape[1], features.shape[1])), cp.Variable((1, psi.shape[1]))
    f = features @ W.T + (np.ones((len(psi), 1)) @ b if bias else 0)
    cost = 0.5 * cp.sum_squares(W) + cp.sum(
        cp.multiply(bound, cp.pos(1 - cp.sum(cp.multiply(psi, f), axis=1)))
    )
    problem = cp.Problem(cp.Minimize(cost))
    return problem.solve(cp.CLARABEL, tol_gap_rel=1e-10, tol_gap_abs=1e-10), W.value


def mmr(kernel, **settings):
    return Classifier(**{"method": "mmr", "kernel": kernel, "C": 2.0, "tol": 1e-9, **settings})


def duals(model, size):
    alpha = np.zeros(size)
    alpha[model.support_] = model.dual_coef_
    return alpha


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("path", ["weights", "sparse", "kernel"])
def test_optimum_equals_cvxpy(bias, path):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    best, W = primal(X, SIMPLEX[y], 2 * weights, bias)
    model = mmr(Polynomial(1, 1, 0) if path == "kernel" else Linear(), method=MMR(bias=bias))
    model.fit(sp.csr_array(X) if path == "sparse" else X, y, weights)
    assert model.solution_.status == "optimal"
    assert model.solution_.objective == pytest.approx(best, rel=1e-6)
    assert model.solution_.gap < 1e-6 * best
    if path != "kernel":
        assert_allclose(model.coef_, W, atol=1e-4)
        assert_allclose(model.predict_embedding(X), X @ model.coef_.T + model.intercept_, atol=1e-9)


def test_two_classes_with_a_bias_are_an_svm():
    ours = mmr(Gaussian(0.5), method=MMR(bias=True)).fit(X, y == 1)
    theirs = SVC(gamma=0.5, C=2, tol=1e-9).fit(X, y == 1)
    assert_allclose(ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=1e-5)


def test_it_is_a_one_class_svm_on_the_joint_features():
    alpha = duals(mmr(Gaussian(0.5)).fit(X, y), len(y))
    Q = Gaussian(0.5)(X) * (SIMPLEX[y] @ SIMPLEX[y].T)
    other = OneClassSVM(kernel="precomputed", nu=alpha.sum() / (2 * len(y)), tol=1e-9).fit(Q)
    assert_allclose(other.dual_coef_[0], alpha[other.support_] / 2, atol=1e-4)
    assert other.offset_[0] == pytest.approx(0.5, abs=1e-4)


def test_views_add_or_multiply_features():
    left, right = Linear().on([0, 1]), Linear().on([2, 3])
    tensor = np.einsum("ij,ik->ijk", X[:, :2], X[:, 2:]).reshape(len(X), -1)
    for kernel, features in ((left + right, X), (left * right, tensor)):
        best = primal(features, SIMPLEX[y], 2.0)[0]
        assert mmr(kernel).fit(X, y).solution_.objective == pytest.approx(best, rel=1e-6)


def test_indicators_decouple_the_classes():
    apart = sum(primal(X[y == c] + 3, np.ones((np.sum(y == c), 1)), 2.0)[0] for c in range(3))
    assert mmr(Linear(), coding="indicator").fit(X + 3, y).solution_.objective == pytest.approx(
        apart, rel=1e-6
    )


@pytest.mark.parametrize("coding", ["mean", "median"])
def test_class_centres(coding):
    centres = np.array([getattr(np, coding)(X[y == c], axis=0) for c in range(3)])
    centres -= centres.mean(axis=0)
    best = primal(X, (centres / np.linalg.norm(centres, axis=1, keepdims=True))[y], 2.0)[0]
    assert mmr(Linear(), coding=coding).fit(X, y).solution_.objective == pytest.approx(
        best, rel=1e-6
    )


@pytest.mark.parametrize("C", [0.3, 5])
def test_identity_matrix(C):
    assert_allclose(mmr(Precomputed(), C=C).fit(np.eye(60), y).dual_coef_, min(1, C))


@pytest.mark.parametrize("settings", [{"coding": "indicator"}, {"class_weight": {0: 0}}])
def test_degenerate_bias_is_refused(settings):
    with pytest.raises(ValueError, match="W would be 0"):
        mmr(Linear(), method=MMR(bias=True), **settings).fit(X, y)


@pytest.fixture(scope="module")
def many():
    A, labels = make_blobs(3000, 5, centers=9, cluster_std=2.5, random_state=1)
    return A, labels, Gaussian(0.2)(A) * (9 * (labels[:, None] == labels) - 1) / 8


@pytest.mark.parametrize(
    "settings",
    [{}, {"n_jobs": 1}, {"max_memory": "500kB"}, {"kernel": Gaussian(0.1) ** 2}, {"tol": 1e-5}],
)
def test_any_threads_and_cache_give_a_certified_optimum(many, settings):
    A, labels, Q = many
    model = Classifier(**{"method": "mmr", "kernel": Gaussian(0.2), "C": 3.0, **settings}).fit(
        A, labels
    )
    alpha = duals(model, len(A))
    r = Q @ alpha - 1
    assert max(r[alpha > 0].max(), -r[alpha < 3].min()) < 1.1 * settings.get("tol", 1e-3)
    assert model.solution_.gap == pytest.approx(alpha @ r + 3 * np.maximum(-r, 0).sum(), rel=0.02)
    own = model.decision_function(A)[np.arange(len(A)), labels]
    assert_allclose(own, r + 1, atol=2e-4)


@pytest.mark.parametrize("method", ["mmr", "rival"])
def test_no_gram_matrix_beyond_the_budget(many, method):
    A, labels, _ = many
    model = Classifier(method=method, kernel=Gaussian(0.1) ** 2, C=1.0, max_memory="4MB")
    model.fit(A[:400], labels[:400])
    tracemalloc.start()
    model.fit(A, labels).predict(A)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6  # The float32 matrix alone would be 36 MB.


def test_stopping_short_warns_with_the_gap(many):
    with pytest.warns(ConvergenceWarning, match="duality gap of"):
        model = Classifier(method="mmr", max_iter=1).fit(*many[:2])
    assert model.solution_.status == "max_iter"
