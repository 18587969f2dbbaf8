"""A data set's layout: what training learnt about its file, and how to read others like it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense, object_array
from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed, shown
from anymargin.io.numbers import numbers_of
from anymargin.io.problems import DataError, notice
from anymargin.io.rows import TEXT, Rows, stack_widened
from anymargin.io.targets import Target, outputs_of

NUMERIC = "numeric"


@dataclass(frozen=True)
class Layout:
    """The columns of a data set and their roles. A model trained from files keeps one."""

    #: "table" (a DataFrame), "sparse" (named columns), "indexed" (LIBSVM) or "matrix" (unnamed).
    container: str
    #: The input columns and their kinds, in order.
    columns: dict[str, str] = field(default_factory=dict)
    target: Target | None = None
    identifier: str | None = None
    #: Columns that look like identifiers or are empty, and so are no inputs.
    aside: list[str] = field(default_factory=list)
    #: Numeric columns that stay strings, since `anymargin.tables` reads them: dates, say.
    verbatim: list[str] = field(default_factory=list)
    #: All the file's columns in order, by which one without a header is read.
    header: list[str] = field(default_factory=list)
    width: int | None = None
    index_base: int = 0
    #: The number format, for a later file that does not show its own.
    delimiter: str | None = None
    decimal: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The layout as plain data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Layout":
        """The inverse of `to_dict`."""
        return cls(**{**data, "target": data.get("target") and Target(**data["target"])})

    @property
    def floats(self) -> list[str]:
        """The columns that are read as numbers."""
        return [n for n, kind in self.columns.items() if kind == NUMERIC and n not in self.verbatim]

    def adopt(self, rows: Rows) -> Rows:
        """The rows with this layout's column names, wherever they have such a column."""
        origin, outputs = rows.origin, self.target.names if self.target else []
        if self.decimal and origin.delimiter == self.delimiter:
            origin.decimal = self.decimal
        if origin.headerless and self.container != "matrix":
            return self._by_position(rows, outputs)
        wanted = [*self.columns, *outputs, *filter(None, [self.identifier])]
        found = rows.match(wanted)
        worded = [name for name, kind in self.columns.items() if kind != NUMERIC]
        if origin.content and len(worded) == 1:
            found = {ours: theirs for ours, theirs in found.items() if theirs != origin.content}
            found[worded[0]] = origin.content
        if len(origin.targets) == len(outputs) and not found.keys() & outputs:
            pairs = zip(outputs, origin.targets, strict=True)
            found |= {ours: theirs for ours, theirs in pairs if theirs not in found.values()}
        ours = {theirs: name for name, theirs in found.items()}
        return replace(
            rows,
            cells={ours.get(name, name): values for name, values in rows.cells.items()},
            names={ours.get(name, name): slot for name, slot in rows.names.items()},
        )

    def _by_position(self, rows: Rows, outputs: list[str]) -> Rows:
        inputs = [name for name in self.header if name not in outputs]
        for names in (self.header, inputs, list(self.columns)):
            if len(names) == len(rows.cells):
                if names != list(rows.cells)[: len(names)]:
                    notice(f"{rows.origin.name}: has no header; read as {listed(names, 4)}.")
                return replace(rows, cells=dict(zip(names, rows.cells.values(), strict=True)))
        raise DataError(
            f"{rows.origin.name}: has no header and {len(rows.cells)} columns, but the training "
            f"data had {len(self.header)}. Add the header, or give --header its line."
        )

    def inputs(self, rows: Rows, decimal: str | None = None) -> Any:
        """The `X` of adopted rows."""
        if self.container == "indexed" or (self.container == "matrix" and rows.origin.indexed):
            return self._indexed(rows)
        if self.container == "matrix" or (rows.matrix is not None and not rows.names):
            return self._unnamed(rows, decimal)
        self._check_columns(rows)
        if self.container == "sparse" and rows.names.keys() >= self.columns.keys():
            return _finite(
                rows, sp.csr_array(rows.matrix[:, [rows.names[n] for n in self.columns]])
            )
        table = self._table(rows, decimal)
        return (
            _finite(rows, sp.csr_array(table.to_numpy())) if self.container == "sparse" else table
        )

    def outputs(self, rows: Rows, decimal: str | None = None) -> Array:
        """The `y` of adopted rows."""
        assert self.target is not None
        names = self.target.names
        if self.target.task != "regression":
            return outputs_of(rows, names, self.target)
        remedy = "Correct it, or give --task class if the target names classes."
        peers = [*names, *self._numeric(rows)]
        y = np.column_stack([numbers_of(rows, name, peers, decimal, remedy) for name in names])
        return y[:, 0] if len(names) == 1 else y

    def _numeric(self, rows: Rows) -> list[str]:
        return [name for name in self.floats if name in rows.cells]

    def _check_columns(self, rows: Rows) -> None:
        present = set(rows.columns)
        absent = [name for name in self.columns if name not in present]
        if absent and rows.origin.open_ended and len(absent) < len(self.columns):
            notice(f"{rows.origin.name}: some objects lack {listed(absent)}; taken as missing.")
            rows.cells |= {name: np.full(len(rows), "", TEXT) for name in absent}
        elif absent:
            raise DataError(
                f"{rows.origin.name}: lacks the column(s) {listed(absent)} of the training data; "
                f"it has {listed(rows.columns)}. Add or rename them."
            )

    def _table(self, rows: Rows, decimal: str | None) -> Any:
        import pandas as pd

        data, peers, floats = {}, self._numeric(rows), set(self.floats)
        for name in self.columns:
            if name in floats:
                remedy = (
                    "Correct it or leave the cell empty. If the column is not numeric, "
                    f"fit with --column {shown(name + '=categorical')}."
                )
                data[name] = numbers_of(rows, name, peers, decimal, remedy)
            else:
                data[name] = strings_of(rows, name)
        return pd.DataFrame(data)

    def _indexed(self, rows: Rows) -> Any:
        if not rows.origin.indexed and sp.issparse(rows.matrix):
            return self._unnamed(rows, None)
        if not rows.origin.indexed or self.container != "indexed":
            raise DataError(
                f"{rows.origin.name}: LIBSVM's numbered features cannot be matched with columns. "
                "Give the data in the format of the training file."
            )
        first, last = self.index_base, self.index_base + (self.width or 0)
        matrix = sp.csr_array(rows.matrix, copy=True)
        if np.any((matrix.indices < first) | (matrix.indices >= last)):
            notice(
                f"{rows.origin.name}: left out features outside the training file's indices, "
                f"{first} to {last - 1}. Both files must number their features alike."
            )
        matrix.resize((len(rows), last))
        return matrix[:, first:]

    def _unnamed(self, rows: Rows, decimal: str | None) -> Any:
        import pandas as pd

        if rows.origin.indexed:
            return self._indexed(rows)
        matrix, width = rows.matrix, self.width or len(self.columns)
        if matrix is None:
            outputs = self.target.names if self.target else []
            names = [name for name in rows.cells if name not in (*outputs, self.identifier)]
            if len(names) > width:
                names = [name for name in names if name.lower() not in ("id", "unnamed: 0")]
            if len(names) == width + 1 and not outputs and not rows.origin.headerless:
                notice(f"{rows.origin.name}: left out the last column, {shown(names.pop())}.")
            columns = [numbers_of(rows, name, names, decimal, "Correct it.") for name in names]
            matrix = np.column_stack(columns) if columns else np.empty((len(rows), 0))
        if matrix.shape[1] != width or set(self.columns.values()) - {NUMERIC}:
            raise DataError(
                f"{rows.origin.name}: has {matrix.shape[1]} unnamed columns of numbers, but the "
                f"model takes {width}{'' if self.width else ' named ones'}. "
                "Give the columns of the training data, in its order."
            )
        if self.container == "table":
            return pd.DataFrame(dense(matrix), columns=list(self.columns))
        return _finite(rows, matrix)


def strings_of(rows: Rows, name: str) -> Array:
    """A column as Python strings, None where empty. Accents are composed, as macOS may not."""
    return object_array([normalize("NFC", cell) or None for cell in rows.text(name).tolist()])


def _finite(rows: Rows, matrix: Any) -> Any:
    if not np.isfinite(matrix.data if sp.issparse(matrix) else matrix).all():
        entries = sp.coo_array(matrix)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise DataError(
            f"{rows.place(entries.row[bad])}: input column {entries.col[bad] + 1} is missing or "
            "infinite, which only a table with named columns can be. Give a finite number."
        )
    return matrix


def stack_inputs(parts: list[Any]) -> Any:
    """The inputs of several files as one."""
    import pandas as pd

    if len(parts) == 1:
        return parts[0]
    return (
        pd.concat(parts, ignore_index=True) if hasattr(parts[0], "iloc") else stack_widened(parts)
    )
