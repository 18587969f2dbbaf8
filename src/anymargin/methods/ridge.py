"""Kernel least squares onto the output's embedding."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.memory import require
from anymargin._runtime.points import dense, row_products, scale_rows
from anymargin._runtime.sparse import gram_product
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.kernels.radial import Radial
from anymargin.methods.base import Fit, Method, Problem
from anymargin.solvers.least_squares import (
    Cholesky,
    conjugate_gradients,
    nystroem_preconditioner,
)
from anymargin.solvers.solution import Solution


@storable
class Ridge(Method):
    """minimise 0.5 ||W||^2 + C sum_i ||psi(y_i) - W phi(x_i)||^2.

    That is `KernelRidge(alpha=1 / (2 C))` on the embedding. It is solved directly where the kernel
    matrix, or the smaller matrix of the features, fits `max_memory`, and by preconditioned
    conjugate gradients where not. `dual_coef_` has a row for each of `support_` and a column for
    each coordinate of the output.
    """

    name = "ridge"
    geometry = "plain"

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        targets, X = _targets(problem), problem.features
        if X is not None and X.shape[1] < min(X.shape[0], np.sqrt(problem.resources.memory / 32)):
            return lambda C: _primal(problem, targets, C)
        if _direct(problem):
            return lambda C: _dual(problem, targets, C)[0]
        return _iterative(problem, targets)

    def fit_leaving_out(self, problem: Problem, C: float, groups: Array | None) -> Fit | None:
        X = problem.features
        if not _direct(problem) or (X is not None and X.shape[0] > max(X.shape[1], 1000)):
            return None
        if _centred(problem):
            return None
        targets = _targets(problem)
        fit, factor = _dual(problem, targets, C)
        held_out = targets - factor.held_out_residuals(fit.coef, groups)
        return Fit(fit.coef, fit.dual, fit.solution, held_out=held_out)


def _targets(problem: Problem) -> Array:
    size = 3 * 8 * len(problem.rows) * problem.output.width
    what = "The coefficients of method='ridge'"
    require(size, max(problem.resources.memory, 10**8), what, "use method='rival' or 'mmr'")
    return dense(problem.output.targets(problem.rows))


def _direct(problem: Problem) -> bool:
    size = len(problem.rows)
    # Many rows of sparse features are quicker to iterate over than to factorise.
    iterate = sp.issparse(problem.features) and size**3 > 1e4 * (
        problem.features.nnz * problem.output.width  # type: ignore[union-attr]
    )
    return 8 * size**2 <= 0.8 * problem.resources.memory and not iterate


def _centred(problem: Problem) -> bool:
    """Whether the features sum to zero. The other rows then give a held-out one away."""
    rows = np.arange(len(problem.rows))
    if problem.features is not None:
        total = float(np.sum((problem.weights @ problem.features) ** 2))
    elif isinstance(problem.kernel, Radial):
        return False
    else:
        sums = problem.gram.combine(rows, problem.weights, rows, threads=problem.resources.threads)
        total = float(problem.weights @ sums)
    return total < 0.1 * float(problem.weights**2 @ problem.gram.diagonal())


def _ridge(problem: Problem, C: float) -> Array:
    return 1 / (2 * C * problem.weights)


def _dual(problem: Problem, targets: Array, C: float) -> tuple[Fit, Cholesky]:
    everything = np.arange(len(targets))
    matrix = problem.gram.symmetric_block(everything, threads=problem.resources.threads)
    factor = Cholesky(matrix, _ridge(problem, C))
    coef = factor.solve(targets)
    return _fit(problem, targets, C, coef, None, ("optimal", 1, "cholesky")), factor


def _primal(problem: Problem, targets: Array, C: float) -> Fit:
    X, ridge = problem.features, _ridge(problem, C)
    weighted = scale_rows(X, 1 / ridge)
    W = Cholesky(np.array(dense(weighted.T @ X), order="C"), 1.0).solve(weighted.T @ targets)
    coef = (targets - X @ W) / ridge[:, None]
    return _fit(problem, targets, C, coef, None, ("optimal", 1, "cholesky"), W)


def _precision(problem: Problem, C: float) -> Any:
    """float32 while its rounding, which the system's condition magnifies, is far below `tol`."""
    diagonal = problem.gram.diagonal()
    condition = 2 * C * float(problem.weights @ diagonal)
    single = (
        1e-8 * condition < problem.tol and problem.tol >= 1e-4 and 1e-12 < diagonal.max() < 1e12
    )
    return np.float32 if single else np.float64


def _iterative(problem: Problem, targets: Array) -> Callable[[float], Fit]:
    X, resources, everything = problem.features, problem.resources, np.arange(len(targets))
    last: list[Array | None] = [None]
    if X is not None:
        features = gram_product(X, resources.threads)

    def fit(C: float) -> Fit:
        ridge, dtype = _ridge(problem, C), _precision(problem, C)

        def system(B: Array) -> Array:
            if X is not None:
                return features(B, dtype) + ridge[:, None] * B
            image = problem.gram.combine(everything, B, everything, threads=resources.threads)
            return image + ridge[:, None] * B

        def jacobi(residual: Array) -> Array:
            return residual / (problem.gram.diagonal() + ridge)[:, None]

        precondition: Callable[[Array], Array] = jacobi
        if X is None:
            precondition = nystroem_preconditioner(problem.gram, ridge, resources, problem.seed)
        coef, residual, n_iter, status = conjugate_gradients(
            system, targets, precondition, problem.tol, problem.max_iter, resources, last[0]
        )
        last[0] = coef
        return _fit(problem, targets, C, coef, residual, (status, n_iter, "conjugate gradients"))

    return fit


def _fit(
    problem: Problem,
    targets: Array,
    C: float,
    coef: Array,
    residual: Array | None,
    outcome: tuple[str, int, str],
    W: Array | None = None,
) -> Fit:
    """With r the system's residual, the gap is `sum C_i ||r_i||^2`; a direct solve has none."""
    output, rows = problem.output, problem.rows
    if residual is None:
        objective, gap = 0.5 * float(row_products(output.duals(rows), coef).sum()), 0.0
    else:
        B, r = output.embed(coef), output.embed(residual)
        gap = float(C * problem.weights @ row_products(r, r))
        objective = 0.5 * float(np.vdot(B, output.embed(targets) + r)) + gap
    return Fit(coef, coef, Solution(objective, gap, *outcome), weights=W)
