"""Maximum margin regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.memory import spans
from anymargin._runtime.points import dense, join_columns, row_products, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.tiles import Hadamard, TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.methods.base import Fit, Method, Problem
from anymargin.solvers.box import BoxResult, BoxSolver
from anymargin.solvers.linear_box import LinearBoxSolver
from anymargin.solvers.multipliers import solve_with_multipliers
from anymargin.solvers.solution import Solution
from anymargin.solvers.sparse_box import SparseBoxSolver


@storable
class MMR(Method):
    """One margin for each sample, along its own output vector.

        minimise 0.5 ||W||^2 + C sum_i max(0, 1 - <psi(y_i), W phi(x_i) + b>)

    The dual is a box-constrained program with the matrix Ky * Kx, entry by entry, so its size
    does not depend on the output's. `dual_coef_` has one value for each of `support_`.

    Parameters
    ----------
    bias : bool
        Fit b. It is refused where b alone could meet every margin, which would force W = 0.
    """

    name = "mmr"

    def __init__(self, bias: bool = False) -> None:
        self.bias = bias

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        output, rows = problem.output, problem.rows
        targets = output.targets(rows)
        Ky = output.gram(rows, problem.resources.memory)
        if self.bias:
            _refuse_degenerate_bias(problem)
        rho = penalty(problem.gram.diagonal()) if self.bias else 0.0
        solver, name = _solver(problem, Ky, rho)

        def fit(C: float) -> Fit:
            bound, ones = C * problem.weights, np.ones(len(rows))

            def solve(linear: Array, tol: float) -> BoxResult:
                return solver.solve(linear, 0 * bound, bound, tol, problem.max_iter)

            if not self.bias:
                result = solve(ones, problem.tol)
                solution = hinge_solution(result, bound, 0.0, name)
                return Fit(scale_rows(targets, result.alpha), result.alpha, solution)
            read = output.duals(rows)

            def apply(a: Array) -> Array:
                return read @ (a @ targets)

            result, t = solve_with_multipliers(
                solve, apply, ones, rho, problem.tol, problem.max_iter
            )
            solution = hinge_solution(result, bound, apply(t), name)
            return Fit(scale_rows(targets, result.alpha), result.alpha, solution, t @ targets)

        return fit


def penalty(diagonal: Array) -> float:
    """The method of multipliers' rho for a kernel with this diagonal."""
    return 0.2 * float(diagonal.mean()) or 1.0


def hinge_solution(result: BoxResult, bound: Array, bias: Array | float, solver: str) -> Solution:
    """The primal objective and the gap, from the dual point and each margin's part from b."""
    alpha, gradient = result.alpha, result.gradient
    shortfall = float(bound @ np.maximum(-gradient, 0))
    objective = 0.5 * float(alpha @ (gradient + 1 - bias)) + shortfall
    gap = max(float(alpha @ gradient) + shortfall, 0.0)
    return Solution(objective, gap, result.status, result.n_iter, solver)


def _solver(problem: Problem, Ky: TiledMatrix, rho: float) -> tuple[Any, str]:
    resources, output, X = problem.resources, problem.output, problem.features
    if not rho and (sparse := _sparse_matrix(problem)) is not None:
        return SparseBoxSolver(sparse, resources), "sparse coordinate descent"
    if X is None or output.kind == "objects":
        Q = Hadamard(problem.gram, Ky, rho)
        return BoxSolver(Q, resources, problem.seed, output.clusters(problem.rows)), "working set"

    if rho:
        X = join_columns([X, np.full((X.shape[0], 1), np.sqrt(rho))])
    read, write = (sp.csr_array(side(problem.rows)) for side in (output.duals, output.targets))
    return LinearBoxSolver(X, resources, problem.seed, read, write), "primal weights"


def _sparse_matrix(problem: Problem) -> Matrix | None:
    """Ky * Kx as a CSR array, if the input kernel and the output vectors are sparse."""
    output, rows = problem.output, problem.rows
    if problem.kernel is None or output.kind == "objects":
        return None
    if (Q := problem.kernel.sparse_gram(rows)) is None:
        return None
    read, write = output.duals(rows), output.targets(rows)
    if not (sp.issparse(read) and sp.issparse(write)):
        return None
    for span in spans(len(rows), 1000):
        entries = slice(Q.indptr[span.start], Q.indptr[span.stop])
        own = np.repeat(np.arange(span.start, span.stop), np.diff(Q.indptr)[span])
        Q.data[entries] *= row_products(read[own], write[Q.indices[entries]])
    Q.eliminate_zeros()
    return Q


def _refuse_degenerate_bias(problem: Problem) -> None:
    """Some b has a positive product with every psi unless a mixture of them is zero."""
    from scipy.optimize import linprog

    output = problem.output
    rows = problem.rows[np.unique(output.codes[problem.rows], return_index=True)[1]]
    if len(rows) <= 2000:
        vectors = dense(output.duals(rows) @ output.targets(rows).T)
    else:
        vectors = output.embed(dense(output.targets(rows))).T
    best = linprog(-np.ones(len(rows)), A_eq=vectors, b_eq=np.zeros(len(vectors)), bounds=(0, 1))
    if best.status != 0 or -best.fun < 0.5:
        raise ValueError(
            "With these outputs a bias alone meets every margin, so W would be 0 and the model "
            "would ignore X. That is so whenever the output vectors lie on one side of a plane: "
            "indicators, paths, 0/1 label sets, lifted targets, or a simplex with a class that "
            "has no rows. Use bias=False, or an embedding that sums to zero."
        )
