"""The compiled search for each sample's worst rivals among listed options."""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.types import Array


@compiled
def prefix_tree(vectors: Any) -> tuple[Array, Array, Array]:
    """CSR rows as chains of terms, which a row shares with the one before if they start alike.

    Sibling paths then cost one term each. Returns each term's predecessor, column and value. Term
    r is the last of row r, and the next after those is the empty sum.
    """
    starts, indices, data = vectors
    rows = starts.size - 1
    size = rows + data.size + 1
    before, chain = np.full(size, rows, np.uint32), np.full(size, rows, np.uint32)
    columns, values, count, length = np.zeros(size, np.uint32), np.zeros(size), rows + 1, 0
    for row in range(rows):
        for k in range(starts[row], starts[row + 1]):
            depth = k - starts[row] + 1
            term = chain[depth]
            if k == starts[row + 1] - 1:
                before[row], columns[row], values[row] = chain[depth - 1], indices[k], data[k]
            elif depth > length or columns[term] != indices[k] or values[term] != data[k]:
                before[count], columns[count], values[count] = chain[depth - 1], indices[k], data[k]
                chain[depth], length = count, depth
                count += 1
    return before[:count], columns[:count], values[:count]


@compiled
def worst_options(
    F: Array,
    tree: Any,
    truth: Any,
    losses: Array,
    codes: Array,
    floor: Array,
    worst: Array,
    found: Array,
) -> None:
    """Each sample's largest loss plus lead of a wrong option, and some options above its floor.

    Without rows in `losses`, every loss is 1.
    """
    (before, columns, values), rows = tree, truth[0].size - 1
    sums, best = np.zeros(values.size), np.empty(found.shape[1])
    right, listed = np.full(losses.shape[1], -1), len(losses) > 0
    for i in range(F.shape[0]):
        f = F[i]
        for term in range(np.uint64(rows + 1), np.uint64(values.size)):
            sums[term] = sums[before[term]] + values[term] * f[columns[term]]
        for k in range(truth[0][codes[i]], truth[0][codes[i] + 1]):
            right[truth[1][k]] = i
        best[:] = floor[i]
        own = sums[before[codes[i]]] + values[codes[i]] * f[columns[codes[i]]]
        largest = bar = -1e30
        for option in range(right.size):
            value = sums[before[option]] + values[option] * f[columns[option]]
            value += (losses[i, option] if listed else 1.0) - own
            if not value > bar or right[option] == i:
                continue
            largest = max(largest, value)
            if value > best[-1]:
                k = best.size - 1
                while k > 0 and value > best[k - 1]:
                    best[k], found[i, k] = best[k - 1], found[i, k - 1]
                    k -= 1
                best[k], found[i, k] = value, option
            bar = min(largest, best[-1])
        worst[i] = largest
