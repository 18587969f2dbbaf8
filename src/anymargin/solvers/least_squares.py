"""Regularised least squares: solve (K + diag(ridge)) B = Y for a positive semidefinite K."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from anymargin._runtime.memory import spans
from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array
from anymargin.solvers.solution import IndefiniteError
from anymargin.solvers.working_set import share_done

Operator = Callable[[Array], Array]


class Cholesky:
    """The direct solve. Overwrites `matrix`, which is symmetric and C-ordered."""

    def __init__(self, matrix: Array, ridge: Array | float) -> None:
        matrix[np.diag_indices_from(matrix)] += ridge
        (factorise,) = lapack.get_lapack_funcs(["potrf"], (matrix,))
        self.factor, failed = factorise(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise IndefiniteError(
                f"its Cholesky factorisation failed at row {failed - 1}, even with the ridge. "
                "If the kernel is definite, C is too large for its scale"
            )

    def solve(self, targets: Array) -> Array:
        """B for the right-hand sides `targets`."""
        right = np.asarray(targets, self.factor.dtype)
        return cho_solve((self.factor, True), right, check_finite=False).astype(np.float64)

    def held_out_residuals(self, solution: Array, groups: Array | None = None) -> Array:
        """Y minus its prediction by a refit without that row, or without its whole group.

        With A the inverse of the system, that is `A[g, g]^-1 B[g]` for each group g. This uses
        up the factorisation.
        """
        (invert,) = lapack.get_lapack_funcs(["trtri"], (self.factor,))
        root = invert(self.factor, lower=True, overwrite_c=True)[0].T  # A = root @ root.T
        del self.factor
        residuals = solution / np.einsum("ij,ij->i", root, root)[:, None]
        if groups is not None:
            order = np.argsort(groups, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
                if len(rows) > 1:
                    part = root[rows].astype(np.float64)
                    residuals[rows] = np.linalg.solve(part @ part.T, solution[rows])
        return residuals


def conjugate_gradients(
    system: Operator,
    targets: Array,
    precondition: Operator,
    tol: float,
    max_iter: int,
    resources: Resources,
    start: Array | None = None,
) -> tuple[Array, Array, int, str]:
    """Solve `system(B) = targets` for all columns at once, to a relative residual of `tol`.

    Returns B, the residual, the iterations and the status.
    """
    solution = np.zeros_like(targets) if start is None else start.copy()
    residual = targets.copy() if start is None else targets - system(start)
    scale = float(np.linalg.norm(targets)) or 1.0
    direction = precondition(residual)
    energy = np.einsum("ij,ij->j", residual, direction)
    for n_iter in range(max_iter):
        size = float(np.linalg.norm(residual)) / scale
        resources.report(share_done(size, 1.0, tol), f"residual {size:.1e}")
        if size <= tol:
            return solution, residual, n_iter, "optimal"
        image = system(direction)
        curvature = np.einsum("ij,ij->j", direction, image)
        if curvature.min() < 0:
            raise IndefiniteError(f"a search direction has squared length {curvature.min():.3g}")
        step = _ratio(energy, curvature)
        solution += step * direction
        residual -= step * image
        turned = precondition(residual)
        previous, energy = energy, np.einsum("ij,ij->j", residual, turned)
        direction = turned + _ratio(energy, previous) * direction
    return solution, residual, max_iter, "max_iter"


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def nystroem_preconditioner(
    K: TiledMatrix, ridge: Array, resources: Resources, seed: int
) -> Operator:
    """The inverse of a low-rank sketch of K plus the diagonal that the sketch leaves out."""
    size = K.shape[0]
    rank = int(np.clip(resources.memory / (32 * size), 1, min(size, 1500)))
    landmarks = np.sort(np.random.default_rng(seed).choice(size, rank, replace=False))
    core = K.symmetric_block(landmarks, threads=resources.threads)
    try:
        factor = Cholesky(core, 1e-6 * core.diagonal().mean() + 1e-300).factor
    except IndefiniteError:
        return lambda residual: residual / (K.diagonal() + ridge)[:, None]
    sketch = np.empty((size, rank))
    for span in spans(size, 4096):
        block = K.block(landmarks, np.arange(size)[span], threads=resources.threads)
        sketch[span] = solve_triangular(factor, block, lower=True, check_finite=False).T
    left_out = np.maximum(K.diagonal() - np.einsum("ij,ij->i", sketch, sketch), 0)
    weights = 1 / np.sqrt(ridge + left_out.mean())[:, None]
    sketch *= weights
    inner = Cholesky(sketch.T @ sketch, 1.0)

    def precondition(residual: Array) -> Array:
        scaled = weights * residual
        return weights * (scaled - sketch @ inner.solve(sketch.T @ scaled))

    return precondition
