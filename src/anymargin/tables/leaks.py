"""Finding an input column that gives the target away."""

import warnings
from collections.abc import Hashable

import numpy as np

from anymargin._runtime.types import Array
from anymargin.tables.cells import TableWarning, spread

_ENOUGH_ROWS = 20
_MOST_ROWS = 20_000


def warn_of_leak(name: Hashable, values: Array, target: Array, *, ordered: bool) -> None:
    """Warn if one column alone settles the target, or is a mere function of it.

    `values` and `target` hold a number for each row; `ordered` says that the values are
    quantities rather than codes.
    """
    values, target = (
        np.unique(spread(numbers, _MOST_ROWS), return_inverse=True)[1]
        for numbers in (values, target)
    )
    if len(target) < _ENOUGH_ROWS or not values.any() or not target.any():
        return
    if _settles(values, target) or (ordered and _sorts(values, target)):
        reason = "it alone settles the target in the training rows"
    elif values.max() >= 2 and _settles(target, values):
        reason = "rows with the same target agree on it, as on a coarser label"
    else:
        return
    warnings.warn(
        f"The column {name!r} gives the target away: {reason}. If it will not be known at "
        "prediction time, drop it.",
        TableWarning,
        stacklevel=3,
    )


def _settles(cause: Array, effect: Array) -> bool:
    """Whether rows that agree on `cause` agree on `effect`, far more often than by chance."""
    width = int(effect.max()) + 1
    pairs, counts = np.unique(cause.astype(np.int64) * width + effect, return_counts=True)
    agreeing = np.zeros(cause.max() + 1, dtype=counts.dtype)
    np.maximum.at(agreeing, pairs // width, counts)
    # The first row of each group agrees with itself, and so proves nothing.
    trials = len(cause) - len(agreeing)
    misses = len(cause) - agreeing.sum()
    shared = np.bincount(cause)[cause] > 1
    if trials < len(cause) / 2:
        return False
    by_chance = trials * (1 - np.bincount(effect[shared]).max() / shared.sum())
    return bool(by_chance >= 8 and misses <= 0.02 * by_chance)


def _sorts(values: Array, target: Array) -> bool:
    """Whether a quantity puts the rows in the order of a target that has many values."""
    return bool(target.max() >= _ENOUGH_ROWS and abs(np.corrcoef(values, target)[0, 1]) > 0.9995)
