"""Which columns of a file are its target, its identifier and its inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from anymargin._runtime.wording import listed, shown
from anymargin.io.layout import NUMERIC, Layout, strings_of
from anymargin.io.numbers import has_leading_zeros, looks_numeric
from anymargin.io.problems import DataError, notice
from anymargin.io.rows import Rows
from anymargin.io.targets import Target
from anymargin.tables import KINDS, infer_columns

#: The kind of a column of strings until `anymargin.tables` has looked at it.
STRINGS = "strings"

_TARGETS = [
    re.compile(r"class|labels?|targets?|y|ec[ _]?numbers?", re.I),
    re.compile(r".*[ _](class|labels?|targets?)|category|categories|tags", re.I),
]
_IDENTIFIER = re.compile(r"id|.*[ _.-]id", re.I)


@dataclass(frozen=True)
class Wanted:
    """The roles that the user has given. A target of None is yet to be found."""

    target: list[str] | None
    drop: list[str]
    identifier: str | None
    group: str | None
    kinds: Mapping[str, str] | None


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
        items = [item.strip() for item in pattern.split(",")]
        if not found and len(each := rows.match(items)) == len(items):
            found = [each[item] for item in items]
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
    square = origin.headerless and len(names) == len(rows) and looks_numeric(rows, names[-1])
    if len(names) < 2 or square:
        return []
    for pattern in _TARGETS:
        named = [name for name in names if pattern.fullmatch(name)]
        if "x" in map(str.lower, names) and len(names) > 2:
            named = [name for name in named if name.lower() != "y"]  # A coordinate.
        if named:
            return named[-1:]
    return names[-1:]


def _is_numeric(rows: Rows, name: str) -> bool:
    if name not in rows.cells or rows.cells[name].dtype.kind == "f":
        return True
    if _IDENTIFIER.fullmatch(name):
        return False  # Mostly digits, perhaps, but a letter in one is no mistake.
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


def adopted(rows: Rows, layout: Layout) -> Rows:
    """The rows of a further file under the layout's column names."""
    spread_vectors(rows, [*layout.columns, *(layout.target.names if layout.target else [])])
    return layout.adopt(rows)


def identifier_in(rows: Rows, layout: Layout) -> str | None:
    """The layout's identifier if the rows have it; else the format's own, or a column `id`."""
    if layout.identifier in rows.columns:
        return layout.identifier
    outputs = layout.target.names if layout.target else []
    name = rows.origin.identifier or next((n for n in rows.cells if n.lower() == "id"), None)
    return name if name in rows.cells and name not in (*layout.columns, *outputs) else None


def infer_layout(files: list[Rows], wanted: Wanted) -> tuple[Layout, list[Rows]]:
    """A first layout, whose task and kinds of strings are still open, and the files under it."""
    first, origin = files[0], files[0].origin
    given = _given_kinds(first, wanted.kinds or {})
    dropped = select(first, wanted.drop, "--drop")
    dropped += [name for name in given if given[name] == "ignore"]
    groups = select(first, [wanted.group] if wanted.group else [], "--group")
    named = select(first, [wanted.identifier] if wanted.identifier else [], "--id")
    named += [name for name in given if given[name] == "id"]
    identifier = named[0] if named else origin.identifier
    aside = [*dropped, *groups, *named, *(origin.targets if origin.content else [])]
    targets = select(first, wanted.target or [], "--target")
    if wanted.target is None:
        targets = default_targets(first, [*dropped, *groups, *named])
    unused = {*aside, *targets, identifier}
    spread_vectors(first, [*aside, *targets, *given])
    names = [name for name in first.columns if name not in unused]
    target = Target(targets, "class") if targets else None
    layout = Layout(
        "table", dict.fromkeys(names, STRINGS), target, identifier, header=first.columns
    )
    files = [
        first,
        *(_alike(adopted(rows, layout), first, [*targets, *names]) for rows in files[1:]),
    ]
    declared = {**origin.kinds, **given}
    kinds = {
        name: declared.get(name)
        or (NUMERIC if all(_is_numeric(rows, name) for rows in files) else STRINGS)
        for name in names
    }
    return _contained(replace(layout, columns=kinds), files), files


def _given_kinds(rows: Rows, kinds: Mapping[str, str]) -> dict[str, str]:
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise DataError(f"--column {name}: the kind is one of {listed(KINDS)}, not {kind!r}.")
    return {name: kind for key, kind in kinds.items() for name in select(rows, [key], "--column")}


def _alike(rows: Rows, first: Rows, needed: list[str]) -> Rows:
    present = set(rows.columns)
    if absent := [name for name in needed if name not in present]:
        raise DataError(
            f"{rows.origin.name}: lacks {listed(absent)} of {first.origin.name}. Several files "
            "are joined row-wise and need the same columns; for a file of labels use --labels."
        )
    if extra := sorted(present - set(first.columns)):
        notice(f"{rows.origin.name}: left out {listed(extra)}, which the first file lacks.")
    return rows


def _contained(layout: Layout, files: list[Rows]) -> Layout:
    """Choose what holds the inputs."""
    first = files[0]
    if first.origin.indexed:
        matrices = [rows.matrix for rows in files if rows.origin.indexed]
        base = int(all(matrix.indices.min(initial=1) > 0 for matrix in matrices))
        width = max(matrix.shape[1] for matrix in matrices) - base
        if width:
            return replace(layout, container="indexed", width=width, index_base=base)
    elif first.matrix is not None and not first.names:
        return replace(layout, container="matrix", width=first.matrix.shape[1], columns={})
    if not layout.columns:
        raise DataError(
            f"{first.origin.name}: none of {listed(first.columns)} is left as an input. "
            "Check --target and --drop, or give --delimiter."
        )
    numeric = set(layout.columns.values()) == {NUMERIC}
    if first.origin.headerless and numeric and layout.target is None:
        return replace(layout, container="matrix", width=len(layout.columns), columns={})
    sparse = numeric and first.names.keys() >= layout.columns.keys()
    if sparse and all(
        rows.matrix is None or not np.isnan(rows.matrix.data).any() for rows in files
    ):
        return replace(layout, container="sparse")
    return layout


def settle_kinds(
    X: Any, layout: Layout, files: list[Rows], given: Mapping[str, str]
) -> tuple[Any, Layout]:
    """Settle each column's kind and the number format; set aside columns that are no inputs."""
    origin = files[0].origin
    marks = set(origin.marks.values())
    decimal = marks.pop() if len(marks) == 1 else None
    layout = replace(layout, delimiter=origin.delimiter, decimal=decimal)
    if layout.container != "table":
        return X, layout
    fixed = {name for name in origin.kinds if not _IDENTIFIER.fullmatch(name)}
    fixed |= set(_given_kinds(files[0], given))
    kinds = infer_columns(X, {name: kind for name, kind in layout.columns.items() if name in fixed})
    aside = [name for name, kind in kinds.items() if kind in ("id", "ignore")]
    columns = {name: kind for name, kind in kinds.items() if name not in aside}
    if not columns:
        raise DataError(
            f"{origin.name}: its only inputs, {listed(aside)}, are identifiers or empty. "
            "Check --target, or give a column its kind, as in --column NAME=text."
        )
    for name in set(layout.floats) & {name for name in columns if columns[name] != NUMERIC}:
        X[name] = np.concatenate([strings_of(rows, name) for rows in files])
    identifiers = sorted((n for n in aside if kinds[n] == "id"), key=lambda n: n.lower() != "id")
    return X.drop(columns=aside), replace(
        layout,
        columns=columns,
        verbatim=[name for name in columns if columns[name] == NUMERIC != layout.columns[name]],
        identifier=layout.identifier or next(iter(identifiers), None),
        aside=aside,
    )
