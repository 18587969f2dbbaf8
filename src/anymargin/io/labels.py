"""Labels in cells: several to a cell, paths of names, and the backslash that escapes both."""

import re
from collections.abc import Iterable
from typing import Any


def split(text: str, separator: str) -> list[str]:
    """The parts of `text`, where a backslash before the separator makes it part of a name."""
    if "\\" not in text or separator == "\\":
        return text.split(separator)
    mark = re.escape(separator)
    parts = [""]
    for position, piece in enumerate(re.split(rf"((?<!\\)\\*+{mark}|{mark})", text)):
        if position % 2 == 0:
            parts[-1] += piece
            continue
        pairs, escaped = divmod(len(piece) - len(separator), 2)
        parts[-1] += "\\" * pairs + separator * escaped
        if not escaped:
            parts.append("")
    return parts


def joined(parts: Iterable[str], separator: str) -> str:
    """The inverse of `split`. Backslashes are doubled only where a separator follows them."""
    parts = list(parts)
    if separator == "\\":
        return separator.join(parts)
    pattern = re.compile(rf"(\\*){re.escape(separator)}")
    escaped = [pattern.sub(lambda m: m[1] * 2 + "\\" + separator, part) for part in parts]
    guarded = [part + "\\" * (len(part) - len(part.rstrip("\\"))) for part in escaped[:-1]]
    return separator.join(guarded + escaped[-1:])


def spell(label: Any, separator: str | None = None) -> str:
    """A prediction as one cell: paths joined by `separator`, several labels by ";"."""
    if isinstance(label, set | frozenset):
        return joined(sorted(spell(item, separator) for item in label), ";")
    if isinstance(label, tuple):
        return joined((str(name) for name in label if name not in (None, "")), separator or "/")
    return "" if label is None else str(label)
