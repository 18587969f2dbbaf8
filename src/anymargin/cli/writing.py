"""Predictions as CSV or xlsx, in which a user's text stays text."""

import csv
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from anymargin._runtime.extras import import_extra
from anymargin.cli.messages import say
from anymargin.io.atomic import replacing

#: Columns by name. A cell is text, a number, or None for an empty one.
Columns = dict[str, Sequence[Any]]
Write = Callable[[Columns], None]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_PLAIN = re.compile(r"[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")
_SHEET_ROWS = 1_048_576
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def table_writer(path: str | None, verbatim: bool) -> Iterator[Write]:
    """Yield a function that appends rows. A file appears only once all of them are written."""
    if path is not None and path.lower().endswith(".xlsx"):
        workbook = _Workbook(path)
        yield workbook.write
        with replacing(path, "wb") as file:
            workbook.book.save(file)
        return
    with ExitStack() as stack:
        stream: Any = sys.stdout
        if path is not None:
            stream = stack.enter_context(replacing(path, "w", encoding="utf-8", newline=""))
        delimiter = "\t" if path and path.lower().endswith(".tsv") else ","
        yield _Delimited(stream, delimiter, verbatim).write


class _Delimited:
    def __init__(self, stream: Any, delimiter: str, verbatim: bool) -> None:
        self.stream = stream
        self.writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
        self.verbatim, self.started, self.told = verbatim, False, False

    def write(self, columns: Columns) -> None:
        if not self.started:
            self.started = True
            self.writer.writerow(self._guarded(list(columns)))
        self.writer.writerows(zip(*map(self._guarded, columns.values()), strict=True))
        self.stream.flush()

    def _guarded(self, cells: Sequence[Any]) -> Sequence[Any]:
        texts = () if self.verbatim else {cell for cell in cells if isinstance(cell, str)}
        risky = {text for text in texts if _FORMULA.match(text) and not _PLAIN.fullmatch(text)}
        if not risky:
            return cells
        if not self.told:
            self.told = True
            say(
                "note: cells that a spreadsheet would run as formulas start with an apostrophe; "
                "--verbatim turns that off."
            )
        return ["'" + cell if cell in risky else cell for cell in cells]


class _Workbook:
    def __init__(self, path: str) -> None:
        self.openpyxl = import_extra("openpyxl", "excel", f"{path}: writing a workbook")
        self.book = self.openpyxl.Workbook(write_only=True)
        self.sheet, self.rows, self.path = self.book.create_sheet("predictions"), 0, path

    def write(self, columns: Columns) -> None:
        header = [] if self.rows else [list(columns)]
        for row in [*header, *zip(*columns.values(), strict=True)]:
            self.rows += 1
            if self.rows > _SHEET_ROWS:
                raise ValueError(f"{self.path}: a sheet holds {_SHEET_ROWS:,} rows. Write CSV.")
            self.sheet.append([self._cell(value) for value in row])

    def _cell(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = self.openpyxl.cell.WriteOnlyCell(self.sheet, _NOT_XML.sub("\ufffd", value))
        cell.data_type, cell.number_format = "s", "@"  # openpyxl would make "=1+1" a formula.
        return cell
