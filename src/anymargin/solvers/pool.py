"""The generated constraints of a grouped program, with their dual variables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled, inlined
from anymargin._runtime.sparse import csr_arrays
from anymargin._runtime.types import Array, Matrix


@dataclass(frozen=True)
class Constraints:
    """Rows `read[a] . f(x[sample[a]]) >= loss[a] - slack`, with f in the output's coordinates.

    A dual variable adds `write[a]` to its sample's coefficients. `read` is `write` times the Gram
    matrix of the coordinates, so the two are one object where those are orthonormal.
    """

    sample: Array
    loss: Array
    write: Matrix
    read: Matrix


#: `oracle(samples, F, floor)` gets the predictions F for those samples. It returns each sample's
#: largest `loss - read . f` over all its constraints, and some constraints that exceed `floor`,
#: the worst among them.
Oracle = Callable[[Array, Array, Array], tuple[Array, Constraints]]


class Pool:
    """Constraints ordered by sample. Each sample's dual variables sum to at most its `bound`."""

    def __init__(self, bound: Array, width: int) -> None:
        self.bound, self.width = bound, width
        self.sample = np.empty(0, np.intp)
        self.loss, self.alpha = np.empty(0), np.empty(0)
        self.gradient = np.empty(0)  # loss - read . f, as last measured
        self.starts = np.zeros(len(bound) + 1, np.intp)
        self.write = self.read = sp.csr_array((0, width))
        self._rows = csr_arrays(self.read), csr_arrays(self.write)

    def update(self, found: list[Constraints], keep: Array) -> None:
        """Keep the rows marked in `keep`, and add the new ones."""
        shared = self.read is self.write and all(new.read is new.write for new in found)
        sample = np.concatenate([self.sample, *(new.sample for new in found)])
        added = len(sample) - len(self.sample)
        order = np.flatnonzero(np.concatenate([keep, np.ones(added, bool)]))
        order = order[np.argsort(sample[order], kind="stable")]
        self.sample = sample[order]
        self.loss = np.concatenate([self.loss, *(new.loss for new in found)])[order]
        self.alpha = np.concatenate([self.alpha, np.zeros(added)])[order]
        self.gradient = np.concatenate([self.gradient, np.zeros(added)])[order]
        write = _stacked([self.write, *(new.write for new in found)], order)
        read = write if shared else _stacked([self.read, *(new.read for new in found)], order)
        self.write, self.read = write, read
        self._rows = csr_arrays(read), csr_arrays(write)
        self.starts[1:] = np.cumsum(np.bincount(self.sample, minlength=len(self.bound)))

    def totals(self, values: Array) -> Array:
        """The sum of `values` over each sample's constraints."""
        return np.bincount(self.sample, values, len(self.bound)).astype(np.float64)

    def duals(self) -> Matrix:
        """The dual variables, samples by constraints."""
        columns = np.arange(len(self.alpha))
        return sp.csr_array((self.alpha, columns, self.starts), (len(self.bound), len(columns)))

    def coefficients(self) -> Matrix:
        """Each sample's weight on each coordinate."""
        return self.duals() @ self.write

    def arrays(self) -> tuple[Any, ...]:
        """The pool as the compiled loops take it."""
        return self.starts, self.loss, self.alpha, self.gradient, self.bound, *self._rows

    def measure(self, samples: Array, F: Array) -> tuple[Array, Array]:
        """Each sample's largest gradient, and its smallest among variables that could fall."""
        highest, lowest = np.empty(len(samples)), np.empty(len(samples))
        _measure(self.arrays(), samples, np.ascontiguousarray(F), highest, lowest)
        return highest, lowest


def _stacked(parts: list[Matrix], order: Array) -> Matrix:
    return sp.vstack(parts, format="csr")[order]


@compiled
def _measure(pool: Any, samples: Array, F: Array, highest: Array, lowest: Array) -> None:
    for k in range(samples.size):
        highest[k], lowest[k] = extremes(pool, samples[k], F[k])


@inlined
def extremes(pool: Any, i: int, f: Array) -> tuple[float, float]:
    """Refresh sample i's gradients. The unused part of its bound is a variable of gradient 0."""
    starts, loss, alpha, gradient, bound, (indptr, indices, values), _ = pool
    highest, lowest, used = 0.0, np.inf, 0.0
    for a in range(starts[i], starts[i + 1]):
        g = loss[a]
        for k in range(indptr[a], indptr[a + 1]):
            g -= values[k] * f[indices[k]]
        gradient[a] = g
        highest = max(highest, g)
        used += alpha[a]
        if alpha[a] > 0:
            lowest = min(lowest, g)
    if used < bound[i] * (1 - 1e-12):
        lowest = min(lowest, 0.0)
    return highest, lowest


@compiled
def sample_space(starts: Array) -> Array:
    """The working space of `optimise_sample`."""
    most = 0
    for i in range(starts.size - 1):
        most = max(most, starts[i + 1] - starts[i])
    return np.empty((most + 3, most + 1))


@inlined
def optimise_sample(
    pool: Any, i: int, diagonal: float, tol: float, change: Array, H: Array
) -> None:
    """Solve for sample i alone, by moving weight between pairs of its variables.

    Adds the move of its coefficients to `change`, which must be zero on entry.
    """
    starts, _, alpha, gradient, bound, read, write = pool
    first, count = starts[i], starts[i + 1] - starts[i]
    x, g = count + 1, count + 2  # Rows of H below the Hessian: the variables and their gradients.
    for a in range(count + 1):
        H[count, a] = H[a, count] = 0.0
    H[g, count] = 0.0
    H[x, count] = bound[i]
    for a in range(count):
        row = first + a
        for k in range(write[0][row], write[0][row + 1]):
            change[write[1][k]] = write[2][k] * diagonal
        for b in range(a + 1):
            total = 0.0
            for k in range(read[0][first + b], read[0][first + b + 1]):
                total += read[2][k] * change[read[1][k]]
            H[a, b] = H[b, a] = total
        for k in range(write[0][row], write[0][row + 1]):
            change[write[1][k]] = 0.0
        H[x, a], H[g, a] = alpha[row], gradient[row]
        H[x, count] -= alpha[row]
    if H[x, count] < 1e-12 * bound[i]:
        H[x, count] = 0.0
    for _step in range(10 * count):
        up, down = 0, -1
        for a in range(count + 1):
            if H[g, a] > H[g, up]:
                up = a
            if H[x, a] > 0 and (down < 0 or H[g, a] < H[g, down]):
                down = a
        if down < 0 or H[g, up] - H[g, down] <= tol:
            break
        curvature = H[up, up] + H[down, down] - 2 * H[up, down]
        step = min(H[x, down], (H[g, up] - H[g, down]) / curvature) if curvature > 0 else H[x, down]
        H[x, up] += step
        H[x, down] -= step
        for a in range(count + 1):
            H[g, a] -= step * (H[up, a] - H[down, a])
    for a in range(count):
        row = first + a
        step = H[x, a] - alpha[row]
        alpha[row], gradient[row] = H[x, a], H[g, a]
        if step != 0:
            for k in range(write[0][row], write[0][row + 1]):
                change[write[1][k]] += step * write[2][k]
