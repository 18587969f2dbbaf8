"""How far a point is from the optimum of a composite problem, whichever solver found it.

The duality gap is a sum of terms that are each non-negative, one for each row and each weight.
Summing those, instead of subtracting two objectives, loses nothing to cancellation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from anymargin._runtime.types import Array
from anymargin.solvers.composite import Composite, Point, RowTerms, WeightTerms


@dataclass(frozen=True)
class Outcome:
    """A point with its certificate. An infeasible or unbounded problem has no point.

    `violation` is the worst breach of a hard row, relative to the size of that row's terms.
    """

    point: Point | None
    objective: float
    gap: float
    violation: float
    status: str = "stalled"
    n_iter: int = 0
    solver: str = ""

    @property
    def error(self) -> float:
        """The larger of the relative gap and the violation: what `tol` limits."""
        if not math.isfinite(self.gap + self.objective):
            return math.inf
        return max(self.gap / max(abs(self.objective), 1e-300), self.violation)

    def beats(self, other: "Outcome | None") -> bool:
        """Whether this is the better certified of the two."""
        return other is None or self.error < other.error

    @classmethod
    def verdict(cls, status: str, solver: str = "") -> "Outcome":
        """The outcome of a problem that is "infeasible" or "unbounded", or of a failed solve."""
        objective = {"infeasible": math.inf, "unbounded": -math.inf}.get(status, math.nan)
        return cls(None, objective, math.nan, math.nan, status, 0, solver)


def row_gaps(rows: RowTerms, a: Array, z: Array) -> tuple[Array, Array, Array]:
    """Each row's loss, its part of the gap, and whether it is a broken constraint.

    A broken constraint adds nothing to the loss, and its dual price to the gap.
    """
    slopes = rows.slopes(z)
    broken = np.isinf(slopes)
    slopes[broken] = 0.0
    losses = rows.pairing(slopes, z)
    return losses, np.abs((slopes - a) * (z - 0.5 * rows.ridge * (slopes + a))), broken


def weight_gaps(terms: WeightTerms, w: Array, v: Array, best: Array) -> Array:
    """Each weight's part of the gap, given `v = A'a` and the finite best responses to it."""
    slope = v - terms.linear - 0.5 * terms.quadratic * (best + w)
    return np.abs((best - w) * slope - terms.absolute * (np.abs(best) - np.abs(w)))


def assess(
    problem: Composite, point: Point, z: Array, columns: Array, v: Array, noise: Array | None = None
) -> Outcome:
    """The certificate, from the residuals z and from `A'a` at `columns`.

    Other weights must be best responses already. No dual point in floating point is exactly
    feasible for an unpenalised weight, so the bound is taken over a generous range of it. The same
    goes for any weight whose dual residual is within `noise`.
    """
    w, terms = point.w[columns], problem.weights.take(columns)
    losses, gaps, broken = row_gaps(problem.rows, point.a, z)
    objective = float(losses.sum() + _penalty(problem.weights, point.w))
    best = terms.respond(v)
    doubtful = np.isinf(best)
    priced = (doubtful | (noise is not None)) & (terms.absolute > 0)
    if priced.any() and not problem.weights.tilted:
        # No optimal weight costs more than all of the objective that weights can change.
        stake = max(objective - losses[problem.A.row_norms == 0].sum(), 0.0)
        limit = np.maximum(stake / terms.absolute[priced], np.abs(w[priced]))
        best[priced] = np.clip(best[priced], -limit, limit)
        doubtful &= ~priced
    if noise is not None:
        doubtful |= (np.abs(best) > 2 * np.abs(w)) & (slopes_down(terms, w, v) <= noise)
    if doubtful.any():
        reach = 2 * np.abs(w[doubtful]) + _natural_sizes(problem, point, columns[doubtful])
        best[doubtful] = np.clip(best[doubtful], -reach, reach)
    gap = float(gaps.sum() + weight_gaps(terms, w, v, best).sum())
    violation = 0.0
    if broken.any():
        violation = float(np.max(np.abs(z[broken]) / _magnitudes(problem, point.w)[broken]))
    if objective == 0 and not problem.weights.tilted:  # Nothing can be lower.
        gap = 0.0
    return Outcome(point, objective, gap, violation)


def assess_shrunk(problem: Composite, point: Point, z: Array, columns: Array, v: Array) -> Outcome:
    """`assess`, with the dual point shrunk until it is feasible for the weights with a kink."""
    terms = problem.weights.take(columns)
    room = terms.absolute + np.sign(v) * terms.linear
    unbounded = np.isinf(np.where(v > 0, terms.upper, terms.lower))
    over = (terms.quadratic == 0) & unbounded & (room > 0) & (np.abs(v) > room)
    factor = float(np.min((1 - 1e-15) * room[over] / np.abs(v[over]), initial=1.0))
    return assess(problem, Point(point.w, factor * point.a), z, columns, factor * v)


def slopes_down(terms: WeightTerms, w: Array, v: Array) -> Array:
    """How steeply `r(w) - v w` falls along each weight: the residual of the dual constraints."""
    slope = terms.quadratic * w + terms.linear - v
    up = -slope - np.where(w >= 0, terms.absolute, -terms.absolute)
    down = slope - np.where(w <= 0, terms.absolute, -terms.absolute)
    return np.maximum(np.maximum(up * (w < terms.upper), down * (w > terms.lower)), 0.0)


def _natural_sizes(problem: Composite, point: Point, columns: Array) -> Array:
    """How large these weights would be if each had to do the work of all."""
    norms = problem.A.column_norms
    work = math.hypot(
        np.linalg.norm(problem.rows.target[point.a != 0]), np.linalg.norm(norms * point.w)
    )
    return np.divide(work, norms[columns], out=np.ones(len(columns)), where=norms[columns] > 0)


def _penalty(terms: WeightTerms, w: Array) -> float:
    size = 0.5 * np.einsum("j,j,j", terms.quadratic, w, w)
    if not terms.plain:
        size += np.einsum("j,j", terms.absolute, np.abs(w))
    return size + np.einsum("j,j", terms.linear, w) if terms.tilted else size


def _magnitudes(problem: Composite, w: Array) -> Array:
    """The size of the terms that cancel in each row's residual."""
    norms, target = problem.A.row_norms, np.abs(problem.rows.target)
    # Where the solution is zero, its rounding errors have the size that the data suggest.
    natural = target.sum() / max(norms.sum(), 1e-300)
    return target + norms * (math.sqrt(np.mean(w**2)) + 1e-6 * natural) + 1e-300


def certify(problem: Composite, point: Point, tol: float) -> Outcome:
    """The certificate of a finished solve, computed from scratch, with its status."""
    rows, terms = problem.rows, problem.weights
    if not (np.isfinite(point.w).all() and np.isfinite(point.a).all()):
        return Outcome.verdict("stalled")
    a = np.clip(point.a, rows.lower, rows.upper)
    v, everything = problem.A.rmatvec(a), np.arange(problem.A.shape[1])
    # Random signs show the size of the terms that cancel in A'a.
    probes = np.random.default_rng(0).normal(size=(2, len(a)))
    noise = 1e-8 * np.hypot(*(problem.A.rmatvec(a * probe) for probe in probes))

    def at(w: Array) -> tuple[Outcome, Array]:
        w = np.clip(w, terms.lower, terms.upper)
        z = rows.target - problem.A.matvec(w)
        return assess(problem, replace(point, w=w, a=a), z, everything, v, noise), z

    outcome, z = at(point.w)
    # An interior point has no exact zeros and touches no bound, but its dual shows where it would.
    edge = np.where(np.abs(v - terms.linear) < 0.999 * terms.absolute, 0.0, point.w)
    for bound in (terms.lower, terms.upper):
        edge = np.where(np.abs(edge - bound) <= 1e-9 * np.abs(point.w).max(), bound, edge)
    if (edge != point.w).any():
        snapped, residuals = at(edge)
        if snapped.error <= max(tol, outcome.error):
            outcome, z = snapped, residuals
    # Under a steep loss, rounding errors in the margins can outweigh all the rest.
    if outcome.error > tol and (grown := at(point.w * (1 + min(tol, 1e-9) / 8)))[0].beats(outcome):
        outcome, z = grown
    assert outcome.point is not None
    solved = outcome.error <= tol or (
        outcome.violation <= max(tol, 1e-13)
        and outcome.gap <= tol * abs(outcome.objective) + _rounding(problem, outcome.point, z)
    )
    return replace(outcome, status="optimal" if solved else "stalled")


def _rounding(problem: Composite, point: Point, z: Array) -> float:
    """The gap that rounding the residuals would cause."""
    rows, noise = problem.rows, 2e-14 * _magnitudes(problem, point.w)
    slopes = np.maximum(np.abs(rows.slopes(z + noise)), np.abs(rows.slopes(z - noise)))
    steepness = np.where(np.isinf(slopes), np.abs(point.a), slopes)
    # An optimum of zero is approached without end, and no relative gap can describe that.
    at_zero = row_gaps(rows, point.a, rows.target)[0].sum()
    return float(steepness @ noise + 1e-20 * at_zero)
