"""The header of an ARFF file, and the targets that MULAN, MEKA and Clus declare."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from anymargin._runtime.wording import listed, shown
from anymargin.io.problems import MAX_COLUMNS, DataError, notice

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_FIELD = re.compile(rf"""\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,%]*+)\s*+(,|%.*|$)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass
class Attribute:
    """One column: `kind` is numeric, nominal, string or hierarchical."""

    name: str
    kind: str
    values: list[str] = field(default_factory=list)

    @property
    def is_number(self) -> bool:
        """Whether it is numeric, or nominal with the values 0 and 1 in that order."""
        return self.kind == "numeric" or (self.kind == "nominal" and self.values == ["0", "1"])


def fields(text: str, place: str) -> list[str]:
    """The comma-separated values of a line, still quoted, without any comment."""
    if "'" not in text and '"' not in text:
        return text.partition("%")[0].split(",")
    values, position = [], 0
    while True:
        found = _FIELD.match(text, position)
        value = found[1].strip() if found else "'"
        if found is None or (value[:1] in ("'", '"') and not re.fullmatch(_QUOTED, value)):
            raise DataError(f"{place}: a quoted value does not end properly. Close the quote.")
        values.append(value)
        if found[2] != ",":
            return values
        position = found.end()


def unquoted(value: str) -> str:
    """A value without its quotes and escapes; "" for the mark of a missing one."""
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])
    return "" if value == "?" else value


def read_header(lines: Iterator[tuple[int, str]], name: str) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. Consumes the lines up to @data."""
    relation = ""
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        keyword, place = line.split(None, 1)[0].lower(), f"{name}, line {number}"
        if keyword == "@data" and attributes:
            return relation, list(attributes.values())
        if keyword == "@relation":
            relation = line
            continue
        attribute = _attribute(line, place)
        if attributes.setdefault(attribute.name, attribute) is not attribute:
            raise DataError(f"{place}: {shown(attribute.name)} is declared twice. Rename one.")
        if len(attributes) > MAX_COLUMNS:
            raise DataError(f"{place}: more than the limit of {MAX_COLUMNS:,} attributes.")
    raise DataError(f"{name}: has no @data line after its attributes. Check that it is complete.")


def _attribute(line: str, place: str) -> Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if found is None:
        raise DataError(f"{place}: expected '@attribute NAME TYPE' or '@data', not {shown(line)}.")
    name, declared = unquoted(found[1]).strip() or found[1], found[2].strip()
    if nominal := re.fullmatch(r"\{(.*)\}\s*(%.*)?", declared):
        return Attribute(name, "nominal", [unquoted(v).strip() for v in fields(nominal[1], place)])
    kind = re.split(r"[\s%\[]", declared, maxsplit=1)[0].lower()
    if kind == "hierarchical":
        nodes = map(unquoted, fields(declared[len(kind) :], place))
        return Attribute(name, kind, [node for node in nodes if node])
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "numeric")
    if kind in ("string", "date", "key"):
        return Attribute(name, "string")
    raise DataError(
        f"{place}: the type {shown(declared)} is not supported. "
        "Use numeric, string, date, hierarchical or a list of values in braces."
    )


def declared_labels(path: str, relation: str, names: list[str]) -> list[str]:
    """The target attributes, in the header's order: by MEKA's `-C n` or MULAN's XML file."""
    if meka := re.search(r"\s-C\s+(-?\d{1,6})\b", relation):
        count = int(meka[1])
        return names[:count] if count > 0 else names[count:] if count else []
    xml = companion(Path(path))
    if xml is None:
        return []
    try:
        elements = ElementTree.parse(xml).iter()
        labels = {e.get("name", "").strip() for e in elements if e.tag.endswith("label")}
    except (ElementTree.ParseError, OSError) as error:
        raise DataError(f"{xml}: is not valid XML ({error}). Correct or remove it.") from None
    if absent := sorted(labels - set(names)):
        if len(absent) < len(labels):
            raise DataError(f"{xml}: names {listed(absent)}, which {path} lacks. Correct the list.")
        notice(f"{path}: has none of the labels that {xml} names.")
    return [name for name in names if name in labels]


def companion(path: Path) -> Path | None:
    """The XML file whose name starts the data file's: `yeast.xml` for `yeast-train.arff`."""
    if not os.path.isfile(path):
        return None
    candidates = [
        xml
        for xml in path.parent.glob("*.[xX][mM][lL]")
        if re.match(rf"{re.escape(xml.stem)}[-_.]", path.name, re.I)
    ]
    return max(candidates, key=lambda xml: len(xml.stem), default=None)
