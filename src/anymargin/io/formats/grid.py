"""A grid of cells, from CSV or a spreadsheet, as a table: its header, titles and blank rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from anymargin._runtime.wording import shown
from anymargin.io.numbers import is_number
from anymargin.io.problems import MAX_COLUMNS, DataError, notice
from anymargin.io.rows import Dialect, Origin, Rows, blocks, name_key, text_columns
from anymargin.tables import MISSING

Record = tuple[int, list[str]]

SAMPLE = 100
_NO_UNIT = re.compile(r"-|\(.*\)|\[.*\]")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def read_grid(
    records: Iterator[Record], origin: Origin, dialect: Dialect, *, ragged: bool = False
) -> Iterator[Rows]:
    """The table in (line, cells) records. With `ragged`, a row may leave out its last cells."""
    records = _filled(records, origin)
    sample = list(islice(records, SAMPLE))
    if not sample:
        return
    start, headed = _locate(sample, origin, dialect)
    if start:
        first, last = sample[0][0], sample[start - 1][0]
        span = f"{origin.unit} {first}" if start == 1 else f"{origin.unit}s {first} to {last}"
        notice(f"{origin.name}: left out {span}, above the table. If wrong, give --header LINE.")
    origin.headerless = not headed
    names = _names(sample[start:], origin)
    if headed and _is_units([cells for _, cells in sample[start + 1 : start + 3]]):
        notice(f"{origin.name}: left out {origin.unit} {sample.pop(start + 1)[0]}, a row of units.")
    body = _fitted(chain(sample[start + headed :], records), len(names), origin, ragged)
    for lines, cells in blocks(body):
        yield Rows(origin, lines, text_columns(names, cells))


def check_width(origin: Origin, line: int, cells: int) -> None:
    """Refuse a row that is wider than any real table."""
    if cells > MAX_COLUMNS:
        raise DataError(
            f"{origin.name}, {origin.unit} {line}: has more than the limit of {MAX_COLUMNS:,} "
            "columns. Use LIBSVM or .npz for data so wide."
        )


def _filled(records: Iterator[Record], origin: Origin) -> Iterator[Record]:
    """Leave out blank rows, and a last row of totals."""
    held: Record | None = None
    first = blank = gap = totals = 0
    for record in records:
        line, cells = record
        check_width(origin, line, len(cells))
        if not (cells and (cells[0].strip() or any(map(str.strip, cells)))):
            if len(cells) > 1 and held is not None:
                first, blank = first or line, blank + 1
            else:
                gap += 1
            continue
        if held is not None:
            if gap and len(cells) == len(held[1]) == 1:  # In one column, that is an empty row.
                first, blank = first or line - gap, blank + gap
            yield held
        gap = 0
        held = record
        totals += _TOTAL.fullmatch(cells[0]) is not None
    if held is not None:
        if totals == 1 and _is_total(held[1]):
            notice(f"{origin.name}: left out {origin.unit} {held[0]}, a row of totals.")
        elif held[1] != ["```"]:
            yield held
    if blank:
        notice(f"{origin.name}: left out {blank} empty row(s), from {origin.unit} {first}.")


def _is_total(cells: list[str]) -> bool:
    rest = [cell.strip() for cell in cells[1:] if cell.strip()]
    return bool(_TOTAL.fullmatch(cells[0]) and rest) and all(map(is_number, rest))


def _used(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def _locate(sample: list[Record], origin: Origin, dialect: Dialect) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header."""
    if dialect.header == 0:
        return 0, False
    rows = [[cell.strip() for cell in cells] for _, cells in sample]
    if dialect.header is not None:
        lines = [line for line, _ in sample]
        if dialect.header not in lines:
            raise DataError(
                f"{origin.name}: {origin.unit} {dialect.header} is empty or not among the first "
                f"{SAMPLE} rows. Give --header the header's line, or 0 if there is none."
            )
        return lines.index(dialect.header), True
    expected = set(map(name_key, dialect.expected))
    for start, row in enumerate(rows[:30] if expected else []):
        if len(expected & set(map(name_key, row))) > len(expected) / 2:
            return start, True
    start = _below_titles(rows)
    return start, _is_header(rows[start], rows[start + 1 :])


def _below_titles(rows: list[list[str]]) -> int:
    width = Counter(map(_used, reversed(rows))).most_common(1)[0][0]
    for start, row in enumerate(rows[:30]):
        filled, following = sum(map(bool, row)), rows[start + 1 : start + 3]
        unnamed_index = filled == width - 1 and not row[0]
        comment = row[0].startswith("#") and len(row) != len(rows[-1])
        if _used(row) == width > 2 and any(map(is_number, row)):
            return start
        if following and (comment or (filled <= width / 2 and not unnamed_index)):
            continue
        if following and filled < width and not unnamed_index and _is_fuller_header(following):
            continue
        if len(following) == 2 and len(set(row)) < width and _is_fuller_header(following):
            continue
        return start
    return 0


def _is_fuller_header(rows: list[list[str]]) -> bool:
    """Whether the first row is all different words, and stands above numbers."""
    names = rows[0][: _used(rows[0])]
    words = all(name.casefold() not in MISSING and not is_number(name) for name in names)
    return words and len(set(names)) == len(names) and any(map(is_number, rows[-1]))


def _is_header(first: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in first if is_number(cell)]
    if not numbers:
        return True
    if not first[0] or (len(first) > 1 and first == [str(i) for i in range(len(first))]):
        return True  # As pandas writes unnamed columns.
    words = [i for i, cell in enumerate(first) if cell.casefold() not in MISSING]
    words = [i for i in words if not is_number(first[i])]
    columns = [[row[i] for row in below if i < len(row) and row[i]] for i in words]
    if any(cells and all(map(is_number, cells)) for cells in columns):
        return True
    if any(first[i] in cells for i, cells in zip(words, columns, strict=True)):
        return False
    # Years and wavelengths serve as names, and they rise from column to column.
    rising = len(numbers) > 2 and all(_rises(a, b) for a, b in pairwise(numbers))
    return len(words) >= len(numbers) or (bool(words) and rising)


def _is_units(rows: list[list[str]]) -> bool:
    """Whether the first row has units above the second's numbers, and nothing above the rest."""
    if len(rows) < 2 or any(is_number(cell.strip()) for cell in rows[0]):
        return False
    pairs = [(a.strip(), b.strip()) for a, b in zip(*rows, strict=False)]
    units = [unit for unit, below in pairs if unit and is_number(below)]
    rest = [cell for cell, below in pairs if cell and not is_number(below)]
    real = all(len(unit) < 16 and (unit == "-" or unit.casefold() not in MISSING) for unit in units)
    return len(units) > 1 and real and all(map(_NO_UNIT.fullmatch, rest))


def _rises(left: str, right: str) -> bool:
    return (len(left), left) < (len(right), right)


def _names(table: list[Record], origin: Origin) -> list[str]:
    line, cells = table[0]
    width = max(_used(cells), *(min(_used(row), len(cells)) for _, row in table))
    if origin.headerless:
        return [f"x{position + 1}" for position in range(width)]
    names = [cell.strip() or f"Unnamed: {i}" for i, cell in enumerate(cells[:width])]
    body = [row for _, row in table[1:]]
    numbered = all(len(row) == len(cells) + 1 and row[0] == str(i) for i, row in enumerate(body, 1))
    if len(body) > 1 and numbered and any(row[-1] for row in body):
        names = ["row", *names]  # R's write.table does not name its row numbers.
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(
                f"{origin.name}, {origin.unit} {line}: {count} columns are called {shown(name)}. "
                "Rename them, or give --header the header's line (0 if there is none)."
            )
    return names


def _fitted(
    records: Iterator[Record], width: int, origin: Origin, ragged: bool
) -> Iterator[tuple[int, int, list[str]]]:
    for line, cells in records:
        if len(cells) != width:
            if _used(cells) > width or (len(cells) < width and not ragged):
                remedy = "Complete or remove the row."
                if len(cells) > width:
                    remedy = "Name the column, or put quotes around cells that hold the delimiter."
                raise DataError(
                    f"{origin.name}, {origin.unit} {line}: has {len(cells)} cell(s), but the table "
                    f"has {width} columns. {remedy}"
                )
            cells = (cells + [""] * width)[:width]
        yield line, 4 * width + len("".join(cells)) // 4, cells
