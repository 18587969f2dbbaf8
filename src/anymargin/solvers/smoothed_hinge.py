"""The hinge program in the primal, for rows that can only be passed over.

    minimise  0.5 ||W||^2 + sum_i bound_i max(0, 1 - <psi_i, W phi_i>)

The hinge's corner is rounded over a width that shrinks, and each rounded problem is solved by
L-BFGS, preconditioned with the rows at which it is curved. The slopes of the rounded hinge are a
dual point of the true program, so the gap is a proof. It stops when that is at most `tol` of the
objective. Nothing is kept for a row between passes.

W is held as two halves side by side: its coordinates, and those times the coordinates' Gram
matrix. An inner product takes one half from each side.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from anymargin._runtime.progress import Report
from anymargin._runtime.types import Array
from anymargin.solvers.least_squares import Cholesky
from anymargin.solvers.solution import Solution
from anymargin.solvers.working_set import share_done

#: `measure(W, width)` gives the sums of (the hinge, the rounded hinge, alpha), and `sum alpha_i
#: phi_i psi_i'` in two halves, where alpha_i is `bound_i` times the rounded hinge's slope.
Measure = Callable[[Array, float], tuple[Array, Array]]
#: `curvature(W, width)` is `sum bound_i phi_i phi_i'` over the rows in the rounded corner.
Curvature = Callable[[Array, float], Array]


def inner(a: Array, b: Array) -> float:
    """The inner product of two matrices in halves."""
    half = a.shape[1] // 2
    return float(np.einsum("ij,ij->", a[:, :half], b[:, half:]))


@dataclass(frozen=True)
class _Point:
    W: Array
    gradient: Array
    rounded: float
    primal: float
    dual: float


class SmoothedHinge:
    """Keeps its point, so a second `solve` is a warm start.

    `directions` is roughly how many dimensions the psi_i span. `history` is L-BFGS's memory.
    """

    def __init__(self, shape: tuple[int, int], directions: float, history: int) -> None:
        self.W, self.directions, self.history = np.zeros(shape), directions, history
        self.width, self.gain = 1.0, np.inf

    def solve(
        self, measure: Measure, curvature: Curvature, tol: float, max_iter: int, report: Report
    ) -> Solution:
        """Solve in at most `max_iter` steps; the weights are then the first half of `W`."""
        self.measure, self.width = measure, min(1.0, 9 * self.width)
        best = point = self._at(self.W)
        dual, status, n_iter = max(point.dual, 0.0), "max_iter", 0
        pairs: list[tuple[Array, Array, float]] = []
        factor, age = None, 0
        while best.primal - dual > tol * best.primal and n_iter < max_iter:
            share = 1 - dual / best.primal
            report(share_done(share, 1.0, tol), f"gap {share:.1e}")
            if factor is None or age >= 30:
                matrix = curvature(point.W, self.width) / (self.width * self.directions)
                factor, age = Cholesky(matrix, 1 + 1e-12 * matrix.trace()), 0
            direction = _direction(point.gradient, pairs, factor)
            moved = self._search(point, direction)
            n_iter, age = n_iter + 1, age + 1
            if moved is not None:
                step, change = moved.W - point.W, moved.gradient - point.gradient
                if (product := inner(step, change)) > 0:
                    pairs = [*pairs, (step, change, product)][-self.history :]
                point = moved
            best, dual = min(best, point, key=lambda p: p.primal), max(dual, point.dual)
            if moved is None and self.width < 1e-9:
                status = "stalled"
                break
            if moved is None or self._too_round(point, tol):
                self.width /= 3
                point, pairs, factor = self._at(point.W), [], None
        self.W = best.W
        status = "optimal" if best.primal - dual <= tol * best.primal else status
        return Solution(best.primal, max(best.primal - dual, 0.0), status, n_iter, "smoothed hinge")

    def _too_round(self, point: _Point, tol: float) -> bool:
        """Whether the rounding alone keeps the gap open, and little else is left to gain."""
        rounding = point.primal - point.dual - 0.5 * inner(point.gradient, point.gradient)
        return rounding > 0.7 * tol * point.primal and self.gain < 0.01 * rounding

    def _at(self, W: Array) -> _Point:
        sums, pull = self.measure(W, self.width)
        loss, rounded, alpha = sums.tolist()
        size = 0.5 * inner(W, W)
        return _Point(W, W - pull, size + rounded, size + loss, alpha - 0.5 * inner(pull, pull))

    def _search(self, point: _Point, direction: Array) -> _Point | None:
        """Backtrack to a lower point; None if rounding errors leave none."""
        slope, length = inner(point.gradient, direction), 1.0
        self.gain = -slope
        for _ in range(30 if slope < 0 else 0):
            trial = self._at(point.W + length * direction)
            rise = trial.rounded - point.rounded
            if rise <= 1e-4 * length * slope:
                return trial
            length *= float(np.clip(-0.5 * slope * length / (rise - slope * length), 0.05, 0.5))
        return None


def _direction(gradient: Array, pairs: list[tuple[Array, Array, float]], factor: Cholesky) -> Array:
    """The two loops of L-BFGS around the preconditioner."""
    direction, shares = -gradient, []
    for step, change, product in reversed(pairs):
        shares.append(inner(step, direction) / product)
        direction -= shares[-1] * change
    direction = factor.solve(direction)
    if pairs:
        _, change, product = pairs[-1]
        direction *= product / inner(change, factor.solve(change))
    for (step, change, product), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - inner(change, direction) / product) * step
    return direction
