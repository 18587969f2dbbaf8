import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import LinearConstraint
from scipy.sparse.linalg import LinearOperator

from anymargin import program as P
from anymargin.program import Program

G = np.array([[1.0, 2.0], [0.0, -1.0], [3.0, 1.0]])
HOLE = np.where(G == 3, np.nan, G)


def loss_of(piece):
    return type("Mine", (P.Loss,), {"pieces": lambda self: [piece]})()


def lazy(forward, backward=None):
    return LinearOperator((3, 2), lambda w: forward @ w, backward, dtype=float)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"G": HOLE}, "G contains NaN at row 2, column 0"),
        ({"G": sp.csc_array(HOLE)}, "G contains NaN at row 2, column 0"),
        ({"G": [[np.inf, 0.0]]}, "G contains infinity"),
        ({"G": [1.0, 2.0]}, r"2-D matrix .* shape \(2,\)"),
        ({"G": np.zeros((0, 2))}, "at least one row"),
        ({"G": [[1.0], [1.0, 2.0]]}, "rows differ in length"),
        ({"G": G * 1j}, "Complex"),
        ({"G": lazy(G)}, "needs both matvec and rmatvec"),
        ({"G": lazy(G, lambda a: -G.T @ a)}, "not the transpose"),
        ({"G": lazy(HOLE, lambda a: G.T @ a)}, "without NaN"),
        ({"g": [1.0, 2.0]}, r"g has shape \(2,\).*each row of G"),
        ({"g": [1.0, np.nan, 1.0]}, "g contains NaN at position 1"),
        ({"g": "one"}, "g must hold real numbers"),
        *(({"C": C}, "C must be a positive number") for C in (0, -1.0, np.nan, -np.inf, "1", None)),
        ({"loss": "logistic"}, "loss must be one of 'hinge'"),
        ({"regularizer": "l0"}, "regularizer must be one of 'l2'"),
        ({"regularizer": P.L1(-1.0)}, "non-convex"),
        ({"regularizer": P.L2([1.0, -1.0]) + P.L1()}, "non-convex, but got -1 at position 1"),
        ({"regularizer": P.L2([1.0] * 3)}, "each column of G"),
        ({"loss": P.Hinge(weights=[1.0, -2.0, 1.0])}, "non-convex"),
        ({"loss": P.Hinge(weights=[1.0, 1.0])}, "each row"),
        ({"loss": loss_of(P.Piece(curvature=-1.0))}, "Mine is not convex"),
        ({"loss": loss_of(P.Piece(1.0, -1.0))}, "Mine is not convex"),
        ({"loss": loss_of(P.Piece(1.0, 2.0))}, "no minimum"),
        ({"loss": loss_of((0.0, 1.0))}, "Piece objects"),
        ({"nonnegative": "no"}, "nonnegative must be"),
        ({"bounds": 1.0}, r"pair \(lower, upper\)"),
        ({"bounds": ([0.0] * 3, None)}, "lower bound has shape"),
        ({"bounds": (None, np.nan)}, "upper bound contains NaN"),
        ({"constraints": (np.eye(2), 0, 1)}, "LinearConstraint"),
        ({"constraints": LinearConstraint(np.eye(3), 0, 1)}, "3 columns, but G has 2"),
        (
            {"constraints": [LinearConstraint(np.eye(2), np.nan, 1)]},
            r"constraints\[0\] contains NaN",
        ),
    ],
)
def test_a_bad_program_is_refused_with_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        Program(**{"G": G, **options})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: P.ElasticNet(1.5), "non-convex"),
        (lambda: P.Pinball(1.5), "between 0 and 1"),
        (lambda: P.Huber(0.0), "delta must be"),
        (lambda: P.EpsilonInsensitive(-0.1), "epsilon must be"),
        (lambda: P.FeaturesTimesLabels(G, [1, -1]), "X has 3 rows, but y has 2"),
        (lambda: P.KernelProduct(G, G.T), "one shape"),
        (lambda: P.solve_game(HOLE), "NaN at row 2"),
        (lambda: Program(G).solve(tol=0), "tol must be"),
        (lambda: Program(G).solve(solver="simplex"), "solver must be one of"),
        (lambda: Program(G).solve(solver="highs"), "needs a linear program"),
        (lambda: Program(G).path([1.0, 0.0]), "C must be"),
        (lambda: Program(G).solve(start=np.zeros(2)), "start must be the Result"),
        (lambda: Program(G).solve(start=Program(G.T).solve()), "another shape"),
        (lambda: Program(1e200 * G).solve(), "overflow"),
        (lambda: Program(1e200 * G, loss="squared").solve(), "overflow"),
    ],
)
def test_other_mistakes_are_refused_with_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_repeated_and_unsorted_sparse_entries_are_summed_and_left_alone():
    parts = np.array([2.0, 0.5, 0.5, -1.0, 1.0, 3.0]), np.array([1, 0, 0, 1, 1, 0]), [0, 3, 4, 6]
    messy = sp.csr_array(parts, shape=(3, 2), copy=True)
    np.testing.assert_allclose(Program(messy).solve().w, Program(G).solve().w)
    np.testing.assert_array_equal(messy.indices, parts[1])


def test_bounds_that_could_be_one_pair_for_each_weight_are_refused():
    with pytest.raises(ValueError, match="one pair for each weight"):
        Program(np.eye(2), bounds=[(0, 1), (0, 1)])
