"""The grouped program on explicit features, which keeps W itself."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import require, row_blocks, spans
from anymargin._runtime.points import row_products
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.grouped import GroupedBase
from anymargin.solvers.pool import Oracle, extremes, optimise_sample
from anymargin.solvers.solution import Solution
from anymargin.solvers.working_set import WORK_PER_CALL, share_done

_DENSE_LIMIT = 20_000_000


class LinearGroupedSolver(GroupedBase):
    """Block coordinate ascent at O(non-zeros) a step.

    W, features by coordinates, is a plain array while that is small. Otherwise it is a hash table
    of the entries that some step has touched.
    """

    def __init__(
        self, X: Matrix, width: int, oracle: Oracle, resources: Resources, seed: int = 0
    ) -> None:
        super().__init__(X.shape[0], width, oracle, resources, seed)
        self.X = sp.csr_array(X, dtype=np.float64)
        self.rows = self.X.indptr.astype(np.int64), self.X.indices.astype(np.int32), self.X.data + 0
        self.diagonal = row_products(self.X, self.X)
        entries = X.shape[1] * width
        self.hashed = entries > min(_DENSE_LIMIT, resources.memory / 16) and sp.issparse(X)

    def solve(self, bound: Array, tol: float, max_iter: int) -> Solution:
        """Solve for these bounds, starting from the last solution."""
        self._set_bound(bound)
        self._store(self.X.T @ self.pool.coefficients())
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
                awake = everything
                continue
            n_iter += 1
            self._extend(found, worst)
            awake = awake[(self.worst[awake] > -worst) | (self.violation[awake] > 0)]
            self._sweep(np.flatnonzero(np.diff(self.pool.starts)), max(0.5 * tol, 0.2 * worst))
        return self._solution("optimal" if worst <= tol else "max_iter", n_iter, "primal weights")

    def weights(self) -> Matrix:
        """W, features by coordinates."""
        shape = (self.X.shape[1], self.width)
        if not self.hashed:
            return self.values.reshape(shape)
        used = np.flatnonzero(np.abs(self.values) > 1e-14)
        return sp.csr_array((self.values[used], np.divmod(self.keys[used], self.width)), shape)

    def _store(self, W: Matrix, spare: int = 0) -> None:
        if not self.hashed:
            self.keys, self.values = np.empty(0, np.int64), W.toarray(order="C").reshape(-1)
            self.room = np.array([2**62])
            return
        W = W.tocoo()
        size = 1 << int(3 * (W.nnz + spare) + 2**16).bit_length()
        require(16 * size, self.resources.memory, "The weights", "use fewer features")
        self.keys, self.values = np.full(size, -1), np.zeros(size)
        self.room = np.array([int(0.7 * size)])
        keys = W.row.astype(np.int64) * self.width + W.col
        _insert(self.keys, self.values, self.room, keys, W.data)

    def _scan(self, samples: Array, margin: float) -> list[Any]:
        W = self.weights()

        def examine(block: slice) -> Any:
            F = self.X[samples[block]] @ W
            return self._examine(samples[block], F.toarray() if self.hashed else F, margin)

        threads = self.resources.threads
        blocks = row_blocks(len(samples), 32 * self.width * threads, self.resources.memory)
        if len(blocks) < threads and len(samples) > 2000:
            blocks = spans(len(samples), -(-len(samples) // threads))
        return parallel_map(examine, blocks, threads)

    def _sweep(self, samples: Array, tol: float) -> None:
        """Passes in random order, each over the samples that the last one found worth a step."""
        pool, violation = self.pool.arrays(), np.zeros(self.size)
        step = max(1, WORK_PER_CALL * self.size // (100 * (self.X.nnz + self.size)))
        for _ in range(50):
            order = self.rng.permutation(samples)
            while len(order):
                table = self.keys, self.values, self.room, self.width
                part = order[:step]
                done = _pass(pool, part, self.rows, self.diagonal, table, tol, violation)
                if done < len(part):
                    self._store(self.weights(), spare=len(self.keys) // 2)
                order = order[done:]
            if violation[samples].max(initial=0) <= tol:
                return
            samples = samples[violation[samples] > 0.1 * tol]


@compiled
def _slot(keys: Array, key: int) -> int:
    """Where `key` is, or would go. Without keys the table is a plain array."""
    if keys.size == 0:
        return key
    mask = keys.size - 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 24) & mask
    while keys[slot] != key and keys[slot] >= 0:
        slot = (slot + 1) & mask
    return slot


@compiled
def _add(keys: Array, values: Array, room: Array, key: int, value: float) -> None:
    slot = _slot(keys, key)
    if keys.size and keys[slot] < 0:
        keys[slot] = key
        room[0] -= 1
    values[slot] += value


@compiled
def _insert(keys: Array, values: Array, room: Array, new_keys: Array, new_values: Array) -> None:
    for k in range(new_keys.size):
        _add(keys, values, room, new_keys[k], new_values[k])


@compiled
def _pass(
    pool: Any, order: Array, X: Any, diagonal: Array, table: Any, tol: float, violation: Array
) -> int:
    """One step for each sample. Returns how many were done before the table filled up."""
    starts, read, write = pool[0], pool[5], pool[6]
    indptr, features, entries = X
    keys, values, room, width = table
    f, change, seen = np.zeros(width), np.zeros(width), np.full(width, -1)
    touched = np.empty(width, np.int64)
    for position in range(order.size):
        i = order[position]
        count = 0
        for k in range(read[0][starts[i]], read[0][starts[i + 1]]):
            c = read[1][k]
            if seen[c] != position:
                seen[c], touched[count], f[c] = position, c, 0.0
                count += 1
        for p in range(indptr[i], indptr[i + 1]):
            for c in touched[:count]:
                f[c] += entries[p] * values[_slot(keys, features[p] * width + c)]
        highest, lowest = extremes(pool, i, f)
        violation[i] = highest - lowest
        if violation[i] <= 0.2 * tol:
            continue
        first, last = write[0][starts[i]], write[0][starts[i + 1]]
        if room[0] < (last - first) * (indptr[i + 1] - indptr[i]):
            return position
        optimise_sample(pool, i, diagonal[i], 0.1 * tol, change)
        for k in range(first, last):
            c = write[1][k]
            if change[c] != 0:
                for p in range(indptr[i], indptr[i + 1]):
                    _add(keys, values, room, features[p] * width + c, change[c] * entries[p])
                change[c] = 0.0
    return order.size
