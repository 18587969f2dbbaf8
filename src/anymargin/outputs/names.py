"""The names in y: blanks, placeholders, separators and the names of its columns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

SEPARATORS = ("::", " > ", "/", ">", "|", "--", ".")
#: These seldom occur inside a name, so a single label that has one is enough.
_PLAIN_SEPARATORS = SEPARATORS[:3]
PLACEHOLDER = "-"


def is_missing(value: Any) -> bool:
    """None, NaN, pandas' NA, or a blank string."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_filler(name: Any) -> bool:
    """Whether a name only fills up a short path."""
    return is_missing(name) or (isinstance(name, str) and name == PLACEHOLDER)


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return value.item() if isinstance(value, np.generic) else value


def usual_separator(labels: Sequence[Any]) -> str | None:
    """The first of `SEPARATORS` that half of the strings contain, else a plain one in any."""
    texts = [label for label in labels if isinstance(label, str)]
    counts = {mark: sum(mark in text for text in texts) for mark in SEPARATORS}
    common = [mark for mark in SEPARATORS if texts and 2 * counts[mark] >= len(texts)]
    return next(iter(common + [mark for mark in _PLAIN_SEPARATORS if counts[mark]]), None)


def path_names(label: Any, separator: str | None) -> tuple[Any, ...]:
    """The names along a path, without the fillers at its end."""
    if isinstance(label, str) and separator:
        names = label.split(separator)
    else:
        listed = isinstance(label, tuple | list | np.ndarray)
        names = list(map(plain, label if listed else [label]))
    while names and is_filler(names[-1]):
        names.pop()
    return tuple(names)


def by_name(table: Any, names: Sequence[Any] | None) -> Any:
    """A DataFrame that has just these columns, in this order; anything else as it is."""
    if names is None or not hasattr(table, "iloc") or table.ndim != 2:
        return table
    same = table.columns.is_unique and set(table.columns) == set(names)
    return table[list(names)] if same else table
