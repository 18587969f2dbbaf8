"""The box-constrained quadratic program over a sparse matrix."""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.box import BoxResult
from anymargin.solvers.descent import violations

_SWEEPS_PER_ROUND = 10


class SparseBoxSolver:
    """Minimise `0.5 a'Qa - linear'a` over `lower <= a <= upper`, by cyclic coordinate descent.

    Q is a symmetric positive semidefinite CSR array. It stops when no projected gradient exceeds
    `tol`. The solver keeps its point, so a second `solve` is a warm start.
    """

    def __init__(self, Q: Matrix, resources: Resources) -> None:
        self.Q, self.resources = Q, resources
        self.alpha = np.zeros(Q.shape[0])

    def solve(
        self, linear: Array, lower: Array, upper: Array, tol: float, max_iter: int
    ) -> BoxResult:
        """Solve from where the last call ended."""
        Q, diagonal = self.Q, self.Q.diagonal()
        rows = Q.indptr.astype(np.int64), Q.indices.astype(np.uint32), Q.data
        self.alpha, n_iter = np.clip(self.alpha, lower, upper), 0
        while True:
            gradient = Q @ self.alpha - linear
            worst = float(violations(self.alpha, gradient, lower, upper).max())
            if worst <= tol or n_iter >= max_iter:
                status = "optimal" if worst <= tol else "max_iter"
                return BoxResult(self.alpha.copy(), gradient, n_iter, status)
            self.resources.report(tol / worst, f"violation {worst:.1e}")
            for _ in range(_SWEEPS_PER_ROUND):
                _sweep(rows, diagonal, self.alpha, gradient, lower, upper, tol / 2)
            n_iter += 1


@compiled
def _sweep(
    rows: Any,
    diagonal: Array,
    alpha: Array,
    gradient: Array,
    lower: Array,
    upper: Array,
    tol: float,
) -> None:
    indptr, columns, values = rows
    for i in range(alpha.size):
        if abs(gradient[i]) > tol:
            # With a zero diagonal the step is infinite, and ends at a bound.
            wanted = min(max(alpha[i] - gradient[i] / diagonal[i], lower[i]), upper[i])
            step, alpha[i] = wanted - alpha[i], wanted
            if step != 0:
                for k in range(indptr[i], indptr[i + 1]):
                    gradient[columns[k]] += step * values[k]
