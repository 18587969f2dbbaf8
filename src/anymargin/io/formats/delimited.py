"""CSV and its relatives, parsed by the standard library once the delimiter is known."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from anymargin.io.formats.grid import SAMPLE, Record, check_width, read_grid
from anymargin.io.numbers import is_number
from anymargin.io.problems import MAX_LINE, DataError
from anymargin.io.rows import Dialect, Origin, Rows
from anymargin.io.streams import Stream, text_lines

# In order of preference: commas also occur within numbers and sentences.
_DELIMITERS = "\t;|,"


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows of a delimited text file."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = text_lines(stream, origin.name, dialect.encoding)
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == 2 * SAMPLE or size > 2_000_000:
            break
    delimiter = {"tab": "\t", "\\t": "\t"}.get(dialect.delimiter or "", dialect.delimiter)
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\n?', head[0])):
        delimiter, head[0] = delimiter or hint[1], "\n"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise DataError(f"--delimiter must be one character or 'tab', not {delimiter!r}.")
    origin.delimiter = delimiter = delimiter or _delimiter(head, dialect)
    origin.decimal = None if delimiter == ";" else "."
    for number, line in enumerate(head, 1):
        if '"' not in line:
            check_width(origin, number, line.count(delimiter) if delimiter != " " else 0)
    # Many programs write tab-separated text without quoting, so a quote may be just a character.
    quoted = delimiter != "\t" or _quotes_pair_up(head, delimiter)
    yield from read_grid(_records(chain(head, lines), origin, quoted), origin, dialect)


def _reader(lines: Iterable[str], delimiter: str, quoted: bool = True, strict: bool = False) -> Any:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quoting=quoting
    )


def _delimiter(head: list[str], dialect: Dialect) -> str:
    """The candidate that cuts most lines into the same number of cells."""
    head = [line[:5_000_000] for line in head]
    best, best_score = ",", (0.0, 0)
    for delimiter in _DELIMITERS:
        rows = [row for row in _reader(head, delimiter) if any(map(str.strip, row))]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        # Of equally regular candidates, the real one leaves no quotes inside cells.
        score = (count / len(rows), -sum('"' in cell for row in rows[:5] for cell in row))
        one_column = len(rows[0]) == 1 and dialect.expected[:1] == (rows[0][0].strip(),)
        if score > best_score and count * 2 >= len(rows) and not (one_column and width > 1):
            best, best_score = delimiter, score
    words = [line.split() for line in head[1:6] if line.strip()]
    spaced = words and all(
        len(row) > 1 and sum(map(is_number, row)) >= len(row) - 1 for row in words
    )
    if best_score[0] == 0 and spaced and len(head[0].split()) == len(words[0]):
        return " "
    return best


def _quotes_pair_up(head: list[str], delimiter: str) -> bool:
    try:
        list(_reader(head, delimiter, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)  # The sample may end inside a cell.
    return True


def _records(lines: Iterable[str], origin: Origin, quoted: bool) -> Iterator[Record]:
    reader = _reader(lines, origin.delimiter or ",", quoted, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{origin.name}, line {line}: a quoted cell does not end properly ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from None
