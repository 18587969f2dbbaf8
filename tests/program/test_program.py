"""Duals, hard constraints, paths, lazy matrices, extensions and games."""

import doctest
import subprocess
import sys
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from program.oracle import SHAPES, Case, minimum
from scipy.optimize import Bounds, LinearConstraint, linprog
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from anymargin import program as P
from anymargin.kernels import Gaussian
from anymargin.program import Program, solve_game
from anymargin.solvers import choice


def separable(m=40, n=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n))
    return np.sign(X @ rng.normal(size=n))[:, None] * X


@pytest.mark.parametrize("solver", ["dual_ascent", "clarabel"])
def test_the_duals_meet_the_optimality_conditions(solver):
    case = Case("l2", "epsilon", "linear", SHAPES["tall"])
    result = case.program().solve(1e-10, solver=solver)
    (multipliers,), limits = result.constraint_duals, case.linear
    np.testing.assert_allclose(
        result.w, case.G.T @ result.dual + limits.A.T @ multipliers, atol=1e-5
    )
    residuals = case.g - case.G @ result.w
    outside, inside = np.abs(residuals) > 0.301, np.abs(residuals) < 0.299
    np.testing.assert_allclose(result.dual[outside], 0.7 * np.sign(residuals[outside]), atol=1e-6)
    np.testing.assert_allclose(result.dual[inside], 0, atol=1e-6)
    binding = np.abs(multipliers) > 1e-6
    sides = np.where(multipliers > 0, limits.lb, limits.ub)
    np.testing.assert_allclose((limits.A @ result.w)[binding], sides[binding], atol=1e-7)
    assert binding.sum() >= 2


def test_the_interior_point_solution_has_exact_zeros():
    case = Case("l1", "huber", "none", SHAPES["wide"])
    zeros = [case.program().solve(solver=s).w == 0 for s in ("clarabel", "coordinate_descent")]
    np.testing.assert_array_equal(*zeros)
    assert zeros[0].sum() > 8


@pytest.mark.parametrize("regularizer", ["l2", "l1", "elastic_net"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "squared"])
def test_infinite_C_makes_the_constraints_hard(regularizer, loss):
    G = separable(5, 12) if loss == "squared" else separable()
    w = cp.Variable(G.shape[1])
    l2, l1 = cp.sum_squares(w) / 2, cp.norm1(w)
    penalty = {"l2": l2, "l1": l1, "elastic_net": (l1 + l2) / 2}[regularizer]
    result = Program(G, 1.0, regularizer, loss, np.inf).solve()
    limit = G @ w == 1 if loss == "squared" else G @ w >= 1
    assert result.objective == pytest.approx(minimum(penalty, [limit]), rel=1e-6)
    assert (G @ result.w).min() > 1 - 1e-6


@pytest.mark.parametrize("regularizer", ["l2", "l1"])
def test_a_separable_G_scaled_up_gives_the_hard_margin(regularizer):
    hard = Program(separable(), 1.0, regularizer, "hinge", np.inf).solve(1e-10)
    result = Program(1e6 * separable(), 1.0, regularizer, "hinge").solve()
    assert result.status == "optimal"
    np.testing.assert_allclose(1e6 * result.w, hard.w, atol=1e-4)
    power = 2 if regularizer == "l2" else 1
    assert result.objective * 1e6**power == pytest.approx(hard.objective, rel=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared", "huber"])
@pytest.mark.parametrize("regularizer", ["l2", "l1", P.L2(0.0)])
def test_a_matrix_of_zeros_and_a_target_of_zeros(regularizer, loss):
    empty = Program(sp.csr_array((3, 2)), 1.0, regularizer, loss, 2.0).solve()
    assert empty.objective == pytest.approx(3.0 if loss == "huber" else 6.0)
    idle = Program(separable(), 0.0, regularizer, loss).solve()
    assert (empty.status, idle.status, idle.objective) == ("optimal", "optimal", 0.0)
    assert not empty.w.any()


CONTRADICTION = LinearConstraint([[1.0, 1.0], [1.0, 1.0]], [2, -np.inf], [np.inf, 1])


@pytest.mark.parametrize("regularizer", ["l2", "l1", "elastic_net"])
@pytest.mark.parametrize(
    "options",
    [
        {"C": np.inf},
        {"C": np.inf, "G": [[0.0, 0.0], [1.0, 1.0]]},
        {"C": np.inf, "G": [[1e6, 1e6], [-1e6, -1e6]]},
        {"constraints": CONTRADICTION},
        {"constraints": CONTRADICTION, "loss": "squared"},
        {"constraints": LinearConstraint([1.0, 1.0], -1, -1), "nonnegative": True},
        {"constraints": LinearConstraint([1.0, 1.0], 1, 0)},
        {"bounds": (None, -1.0), "nonnegative": True},
    ],
)
def test_an_infeasible_program_says_so_and_has_no_solution(regularizer, options):
    result = Program(
        **{"G": [[1.0, 2.0], [-1.0, -2.0]], **options}, regularizer=regularizer
    ).solve()
    assert (result.status, result.objective) == ("infeasible", np.inf)
    assert result.w is None and result.dual is None


def test_infeasibility_is_found_without_clarabel_too():
    program = Program([[1.0, 2.0], [-1.0, -2.0]], C=np.inf)
    assert program.solve(solver="dual_ascent", max_iter=3).status == "infeasible"


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "huber", "absolute"])
def test_an_unbounded_program_says_so_and_has_no_solution(loss):
    for regularizer in (P.LinearCost(-9.0), P.LinearCost([0.0, -9.0]) + P.L2([1.0, 0.0])):
        result = Program(np.eye(2), 1.0, regularizer, loss, nonnegative=True).solve()
        assert (result.status, result.objective, result.w) == ("unbounded", -np.inf, None)


def test_a_cost_that_no_row_opposes_is_unbounded_under_least_squares():
    regularizer = P.LinearCost([0.0, 1.0]) + P.L2([1.0, 0.0])
    assert Program([[1.0, 0.0]], 1.0, regularizer, "squared").solve().status == "unbounded"


def test_the_published_distance_program_is_bounded_only_for_large_C():
    G = np.random.default_rng(0).random((7, 5))
    least = 1 / G.sum(axis=0).min()
    program = Program(G, 1.0, P.LinearCost(-1.0), "overshoot", nonnegative=True)
    low, high = program.path([0.9 * least, 1.1 * least])
    w = cp.Variable(5, nonneg=True)
    assert low.status == "unbounded"
    assert high.objective == pytest.approx(
        minimum(1.1 * least * cp.sum(cp.pos(G @ w - 1)) - cp.sum(w))
    )


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        result = Case("l2", "hinge", "none", (200, 30), C=100.0).program().solve(max_iter=1)
    assert result.status == "max_iter" and result.gap > 1e-7 * result.objective


def test_clarabel_finishes_what_dual_ascent_finds_hard():
    case = Case("l2", "hinge", "none", (60, 5), C=10.0)
    case.G *= 100
    result = case.program().solve()
    assert (case.program().solver, result.solver) == ("dual_ascent", "clarabel")
    case.check(result, case.optimum())


@pytest.mark.parametrize(
    ("regularizer", "loss"), [("l2", "hinge"), ("l1", "squared"), ("l1", "hinge")]
)
def test_a_path_equals_cold_solves_and_a_warm_start_saves_work(regularizer, loss):
    case = Case(regularizer, loss, "none", (50, 30), weighted=True)
    Cs = [0.03, 0.1, 0.3]
    for C, warm in zip(Cs, case.program().path(Cs), strict=True):
        case.C = C
        cold = case.program().solve()
        assert warm.objective == pytest.approx(cold.objective, rel=2e-7)
    assert case.program().solve(1e-6, start=warm).n_iter <= 1 < cold.n_iter


def lazy_matrices():
    rng = np.random.default_rng(0)
    X, Z, Y = rng.normal(size=(30, 4)), rng.normal(size=(12, 4)), rng.normal(size=(30, 3))
    X[X < -0.5], signs, table = 0, np.sign(Y[:, 0]), rng.normal(size=(30, 12))
    outer = np.einsum("ik,id->ikd", Y, X).reshape(30, -1)
    return {
        "signs": (P.FeaturesTimesLabels(sp.csc_array(X), signs), signs[:, None] * X),
        "vectors": (P.FeaturesTimesLabels(X, Y), outer),
        "sparse vectors": (P.FeaturesTimesLabels(sp.csr_array(X), sp.csr_array(Y)), outer),
        "kernels": (
            P.KernelProduct((Gaussian(0.3), X, Z), table),
            rbf_kernel(X, Z, gamma=0.3) * table,
        ),
        "own": (aslinearoperator(table), table),
        "own, wide": (aslinearoperator(table.T), table.T),
    }


@pytest.mark.parametrize("name", list(lazy_matrices()))
def test_a_lazy_matrix_solves_like_its_dense_twin(name):
    lazy, full = lazy_matrices()[name]
    weights = 1.0 * (np.arange(full.shape[1]) > 0)
    for regularizer, loss in [
        (P.L2(weights), "hinge"),
        ("l2", "squared"),
        ("l1", "huber"),
        ("l1", "epsilon_insensitive"),
        ("elastic_net", "hinge"),
    ]:
        ours, twin = (Program(G, 1.0, regularizer, loss).solve() for G in (lazy, full))
        assert ours.objective == pytest.approx(twin.objective, rel=2e-7)


def test_a_lazy_matrix_beyond_the_budget_is_never_formed(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.where(X[:, 0] > 0, 1.0, -1.0)
    X[:, 0] += y
    lazy = P.KernelProduct((Gaussian(0.1), X), np.outer(y, y))
    full, sizes, block = lazy.block(None, None), [], lazy.block
    monkeypatch.setattr("anymargin.program.payoffs._STRIP_ENTRIES", 40_000)
    monkeypatch.setattr(lazy, "block", lambda *a: (sizes.append((b := block(*a)).nbytes), b)[1])
    for regularizer, loss in [("l2", "hinge"), ("l2", "squared"), ("l1", "hinge")]:
        result = Program(lazy, 1.0, regularizer, loss).solve(max_memory="1MB")
        twin = Program(full, 1.0, regularizer, loss).solve()
        assert result.objective == pytest.approx(twin.objective, rel=2e-7)
    assert max(sizes) <= 1e6 < full.nbytes
    with pytest.raises(MemoryError, match="max_memory"):
        Program(lazy, 1.0, "l2", "absolute").solve(max_memory="100kB")


@pytest.mark.parametrize("constraint", ["none", "nonnegative", "bounds", "linear"])
@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_row_and_column_generation_reaches_the_optimum(monkeypatch, shape, constraint):
    monkeypatch.setattr(choice, "_SIFTED_ENTRIES", 0)
    for loss in ("hinge", "epsilon"):
        case = Case("l1", loss, constraint, shape, weighted=True)
        case.check(case.program().solve(), case.optimum())


def test_a_dense_linear_program_that_outgrows_the_simplex_method(monkeypatch):
    monkeypatch.setattr(choice, "_SIFTED_ENTRIES", 0)
    monkeypatch.setattr(choice, "_WIDEST_BASIS", 10)
    G = np.eye(80) + 0.02 * np.random.default_rng(0).normal(size=(80, 80))
    program = Program(G, 1.0, "l1", "hinge", 5.0, nonnegative=True)
    rough, exact = program.solve(1e-3), program.solve()
    assert (rough.solver, rough.status, exact.solver) == ("dual_ascent", "optimal", "highs")
    assert 0 <= rough.objective - exact.objective <= rough.gap <= 1e-3 * rough.objective


@dataclass(frozen=True)
class Quantiles(P.Loss):
    def pieces(self):
        return [P.Piece(-0.9, 0.1, shift=-1.0), P.Piece(0.0, 2.0, curvature=4.0, shift=0.5)]


class Fused(P.Regularizer):
    def penalty(self, n):
        return P.Penalty(l1=0.1, losses=[(np.diff(np.eye(n), axis=0), 0.0, "absolute")])


def test_a_users_loss_and_regulariser():
    case, w = Case("l2", "hinge", "none", SHAPES["tall"]), cp.Variable(8)
    r = case.g - case.G @ w
    loss = cp.sum(0.1 * cp.pos(r + 1) + 0.9 * cp.neg(r + 1) + 2 * cp.huber(cp.pos(r - 0.5), 0.5))
    fused = 0.1 * cp.norm1(w) + cp.norm1(cp.diff(w))
    for regularizer, penalty in [
        (Fused(), fused),
        (Fused() + P.L2(), fused + cp.sum_squares(w) / 2),
    ]:
        result = Program(case.G, case.g, regularizer, Quantiles(), 2.0).solve()
        assert result.objective == pytest.approx(minimum(penalty + 2 * loss), rel=1e-6)
        assert Quantiles()(r.value) == pytest.approx(loss.value)


def test_bounds_may_be_scipys():
    result = Program(np.eye(2), [5.0, -5.0], "l2", "squared", bounds=Bounds(-1, 2)).solve()
    np.testing.assert_allclose(result.w, [2, -1])


@pytest.mark.parametrize(
    ("G", "value"),
    [
        ([[3, -1], [-2, 1]], 1 / 7),
        ([[0, 1, -1], [-1, 0, 1], [1, -1, 0]], 0),
        ([[-3, -1], [-1, -3]], -2),
        ([[4.0]], 4),
        (np.zeros((2, 3)), 0),
        ([[1, 2, 3]], 3),
        ([[1], [2], [3]], 1),
        ([[3, -1], [-2, 1], [1e9, 1e9]], 1 / 7),
        ([[3, -1, -1e9], [-2, 1, -1e9]], 1 / 7),
        (1e9 + np.array([[3, -1], [-2, 1]]), 1e9 + 1 / 7),
    ],
)
def test_games_with_known_values(G, value):
    game = solve_game(G)
    assert game.value == pytest.approx(value, rel=1e-15, abs=1e-9) and game.status == "optimal"


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize(("shape", "offset"), [((8, 30), -3), ((30, 8), 0), ((15, 15), 3)])
def test_games_meet_the_minimax_identity(shape, offset, scale):
    G = np.random.default_rng(0).normal(size=shape) + offset
    m, n = shape
    value = -linprog(
        [0] * n + [-1], np.c_[-G, np.ones(m)], np.zeros(m), [[1] * n + [0]], [1],
        [(0, None)] * n + [(None, None)],
    ).fun  # fmt: skip
    for form in (np.asarray, sp.csr_array):
        game = solve_game(form(scale * G))
        p, q = game.row_strategy, game.column_strategy
        assert min(p.min(), q.min()) >= 0
        np.testing.assert_allclose([p.sum(), q.sum()], 1)
        np.testing.assert_allclose(
            [(p @ G).max(), (G @ q).min(), game.value / scale], value, atol=1e-9
        )


def test_the_examples_in_docstrings():
    for module in (P.program, P.games):
        failed, attempted = doctest.testmod(module)
        assert attempted and not failed


def test_outside_solvers_are_imported_only_when_needed():
    code = (
        "import sys, anymargin.machines, anymargin.methods;"
        "assert not {'highspy', 'clarabel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
