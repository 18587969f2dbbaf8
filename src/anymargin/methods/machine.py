"""A fitted predictor: from samples to the output's coordinates."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import count, take
from anymargin._runtime.sparse import product, ready
from anymargin._runtime.storable import storable, stored_state
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.gram import KernelMatrix
from anymargin.methods.base import Fit, Problem


def linear_weights(problem: Problem, fit: Fit) -> Matrix | None:
    """W, features by coordinates, if the kernel has explicit features and W is not unwieldy."""
    X = problem.features
    if fit.weights is not None or X is None:
        return fit.weights
    entries = X.shape[1] * fit.coef.shape[1]
    if sp.issparse(X) and sp.issparse(fit.coef):
        W = sp.csr_array(X.T @ fit.coef)
        return W.toarray() if 3 * W.nnz > entries else W
    if 8 * entries >= max(problem.resources.memory / 2, 1e8):
        return None
    return product(X.T, fit.coef, problem.resources.threads)


def finish(values: Array, intercept: Array | None, head: Any) -> Array:
    """Kernel expansions as coordinates."""
    values = values if intercept is None else values + intercept
    return values if head is None else head(values)


def fitted_values(whole: Problem, trained: Array, fit: Fit, rows: Array) -> Array:
    """F at `rows` of a problem, from the fit on its rows `trained`."""
    W = None if whole.features is None else linear_weights(whole.subset(trained), fit)
    if W is not None:
        values = product(take(whole.features, rows), W, whole.resources.threads)
    else:
        support, threads = fit.support, whole.resources.threads
        values = whole.gram.combine(trained[support], fit.coef[support], rows, threads=threads)
    return finish(values, fit.intercept, fit.head)


@storable
class Machine:
    """`F(x) = head(sum_j k(x_j, x) coef[j] + intercept)`.

    Attributes
    ----------
    support : the positions of the x_j in the training set.
    samples : the x_j themselves; None for a precomputed kernel.
    weights : the sum as a matrix on the kernel's explicit features, or None.
    order : the order in which the x_j are summed.
    single : whether float32 tiles were found to be exact enough.
    """

    def __init__(self, kernel: Kernel, samples: Points, problem: Problem, fit: Fit) -> None:
        kept = fit.support
        self.kernel, self.support = kernel, problem.rows[kept]
        self.samples = None if kernel.reads == "pairwise" else take(samples, self.support)
        self.coef, self.intercept, self.head = fit.coef[kept], fit.intercept, fit.head
        self.weights = linear_weights(problem, fit)
        # Neighbours that write to the same coordinates are summed together.
        self.order = np.argsort(problem.output.codes[self.support], kind="stable")
        self.single = False
        if self.weights is None and len(problem.rows) >= 1000 and problem.tol >= 1e-4:
            probe = np.linspace(0, len(problem.rows) - 1, 48).astype(np.intp)
            with np.errstate(over="ignore", invalid="ignore"):
                rough, exact = (
                    problem.gram.combine(kept, self.coef, probe, dtype)
                    for dtype in (np.float32, np.float64)
                )
                errors = np.abs(rough - exact).max(axis=1)
            bounded = problem.output.kind != "vectors" and problem.gram.diagonal().max() <= 1e3
            self.single = bool(bounded and (errors <= 1e-4 * np.abs(exact).max(axis=1)).all())

    def __getstate__(self) -> dict[str, Any]:
        return stored_state(self)  # The cached matrix is large, and holds a lock.

    @cached_property
    def _matrix(self) -> KernelMatrix:
        return KernelMatrix(self.kernel, self.samples, index=self.support)

    @cached_property
    def _ready(self) -> Matrix:
        return ready(self.weights)

    @cached_property
    def _ordered(self) -> Matrix:
        return self.coef[self.order]

    @property
    def width(self) -> int:
        """The values for one sample before the head."""
        return int(self.coef.shape[1])

    def coordinates(self, X: Points, threads: int) -> Array:
        """F for new samples."""
        if self.weights is not None:
            values = product(self.kernel.features(X), self._ready, threads)
        elif len(self.support) == 0:
            values = np.zeros((count(X), self.width))
        else:
            matrix = self._matrix.against(X)
            rows, coef, columns = self.order, self._ordered, np.arange(count(X))
            dtype = np.float32 if self.single else np.float64
            values = matrix.combine(rows, coef, columns, dtype, threads)
            # Far from every support vector, or far too large: float32 has lost the answer.
            sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
            lost = np.flatnonzero(~((sizes > 1e-15) & (sizes < 1e30)))
            if self.single and len(lost):
                values[lost] = matrix.combine(rows, coef, lost, np.float64, threads)
        return finish(values, self.intercept, self.head)

    def contributions(self, X: Points, direction: Array, threads: int) -> Array:
        """Each support vector's part in `F(x) . direction`, samples by support vectors."""
        if self.head is not None:
            direction = self.head.pull_back(direction)
        similarity = self._matrix.against(X).block(None, None, threads=threads)
        return (similarity * (self.coef @ direction.T)).T
