"""Two-player zero-sum games."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from anymargin._runtime.points import join_columns
from anymargin._runtime.types import Array
from anymargin.program.arrays import matrix
from anymargin.program.program import Program
from anymargin.program.regularizers import LinearCost


@dataclass(frozen=True, eq=False)
class GameResult:
    """The solution of a game.

    Attributes
    ----------
    value : float
        What the row player pays when both play well.
    row_strategy, column_strategy : arrays of probabilities
    gap : float
        The most that the row strategy can be made to pay, minus the least that the column strategy
        can be made to win. The true value lies between those two.
    status : str
        "optimal", or "stalled" after a `ConvergenceWarning`.
    """

    value: float
    row_strategy: Array
    column_strategy: Array
    gap: float
    status: str


def solve_game(G: Any) -> GameResult:
    """Solve the game in which the row player pays `G[i, j]` to the column player.

    The value is `max_q min_i (G @ q)[i] = min_p max_j (p @ G)[j]` over probability vectors.

    Parameters
    ----------
    G : any real matrix, dense or sparse.

    Examples
    --------
    >>> round(solve_game([[3, -1], [-2, 1]]).value * 7, 9)
    1.0
    """
    G = matrix(G, "G")
    m, n = G.shape
    # Neither step changes the strategies. The shift is made only where it removes a common offset.
    low, high = float(G.min()), float(G.max())
    shifted = G - np.clip(0.0, low, high) if isinstance(G, np.ndarray) else G
    scaled = shifted / (float(abs(shifted).max()) or 1.0)
    # The weights are the column strategy and then the value, which is free to take any sign.
    is_value = np.arange(n + 1) == n
    result = Program(
        join_columns([scaled, np.full((m, 1), -1.0)]),
        0.0,
        LinearCost(-1.0 * is_value),
        "hinge",
        np.inf,
        bounds=(np.where(is_value, -np.inf, 0.0), None),
        constraints=LinearConstraint(1.0 * ~is_value, 1.0, 1.0),
    ).solve()
    rows, columns = result.dual / result.dual.sum(), result.w[:n] / result.w[:n].sum()
    most, least = float((G.T @ rows).max()), float((G @ columns).min())
    return GameResult(most / 2 + least / 2, rows, columns, max(most - least, 0.0), result.status)
