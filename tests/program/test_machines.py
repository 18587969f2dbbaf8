import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from sklearn import linear_model, svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import anymargin
from anymargin import machines
from anymargin.machines import SVM, Lasso, LeastSquaresSVM, LPBoost, LPMachine, Ridge
from anymargin.program import Program

C, M = 0.4, 50
ALL = [getattr(machines, name) for name in machines.__all__]


def data(classes=2):
    X, y = make_classification(M, 7, n_informative=4, n_classes=classes, flip_y=0.1, random_state=1)
    X[X < 0] = 0
    X[:, 0] += 20
    return X, y


def linear_svc(**options):
    return svm.LinearSVC(
        C=C, fit_intercept=False, tol=1e-10, max_iter=10**6, random_state=0, **options
    )


def lasso(intercept):
    return linear_model.Lasso(1 / (2 * M * C), fit_intercept=intercept, tol=1e-13, max_iter=10**6)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.csc_array])
@pytest.mark.parametrize(
    ("ours", "theirs", "classes"),
    [
        (SVM(C, fit_intercept=False), linear_svc(loss="hinge"), 3),
        (SVM(C), svm.SVC(C=C, kernel="linear", tol=1e-9), 2),
        *(
            case
            for b in (False, True)
            for case in [
                (
                    LeastSquaresSVM(C, fit_intercept=b),
                    linear_model.RidgeClassifier(1 / (2 * C), fit_intercept=b),
                    3,
                ),
                (Ridge(C, fit_intercept=b), linear_model.Ridge(1 / (2 * C), fit_intercept=b), 0),
                (Lasso(C, fit_intercept=b, tol=1e-11), lasso(b), 0),
            ]
        ),
    ],
)
def test_each_machine_equals_its_oracle(ours, theirs, classes, form):
    X, y = data(classes or 2)
    y = y if classes else np.column_stack([y + X[:, 1] + 5, X[:, 2] - y])
    ours.fit(form(X), y), theirs.fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)
    np.testing.assert_allclose(ours.predict(form(X)), theirs.predict(X), atol=1e-4)
    assert ours.solution_.status == "optimal"


def test_a_tall_lasso_with_dependent_columns_and_row_weights():
    X, y = make_classification(900, 10, random_state=0)
    weights = np.arange(900) % 3
    theirs = linear_model.Lasso(1 / (2 * 900 * C), tol=1e-12, max_iter=10**6).fit(X, y, weights)
    np.testing.assert_allclose(Lasso(C).fit(X, y, weights).predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_the_squared_hinge_equals_its_oracle(penalty):
    X, y = data()
    X[:, 0] -= 20
    w = Program((2 * y - 1)[:, None] * X, 1.0, penalty, "squared_hinge", C).solve(1e-12).w
    np.testing.assert_allclose(w, linear_svc(penalty=penalty).fit(X, y).coef_[0], atol=1e-4)


def full_lp(H, signs, intercept):
    """`min 1'w + C 1'xi` over all of the hypotheses' votes H, either way round."""
    G = signs[:, None] * np.column_stack([H, -H, np.ones(len(H))])
    n, bias = 2 * H.shape[1], (None, None) if intercept else (0, 0)
    costs = [1] * n + [0] + [C] * len(H)
    bounds = [(0, None)] * n + [bias] + [(0, None)] * len(H)
    return linprog(costs, -np.hstack([G, np.eye(len(H))]), -np.ones(len(H)), bounds=bounds).fun


def all_stumps(X):
    return np.array([np.where(x > t, 1.0, -1.0) for x in X.T for t in np.unique(x)[:-1]]).T


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", [LPMachine, LPBoost])
def test_equals_the_full_linear_program(kind, intercept, form):
    X, y = data(3)
    X[:, 3], X[:, 4], X[:, 5] = -X[:, 3], 2.0, np.round(X[:, 5] - 1)
    model = kind(C, fit_intercept=intercept).fit(form(X), y)
    signs = np.where(y[:, None] == np.arange(3), 1.0, -1.0)
    H = X if kind is LPMachine else all_stumps(X)
    optimum = sum(full_lp(H, column, intercept) for column in signs.T)
    shortfall = np.maximum(1 - signs * model.decision_function(form(X)), 0).sum()
    assert np.abs(model.coef_).sum() + C * shortfall == pytest.approx(optimum, rel=1e-7)
    assert model.solution_.objective == pytest.approx(optimum, rel=1e-7)
    assert model.solution_.gap <= 1e-6 * optimum


def test_every_round_of_boosting_brackets_the_optimum():
    X, y = data()
    optimum = full_lp(all_stumps(X), 2.0 * y - 1, True)
    for rounds in (1, 2, 3):
        with pytest.warns(ConvergenceWarning):
            solution = LPBoost(C, max_iter=rounds).fit(X, y).solution_
        assert 0 < solution.objective - solution.gap <= optimum <= solution.objective + 1e-9


def test_boosting_without_a_useful_stump():
    X, y = data()
    assert LPBoost(1e-3, fit_intercept=False).fit(X, y).hypotheses_ == []
    assert LPBoost().fit(np.ones((3, 2)), ["a", "b", "b"]).predict([[0, 0]]) == ["b"]


def test_a_stump_splits_adjacent_floats():
    X = np.array([[1.0 + 2**-52], [1.0 + 2**-51]])
    np.testing.assert_array_equal(LPBoost(10.0).fit(X, [0, 1]).predict(X), [0, 1])


@pytest.mark.parametrize("weak", [DecisionTreeClassifier(max_depth=2), KNeighborsClassifier(3)])
def test_boosting_any_classifier(weak):
    X, y = data()
    model = LPBoost(C, estimator=weak).fit(X, y)
    H = np.column_stack([h.predict(X) for h in model.hypotheses_])
    assert model.solution_.objective == pytest.approx(full_lp(H, 2.0 * y - 1, True), rel=1e-7)
    assert model.solution_.status == "approximate" and model.score(X, y) > 0.85


@pytest.mark.parametrize("C", [1e-6, 1e-3])
def test_an_intercept_with_no_free_support_vector(C):
    X, _ = data()
    y = np.arange(M) < 5
    model = SVM(C, tol=1e-3).fit(X, y)
    assert model.solution_.solver == "dual_ascent"
    expected = svm.SVC(C=C, kernel="linear", tol=1e-10).fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-2)


@pytest.mark.parametrize("kind", ALL)
def test_survives_a_model_file(kind, tmp_path):
    X, y = data(3)
    model = kind(C).fit(X, y)
    anymargin.save(model, tmp_path / "model")
    loaded = anymargin.load(tmp_path / "model")
    assert type(loaded) is kind and loaded.solution_ == model.solution_
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        *((kind(0.0), "C must be") for kind in ALL),
        (SVM(np.inf), "infeasible"),
        (Lasso(np.inf), "infeasible"),
        (LPBoost(estimator=linear_model.Ridge()), "must be None or a classifier"),
        (Ridge(fit_intercept="yes"), "fit_intercept must be"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data())


@parametrize_with_checks([kind() for kind in ALL])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
