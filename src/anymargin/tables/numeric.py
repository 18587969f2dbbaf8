"""Columns of numbers, dates or equally long lists of numbers."""

import warnings
from collections.abc import Hashable

import numpy as np

from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin._runtime.wording import shown
from anymargin.tables.cells import TableWarning, is_list, is_number, spell, spell_all, spread
from anymargin.tables.numbers import best_style, parse_number, read_number


def list_width(cells: Array) -> int:
    """The common length of cells that are lists of numbers, or 0 if they are anything else."""
    if cells.dtype != object or not any(map(is_list, spread(cells))):
        return 0
    lists = [cell for cell in spread(cells) if is_list(cell) and len(cell)]
    widths = {len(cell) for cell in lists}
    numeric = all(value is None or is_number(value) for cell in lists[:50] for value in cell)
    return widths.pop() if numeric and len(widths) == 1 else 0


@storable
class NumericColumn:
    """Reads one column as floats, and fills its gaps with the training median.

    Attributes
    ----------
    style : str
        How cells that are text spell their numbers.
    width : int
        The length of the lists that the cells are, or 0 for single numbers.
    lenient : bool
        Whether training met text that is no number. If so, such text counts as missing;
        if not, it is refused.
    fill : ndarray
        The medians.
    """

    def __init__(self, name: Hashable, cells: Array) -> None:
        self.name = name
        self.width = list_width(cells)
        self.style = "plain" if self.width else self._choose_style(cells)
        self.lenient = True
        values, strange = self._read(cells)
        self.lenient = bool(strange)
        known = [column[~np.isnan(column)] for column in values.T]
        if strange and not any(map(len, known)):
            raise ValueError(
                f"The column {name!r} is to be numeric, but holds no number: it has "
                f"{shown(strange[0][1])}. Give it the kind 'categorical' or 'text'."
            )
        self.fill = np.array([np.median(column) if len(column) else 0.0 for column in known])

    def encode(self, cells: Array) -> Array:
        """The finite values, of shape (rows, 1) or (rows, width)."""
        values, strange = self._read(cells)
        if strange:
            row, text = strange[0]
            others = f" and {len(strange) - 1} more such cells" if len(strange) > 1 else ""
            found = f"The numeric column {self.name!r} has {shown(text)} at row {row}{others}"
            if not self.lenient:
                needs = "a date such as 2024-12-31" if self.style == "date" else "a number"
                raise ValueError(f"{found}. Write {needs} there, or leave the cell empty.")
            warnings.warn(
                f"{found}, read as missing. If the column holds codes, give it the kind "
                "'categorical'.",
                TableWarning,
                stacklevel=2,
            )
        return np.where(np.isnan(values), self.fill, values)

    def _choose_style(self, cells: Array) -> str:
        if cells.dtype.kind == "M":
            return "date"
        if _plain_floats(cells) is not None:
            return "plain"
        texts = [text for text in dict.fromkeys(spell_all(cells)) if text]
        style = best_style(texts)[0]
        commas = [text for text in texts if "," in text]
        if style == "thousands" and all(parse_number(text, ",") is not None for text in texts):
            warnings.warn(
                f"In the column {self.name!r}, {commas[0]!r} is read as "
                f"{read_number(commas[0], style):g}. If that is a decimal comma, convert the "
                "column to numbers first.",
                TableWarning,
                stacklevel=2,
            )
        return style

    def _read(self, cells: Array) -> tuple[Array, list[tuple[int, str]]]:
        """The values with NaN in the gaps, and the row and text of each cell that is no number."""
        width = max(self.width, 1)
        if self.width:
            cells = self._flatten(cells)
        strange: list[tuple[int, str]] = []
        values = self._read_typed(cells)
        if values is None:
            values = np.full(len(cells), np.nan)
            for place, cell in enumerate(cells.tolist()):
                if self.style != "date" and not isinstance(cell, str) and is_number(cell):
                    values[place] = cell
                elif text := spell(int(cell) if isinstance(cell, bool) else cell):
                    number = read_number(text, self.style)
                    if number is None:
                        strange.append((place // width, text))
                    else:
                        values[place] = number
        if np.isinf(values).any():
            raise ValueError(
                f"The column {self.name!r} has infinity at row {np.isinf(values).argmax() // width}"
                ". Write a finite number there, or leave the cell empty."
            )
        return values.reshape(-1, width), strange

    def _read_typed(self, cells: Array) -> Array | None:
        """The values, where NumPy can convert them all at once."""
        if cells.dtype.kind == "M":
            days = (cells - np.datetime64(0, "s")) / np.timedelta64(1, "D")
            return days if self.style == "date" else None
        if self.style == "plain" or (self.style != "date" and cells.dtype.kind in "biuf"):
            return _plain_floats(cells)
        return None

    def _flatten(self, cells: Array) -> Array:
        rows = []
        for row, cell in enumerate(cells):
            whole = is_list(cell) and len(cell) == self.width
            if not whole and spell(cell):
                raise ValueError(
                    f"The column {self.name!r} holds lists of {self.width} numbers, "
                    f"but row {row} has {shown(spell(cell))}."
                )
            rows.append(cell if whole else [np.nan] * self.width)
        try:
            return np.array(rows, dtype=np.float64).ravel()
        except (TypeError, ValueError):
            return object_array(value for cell in rows for value in cell)


def _plain_floats(cells: Array) -> Array | None:
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "D")
    if cells.dtype.kind in "cM":
        return None
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
