"""What every format's reader delivers: blocks of rows, their cells still as written."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed, shown
from anymargin.io.problems import DataError
from anymargin.outputs.hierarchy import Hierarchy

T = TypeVar("T")

TEXT = np.dtypes.StringDType()

# A block holds at most this many rows, and about this many cells or characters.
BLOCK_ROWS = 5_000
BLOCK_SIZE = 4_000_000


@dataclass(frozen=True)
class Dialect:
    """How to read a file, where it should not be worked out. See `anymargin.io.read`."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    part: str | None = None
    #: Column names that the caller is looking for, which help to find the header.
    expected: tuple[str, ...] = ()


@dataclass
class Origin:
    """One file, and what its format declares about its columns."""

    name: str
    unit: str = "line"
    delimiter: str | None = None
    #: The decimal mark to assume for a number such as 1.234, where the file gives no clue.
    decimal: str | None = "."
    #: The mark that each column has shown so far.
    marks: dict[str, str] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)
    task: str | None = None
    hierarchy: Hierarchy | None = None
    separator: str | None = None
    label_separator: str | None = None
    identifier: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)
    #: The only input column, in formats that do not name it (FASTA, folders).
    content: str | None = None
    #: Whether the columns' names were made up, since the file has no header.
    headerless: bool = False
    #: Whether a column may be absent from rows that have no value for it (JSON).
    open_ended: bool = False
    #: Whether the matrix's columns are feature indices as written (LIBSVM).
    indexed: bool = False
    #: How much of the file has been read.
    share: float = 0.0


@dataclass
class Rows:
    """Consecutive rows of one file.

    A column of `cells` is text ("" where empty), floats, or objects that are text or lists of
    text. Formats that hold a matrix of numbers put it in `matrix`, and any names in `names`.
    """

    origin: Origin
    lines: Array
    cells: dict[str, Array]
    matrix: Any = None
    names: dict[str, int] = field(default_factory=dict)
    #: Text columns that have been tried as plain numbers; None where that failed.
    plain: dict[str, Array | None] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def columns(self) -> list[str]:
        """The names of all named columns."""
        return [*self.names, *self.cells]

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return f"{self.origin.name}, {self.origin.unit} {self.lines[row]}"

    def column(self, name: str) -> Array:
        """A column as it is held."""
        if name in self.cells:
            return self.cells[name]
        if self.matrix.format != "csc":
            self.matrix = self.matrix.tocsc()
        return self.matrix[:, [self.names[name]]].toarray().ravel()

    def text(self, name: str) -> Array:
        """A column as text."""
        values = self.column(name)
        if values.dtype == TEXT:
            return values
        return np.array([as_text(value) for value in values.tolist()], TEXT)

    def take(self, keep: Array) -> "Rows":
        """The rows at some positions."""
        cells = {name: values[keep] for name, values in self.cells.items()}
        matrix = None if self.matrix is None else self.matrix[keep]
        return replace(self, lines=self.lines[keep], cells=cells, matrix=matrix)

    def match(self, wanted: Iterable[str]) -> dict[str, str]:
        """This file's name for each wanted column that it has, whatever the case and spacing."""
        wanted, present = list(wanted), set(self.columns)
        found = {name: name for name in wanted if name in present}
        if len(found) == len(wanted):
            return found
        loose: dict[str, list[str]] = {}
        for name in self.columns:
            if name not in found:
                loose.setdefault(name_key(name), []).append(name)
        for name in wanted:
            options = [] if name in found else loose.get(name_key(name), [])
            if len(options) > 1:
                raise DataError(
                    f"{self.origin.name}: the columns {listed(options)} could each be "
                    f"{shown(name)}. Rename or remove all but one."
                )
            if options:
                found[name] = loose.pop(name_key(name))[0]
        return found


def name_key(name: str) -> str:
    """A column's name without what people vary: case, spaces, underscores and inner hyphens."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_\u200b]+|(?<=[^\W\d])-(?=[^\W\d])", "", folded)


def as_text(value: Any) -> str:
    """A typed cell as a person would see it."""
    if isinstance(value, list):
        return " ".join(map(as_text, value))
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()


def text_columns(names: Sequence[str], records: Sequence[Sequence[str]]) -> dict[str, Array]:
    """Equally long records as columns of stripped text."""
    table = np.strings.strip(np.array(records, TEXT).reshape(len(records), len(names)))
    return {name: table[:, position] for position, name in enumerate(names)}


def blocks(items: Iterable[tuple[int, int, T]]) -> Iterator[tuple[Array, list[T]]]:
    """Gather (line, size, record) into (lines, records) of bounded size."""
    lines: list[int] = []
    records: list[T] = []
    total = 0
    for line, size, record in items:
        lines.append(line)
        records.append(record)
        total += size
        if len(lines) == BLOCK_ROWS or total >= BLOCK_SIZE:
            yield np.array(lines), records
            lines, records, total = [], [], 0
    if lines:
        yield np.array(lines), records


def join(parts: Sequence[Rows]) -> Rows:
    """All the blocks of one file as one."""
    if len(parts) == 1:
        return parts[0]
    cells = {}
    for name in dict.fromkeys(name for part in parts for name in part.cells):
        pieces = [
            part.cells[name] if name in part.cells else np.full(len(part), "", TEXT)
            for part in parts
        ]
        if len({piece.dtype.kind for piece in pieces}) > 1:
            pieces = [piece.astype(object) for piece in pieces]
        cells[name] = np.concatenate(pieces)
    matrix = None if parts[0].matrix is None else stack_widened([part.matrix for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    return replace(parts[0], lines=lines, cells=cells, matrix=matrix)


def stack_widened(matrices: Sequence[Any]) -> Any:
    """Matrices one below the other; sparse ones are widened to the widest."""
    if not any(map(sp.issparse, matrices)):
        return np.concatenate(matrices)
    matrices = [sp.csr_array(matrix) for matrix in matrices]
    for matrix in matrices:
        matrix.resize((matrix.shape[0], max(other.shape[1] for other in matrices)))
    return sp.vstack(matrices, format="csr")
