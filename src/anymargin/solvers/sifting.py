"""Composite problems a block at a time: row and column generation.

Only the rows with a non-zero dual variable and the columns with a non-zero weight shape the
optimum. A block that holds them is found by solving on a small one and adding whatever the rest of
the matrix objects to most. That makes large linear programs quick, and lets a lazy matrix that
cannot be held be solved from its products and blocks.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anymargin._runtime.memory import require
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array
from anymargin.solvers.certificate import Outcome, certify
from anymargin.solvers.composite import Composite, Point

_LEAST_GROWTH = 50
_GROWTH = 0.3


def sift(
    problem: Composite,
    solve: Callable[[Composite, Point | None], Outcome],
    start: Point | None,
    tol: float,
    max_iter: int | None,
    resources: Resources,
    widest: float = math.inf,
) -> Outcome:
    """Solve by `solve(block, start)` on growing blocks, until the whole certificate holds.

    It gives up, with the status "stalled", once more than `widest` weights are in use.
    """
    (m, n), rows, terms = problem.A.shape, problem.rows, problem.weights
    point = start or Point(np.zeros(n), np.zeros(m))
    in_rows, in_columns = _first_block(problem, point)
    z = rows.target - problem.A.matvec(point.w)
    _grow(in_rows, _row_scores(problem, z))
    a = np.where(in_rows, np.sign(rows.slopes(z)), 0.0) if start is None else start.a
    _grow(in_columns, np.abs(problem.A.rmatvec(a)) / (terms.absolute + 1e-300) + 1e-300)
    in_rows[0] |= not in_rows.any()
    n_iter = 0
    while True:
        n_iter += 1
        block_rows, block_columns = np.flatnonzero(in_rows), np.flatnonzero(in_columns)
        size = 8 * problem.A.entries * in_rows.mean() * in_columns.mean()
        if not problem.A.held:
            what = f"The {len(block_rows)} rows and {len(block_columns)} columns that matter"
            require(size, resources.memory, what, "choose a program with a sparser solution")
        inner = point.take(block_rows, block_columns) if start or n_iter > 1 else None
        part = solve(problem.restricted(block_rows, block_columns), inner)
        if part.point is None:
            return replace(part, n_iter=n_iter)
        point = part.point.placed(block_rows, block_columns, (m, n))
        z, v = rows.target - problem.A.matvec(point.w), problem.A.rmatvec(point.a)
        added = _grow(in_rows, _row_scores(problem, z)) + _grow(in_columns, _prices(problem, v))
        resources.report(1 / (1 + added), f"{len(block_rows)} x {len(block_columns)} block")
        crowded = np.count_nonzero(point.w) > widest
        if not added or n_iter == max_iter or crowded:
            outcome = certify(problem, point, tol)
            short = added and not crowded and outcome.status != "optimal"
            status = "max_iter" if short else outcome.status
            return replace(outcome, status=status, n_iter=n_iter, solver=part.solver)


def _first_block(problem: Composite, point: Point) -> tuple[Array, Array]:
    """What must be in every block, so that it is feasible and bounded if the whole is."""
    rows, terms = problem.rows, problem.weights
    rests_at_zero = (terms.lower <= 0) & (terms.upper >= 0)
    rests_at_zero &= (terms.absolute > 0) | (terms.lower == 0)
    in_columns = (point.w != 0) | ~rests_at_zero | rows.hard.any()
    can_run_away = ((np.abs(terms.linear) > terms.absolute) & (terms.quadratic == 0)).any()
    return (point.a != 0) | (np.isinf(rows.lower) & np.isinf(rows.upper)) | can_run_away, in_columns


def _row_scores(problem: Composite, z: Array) -> Array:
    return np.where(problem.rows.slopes(z) != 0, np.abs(z), 0.0)


def _prices(problem: Composite, v: Array) -> Array:
    terms = problem.weights
    excess = np.abs(v - terms.linear) - terms.absolute * (1 + 1e-10)
    return np.where(terms.respond(v) != 0, excess / (problem.A.column_norms + 1e-300), 0.0)


def _grow(members: Array, scores: Array) -> int:
    """Admit the outsiders with the highest positive scores. Returns how many."""
    candidates = np.flatnonzero(~members & (scores > 0))
    count = max(_LEAST_GROWTH, int(_GROWTH * members.sum()))
    chosen = candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
    members[chosen] = True
    return len(chosen)
