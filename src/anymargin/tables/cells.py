"""One spelling for a cell, whichever type the reader gave it."""

import numbers
from typing import Any

import numpy as np

from anymargin._runtime.types import Array

#: What an input cell may say instead of a value, in lower case. Labels are never read this way.
MISSING = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null"}
    | {"none", "nil", "missing", "<na>", "#n/a", "#na", "\\n", "(null)", "(blank)"}
    | {"#value!", "#div/0!", "#null!", "#num!", "#ref!"}
)


class TableWarning(UserWarning):
    """A column was read in a way that its owner should know of."""


def spell(cell: Any) -> str:
    """The cell as text without padding, or "" if it is missing. 1, 1.0 and "1" are all "1"."""
    if isinstance(cell, str):
        text = cell.strip()
        return "" if len(text) < 8 and text.lower() in MISSING else text
    if isinstance(cell, bytes):
        try:
            return spell(cell.decode())
        except UnicodeDecodeError:
            return spell(cell.decode("latin-1"))
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, set | frozenset):
        return " ".join(sorted(filter(None, map(spell, cell))))
    if is_list(cell):
        return " ".join(filter(None, map(spell, cell)))
    # None, NaN and the missing values of pandas all print as one of MISSING.
    return spell(str(cell))


def spell_all(cells: Array) -> list[str]:
    """`spell` of every cell."""
    if cells.dtype.kind == "M":  # The unit of the array must not show in the spelling.
        cells = cells.astype("datetime64[us]")
    return list(map(spell, cells.tolist()))


def is_list(cell: Any) -> bool:
    """Whether a cell holds several values in order."""
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def is_number(cell: Any) -> bool:
    """Whether a cell is a real number by its type."""
    return isinstance(cell, numbers.Real) and not isinstance(cell, bool)


def spread(items: Any, most: int = 2000) -> Any:
    """At most `most` items, evenly spaced, so that a sorted table shows all its parts."""
    return items[:: len(items) // most + 1]
