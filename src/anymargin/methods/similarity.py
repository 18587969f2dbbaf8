"""Learning from similarities that need not be a kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import count, dense, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Points
from anymargin.kernels.algebra import Wrapper
from anymargin.kernels.base import Kernel
from anymargin.kernels.precomputed import Precomputed
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.payoff import hinge_path, narrowed, refuse_distances

# The weights are themselves sums of similarities, so the kernel smooths the outputs twice.
_NARROWING = 4


@storable
class Similarity(Method):
    """One weight for each reference sample, whatever the similarity.

        minimise R(w) + C sum_i max(0, 1 - sum_j w_j <psi(y_i), psi(y_j)> s(x_i, x_j))

    This is convex even where s is indefinite or asymmetric. A `gamma` of "auto" is 4 times the
    kernel's usual one. `dual_coef_` holds w, one value for each of `support_`.

    Parameters
    ----------
    form : {"qp", "lp"}
        "qp" has `R = 0.5 sum w^2`. "lp" has `R = sum w` with `w >= 0`, and tends to sparsity.
    references : array of int, optional
        The training rows that are references; by default all. A precomputed X may then hold just
        their columns, in this order. If X is rectangular and they are not given, each column takes
        the output of a training row that is most similar to it, no row serving twice.
    """

    name = "similarity"
    needs_definite = False

    def __init__(self, form: str = "qp", references: Any = None) -> None:
        self.form = form
        self.references = references

    def input_kernel(self, kernel: Kernel, samples: Points) -> Kernel:
        rows = self._checked_references(count(samples))
        if not isinstance(kernel, Precomputed):
            return narrowed(kernel, samples, _NARROWING)
        m, n = samples.shape
        if m == n and (rows is None or len(rows) != n):
            refuse_distances(samples, self.name)
            return kernel
        if rows is None:
            rows, columns = linear_sum_assignment(dense(samples), maximize=True)
            return ReferenceColumns(kernel, rows, columns)
        if len(rows) != n:
            raise ValueError(
                f"X has {n} columns, but needs one for each of the {len(rows)} references, or one "
                f"for each of the {m} training rows."
            )
        return ReferenceColumns(kernel, rows, np.arange(n))

    def _checked_references(self, size: int) -> Array | None:
        if self.references is None:
            return None
        rows = np.asarray(self.references)
        numbers = rows.ndim == 1 and rows.dtype.kind in "iu" and rows.size > 0
        if not numbers or rows.min() < 0 or rows.max() >= size or len(set(rows)) < len(rows):
            raise ValueError(
                f"references must be distinct training row numbers from 0 to {size - 1}, "
                f"not {self.references!r:.60}."
            )
        return rows

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        one_of(self.form, "form", ("qp", "lp"))
        output, rows = problem.output, problem.rows
        named = isinstance(problem.kernel, ReferenceColumns)
        references = problem.kernel.rows if named else self.references
        columns = np.flatnonzero(np.isin(rows, rows if references is None else references))
        if not len(columns):
            raise ValueError("None of the references is among the training rows with a weight.")
        Ky, targets = output.gram(rows, problem.resources.memory), output.targets(rows)
        solve = hinge_path(problem, Ky, columns, linear=self.form == "lp")

        def fit(C: float) -> Fit:
            result, w = solve(C), np.zeros(len(rows))
            w[columns] = result.w
            return Fit(scale_rows(targets, w), w, result.summary())

        return fit


@storable
class ReferenceColumns(Wrapper):
    """Precomputed similarities in which column `columns[k]` stands for training row `rows[k]`.

    Every other training row is similar to nothing.
    """

    def __init__(self, kernel: Kernel, rows: Array, columns: Array) -> None:
        self.kernel = kernel
        self.rows = rows
        self.columns = columns

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        column_of = np.full(max(self.rows.max(), index.max(initial=0)) + 1, -1)
        column_of[self.rows] = self.columns
        return column_of[index]

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = self.kernel_.tile(np.maximum(references, 0), queries, dtype)
        out[references < 0] = 0
        return out

    def diagonal(self, X: Points, index: Array | None) -> Array:
        """Each sample's largest similarity, since that to itself may not be there."""
        return dense(abs(X).max(axis=1)).astype(np.float64).ravel()
