"""The grouped program on explicit features, which keeps W itself."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import require, spans
from anymargin._runtime.points import row_products
from anymargin._runtime.resources import Resources
from anymargin._runtime.sparse import csr_arrays, product_rows
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.grouped import GroupedBase
from anymargin.solvers.pool import Oracle, extremes, optimise_sample, sample_space
from anymargin.solvers.solution import Solution
from anymargin.solvers.working_set import WORK_PER_CALL, share_done, shuffled

_DENSE_LIMIT = 20_000_000
_PASSES = 3


class LinearGroupedSolver(GroupedBase):
    """Block coordinate ascent at O(non-zeros) a step.

    A sample's *cells* are the coordinates in its pooled constraints. W, features by coordinates,
    is a plain array while that is small. Otherwise each round lays out a CSR array of the entries
    that cells can reach, and notes for each cell where they are.
    """

    def __init__(
        self, X: Matrix, width: int, oracle: Oracle, resources: Resources, seed: int = 0
    ) -> None:
        super().__init__(X.shape[0], width, oracle, resources, seed)
        self.X = sp.csr_array(X, dtype=np.float64)
        self.rows, self.diagonal = csr_arrays(self.X), row_products(self.X, self.X)
        self.features = X if isinstance(X, np.ndarray) else self.X
        large = X.shape[1] * width > min(_DENSE_LIMIT, resources.memory / 16)
        self.columns = _by_feature(self.X) if large and sp.issparse(X) else None
        self.room = np.empty(0, np.uint32), np.empty(0), np.empty(0, np.int32)

    def solve(self, bound: Array, tol: float, max_iter: int) -> Solution:
        """Solve for these bounds, starting from the last solution."""
        self._set_bound(bound)
        self.values = np.empty(0)
        self._lay_out()
        everything = awake = np.arange(self.size)
        first, n_iter = None, 0
        while True:
            found = self._scan(awake, 0.2 * tol)
            worst = float(self.violation[awake].max())
            first = first or worst
            self.resources.report(share_done(worst, first, tol), f"violation {worst:.1e}")
            if worst <= tol or n_iter >= max_iter:
                if len(awake) == self.size:
                    break
                found += self._scan(np.setdiff1d(everything, awake), 0.2 * tol)
                awake, worst = everything, float(self.violation.max())
                if worst <= tol or n_iter >= max_iter:
                    break
            n_iter += 1
            self._extend(found, min(worst, 0.1 * first))
            self._lay_out()
            awake = awake[(self.worst[awake] > -worst) | (self.violation[awake] > 0)]
            self._sweep(np.flatnonzero(np.diff(self.pool.starts)), max(0.6 * tol, 0.2 * worst))
        return self._solution("optimal" if worst <= tol else "max_iter", n_iter, "primal weights")

    def _weights(self) -> Matrix:
        """W, features by coordinates."""
        shape = (self.X.shape[1], self.width)
        if self.columns is None:
            return self.values.reshape(shape)
        return sp.csr_array((self.values, *self.pattern), shape)

    def _lay_out(self) -> None:
        starts, coordinates, coefficients = _cells(self.pool.arrays(), self.width)
        offsets = np.append(0, np.cumsum(np.diff(starts) * np.diff(self.X.indptr)))
        slots = np.empty(0, np.uint32)
        if self.columns is not None:
            budget = min(self.resources.memory, 16 * 2**31)
            require(16 * offsets[-1], budget, "The weights", "use fewer features or method='mmr'")
            if len(self.room[0]) < offsets[-1]:  # Kept between rounds: fresh pages are slow.
                size = min(2 * offsets[-1], budget // 16)
                self.room = np.empty(size, np.uint32), np.empty(size), np.empty(size, np.int32)
            slots, cells = self.room[0][: offsets[-1]], (starts, coordinates, coefficients)
            self.values, *self.pattern = _pack(self.columns, cells, offsets, self.width, self.room)
        elif not self.values.size:
            self.values = (self.X.T @ self.pool.coefficients()).toarray(order="C").reshape(-1)
        self.cells = starts, coordinates, offsets, slots

    def _scan(self, samples: Array, margin: float) -> list[Any]:
        product, threads = product_rows(self.features, self._weights()), self.resources.threads

        def examine(block: slice) -> Any:
            return self._examine(samples[block], product(samples[block]), margin)

        # Small enough for the last-level cache, and for every thread to have some.
        height = min(8e6, self.resources.memory / (16 * threads)) // (8 * self.width)
        height = min(height, max(1000, len(samples) // threads + 1))
        return parallel_map(examine, spans(len(samples), max(int(height), 1)), threads)

    def _sweep(self, samples: Array, tol: float) -> None:
        """Passes in random order, each over the samples that the last one found worth a step."""
        pool, violation = self.pool.arrays(), np.zeros(self.size)
        step = max(1, WORK_PER_CALL * self.size // (10 * self.cells[2][-1] + 1000 * self.size))
        weights, visits = (self.values, self.width), _PASSES * len(samples) + 20_000
        while visits > 0:
            order = shuffled(samples, 5000, self.rng)
            for span in spans(len(order), step):
                _pass(
                    pool, order[span], self.rows, self.diagonal, self.cells, weights, tol, violation
                )
            if violation[samples].max(initial=0) <= tol:
                return
            visits -= len(samples) + 100
            samples = samples[violation[samples] > 0.1 * tol]


def _by_feature(X: Matrix) -> tuple[Array, ...]:
    """For each feature: where its entries start, and their samples, places in those, and values."""
    order = np.argsort(X.indices, kind="stable")
    samples = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))[order]
    starts = np.append(0, np.cumsum(np.bincount(X.indices, minlength=X.shape[1])))
    return starts, samples, order - X.indptr[samples], X.data[order]


@compiled
def _cells(pool: Any, width: int) -> tuple[Array, Array, Array]:
    """Where each sample's cells start, their coordinates and their coefficients."""
    starts, _, alpha, _, _, read, write = pool
    most = min(read[1].size + write[1].size, (starts.size - 1) * width)
    coordinates, coefficients = np.empty(most, np.uint32), np.zeros(most)
    firsts, place, count = np.zeros(starts.size, np.int64), np.full(width, -1), 0
    for i in range(starts.size - 1):
        for indptr, indices, _ in (read, write):
            for k in range(indptr[starts[i]], indptr[starts[i + 1]]):
                if place[indices[k]] < firsts[i]:
                    place[indices[k]], coordinates[count] = count, indices[k]
                    count += 1
        for a in range(starts[i], starts[i + 1]):
            for k in range(write[0][a], write[0][a + 1]):
                coefficients[place[write[1][k]]] += alpha[a] * write[2][k]
        firsts[i + 1] = count
    return firsts, coordinates, coefficients


@compiled
def _pack(columns: Any, cells: Any, offsets: Array, width: int, room: Any) -> Any:
    """W's CSR values, indices and indptr. `room` takes the slots, by sample, feature and cell."""
    (starts, samples, places, entries), (firsts, coordinates, coefficients) = columns, cells
    slots, values, indices = room
    indptr, slot, count = np.zeros(starts.size, np.int32), np.full(width, -1), 0
    for feature in range(starts.size - 1):
        for p in range(starts[feature], starts[feature + 1]):
            first, last = firsts[samples[p]], firsts[samples[p] + 1]
            base = offsets[samples[p]] + places[p] * (last - first) - first
            for k in range(first, last):
                c = coordinates[k]
                if slot[c] < indptr[feature]:
                    slot[c], indices[count], values[count] = count, c, 0.0
                    count += 1
                slots[base + k] = slot[c]
                values[slot[c]] += entries[p] * coefficients[k]
        indptr[feature + 1] = count
    return values[:count], indices[:count], indptr


@compiled
def _pass(
    pool: Any,
    order: Array,
    X: Any,
    diagonal: Array,
    cells: Any,
    weights: Any,
    tol: float,
    violation: Array,
) -> None:
    """One step for each sample."""
    (indptr, features, entries), (firsts, coordinates, offsets, slots) = X, cells
    (values, width), space = weights, sample_space(pool[0])
    f, change = np.zeros(width), np.zeros(width)
    for i in order:
        start, stop, count = np.int64(indptr[i]), np.int64(indptr[i + 1]), firsts[i + 1] - firsts[i]
        for k in range(count):
            c, total, base = coordinates[firsts[i] + k], 0.0, offsets[i] + k - start * count
            for p in range(start, stop):
                slot = (
                    slots[np.uint64(base + p * count)]
                    if slots.size
                    else features[np.uint64(p)] * width + c
                )
                total += entries[np.uint64(p)] * values[np.uint64(slot)]
            f[c] = total
        highest, lowest = extremes(pool, i, f)
        violation[i] = highest - lowest
        if violation[i] <= 0.2 * tol:
            continue
        optimise_sample(pool, i, diagonal[i], 0.1 * tol, change, space)
        for k in range(count):
            c, base = coordinates[firsts[i] + k], offsets[i] + k - start * count
            step, change[c] = change[c], 0.0
            for p in range(start, stop if step else start):
                slot = (
                    slots[np.uint64(base + p * count)]
                    if slots.size
                    else features[np.uint64(p)] * width + c
                )
                values[np.uint64(slot)] += step * entries[np.uint64(p)]
