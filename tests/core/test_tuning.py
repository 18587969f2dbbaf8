import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import (
    load_digits,
    make_blobs,
    make_classification,
    make_multilabel_classification,
)
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import KFold, cross_val_predict

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    Tuned,
    metrics,
)
from anymargin.estimators import defaults, folds
from anymargin.estimators.tuning import search, tuned
from anymargin.kernels import Gaussian

rng = np.random.default_rng(0)
X, y = load_digits(return_X_y=True)
order = rng.permutation(len(y))
(X, new), (y, truth) = (np.split(a[order], [200]) for a in (X, y))


def paths(digits):
    return np.array(["zero" if d == 0 else f"{d % 2}/{d % 4}/{d}" for d in digits])


def test_it_finds_the_scaling_and_a_width_far_from_the_default():
    A = rng.uniform(size=(400, 2))
    labels = (np.floor(6 * A).sum(axis=1) % 2).astype(int)
    A = A * [1, 1000]
    model = Tuned(Classifier(method="ridge")).fit(A, labels)
    assert model.best_params_["scale"] == "variable"
    assert model.best_score_ > 0.8
    refit = Classifier(method="ridge", **model.best_params_).fit(A, labels)
    assert_allclose(refit.decision_function(A), model.decision_function(A))


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_scores_are_those_of_plain_cross_validation(scoring, kernel):
    base, folds = Classifier(method="ridge", kernel=kernel, scale="none", C=3.0), KFold(4)
    model = Tuned(base, {"gamma": [1e-5, 1e-3]}, cv=folds, scoring=scoring).fit(X, y)
    plain = cross_val_predict(clone(base).set_params(**model.best_params_), X, y, cv=folds)
    assert model.best_score_ == pytest.approx(np.mean(plain == y))
    assert set(model.best_params_) == {"gamma"}


def test_a_useless_view_loses_weight():
    A = np.hstack([X[:, 20:44], rng.normal(size=(200, 3))])
    kernel = Gaussian().on(slice(24)) + Gaussian().on(slice(24, 27))
    model = Tuned(Classifier(kernel=kernel, method="mmr", scale="none", C=1.0)).fit(A, y)
    best = model.best_params_["kernel"]
    assert getattr(best.left, "weight", 1) > getattr(best.right, "weight", 1)


@pytest.mark.parametrize(
    ("estimator", "labels", "searched"),
    [
        (HierarchicalClassifier(method="ridge"), paths(y), "depth_weight"),
        (StructuredPredictor(), X[:, 32:], "output_gamma"),
        (Regressor(), X[:, 36], "gamma"),
        (MultilabelClassifier(), [{f"e{d % 2}", f"t{d % 3}"} for d in y], "C"),
    ],
)
def test_each_task_searches_its_own_settings(estimator, labels, searched):
    model = Tuned(estimator.set_params(kernel="gaussian", scale="none")).fit(X[:, :32], labels)
    assert len({p[searched] for p in model.cv_results_["params"]}) > 2
    assert model.best_score_ == np.nanmax(model.cv_results_["mean_test_score"])


def test_groups_keep_replicates_from_flattering():
    A, labels = (
        np.repeat(rng.normal(size=(60, 4)), 3, axis=0),
        np.repeat(rng.integers(2, size=60), 3),
    )
    base = Classifier(kernel="gaussian", scale="none")
    assert Tuned(base).fit(A, labels).best_score_ > 0.9
    honest = Tuned(base).fit(A, labels, groups=np.repeat(np.arange(60), 3))
    assert honest.best_score_ < 0.75
    assert honest.predict_proba(rng.normal(size=(200, 4))).max(axis=1).mean() < 0.75


def test_failures_are_reported_and_skipped():
    base = Classifier(method="ridge", kernel="gaussian", gamma=1e-3, scale="none")
    with pytest.warns(FitFailedWarning, match="C must be"):
        assert Tuned(base, {"C": [-1, 2]}).fit(X, y).best_params_ == {"C": 2}
    with pytest.warns(FitFailedWarning), pytest.raises(ValueError, match="C must be"):
        Tuned(base, {"C": [-1]}).fit(X, y)
    with pytest.raises(ValueError, match="'colour'"):
        Tuned(base, {"colour": [1]}).fit(X, y)


def test_too_few_rows_or_no_time_fall_back_to_defaults():
    with pytest.warns(UserWarning, match="Too few rows"):
        model = Tuned(Classifier()).fit(X[:5], y[:5])
    assert (model.classes_[model.predict_proba(X[:5]).argmax(axis=1)] == y[:5]).all()
    with pytest.warns(UserWarning, match="in time"):
        assert Tuned(Classifier(), time_budget=1e-9).fit(X, y).score(new, truth) > 0.85


@pytest.mark.parametrize("method", ["mmr", "rival", "ridge", "pairwise"])
def test_probabilities_are_honest_and_agree_with_predict(method):
    A, labels = make_classification(
        2800, 8, n_informative=5, n_classes=4, flip_y=0.1, random_state=0
    )
    model = Classifier(method=method, calibrate=True).fit(A[:800], labels[:800])
    p, predicted = model.predict_proba(A[800:]), model.predict(A[800:])
    assert_allclose(p.sum(axis=1), 1)
    assert (p.argmax(axis=1) == predicted).all()
    assert metrics.calibration_error(predicted == labels[800:], p.max(axis=1)) < 0.07
    assert model.predict_proba(A[:1] + 100).max() < 0.3


def test_columns_stay_aligned_with_rare_and_weightless_classes():
    labels = np.where(np.arange(200) == 0, 77, y)
    model = Classifier(method="pairwise", calibrate=True, class_weight={3: 0}).fit(X, labels)
    p = model.predict_proba(new)
    assert p.shape[1] == len(model.classes_) == 11
    assert (model.classes_[p.argmax(axis=1)] == model.predict(new)).all()
    assert 3 not in model.predict(new)
    assert np.mean((model.predict(new) == truth)[truth != 3]) > 0.8


def test_hierarchies_are_coherent_and_stop_where_they_are_sure():
    model = HierarchicalClassifier(calibrate=True).fit(X, paths(y))
    p, nodes = model.predict_proba(new), list(model.nodes_)
    children, parents = model.hierarchy_.links.nonzero()
    assert (p[:, children] <= p[:, parents] + 1e-12).all()
    assert p[:, nodes.index("zero")].mean() == pytest.approx(np.mean(truth == 0), abs=0.02)
    sure = model.predict_confident(new, 0.9)
    called = [(row, label) for row, label in enumerate(sure) if label is not None]
    assert all(p[row, nodes.index(label)] >= 0.9 for row, label in called)
    assert np.mean([paths(truth[[row]])[0].startswith(label) for row, label in called]) > 0.9
    assert {None, "1", "1/3/7"} <= set(sure)
    assert (model.predict_confident(new, 0) == model.predict(new)).all()


def test_label_sets_get_probabilities_and_a_threshold():
    A, Y = make_multilabel_classification(900, n_classes=8, random_state=0)
    model = MultilabelClassifier(calibrate=True).fit(A[:300], Y[:300])
    p = model.predict_proba(A[300:])
    assert metrics.calibration_error(Y[300:].ravel(), p.ravel()) < 0.04
    assert (model.predict(A[300:]) == (p > model.calibrator_.threshold)).all()


def test_explanations_are_the_largest_contributions():
    model = Classifier(method="mmr", gamma=1e-3, coding="indicator").fit(X, y)
    found, predicted = model.explain(new[:20], k=3), model.predict(new[:20])
    parts = (
        Gaussian(1e-3)(new[:20], X[model.support_])
        * model.dual_coef_
        * (predicted[:, None] == y[model.support_])
    )
    assert (found.rows == model.support_[np.argsort(-parts)[:, :3]]).all()
    assert_allclose(found.shares, -np.sort(-parts)[:, :3] / parts.sum(axis=1, keepdims=True))
    assert (found.labels == predicted[:, None]).all()


def test_centred_features_do_not_give_held_out_rows_away():
    A, labels = rng.normal(size=(60, 80)), rng.integers(2, size=60)
    model = Tuned(Classifier(method="ridge", kernel="linear", scale="variable")).fit(A, labels)
    assert model.best_score_ < 0.75


def test_a_class_missing_from_folds_does_not_spoil_confidence_at_a_narrow_width():
    labels = np.where(np.arange(200) < 10, 10 + np.arange(200), y)
    model = Classifier(method="pairwise", gamma=0.02, calibrate=True).fit(X, labels)
    right, confidence = model.predict(new) == truth, model.predict_proba(new).max(axis=1)
    assert metrics.calibration_error(right, confidence) < 0.15


def test_calibration_on_one_fold_warm_starts_the_whole_fit(monkeypatch):
    monkeypatch.setattr(folds, "_HELD_OUT", 30)
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(200, 30)), rng.integers(3, size=200)
    seen = []
    monkeypatch.setattr(Classifier, "_calibrate", lambda self, _, found: seen.append(found))
    for kernel in ("gaussian", "linear"):
        model = Classifier(kernel=kernel, gamma=0.05 if kernel == "gaussian" else "auto")
        model.set_params(method="rival", C=0.1, tol=1e-8, max_iter=5000)
        warm = clone(model).set_params(calibrate=True).fit(X, labels)
        F, rows = seen[-1]
        assert len(rows) == 40
        others = clone(model).fit(np.delete(X, rows, 0), np.delete(labels, rows))
        np.testing.assert_allclose(
            warm.output_.scores(F), others.decision_function(X[rows]), atol=1e-6
        )
        whole = model.fit(X, labels).solution_.objective
        assert warm.solution_.objective == pytest.approx(whole, rel=1e-7)


@pytest.mark.parametrize("estimator", [Classifier(kernel="linear"), HierarchicalClassifier()])
def test_ridge_gets_a_last_candidate_on_large_data(estimator, monkeypatch):
    monkeypatch.setattr(search, "_COSTLY_RIDGE", 50)
    monkeypatch.setattr(defaults, "RIDGE_ROWS", 50)
    monkeypatch.setattr(tuned, "_SCREENING_ROWS", 60)
    X, labels = make_blobs(180, 8, centers=3, cluster_std=6, random_state=0)
    results = Tuned(estimator).fit(sp.csr_array(X), labels).cv_results_
    on_all = [
        p["method"] for p, n in zip(results["params"], results["n_rows"], strict=True) if n == 180
    ]
    assert on_all.count("ridge") == 1
    assert on_all[-1] == "ridge"


def test_mmr_leaves_the_flat_scores_around_its_defaults():
    rng = np.random.default_rng(0)
    y = rng.choice(4, 400, p=[0.85, 0.05, 0.05, 0.05])
    X = rng.normal(size=(400, 3)) + 3 * np.eye(4, 3, -1)[y]
    X[:4] *= 300  # These make the default kernel far too wide.
    estimator = Classifier(method="mmr", kernel="gaussian", scale="none")
    grid = {"gamma": 4.0 ** np.arange(-5, 2), "C": 8.0 ** np.arange(-2, 2)}
    climbed, listed = (Tuned(estimator, search=s, calibrate=False).fit(X, y) for s in (None, grid))
    assert climbed.best_score_ >= listed.best_score_ - 0.03
