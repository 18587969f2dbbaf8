"""A method on the features that landmarks give."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import whole
from anymargin._runtime.memory import describe
from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.points import take
from anymargin._runtime.types import Array
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.vector import Linear
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.low_rank import passes
from anymargin.methods.low_rank.landmarks import Landmarks, LowRankMatrix
from anymargin.solvers.least_squares import Cholesky
from anymargin.solvers.smoothed_hinge import SmoothedHinge
from anymargin.solvers.solution import Solution

LOW_RANK_METHODS = ("ridge", "mmr", "rival")

#: From C to the weights on the features, the intercept and the solution.
Solve = Callable[[float], tuple[Array, Array | None, Solution]]

# Products of a block with itself want it tall; products with a few columns want it in the cache.
_TALL, _CACHED = 32e6, 2e6


class LowRank(Method):
    """`method` under the Nystroem approximation of the kernel, with landmarks from its own rows.

    The fit is an expansion over the landmarks, so it predicts like any other.
    """

    def __init__(self, method: Method, rank: Any) -> None:
        self.method, self.rank = method, whole(rank, "rank")
        if method.name not in LOW_RANK_METHODS:
            raise ValueError(
                f"rank={rank} has no meaning for method={method.name!r}. Use method='ridge', "
                "'mmr' or 'rival', or leave rank=None."
            )
        self.__dict__.update(
            name=method.name, geometry=method.geometry, default_tol=method.default_tol
        )

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        if self.name != "ridge" and isinstance(problem.samples, Partitioned):
            rows = problem.samples.for_random_access(problem.resources.memory)
            problem = replace(problem, samples=rows)
        landmarks = Landmarks(problem, self.rank)
        solve, positions = self._solver(landmarks), landmarks.positions
        size = len(positions)
        spread = sp.csr_array(
            (np.ones(size), (positions, np.arange(size))), (len(problem.rows), size)
        )
        explicit = problem.kernel.features(take(problem.samples, problem.rows[positions]))

        def fit(C: float) -> Fit:
            W, intercept, solution = solve(C)
            values = landmarks.root @ W
            coef = spread @ sp.csr_array(values)
            weights = explicit.T @ values if isinstance(explicit, np.ndarray) else None
            return Fit(coef, coef, solution, intercept, weights=weights)

        return fit

    def _solver(self, landmarks: Landmarks) -> Solve:
        problem = landmarks.problem
        if self.name == "ridge":
            return _ridge(landmarks)
        needed = 24 * len(problem.rows) * len(landmarks.positions)
        remote = getattr(problem.samples, "remote", False)
        held = needed <= problem.resources.memory and not remote
        if self.name == "rival":
            if remote:
                raise ValueError("On Dask, use method='ridge' or 'mmr'; 'rival' needs one machine.")
            return _on_matrix(self.method, landmarks)
        if held:
            return _on_features(self.method, landmarks)
        if self.method.bias:
            raise ValueError(
                f"MMR(bias=True) needs all rows' features on one machine, {describe(needed)} here. "
                "Use bias=False, or with X in memory, raise max_memory or lower rank."
            )
        return _hinge(landmarks)


def _whitened(landmarks: Landmarks, products: Array) -> Array:
    """A sum of k k' as one of phi phi', unless each block was whitened already."""
    return landmarks.root.T @ products @ landmarks.root if landmarks.well_apart else products


def _ridge(landmarks: Landmarks) -> Solve:
    """One pass gives the normal equations for every C."""
    root = landmarks.root
    step = partial(passes.moments, None if landmarks.well_apart else root)
    products, write, read, squares = passes.Passes(landmarks)(step, _TALL)
    products, write, read = _whitened(landmarks, products), root.T @ write, root.T @ read

    def solve(C: float) -> tuple[Array, None, Solution]:
        W = Cholesky(products.copy(), 1 / (2 * C)).solve(write)
        objective = C * (squares - float(np.vdot(W, read)))
        return W, None, Solution(objective, 0.0, "optimal", 1, "cholesky")

    return solve


def _on_features(method: Method, landmarks: Landmarks) -> Solve:
    """The method's own solver for explicit features, which are held."""
    problem = landmarks.problem
    features = landmarks.features(np.arange(len(problem.rows)))
    resources = replace(problem.resources, memory=problem.resources.memory - features.nbytes)
    gram = KernelMatrix(Linear().fit(features), features)
    fitter = method.fitter(replace(problem, gram=gram, features=features, resources=resources))

    def solve(C: float) -> tuple[Array, Array | None, Solution]:
        fit = fitter(C)
        return features.T @ fit.coef, fit.intercept, fit.solution

    return solve


def _on_matrix(method: Method, landmarks: Landmarks) -> Solve:
    """The method's own working-set solver, which needs the features of its members only."""
    problem = landmarks.problem
    resources = replace(problem.resources, memory=problem.resources.memory // 2)
    gram = LowRankMatrix(landmarks)
    fitter = method.fitter(replace(problem, gram=gram, features=None, resources=resources))

    def solve(C: float) -> tuple[Array, Array | None, Solution]:
        fit = fitter(C)
        return landmarks.weights(fit.support, fit.coef[fit.support]), fit.intercept, fit.solution

    return solve


def _hinge(landmarks: Landmarks) -> Solve:
    """Maximum margin regression by passes over the rows."""
    problem, root, run = landmarks.problem, landmarks.root, passes.Passes(landmarks)
    width, resources = problem.output.width, problem.resources
    history = int(np.clip(resources.memory / (128 * landmarks.rank * width), 2, 30))
    solver = SmoothedHinge((landmarks.rank, 2 * width), _directions(landmarks), history)
    whiten = None if landmarks.well_apart else root

    def solve(C: float) -> tuple[Array, None, Solution]:
        def measure(W: Array, corner: float) -> tuple[Array, Array]:
            losses, pull = run(partial(passes.hinge, root @ W[:, :width], corner), _CACHED)
            return C * losses, C * (root.T @ pull)

        def curvature(W: Array, corner: float) -> Array:
            (products,) = run(partial(passes.bends, whiten, root @ W[:, :width], corner), _TALL)
            return C * _whitened(landmarks, products)

        solution = solver.solve(measure, curvature, problem.tol, problem.max_iter, resources.report)
        return solver.W[:, :width], None, solution

    return solve


def _directions(landmarks: Landmarks) -> float:
    """How many dimensions the outputs spread over: 1 over their mean squared product."""
    problem = landmarks.problem
    rows = problem.rows[landmarks.positions]
    rows = rows[:: 1 + len(rows) // 200]
    products = problem.output.gram(rows, problem.resources.memory).block(None, None)
    return float(products.diagonal().mean() / max((products**2).mean(), 1e-12)) or 1.0
