"""Many box-constrained programs on overlapping rows of one kernel matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from anymargin._runtime.resources import Resources
from anymargin._runtime.scratch import scratch
from anymargin._runtime.tiles import Hadamard, Subset, Table, TiledMatrix
from anymargin._runtime.types import Array
from anymargin.solvers.box import BoxResult, BoxSolver
from anymargin.solvers.descent import violations
from anymargin.solvers.pair_steps import solve_blocks
from anymargin.solvers.working_set import WORK_PER_CALL, tile_precision

_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
# The most rows that the compiled solver takes at once, if it can compute them as it needs them,
_MOST_ROWS = 4000
# and if their whole matrix must be computed first.
_MOST_WHOLE = 1400


class BlockSolver:
    """Minimise `0.5 a'Qa - linear'a` over `0 <= a <= bound`, for a block-diagonal Q.

    A block is `(K[index][:, index] + shift) * outer(signs, signs)`, for the entries of `index` and
    `signs` between two `starts`. Each is first given to a compiled solver, a large one by way of
    its likely support vectors. `BoxSolver` finishes those with too many of them, and the
    ill-conditioned. Several threads may each solve their own blocks.
    """

    def __init__(
        self,
        K: TiledMatrix,
        shift: float,
        tol: float,
        max_iter: int,
        resources: Resources,
        seed: int,
    ) -> None:
        self.K, self.shift, self.max_iter, self.seed = K, shift, max_iter, seed
        self.dtype, self.diagonal = tile_precision(K, tol), K.diagonal()
        self.rounding = self._rounding() if self.dtype == np.float32 else 0.0
        if not self.rounding < 1e-3:
            self.dtype = np.float64
        self.definite = self.diagonal.min() >= 0
        self.resources = replace(resources, memory=resources.memory // (2 * resources.threads))
        self._sources: dict[Any, Any] = {}

    def _rounding(self) -> float:
        """A generous size for an entry's error in float32, relative to the diagonal.

        It is measured, since a narrow kernel on rows far from their mean loses many digits.
        """
        size = self.K.shape[0]
        columns = np.arange(0, size, -(-size // 2048))
        rows, lengths = columns[:: len(columns) // 16], np.sqrt(np.abs(self.diagonal)) + 1e-100
        with np.errstate(over="ignore", invalid="ignore"):
            errors = self.K.block(rows, columns, np.float32) - self.K.block(rows, columns)
            errors /= np.outer(lengths[rows], lengths[columns])
            return float(np.maximum(3e-7, 4 * np.sqrt((errors**2).mean(axis=1).max())))

    def prepare(self, hold: bool) -> None:
        """What the threads share. With `hold` that is all of K, if it fits half of the budget."""
        size, threads = self.K.shape[0], self.resources.threads
        if hold and np.dtype(self.dtype).itemsize * size**2 <= self.resources.memory * threads:
            matrix = self.K.symmetric_block(np.arange(size), self.dtype, threads)
            self._sources[self.dtype] = self._held(matrix)
        self._source(self.dtype)

    def solve(
        self,
        blocks: tuple[Array, Array, Array],
        linear: Array,
        bound: Array,
        start: Array,
        tol: float,
    ) -> BoxResult:
        """Solve the blocks (starts, index, signs) from the feasible point `start`."""
        starts, index, signs = blocks
        # In the signed variables, the matrix is K itself. Rows as `solve_blocks` takes them.
        state = np.empty((5, len(signs)))
        np.multiply(signs, linear, out=state[0])
        np.multiply(signs > 0, bound, out=state[2])
        np.subtract(state[2], bound, out=state[1])
        np.multiply(signs, start, out=state[3])
        spans = np.column_stack([starts[:-1], starts[1:]])
        rounds = self._attempt(self.dtype, spans, index, state, tol)
        if self.dtype == np.float32:
            squares = np.add.reduceat((state[3] * self.diagonal.take(index)) ** 2, starts[:-1])
            rough = (self.rounding * np.sqrt(squares) > 0.2 * tol) & (rounds >= 0)
            if rough.any():
                rounds[rough] = self._attempt(np.float64, spans[rough], index, state, tol)
        alpha, gradient = np.abs(state[3]), signs * state[4]
        status, n_iter = "optimal", int(rounds.max())
        for span in (slice(*ends) for ends in spans[rounds < 0]):
            Q = Hadamard(Subset(self.K, index[span]), Table(_SIGNS, signs[span] < 0), self.shift)
            solver = BoxSolver(Q, self.resources, self.seed)
            rest = solver.solve(linear[span], 0.0, bound[span], tol, self.max_iter, alpha[span])
            alpha[span], gradient[span] = rest.alpha, rest.gradient
            status = status if rest.status == "optimal" else rest.status
            n_iter = max(n_iter, rest.n_iter)
        return BoxResult(alpha, gradient, n_iter, status)

    def _held(self, matrix: Array) -> tuple[Any, ...]:
        return matrix, np.empty((0, 0), matrix.dtype), 0.0, 0, self.shift

    def _source(self, dtype: Any) -> tuple[Any, ...] | None:
        if dtype not in self._sources:
            everything = np.arange(self.K.shape[0])
            form = self.K.decay(everything, everything, dtype)
            self._sources[dtype] = form and (*form[:4], self.shift)
        return self._sources[dtype]

    def _attempt(self, dtype: Any, spans: Array, index: Array, state: Array, tol: float) -> Array:
        """The compiled solver's rounds on each block; -1 where it did not finish."""
        rounds, source = np.full(len(spans), -1), self._source(dtype)
        if not self.definite:
            return rounds
        whole = min(_MOST_WHOLE, int(np.sqrt(self.resources.memory / 16)) or 1)
        most = whole if source is None else _MOST_ROWS
        small = (spans[:, 1] - spans[:, 0] <= most) & (source is not None)
        if small.any():
            rounds[small] = self._compiled(source, spans[small], index, state, tol)
        for b in np.flatnonzero(~small):
            span = slice(*spans[b])
            rounds[b] = self._by_parts(dtype, index[span], state[:, span], tol, most)
        return rounds

    def _by_parts(self, dtype: Any, index: Array, state: Array, tol: float, most: int) -> int:
        """Solve on the rows in use and those nearest to it, then check the rest, and repeat."""
        linear, lower, upper, x, gradient = state
        source = self._source(dtype)
        part = np.arange(0, len(x), 1 if len(x) <= most else -(-2 * len(x) // most))
        part = np.union1d(part, np.flatnonzero(x))
        for n_iter in range(1, min(self.max_iter, 12) + 1):
            if len(part) > most:
                break
            rows, own = index[part], np.ascontiguousarray(state[:, part])
            held = source or self._held(self.K.block(rows, rows, dtype))
            ends, names = np.array([[0, len(part)]]), rows if source else np.arange(len(part))
            (rounds,) = self._compiled(held, ends, names, own, 0.9 * tol)
            state[:, part] = own
            if len(part) == len(x) or rounds < 0:
                return int(rounds)
            used = np.flatnonzero(x)
            gradient[:] = self.K.combine(index[used], x[used], index, dtype, self.resources.threads)
            gradient += self.shift * x.sum() - linear
            gradient[part] = own[4]
            if violations(x, gradient, lower, upper).max() <= tol:
                return n_iter
            urgency = np.where(x != 0, np.inf, np.where(upper > 0, -gradient, gradient))
            count = min(len(used) + most // 4, len(x) - 1)
            part = np.sort(np.argpartition(-urgency, count)[:count])
        return -1

    def _compiled(self, source: Any, spans: Array, index: Array, state: Array, tol: float) -> Array:
        rounds, limits = np.empty(0, np.intp), (tol, 4 * WORK_PER_CALL, self.max_iter)
        with scratch(self.resources.memory // 2) as space:
            while len(rounds) < len(spans):
                self.resources.report(0.0, "")
                rest, room = spans[len(rounds) :], space.view(source[0].dtype)
                rounds = np.append(rounds, solve_blocks(source, rest, index, state, limits, room))
        return rounds
