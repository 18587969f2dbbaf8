"""Hierarchy files: edge lists, parents with their children, path lists, level tables and OBO."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from anymargin._runtime.types import Array, PathLike
from anymargin._runtime.wording import shown
from anymargin.io.labels import split
from anymargin.io.problems import MAX_DEPTH, DataError, notice
from anymargin.io.streams import display_name, open_bytes, text_lines
from anymargin.outputs.hierarchy import Hierarchy

#: Tried in this order where the separator of paths is not given.
SEPARATORS = (" > ", ">", "::", "--", " / ", "/", "\\", ".")

_PARENT = re.compile(r"parent.*|source|from|broader|super.*", re.I)
_CHILD = re.compile(r"child.*|target|to|narrower|sub.*|node|id|name|term|label|category|code", re.I)
_LEVEL = re.compile(r"(level|lvl|l|tier|cat|category)[ _]?\d+", re.I)
_PATH = re.compile(r"paths?|labels?|category|categories|class", re.I)


def read_hierarchy(
    path: PathLike, *, separator: str | None = None, encoding: str | None = None
) -> Hierarchy:
    """Read a taxonomy from a file.

    Parameters
    ----------
    path : path
        An edge list (parent, child; a header may give the other order), lines of a parent
        followed by its children, one path on each line, a table of levels, or an OBO ontology,
        of which the `is_a` links are used.
    separator : str, optional
        What separates the names of a path, in a list of paths.
    encoding : str, optional
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.

    Raises
    ------
    DataError
        If the file is no hierarchy, has a cycle, or is more than 200 levels deep.
    """
    name = display_name(os.fspath(path))
    with open_bytes(os.fspath(path)) as stream:
        numbered = list(enumerate(map(str.strip, text_lines(stream, name, encoding)), 1))
    numbered = [(number, line) for number, line in numbered if line and line[0] not in "#`"]
    lines = [line for _, line in numbered]
    if not lines:
        raise DataError(f"{name}: is empty. List one parent and child, or one path, on each line.")
    if "[Term]" in lines:
        return from_edges(name, _obo_edges(lines), root=None)
    delimiter = next((d for d in "\t,;" if sum(d in line for line in lines) > len(lines) / 2), None)
    used = separator if separator and any(separator in line for line in lines) else None
    used = used or next(
        (s for s in SEPARATORS if sum(s in x for x in lines) > len(lines) / 3), None
    )
    if delimiter is None and used in (None, ".") and all(" " in line for line in lines):
        return _from_table(name, [(number, line.split()) for number, line in numbered])
    # Names in a list of paths may hold commas, each followed by a space.
    prose = delimiter == "," and all(line.count(",") == line.count(", ") for line in lines)
    if delimiter is None or (prose and used is not None and used in (separator, " > ")):
        lines = lines[1:] if _PATH.fullmatch(lines[0]) else lines
        paths = [split(_unquoted(line), used) if used else [line] for line in lines]
        return from_paths(name, paths, used)
    table = [(number, _cells(name, number, line, delimiter)) for number, line in numbered]
    return _from_table(name, [(number, cells) for number, cells in table if any(cells)])


def from_paths(name: str, paths: Iterable[Sequence[str]], separator: str | None) -> Hierarchy:
    """The hierarchy of some paths, with errors that name the file."""
    cleaned = [tuple(part.strip() for part in path) for path in paths]
    check_depth(name, max(map(len, cleaned), default=0))
    try:
        return Hierarchy.from_paths(cleaned, separator)
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None


def from_edges(name: str, edges: Iterable[Sequence[Any]], root: Any = "auto") -> Hierarchy:
    """The hierarchy of some (parent, child) pairs, with errors that name the file."""
    try:
        hierarchy = Hierarchy.from_edges(edges, root)
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None
    longest: list[int] = []
    for parents in hierarchy.parents:
        longest.append(1 + max((longest[parent] for parent in parents), default=0))
    check_depth(name, max(longest))
    return hierarchy


def check_depth(place: str, depth: int) -> None:
    """Refuse a hierarchy that is deeper than any real one."""
    if depth > MAX_DEPTH:
        raise DataError(
            f"{place}: the hierarchy is {depth:,} levels deep, and the limit is {MAX_DEPTH}. "
            "Check the separator, and that this is the right file."
        )


def _unquoted(line: str) -> str:
    quoted = len(line) > 1 and line[0] == line[-1] == '"'
    return line[1:-1].replace('""', '"') if quoted else line


def _cells(name: str, number: int, line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise DataError(f"{name}, line {number}: {error}. Correct the line.") from None
    return [cell.strip() for cell in cells]


def _from_table(name: str, table: list[tuple[int, list[str]]]) -> Hierarchy:
    if not table:
        raise DataError(f"{name}: holds no names. List one parent and child on each line.")
    for start, (_, first) in enumerate(table[:5]):
        named, body = [cell for cell in first if cell], table[start + 1 :]
        parent = [i for i, cell in enumerate(first) if _PARENT.fullmatch(cell)]
        child = [i for i, cell in enumerate(first) if _CHILD.fullmatch(cell)]
        if parent and child:
            return from_edges(name, [_edge(name, *row, parent[0], child[0]) for row in body])
        if len(named) > 1 and all(map(_LEVEL.fullmatch, named)):
            return from_paths(name, [[cell for cell in row if cell] for _, row in body], None)
    rows = [row for _, row in table]
    if _are_levels(rows):
        notice(f"{name}: each line is read as one path, from the top down.")
        return from_paths(name, [[cell for cell in row if cell] for row in rows], None)
    edges: list[tuple[str | None, str]] = [(None, row[0]) for row in rows if not any(row[1:])]
    edges += [(row[0] or None, child) for row in rows for child in row[1:] if child]
    firsts, seconds = ({row[i] for row in rows if len(row) == 2} for i in (0, 1))
    if len(firsts) == len(rows) > len(seconds):
        notice(f"{name}: each line is read as a child and then its parent.")
        edges = [(row[1] or None, row[0]) for row in rows]
    return from_edges(name, edges)


def _are_levels(rows: list[list[str]]) -> bool:
    """A parent lists its children once; the top of a path returns often, and is nobody's child."""
    tops = [row[0] for row in rows if row[0]]
    apart = set(tops).isdisjoint(cell for row in rows for cell in row[1:])
    return apart and len(set(tops)) < len(tops) and any(any(row[2:]) for row in rows)


def _edge(name: str, number: int, row: list[str], parent: int, child: int) -> tuple[Any, str]:
    cells = row + [""] * (max(parent, child) + 1 - len(row))
    if not cells[child] and not cells[parent]:
        raise DataError(f"{name}, line {number}: {shown(row)} names no node. Remove the line.")
    return (cells[parent] or None, cells[child]) if cells[child] else (None, cells[parent])


def _obo_edges(lines: list[str]) -> list[tuple[str | None, str]]:
    stanzas: list[dict[str, list[str]]] = [{}]
    for line in lines:
        if line.startswith("["):
            stanzas.append({"": [line]})
        elif (words := line.partition(":")[2].split()) and line[0] != ":":
            stanzas[-1].setdefault(line.partition(":")[0], []).append(words[0])
    return [
        (parent, stanza["id"][0])
        for stanza in stanzas
        if stanza.get("") == ["[Term]"] and "id" in stanza and stanza.get("is_obsolete") != ["true"]
        for parent in [*stanza.get("is_a", []), None]
    ]


def spelt_like(hierarchy: Hierarchy, separator: str | None, y: Array) -> Hierarchy:
    """The hierarchy with its nodes spelt as the labels are: by path, or by bare name."""
    labels = {label for output in y for label in (output if type(output) is set else [output])}
    if separator is None:
        names = [path[-1] for path in hierarchy.nodes] if hierarchy.by_path else []
        if names and len(set(names)) == len(names) and not all(x in hierarchy for x in labels):
            pairs = [(path[-2] if len(path) > 1 else None, path[-1]) for path in hierarchy.nodes]
            return Hierarchy.from_edges(pairs, root=None)
        return hierarchy
    if hierarchy.by_path:
        same = hierarchy.separator == separator
        return hierarchy if same else Hierarchy.from_paths(hierarchy.nodes, separator)
    if all(label in hierarchy for label in labels) or not hierarchy.is_tree:
        return hierarchy
    tops = {x[0] if type(x) is tuple else x.split(separator)[0] for x in labels}
    paths: list[tuple[Any, ...]] = []
    for node, parents in zip(hierarchy.nodes, hierarchy.parents, strict=True):
        above = paths[parents[0]] if parents else (hierarchy.root,) * (tops == {hierarchy.root})
        paths.append((*above, node))
    return Hierarchy.from_paths(paths, separator)
