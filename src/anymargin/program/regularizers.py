"""Regularisers: functions of the weights."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anymargin._runtime.checks import positive
from anymargin.program.arrays import convex_weights, vector
from anymargin.program.losses import Loss


@dataclass(frozen=True, eq=False)
class Penalty:
    """`0.5 sum(l2 * w^2) + sum(l1 * |w|) + sum(linear * w)`, plus losses of linear maps of w.

    Parameters
    ----------
    l2, l1, linear : float or array of shape (n,)
    losses : list of (D, d, loss)
        Each adds `loss(d - D @ w)`, as in the program itself but without the factor C.
    """

    l2: ArrayLike = 0.0
    l1: ArrayLike = 0.0
    linear: ArrayLike = 0.0
    losses: Sequence[tuple[Any, ArrayLike, Loss | str]] = ()


class Regularizer(ABC):
    """A convex function of the weights. A subclass supplies `penalty`. They add with `+`."""

    @abstractmethod
    def penalty(self, n: int) -> Penalty:
        """The function, for n weights."""

    def __add__(self, other: "Regularizer") -> "Regularizer":
        return _Sum(self, other) if isinstance(other, Regularizer) else NotImplemented


@dataclass(frozen=True, eq=False)
class L2(Regularizer):
    """`0.5 sum(weights * w^2)`. A weight of zero leaves that coordinate unpenalised."""

    weights: ArrayLike = 1.0

    def penalty(self, n: int) -> Penalty:
        return Penalty(l2=self.weights)


@dataclass(frozen=True, eq=False)
class L1(Regularizer):
    """`sum(weights * |w|)`. A weight of zero leaves that coordinate unpenalised."""

    weights: ArrayLike = 1.0

    def penalty(self, n: int) -> Penalty:
        return Penalty(l1=self.weights)


@dataclass(frozen=True, eq=False)
class ElasticNet(Regularizer):
    """`l1_ratio * L1(weights) + (1 - l1_ratio) * L2(weights)`."""

    l1_ratio: float = 0.5
    weights: ArrayLike = 1.0

    def __post_init__(self) -> None:
        if positive(self.l1_ratio, "l1_ratio", zero=True) > 1:
            raise ValueError(
                f"l1_ratio must lie between 0 and 1, not {self.l1_ratio!r}, "
                "which would make the program non-convex."
            )

    def penalty(self, n: int) -> Penalty:
        weights = convex_weights(self.weights, n, "The weights of ElasticNet", "column of G")
        return Penalty(l2=(1 - self.l1_ratio) * weights, l1=self.l1_ratio * weights)


@dataclass(frozen=True, eq=False)
class LinearCost(Regularizer):
    """`sum(costs * w)`, with costs of either sign. Only this can make a program unbounded."""

    costs: ArrayLike = 1.0

    def penalty(self, n: int) -> Penalty:
        return Penalty(linear=self.costs)


@dataclass(frozen=True, eq=False)
class _Sum(Regularizer):
    first: Regularizer
    second: Regularizer

    def penalty(self, n: int) -> Penalty:
        a, b = checked_penalty(self.first, n), checked_penalty(self.second, n)
        sums = np.add(a.l2, b.l2), np.add(a.l1, b.l1), np.add(a.linear, b.linear)
        return Penalty(*sums, [*a.losses, *b.losses])

    def __repr__(self) -> str:
        return f"{self.first!r} + {self.second!r}"


_NAMES = {"l2": L2(), "l1": L1(), "elastic_net": ElasticNet()}


def as_regularizer(regularizer: Any) -> Regularizer:
    """The regulariser that a name or an object stands for."""
    if isinstance(regularizer, Regularizer):
        return regularizer
    if isinstance(regularizer, str) and regularizer in _NAMES:
        return _NAMES[regularizer]
    raise ValueError(
        f"regularizer must be one of {', '.join(map(repr, _NAMES))} or an instance of "
        f"anymargin.program.Regularizer, not {regularizer!r}."
    )


def checked_penalty(regularizer: Regularizer, n: int) -> Penalty:
    """The regulariser's penalty, known to be convex, with arrays of length n."""
    penalty, name, each = regularizer.penalty(n), type(regularizer).__name__, "column of G"
    if not isinstance(penalty, Penalty):
        raise ValueError(f"{name}.penalty(n) must return a Penalty, not {penalty!r:.60}.")
    return Penalty(
        convex_weights(penalty.l2, n, f"The weights of {name}", each),
        convex_weights(penalty.l1, n, f"The weights of {name}", each),
        vector(penalty.linear, n, f"The costs of {name}", each),
        penalty.losses,
    )
