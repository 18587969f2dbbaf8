"""The set over which a program is minimised: bounds and linear constraints."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint

from anymargin._runtime.types import Array, Matrix
from anymargin.program.arrays import matrix, vector
from anymargin.solvers.composite import RowTerms


def weight_bounds(bounds: Any, nonnegative: bool, n: int) -> tuple[Array, Array]:
    """The lower and upper bound of each weight."""
    if isinstance(bounds, Bounds):
        bounds = np.squeeze(bounds.lb), np.squeeze(bounds.ub)
    bounds = (None, None) if bounds is None else bounds
    if not (isinstance(bounds, tuple | list | np.ndarray) and len(bounds) == 2):
        raise ValueError(
            "bounds must be a pair (lower, upper), each None, a number or one value for each "
            f"column of G, not {bounds!r:.60}."
        )
    if n == 2 and isinstance(bounds, list) and all(isinstance(end, tuple) for end in bounds):
        raise ValueError(
            f"bounds={bounds!r} could be (lower, upper) or one pair for each weight. Give a tuple "
            "of the lower bounds and the upper bounds."
        )
    lower, upper = (
        vector(
            default if end is None else end, n, f"The {name} bound", "column of G", infinite=True
        )
        for end, name, default in zip(bounds, ("lower", "upper"), (-np.inf, np.inf), strict=True)
    )
    return np.maximum(lower, 0.0) if nonnegative else lower, upper


def empty(lower: Array, upper: Array) -> bool:
    """Whether some interval holds no number."""
    return bool(((lower > upper) | (lower == np.inf) | (upper == -np.inf)).any())


class Constraint:
    """`lower <= A @ w <= upper` as hard rows: one for an equality, and one for each other side."""

    def __init__(self, constraint: Any, name: str, n: int) -> None:
        if not isinstance(constraint, LinearConstraint):
            raise ValueError(
                f"{name} must be a scipy.optimize.LinearConstraint(A, lower, upper), "
                f"not {constraint!r:.60}."
            )
        A = matrix(constraint.A, f"The matrix of {name}")
        self.size = A.shape[0]
        if A.shape[1] != n:
            raise ValueError(f"The matrix of {name} has {A.shape[1]} columns, but G has {n}.")
        lower = vector(constraint.lb, self.size, f"The lower side of {name}", "row", infinite=True)
        upper = vector(constraint.ub, self.size, f"The upper side of {name}", "row", infinite=True)
        self.empty = empty(lower, upper)
        floors = np.flatnonzero(np.isfinite(lower))
        ceilings = np.flatnonzero(np.isfinite(upper) & (lower != upper))
        self.index = np.concatenate([floors, ceilings])
        self.matrix: Matrix = A[self.index]
        floor = np.arange(len(self.index)) < len(floors)
        self.rows = RowTerms(
            np.concatenate([lower[floors], upper[ceilings]]),
            np.where(floor & (lower != upper)[self.index], 0.0, -np.inf),
            np.where(floor, np.inf, 0.0),
            np.zeros(len(floor)),
        )

    def multipliers(self, a: Array) -> Array:
        """One multiplier for each of the user's rows, from the dual variables of ours."""
        return np.bincount(self.index, a, self.size).astype(np.float64)


def constraint_list(constraints: Any, n: int) -> list[Constraint]:
    """The user's constraints: None, one, or a list."""
    if isinstance(constraints, list | tuple):
        return [Constraint(item, f"constraints[{k}]", n) for k, item in enumerate(constraints)]
    return [] if constraints is None else [Constraint(constraints, "constraints", n)]
