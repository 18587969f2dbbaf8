"""Every regulariser with every loss and constraint, against CVXPY."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from program.oracle import CONSTRAINTS, LOSSES, REGULARIZERS, SHAPES, Case

from anymargin.solvers import choice


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("regularizer", REGULARIZERS)
def test_equals_cvxpy_on_tall_and_wide_dense_and_sparse(regularizer, loss, constraint):
    # Row weights and an unpenalised coordinate alternate, so that each pairing has both.
    turn = list(LOSSES).index(loss) + CONSTRAINTS.index(constraint)
    for k, shape in enumerate(SHAPES.values()):
        case = Case(regularizer, loss, constraint, shape, weighted=(turn + k) % 2, seed=turn)
        optimum = case.optimum()
        for form in (np.asarray, sp.csr_array):
            case.check(case.program(form).solve(), optimum)


@pytest.mark.parametrize(
    ("regularizer", "loss", "constraint", "shape", "first", "others"),
    [
        ("l2", "squared", "none", "tall", "direct", 4),
        ("l2", "squared", "none", "wide", "direct", 4),
        ("l2", "hinge", "linear", "tall", "dual_ascent", 1),
        ("l2", "huber", "bounds", "wide", "dual_ascent", 2),
        ("elastic_net", "epsilon", "bounds", "tall", "dual_ascent", 1),
        ("elastic_net", "squared_hinge", "none", "wide", "coordinate_descent", 2),
        ("l1", "squared", "nonnegative", "wide", "coordinate_descent", 1),
        ("l1", "pinball", "linear", "tall", "highs", 1),
        ("l1", "huber", "linear", "tall", "clarabel", 0),
    ],
)
def test_each_solver_gets_there_unaided(regularizer, loss, constraint, shape, first, others):
    weighted = constraint != "nonnegative"
    case = Case(regularizer, loss, constraint, SHAPES[shape], weighted)
    program, optimum, solved = case.program(sp.csc_array), case.optimum(), 0
    assert program.solver == first
    for name in choice.SOLVERS:
        try:
            result = program.solve(solver=name)
        except ValueError as error:
            assert f"solver={name!r} needs" in str(error)
            continue
        case.check(result, optimum)
        assert result.solver == name
        solved += 1
    assert solved == 1 + others


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("loss", ["hinge", "squared", "absolute", "huber"])
@pytest.mark.parametrize("regularizer", ["l2", "l1"])
def test_a_rescaled_program_has_the_rescaled_solution(regularizer, loss, scale):
    power = 2 if regularizer == "l2" else 1
    for shape in SHAPES.values():
        case = Case(regularizer, loss, "none", shape, weighted=True)
        optimum = case.optimum()
        case.G, case.C = scale * case.G, case.C / scale**power
        result = case.program().solve()
        assert result.status == "optimal"
        assert result.objective * scale**power == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared", "absolute", "squared_hinge"])
@pytest.mark.parametrize("regularizer", REGULARIZERS)
def test_only_G_is_rescaled(regularizer, loss):
    """At 1e6 the regulariser all but vanishes, and at 1e-6 the weights can do almost nothing."""
    for constraint in ("none", "nonnegative"):
        case = Case(regularizer, loss, constraint, SHAPES["tall"])
        G, weights = case.G, case.weights
        case.G = 1e-6 * G
        case.check(case.program().solve(), case.optimum())
        case.G = 1e6 * G
        result = case.program().solve()
        case.G, case.weights = G, 0 * weights
        assert result.status == "optimal"
        assert result.objective == pytest.approx(case.optimum(), rel=2e-6)


def test_the_gap_bounds_the_error_of_a_rough_solve():
    errors = []
    for regularizer, loss in itertools.product(REGULARIZERS, ["hinge", "huber"]):
        case = Case(regularizer, loss, "none", (60, 80), weighted=True, C=3.0)
        result = case.program().solve(tol=0.05)
        errors.append(result.objective - case.optimum())
        assert errors[-1] - 1e-7 <= result.gap <= 0.05 * result.objective
    assert max(errors) > 1e-3
