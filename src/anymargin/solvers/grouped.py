"""Margins against constraints that an oracle generates, with one slack for each sample.

    minimise  0.5 ||W||^2 + sum_i bound_i * max(0, max_a loss_a - read_a . W phi(x_i))

The dual has a variable for each generated constraint, and those of a sample share its bound.
Both solvers stop when, for every sample, the largest gradient over *all* its constraints exceeds
the smallest one in use by at most `tol`.
"""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import row_blocks, spans
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.descent import OVERSHOOT
from anymargin.solvers.pool import Constraints, Oracle, Pool, optimise_sample, sample_space
from anymargin.solvers.solution import IndefiniteError, Solution
from anymargin.solvers.working_set import (
    WORK_PER_CALL,
    WorkingSet,
    share_done,
    shuffled,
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
        self.pool.alpha *= (np.minimum(bound, used) / np.maximum(used, 1e-300))[self.pool.sample]
        self.pool.bound = np.array(bound, dtype=np.float64)

    def _examine(self, samples: Array, F: Array, margin: float) -> Constraints:
        """Measure the samples, and ask for constraints that beat their pooled ones by `margin`."""
        F = np.ascontiguousarray(F, np.float64)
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
                    self._verify(0.02 * first, tol)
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
            self._examine_all(rows, F, np.inf)
            slots = self.held.slots[rows]
            self.scores[:, slots[slots >= 0]] = F[slots >= 0].T

    def _examine_all(self, samples: Array, F: Array, margin: float) -> list[Constraints]:
        threads = self.resources.threads if F.size > 50_000 else 1
        blocks = row_blocks(len(samples), 8 * self.width * threads, self.resources.memory // 4)
        if len(blocks) < threads:
            blocks = spans(len(samples), -(-len(samples) // threads))
        return parallel_map(lambda b: self._examine(samples[b], F[b], margin), blocks, threads)

    def _verify(self, clearance: float, tol: float) -> None:
        """Examine samples again in float64, if spot checks show that rounding could matter.

        Those that meet their margins by `clearance` are spared, unless it could matter to them.
        """
        samples = np.flatnonzero(self.worst > -clearance)
        some = spot_checks(samples if len(samples) else np.arange(self.size), self.rng)
        before = self.worst[some]
        self._scan(some, np.float64)
        error = np.abs(self.worst[some] - before).max()
        if error > 0.1 * tol:
            self._scan(np.arange(self.size) if error > 0.1 * clearance else samples, np.float64)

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
        for remaining in range(20, -1, -1):
            found = self._examine_all(members, self.scores[:, : len(members)].T, 0.2 * target)
            level = float(self.violation[members].max())
            if level <= target or not remaining:
                return
            self._extend(found, 2 * level)
            goal = max(0.7 * target, 0.3 * level)
            order = shuffled(np.flatnonzero(np.diff(self.pool.starts)[members]), 500, self.rng)
            _sweeps(self.pool.arrays(), members, order, held.values, self.scores, goal)


@compiled
def _flattened(pool: Any, members: Array, order: Array, stride: int) -> Any:
    """The constraints of the slots in `order`, laid out to be read straight through.

    Returns where each slot's constraints and each constraint's terms start, the constraints'
    places in the pool, and each term's place in the flat scores and its factor.
    """
    starts, (indptr, indices, values) = pool[0], pool[5]
    firsts, terms = np.zeros(order.size + 1, np.uint32), np.zeros(indptr.size, np.uint32)
    names = np.empty(indptr.size, np.uint32)
    places, factors, a, k = np.empty(indices.size, np.uint64), np.empty(indices.size), 0, 0
    for position, slot in enumerate(order):
        for name in range(starts[members[slot]], starts[members[slot] + 1]):
            for entry in range(indptr[name], indptr[name + 1]):
                places[k], factors[k] = indices[entry] * stride + slot, values[entry]
                k += 1
            names[a], terms[a + 1] = name, k
            a += 1
        firsts[position + 1] = a
    return firsts, terms, names, places, factors


@compiled
def _sweeps(pool: Any, members: Array, order: Array, K: Array, scores: Array, tol: float) -> None:
    """Step on the worst of the slots in `order`, until none is worse than `tol`."""
    starts, loss, alpha, gradient, bound, _, write = pool
    firsts, terms, names, places, factors = _flattened(pool, members, order, scores.shape[1])
    size, flat, kind, one = members.size, scores.reshape(-1), scores.dtype.type, np.uint32(1)
    change, space = np.zeros(scores.shape[0]), sample_space(starts)
    # Most visits find nothing to do, so those far from a step wait for a recheck.
    recent, count = np.arange(order.size).astype(np.uint32), order.size
    worst, work, rechecks = np.inf, 0, 2
    while work < WORK_PER_CALL:
        threshold = max(0.3 * worst, tol)
        worst, kept = 0.0, 0
        work += 200 * count
        for position in recent[:count]:
            slot = np.uint64(order[position])
            i, highest, lowest, used = np.uint64(members[slot]), 0.0, np.inf, 0.0
            for a in range(firsts[position], firsts[position + one]):
                name, k = names[a], terms[a]
                g = loss[name]
                while k < terms[a + one]:
                    g -= factors[k] * flat[places[k]]
                    k += one
                gradient[name], highest, used = g, max(highest, g), used + alpha[name]
                lowest = min(lowest, g if alpha[name] > 0 else np.inf)
            violation = highest - (min(lowest, 0.0) if used < bound[i] * (1 - 1e-12) else lowest)
            worst, recent[kept] = max(worst, violation), position
            kept += violation > 0.1 * tol
            if violation <= threshold or work > 4 * WORK_PER_CALL:
                continue
            sample = members[slot]
            optimise_sample(pool, sample, K[slot, slot] / OVERSHOOT, 0.3 * threshold, change, space)
            for entry in range(write[0][starts[sample]], write[0][starts[sample + 1]]):
                c = write[1][entry]
                if change[c] != 0:
                    weight, change[c] = kind(change[c]), 0.0
                    for j in range(size):
                        scores[c, j] += weight * K[slot, j]
                    work += size
        if worst > tol:
            count = kept
        elif count < order.size and rechecks:
            recent, count = np.arange(order.size).astype(np.uint32), order.size
            rechecks -= 1
        else:
            return
