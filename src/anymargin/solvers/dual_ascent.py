"""Composite problems by coordinate ascent on the dual."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense
from anymargin._runtime.progress import silent
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array
from anymargin.solvers.certificate import Outcome, assess, assess_shrunk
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
    solver = _solver(problem, free, steps, resources, seed)
    centre = np.zeros(len(free)) if start is None else start.w[free]
    alpha = None if start is None else start.a
    enough, imbalance, stretch, size = 0.0, np.inf, 1.0, float(np.abs(rows.target).max())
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
        # With no dual variable strictly inside its box, only a longer step brings one back. After
        # that, the long step would only slow the sweeps.
        longer = imbalance > 0.5 * before and solver.violation < 0.1 * moved < 0.1 * size
        if longer or (stretch > 1 and solver.violation > 0.5 * moved):
            stretch, alpha = stretch * (8 if longer else 1 / 8), result.alpha
            solver = _solver(problem, free, stretch * steps, resources, seed)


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


def proximal_ascent(
    problem: Composite, start: Point, resources: Resources, seed: int
) -> Iterator[tuple[Outcome, float]]:
    """The same method of multipliers on every weight, for a linear program without hard rows.

    It is slow to reach a tight gap, but a round costs only the non-zeros, where the simplex method
    must factorise a dense basis. `start` gives the size of the weights.
    """
    rows, terms, every = problem.rows, problem.weights, np.arange(problem.A.shape[1])
    used = (start.w != 0) & (terms.absolute > 0)
    step = 10 * np.abs(start.w[used]).mean() / terms.absolute[used].mean()
    solver = _solver(problem, every, np.full(len(every), step), resources, seed)
    centre, w, alpha = np.zeros(len(every)), start.w, start.a
    while True:
        solver.shift((w - centre) / step)
        centre, work = w, solver.work
        result = solver.solve(rows.target, rows.lower, rows.upper, 0.0, 1, alpha)
        w, alpha = dense(solver.weights()).ravel(), result.alpha
        v, fitted = problem.A.rmatvec(alpha), rows.target + result.gradient
        # Slightly longer weights may clear the margins that these just miss.
        factors = [f for f in (1, 1.0001, 1.001, 1.01) if _within_bounds(problem, f * w)]
        outcomes = (
            assess_shrunk(problem, Point(f * w, alpha), rows.target - f * fitted, every, v)
            for f in factors
        )
        yield min(outcomes, key=lambda outcome: outcome.error), solver.work - work


def _solver(
    problem: Composite, centred: Array, steps: Array, resources: Resources, seed: int
) -> LinearBoxSolver:
    terms, link = problem.weights, None
    quadratic = terms.quadratic.copy()
    quadratic[centred] = 1 / steps
    if not terms.plain or terms.tilted or (quadratic != 1).any():
        link = Link(1 / quadratic, terms.absolute, -terms.linear, terms.lower, terms.upper)
    X, Y = problem.A.factors() or (problem.A.block(None, None), None)
    labels = None if Y is None else sp.csr_array(Y)
    return LinearBoxSolver(X, replace(resources, report=silent), seed, labels, link=link)


def _within_bounds(problem: Composite, w: Array) -> bool:
    return bool(((w >= problem.weights.lower) & (w <= problem.weights.upper)).all())
