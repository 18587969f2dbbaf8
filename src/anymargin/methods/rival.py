"""Margins against competing outputs."""

from collections.abc import Callable
from dataclasses import replace

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.methods.base import Fit, Method, Problem
from anymargin.solvers.grouped import GroupedSolver
from anymargin.solvers.linear_grouped import LinearGroupedSolver
from anymargin.solvers.pool import Constraints


@storable
class Rival(Method):
    """The true output must beat every other by that other's loss.

        minimise 0.5 ||W||^2 + C sum_i max_u [loss(y_i, u) - <psi(y_i) - psi(u), W phi(x_i)>]

    The decoder generates the rivals u, so they are never listed. With classes and the 0/1 loss
    this is the multiclass SVM of Crammer and Singer. `dual_coef_` is sparse, with a row for each
    of `support_` and a column for each generated constraint in use.

    Parameters
    ----------
    loss : {"auto", "zero_one", "symmetric_difference", "subtree", "distance"}
        "subtree" charges each first mistake with the share of the tree below it. "distance" is
        `||psi(y) - psi(u)||^2`. "auto" is the symmetric difference for sets, else 0/1.
    """

    name = "rival"
    geometry = "contrast"
    default_tol = (1e-2, 1e-1)
    takes_row_costs = True
    kinds = ("classes", "paths", "sets", "objects")

    def __init__(self, loss: str = "auto") -> None:
        self.loss = loss

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        output = problem.output
        generate = output.rivals(self.loss)

        def oracle(samples: Array, F: Array, floor: Array) -> tuple[Array, Constraints]:
            worst, where, loss, write, read = generate(problem.rows[samples], F, floor)
            return worst, Constraints(samples[where], loss, write, read)

        settings = output.width, oracle, problem.resources, problem.seed
        solver = (
            GroupedSolver(problem.gram, *settings)
            if problem.features is None or output.kind == "objects"
            else LinearGroupedSolver(problem.features, *settings)
        )

        def fit(C: float) -> Fit:
            solution = solver.solve(C * problem.weights, problem.tol, problem.max_iter)
            if solution.status == "optimal" and not output.exact:
                solution = replace(solution, status="approximate")
            pool = solver.pool
            return Fit(pool.coefficients(), pool.duals()[:, pool.alpha > 0], solution)

        return fit
