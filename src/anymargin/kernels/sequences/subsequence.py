"""The gap-weighted subsequence kernel, by dynamic programming."""

from typing import Any, Self

import numpy as np

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.compiled import compiled
from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map, usable_cores
from anymargin._runtime.types import Array, Points
from anymargin.kernels.sequences.strings import StringKernel, code_points

#: Queries that go through the recursion side by side, so that it vectorises.
_LANES = 16


@storable
class Subsequence(StringKernel):
    """Common subsequences of length k, each occurrence weighted by decay ** (letters spanned).

    A pair costs k times the product of the two lengths, so this suits short strings.

    Parameters
    ----------
    k : int
        The length of the subsequences.
    decay : float
        Above 0 and at most 1. Small values count only nearly contiguous occurrences.
    tidy : "auto" or bool
        As in `Spectrum`.
    """

    def __init__(self, k: int = 3, decay: float = 0.5, tidy: bool | str = "auto") -> None:
        self.k = k
        self.decay = decay
        self.tidy = tidy

    def fit(self, X: Points) -> Self:
        whole(self.k, "k")
        if positive(self.decay, "decay") > 1:
            raise ValueError(f"decay must be at most 1, not {self.decay!r}.")
        return super().fit(X)

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return object_array(self._strings(X))

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = np.zeros((len(references), len(queries)))
        rows, (letters, starts) = code_points(references), code_points(queries)
        lengths = np.diff(starts)
        order = np.argsort(-lengths, kind="stable")
        while order.size:
            longest = lengths[order[0]]
            group = order[:_LANES][2 * lengths[order[:_LANES]] >= longest]
            lanes = np.full((longest, len(group)), -1, np.int64)
            for lane, query in enumerate(group):
                lanes[: lengths[query], lane] = letters[starts[query] : starts[query + 1]]
            out[:, group] = _against_lanes(*rows, lanes, int(self.k), float(self.decay))
            order = order[len(group) :]
        if not (out <= np.finfo(dtype).max).all():
            raise ValueError(f"{self!r} overflows on these strings. Lower k or decay.")
        return out.astype(dtype, copy=False)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        def square(string: str) -> float:
            return float(self.tile([string], [string], np.float64)[0, 0])

        return np.array(parallel_map(square, self._strings(X), usable_cores()), np.float64)


@compiled
def _against_lanes(letters: Array, starts: Array, lanes: Array, k: int, decay: float) -> Array:
    length, width = lanes.shape
    out = np.zeros((starts.size - 1, width))
    flat = lanes.reshape(-1)
    # prefix[l, j]: common subsequences of length l in the row so far and the first j letters of
    # a lane, each weighted from its start to the end of both.
    prefix = np.empty((k, (length + 1) * width))
    run = np.zeros((length + 1) * width)
    ending = np.empty(length * width)
    for row in range(out.shape[0]):
        prefix[0], prefix[1:], ending[:] = 1.0, 0.0, 0.0
        for letter in letters[starts[row] : starts[row + 1]]:
            last = prefix[k - 1]
            for p in range(flat.size):
                ending[p] += last[p] * (flat[p] == letter)
            for level in range(k - 1, 0, -1):
                shorter, longer, ahead = prefix[level - 1], prefix[level, width:], run[width:]
                for p in range(flat.size):
                    value = decay * (run[p] + decay * shorter[p] * (flat[p] == letter))
                    # Subnormal numbers are very slow, and too small to matter.
                    ahead[p] = value if value > 1e-290 else 0.0
                for p in range(flat.size):
                    value = decay * longer[p] + ahead[p]
                    longer[p] = value if value > 1e-290 else 0.0
        for p in range(flat.size):
            out[row, p % width] += decay * decay * ending[p]
    return out
