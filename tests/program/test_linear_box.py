import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from anymargin._runtime.resources import Resources
from anymargin.solvers import linear_box
from anymargin.solvers.linear_box import LinearBoxSolver


def features(sparse, m=60, d=25):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, d)) * (rng.random((m, d)) < 0.2)
    X[3], X[5] = 0, X[4]
    return (sp.csr_array(X) if sparse else X), X


def simplex_factors(m, classes):
    """Sparse factors with different patterns whose product is the simplex kernel."""
    one_hot = np.eye(classes)[np.arange(m) % classes]
    read = np.column_stack([classes * one_hot, -np.ones(m), np.zeros(m)]) / (classes - 1)
    write = np.column_stack([one_hot, np.ones(m), np.arange(m) % 2])
    return sp.csr_array(read), sp.csr_array(write)


def violation(Q, linear, lower, upper, alpha):
    gradient = Q @ alpha - linear
    assert (alpha >= lower).all() and (alpha <= upper).all()
    return np.abs(alpha - np.clip(alpha - gradient, lower, upper)).max()


@pytest.mark.parametrize(
    ("sparse", "classes", "memory"),
    [(False, 0, 1e9), (True, 0, 1e9), (False, 4, 1e9), (True, 4, 1e9), (True, 300, 2e4)],
)
def test_reaches_the_optimum_of_the_dense_problem(sparse, classes, memory):
    X, full = features(sparse)
    read, write = simplex_factors(60, classes) if classes else (None, None)
    Q = full @ full.T * ((read @ write.T).toarray() if classes else 1)
    solver = LinearBoxSolver(X, Resources(memory=int(memory)), 0, read, write)
    result = solver.solve(np.ones(60), 0.0, 2.0, 1e-9, None)
    a = cp.Variable(60)
    oracle = cp.Problem(
        cp.Minimize(0.5 * cp.quad_form(a, cp.psd_wrap(Q)) - cp.sum(a)), [a >= 0, a <= 2]
    )
    alpha = result.alpha
    assert result.status == "optimal"
    assert 0.5 * alpha @ Q @ alpha - alpha.sum() == pytest.approx(oracle.solve("CLARABEL"), 1e-7)
    np.testing.assert_allclose(result.gradient, Q @ alpha - 1, atol=1e-10)
    W = solver.weights()
    assert sp.issparse(W) == (memory < 1e9)
    left = write.toarray().T if classes else np.ones((1, 60))
    np.testing.assert_allclose(sp.csr_array(W).toarray(), (left * alpha) @ full, atol=1e-10)


def test_continues_with_another_problem_and_accepts_a_start():
    X, full = features(True)
    Q, rng = full @ full.T, np.random.default_rng(1)
    solver = LinearBoxSolver(X, Resources(), 0)
    solver.solve(np.ones(60), 0.0, 2.0, 1e-6, None)
    linear, ridge, lower = rng.normal(size=60), rng.random(60), -rng.random(60)
    result = solver.solve(linear, lower, np.inf, 1e-9, None, ridge=ridge)
    assert violation(Q + np.diag(ridge), linear, lower, np.inf, result.alpha) <= 2e-9
    fresh = LinearBoxSolver(X, Resources(), 1)
    assert fresh.solve(linear, lower, np.inf, 1e-8, None, result.alpha, ridge).n_iter == 0


def test_a_sweep_cut_into_many_calls_is_the_same_sweep(monkeypatch):
    X, _ = features(True)
    whole = LinearBoxSolver(X, Resources(), 0).solve(1.0, 0.0, 2.0, 1e-4, None)
    monkeypatch.setattr(linear_box, "WORK_PER_CALL", 200.0)
    cut = LinearBoxSolver(X, Resources(), 0).solve(1.0, 0.0, 2.0, 1e-4, None)
    np.testing.assert_array_equal(whole.alpha, cut.alpha)


def test_says_when_it_stops_short():
    X, _ = features(False)
    assert LinearBoxSolver(X, Resources(), 0).solve(1.0, 0.0, 2.0, 1e-9, 1).status == "max_iter"
    assert LinearBoxSolver(X, Resources(), 0).solve(1.0, 0.0, 2.0, 0.0, None).status == "stalled"


def test_refuses_weights_beyond_the_budget():
    X, _ = features(True)
    with pytest.raises(MemoryError, match="max_memory"):
        LinearBoxSolver(X, Resources(memory=1000), 0, *simplex_factors(60, 300))
