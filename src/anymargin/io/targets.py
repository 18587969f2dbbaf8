"""The target: which columns hold it, which task it poses, and its cells as a `y`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin.io.hierarchies import SEPARATORS, check_depth
from anymargin.io.labels import split
from anymargin.io.numbers import has_leading_zeros, is_number, looks_numeric
from anymargin.io.problems import DataError, listed, shown
from anymargin.io.rows import Rows, as_text, object_column
from anymargin.outputs.hierarchy import Hierarchy
from anymargin.proteins.ec import EC_NUMBER, is_ec_numbers
from anymargin.tables import MISSING
from anymargin.tables.numbers import parse_number

TASKS = ("class", "labels", "hierarchy", "regression")

_CLASS_NAME = re.compile(r"(.*[ _])?(class|label|category|code|type|digit)", re.I)
_ON = frozenset(["1", "1.0", "+1", "true", "yes", "y", "x"])
_OFF = frozenset(["0", "0.0", "-1", "false", "no", "n"])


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


def infer_target(
    files: Sequence[tuple[Rows, list[str]]],
    task: str | None,
    separator: str | None,
    hierarchy: Hierarchy | None,
) -> Target:
    """Work out the task and spelling from each file's rows and its names for the target."""
    rows, names = files[0]
    declared = rows.origin if names == rows.origin.targets else None
    if task is None and declared is not None and not (separator or hierarchy):
        task = declared.task
    if len(names) > 1 or (task == "labels" and declared and declared.task == "labels"):
        return _of_columns(files, task, separator)
    cells = [cell for rows, (name,) in files for cell in _cells(rows, name)]
    between = declared.label_separator if declared else None
    if task == "labels" and separator:
        between, separator = separator, None
    if task in ("class", "regression"):
        return Target(names, task)
    between = between or _label_separator(cells, task, separator)
    groups = [_labels(cell, between) for cell in dict.fromkeys(cells)]
    labels = list(dict.fromkeys(label for group in groups for label in group))
    several = any(len(group) > 1 for group in groups) or any(type(c) is tuple for c in cells)
    if task != "labels":
        path = _of_paths(
            names, labels, task, separator or (declared and declared.separator), hierarchy
        )
        flat = path is not None and path.separator is None and hierarchy is None
        if flat and between in (";", "|") and not (declared and declared.hierarchy):
            return Target(names, "hierarchy", between)  # A lineage, as in "Bacteria;Bacillota".
        if path is not None:
            path = replace(path, label_separator=between)
            several = any(type(outputs_of(*file, path)[0]) is set for file in files if several)
            return replace(path, several=several)
    if task == "labels" or several:
        return Target(names, "labels", label_separator=between, several=True)
    quantity = all(looks_numeric(rows, name) for rows, (name,) in files)
    return Target(names, "regression" if quantity and _is_quantity(files, labels) else "class")


def _cells(rows: Rows, name: str) -> list[Any]:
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


def _labels(cell: Any, between: str | None) -> list[Any]:
    if isinstance(cell, str):
        cell = [part.strip() for part in split(cell, between)] if between else [cell]
    return [label for label in cell if label]


def _label_separator(cells: list[Any], task: str | None, separator: str | None) -> str | None:
    """A mark separates labels if what it cuts off also occurs in other cells."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    for mark in (mark for mark in ";|," if mark not in (separator or "")):
        groups = [_labels(text, mark) for text in texts]
        counts = Counter(label for group in groups for label in set(group))
        cut = {label for group in groups if len(group) > 1 for label in group}
        if not cut:
            continue
        if task == "labels" or all(map(EC_NUMBER.fullmatch, cut)):
            return mark
        if mark == ",":  # Names and numbers hold commas too.
            if len(cut & texts) > len(cut) / 2 and not all(map(is_number, cut)):
                return mark
        elif any(counts[label] > 1 for label in cut) or _are_paths(cut, separator):
            return mark
    return ";" if task == "labels" else None


def _are_paths(labels: set[str], separator: str | None) -> bool:
    return any(
        all(mark in x for x in labels) for mark in ([separator] if separator else [" > ", "/"])
    )


def _of_columns(
    files: Sequence[tuple[Rows, list[str]]], task: str | None, separator: str | None
) -> Target:
    rows, names = files[0]
    if task is None:
        seen = {cell.lower() for name in names for cell in set(rows.text(name).tolist())}
        quantities = all(
            looks_numeric(rows, name) and not has_leading_zeros(rows.text(name)) for name in names
        )
        task = "regression" if quantities and not separator else "hierarchy"
        task = "labels" if seen <= {*_ON, *_OFF, ""} else task
    if task == "class":
        raise DataError(
            f"--task class takes one target, not {listed(names)}. "
            "Give one, or use --task labels, hierarchy or regression."
        )
    if task == "hierarchy":
        return Target(names, task, separator or "/", tuples=True)
    return Target(names, task, marks=task == "labels", several=task == "labels")


def _of_paths(
    names: list[str], labels: list[Any], task: str | None, separator: Any, given: Hierarchy | None
) -> Target | None:
    """The target as nodes of a hierarchy, or None if nothing suggests one."""
    if any(isinstance(label, tuple) for label in labels):
        return Target(names, "hierarchy", separator or "/", tuples=True)
    if separator in (None, ".") and is_ec_numbers(labels):
        return Target(names, "hierarchy", ".", enzymes=True)
    if separator is None and given is not None and given.by_path:
        separator = given.separator if any(f"{given.separator}" in x for x in labels) else None
    if separator is None and not (given is not None and all(x in given for x in labels)):
        separator = _path_separator(labels, certain=task is not None or given is not None)
    if separator is None:
        return Target(names, "hierarchy") if task or given is not None else None
    padded = f" {separator} "
    if any(padded in x for x in labels) and all(
        x.count(padded) == x.count(separator) for x in labels
    ):
        separator = padded
    escaped = separator != "\\" and any("\\" + separator in label for label in labels)
    return Target(names, "hierarchy", separator, tuples=escaped)


def _path_separator(labels: list[str], certain: bool) -> str | None:
    """A mark separates levels if most labels hold it and some of them start alike."""
    for mark in SEPARATORS:
        paths = [split(label, mark) for label in labels if mark in label]
        if not paths or not all(name.strip() for path in paths for name in path):
            continue
        if certain:
            return mark
        most = len(paths) > len(labels) * (0.9 if mark == "." else 0.5)
        shared = most and len({path[0] for path in paths}) < len(paths)
        prose = mark == "." and any(". " in label or is_number(label) for label in labels)
        if shared and not prose:
            return mark
    return None


def _is_quantity(files: Sequence[tuple[Rows, list[str]]], labels: list[str]) -> bool:
    """Whether numbers in the target measure something rather than name classes."""
    count = sum(len(rows) for rows, _ in files)
    labels = [label for label in labels if label.casefold() not in MISSING]
    values = [parse_number(label, ".") for label in labels]
    if any(has_leading_zeros(rows.text(name)) for rows, (name,) in files):
        return False
    rows, (name,) = files[0]
    named = bool(_CLASS_NAME.fullmatch(name)) and not rows.origin.indexed
    repeated = len(labels) <= count / 2
    if all(value is not None and value.is_integer() for value in values):
        return not named and len(labels) > (30 if repeated else 10)
    if named:
        return not repeated and len(labels) > 10
    numbers = [value for value in values if value is not None]
    if len(set(numbers)) < len(numbers) and len(labels) <= 30:
        return False  # 1.1 beside 1.10 are names.
    return len(labels) > min(12, count / 4)


def outputs_of(rows: Rows, names: list[str], target: Target) -> Array:
    """Labels, paths or sets of them, one for each row."""
    if target.marks:
        return _marked(rows, names, target)
    if len(names) > 1:
        return _levels(rows, names)
    cells = _cells(rows, names[0])
    parsed: dict[Any, Any] = {}
    for row, cell in enumerate(cells):
        if cell not in parsed:
            parsed[cell] = _output(cell, target, rows.place(row))
    if target.several or any(type(output) is frozenset for output in parsed.values()):
        parsed = {c: o if type(o) is frozenset else frozenset([o]) for c, o in parsed.items()}
        return object_column([set(parsed[cell]) for cell in cells])
    return object_column([parsed[cell] for cell in cells])


def _output(cell: Any, target: Target, place: str) -> Any:
    if target.task == "labels":
        return frozenset(_labels(cell, target.label_separator or ";"))
    if target.task == "class":
        if isinstance(cell, tuple) and len(cell) != 1:
            raise DataError(f"{place}: has {len(cell)} labels, not one. Use --task labels.")
        return cell[0] if isinstance(cell, tuple) else cell
    between = target.label_separator
    if between is None and target.separator not in (None, ";"):  # Training had one path a row.
        between = ";" if _are_paths(set(_labels(cell, ";")), target.separator) else None
    nodes = _deepest(_labels(cell, between), target, place)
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
    return object_column(paths)


def _marked(rows: Rows, names: list[str], target: Target) -> Array:
    sets: list[set[str]] = [set() for _ in range(len(rows))]
    for label, name in zip(target.names, names, strict=True):
        values = rows.column(name)
        if values.dtype.kind == "f":
            on, off = values == 1, (values == 0) | (values == -1)
        else:
            cells = [cell.lower() for cell in rows.text(name).tolist()]
            # A blank means "no" in a column of ticks, but "unknown" in one that also has noes.
            blank = "" if _OFF.isdisjoint(cells) and name not in rows.origin.kinds else "0"
            on = np.array([cell in _ON for cell in cells])
            off = np.array([cell in _OFF or cell == blank for cell in cells])
        for row in np.flatnonzero(~(on | off))[:1]:
            raise DataError(
                f"{rows.place(row)}: the label column {shown(name)} holds "
                f"{shown(rows.text(name)[row])}. Write 0 or 1."
            )
        for row in np.flatnonzero(on):
            sets[row].add(label)
    return object_column(sets)


def unlabelled(rows: Rows, names: list[str], target: Target) -> Array:
    """Which rows have no output. An empty set of labels is an output."""
    if target.task == "labels":
        return np.zeros(len(rows), bool)
    if target.task == "regression":
        gaps = [[cell.casefold() in MISSING for cell in rows.text(name).tolist()] for name in names]
        return np.any(gaps, axis=0)
    blank = " " + (target.label_separator or "")
    return np.all([np.strings.strip(rows.text(name), blank) == "" for name in names], axis=0)


def fit_hierarchy(hierarchy: Hierarchy, target: Target, y: Array) -> Hierarchy:
    """The hierarchy with its nodes spelt as the labels are: by path, or by bare name."""
    labels = {label for output in y for label in (output if type(output) is set else [output])}
    if target.separator is None:
        names = [path[-1] for path in hierarchy.nodes] if hierarchy.by_path else []
        if names and len(set(names)) == len(names) and not all(x in hierarchy for x in labels):
            pairs = [(path[-2] if len(path) > 1 else None, path[-1]) for path in hierarchy.nodes]
            return Hierarchy.from_edges(pairs, root=None)
        return hierarchy
    if hierarchy.by_path:
        same = hierarchy.separator == target.separator
        return hierarchy if same else Hierarchy.from_paths(hierarchy.nodes, target.separator)
    if all(label in hierarchy for label in labels) or not hierarchy.is_tree:
        return hierarchy
    tops = {x[0] if type(x) is tuple else x.split(target.separator)[0] for x in labels}
    paths: list[tuple[Any, ...]] = []
    for node, parents in zip(hierarchy.nodes, hierarchy.parents, strict=True):
        above = paths[parents[0]] if parents else (hierarchy.root,) * (tops == {hierarchy.root})
        paths.append((*above, node))
    return Hierarchy.from_paths(paths, target.separator)
