"""The zip that holds a model: manifest.json, model.json and arrays/0.npy, arrays/1.npy, ..."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from typing import IO, Any

import numpy as np

from anymargin import __version__
from anymargin._runtime.types import Array
from anymargin.io.storage.errors import ModelFileError

_FORMAT = "anymargin model"
_MANIFEST, _MODEL = "manifest.json", "model.json"
#: At most this much is stored compressed. That keeps large models quick, and means that no honest
#: file unpacks to more than its own size plus this.
COMPRESSED_BYTES = 64 << 20
_CHUNK = 1 << 22
_NOT_OURS = "it is not an anymargin model file"


def write_archive(file: IO[bytes], version: int, document: Any, arrays: list[Array]) -> None:
    """Write the members and their checksums. The same model always gives the same bytes."""
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    members = [(_MODEL, b"", memoryview(text))]
    checksums, budget = {}, COMPRESSED_BYTES
    with zipfile.ZipFile(file, "w") as archive:
        members += [(_array_name(i), *_as_npy(array)) for i, array in enumerate(arrays)]
        for name, header, body in members:
            size = len(header) + len(body)
            entry = zipfile.ZipInfo(name)
            entry.file_size = size
            if size <= budget and _worth_compressing(body):
                entry.compress_type = zipfile.ZIP_DEFLATED
                budget -= size
            digest = hashlib.sha256()
            with archive.open(entry, "w") as member:
                pieces: list[Any] = [body[i : i + _CHUNK] for i in range(0, len(body), _CHUNK)]
                for chunk in [header, *pieces]:
                    member.write(chunk)
                    digest.update(chunk)
            checksums[name] = digest.hexdigest()
        manifest = {
            "format": _FORMAT,
            "format_version": version,
            "written_by": __version__,
            "sha256": checksums,
        }
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))


def read_archive(file: IO[bytes], newest: int) -> tuple[int, Any, list[Array]]:
    """The format version, the parsed model.json and the arrays, all checked."""
    if not file.seekable():
        file = io.BytesIO(file.read())
    start = file.read(64)
    size = file.seek(0, io.SEEK_END)
    if not start.startswith(b"PK\x03\x04"):
        raise ModelFileError(_describe_foreign(start))
    try:
        with zipfile.ZipFile(file) as archive:
            return _read_members(archive, size, newest)
    except (ModelFileError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each have their own.
        truncated = not zipfile.is_zipfile(file)
        evidence = "it is truncated" if truncated else f"it cannot be unpacked ({error})"
        raise ModelFileError.damaged(evidence) from error


def _read_members(archive: zipfile.ZipFile, size: int, newest: int) -> tuple[int, Any, list[Array]]:
    names = archive.namelist()
    if _MANIFEST not in names:
        if _MODEL in names:
            raise ModelFileError.damaged(f"it lacks {_MANIFEST}")
        raise ModelFileError(f"{_NOT_OURS}, but a zip of something else.")
    allowed = size + COMPRESSED_BYTES
    too_large = ModelFileError.damaged(f"it unpacks to more than the {allowed:,} bytes allowed")
    if archive.getinfo(_MANIFEST).file_size > allowed:
        raise too_large
    manifest = json.loads(_read(archive, _MANIFEST).tobytes())
    version = _version_of(manifest, newest)
    if sum(entry.file_size for entry in archive.infolist()) > allowed:
        raise too_large
    expected = [_MODEL, *map(_array_name, range(len(manifest["sha256"]) - 1))]
    if sorted(names) != sorted([_MANIFEST, *expected]):
        raise ModelFileError.damaged("its members are not those that its manifest lists")
    contents = []
    for name in expected:
        contents.append(_read(archive, name))
        if hashlib.sha256(contents[-1].data).hexdigest() != manifest["sha256"][name]:
            raise ModelFileError.damaged(f"the checksum of {name} is wrong")
    return version, json.loads(contents[0].tobytes()), list(map(_from_npy, contents[1:]))


def _version_of(manifest: Any, newest: int) -> int:
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise ModelFileError(f"{_NOT_OURS}, but a zip of something else.")
    version = manifest.get("format_version")
    if type(version) is not int or version < 1:
        raise ModelFileError.damaged(f"its format version is {version!r}")
    if version > newest:
        raise ModelFileError.newer(
            f"it has format {version}, written by {manifest.get('written_by')}, and anymargin "
            f"{__version__} reads formats up to {newest}"
        )
    return version


def _describe_foreign(start: bytes) -> str:
    if not start:
        return "the file is empty. Copy it again from its source, or fit the model again."
    if start[:1] == b"\x80":
        return f"{_NOT_OURS}, and may be a pickle. If you trust it, open it with pickle or joblib."
    return f"{_NOT_OURS}. Those are written by `anymargin fit` and `anymargin.save`."


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _worth_compressing(body: memoryview) -> bool:
    middle = len(body) // 2
    sample = body[max(middle - 16_384, 0) : middle + 16_384]
    return len(sample) < 1024 or len(zlib.compress(sample, 1)) < 0.6 * len(sample)


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ModelFileError.damaged(f"{name} is packed by another method than deflate")
    content = np.empty(entry.file_size, np.uint8)
    with archive.open(entry) as member:
        for start in range(0, len(content), _CHUNK):
            part = content[start : start + _CHUNK]
            part.data[:] = member.read(len(part))
    return content


def _as_npy(array: Array) -> tuple[bytes, memoryview]:
    """The header and the bytes of a .npy file; no copy is made of a contiguous array."""
    header = io.BytesIO()
    fields = np.lib.format.header_data_from_array_1_0(array)
    np.lib.format.write_array_header_1_0(header, fields)
    flat = array.ravel("F" if fields["fortran_order"] else "C")
    return header.getvalue(), flat.view(np.uint8).data


def _from_npy(content: Array) -> Array:
    """The array in the bytes of a .npy file, sharing their memory."""
    header = io.BytesIO(content[:4096].tobytes())
    np.lib.format.read_magic(header)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
    body = content[header.tell() :]
    if dtype.hasobject or math.prod(shape) * dtype.itemsize != len(body):
        raise ModelFileError.damaged("an array's header does not fit its content")
    return body.view(dtype).reshape(shape, order="F" if fortran else "C")
