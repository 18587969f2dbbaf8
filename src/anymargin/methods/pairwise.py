"""One two-class machine for each pair of classes, and a vote."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.tiles import Hadamard, Subset, Table, TiledMatrix
from anymargin._runtime.types import Array
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.mmr import hinge_solution, penalty
from anymargin.solvers.box import BoxResult, BoxSolver
from anymargin.solvers.descent import add_rows, descend
from anymargin.solvers.multipliers import solve_with_multipliers
from anymargin.solvers.solution import Solution
from anymargin.solvers.working_set import tile_precision

_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
# Up to this many rows, a pair's whole matrix costs less than choosing a working set.
_SMALL_PAIR = 1400


@storable
class Vote:
    """Turns the decisions of all pairs, positive for the first class, into class scores.

    A class scores its worst margin against any other. The winner of the vote, with ties going to
    the larger sum of margins, is then lifted to the top if it is not there already.
    """

    def __init__(self, n_classes: int, first: Array, second: Array) -> None:
        self.n_classes, self.first, self.second = n_classes, first, second

    def __call__(self, decisions: Array) -> Array:
        scores = np.empty((len(decisions), self.n_classes))
        _vote(np.ascontiguousarray(decisions), self.first, self.second, scores)
        return scores

    def pull_back(self, direction: Array) -> Array:
        """Weights on class scores as weights on the pairs' decisions."""
        return direction[:, self.first] - direction[:, self.second]


@compiled
def _vote(decisions: Array, first: Array, second: Array, scores: Array) -> None:
    votes, sums = np.empty(scores.shape[1]), np.empty(scores.shape[1])
    for i in range(decisions.shape[0]):
        worst = scores[i]
        votes[:], sums[:], worst[:] = 0, 0, np.inf
        for pair in range(first.size):
            a, b, margin = first[pair], second[pair], decisions[i, pair]
            votes[a if margin > 0 else b] += 1
            sums[a] += margin
            sums[b] -= margin
            worst[a], worst[b] = min(worst[a], margin), min(worst[b], -margin)
        winner, highest, lowest = first[0], -np.inf, np.inf
        for c in range(votes.size):
            if (votes[c], sums[c]) > (votes[winner], sums[winner]):
                winner = c
            if worst[c] < np.inf:
                highest, lowest = max(highest, worst[c]), min(lowest, worst[c])
        # In proportion to the scores, whose size tells calibration how strong the evidence is.
        nudge = 1e-3 * max(abs(highest), abs(lowest))
        for c in range(votes.size):
            if worst[c] == np.inf:  # A class without training rows.
                worst[c] = lowest - max(nudge, 1e-300)
        if worst[winner] < highest:
            worst[winner] = highest + nudge


@storable
class Pairwise(Method):
    """A two-class MMR, which is an SVM, for each pair of classes.

    A costly kernel is computed once for all pairs. `dual_coef_` is sparse,
    with a row for each of `support_` and a column for each pair; `solution_` sums over the pairs.

    Parameters
    ----------
    bias : bool
        Give each pair an intercept. The model is then that of `SVC(break_ties=True)`.
    """

    name = "pairwise"
    geometry = "votes"
    kinds = ("classes",)

    def __init__(self, bias: bool = False) -> None:
        self.bias = bias

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        return _Pairs(problem, self.bias).fit


class _Pairs:
    def __init__(self, problem: Problem, bias: bool) -> None:
        self.problem = problem
        codes = problem.output.codes[problem.rows]
        present = np.unique(codes)
        self.members = {c: np.flatnonzero(codes == c) for c in present.tolist()}
        first, second = (present[side] for side in np.triu_indices(len(present), 1))
        self.vote = Vote(problem.output.width, first, second)
        self.pairs = list(zip(first.tolist(), second.tolist(), strict=True))
        self.diagonal = problem.gram.diagonal()
        self.rho = penalty(self.diagonal) if bias else 0.0
        self.dtype = tile_precision(problem.gram, problem.tol)
        self.gram = self._shared_gram()
        self.alphas: dict[tuple[int, int], Array] = {}

    def _shared_gram(self) -> TiledMatrix:
        """Each entry within a class serves all its pairs, so costly ones are computed once."""
        gram, resources = self.problem.gram, self.problem.resources
        size = gram.shape[0]
        small = size < len(self.members) * _SMALL_PAIR / 2
        fits = np.dtype(self.dtype).itemsize * size**2 <= resources.memory / 2
        if self.problem.kernel.quick or len(self.members) < 3 or not (small and fits):
            return gram
        return Table(gram.symmetric_block(np.arange(size), self.dtype, resources.threads))

    def fit(self, C: float) -> Fit:
        problem, self.done = self.problem, 0

        def solve(pair: tuple[int, int]) -> tuple[Array, Array, float, Solution]:
            result = self._solve(pair, C)
            self.done += 1
            self._report()
            return result

        rows, values, biases, parts = zip(
            *parallel_map(solve, self.pairs, problem.resources.threads), strict=True
        )
        starts = np.cumsum([0, *map(len, rows)])
        shape = (len(problem.rows), len(self.pairs))
        coef = sp.csc_array((np.concatenate(values), np.concatenate(rows), starts), shape).tocsr()
        solution = Solution(
            sum(part.objective for part in parts),
            sum(part.gap for part in parts),
            next((part.status for part in parts if part.status != "optimal"), "optimal"),
            max(part.n_iter for part in parts),
            "pairs",
        )
        return Fit(coef, coef, solution, np.array(biases), self.vote)

    def _solve(self, pair: tuple[int, int], C: float) -> tuple[Array, Array, float, Solution]:
        problem, (a, b) = self.problem, (self.members[c] for c in pair)
        rows = np.concatenate([a, b])
        signs = np.repeat([1.0, -1.0], [len(a), len(b)])
        bound = C * problem.weights[rows]
        start = np.minimum(self.alphas.get(pair, 0.0), bound)
        result, bias = self._optimum(self.gram, self.dtype, rows, signs, bound, start)
        rounding = 3e-7 * float(np.linalg.norm(result.alpha * self.diagonal[rows]))
        if self.dtype == np.float32 and rounding > 0.2 * problem.tol:
            result, bias = self._optimum(problem.gram, np.float64, rows, signs, bound, result.alpha)
        self.alphas[pair] = result.alpha
        used = result.alpha > 0
        solution = hinge_solution(result, bound, bias * signs, "pairs")
        return rows[used], (signs * result.alpha)[used], bias, solution

    def _optimum(
        self, gram: TiledMatrix, dtype: Any, rows: Array, signs: Array, bound: Array, start: Array
    ) -> tuple[BoxResult, float]:
        problem, ones = self.problem, np.ones(len(rows))
        Q = Hadamard(Subset(gram, rows), Table(_SIGNS, signs < 0), self.rho)
        solve = self._solver(Q, dtype, bound, start)
        if not self.rho:
            return solve(ones, problem.tol), 0.0
        result, t = solve_with_multipliers(
            solve, lambda x: signs * (signs @ x), ones, self.rho, problem.tol, problem.max_iter
        )
        return result, float(signs @ t)

    def _solver(
        self, Q: TiledMatrix, dtype: Any, bound: Array, alpha: Array
    ) -> Callable[[Array, float], BoxResult]:
        problem, zeros = self.problem, np.zeros(len(bound))
        share = problem.resources.memory // (2 * problem.resources.threads)
        if len(bound) > min(_SMALL_PAIR, np.sqrt(share / 8)) or self.diagonal.min() < 0:
            resources = replace(problem.resources, memory=share, report=self._report)
            solver, starts = BoxSolver(Q, resources, problem.seed), [alpha]
            return lambda linear, tol: solver.solve(
                linear, zeros, bound, tol, problem.max_iter, starts.pop() if starts else None
            )
        matrix = Q.block(None, None, dtype)

        def solve(linear: Array, tol: float) -> BoxResult:
            gradient, used = -linear, np.flatnonzero(alpha)
            add_rows(matrix, used, alpha[used], gradient)
            for n_iter in range(1, problem.max_iter + 1):
                if descend(matrix, zeros, alpha, gradient, zeros, bound, tol):
                    return BoxResult(alpha.copy(), gradient, n_iter, "optimal")
            return BoxResult(alpha.copy(), gradient, problem.max_iter, "max_iter")

        return solve

    def _report(self, *_: Any) -> None:
        self.problem.resources.report(self.done / len(self.pairs), f"{len(self.pairs)} pairs")
