"""Excel workbooks, read by openpyxl."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from anymargin._runtime.extras import import_extra
from anymargin._runtime.wording import listed, shown
from anymargin.io.formats.grid import Record, read_grid
from anymargin.io.problems import DataError, check_unpacked, notice
from anymargin.io.rows import Dialect, Origin, Rows, as_text
from anymargin.io.streams import Stream, seekable


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows of one sheet."""
    openpyxl = import_extra("openpyxl", "excel", f"{origin.name}: reading a workbook")
    origin.unit, file = "row", seekable(stream)
    try:
        members = zipfile.ZipFile(file).infolist()
        sizes = sum(m.file_size for m in members), sum(m.compress_size for m in members)
        check_unpacked(origin.name, *sizes)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = _sheet(book, origin, dialect)
        yield from read_grid(_records(sheet), origin, dialect, ragged=True)
    except DataError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise DataError(
            f"{origin.name}: is not a readable workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def _sheet(book: Any, origin: Origin, dialect: Dialect) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if dialect.sheet is not None:
        if dialect.sheet not in sheets:
            raise DataError(
                f"{origin.name}: has no sheet {shown(dialect.sheet)}. "
                f"Give --sheet one of {listed(sheets)}."
            )
        return sheets[dialect.sheet]
    sizes = {title: _size(sheet) for title, sheet in sheets.items()}
    visible = [title for title in sheets if sizes[title] and sheets[title].sheet_state == "visible"]
    # A cover sheet holds a few lines in one column.
    title = next((title for title in visible if sizes[title] > 1), (visible or list(sheets))[0])
    if len(visible) > 1:
        notice(f"{origin.name}: read sheet {shown(title)} of {listed(visible)}; --sheet picks one.")
    return sheets[title]


def _size(sheet: Any) -> int:
    """The most cells filled in any of the first rows."""
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_row=50, values_only=True)
    return max((sum(value is not None for value in row) for row in rows), default=0)


def _records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    margin = None
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row]
        if margin is None and any(cells):
            margin = _margin(sheet)
        yield number, cells[margin:] if any(cells) else []


def _margin(sheet: Any) -> int:
    """The number of empty columns to the left of the table."""
    rows = sheet.iter_rows(max_row=200, values_only=True)
    starts = (next((i for i, v in enumerate(row) if v is not None), None) for row in rows)
    return min((start for start in starts if start is not None), default=0)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return as_text(value)
