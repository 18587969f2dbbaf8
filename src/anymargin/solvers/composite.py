"""The problem type that every general program becomes.

    minimise  sum_j r_j(w_j) + sum_i h_i(target_i - A_i w)

    r_j(w) = 0.5 quadratic_j w^2 + absolute_j |w| + linear_j w,   lower_j <= w <= upper_j
    h_i(z) = max over lower_i <= a <= upper_i of  a z - 0.5 ridge_i a^2

The maximisers a are the dual solution. A row without ridge whose box is unbounded is a hard
constraint; one with ridge is smooth. Every row's box holds zero, so h is never negative.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from anymargin._runtime.types import Array
from anymargin.solvers.operators import Held, Operator


@dataclass(frozen=True)
class _Columns:
    """Arrays of one length."""

    def take(self, index: Array) -> Self:
        """The same terms for a subset."""
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The parts, one after another."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class RowTerms(_Columns):
    """The functions h."""

    target: Array
    lower: Array
    upper: Array
    ridge: Array

    @cached_property
    def hard(self) -> Array:
        """Which rows are constraints."""
        return (self.ridge == 0) & (np.isinf(self.lower) | np.isinf(self.upper))

    @cached_property
    def smooth(self) -> bool:
        """Whether every h has a derivative."""
        return bool((self.ridge > 0).all())

    @cached_property
    def squares(self) -> bool:
        """Whether every h is a square, or zero."""
        whole = np.isinf(self.lower) & np.isinf(self.upper)
        return self.smooth and bool((whole | (self.lower == self.upper)).all())

    @property
    def precisions(self) -> Array:
        """The second derivatives, where every h is a square or zero."""
        return np.where(self.lower < self.upper, 1 / self.ridge, 0.0)

    def slopes(self, z: Array) -> Array:
        """The maximisers at the residuals z: infinite where a constraint is broken."""
        steep = np.where(z > 0, np.inf, np.where(z < 0, -np.inf, 0.0))
        np.divide(z, self.ridge, out=steep, where=self.ridge > 0)
        return np.clip(steep, self.lower, self.upper)

    def pairing(self, a: Array, z: Array) -> Array:
        """What h maximises."""
        return a * (z - 0.5 * self.ridge * a)


@dataclass(frozen=True)
class WeightTerms(_Columns):
    """The functions r."""

    quadratic: Array
    absolute: Array
    linear: Array
    lower: Array
    upper: Array

    @cached_property
    def bounded(self) -> Array:
        """Which weights have a bound."""
        return np.isfinite(self.lower) | np.isfinite(self.upper)

    @cached_property
    def free(self) -> Array:
        """The positions of the weights that nothing penalises or bounds, such as an intercept."""
        return np.flatnonzero((self.quadratic == 0) & (self.absolute == 0) & ~self.bounded)

    @cached_property
    def plain(self) -> bool:
        """Whether r has neither kinks nor bounds."""
        return not (self.absolute.any() or self.bounded.any())

    @cached_property
    def tilted(self) -> bool:
        """Whether r has a linear part, without which the objective is never negative."""
        return bool(self.linear.any())

    def values(self, w: Array) -> Array:
        """r(w)."""
        return w * (0.5 * self.quadratic * w + self.linear) + self.absolute * np.abs(w)

    def respond(self, v: Array) -> Array:
        """The maximisers of `v w - r(w)`: infinite where there is none."""
        pull = v - self.linear
        pull -= np.clip(pull, -self.absolute, self.absolute)
        best = np.where(pull > 0, np.inf, np.where(pull < 0, -np.inf, 0.0))
        np.divide(pull, self.quadratic, out=best, where=self.quadratic > 0)
        return np.clip(best, self.lower, self.upper)


@dataclass(frozen=True)
class Composite:
    """The matrix and both kinds of term."""

    A: Operator
    rows: RowTerms
    weights: WeightTerms

    @property
    def linear_program(self) -> bool:
        """Whether nothing is squared."""
        return not (self.rows.ridge.any() or self.weights.quadratic.any())

    @property
    def strongly_convex(self) -> bool:
        """Whether every weight is squared, apart from intercepts."""
        squared = np.count_nonzero(self.weights.quadratic)
        return bool(squared > 0 and squared + len(self.weights.free) == self.A.shape[1])

    def restricted(self, rows: Array, columns: Array) -> "Composite":
        """The problem on a block of A, with the other weights and dual variables at zero."""
        m, n = self.A.shape
        block = self.A.block(
            None if len(rows) == m else rows, None if len(columns) == n else columns
        )
        return Composite(Held(block), self.rows.take(rows), self.weights.take(columns))

    def in_memory(self) -> "Composite":
        """The same problem with A as one held matrix."""
        return self if isinstance(self.A, Held) else replace(self, A=Held(self.A.block(None, None)))


@dataclass(frozen=True)
class Point:
    """Primal and dual variables, from which a solver can start.

    `basis` is the simplex method's, as `highs.Basis`.
    """

    w: Array
    a: Array
    basis: Any = None

    def take(self, rows: Array, columns: Array) -> "Point":
        """The part of the point on a block."""
        basis = None if self.basis is None else self.basis.take(rows, columns)
        return Point(self.w[columns], self.a[rows], basis)

    def placed(self, rows: Array, columns: Array, shape: tuple[int, int]) -> "Point":
        """The point of a larger problem, of which this one's is a block: zero elsewhere."""
        w, a = np.zeros(shape[1]), np.zeros(shape[0])
        w[columns], a[rows] = self.w, self.a
        return Point(w, a, None if self.basis is None else self.basis.placed(rows, columns, shape))
