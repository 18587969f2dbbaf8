"""JSON Lines: one object on each line. A file that is one JSON list of objects is read too."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from anymargin._runtime.points import object_array
from anymargin._runtime.wording import shown
from anymargin.io.problems import MAX_COLUMNS, DataError
from anymargin.io.rows import TEXT, Dialect, Origin, Rows, as_text, blocks
from anymargin.io.streams import Stream, text_lines

# Numbers stay text, so that the label 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The objects as rows. A nested object's keys become columns called `outer.inner`."""
    origin.open_ended = True
    for lines, records in blocks(_objects(stream, origin, dialect)):
        names = dict.fromkeys(name for record in records for name in record)
        if len(names) > MAX_COLUMNS or len(names) * len(records) > 50_000_000:
            raise DataError(
                f"{origin.name}: its objects have {len(names):,} different keys, too many for a "
                "table. Use LIBSVM for sparse data."
            )
        cells = {}
        for name in names:
            values = [record.get(name, "") for record in records]
            listy = any(isinstance(value, list) for value in values)
            cells[name] = object_array(values) if listy else np.array(values, TEXT)
        yield Rows(origin, lines, cells)


def _objects(
    stream: Stream, origin: Origin, dialect: Dialect
) -> Iterator[tuple[int, int, dict[str, Any]]]:
    lines, first = text_lines(stream, origin.name, dialect.encoding), True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if first and line.lstrip().startswith("["):
            items = _decoded("".join(chain([line], lines)), origin, number)
            origin.unit = "record"
            yield from ((i, 100, _flat(item, origin, i)) for i, item in enumerate(items, 1))
        else:
            yield number, len(line), _flat(_decoded(line.rstrip(), origin, number), origin, number)
        first = False


def _decoded(text: str, origin: Origin, number: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{origin.name}, line {number + error.lineno - 1}: not valid JSON ({error.msg}, at "
            f"character {error.colno}). Each line must hold one whole object."
        ) from None
    except RecursionError:
        raise DataError(f"{origin.name}, line {number}: nested too deeply. Flatten it.") from None


def _flat(item: Any, origin: Origin, number: int) -> dict[str, Any]:
    place = f"{origin.name}, {origin.unit} {number}"
    if not isinstance(item, dict):
        raise DataError(f'{place}: {shown(item)} is no object. Write {{"column": value, ...}}.')
    flat: dict[str, Any] = {}
    waiting = list(item.items())[::-1]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{key}.{inner}", part) for inner, part in value.items()][::-1]
        elif isinstance(value, list):
            flat[key.strip()] = [_item(part) for part in value]
        else:
            flat[key.strip()] = _scalar(value)
    return flat


def _item(value: Any) -> Any:
    """An item of a list: text, or a path given as a list of names."""
    return [_scalar(name) for name in value] if isinstance(value, list) else _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value)
    text = as_text(value)
    # JSON can spell half of a surrogate pair, which is no character.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
