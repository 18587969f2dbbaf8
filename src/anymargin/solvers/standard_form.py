"""A composite problem as a quadratic program with a diagonal Hessian, and the way back.

    minimise 0.5 x' diag(hessian) x + cost'x,  row_lower <= M x <= row_upper,  lower <= x <= upper

Each weight is `positive - negative`, and each residual `over - under + sqrt(ridge) smooth`, where
`over` and `under` cost the ends of the row's box. A variable that would be idle is left out.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.certificate import row_gaps
from anymargin.solvers.composite import Composite, Point


@dataclass(frozen=True)
class Answer:
    """What an outside solver returns: "solved", "infeasible", "unbounded" or "failed"."""

    status: str
    x: Array
    multipliers: Array
    n_iter: int
    basis: object = None


class StandardForm:
    """The program, scaled so that its entries, its solution and its optimum are near 1.

    Outside solvers use absolute tolerances, so the scaling decides their accuracy.

    Parameters
    ----------
    problem : with a held matrix.
    unit : the size of the optimum, if known.
    alike : whether to take the weights for alike in size, whatever the sizes of their columns.
    """

    def __init__(self, problem: Composite, unit: float | None = None, alike: bool = False) -> None:
        rows, terms, (m, n) = problem.rows, problem.weights, problem.A.shape
        A = sp.csc_array(problem.A.block(None, None))
        d, r, guess = _scales(problem, A, alike)
        self.column_scale, self.row_scale, self.unit = d, r, unit or guess
        split = (terms.absolute > 0) & (terms.lower < 0)
        over, under = rows.upper / r / self.unit, -rows.lower / r / self.unit
        # A slope this steep is as good as a constraint, and a steeper one ruins the conditioning.
        steepest = np.inf if unit is None else 1e5
        self.kept = np.concatenate(
            [
                np.ones(n, bool),
                split,
                np.isfinite(over) & (over > 0),
                np.isfinite(under) & (under > 0),
                rows.ridge > 0,
            ]
        )
        positive, negative = terms.absolute + terms.linear, terms.absolute - terms.linear
        squares = terms.quadratic * d**2 / self.unit
        costs = [positive * d / self.unit, negative * d / self.unit]
        costs += [np.minimum(over, steepest), np.minimum(under, steepest), np.zeros(m)]
        low = np.where(split, np.maximum(terms.lower, 0), terms.lower)
        high = np.where(split, np.maximum(terms.upper, 0), terms.upper)
        self.cost = self._pick(*costs)
        self.hessian = self._pick(squares, squares, np.zeros(2 * m), np.ones(m))
        self.lower = self._pick(
            low / d, np.maximum(-terms.upper, 0) / d, np.zeros(2 * m), np.full(m, -np.inf)
        )
        self.upper = self._pick(high / d, np.maximum(-terms.lower, 0) / d, np.full(3 * m, np.inf))
        self.row_lower = np.where(rows.upper > 0, r * rows.target, -np.inf)
        self.row_upper = np.where(rows.lower < 0, r * rows.target, np.inf)
        values = A.data * r[A.indices] * np.repeat(d, np.diff(A.indptr))
        A = sp.csc_array((values, A.indices, A.indptr), shape=A.shape)
        slacks = np.concatenate([np.ones(m), -np.ones(m), r * np.sqrt(rows.ridge * self.unit)])
        used = np.flatnonzero(self.kept[2 * n :])
        slack = sp.csc_array((slacks[used], used % m, np.arange(len(used) + 1)), (m, len(used)))
        self.matrix = sp.hstack([A, -A[:, np.flatnonzero(split)], slack], format="csc")

    def _pick(self, *parts: Array) -> Array:
        return np.concatenate(parts)[self.kept]

    def point(self, answer: Answer) -> Point:
        """The composite problem's variables."""
        n, x = len(self.column_scale), np.zeros(len(self.kept))
        x[self.kept] = answer.x
        w = (x[:n] - x[n : 2 * n]) * self.column_scale
        return Point(w, answer.multipliers * self.row_scale * self.unit, answer.basis)


def _scales(problem: Composite, A: Matrix, alike: bool) -> tuple[Array, Array, float]:
    """The likely size of each weight, one over that of each row, and that of the optimum."""
    rows, terms, sizes = problem.rows, problem.weights, abs(A)
    largest = dense(sizes.max(axis=0)).ravel()
    # Far tails of a narrow kernel make columns that are zero but for rounding.
    real = largest > max(1e-15 * largest.max(), 1e-100)
    columns = 1 / np.where(real & (not alike), largest, largest.max() if real.any() else 1.0)
    sizes.data *= np.repeat(columns, np.diff(sizes.indptr))
    # The residuals have the size of the targets, unless a bound or a constraint forces more.
    slopes, reach = rows.slopes(rows.target), dense(sizes.max(axis=1)).ravel()
    broken = np.isinf(slopes) & (reach > 0)
    least = np.abs(np.clip(0.0, terms.lower, terms.upper))
    forced = np.max(np.abs(rows.target[broken]) / reach[broken], initial=np.max(least * largest))
    usual = _typical(np.abs(rows.target))
    size = max(usual, forced) or 1.0
    widest = np.maximum(np.abs(terms.lower), np.abs(terms.upper))
    factors = np.maximum(
        np.minimum(size, np.where(widest > 0, widest / columns, size)), least / columns
    )
    sizes.data *= np.repeat(factors, np.diff(sizes.indptr))
    columns *= factors
    largest = np.maximum(dense(sizes.max(axis=1)).ravel(), np.abs(rows.target))
    z = rows.target if size <= 10 * usual else size * np.resize([1.0, -1.0], len(largest))
    losses = row_gaps(rows, np.zeros_like(z), z)[0]
    penalties = columns * (0.5 * terms.quadratic * columns + terms.absolute + np.abs(terms.linear))
    unit = _typical(losses) or _typical(penalties) or 1.0
    return columns, 1 / np.where(largest > 0, largest, 1.0), unit


def _typical(values: Array) -> float:
    return float(np.median(values[values > 0])) if (values > 0).any() else 0.0
