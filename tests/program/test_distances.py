"""The similarity and dissimilarity methods."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.svm import LinearSVC

import anymargin
from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    Tuned,
)
from anymargin.kernels import Distance
from anymargin.methods import Dissimilarity, Similarity

ALL, LABELS = make_blobs(100, centers=[[0, 0], [4, 0], [0, 4], [4, 4]], random_state=0)
X, y, X_NEW, Y_NEW = ALL[:60], LABELS[:60], ALL[60:], LABELS[60:]
D, D_NEW = cdist(X, X, "cityblock"), cdist(X_NEW, X, "cityblock")
SIMPLEX = np.where(np.arange(4)[:, None] == y, 1, -1 / 3)  # Class by training row.


def lopsided(A, B):
    """A similarity that is neither symmetric nor definite."""
    return 1.0 * (cdist(A, B + 0.4) < 2.5) - 0.1


def weights_of(model):
    full = np.zeros(len(y))
    full[model.support_] = model.dual_coef_
    return full


def test_the_quadratic_form_is_the_svm_on_G():
    G, signs = SIMPLEX[y] * lopsided(X, X), np.resize([1.0, -1.0], 60)
    oracle = LinearSVC(C=0.3, loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6)
    w = oracle.fit(signs[:, None] * G, signs).coef_[0]
    model = Classifier(kernel="precomputed", method="similarity", C=0.3, tol=1e-9)
    np.testing.assert_allclose(weights_of(model.fit(lopsided(X, X), y)), w, atol=1e-5)
    scores = (lopsided(X_NEW, X) * w) @ SIMPLEX.T
    np.testing.assert_allclose(model.decision_function(lopsided(X_NEW, X)), scores, atol=1e-4)


def test_the_linear_form_is_lpboost_on_G():
    G = SIMPLEX[y] * lopsided(X, X)
    optimum = linprog([1] * 60 + [0.3] * 60, -np.hstack([G, np.eye(60)]), -np.ones(60)).fun
    model = Classifier(kernel="precomputed", method=Similarity("lp"), C=0.3).fit(lopsided(X, X), y)
    w = weights_of(model)
    assert w.min() >= 0 and len(model.support_) < 30
    assert w.sum() + 0.3 * np.maximum(1 - G @ w, 0).sum() == pytest.approx(optimum)


@pytest.mark.parametrize("form", ["qp", "lp"])
def test_references_may_be_some_rows_or_the_columns_of_a_rectangle(form):
    rows = np.random.default_rng(0).permutation(60)[:20]
    S, S_new = np.exp(-D), np.exp(-D_NEW)

    def scores(references, columns):
        model = Classifier(kernel="precomputed", method=Similarity(form, references), tol=1e-8)
        model.fit(S[:, columns], y)
        assert set(model.support_) <= set(rows)
        return model.decision_function(S_new[:, columns])

    whole = scores(rows, slice(None))
    np.testing.assert_allclose(scores(rows, rows), whole, atol=1e-6)
    np.testing.assert_allclose(scores(None, rows), whole, atol=1e-6)
    assert (whole.argmax(axis=1) == Y_NEW).mean() > 0.85


def test_a_square_matrix_follows_the_order_of_its_references():
    order, S = np.random.default_rng(0).permutation(60), np.exp(-D)
    plain = Classifier(kernel="precomputed", method="similarity", tol=1e-8).fit(S, y)
    turned = Classifier(kernel="precomputed", method=Similarity(references=order), tol=1e-8)
    np.testing.assert_allclose(weights_of(turned.fit(S[:, order], y)), weights_of(plain), atol=1e-6)


@pytest.mark.parametrize("count", [25, 90])
def test_references_from_outside_the_training_set(count):
    outside = np.random.default_rng(0).uniform(-1, 5, (count, 2))
    model = Classifier(kernel="precomputed", method="similarity", calibrate=True)
    model.fit(np.exp(-cdist(X, outside)), y)
    assert model.score(np.exp(-cdist(X_NEW, outside)), Y_NEW) > 0.85


ORDINAL = np.abs(np.arange(4)[:, None] - np.arange(4.0))
UPHILL = ORDINAL + np.triu(ORDINAL)


@pytest.mark.parametrize(
    ("output_metric", "table"),
    [
        (None, 1 - np.eye(4)),
        ("cityblock", ORDINAL),
        (lambda u, v: abs(u - v) * (2 if u < v else 1), UPHILL),
        (UPHILL, UPHILL),
    ],
)
@pytest.mark.parametrize("metric", ["cityblock", "precomputed", lambda a, b: np.abs(a - b).sum()])
def test_dissimilarity_solves_its_program_and_predicts_the_nearest(metric, output_metric, table):
    dy = table / table.max()
    G = dy[np.ix_(y, y)] * np.exp(-0.7 * D)
    optimum = -linprog(-np.ones(60), G.T, np.ones(60), bounds=(0, 2.0)).fun
    train, new = (D, D_NEW) if metric == "precomputed" else (X, X_NEW)
    model = Classifier(kernel=Distance(metric, 0.7), method=Dissimilarity(output_metric), C=2.0)
    a = weights_of(model.fit(train, y))
    assert (a.sum(), model.solution_.objective) == pytest.approx((optimum, optimum))
    assert (a @ G).max() <= 1 + 1e-8 and a.max() <= 2.0
    costs = (np.exp(-0.7 * D_NEW) * a) @ dy[:, y].T
    np.testing.assert_array_equal(model.predict(new), costs.argmin(axis=1))


def test_a_small_C_gives_the_parzen_classifier():
    model = Classifier(kernel=Distance("cityblock", 0.7), method="dissimilarity", C=1e-4).fit(X, y)
    votes = np.exp(-0.7 * D_NEW) @ np.eye(4)[y]
    np.testing.assert_array_equal(model.predict(X_NEW), votes.argmax(axis=1))


def test_row_weights_do_not_widen_the_vote():
    plain, weighted = (
        Classifier(method="dissimilarity").fit(X, y, weights).kernel_.gamma_
        for weights in (None, 1 + np.arange(60) % 2)
    )
    assert weighted == pytest.approx(plain, rel=0.2)
    assert plain == pytest.approx(16 / X.var(axis=0).sum())


def test_the_published_form_is_the_literal_one_and_is_worse_than_chance():
    options = {"kernel": Distance("precomputed"), "C": 1e-3}
    literal = Classifier(method=Dissimilarity(form="published"), **options).fit(D, y)
    costs = (D_NEW * weights_of(literal)) @ (1 - np.eye(4))[:, y].T
    np.testing.assert_array_equal(literal.predict(D_NEW), costs.argmin(axis=1))
    assert literal.score(D_NEW, Y_NEW) < 0.1
    assert Classifier(method="dissimilarity", **options).fit(D, y).score(D_NEW, Y_NEW) > 0.85


OUTPUTS = {
    "classes": (Classifier, np.array(["a", "b", "c", "d"])),
    "paths": (HierarchicalClassifier, np.array([["l", "a"], ["r", "b"], ["l", "c"], ["r", "d"]])),
    "sets": (MultilabelClassifier, np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]])),
    "vectors": (Regressor, np.array([[0.0, 1.0], [4.0, 0.0], [1.0, 5.0], [4.0, 4.0]])),
    "objects": (StructuredPredictor, np.array(["north", "south", "east", "west"])),
}


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    "method",
    [
        "similarity",
        Similarity("lp"),
        "dissimilarity",
        Dissimilarity(lambda u, v: float(np.any(u != v))),
    ],
)
def test_every_output_is_learnt_explained_and_saved(method, output, tmp_path):
    kind, values = OUTPUTS[output]
    model = kind(kernel=Distance("chebyshev"), method=method).fit(X, values[y])
    predicted = model.predict(X_NEW)
    if output == "vectors":
        assert model.score(X_NEW, values[Y_NEW]) > 0.7
    else:
        assert (predicted == values[Y_NEW]).reshape(40, -1).all(axis=1).mean() > 0.8
    assert (y[model.explain(X_NEW, 1).rows[:, 0]] == Y_NEW).mean() > 0.7
    if not isinstance(method, Dissimilarity):  # A function cannot be saved.
        anymargin.save(model, tmp_path / "model")
        np.testing.assert_array_equal(anymargin.load(tmp_path / "model").predict(X_NEW), predicted)


@pytest.mark.parametrize("method", ["similarity", "dissimilarity"])
def test_tuning_on_precomputed_distances(method):
    tuned = Tuned(Classifier(kernel=Distance("precomputed"), method=method)).fit(D, y)
    assert tuned.score(D_NEW, Y_NEW) > 0.85


@pytest.mark.parametrize(
    ("options", "matrix", "message"),
    [
        ({"kernel": Distance("precomputed"), "method": "dissimilarity"}, D - 1, "negative"),
        ({"kernel": Distance(lambda a, b: -1.0), "method": "similarity"}, X, "negative"),
        ({"kernel": "precomputed", "method": "dissimilarity"}, D, "like distances"),
        ({"kernel": "precomputed", "method": "similarity"}, D, "like distances"),
        ({"kernel": "precomputed", "method": "dissimilarity"}, np.exp(-D[:, :9]), "square"),
        ({"kernel": "precomputed", "method": Similarity(references=[0, 1])}, D[:, :9], "9 columns"),
        ({"method": Similarity(references=[0, 0])}, X, "distinct training row numbers"),
        ({"method": Similarity(references=[60])}, X, "from 0 to 59"),
        ({"method": Similarity("sdp")}, X, "form must be"),
        ({"method": Dissimilarity(-ORDINAL)}, X, "negative distance"),
        ({"method": Dissimilarity(np.ones((3, 3)))}, X, "must be 4 by 4"),
        ({"kernel": "linear", "method": Dissimilarity(form="published")}, X, "needs distances"),
    ],
)
def test_bad_input_is_refused_with_the_cause(options, matrix, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**options).fit(matrix, y)
