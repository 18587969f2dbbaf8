"""One two-class machine for each pair of classes, and a vote."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map, stop_if_abandoned
from anymargin._runtime.types import Array
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.mmr import hinge_solution, penalty
from anymargin.solvers.blocks import BlockSolver
from anymargin.solvers.box import BoxResult
from anymargin.solvers.multipliers import solve_with_multipliers
from anymargin.solvers.solution import Solution, total

# Enough rows to hide the cost of Python, and few enough that Ctrl-C is heard.
_BATCH_ROWS = 12_000


@storable
class Vote:
    """Turns the decisions of all pairs, positive for the first class, into class scores.

    A class scores its worst margin against any other. The winner of the vote, with ties going to
    the larger sum of margins, is then lifted to the top if it is not there already.
    """

    def __init__(self, n_classes: int, first: Array, second: Array) -> None:
        self.n_classes, self.first, self.second = n_classes, first, second

    def __call__(self, decisions: Array) -> Array:
        shape = (self.n_classes, len(decisions))
        votes, sums, worst = np.zeros(shape), np.zeros(shape), np.full(shape, np.inf)
        _count(np.ascontiguousarray(decisions.T), self.first, self.second, votes, sums, worst)
        _elect(votes, sums, worst, self.first[0])
        return worst.T

    def pull_back(self, direction: Array) -> Array:
        """Weights on class scores as weights on the pairs' decisions."""
        return direction[:, self.first] - direction[:, self.second]


@compiled
def _count(
    decisions: Array, first: Array, second: Array, votes: Array, sums: Array, worst: Array
) -> None:
    for pair in range(first.size):
        margins = decisions[pair]
        for c, sign in ((first[pair], 1.0), (second[pair], -1.0)):
            wins, total, least = votes[c], sums[c], worst[c]
            for i in range(margins.size):
                wins[i] += (margins[i] > 0) == (sign > 0)
                total[i] += sign * margins[i]
                least[i] = min(least[i], sign * margins[i])


@compiled
def _elect(all_votes: Array, all_sums: Array, scores: Array, present: int) -> None:
    for i in range(scores.shape[1]):
        votes, sums, worst = all_votes[:, i], all_sums[:, i], scores[:, i]
        winner, highest, lowest = present, -np.inf, np.inf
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
    """The pairs in batches, each of which is one block-diagonal program."""

    def __init__(self, problem: Problem, bias: bool) -> None:
        self.problem = problem
        codes = problem.output.codes[problem.rows]
        self.order = np.argsort(codes, kind="stable")
        self.counts = np.bincount(codes, minlength=problem.output.width)
        present = np.flatnonzero(self.counts)
        if len(present) == 1:  # As a fold may be. The class then wins against one without rows.
            present = np.union1d(present, self.counts.argmin())
        first, second = (present[side] for side in np.triu_indices(len(present), 1))
        self.vote = Vote(problem.output.width, first, second)
        sizes = self.counts[first] + self.counts[second]
        # With a bias the pairs of a batch stop together, so batches must not follow the threads.
        batches = 16 if bias else 4 * problem.resources.threads
        rows = min(_BATCH_ROWS, sizes.sum() // batches + 1)
        cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // rows)) + 1
        self.batches = np.split(np.arange(len(sizes)), cuts)
        self.rho = penalty(problem.gram.diagonal()) if bias else 0.0
        resources = replace(problem.resources, report=self._report)
        self.solver = BlockSolver(
            problem.gram, self.rho, problem.tol, problem.max_iter, resources, problem.seed
        )
        # Each entry within a class serves all its pairs, so costly ones are computed once.
        self.solver.prepare(not problem.kernel.quick and len(present) > 2 and sizes.mean() < 1400)
        self.last: dict[int, tuple[Array, Array]] = {}

    def fit(self, C: float) -> Fit:
        self.done = 0
        solve, numbers = partial(self._solve, C), range(len(self.batches))
        rows, values, lengths, biases, parts = zip(
            *parallel_map(solve, numbers, self.problem.resources.threads), strict=True
        )
        starts = np.cumsum(np.concatenate([[0], *lengths]))
        shape = (len(self.problem.rows), len(starts) - 1)
        coef = sp.csc_array((np.concatenate(values), np.concatenate(rows), starts), shape).tocsr()
        return Fit(coef, coef, total(parts, "pairs"), np.concatenate(biases), self.vote)

    def _blocks(self, pairs: Array) -> tuple[Array, Array, Array]:
        """Where each pair starts, and their rows and signs."""
        classes = np.column_stack([self.vote.first[pairs], self.vote.second[pairs]]).ravel()
        lengths = self.counts[classes]
        ends = np.cumsum(lengths)
        rows = np.arange(ends[-1]) + np.repeat(np.cumsum(self.counts)[classes] - ends, lengths)
        signs = np.repeat(np.tile([1.0, -1.0], len(pairs)), lengths)
        return np.append(0, ends[1::2]), self.order.take(rows), signs

    def _solve(self, C: float, number: int) -> tuple[Array, Array, Array, Array, Solution]:
        problem = self.problem
        blocks = starts, rows, signs = self._blocks(self.batches[number])
        bound, alpha, ones = C * problem.weights.take(rows), np.zeros(len(rows)), np.ones(len(rows))
        if number in self.last:
            used, values = self.last[number]
            alpha[used] = np.minimum(values, bound[used])

        def solve(linear: Array, tol: float) -> BoxResult:
            result = self.solver.solve(blocks, linear, bound, alpha, tol)
            alpha[:] = result.alpha
            return result

        def totals(values: Array) -> Array:
            return np.add.reduceat(signs * values, starts[:-1])

        def spread(values: Array) -> Array:
            return signs * np.repeat(values, np.diff(starts))

        if self.rho:
            result, t = solve_with_multipliers(
                solve, lambda a: spread(totals(a)), ones, self.rho, problem.tol, problem.max_iter
            )
            bias = totals(t)
        else:
            result, bias = solve(ones, problem.tol), np.zeros(len(starts) - 1)
        used = np.flatnonzero(alpha)
        self.last[number] = used, alpha[used]
        solution = hinge_solution(result, bound, spread(bias) if self.rho else 0.0, "pairs")
        self.done += 1
        self._report()
        lengths = np.diff(np.searchsorted(used, starts))
        return rows[used], signs[used] * alpha[used], lengths, bias, solution

    def _report(self, *_: Any) -> None:
        stop_if_abandoned()
        share = self.done / len(self.batches)
        self.problem.resources.report(share, f"{len(self.vote.first)} pairs")
