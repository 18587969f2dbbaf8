"""The kernel cache: the Gram matrix of a changing set of rows, inside the memory budget."""

from typing import Any

import numpy as np

from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array

#: Matrix entries that one call of a compiled loop may touch before Python looks for Ctrl-C.
WORK_PER_CALL = 300_000_000


def tile_precision(matrix: TiledMatrix, tol: float) -> Any:
    """float32 where it pays and can reach `tol`, else float64."""
    diagonal = np.abs(matrix.diagonal())
    in_range = 1e-12 < diagonal.max() < 1e12
    return np.float32 if tol >= 1e-4 and matrix.shape[0] > 256 and in_range else np.float64


_BLOCK = 1280
# A gigabyte in float32. More would save few rounds, and take memory that nobody asked us to use.
_MOST_HELD = 16_000


def block_size(matrix: TiledMatrix) -> int | None:
    """The size of a fresh block for each round, if entries are cheaper to compute than to keep."""
    return _BLOCK if matrix.shape[0] > 2 * _BLOCK and matrix.cheap else None


def block_patience(size: int) -> float:
    """The rounds after which small blocks are too slow, because the problem is ill-conditioned."""
    return 40 + 8 * size / _BLOCK


class WorkingSet:
    """Holds `Q[members][:, members]` in the top left corner of `values`.

    `slots[i]` is the place of row i among the members, or -1. `extra` is the number of other
    values that the solver keeps for each member, and `limit` caps their number.
    """

    def __init__(
        self,
        Q: TiledMatrix,
        dtype: Any,
        resources: Resources,
        extra: int = 0,
        limit: int | None = None,
    ) -> None:
        self.Q, self.threads = Q, resources.threads
        entries = 0.8 * resources.memory / np.dtype(dtype).itemsize
        fitting = int(np.sqrt(entries + extra**2 / 4) - extra / 2)
        self.capacity = min(Q.shape[0], max(fitting, 16), limit or _MOST_HELD)
        self.slots = np.full(Q.shape[0], -1)
        self.members = np.empty(0, np.intp)
        # Pages are touched only as rows arrive. Rows a multiple of 4 kB apart would collide in
        # the processor's cache.
        self.values = np.empty((self.capacity, (self.capacity // 32) * 32 + 48), dtype)

    def __len__(self) -> int:
        return len(self.members)

    def pick(self, violation: Array, floor: float, rng: np.random.Generator) -> Array:
        """The worst violators among the other rows: enough to grow the set by a half."""
        candidates = np.flatnonzero((violation > floor) & (self.slots < 0))
        room = self.capacity - len(self)
        count = min(
            max(384, len(self) // 2, min(self.capacity // 16, 1000)), max(room, self.capacity // 2)
        )
        if len(candidates) > count:
            candidates = rng.permutation(candidates)  # Ties must not favour the first rows.
            candidates = candidates[np.argpartition(-violation[candidates], count)[:count]]
        return np.sort(candidates)

    def next_block(
        self, violation: Array, movable: Array, clusters: Array | None, rng: np.random.Generator
    ) -> None:
        """Hold the most urgent of the movable rows and no others, by whole clusters if any."""
        rows = np.flatnonzero(movable)
        if len(rows) > self.capacity:
            urgency = violation[rows] + 1e-9 * rng.random(len(rows))
            if clusters is not None:
                cluster = clusters[rows]
                mean = np.bincount(cluster, urgency**2) / np.maximum(np.bincount(cluster), 1)
                outliers = urgency > max(0.8 * urgency.max(), 3 * np.sqrt(mean.max()))
                urgency = np.argsort(np.argsort(mean))[cluster] + 0.5 * urgency / urgency.max()
                urgency[outliers] = np.inf
            rows = np.sort(rows[np.argpartition(-urgency, self.capacity)[: self.capacity]])
        self.slots[self.members] = -1
        self.members = rows
        self.slots[rows] = np.arange(len(rows))
        side = (rows, self.slots[rows])
        self.Q.fill(self.values, side, side, self.threads, mirror=True)

    def admit(self, rows: Array, idle: Array, usefulness: Array) -> Array:
        """Add `rows`, and return their slots.

        They replace the members marked `idle` first, then take new room, and when that is used
        up replace the members of least `usefulness`.
        """
        size = len(self)
        room = self.capacity - size
        replaced = min(len(rows), max(int(idle.sum()), len(rows) - room))
        reused = np.sort(np.lexsort((usefulness, ~idle))[:replaced])
        slots = np.concatenate([reused, np.arange(size, size + len(rows) - replaced)])
        self.slots[self.members[reused]] = -1
        kept = np.flatnonzero(self.slots[self.members] >= 0)
        self.members = np.concatenate([self.members, rows[replaced:]])
        self.members[reused] = rows[:replaced]
        self.slots[rows] = slots
        new = (rows, slots)
        self.Q.fill(self.values, new, (self.members[kept], kept), self.threads, mirror=True)
        self.Q.fill(self.values, new, new, self.threads, mirror=True)
        return slots


def share_done(violation: float, first: float, tol: float) -> float:
    """Progress of a solver whose violation falls geometrically from `first` to `tol`."""
    if violation <= tol or first <= tol:
        return 1.0
    return float(np.clip(np.log(first / violation) / np.log(first / tol), 0, 1))


def shuffled(rows: Array, runs: int, rng: np.random.Generator) -> Array:
    """A random order of at least that many `runs` of neighbours, which share cache lines."""
    run = int(np.clip(len(rows) // runs, 1, 8))
    order = (run * rng.permutation(-(-len(rows) // run))[:, None] + np.arange(run)).ravel()
    return rows[order[order < len(rows)]]


def spot_checks(rows: Array, rng: np.random.Generator) -> Array:
    """The rows on which float32 results are compared with float64 ones before they are trusted."""
    return rows if len(rows) <= 300 else np.sort(rng.choice(rows, 300, replace=False))
