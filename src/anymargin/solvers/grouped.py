"""Margins against constraints that an oracle generates, with one slack for each sample.

    minimise  0.5 ||W||^2 + sum_i bound_i * max(0, max_a loss_a - read_a . W phi(x_i))

The dual has a variable for each generated constraint, and those of a sample share its bound.
Both solvers stop when, for every sample, the largest gradient over *all* its constraints exceeds
the smallest one in use by at most `tol`.
"""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import row_blocks
from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.descent import OVERSHOOT
from anymargin.solvers.pool import Constraints, Oracle, Pool, extremes, optimise_sample
from anymargin.solvers.solution import IndefiniteError, Solution
from anymargin.solvers.working_set import (
    WORK_PER_CALL,
    WorkingSet,
    share_done,
    spot_checks,
    tile_precision,
)


class GroupedBase:
    """The pool, and what the oracle last said of each sample."""

    def __init__(self, size: int, width: int, oracle: Oracle, resources: Resources, seed: int):
        self.size, self.width, self.oracle, self.resources = size, width, oracle, resources
        self.rng = np.random.default_rng(seed)
        self.pool = Pool(np.zeros(size), width)
        self.worst = np.zeros(size)  # The largest gradient; negative if all margins are met.
        self.violation = np.zeros(size)

    def _set_bound(self, bound: Array) -> None:
        """Scale each sample's variables into its new bound, if they exceed it."""
        used = self.pool.totals(self.pool.alpha)
        self.pool.alpha *= np.minimum(1, bound / np.maximum(used, 1e-300))[self.pool.sample]
        self.pool.bound = np.array(bound, dtype=np.float64)

    def _examine(self, samples: Array, F: Array, margin: float) -> Constraints:
        """Measure the samples, and ask for constraints that beat their pooled ones by `margin`."""
        highest, lowest = self.pool.measure(samples, F)
        self.worst[samples], found = self.oracle(samples, F, highest + margin)
        self.violation[samples] = np.maximum(np.maximum(self.worst[samples], highest) - lowest, 0)
        return found

    def _extend(self, found: list[Constraints], slack: float) -> None:
        """Add constraints, and drop unused ones that are `slack` below their sample's worst."""
        pool = self.pool
        close = pool.gradient > np.maximum(self.worst, 0)[pool.sample] - slack
        pool.update(found, (pool.alpha > 0) | close)

    def _solution(self, status: str, n_iter: int, solver: str) -> Solution:
        pool = self.pool
        squared_norm = float(pool.alpha @ (pool.loss - pool.gradient))
        if squared_norm < -1e-6 * float(pool.alpha @ pool.loss):
            raise IndefiniteError(f"the weights have the squared length {squared_norm:.3g}")
        penalty = float(pool.bound @ np.maximum(self.worst, 0))
        gap = max(penalty - float(pool.alpha @ pool.gradient), 0.0)
        return Solution(0.5 * squared_norm + penalty, gap, status, n_iter, solver)


class GroupedSolver(GroupedBase):
    """The kernel form: block coordinate ascent on a working set whose Gram matrix is held.

    Other samples are examined once a round, and those with room to spare only at the end. The
    solver keeps its state, so a second `solve` with another bound is a warm start.
    """

    def __init__(
        self, K: TiledMatrix, width: int, oracle: Oracle, resources: Resources, seed: int = 0
    ) -> None:
        super().__init__(K.shape[0], width, oracle, resources, seed)
        self.K = K
        if K.diagonal().min() < 0:
            raise IndefiniteError(f"row {K.diagonal().argmin()} has a negative self-similarity")
        self.held: WorkingSet | None = None

    def solve(self, bound: Array, tol: float, max_iter: int) -> Solution:
        """Solve for these bounds; the coefficients are then `pool.coefficients()`."""
        self._set_bound(bound)
        held = self._cache(tile_precision(self.K, tol))
        awake = np.ones(self.size, bool)
        self._scan(np.arange(self.size), held.values.dtype)
        first = float(self.violation.max())
        checks, n_iter = 0, 0
        while True:
            worst = float(self.violation[awake].max())
            self.resources.report(share_done(worst, first, tol), f"violation {worst:.1e}")
            if worst <= tol or n_iter >= max_iter:
                self._scan(np.flatnonzero(~awake), held.values.dtype)
                awake[:] = True
                if held.values.dtype == np.float32 and (
                    self.violation.max() <= tol or n_iter >= max_iter
                ):
                    self._verify(np.flatnonzero(self.worst > -0.02 * first), tol)
                    checks += 1
                worst = float(self.violation.max())
                if worst <= tol or n_iter >= max_iter:
                    break
                if checks == 3:  # Rounding keeps undoing the work.
                    held = self._cache(np.float64)
            n_iter += 1
            self._round(held, worst, tol)
            awake &= (self.worst > -worst) | (held.slots >= 0) | (self.violation > 0)
            self._scan(np.flatnonzero(awake & (held.slots < 0)), held.values.dtype)
        return self._solution("optimal" if worst <= tol else "max_iter", n_iter, "working set")

    def _cache(self, dtype: Any) -> WorkingSet:
        if self.held is None or self.held.values.itemsize < np.dtype(dtype).itemsize:
            self.held = None  # Free the old one first.
            self.held = WorkingSet(self.K, dtype, self.resources, extra=self.width)
            self.scores = np.zeros((self.width, self.held.values.shape[1]), dtype)
        return self.held

    def _predictions(self, samples: Array, dtype: Any) -> Any:
        """Yield (samples, their predictions), a block at a time."""
        coefficients: Matrix = self.pool.coefficients()
        support = np.flatnonzero(np.diff(coefficients.indptr))
        weights = coefficients[support]
        for block in row_blocks(len(samples), 8 * self.width, self.resources.memory // 4):
            rows = samples[block]
            yield rows, self.K.combine(support, weights, rows, dtype, self.resources.threads)

    def _scan(self, samples: Array, dtype: Any) -> None:
        assert self.held is not None
        for rows, F in self._predictions(samples, dtype):
            self._examine(rows, F, np.inf)
            slots = self.held.slots[rows]
            self.scores[:, slots[slots >= 0]] = F[slots >= 0].T

    def _verify(self, samples: Array, tol: float) -> None:
        """Examine the samples again in float64, if spot checks show that rounding could matter."""
        some = spot_checks(samples, self.rng)
        before = self.worst[some]
        self._scan(some, np.float64)
        if np.abs(self.worst[some] - before).max(initial=0) > 0.1 * tol:
            self._scan(samples, np.float64)

    def _round(self, held: WorkingSet, worst: float, tol: float) -> None:
        new = held.pick(self.violation, max(0.5 * tol, 0.2 * worst), self.rng)
        if len(new):
            members = held.members
            unused = self.pool.totals(self.pool.alpha)[members] == 0
            idle = unused & (self.worst[members] < 0)
            held.admit(new, idle, self.violation[members] - unused)
            for rows, F in self._predictions(new, held.values.dtype):
                self.scores[:, held.slots[rows]] = F.T
        members = held.members
        waiting = float(self.violation[held.slots < 0].max(initial=0))
        target = max(0.7 * tol, 0.6 * waiting, 0.02 * worst)
        blocks = row_blocks(len(members), 8 * self.width, self.resources.memory // 4)
        for remaining in range(20, -1, -1):
            found = [
                self._examine(members[b], self.scores[:, b].T.astype(np.float64), 0.2 * target)
                for b in blocks
            ]
            level = float(self.violation[members].max())
            if level <= target or not remaining:
                return
            self._extend(found, 2 * level)
            goal = max(0.7 * target, 0.3 * level)
            order = self.rng.permutation(np.flatnonzero(np.diff(self.pool.starts)[members]))
            _sweeps(self.pool.arrays(), members, order, held.values, self.scores, goal)


@compiled
def _sweeps(pool: Any, members: Array, order: Array, K: Array, scores: Array, tol: float) -> None:
    starts, read, write = pool[0], pool[5], pool[6]
    size = members.size
    f, change = np.zeros(scores.shape[0]), np.zeros(scores.shape[0])
    step = np.zeros(1, scores.dtype)
    violation = np.empty(size)
    worst, work, recent = np.inf, 0, order
    while work < WORK_PER_CALL:
        threshold = max(0.3 * worst, tol)
        worst = 0.0
        work += 500 * recent.size
        for slot in recent:
            i = members[slot]
            for k in range(read[0][starts[i]], read[0][starts[i + 1]]):
                f[read[1][k]] = scores[read[1][k], slot]
            highest, lowest = extremes(pool, i, f)
            violation[slot] = highest - lowest
            worst = max(worst, highest - lowest)
            if highest - lowest <= threshold or work > 4 * WORK_PER_CALL:
                continue
            optimise_sample(pool, i, K[slot, slot] / OVERSHOOT, 0.2 * threshold, change)
            row = K[slot]
            for k in range(write[0][starts[i]], write[0][starts[i + 1]]):
                c = write[1][k]
                if change[c] != 0:
                    step[0], change[c] = change[c], 0.0
                    weight, target = step[0], scores[c]
                    for j in range(size):
                        target[j] += weight * row[j]
                    work += size
        if worst <= tol:
            return
        # Those far from a step are left to the next call.
        recent = recent[violation[recent] > 0.1 * tol]
