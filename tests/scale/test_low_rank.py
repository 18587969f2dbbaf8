import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    Tuned,
    load,
    save,
)
from anymargin.estimators.scale import automatic_rank
from anymargin.kernels import Distance, Gaussian, Polynomial, Spectrum
from anymargin.methods import MMR
from anymargin.solvers.solution import IndefiniteError


def nystroem(model, X, gamma):
    """scikit-learn's features for the model's landmarks."""
    return (
        Nystroem(gamma=gamma, n_components=len(model.support_)).fit(X[model.support_]).transform(X)
    )


@pytest.mark.parametrize(("columns", "rows"), [(6, 500), (2, 500), (6, 10_500)])
def test_ridge_is_ridge_on_nystroem_features(blobs, columns, rows):
    X, y = blobs(rows, columns)
    weights = np.random.default_rng(1).integers(0, 3, rows)
    model = Classifier(gamma=0.1, C=2, rank=60, coding="indicator").fit(X, y, weights)
    features, Y = nystroem(model, X, 0.1), np.eye(3)[y]
    peer = Ridge(alpha=1 / 4, fit_intercept=False).fit(features, Y, weights)
    errors = ((peer.predict(features) - Y) ** 2).sum(axis=1)
    assert model.method_ == "ridge"
    assert 30 < len(model.support_) <= 60
    assert weights[model.support_].all()
    np.testing.assert_allclose(model.predict_embedding(X), peer.predict(features), atol=2e-4)
    assert model.solution_.objective == pytest.approx(
        0.5 * (peer.coef_**2).sum() + 2 * weights @ errors, rel=1e-6
    )


@pytest.mark.parametrize(
    ("method", "memory", "solver"),
    [
        ("mmr", None, "primal weights"),
        ("mmr", "60kB", "smoothed hinge"),
        ("rival", None, "working set"),
        ("rival", "60kB", "working set"),
    ],
)
def test_margins_reach_the_optimum_that_cvxpy_finds(blobs, method, memory, solver):
    X, y = blobs(200)
    settings = {"gamma": 0.1, "C": 1, "rank": 20, "coding": "indicator", "tol": 1e-4}
    model = Classifier(method=method, max_memory=memory, **settings).fit(X, y)
    features, Y, W = nystroem(model, X, 0.1), np.eye(3)[y], cp.Variable((20, 3))
    own = cp.sum(cp.multiply(features @ W, Y), axis=1)
    loss = cp.pos(1 - own) if method == "mmr" else cp.max(1 - Y + features @ W, axis=1) - own
    best = cp.Problem(cp.Minimize(0.5 * cp.sum_squares(W) + cp.sum(loss))).solve(cp.CLARABEL)
    solution = model.solution_
    assert (solution.solver, solution.status) == (solver, "optimal")
    assert solution.objective == pytest.approx(best, rel=2e-4)
    assert solution.objective - solution.gap <= best * (1 + 1e-5)
    np.testing.assert_allclose(model.predict_embedding(X), features @ W.value, atol=0.05)


def task(name, y):
    paths = np.array(["a/x", "a/y", "b/z"])[y]
    sets = np.column_stack([y == 0, y > 0, y == 2]).astype(int)
    return {
        "classes": (Classifier(), y),
        "paths": (HierarchicalClassifier(), paths),
        "sets": (MultilabelClassifier(), sets),
        "vectors": (Regressor(), np.column_stack([y, np.cos(y)])),
        "objects": (StructuredPredictor(), [{0, 1 + k, 2 + k} for k in y]),
    }[name]


KINDS = ("classes", "paths", "sets", "vectors", "objects")
CASES = [(k, m) for k in KINDS for m in ("ridge", "mmr", "rival") if (k, m) != ("vectors", "rival")]


@pytest.mark.parametrize(("kind", "method"), CASES)
def test_full_rank_is_the_exact_fit(blobs, kind, method):
    X, y = blobs(60)
    estimator, y = task(kind, y)
    exact = estimator.set_params(method=method, tol=1e-6).fit(X, y)
    full = clone(exact).set_params(rank=1000).fit(X, y)
    assert full.method_ == method
    assert full.solution_.objective == pytest.approx(exact.solution_.objective, rel=1e-4)
    new = blobs(30, seed=1)[0]
    np.testing.assert_allclose(full.predict_embedding(new), exact.predict_embedding(new), atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_passes_reach_the_optimum_of_the_dual_solver(blobs, kind):
    X, y = blobs(400)
    estimator, y = task(kind, y)
    held = estimator.set_params(method="mmr", rank=20, C=0.1, tol=1e-5).fit(X, y)
    passed = clone(held).set_params(max_memory="100kB", tol=1e-3).fit(X, y)
    assert passed.solution_.solver == "smoothed hinge" != held.solution_.solver
    assert passed.solution_.objective == pytest.approx(held.solution_.objective, rel=1e-3)


def test_bias_needs_the_features_held(blobs):
    X, y = blobs(60)
    exact = Classifier(method=MMR(bias=True), tol=1e-6).fit(X, y)
    full = clone(exact).set_params(rank=60).fit(X, y)
    np.testing.assert_allclose(full.decision_function(X), exact.decision_function(X), atol=1e-3)
    with pytest.raises(ValueError, match="bias=False"):
        clone(exact).set_params(rank=20, max_memory="60kB").fit(*blobs(400))


def other_inputs(X, y):
    words = [
        "".join(np.random.default_rng(i).choice(list("abcd")[k:], 12)) for i, k in enumerate(y)
    ]
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.array(["u", "v", "w"])[y]})
    return {
        "precomputed": ("precomputed", rbf_kernel(X)),
        "callable": (lambda A, B: rbf_kernel(A, B), X),
        "strings": (Spectrum(2), words),
        "table": ("auto", table),
        "sparse": ("gaussian", sp.csr_array(np.maximum(X, 0))),
        "linear": ("linear", X),
        "distance": (Distance("cityblock"), X),
    }


@pytest.mark.parametrize(
    "name", ["precomputed", "callable", "strings", "table", "sparse", "linear", "distance"]
)
@pytest.mark.filterwarnings("ignore::anymargin.tables.TableWarning")
def test_any_kernel(blobs, name):
    X, y = blobs(50)
    kernel, X = other_inputs(X, y)[name]
    exact = Classifier(kernel=kernel, method="ridge").fit(X, y)
    full = clone(exact).set_params(rank=50).fit(X, y)
    np.testing.assert_allclose(full.decision_function(X), exact.decision_function(X), atol=1e-5)
    assert len(clone(exact).set_params(rank=4).fit(X, y).support_) == 4


@pytest.mark.parametrize(
    "kernel", [Polynomial(2).normalized(), Gaussian() + Polynomial(1), "linear"]
)
def test_kernels_on_rows_read_in_parts(blobs, kernel):
    X, y = blobs(10_500)
    model = Classifier(kernel=kernel, rank=40, coding="indicator", scale="variable").fit(X, y)
    scaled, fitted = model.scaler_(X), model.kernel_
    known = fitted.references(scaled[model.support_], model.support_, np.float64)
    K = fitted.tile(known, fitted.queries(scaled, None, np.float64), np.float64)
    B = np.linalg.solve(K[:, model.support_] / (2 * model.C_) + K @ K.T, K @ np.eye(3)[y])
    np.testing.assert_allclose(model.predict_embedding(X), K.T @ B, atol=1e-3)
    assert model.C_ == Classifier(kernel=kernel).fit(X[:30], y[:30]).C_


def test_a_rare_class_gets_a_landmark(blobs):
    X, y = blobs(2000)
    y[[7, 1500]] = 3, 4
    assert {7, 1500} <= set(Classifier(rank=20).fit(X, y).support_)


def test_calibration_tuning_and_model_files(blobs, tmp_path):
    (X, y), (new, truth) = blobs(600), blobs(2000, seed=1)
    tuned = Tuned(Classifier(kernel="gaussian", scale="none", rank=30)).fit(X, y)
    plain = Classifier(method="rival", rank=30, calibrate=True).fit(X, y)
    floor = Classifier().fit(X, y).score(new, truth) - 0.03
    for model in (tuned, plain):
        p = model.predict_proba(new)
        assert len(model.support_) == 30
        assert model.score(new, truth) > floor
        assert p.max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.05)
        save(model, tmp_path / "model.amm")
        for twin in (load(tmp_path / "model.amm"), pickle.loads(pickle.dumps(model))):
            np.testing.assert_array_equal(twin.predict_proba(new), p)


def test_rank_can_be_searched(blobs):
    estimator = Classifier(kernel="gaussian", gamma=0.1, C=1, scale="none")
    assert Tuned(estimator, {"rank": [1, 40]}).fit(*blobs(200)).best_params_["rank"] == 40


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"method": "pairwise"}, ValueError, "no meaning for method='pairwise'"),
        ({"method": "similarity"}, ValueError, "no meaning for method='similarity'"),
        ({"method": "dissimilarity"}, ValueError, "no meaning for method='dissimilarity'"),
        ({"rank": 0}, ValueError, "rank must be an integer"),
        ({"rank": 0.5}, ValueError, "rank must be an integer"),
        ({"rank": 100, "max_memory": "100kB"}, MemoryError, "lower rank"),
        ({"kernel": lambda A, B: np.cos(3 * A @ B.T) + 0.01}, IndefiniteError, "similarity"),
    ],
)
def test_refusals(blobs, settings, error, message):
    with pytest.raises(error, match=message):
        Classifier(**{"rank": 30, **settings}).fit(*blobs(100))


def test_landmarks_are_not_offered_as_evidence(blobs):
    X, y = blobs(100)
    model = Classifier(rank=10).fit(X, y)
    for ask in (model.explain, lambda X: model.answers(X, explain=2)):
        with pytest.raises(ValueError, match="without a rank"):
            ask(X)


def test_only_large_dense_data_gets_a_rank_unasked():
    X = np.random.default_rng(0).normal(size=(100_001, 2))
    table = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 0, "up", "down")})
    assert automatic_rank(Classifier(), X) == automatic_rank(Classifier(), table) == 2000
    assert automatic_rank(Classifier(max_memory="100MB"), X) == 1000
    for estimator, data in [
        (Classifier(), X[:-1]),
        (Classifier(), sp.csr_array(X)),
        (Classifier(kernel="linear"), X),
        (Classifier(method="pairwise"), X),
        (Classifier(rank=5), X),
        (Classifier(columns={"b": "text"}), table),
        (Classifier(columns={"b": "sequence"}), table),
    ]:
        assert automatic_rank(estimator, data) is None
