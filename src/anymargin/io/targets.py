"""The cells of the target columns as a `y`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin._runtime.wording import shown
from anymargin.io.hierarchies import check_depth
from anymargin.io.labels import split
from anymargin.io.problems import DataError
from anymargin.io.rows import Rows, as_text
from anymargin.tables import MISSING

#: What a column of marks may say, in lower case.

ON = frozenset(["1", "1.0", "+1", "true", "yes", "y", "x"])
OFF = frozenset(["0", "0.0", "-1", "false", "no", "n"])


@dataclass(frozen=True)
class Target:
    """How a file spells its outputs.

    Several columns are 0/1 marks for the task "labels", levels for "hierarchy" and a vector for
    "regression".
    """

    names: list[str]
    task: str
    #: Between the names of a path, and between the labels of one cell.
    separator: str | None = None
    label_separator: str | None = None
    #: Whether the columns are 0/1 marks, one for each label.
    marks: bool = False
    #: Whether a row's labels are a set, whether paths are tuples, and whether they are EC numbers.
    several: bool = False
    tuples: bool = False
    enzymes: bool = False


def cells_of(rows: Rows, name: str) -> list[Any]:
    """Each cell as text, or as a tuple where the file has a list."""
    values = rows.column(name)
    if values.dtype != object:
        return rows.text(name).tolist()
    return [
        tuple(tuple(item) if isinstance(item, list) else item for item in cell)
        if isinstance(cell, list)
        else as_text(cell)
        for cell in values
    ]


def labels_in(cell: Any, between: str | None) -> list[Any]:
    if isinstance(cell, str):
        cell = [part.strip() for part in split(cell, between)] if between else [cell]
    return [label for label in cell if label]


def are_paths(labels: set[str], separator: str | None) -> bool:
    return any(
        all(mark in x for x in labels) for mark in ([separator] if separator else [" > ", "/"])
    )


def outputs_of(rows: Rows, names: list[str], target: Target) -> Array:
    """Labels, paths or sets of them, one for each row."""
    if target.marks:
        return _marked(rows, names, target)
    if len(names) > 1:
        return _levels(rows, names)
    cells = cells_of(rows, names[0])
    parsed: dict[Any, Any] = {}
    for row, cell in enumerate(cells):
        if cell not in parsed:
            parsed[cell] = _output(cell, target, rows.place(row))
    if target.several or any(type(output) is frozenset for output in parsed.values()):
        parsed = {c: o if type(o) is frozenset else frozenset([o]) for c, o in parsed.items()}
        return object_array([set(parsed[cell]) for cell in cells])
    return object_array([parsed[cell] for cell in cells])


def _output(cell: Any, target: Target, place: str) -> Any:
    if target.task == "labels":
        return frozenset(labels_in(cell, target.label_separator or ";"))
    if target.task == "class":
        if isinstance(cell, tuple) and len(cell) != 1:
            raise DataError(f"{place}: has {len(cell)} labels, not one. Use --task labels.")
        return cell[0] if isinstance(cell, tuple) else cell
    between = target.label_separator
    if between is None and target.separator not in (None, ";"):  # Training had one path a row.
        between = ";" if are_paths(set(labels_in(cell, ";")), target.separator) else None
    nodes = _deepest(labels_in(cell, between), target, place)
    return frozenset(nodes) if len(nodes) > 1 else next(iter(nodes), None)


def _deepest(labels: list[Any], target: Target, place: str) -> list[Any]:
    """The labels in the target's spelling, without those that another one implies."""
    if target.separator is None:
        return list(dict.fromkeys(labels))
    paths = [
        tuple(name.strip() for name in (x if type(x) is tuple else split(x, target.separator)))
        for x in labels
    ]
    for label, path in zip(labels, paths, strict=True):
        check_depth(place, len(path))
        if not all(path):
            raise DataError(
                f"{place}: the path {shown(label)} has an empty name. "
                "Correct it, or give another --separator."
            )
    above = {path[:length] for path in paths for length in range(1, len(path))}
    kept = [path for path in dict.fromkeys(paths) if path not in above]
    return kept if target.tuples else [target.separator.join(path) for path in kept]


def _levels(rows: Rows, names: list[str]) -> Array:
    paths = []
    for row, path in enumerate(zip(*(rows.text(name).tolist() for name in names), strict=True)):
        depth = path.index("") if "" in path else len(path)
        if any(path[depth:]):
            raise DataError(
                f"{rows.place(row)}: level {shown(names[depth])} is empty, but a later one is not. "
                "Fill it in, and give the targets from the top level down."
            )
        paths.append(path[:depth])
    return object_array(paths)


def _marked(rows: Rows, names: list[str], target: Target) -> Array:
    sets: list[set[str]] = [set() for _ in range(len(rows))]
    for label, name in zip(target.names, names, strict=True):
        values = rows.column(name)
        if values.dtype.kind == "f":
            on, off = values == 1, (values == 0) | (values == -1)
        else:
            cells = [cell.lower() for cell in rows.text(name).tolist()]
            # A blank means "no" in a column of ticks, but "unknown" in one that also has noes.
            blank = "" if OFF.isdisjoint(cells) and name not in rows.origin.kinds else "0"
            on = np.array([cell in ON for cell in cells])
            off = np.array([cell in OFF or cell == blank for cell in cells])
        for row in np.flatnonzero(~(on | off))[:1]:
            raise DataError(
                f"{rows.place(row)}: the label column {shown(name)} holds "
                f"{shown(rows.text(name)[row])}. Write 0 or 1."
            )
        for row in np.flatnonzero(on):
            sets[row].add(label)
    return object_array(sets)


def unlabelled(rows: Rows, names: list[str], target: Target) -> Array:
    """Which rows have no output. An empty set of labels is an output."""
    if target.task == "labels":
        return np.zeros(len(rows), bool)
    if target.task == "regression":
        gaps = [[cell.casefold() in MISSING for cell in rows.text(name).tolist()] for name in names]
        return np.any(gaps, axis=0)
    blank = " " + (target.label_separator or "")
    return np.all([np.strings.strip(rows.text(name), blank) == "" for name in names], axis=0)
