"""Losses: functions of the residual `xi = g - Gw`, summed over the rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anymargin._runtime.checks import positive
from anymargin._runtime.types import Array
from anymargin.program.arrays import convex_weights, vector
from anymargin.solvers.certificate import row_gaps
from anymargin.solvers.composite import RowTerms


@dataclass(frozen=True, eq=False)
class Piece:
    """The function that is zero at `shift` and has the slope `clip(curvature * (xi - shift),
    lower, upper)`.

    Sums of pieces make up every convex piecewise-quadratic function that has a minimum. Each field
    is a number, or has one value per row.

    Parameters
    ----------
    lower, upper : float
        The slopes far to the left and right, with `lower <= 0 <= upper`.
    curvature : float
        The second derivative between them. Infinity is a kink, and an infinite slope after a kink
        is a hard constraint.
    shift : float
        Where the minimum is.
    """

    lower: ArrayLike = -math.inf
    upper: ArrayLike = math.inf
    curvature: ArrayLike = math.inf
    shift: ArrayLike = 0.0


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """A convex function of each residual. A subclass supplies `pieces`.

    Parameters
    ----------
    weights : float or array of shape (m,)
        A non-negative factor for each row. Keyword only.
    """

    weights: ArrayLike = field(default=1.0, kw_only=True)

    @abstractmethod
    def pieces(self) -> Sequence[Piece]:
        """The pieces whose sum is the loss of one residual."""

    def __call__(self, residuals: ArrayLike) -> float:
        """The weighted sum of the losses of `residuals`."""
        total = 0.0
        for rows in row_terms(self, np.atleast_1d(np.asarray(residuals, np.float64)), 1.0):
            losses, _, broken = row_gaps(rows, np.zeros_like(rows.target), rows.target)
            total += math.inf if broken.any() else float(losses.sum())
        return total


def _slope(squared: bool) -> tuple[float, float]:
    """The steepest slope and the curvature of `xi` or of `xi^2`."""
    return (math.inf, 2.0) if squared else (1.0, math.inf)


@dataclass(frozen=True, eq=False)
class Hinge(Loss):
    """The shortfall `max(0, xi)`, or with `squared=True` its square."""

    squared: bool = False

    def pieces(self) -> Sequence[Piece]:
        return [Piece(0.0, *_slope(self.squared))]


@dataclass(frozen=True, eq=False)
class Overshoot(Loss):
    """`max(0, -xi)`, or with `squared=True` its square."""

    squared: bool = False

    def pieces(self) -> Sequence[Piece]:
        slope, curvature = _slope(self.squared)
        return [Piece(-slope, 0.0, curvature)]


@dataclass(frozen=True, eq=False)
class Absolute(Loss):
    """`|xi|`."""

    def pieces(self) -> Sequence[Piece]:
        return [Piece(-1.0, 1.0)]


@dataclass(frozen=True, eq=False)
class Squared(Loss):
    """`xi^2`."""

    def pieces(self) -> Sequence[Piece]:
        return [Piece(curvature=2.0)]


@dataclass(frozen=True, eq=False)
class EpsilonInsensitive(Loss):
    """`max(0, |xi| - epsilon)`, or with `squared=True` its square."""

    epsilon: float = 0.1
    squared: bool = False

    def __post_init__(self) -> None:
        positive(self.epsilon, "epsilon", zero=True)

    def pieces(self) -> Sequence[Piece]:
        slope, curvature = _slope(self.squared)
        if self.epsilon == 0:
            return [Piece(-slope, slope, curvature)]
        return [
            Piece(0.0, slope, curvature, self.epsilon),
            Piece(-slope, 0.0, curvature, -self.epsilon),
        ]


@dataclass(frozen=True, eq=False)
class Pinball(Loss):
    """`quantile * max(0, xi) + (1 - quantile) * max(0, -xi)`, which fits that quantile.

    With `squared=True` both maxima are squared, which fits the expectile.
    """

    quantile: float = 0.5
    squared: bool = False

    def __post_init__(self) -> None:
        if positive(self.quantile, "quantile", zero=True) > 1:
            raise ValueError(f"quantile must lie between 0 and 1, not {self.quantile!r}.")

    def pieces(self) -> Sequence[Piece]:
        above, below = self.quantile, 1 - self.quantile
        if not self.squared:
            return [Piece(-below, above)]
        return [Piece(0.0, math.inf, 2 * above), Piece(-math.inf, 0.0, 2 * below)]


@dataclass(frozen=True, eq=False)
class Huber(Loss):
    """`xi^2 / 2` within `delta` of zero, and `delta * (|xi| - delta / 2)` beyond."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        positive(self.delta, "delta")

    def pieces(self) -> Sequence[Piece]:
        return [Piece(-self.delta, self.delta, 1.0)]


_NAMES = {
    "hinge": Hinge(),
    "squared_hinge": Hinge(squared=True),
    "overshoot": Overshoot(),
    "squared_overshoot": Overshoot(squared=True),
    "absolute": Absolute(),
    "squared": Squared(),
    "epsilon_insensitive": EpsilonInsensitive(),
    "squared_epsilon_insensitive": EpsilonInsensitive(squared=True),
    "pinball": Pinball(),
    "huber": Huber(),
}


def as_loss(loss: Any) -> Loss:
    """The loss that a name or an object stands for."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in _NAMES:
        return _NAMES[loss]
    raise ValueError(
        f"loss must be one of {', '.join(map(repr, _NAMES))} or an instance of "
        f"anymargin.program.Loss, not {loss!r}."
    )


def row_terms(loss: Loss, target: Array, C: float) -> list[RowTerms]:
    """`C * loss(target - Aw)` as rows of a composite problem: all of A once for each piece."""
    name, m = type(loss).__name__, len(target)
    weights = convex_weights(loss.weights, m, f"The weights of {name}", "row")
    pieces = list(loss.pieces())
    if not pieces or not all(isinstance(piece, Piece) for piece in pieces):
        raise ValueError(f"{name}.pieces() must return a list of one or more Piece objects.")
    return [_piece_terms(piece, name, target, weights, C) for piece in pieces]


def _piece_terms(piece: Piece, name: str, target: Array, weights: Array, C: float) -> RowTerms:
    lower, upper, curvature, shift = (
        vector(
            getattr(piece, part), len(target), f"{name}'s {part}", "row", infinite=part != "shift"
        )
        for part in ("lower", "upper", "curvature", "shift")
    )
    if (curvature < 0).any() or (lower > upper).any():
        raise ValueError(f"{name} is not convex: a piece needs curvature >= 0 and lower <= upper.")
    if (lower > 0).any() or (upper < 0).any():
        raise ValueError(
            f"A piece of {name} has no minimum: it needs lower <= 0 <= upper. "
            "Put a linear term in the regulariser, as LinearCost."
        )
    idle = (weights == 0) | (curvature == 0)
    factor = C * np.where(idle, 1.0, weights)
    lower, upper = (
        np.multiply(end, factor, out=np.zeros_like(end), where=(end != 0) & ~idle)
        for end in (lower, upper)
    )
    ridge = 1 / (np.where(curvature == 0, 1.0, curvature) * factor)
    return RowTerms(target - shift, lower, upper, ridge)
