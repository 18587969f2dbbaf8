"""A tall sum of squares as a square one with the same objective."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anymargin._runtime.points import dense
from anymargin.solvers.certificate import Outcome, certify
from anymargin.solvers.composite import Composite, Point, RowTerms
from anymargin.solvers.operators import Held


def compressible(problem: Composite, memory: int) -> bool:
    """Whether one QR factorisation costs less than the passes over all rows that it saves."""
    m, n = problem.A.shape
    filled = problem.A.held and 2 * problem.A.entries > m * n
    small = n <= 200 and 32 * m * n <= memory
    return problem.rows.squares and filled and small and m >= max(10 * n, 500)


def solve_compressed(
    problem: Composite, solve: Callable[[Composite], Outcome], tol: float
) -> Outcome:
    """Solve on the triangular factor of `[A, target]`, and certify on the rows themselves."""
    root = np.sqrt(problem.rows.precisions)
    table = np.column_stack([dense(problem.A.block(None, None)), problem.rows.target])
    Q, R = np.linalg.qr(root[:, None] * table)
    ones = np.ones(len(R))
    rows = RowTerms(R[:, -1].copy(), -np.inf * ones, np.inf * ones, ones)
    small = solve(Composite(Held(R[:, :-1].copy()), rows, problem.weights))
    if small.point is None:
        return small
    outcome = certify(problem, Point(small.point.w, root * (Q @ small.point.a)), tol)
    status = outcome.status if "optimal" in (outcome.status, small.status) else small.status
    return replace(outcome, status=status, n_iter=small.n_iter, solver=small.solver)
