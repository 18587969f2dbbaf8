"""FASTA files, with any labels taken from the headers."""

import re
from collections.abc import Iterable, Iterator

from anymargin._runtime.wording import shown
from anymargin.io.problems import MAX_LINE, DataError
from anymargin.io.rows import Dialect, Origin, Rows, blocks, text_columns
from anymargin.io.streams import Stream, text_lines
from anymargin.proteins.ec import EC_NUMBER

_EC = re.compile(rf"(?<![\w.])(?:EC)?({EC_NUMBER.pattern})(?![\w]|\.\d)")
_TAGGED = re.compile(r"\b(?:label|class)=(\S+)", re.I)


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The records as the columns `id`, `sequence` and `label`."""
    origin.identifier, origin.content, origin.targets = "id", "sequence", ["label"]
    origin.kinds = {"sequence": "sequence"}
    records = _records(text_lines(stream, origin.name, dialect.encoding), origin.name)
    for lines, cells in blocks(records):
        yield Rows(origin, lines, text_columns(["id", "sequence", "label"], cells))


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, int, list[str]]]:
    header, start, length = None, 0, 0
    pieces: list[str] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(">"):
            if header is not None:
                yield _record(name, start, header, "".join(pieces))
            header, start, pieces, length = line[1:].strip(), number, [], 0
        elif line and line[0] not in ";#":
            length += len(line)
            if header is None:
                raise DataError(
                    f"{name}, line {number}: {shown(line)} comes before any header. "
                    "Start each record with a line such as '>name'."
                )
            if length > MAX_LINE:
                raise DataError(
                    f"{name}, line {start}: record {shown(header)} is longer than the limit of "
                    f"{MAX_LINE:,} letters. Split it."
                )
            pieces += line.split()
    if header is not None:
        yield _record(name, start, header, "".join(pieces))


def _record(name: str, line: int, header: str, sequence: str) -> tuple[int, int, list[str]]:
    identifier, description = [*header.split(None, 1), "", ""][:2]
    if not sequence.strip("*-."):
        raise DataError(
            f"{name}, line {line}: record {shown(identifier)} has no sequence. Remove the record."
        )
    return line, len(sequence), [identifier, sequence, _label(identifier, description)]


def _label(identifier: str, description: str) -> str:
    """`label=...`, else any EC numbers, else the description, else what follows the last bar."""
    if tagged := _TAGGED.search(description):
        return tagged[1]
    if numbers := _EC.findall(f"{identifier.partition('|')[2]} {description}"):
        return ";".join(dict.fromkeys(numbers))
    if " OS=" in description or identifier.startswith(("sp|", "tr|")):
        return ""  # UniProt's description names the protein, not a class.
    return description or (identifier.rpartition("|")[2] if "|" in identifier else "")
