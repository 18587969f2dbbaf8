"""One two-class machine for each pair of classes, and a vote."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.resources import Resources
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.tiles import Hadamard, Subset, Table
from anymargin._runtime.types import Array
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.mmr import hinge_solution, penalty
from anymargin.solvers.box import BoxResult, BoxSolver
from anymargin.solvers.descent import descend
from anymargin.solvers.multipliers import solve_with_multipliers
from anymargin.solvers.solution import Solution

_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
# Up to this many rows, a pair's whole matrix costs less than choosing a working set.
_SMALL_PAIR = 1500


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
        for c in range(votes.size):
            if worst[c] == np.inf:  # A class without training rows.
                worst[c] = lowest - 1
        if worst[winner] < highest:
            worst[winner] = highest + 1e-3


@storable
class Pairwise(Method):
    """A two-class MMR, which is an SVM, for each pair of classes.

    The kernel within each class is computed once for all of its pairs. `dual_coef_` is sparse,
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
        self.alphas: dict[tuple[int, int], Array] = {}

    @cached_property
    def _within(self) -> dict[int, Array]:
        """The kernel within each class that is small enough to hold."""
        small = [c for c, rows in self.members.items() if len(rows) < _SMALL_PAIR]
        if 8 * sum(len(self.members[c]) ** 2 for c in small) > self.problem.resources.memory / 2:
            return {}
        return {c: self.problem.gram.symmetric_block(self.members[c]) for c in small}

    def fit(self, C: float) -> Fit:
        problem, done = self.problem, []
        _ = self._within

        def solve(pair: tuple[int, int]) -> tuple[Array, Array, float, Solution]:
            result = self._solve(pair, C)
            done.append(pair)
            problem.resources.report(len(done) / len(self.pairs), f"{len(self.pairs)} pairs")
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
        bound, ones = C * problem.weights[rows], np.ones(len(rows))
        start = np.minimum(self.alphas.get(pair, 0.0), bound)
        solve = self._solver(pair, rows, signs, bound, start)
        if self.rho:
            result, t = solve_with_multipliers(
                solve, lambda x: signs * (signs @ x), ones, self.rho, problem.tol, problem.max_iter
            )
            bias = float(signs @ t)
        else:
            result, bias = solve(ones, problem.tol), 0.0
        self.alphas[pair] = result.alpha
        used = result.alpha > 0
        solution = hinge_solution(result, bound, bias * signs, "pairs")
        return rows[used], (signs * result.alpha)[used], bias, solution

    def _solver(
        self, pair: tuple[int, int], rows: Array, signs: Array, bound: Array, alpha: Array
    ) -> Callable[[Array, float], BoxResult]:
        problem, zeros = self.problem, np.zeros(len(rows))
        share = problem.resources.memory // (2 * problem.resources.threads)
        held = all(c in self._within for c in pair) and self.diagonal.min() >= 0
        if not held or len(rows) > min(_SMALL_PAIR, np.sqrt(share / 8)):
            Q = Hadamard(Subset(problem.gram, rows), Table(_SIGNS, signs < 0), self.rho)
            solver = BoxSolver(Q, Resources(share, problem.resources.threads), problem.seed)
            starts = [alpha]
            return lambda linear, tol: solver.solve(
                linear, zeros, bound, tol, problem.max_iter, starts.pop() if starts else None
            )
        size = len(self.members[pair[0]])
        matrix = np.empty((len(rows), len(rows)))
        np.add(self._within[pair[0]], self.rho, out=matrix[:size, :size])
        np.add(self._within[pair[1]], self.rho, out=matrix[size:, size:])
        between = problem.gram.tile(
            problem.gram.rows(rows[:size], np.float64),
            problem.gram.columns(rows[size:], np.float64),
            np.float64,
        )
        np.subtract(-self.rho, between, out=matrix[:size, size:])
        matrix[size:, :size] = matrix[:size, size:].T

        def solve(linear: Array, tol: float) -> BoxResult:
            gradient = matrix @ alpha - linear
            for n_iter in range(1, problem.max_iter + 1):
                if descend(matrix, zeros, alpha, gradient, zeros, bound, tol):
                    return BoxResult(alpha.copy(), gradient, n_iter, "optimal")
            return BoxResult(alpha.copy(), gradient, problem.max_iter, "max_iter")

        return solve
