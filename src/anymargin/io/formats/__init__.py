"""One reader for each file format, and the choice between them."""

import os
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from anymargin.io.problems import DataError
from anymargin.io.rows import Dialect, Origin, Rows
from anymargin.io.streams import Stream, decode, display_name, open_bytes, share_read

#: The module that reads each format. Each has `read(stream, origin, dialect)`, which yields Rows.
FORMATS = {
    "csv": "delimited",
    "xlsx": "excel",
    "parquet": "parquet",
    "jsonl": "json_lines",
    "libsvm": "libsvm",
    "arff": "arff",
    "fasta": "fasta",
    "npy": "arrays",
    "archive": "folders",
}

_SUFFIXES = {
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "csv"),
    **dict.fromkeys(["jsonl", "ndjson", "json"], "jsonl"),
    **dict.fromkeys(["libsvm", "svm", "svmlight"], "libsvm"),
    **dict.fromkeys(["fasta", "fa", "faa", "fna", "fas", "pep"], "fasta"),
    "arff": "arff",
}
_LIBSVM_LINE = re.compile(r"(?:[^\s:,]+(?:\s*,\s*[^\s:,]+)*\s+)?(?:qid:\d+\s+)?\d+:[^\s:,;]+(\s|$)")


def read_blocks(path: str, dialect: Dialect) -> Iterator[Rows]:
    """The rows of a file, a folder or a folder inside an archive; at least one."""
    if dialect.format is not None and dialect.format not in FORMATS:
        raise DataError(f"--format must be one of {', '.join(FORMATS)}, not {dialect.format!r}.")
    origin, empty = Origin(display_name(path)), True
    for rows in _blocks(path, origin, dialect):
        if len(rows):
            empty = False
            yield rows
    if empty:
        raise DataError(f"{origin.name}: has no data rows. Check that it was saved in full.")


def files_behind(paths: Iterable[str | None]) -> list[str]:
    """The files that reading these paths opens, so that no output takes their place."""
    from anymargin.io.formats.arff_header import companion

    found = [(path, _archive_of(path), companion(Path(path))) for path in paths if path]
    return [str(file) for files in found for file in files if file is not None]


def _archive_of(path: str) -> Path | None:
    return None if os.path.exists(path) else next(filter(os.path.isfile, Path(path).parents), None)


def _blocks(path: str, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    from anymargin.io.formats import folders

    archive = _archive_of(path)
    if os.path.isdir(path):
        yield from folders.read_folder(Path(path), origin, dialect)
    elif archive is not None:
        with open_bytes(str(archive)) as stream:
            yield from folders.read(stream, origin, dialect, Path(path).relative_to(archive).parts)
    else:
        with open_bytes(path) as stream:
            for rows in read_stream(stream, origin, dialect):
                origin.share = share_read(stream) if not stream.closed else 1.0
                yield rows


def read_stream(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows of an open file."""
    chosen = dialect.format or _recognize(origin.name, stream.peek())
    return import_module(f"{__name__}.{FORMATS[chosen]}").read(stream, origin, dialect)


def _recognize(name: str, head: bytes) -> str:
    suffix = re.sub(r"\.(gz|xz|bz2)$", "", name.lower()).rpartition(".")[2]
    if head.startswith(b"\xd0\xcf\x11\xe0") or suffix in ("ods", "numbers"):
        raise DataError(f"{name}: this kind of spreadsheet is not read. Save it as .xlsx or CSV.")
    if head.startswith(b"PK\x03\x04"):
        if suffix in ("xlsx", "xlsm") or re.search(rb"xl/w|\[Content_Types|docProps/", head):
            return "xlsx"
        return "npy" if suffix == "npz" or b".npy" in head[:300] else "archive"
    if head.startswith(b"\x93NUMPY"):
        return "npy"
    if head.startswith(b"PAR1\x15") or suffix == "parquet":
        return "parquet"
    if head[257:262] == b"ustar":
        return "archive"
    if suffix in ("xlsx", "xlsm", "npy", "npz", "zip", "tar", "tgz"):
        raise DataError(f"{name}: is not a {suffix} file, or is damaged. Rename or copy it again.")
    return _SUFFIXES.get(suffix) or _by_content(decode(head))


def _by_content(text: str) -> str:
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "%#"]
    first = lines[0] if lines else ""
    if first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    if first.startswith(">"):
        return "fasta"
    if re.match(r'\{\s*"|\[\s*(\{|$)', first):
        return "jsonl"
    sample = [line[:2000] for line in lines[:20]]
    pairs = sum(bool(_LIBSVM_LINE.match(line)) for line in sample)
    return "libsvm" if pairs > len(sample) / 2 else "csv"
