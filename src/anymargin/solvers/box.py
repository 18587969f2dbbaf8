"""The box-constrained quadratic program over a lazy matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array
from anymargin.solvers.descent import descend, violations
from anymargin.solvers.solution import IndefiniteError
from anymargin.solvers.working_set import (
    WorkingSet,
    block_patience,
    block_size,
    share_done,
    spot_checks,
    tile_precision,
)


@dataclass(frozen=True)
class BoxResult:
    """A point in the box, its float64 gradient, and how the solver got there."""

    alpha: Array
    gradient: Array
    n_iter: int
    status: str


class BoxSolver:
    """Minimise `0.5 a'(Q + diag(ridge))a - linear'a` over `lower <= a <= upper`.

    Q is symmetric positive semidefinite. A working set of support vectors and worst violators
    has its matrix held, and is solved a little better than the other rows deserve; those are
    brought up to date once a round, except the ones far inside their bound (shrinking). It stops
    when no projected gradient exceeds `tol`. Float32 tiles are spot-checked against float64 ones,
    and if they differ by a twentieth of `tol` the gradient is recomputed in float64.

    Where entries are cheaper to compute than to keep, each round takes a fresh small block
    instead. `clusters` numbers sets of rows that are coupled much more to each other than to the
    rest; blocks then follow them, which halves the rounds.

    The solver keeps its point and its cache, so a second `solve` is a warm start.
    """

    def __init__(
        self, Q: TiledMatrix, resources: Resources, seed: int = 0, clusters: Array | None = None
    ) -> None:
        self.Q, self.resources = Q, resources
        self.rng = np.random.default_rng(seed)
        self.size, self.clusters = Q.shape[0], clusters
        self.block = block_size(Q)
        self.diagonal = Q.diagonal()
        if self.diagonal.min() < -1e-9 * np.abs(self.diagonal).max():
            row = int(self.diagonal.argmin())
            raise IndefiniteError(f"row {row} has the self-similarity {self.diagonal[row]:.3g}")
        self.alpha = np.zeros(self.size)
        self.product = np.zeros(self.size)  # Q @ alpha
        self.held: WorkingSet | None = None

    def solve(
        self,
        linear: Any,
        lower: Any,
        upper: Any,
        tol: float,
        max_iter: int,
        start: Array | None = None,
        ridge: Any = None,
    ) -> BoxResult:
        """Solve from `start`, or from where the last call ended. Scalars are broadcast."""
        self.linear, self.lower, self.upper, self.ridge = (
            np.array(np.broadcast_to(values, self.size), dtype=np.float64)
            for values in (linear, lower, upper, 0.0 if ridge is None else ridge)
        )
        held = self._cache(tile_precision(self.Q, tol))
        max_iter *= max(1, self.size // (10 * held.capacity))  # A round sees few of many rows.
        everything = np.arange(self.size)
        point = np.clip(self.alpha if start is None else start, self.lower, self.upper)
        self._move(everything, point, everything, held.values.dtype)
        awake = np.ones(self.size, bool)
        first, checks, status, n_iter = None, 0, "max_iter", 0
        while True:
            violation = self._violations() * awake
            worst = float(violation.max())
            first = first or worst
            self.resources.report(share_done(worst, first, tol), f"violation {worst:.1e}")
            if worst <= tol or n_iter >= max_iter:
                self._recompute(awake, held, tol)
                awake[:] = True
                violation = self._violations()
                worst = float(violation.max())
                if worst <= tol or n_iter >= max_iter:
                    status = "optimal" if worst <= tol else "max_iter"
                    break
                checks += 1
                if checks >= 4 and held.values.dtype == np.float32:
                    held, checks = self._cache(np.float64), 0  # Rounding keeps undoing the work.
                elif checks >= 12:
                    status = "stalled"
                    break
            n_iter += 1
            if self.block and n_iter > block_patience(self.size):
                self.block = self.held = None
                held = self._cache(np.float32)
            self._round(held, violation, awake, worst, tol)
        return BoxResult(self.alpha.copy(), self._gradient(), n_iter, status)

    def _cache(self, dtype: Any) -> WorkingSet:
        if self.held is None or self.held.values.itemsize < np.dtype(dtype).itemsize:
            self.held = None  # Free the old one first.
            self.block = self.block if dtype == np.float32 else None
            self.held = WorkingSet(self.Q, dtype, self.resources, limit=self.block)
        return self.held

    def _gradient(self) -> Array:
        return self.product + self.ridge * self.alpha - self.linear

    def _violations(self) -> Array:
        return violations(self.alpha, self._gradient(), self.lower, self.upper)

    def _clearance(self) -> Array:
        """How firmly each variable is pressed against a bound; zero or less if it is not."""
        gradient = self._gradient()
        at_lower = np.where(self.alpha <= self.lower, gradient, 0)
        return np.maximum(at_lower, np.where(self.alpha >= self.upper, -gradient, 0))

    def _round(
        self, held: WorkingSet, violation: Array, awake: Array, worst: float, tol: float
    ) -> None:
        clearance = self._clearance()
        if self.block:
            held.next_block(violation, awake & (clearance <= 0), self.clusters, self.rng)
        elif len(new := held.pick(violation, 0.5 * tol, self.rng)):
            members = held.members
            held.admit(new, clearance[members] > worst, (violation - clearance)[members])
        members = held.members
        awake &= (clearance < max(2 * worst, 10 * tol)) | (held.slots >= 0)
        alpha, gradient = self.alpha[members], self._gradient()[members]
        before, ridge = gradient.copy(), self.ridge[members]
        waiting = float(violation[held.slots < 0].max(initial=0))
        share = 0.01 * worst if self.block else max(0.25 * waiting, 0.02 * worst)
        target = max(0.6 * tol, share if len(held) < self.size else 0)
        descend(
            held.values, ridge, alpha, gradient, self.lower[members], self.upper[members], target
        )
        step = alpha - self.alpha[members]
        if not np.isfinite(step).all():
            raise ValueError("The problem is unbounded: its constraints cannot all be met.")
        self._check_curvature(members, step, gradient - before)
        self.product[members] += gradient - before - ridge * step
        self._move(members, alpha, np.flatnonzero(awake & (held.slots < 0)), held.values.dtype)

    def _check_curvature(self, rows: Array, step: Array, change: Array) -> None:
        curvature = step @ change
        if curvature < -1e-5 * (np.abs(step) @ np.sqrt(np.abs(self.diagonal[rows]))) ** 2:
            raise IndefiniteError(f"a step of the solver has the squared length {curvature:.3g}")

    def _move(self, rows: Array, values: Array, targets: Array, dtype: Any) -> None:
        """Set `alpha[rows]`, and update the product on `targets`."""
        step = values - self.alpha[rows]
        moved = np.flatnonzero(step)
        self.alpha[rows] = values
        if len(moved) and len(targets):
            threads = self.resources.threads
            self.product[targets] += self.Q.combine(
                rows[moved], step[moved], targets, dtype, threads
            )

    def _recompute(self, awake: Array, held: WorkingSet, tol: float) -> None:
        """Bring the product up to date on all rows, and in float64 if rounding could matter."""
        support = np.flatnonzero(self.alpha)
        weights, threads = self.alpha[support], self.resources.threads
        dtype = held.values.dtype
        asleep = np.flatnonzero(~awake)
        if len(asleep):
            self.product[asleep] = self.Q.combine(support, weights, asleep, dtype, threads)
        if dtype == np.float32:
            near = self._clearance() < 0.02 * np.abs(self.linear).max()
            rows = np.flatnonzero(near | (self.alpha != 0))
            some = spot_checks(rows, self.rng)
            exact = self.Q.combine(support, weights, some, np.float64, threads)
            error = np.abs(exact - self.product[some]).max(initial=0)
            if error > 0.002 * np.abs(self.linear).max():  # No clearance can be trusted.
                rows = np.arange(self.size)
            if error > 0.05 * tol:
                some, exact = rows, self.Q.combine(support, weights, rows, np.float64, threads)
            self.product[some] = exact
        self._check_curvature(support, weights, self.product[support])
