"""Dual coordinate ascent that keeps the weights, so that a pass costs only the non-zeros."""

import itertools
import math
import sys
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.memory import require, spans
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers import row_loops
from anymargin.solvers.box import BoxResult
from anymargin.solvers.row_loops import Rows
from anymargin.solvers.working_set import share_done

# Work is counted in multiply-adds. One call to compiled code does a small part of a second's.
WORK_PER_CALL = 3e7
_PASSES_PER_ROUND = 20
_LEAST_ROUND_WORK = 1e6
_IDLE_ROUNDS = 8


@dataclass(frozen=True)
class Link:
    """Weights as a function of the sums s: `clip(slope * shrink(s + shift, threshold), ...)`.

    This is the gradient of the conjugate of `w^2 / (2 slope) + threshold |w| - shift w` on
    [lower, upper]. Each field has one value per weight.
    """

    slope: Array
    threshold: Array
    shift: Array
    lower: Array
    upper: Array

    def __call__(self, sums: Array) -> Array:
        total = sums + self.shift
        excess = total - np.clip(total, -self.threshold, self.threshold)
        return np.clip(self.slope * excess, self.lower, self.upper)

    def table(self) -> Array:
        """As the compiled loops read it. They keep the shift in the sums."""
        return np.column_stack([self.slope, self.threshold, self.lower, self.upper])


class LinearBoxSolver:
    """Minimises `0.5 a'(Q + diag(ridge))a - linear'a` over `lower <= a <= upper`.

    `Q = (read @ write.T) .* (X @ X.T)` must be symmetric and positive semidefinite. It is never
    formed: the solver keeps `W = sum_i a_i write_i x_i'`, and `(Qa)_i = read_i' W x_i`. This is the
    method of Hsieh, Chang, Lin, Keerthi and Sundararajan (ICML 2008). Each round computes the whole
    gradient, stops if the largest projected gradient is at most `tol`, and otherwise sweeps the
    coordinates that are not pressed against a bound.

    Parameters
    ----------
    X : dense or CSR, (m, d).
    read, write : CSR, (m, D). Without them Q is `X @ X.T`; without `write` it is `read`.
    link : replaces W by `link(W)` in the gradient, which makes the problem the dual of
        one with a weighted elastic net and bounds on the weights.
    """

    def __init__(
        self,
        X: Matrix,
        resources: Resources,
        seed: int,
        read: Matrix = None,
        write: Matrix = None,
        link: Link | None = None,
    ) -> None:
        self.resources = resources
        memory = resources.memory if link is None else sys.maxsize  # A link reaches every weight.
        self._rows, self._shape, self._pattern = lay_out(X, read, write, memory)
        size = math.prod(self._shape) if self._pattern is None else len(self._pattern[0])
        self._weights, self._sums, self._link = np.zeros(size), np.zeros(0), np.zeros((0, 4))
        m = X.shape[0]
        self._alpha = np.zeros(m)
        self._products: Array | None = np.zeros(m)
        if link is not None:
            self._link = link.table()
            self._weights, self._sums = link(np.zeros(size)), link.shift.astype(np.float64)
            self._products = None
        self._diagonal = np.maximum(row_loops.squared_lengths(self._rows, self._link), 0.0)
        if not np.isfinite(self._diagonal).all():
            raise ValueError("The rows hold values whose squares overflow. Rescale the columns.")
        self._seed = np.random.default_rng(seed).integers(1, 2**63, 1, dtype=np.uint64)
        sizes = np.diff(self._rows.starts) * np.diff(self._rows.entries)
        self._pass_work = float(sizes.sum()) + 20.0 * m
        pieces = math.ceil(self._pass_work / WORK_PER_CALL)
        if self._pass_work > 5e5:
            pieces = max(pieces, resources.threads)
        self._blocks = spans(m, max(1, math.ceil(m / max(pieces, 1))))
        #: Multiply-adds so far.
        self.work = 0.0
        #: The largest projected gradient when the last solve ended.
        self.violation = math.inf

    def diagonal(self) -> Array:
        """The diagonal of Q."""
        return self._diagonal

    def weights(self) -> Matrix:
        """A copy of W, (D, d): dense, or CSR where only the touched entries are kept."""
        if self._pattern is None:
            return self._weights.reshape(self._shape).copy()
        matrix = sp.csr_array((self._weights, *self._pattern), shape=self._shape, copy=True)
        matrix.sort_indices()
        return matrix

    def shift(self, amounts: Array) -> None:
        """Add `amounts` to the link's shift."""
        slope, threshold, lower, upper = self._link.T
        self._sums += amounts
        self._weights = Link(slope, threshold, 0 * slope, lower, upper)(self._sums)
        self._products = None

    def solve(
        self,
        linear: Array | float,
        lower: Array | float,
        upper: Array | float,
        tol: float,
        max_iter: int | None,
        start: Array | None = None,
        ridge: Array | float | None = None,
    ) -> BoxResult:
        """Run at most `max_iter` rounds from `start`, or else from where the last call ended."""
        box = np.empty((len(self._alpha), 5))
        box[:, 0], box[:, 1], box[:, 2] = linear, lower, upper
        box[:, 3] = 0.0 if ridge is None else ridge
        box[:, 4] = box[:, 3] + self._diagonal
        alpha = self._alpha
        self._move_to(np.clip(alpha if start is None else start, lower, upper))
        first, best, idle, gain = 0.0, math.inf, 0, math.inf
        for n_iter in itertools.count():
            gradient = self._current_products() + box[:, 3] * alpha - linear
            blocked = np.where(gradient > 0, alpha <= lower, alpha >= upper)
            worst = float(np.abs(gradient[~blocked]).max(initial=0.0))
            futile = gain <= 1e-17 * np.abs(alpha * linear).sum() and worst >= best
            first, best, idle = first or worst, min(best, worst), idle + 1 if futile else 0
            if worst <= tol or idle >= _IDLE_ROUNDS or not math.isfinite(worst):
                status = "optimal" if worst <= tol else "stalled"
                break
            if max_iter is not None and n_iter >= max_iter:
                status = "max_iter"
                break
            share = share_done(best, first, max(tol, 1e-16 * first))
            self.resources.report(share, f"violation {worst:.1e}")
            # Rows that are pressed hard against a bound sit the round out.
            active = np.flatnonzero(~blocked | (np.abs(gradient) <= 0.3 * worst))
            gain = self._sweep(box, active, worst, max(0.7 * tol, 0.05 * worst))
        self.violation = worst
        return BoxResult(alpha.copy(), gradient, n_iter, status)

    def _sweep(self, box: Array, active: Array, margin: float, target: float) -> float:
        """One round of coordinate steps. Returns how far they lowered the objective."""
        state = np.zeros(7)
        state[row_loops.COUNT], state[row_loops.MARGIN] = len(active), margin
        # Rounds lengthen with the solve, so that little is done after the answer is good enough.
        budget = min(max(3 * self._pass_work, self.work / 5), _PASSES_PER_ROUND * self._pass_work)
        budget = max(budget, _LEAST_ROUND_WORK)
        self._products = None
        point = self._alpha, self._weights, self._sums, self._link
        while state[row_loops.WORK] < budget:
            limit = min(budget, state[row_loops.WORK] + WORK_PER_CALL)
            if row_loops.sweep(self._rows, box, *point, active, state, self._seed, target, limit):
                break
        self.work += state[row_loops.WORK] + self._pass_work
        return float(state[row_loops.GAIN])

    def _move_to(self, alpha: Array) -> None:
        steps = alpha - self._alpha
        if not steps.any():
            return
        self._products = None
        for block in self._blocks:
            row_loops.add_rows(
                self._rows, block.start, block.stop, steps, self._weights, self._sums, self._link
            )
            self._alpha[block] = alpha[block]

    def _current_products(self) -> Array:
        """Qa."""
        if self._products is None:
            out = np.empty(len(self._alpha))
            parallel_map(
                lambda span: row_loops.products(
                    self._rows, span.start, span.stop, self._weights, out
                ),
                self._blocks,
                self.resources.threads,
            )
            self._products = out
        return self._products


def lay_out(
    X: Matrix, read: Matrix, write: Matrix, memory: int
) -> tuple[Rows, tuple[int, int], tuple[Array, Array] | None]:
    """The rows, the shape of W, and the CSR columns and indptr of W if it is not kept whole."""
    m, d = X.shape
    if sp.issparse(X):
        X = sp.csr_array(X)
        starts, values = X.indptr.astype(np.uint64), X.data
        index = np.require(X.indices, np.int32, ["C", "W"]).view(np.uint32)
        if row_loops.repeats_an_index(starts, index, d):
            X = X.copy()
            X.sum_duplicates()
            return lay_out(X, read, write, memory)
    else:
        starts, values = np.arange(m + 1, dtype=np.uint64) * np.uint64(d), X
        index = np.zeros(0, np.uint32)
    values = np.require(values, np.float64, ["C", "W", "E"]).reshape(-1)
    entries, nodes, reads, writes, height = _entries(m, read, write)
    owner = np.repeat(np.arange(m), np.diff(entries))
    base = nodes.astype(np.uint64) * np.uint64(d)
    rows = Rows(
        starts, values, index, entries.astype(np.uint64), base, starts[owner], reads, writes
    )
    whole = 8 * height * d
    if height == 1 or whole <= min(memory // 2, 2e8):
        return rows, (height, d), None
    offset = np.concatenate([np.zeros(1, np.uint64), np.cumsum(np.diff(starts)[owner])])
    packed = 16 * int(offset[-1]) if index.size and offset[-1] < 2**31 else math.inf
    require(min(whole, packed), memory, "The weights of the linear model", "use fewer features")
    if whole <= packed or (whole <= min(memory // 2, 4 * packed)):
        return rows, (height, d), None
    by_node = np.argsort(nodes, kind="stable")
    node_starts = np.searchsorted(nodes[by_node], np.arange(height + 1))
    index, indptr, columns = row_loops.pack_weights(rows, owner, by_node, node_starts, offset, d)
    rows = rows._replace(places=index, base=np.zeros_like(base), offset=offset)
    return rows, (height, d), (columns.view(np.int32), indptr)


def _entries(m: int, read: Matrix, write: Matrix) -> tuple[Array, Array, Array, Array, int]:
    """`read` and `write` on the union of their patterns: indptr, columns, both values, and D."""
    if read is None:
        return np.arange(m + 1), np.zeros(m, np.intp), np.ones(m), np.ones(m), 1
    read = sp.csr_array(read, dtype=np.float64)
    both = read + 1j * (read if write is None else sp.csr_array(write, dtype=np.float64))
    return both.indptr, both.indices, both.data.real.copy(), both.data.imag.copy(), both.shape[1]
