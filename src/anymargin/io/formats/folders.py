"""Text files in one folder for each class: on disk, or inside a tar or zip archive."""

import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from anymargin._runtime.wording import listed, shown
from anymargin.io.formats import read_stream
from anymargin.io.labels import joined
from anymargin.io.problems import MAX_LINE, DataError, check_unpacked, notice
from anymargin.io.rows import TEXT, Dialect, Origin, Rows, blocks
from anymargin.io.streams import Stream, decode, seekable, unpacked, wide_encoding

Parts = tuple[str, ...]
#: Each file's path, and a function that gives its content.
Files = dict[Parts, Callable[[], bytes]]

_LITTER = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini")
_TABLE = re.compile(r".*\.(csv|tsv|arff|jsonl|fasta|libsvm|xlsx|parquet)(\.gz|\.xz)?", re.I)
_PART = re.compile(r"(?:^|[-_. ])(train|test|valid|val|dev)(?:ing|ation)?$", re.I)


def read_folder(folder: Path, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The files under a folder as the columns `id`, `text` and `label`."""
    files: Files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _LITTER.fullmatch(name)]
        for path in (Path(parent, name) for name in names):
            if path.is_file():
                files[path.relative_to(folder).parts] = partial(_content, partial(open, path, "rb"))
    return _documents(files, origin, dialect)


def read(stream: Stream, origin: Origin, dialect: Dialect, inside: Parts = ()) -> Iterator[Rows]:
    """The same for an archive, or for the folder or data file `inside` it. Nothing is extracted."""
    try:
        zipped = stream.peek().startswith(b"PK")
        files = _zip_files(stream, origin.name) if zipped else _tar_files(stream, origin.name)
        files = {path: files[path] for path in files if not any(map(_LITTER.fullmatch, path))}
        chosen = {
            path[len(inside) :]: files[path] for path in files if path[: len(inside)] == inside
        }
        if inside and not chosen:
            tops = sorted({path[0] for path in files})
            raise DataError(f"{origin.name}: is not in the archive, which holds {listed(tops)}.")
        name = "/".join(inside + next(iter(chosen), ()))
        if len(chosen) == 1 and _TABLE.fullmatch(name):
            origin.name += "" if () in chosen else f"/{name}"
            opener: Any = next(iter(chosen.values()))
            inner = unpacked(opener.args[0](), origin.name)
            yield from read_stream(inner, origin, replace(dialect, format=None))
        else:
            yield from _documents(chosen, origin, dialect)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(
            f"{origin.name}: the archive cannot be read ({error}). Unpack it."
        ) from None


def _content(opener: Callable[[], Any]) -> bytes:
    with opener() as file:
        return file.read(MAX_LINE + 1)


def _parts(name: str) -> Parts:
    return tuple(part for part in PurePosixPath(name).parts if part != "/")


def _zip_files(stream: Stream, name: str) -> Files:
    archive = zipfile.ZipFile(seekable(stream))
    members = [member for member in archive.infolist() if not member.is_dir()]
    check_unpacked(name, sum(m.file_size for m in members), sum(m.compress_size for m in members))
    return {_parts(m.filename): partial(_content, partial(archive.open, m)) for m in members}


def _tar_files(stream: Stream, name: str) -> Files:
    archive = tarfile.TarFile(fileobj=seekable(stream))
    members = [member for member in archive if member.isfile()]
    # A sparse member takes no room in the archive.
    check_unpacked(name, sum(member.size for member in members), archive.offset)
    return {_parts(m.name): partial(_content, partial(archive.extractfile, m)) for m in members}


def _documents(files: Files, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    origin.identifier, origin.content, origin.targets = "id", "text", ["label"]
    origin.kinds, origin.unit = {"text": "text"}, "file"
    paths = sorted(path for path in files if path and not any(map(_LITTER.fullmatch, path)))
    if paths and all(_TABLE.fullmatch(path[-1]) for path in paths):
        raise DataError(
            f"{origin.name}: holds data files, not documents. "
            f"Name one, as in {shown('/'.join([origin.name, *paths[0]]), 200)}."
        )
    paths, skip = _labelled(paths, origin, dialect.part)
    if any(len(path) - skip > 2 for path in paths):
        origin.task, origin.separator = "hierarchy", "/"
    done = 0
    for _, records in blocks(_texts(paths, files, origin, dialect)):
        names = np.array([_printable("/".join(path)) for path, _ in records], TEXT)
        labels = [_printable(joined(path[skip:-1], "/")) for path, _ in records]
        texts = np.array([text for _, text in records], TEXT)
        done += len(records)
        origin.share = done / len(paths)
        yield Rows(origin, names, {"id": names, "text": texts, "label": np.array(labels, TEXT)})


def _printable(name: str) -> str:
    return decode(name.encode("utf-8", "surrogateescape"))


def _labelled(paths: list[Parts], origin: Origin, part: str | None) -> tuple[list[Parts], int]:
    """The files to read, and the number of leading folders that are not part of a label."""
    skip = 0
    while True:
        deep = [path for path in paths if len(path) > skip + 1]
        tops = sorted({path[skip] for path in deep})
        if (
            deep
            and len(deep) < len(paths)
            and (len(tops) > 1 or len(paths) - len(deep) < len(deep))
        ):
            loose = [path[-1] for path in paths if len(path) == skip + 1]
            notice(f"{origin.name}: left out {listed(loose)}, outside the class folders.")
            paths = deep
        roles = {top: found[1].lower() for top in tops if (found := _PART.search(top))}
        if len(tops) > 1 and len(roles) == len(tops) and all(len(p) > skip + 2 for p in deep):
            chosen = [top for top in tops if roles[top] == part] or tops
            notice(
                f"{origin.name}: read {listed(chosen)} of the parts {listed(tops)}. "
                "To pick another, add /ITS_NAME to the path."
            )
            paths = [path for path in paths if path[skip] in chosen]
        elif len(tops) != 1 or not any(len(path) > skip + 2 for path in paths):
            return paths, skip
        skip += 1


def _texts(
    paths: list[Parts], files: Files, origin: Origin, dialect: Dialect
) -> Iterator[tuple[int, int, tuple[Parts, str]]]:
    binary = []
    for path in paths:
        data = files[path]()
        if len(data) > MAX_LINE:
            raise DataError(
                f"{origin.name}, file {'/'.join(path)}: larger than the limit of {MAX_LINE:,} "
                "bytes for one document. Split or remove it."
            )
        head = data[:1024]
        if head.startswith(b"%PDF") or (b"\0" in head and not wide_encoding(head)):
            binary.append("/".join(path))
        else:
            text = decode(data, dialect.encoding).replace("\r\n", "\n").strip()
            yield 0, len(data) // 4, (path, text)
    if binary:
        notice(f"{origin.name}: left out {listed(binary, 3)}: not plain text.")
