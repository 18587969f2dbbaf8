"""Strongly convex composite problems, by coordinate ascent on the dual."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense
from anymargin._runtime.progress import silent
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array
from anymargin.solvers.certificate import Outcome, assess
from anymargin.solvers.composite import Composite, Point
from anymargin.solvers.linear_box import LinearBoxSolver, Link


def dual_ascent(
    problem: Composite, start: Point | None, tol: float, resources: Resources, seed: int
) -> Iterator[tuple[Outcome, float]]:
    """Yield the outcome and the work of each round, until rounding stops all progress.

    An unpenalised weight is the multiplier of a dual equality `A_j'a = linear_j`. The method of
    multipliers enforces it: the weight is given a square about its last value, and that centre
    moves after every round.
    """
    rows, terms, free = problem.rows, problem.weights, problem.weights.free
    columns = problem.A.block(None, free) if len(free) else np.zeros((problem.A.shape[0], 0))
    steps = _multiplier_steps(problem, dense(columns))
    solver = _solver(problem, steps, resources, seed)
    centre = np.zeros(len(free)) if start is None else start.w[free]
    alpha = None if start is None else start.a
    enough, imbalance, size = 0.0, np.inf, float(np.abs(rows.target).max())
    while True:
        linear, work = rows.target - columns @ centre, solver.work
        result = solver.solve(linear, rows.lower, rows.upper, enough, 1, alpha, rows.ridge)
        w, alpha = dense(solver.weights()).ravel(), None
        w[free] += centre
        z = rows.ridge * result.alpha - result.gradient
        v = columns.T @ result.alpha
        outcome = assess(problem, Point(w, result.alpha), z, free, v)
        yield outcome, solver.work - work
        moved = float(np.abs(columns @ (w[free] - centre)).max())
        if max(solver.violation, moved) <= 1e-15 * size:
            return
        # The last round need go no further than the gap requires.
        enough = solver.violation * min(0.3, 0.5 * tol / max(outcome.error, 1e-300))
        centre, before = w[free], imbalance
        imbalance = float(np.abs(v - terms.linear[free]).max(initial=0.0))
        # With no dual variable strictly inside its box, only a longer step brings one back.
        if imbalance > 0.5 * before and solver.violation < 0.1 * moved < 0.1 * size:
            steps, alpha = 8 * steps, result.alpha
            solver = _solver(problem, steps, resources, seed)


def _multiplier_steps(problem: Composite, columns: Array) -> Array:
    """Steps that give the unpenalised columns a fair part of the dual's curvature."""
    if not columns.size:
        return np.zeros(0)
    quadratic, m = problem.weights.quadratic, problem.A.shape[0]
    squared = quadratic > 0
    trace = np.sum(problem.A.column_norms[squared] ** 2 / quadratic[squared])
    curvature = (trace + problem.rows.ridge.sum()) / m or 1.0
    sizes = np.mean(columns**2, axis=0) * columns.shape[1]
    steps = 0.1 * curvature / np.where(sizes > 0, sizes, 1.0)
    return np.where((steps > 0.3) & (steps < 3), 1.0, steps)  # 1 may spare the link.


def _solver(problem: Composite, steps: Array, resources: Resources, seed: int) -> LinearBoxSolver:
    terms, link = problem.weights, None
    quadratic = terms.quadratic.copy()
    quadratic[terms.free] = 1 / steps
    if not terms.plain or terms.tilted or (quadratic != 1).any():
        link = Link(1 / quadratic, terms.absolute, -terms.linear, terms.lower, terms.upper)
    X, Y = problem.A.factors() or (problem.A.block(None, None), None)
    labels = None if Y is None else sp.csr_array(Y)
    return LinearBoxSolver(X, replace(resources, report=silent), seed, labels, link=link)
