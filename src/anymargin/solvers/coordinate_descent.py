"""Composite problems with smooth rows, by coordinate descent on a working set of weights.

The working set doubles with the support, as in Johnson and Guestrin's Blitz (ICML 2015), and the
passes over it are extrapolated, as in Bertrand and Massias (AISTATS 2021).
"""

import itertools
import math
import sys
from collections.abc import Iterator

import numpy as np

from anymargin._runtime.types import Array
from anymargin.solvers import row_loops
from anymargin.solvers.certificate import Outcome, assess_shrunk, slopes_down
from anymargin.solvers.composite import Composite, Point, WeightTerms
from anymargin.solvers.linear_box import WORK_PER_CALL, Link, lay_out

_FIRST_SIZE = 64
_HISTORY = 5
_CYCLES_PER_ROUND = 20


def coordinate_descent(
    problem: Composite, start: Point | None, tol: float
) -> Iterator[tuple[Outcome, float]]:
    """Yield the outcome and the work of each round, until rounding stops all progress."""
    terms, descent = problem.weights, _Descent(problem)
    w = np.clip(
        np.zeros(problem.A.shape[1]) if start is None else start.w, terms.lower, terms.upper
    )
    size = _FIRST_SIZE // 2
    while True:
        work = descent.work
        z, a, v = descent.refresh(w)
        # All other weights rest at zero, and would do so under any smaller multiple of a too.
        live = np.flatnonzero((w != 0) | (np.abs(v) > descent.dead_zone))
        near, v = terms.take(live), v[live]
        outcome = assess_shrunk(problem, Point(w.copy(), a), z, live, v)
        slopes = slopes_down(near, w[live], v)
        worst = float(slopes.max(initial=0.0))
        if outcome.error > tol:
            support = (w[live] > near.lower) & (w[live] < near.upper) & (w[live] != 0)
            size = max(2 * int(support.sum()), 2 * size if outcome.error > 0.5 else 0, _FIRST_SIZE)
            priority = np.where(support, np.inf, slopes / descent.lengths[live])
            chosen = np.flatnonzero(priority > 0)
            complete = len(chosen) <= size
            if not complete:
                chosen = np.sort(np.argpartition(-priority, size)[:size])
            share = max(0.03 if complete else 0.3, min(0.3, 0.3 * tol / outcome.error))
            changed = descent.improve(w, live[chosen], share * worst)
        yield outcome, descent.work - work
        if outcome.error <= tol or not changed:
            return


class _Descent:
    """Coordinate steps on the columns of A, by the loops that dual ascent runs on its rows.

    The loops' sums are `Aw - target`, and their link turns those into minus the dual variables.
    For a plain sum of squares the link is a constant, `unit`, and the loops do without it.
    """

    def __init__(self, problem: Composite) -> None:
        self.problem, rows, terms = problem, problem.rows, problem.weights
        m, n = problem.A.shape
        self.columns = lay_out(problem.A.block(None, None).T, None, None, sys.maxsize)[0]
        self.link = Link(1 / rows.ridge, np.zeros(m), np.zeros(m), -rows.upper, -rows.lower)
        self.table, self.unit = self.link.table(), 1.0
        if np.isinf(self.table[:, 2:]).all() and np.ptp(rows.ridge) == 0:
            self.table, self.unit = np.zeros((0, 4)), float(rows.ridge[0])
        self.curvature = row_loops.squared_lengths(self.columns, self.table)
        self.lengths = np.sqrt(self.curvature / self.unit + terms.quadratic) + 1e-300
        self.dead_zone = terms.absolute - np.abs(terms.linear)
        self.costs = np.diff(self.columns.starts).astype(np.float64) + 20
        self.cuts = _cuts(self.costs)
        self.sums, self.linked = np.zeros(m), np.zeros(m)
        self.work, self.width = 0.0, n

    def _set_sums(self, sums: Array) -> None:
        self.sums = sums
        self.linked = self.link(sums) if self.table.size else sums

    def refresh(self, w: Array) -> tuple[Array, Array, Array]:
        """The residuals, the dual variables and `A'a`, computed afresh."""
        sums, v, none = -self.problem.rows.target, np.empty(self.width), np.zeros((0, 4))
        for span in self.cuts:
            row_loops.add_rows(self.columns, span.start, span.stop, w, sums, sums, none)
        self._set_sums(sums)
        a = self.linked / -self.unit
        for span in self.cuts:
            row_loops.products(self.columns, span.start, span.stop, a, v)
        self.work += float(self.costs.sum())
        return -sums, a, v

    def improve(self, w: Array, chosen: Array, target: float) -> bool:
        """Pass over `chosen` until no step is steeper than `target`. Returns whether w changed."""
        terms, unit, point = self.problem.weights.take(chosen), self.unit, w[chosen]
        ridge = unit * terms.quadratic
        table = np.column_stack(
            [
                *(-unit * terms.linear, terms.lower, terms.upper),
                *(ridge, ridge + self.curvature[chosen], unit * terms.absolute),
            ]
        )
        cuts, cost = _cuts(self.costs[chosen]), float(self.costs[chosen].sum())
        points, sums = [point.copy()], [self.sums.copy()]
        for _ in range(_HISTORY * _CYCLES_PER_ROUND):
            state = self.linked, self.sums, self.table
            steps = [
                row_loops.descend(self.columns, chosen[span], table[span], point[span], *state)
                for span in cuts
            ]
            self.work += cost + 1e4
            if max(steps, default=0.0) <= unit * target:
                break
            points.append(point.copy())
            sums.append(self.sums.copy())
            if len(points) > _HISTORY:
                point = self._extrapolate(terms, np.array(points), np.array(sums))
                points, sums = [point.copy()], [self.sums.copy()]
        changed = bool((np.abs(point - w[chosen]) > 4e-16 * np.abs(point)).any())
        w[chosen] = point
        return changed

    def _extrapolate(self, terms: WeightTerms, points: Array, sums: Array) -> Array:
        """Anderson's mixture of the last passes if it is better than the last, or else that."""
        steps = np.diff(points, axis=0)
        gram = steps @ steps.T
        gram[np.diag_indices_from(gram)] += 1e-12 * gram.trace() + 1e-300
        mixture = np.linalg.solve(gram / gram.trace(), np.ones(len(gram)))
        mixture /= mixture.sum()
        # As differences, so that whatever did not move stays exactly where it is.
        move = mixture @ (points[1:] - points[-1])
        room = np.where(move > 0, terms.upper, terms.lower) - points[-1]
        length = np.min(room[move != 0] / move[move != 0], initial=1.0)
        point = np.clip(points[-1] + length * move, terms.lower, terms.upper)
        mixed = sums[-1] + length * (mixture @ (sums[1:] - sums[-1]))
        if self._objective(terms, point, mixed) < self._objective(terms, points[-1], sums[-1]):
            self._set_sums(mixed)
            return point
        return points[-1].copy()

    def _objective(self, terms: WeightTerms, point: Array, sums: Array) -> float:
        if self.table.size:
            loss = self.problem.rows.pairing(-self.link(sums), -sums).sum()
        else:
            loss = np.einsum("i,i", sums, sums) / (2 * self.unit)
        return float(loss + terms.values(point).sum())


def _cuts(costs: Array) -> list[slice]:
    """Consecutive slices, each short enough for one call to compiled code."""
    total = np.cumsum(costs)
    marks = WORK_PER_CALL * np.arange(1, math.ceil(total[-1] / WORK_PER_CALL) if len(total) else 0)
    edges = [0, *np.searchsorted(total, marks).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]
