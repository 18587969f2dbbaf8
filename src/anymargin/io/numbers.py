"""Numbers as people write them: decimal commas, thousands marks, currency, words for "missing"."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from anymargin._runtime.types import Array
from anymargin._runtime.wording import shown
from anymargin.io.problems import DataError, notice
from anymargin.io.rows import Rows
from anymargin.tables import MISSING
from anymargin.tables.numbers import parse_number

_UNCLEAR = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FIRST_DIGIT = re.compile(r"\D{0,4}\d")


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    if not _FIRST_DIGIT.match(text):
        return False
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def looks_numeric(rows: Rows, name: str) -> bool:
    """Whether a column is meant as numbers, even if a few of its cells are not."""
    if rows.column(name).dtype.kind == "f" or _plain_column(rows, name) is not None:
        return True
    cells = [cell for cell in rows.text(name).tolist() if cell.casefold() not in MISSING]
    numbers = {cell for cell in set(cells) if is_number(cell) or parse_number(cell, ".")}
    strays = sum(cell not in numbers for cell in cells)
    # Few distinct numbers beside a word are categories, such as 2, 3, 4 and "more".
    varied = len(numbers) > min(20, len(cells) / 2)
    return strays == 0 or (strays <= max(1, len(cells) / 10) and len(cells) > 3 and varied)


def has_leading_zeros(cells: Array) -> bool:
    """Whether some cell is a code such as 007, which would not survive as a number."""
    zeros = cells[np.strings.startswith(cells, "0")]
    return bool(np.any(np.strings.isdigit(zeros) & (np.strings.str_len(zeros) > 1)))


def numbers_of(
    rows: Rows, name: str, peers: Collection[str], decimal: str | None, remedy: str
) -> Array:
    """A column as floats, NaN where missing.

    Unless `decimal` is given, the column's own cells settle its decimal mark. If they cannot, as
    with 1.234, the other numeric columns (`peers`) do, and then the file's format.
    """
    values = rows.column(name)
    if values.dtype.kind != "f":
        mark = decimal or _own_mark(rows, name) or _borrowed_mark(rows, name, peers)
        plain = _plain_column(rows, name) if mark == "." else _plain(_swapped(rows.text(name)))
        values = _spelt_out(rows, name, mark, remedy) if plain is None else plain
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise DataError(
            f"{rows.place(row)}: column {shown(name)} holds {shown(rows.text(name)[row])}, which "
            "is infinite. Give a finite number, or leave the cell empty."
        )
    return values


def _plain_column(rows: Rows, name: str) -> Array | None:
    if name not in rows.plain:
        rows.plain[name] = _plain(rows.text(name))
    return rows.plain[name]


def _swapped(cells: Array) -> Array | None:
    if np.any(np.strings.find(cells, ".") >= 0):
        return None
    return np.strings.replace(cells, ",", ".")


def _plain(cells: Array | None) -> Array | None:
    """The quick way, for a column in which every cell is a number as programs write them."""
    if cells is None:
        return None
    try:
        values = cells.astype(np.float64)
    except ValueError:
        return None
    return None if np.any(np.strings.find(cells, "_") >= 0) else values  # Python accepts 1_0.


def _spelt_out(rows: Rows, name: str, mark: str, remedy: str) -> Array:
    cells = rows.text(name).tolist()
    parsed = {cell: parse_number(cell, mark) for cell in dict.fromkeys(cells)}
    for cell, value in parsed.items():
        if value is None:
            cause = "is not a number"
            if is_number(cell):
                cause += f" when the decimal mark is {mark!r}"
                remedy = "Write the column's numbers in one way, or give --decimal."
            place = rows.place(cells.index(cell))
            raise DataError(
                f"{place}: column {shown(name)} holds {shown(cell)}, which {cause}. {remedy}"
            )
    return np.array([parsed[cell] for cell in cells], np.float64)


def _marked(cells: Array) -> Iterator[int]:
    """The rows that hold a point or a comma. The first few usually settle the question."""
    for start, part in ((0, cells[:50]), (50, cells[50:])):
        found = (np.strings.find(part, ".") >= 0) | (np.strings.find(part, ",") >= 0)
        yield from (start + np.flatnonzero(found)).tolist()


def _own_mark(rows: Rows, name: str) -> str | None:
    """The mark shown by the first cell that can be read in only one way."""
    marks = rows.origin.marks
    if name not in marks and rows.column(name).dtype.kind != "f":
        cells = rows.text(name)
        for row in _marked(cells):
            fits = [mark for mark in ".," if parse_number(cells[row], mark) is not None]
            if len(fits) == 1:
                marks[name] = fits[0]
                break
    return marks.get(name)


def _borrowed_mark(rows: Rows, name: str, peers: Collection[str]) -> str:
    cells = rows.text(name)
    row = next((row for row in _marked(cells) if _UNCLEAR.search(cells[row])), None)
    if row is None:
        return "."
    shown_marks = {_own_mark(rows, peer) for peer in peers} - {None}
    mark = shown_marks.pop() if len(shown_marks) == 1 else None
    if mark is None:
        mark, comma = rows.origin.decimal, "," in cells[row]
        where = f"{rows.place(row)}: {shown(cells[row])} in column {shown(name)}"
        if mark is None or (comma and rows.origin.delimiter in ("\t", "|", " ")):
            raise DataError(
                f"{where} could have a decimal mark or a thousands separator, and nothing else in "
                "the file tells which. Give --decimal . or --decimal ,"
            )
        if comma == (mark == "."):
            notice(f"{where} is read as thousands. If that is wrong, give --decimal.")
    rows.origin.marks[name] = mark
    return mark
