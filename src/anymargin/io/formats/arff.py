"""ARFF files, dense or sparse, with the extensions of MULAN, MEKA and Clus."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed, shown
from anymargin.io.formats.arff_header import (
    Attribute,
    declared_labels,
    fields,
    read_header,
    unquoted,
)
from anymargin.io.formats.libsvm import Entries, sparse_rows
from anymargin.io.hierarchies import from_edges, from_paths
from anymargin.io.problems import DataError
from anymargin.io.rows import TEXT, Dialect, Origin, Rows, blocks, text_columns
from anymargin.io.streams import Stream, text_lines

_SPARSE = re.compile(r"\{(.*)\}\s*(%.*)?")


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows. The numbers of a sparse file stay sparse."""
    numbered = enumerate(map(str.strip, text_lines(stream, origin.name, dialect.encoding)), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    relation, attributes = read_header(lines, origin.name)
    _declare(origin, relation, attributes)
    build: Any = None
    for numbers, texts in blocks((number, len(line), line) for number, line in lines):
        build = build or (_sparse if texts[0].startswith("{") else _dense)
        rows = build(Rows(origin, numbers, {}), texts, attributes)
        for attribute in attributes:
            if attribute.kind == "nominal" and attribute.name in rows.cells:
                _check_nominal(rows, attribute)
            elif attribute.kind == "hierarchical" and origin.hierarchy is None:
                _declare_hierarchy(origin, attribute, rows.cells[attribute.name])
        yield rows


def _declare(origin: Origin, relation: str, attributes: list[Attribute]) -> None:
    by_name = {attribute.name: attribute for attribute in attributes}
    for attribute in attributes:
        if attribute.kind == "numeric" or (attribute.kind == "nominal" and attribute.is_number):
            origin.kinds[attribute.name] = "numeric"
            origin.marks[attribute.name] = "."
        elif attribute.kind == "nominal":
            origin.kinds[attribute.name] = "categorical"
    origin.targets = [a.name for a in attributes if a.kind == "hierarchical"][-1:]
    if origin.targets:
        origin.task, origin.label_separator = "hierarchy", "@"
        return
    origin.targets = declared_labels(origin.name, relation, list(by_name))
    if origin.targets and all(set(by_name[name].values) == {"0", "1"} for name in origin.targets):
        origin.task = "labels"
    elif not origin.targets:
        last = next((a for a in attributes if a.name.lower() == "class"), attributes[-1])
        origin.targets, origin.task = [last.name], "class" if last.kind == "nominal" else None


def _declare_hierarchy(origin: Origin, attribute: Attribute, labels: Array) -> None:
    """Clus lists a tree's paths or a graph's parent/child edges; rows then give bare terms."""
    entries = [value.split("/") for value in attribute.values]
    bare = np.any(labels != "") and not np.any(np.strings.find(labels, "/") >= 0)
    if entries and bare and all(len(entry) == 2 for entry in entries):
        origin.hierarchy = from_edges(origin.name, entries)
    else:
        origin.hierarchy, origin.separator = from_paths(origin.name, entries, "/"), "/"


def _check_nominal(rows: Rows, attribute: Attribute) -> None:
    cells = rows.cells[attribute.name].tolist()
    if strays := set(cells) - {"", *attribute.values}:
        row = next(row for row, cell in enumerate(cells) if cell in strays)
        raise DataError(
            f"{rows.place(row)}: {shown(cells[row])} is not a value of {shown(attribute.name)} "
            f"({listed(attribute.values)}). Correct it, or add it to the header."
        )


def _default(attribute: Attribute) -> str:
    """What a sparse row means by leaving an attribute out."""
    return {"numeric": "0", "nominal": [*attribute.values, ""][0]}.get(attribute.kind, "")


def _values(text: str, place: str, width: int) -> dict[int, str] | list[str]:
    """A sparse line's values by position, or all of a dense line's."""
    if not text.startswith("{"):
        values = fields(text if "," in text or width == 1 else ",".join(text.split()), place)
        if len(values) != width:
            raise DataError(
                f"{place}: has {len(values)} value(s), but the header declares {width} attributes. "
                "Complete the row, and quote values that hold a comma."
            )
        plain = "?" not in text and "'" not in text and '"' not in text
        return values if plain else [unquoted(value) for value in values]
    braced = _SPARSE.fullmatch(text)
    if braced is None:
        raise DataError(f"{place}: a sparse row must end with '}}'. Complete it.")
    given: dict[int, str] = {}
    for pair in fields(braced[1], place) if braced[1].strip() else []:
        index, value = [*pair.split(None, 1), "", ""][:2]
        valid = value and index.isdecimal() and len(index) < 10
        if not valid or int(index) >= width or int(index) in given:
            raise DataError(
                f"{place}: {shown(pair.strip())} is not a new index below {width} and a value. "
                "Correct it."
            )
        given[int(index)] = unquoted(value)
    return given


def _dense(rows: Rows, texts: list[str], attributes: list[Attribute]) -> Rows:
    records = []
    for row, text in enumerate(texts):
        values = _values(text, rows.place(row), len(attributes))
        if isinstance(values, dict):
            values = [values.get(i, _default(attribute)) for i, attribute in enumerate(attributes)]
        records.append(values)
    rows.cells = text_columns([attribute.name for attribute in attributes], records)
    return rows


def _sparse(rows: Rows, texts: list[str], attributes: list[Attribute]) -> Rows:
    numeric = [i for i, attribute in enumerate(attributes) if attribute.is_number]
    slots = {position: slot for slot, position in enumerate(numeric)}
    others = {i: [_default(a)] * len(texts) for i, a in enumerate(attributes) if i not in slots}
    entries: list[Entries] = []
    for row, text in enumerate(texts):
        values = _values(text, rows.place(row), len(attributes))
        entries.append(([], []))
        for position, value in values.items() if isinstance(values, dict) else enumerate(values):
            if position in others:
                others[position][row] = value.strip()
                continue
            try:
                entries[-1][1].append(float(value or "nan"))
            except ValueError:
                raise DataError(
                    f"{rows.place(row)}: {shown(attributes[position].name)} holds {shown(value)}, "
                    "which is not a number. Correct it."
                ) from None
            entries[-1][0].append(slots[position])
    rows.cells = {attributes[i].name: np.array(cells, TEXT) for i, cells in others.items()}
    rows.names = {attributes[position].name: slot for position, slot in slots.items()}
    rows.matrix = sparse_rows(entries, len(slots))
    return rows
