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

# Steps between preconditioners, and the progress, as a share of the rounding, that counts as none.
_REFRESH, _SETTLED = 30, 0.03


def inner(a: Array, b: Array) -> float:
    """The inner product of two matrices in halves."""
    half = a.shape[1] // 2
    return float(np.einsum("ij,ij->", a[:, :half], b[:, half:]))


@dataclass(frozen=True)
class _Dual:
    """A feasible alpha, known by its sum and by the weights that it gives."""

    total: float
    pull: Array

    @property
    def value(self) -> float:
        return self.total - 0.5 * inner(self.pull, self.pull)

    def mixed(self, other: "_Dual") -> "_Dual":
        """The best point between the two. Mixing cancels much of the gradients' noise."""
        rise, move = other.total - self.total, other.pull - self.pull
        share = np.clip((rise - inner(self.pull, move)) / max(inner(move, move), 1e-100), 0, 1)
        return _Dual(self.total + float(share) * rise, self.pull + share * move)


@dataclass(frozen=True)
class _Point:
    """Weights, with the rounded objective's value and gradient.

    `rounding` is the gap that would be left if that gradient were zero.
    """

    W: Array
    rounded: float
    gradient: Array
    rounding: float


class SmoothedHinge:
    """Keeps its point, so a second `solve` is a warm start.

    `directions` is roughly how many dimensions the psi_i span. `history` is L-BFGS's memory.
    """

    def __init__(self, shape: tuple[int, int], directions: float, history: int) -> None:
        self.W, self.directions, self.history = np.zeros(shape), directions, history
        self.width = 1.0

    def solve(
        self, measure: Measure, curvature: Curvature, tol: float, max_iter: int, report: Report
    ) -> Solution:
        """Solve in at most `max_iter` steps; the weights are then the first half of `W`."""
        self.measure, self.width = measure, min(1.0, 9 * self.width)
        self.primal, self.dual = np.inf, _Dual(0.0, np.zeros_like(self.W))
        point, status, n_iter = self._at(self.W), "max_iter", 0
        pairs: list[tuple[Array, Array, float]] = []
        values: list[float] = []  # Of the rounded objective, at this width.
        while self._gap > tol * self.primal and n_iter < max_iter:
            share = self._gap / self.primal
            report(share_done(share, 1.0, tol), f"gap {share:.1e}")
            if len(values) % _REFRESH == 0:
                matrix = curvature(point.W, self.width) / (self.width * self.directions)
                factor = Cholesky(matrix, 1 + 1e-12 * matrix.trace())
            values.append(point.rounded)
            moved = self._search(point, _direction(point.gradient, pairs, factor))
            n_iter += 1
            if moved is None and self.width < 1e-9:
                status = "stalled"
                break
            if moved is not None:
                step, change = moved.W - point.W, moved.gradient - point.gradient
                if (product := inner(step, change)) > 0:
                    pairs = [*pairs, (step, change, product)][-self.history :]
                point = moved
            # Sharpen the corner once it is what keeps the gap open, and little else is gained.
            excess = point.rounding / (0.5 * tol * self.primal)
            settled = values[-4:][0] - point.rounded < _SETTLED * point.rounding and len(values) > 3
            if moved is None or (excess > 1.3 and settled):
                self.width /= 3 if moved is None else min(3, np.sqrt(2 * excess))
                point, pairs, values = self._at(point.W), [], []
        status = "optimal" if self._gap <= tol * self.primal else status
        return Solution(self.primal, self._gap, status, n_iter, "smoothed hinge")

    @property
    def _gap(self) -> float:
        return max(self.primal - self.dual.value, 0.0)

    def _at(self, W: Array) -> _Point:
        """One pass over the rows, which may improve either bound."""
        sums, pull = self.measure(W, self.width)
        loss, rounded, total = sums.tolist()
        size = 0.5 * inner(W, W)
        if size + loss < self.primal:
            self.W, self.primal = W, size + loss
        self.dual = self.dual.mixed(_Dual(total, pull))
        return _Point(W, size + rounded, W - pull, loss - total + inner(W, pull))

    def _search(self, point: _Point, direction: Array) -> _Point | None:
        """Backtrack to a lower point; None if rounding errors leave none."""
        slope, length = inner(point.gradient, direction), 1.0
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
