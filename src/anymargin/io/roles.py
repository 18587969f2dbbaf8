"""Which columns of a file are its target, its identifier and its inputs."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np

from anymargin.io.layout import NUMERIC, Layout
from anymargin.io.numbers import has_leading_zeros, looks_numeric
from anymargin.io.problems import DataError, listed, shown
from anymargin.io.rows import Rows

#: The kind of a column of strings until `anymargin.tables` has looked at it.
STRINGS = "strings"

_TARGETS = [
    re.compile(r"class|labels?|targets?|y|ec[ _]?numbers?", re.I),
    re.compile(r".*[ _](class|labels?|targets?)|category|categories|tags", re.I),
]
_IDENTIFIER = re.compile(r"id|entry|accession|column [01]|unnamed: 0|.*[ _.-]id", re.I)


def select(rows: Rows, patterns: Sequence[str], option: str) -> list[str]:
    """The columns that some names, patterns such as `y*` or ranges such as `a..b` stand for."""
    chosen: list[str] = []
    columns = rows.columns
    for pattern in patterns:
        found = list(rows.match([pattern]).values())
        found = found or [name for name in columns if fnmatchcase(name, pattern)]
        ends = pattern.split("..")
        if not found and len(ends) == 2 and len(both := rows.match(ends)) == 2:
            found = columns[columns.index(both[ends[0]]) : columns.index(both[ends[1]]) + 1]
        if not found:
            close = get_close_matches(pattern, columns, 1)
            hint = f"Did you mean {shown(close[0])}? " if close else ""
            raise DataError(
                f"{rows.origin.name}: has no column {shown(pattern)} for {option}. "
                f"{hint}Its columns are {listed(columns, 12) or 'unnamed'}."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def default_targets(rows: Rows, dropped: Sequence[str]) -> list[str]:
    """What the format declares; else a column named like a target; else the last column."""
    origin = rows.origin
    if origin.targets or rows.matrix is not None:
        return [name for name in origin.targets if name not in dropped]
    names = [name for name in rows.cells if name not in dropped]
    if len(names) < 2 or (origin.headerless and len(names) == len(rows)):
        return []  # One column, or a square matrix.
    for pattern in _TARGETS:
        named = [name for name in names if pattern.fullmatch(name)]
        if "x" in map(str.lower, names) and len(names) > 2:
            named = [name for name in named if name.lower() != "y"]  # A coordinate.
        if named:
            return named[-1:]
    return names[-1:]


def named_identifier(rows: Rows, names: Sequence[str]) -> str | None:
    """The column that the format, or its name and its distinct values, mark as the identifier."""
    if rows.origin.identifier in names:
        return rows.origin.identifier
    for name in names if len(names) > 1 else []:
        if name in rows.cells and _IDENTIFIER.fullmatch(name):
            cells = rows.text(name)
            fractions = looks_numeric(rows, name) and np.any(np.strings.find(cells, ".") >= 0)
            bare = name.lower() in ("id", "entry", "accession")
            share = len(set(cells.tolist())) / len(rows)
            if not fractions and share >= (0.5 if bare else 1):
                return name
    return None


def first_kinds(
    files: Sequence[Rows], names: Sequence[str], given: Mapping[str, str]
) -> dict[str, str]:
    """Each input's kind: as given, as the format declares, or else numeric or `STRINGS`."""
    declared = {**files[0].origin.kinds, **given}
    return {
        name: declared.get(name)
        or (NUMERIC if all(_is_numeric(rows, name) for rows in files) else STRINGS)
        for name in names
    }


def _is_numeric(rows: Rows, name: str) -> bool:
    if name not in rows.cells or rows.cells[name].dtype.kind == "f":
        return True
    return looks_numeric(rows, name) and not has_leading_zeros(rows.text(name))


def spread_vectors(rows: Rows, keep: Sequence[str]) -> None:
    """Turn each column of equally long lists of numbers into the columns `name[0]`, `name[1]`..."""
    cells = {}
    for name, values in rows.cells.items():
        cells[name] = values
        if values.dtype == object and name not in keep and isinstance(values[0], list):
            try:
                matrix = np.array(values.tolist(), np.float64)
            except (ValueError, TypeError):
                continue
            if matrix.ndim == 2 and matrix.shape[1]:
                del cells[name]
                cells |= {f"{name}[{i}]": matrix[:, i] for i in range(matrix.shape[1])}
    rows.cells = cells


def plain_identifier(rows: Rows, layout: Layout) -> str | None:
    """An identifier that the training data lacked: the format's own, or a column called `id`."""
    outputs = layout.target.names if layout.target else []
    name = rows.origin.identifier or next((n for n in rows.cells if n.lower() == "id"), None)
    return name if name in rows.cells and name not in (*layout.columns, *outputs) else None
