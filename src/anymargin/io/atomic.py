"""Writing a file so that it is either whole or as it was."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from anymargin._runtime.types import PathLike


@contextmanager
def replacing(path: PathLike, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Open a new file beside `path`, which takes its place only if the block ends well.

    `mode` and `options` are those of `open`. A link is followed and an earlier file's permissions
    are kept. A device or pipe cannot be replaced, and is written to directly.
    """
    if _is_stream(Path(path)):
        with open(path, mode, **options) as stream:
            yield stream
        return
    check_writable(path)
    target = Path(os.path.realpath(path))
    draft = _draft_beside(target)
    try:
        with open(draft, mode.replace("w", "x"), **options) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


class UnwritableError(OSError, ValueError):
    """A path cannot, or must not, be written to."""


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output path that cannot be written, or that is one of `inputs`.

    Call it before long work, so that the work is not lost at its end.
    """
    try:
        cause = _obstacle(Path(path), inputs)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
    if os.fspath(path).endswith(("/", os.sep)):
        cause = "it names a folder"
    if cause:
        raise UnwritableError(f"Cannot write {os.fspath(path)}: {cause}. Choose another path.")


def _obstacle(path: Path, inputs: Iterable[PathLike]) -> str | None:
    if _is_stream(path):
        return None if os.access(path, os.W_OK) else "permission denied"
    target = Path(os.path.realpath(path))
    if target.is_dir():
        return "it is a folder"
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    if target.exists():
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):
            return "it is an input file, and would be overwritten"
        if not os.access(target, os.W_OK):
            return "it is read-only"
    draft = _draft_beside(target)
    draft.touch(exist_ok=False)
    draft.unlink()
    return None


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and not (path.is_file() or path.is_dir())


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
