"""From a path or standard input to unpacked bytes, and from those to lines of text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from anymargin.io.problems import MAX_LINE, MAX_RATIO, DataError, check_unpacked, notice

Stream = io.BufferedReader

_BUFFER = 1 << 16
_PACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Windows-1252 leaves five bytes undefined; like browsers, read those as Latin-1.
_WINDOWS = {code: bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(128, 160)}


class _Counted(io.RawIOBase):
    """Counts the bytes read, fills every request even from a pipe, and watches the unpacking."""

    def __init__(self, source: Any, name: str, packed: "_Counted | None" = None) -> None:
        self.source, self.label, self.packed, self.count = source, name, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.source.read(len(buffer))
        except (EOFError, lzma.LZMAError, zlib.error, OSError) as error:
            raise DataError(
                f"{self.label}: the file is damaged or cut short ({error}). Copy it again."
            ) from None
        self.count += len(data)
        if self.packed is not None:
            check_unpacked(self.label, self.count, self.packed.count)
        buffer[: len(data)] = data
        return len(data)


def display_name(path: str) -> str:
    """What messages call the file."""
    return "standard input" if path == "-" else path


@contextmanager
def open_bytes(path: str) -> Iterator[Stream]:
    """Open a file, or standard input for "-", undoing gzip, xz or bzip2."""
    with ExitStack() as stack:
        if path == "-":
            yield unpacked(sys.stdin.buffer, display_name(path))
            return
        try:
            file = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise DataError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
        if file.seekable():
            _refuse_bomb(unpacked(file, path))
            file.seek(0)
        yield unpacked(file, path)


def unpacked(source: Any, name: str) -> Stream:
    """A stream of the source's content whose `peek` sees a full buffer."""
    counted = _Counted(source, name)
    stream: Any = io.BufferedReader(counted, _BUFFER)
    head = stream.peek()
    for magic, opener in _PACKERS.items():
        if head.startswith(magic):
            stream = io.BufferedReader(_Counted(opener(stream), name, counted), _BUFFER)
    return stream


def _refuse_bomb(stream: Any) -> None:
    """Unpack ahead while the ratio is suspect: far quicker than parsing up to the limit."""
    raw = stream.raw
    while raw.packed and stream.read(1 << 20):
        if raw.count < MAX_RATIO * (raw.packed.count - 2 * _BUFFER):
            return


def seekable(stream: Stream) -> Any:
    """The same content from its start, for formats that jump about."""
    raw: Any = stream.raw
    if raw.packed is None and isinstance(raw.source, io.BufferedReader) and raw.source.seekable():
        raw.source.seek(0)
        return raw.source
    return io.BytesIO(stream.read())


def share_read(stream: Stream) -> float:
    """How much of the file has been read, from 0 to 1; 0 where its size is unknown."""
    raw: Any = stream.raw
    raw = raw.packed or raw
    try:
        size = os.fstat(raw.source.fileno()).st_size
    except (OSError, AttributeError, ValueError):
        return 0.0
    return min(1.0, raw.count / size) if size else 0.0


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 form that the first bytes show, if any."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:400:2], head[1:400:2]
    if odd and odd.count(0) > 0.6 * len(odd) and even.count(0) < 0.1 * len(even):
        return "utf-16-le"
    if odd and even.count(0) > 0.6 * len(even) and odd.count(0) < 0.1 * len(odd):
        return "utf-16-be"
    return None


def decode(data: bytes, encoding: str | None = None) -> str:
    """A document's text: in `encoding`, or UTF-16 if marked, or UTF-8, or else Windows-1252."""
    encoding = encoding or wide_encoding(data[:400])
    if encoding:
        return data.decode(_known(encoding), "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1").translate(_WINDOWS)


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise DataError(
            f"--encoding {encoding!r} is unknown. Try utf-8, cp1252 or shift_jis."
        ) from None
    return encoding


def text_lines(stream: Stream, name: str, encoding: str | None = None) -> Iterator[str]:
    """The lines, each ending in a plain newline whatever the file's encoding and line ends."""
    chosen = _known(encoding) if encoding else wide_encoding(stream.peek())
    text = io.TextIOWrapper(stream, chosen or "utf-8", "strict" if chosen else "surrogateescape")
    number, told = 0, False
    try:
        while line := text.readline(MAX_LINE + 1):
            number += 1
            if len(line) > MAX_LINE:
                raise DataError(
                    f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters. "
                    "Check that this is the right file and that it has line ends."
                )
            if not line.isascii():
                line = line.removeprefix("\ufeff")
                if not _is_unicode(line):
                    line = decode(line.encode("utf-8", "surrogateescape"))
                    if not told:
                        told = True
                        notice(
                            f"{name}, line {number}: not UTF-8, so read as Windows-1252. "
                            "If that is wrong, give --encoding."
                        )
            if "\0" in line:
                raise DataError(
                    f"{name}, line {number}: holds binary data, not text. "
                    "Save it as CSV, or give --encoding or --format."
                )
            yield line
    except UnicodeError:
        raise DataError(
            f"{name}, after line {number}: not valid {chosen}. Give the right --encoding."
        ) from None


def _is_unicode(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True
