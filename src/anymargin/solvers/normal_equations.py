"""Composite problems that are sums of squares: one linear system."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense, scale_rows
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.certificate import Outcome, certify
from anymargin.solvers.composite import Composite, Point
from anymargin.solvers.least_squares import Cholesky, conjugate_gradients
from anymargin.solvers.solution import IndefiniteError

# A larger system is left to conjugate gradients; for sparse rows they win much sooner.
_DENSE_LIMIT, _SPARSE_LIMIT = 10_000, 2_000
_REFINEMENTS = 4

Inverse = Callable[[Array, Array], tuple[Array, Array]]


def factorisable(problem: Composite, memory: int) -> bool:
    """Whether the smaller of the primal and dual systems is worth holding."""
    m, n = problem.A.shape
    side = min(m, n) if problem.strongly_convex else n
    limit = _DENSE_LIMIT if 10 * problem.A.entries > m * n else _SPARSE_LIMIT
    return side <= limit and 8 * (2 * side**2 + problem.A.entries) <= memory


def solve_directly(problem: Composite, tol: float) -> Outcome:
    """Solve `quadratic w - A'a = -linear`, `Aw + ridge a = target` with iterative refinement."""
    problem = problem.in_memory()
    (m, n), terms, rows = problem.A.shape, problem.weights, problem.rows
    side = _dual_inverse if m < n and problem.strongly_convex else _primal_inverse
    try:
        inverse = side(problem.A.block(None, None), problem.rows.precisions, terms.quadratic)
    except IndefiniteError:
        return Outcome.verdict("stalled")
    w, a = np.zeros(n), np.zeros(m)
    for n_iter in range(1, _REFINEMENTS + 1):
        step_w, step_a = inverse(
            problem.A.rmatvec(a) - terms.quadratic * w - terms.linear,
            rows.target - problem.A.matvec(w) - rows.ridge * a,
        )
        w, a = w + step_w, a + step_a
        outcome = replace(certify(problem, Point(w, a), tol), n_iter=n_iter)
        if outcome.status == "optimal" and outcome.error < 1e-15:
            break
    return outcome


def _gram(matrix: Matrix) -> Array:
    if sp.issparse(matrix) and 20 * matrix.nnz > np.prod(matrix.shape):
        matrix = matrix.toarray()
    return np.ascontiguousarray(dense(matrix.T @ matrix))


def _factorise(gram: Array, ridge: Array) -> Cholesky:
    # The jitter carries a singular system through, and refinement takes it out again.
    diagonal = gram.diagonal() + ridge
    return Cholesky(gram, ridge + np.where(diagonal > 0, 1e-14 * diagonal, 1.0))


def _primal_inverse(A: Matrix, precisions: Array, quadratic: Array) -> Inverse:
    system = _factorise(_gram(scale_rows(A, np.sqrt(precisions))), quadratic)

    def inverse(top: Array, bottom: Array) -> tuple[Array, Array]:
        w = system.solve(top + A.T @ (precisions * bottom))
        return w, precisions * (bottom - A @ w)

    return inverse


def _dual_inverse(A: Matrix, precisions: Array, quadratic: Array) -> Inverse:
    """Eliminates the squared weights, and then the dual variables, leaving the intercepts."""
    root, free = np.sqrt(precisions), np.flatnonzero(quadratic == 0)
    slopes = np.divide(1.0, quadratic, out=np.zeros_like(quadratic), where=quadratic > 0)
    B = scale_rows(A, root)
    system = _factorise(_gram(scale_rows(B.T, np.sqrt(slopes))), np.ones(len(root)))
    columns = dense(B[:, free])
    turned = system.solve(columns)
    small = np.linalg.pinv(columns.T @ turned, hermitian=True)

    def inverse(top: Array, bottom: Array) -> tuple[Array, Array]:
        b = system.solve(root * bottom - B @ (slopes * top))
        intercepts = small @ (top[free] + columns.T @ b)
        b -= turned @ intercepts
        w = slopes * (top + B.T @ b)
        w[free] = intercepts
        return w, root * b

    return inverse


def solve_iteratively(
    problem: Composite, start: Point | None, tol: float, max_iter: int, resources: Resources
) -> Outcome:
    """Conjugate gradients on the normal equations, which need only products with A."""
    A, terms, precisions = problem.A, problem.weights, problem.rows.precisions
    right = (A.rmatvec(precisions * problem.rows.target) - terms.linear)[:, None]
    # Scaling every column would spoil the cluster of eigenvalues that the ridge makes.
    diagonal = terms.quadratic.copy()
    sizes = precisions.mean() * A.column_norms**2
    squared = diagonal > 0
    spread = np.max(sizes[squared] / diagonal[squared], initial=1.0)
    diagonal = np.where(squared, diagonal, sizes / spread) + (0.1 / spread**0.5) * sizes
    diagonal[diagonal == 0] = 1.0

    def system(w: Array) -> Array:
        return (A.rmatvec(precisions * A.matvec(w[:, 0])) + terms.quadratic * w[:, 0])[:, None]

    w, total, accuracy = None if start is None else start.w[:, None], 0, 0.01 * tol**0.5
    while True:
        w, _, n_iter, status = conjugate_gradients(
            system, right, lambda r: r / diagonal[:, None], accuracy, max_iter - total, resources, w
        )
        total += n_iter
        a = precisions * (problem.rows.target - A.matvec(w[:, 0]))
        outcome = replace(certify(problem, Point(w[:, 0], a), tol), n_iter=total)
        if outcome.status == "optimal" or accuracy < 1e-15:
            return outcome
        if status == "max_iter":
            return replace(outcome, status=status)
        accuracy *= min(0.1, 0.3 * (tol / outcome.error) ** 0.5)
