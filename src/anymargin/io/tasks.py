"""Which task a target column poses, and how its labels are spelt."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from anymargin._runtime.wording import listed
from anymargin.io.hierarchies import SEPARATORS
from anymargin.io.labels import split
from anymargin.io.numbers import has_leading_zeros, is_number, looks_numeric
from anymargin.io.problems import DataError
from anymargin.io.rows import Rows
from anymargin.io.targets import OFF, ON, Target, are_paths, cells_of, labels_in, outputs_of
from anymargin.outputs.hierarchy import Hierarchy
from anymargin.proteins.ec import EC_NUMBER, is_ec_numbers
from anymargin.tables import MISSING
from anymargin.tables.numbers import parse_number

TASKS = ("class", "labels", "hierarchy", "regression")
_CLASS_NAME = re.compile(r"(.*[ _])?(class|label|category|code|type|digit)", re.I)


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
    cells = [cell for rows, (name,) in files for cell in cells_of(rows, name)]
    between = declared.label_separator if declared else None
    if task == "labels" and separator:
        between, separator = separator, None
    if task in ("class", "regression"):
        return Target(names, task)
    between = between or _label_separator(cells, task, separator)
    groups = [labels_in(cell, between) for cell in dict.fromkeys(cells)]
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


def _label_separator(cells: list[Any], task: str | None, separator: str | None) -> str | None:
    """A mark separates labels if what it cuts off also occurs in other cells."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    for mark in (mark for mark in ";|," if mark not in (separator or "")):
        groups = [labels_in(text, mark) for text in texts]
        counts = Counter(label for group in groups for label in set(group))
        cut = {label for group in groups if len(group) > 1 for label in group}
        if not cut:
            continue
        if task == "labels" or all(map(EC_NUMBER.fullmatch, cut)):
            return mark
        if mark == ",":  # Names and numbers hold commas too.
            if len(cut & texts) > len(cut) / 2 and not all(map(is_number, cut)):
                return mark
        elif any(counts[label] > 1 for label in cut) or are_paths(cut, separator):
            return mark
    return ";" if task == "labels" else None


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
        task = "labels" if seen <= {*ON, *OFF, ""} else task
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
