"""Slow results kept on disk under a digest of what they were computed from.

The cache only ever saves time. If its folder cannot be written, or its file is damaged, the work
goes on with a store in memory.
"""

import hashlib
import os
import sqlite3
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from anymargin._runtime.memory import spans

R = TypeVar("R")

DIGEST_BYTES = 16
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS entries (shelf TEXT, key BLOB, value BLOB, UNIQUE(shelf, key))"
)
_lock = threading.Lock()
_in_memory: dict[tuple[int, Path | None], sqlite3.Connection] = {}


def digest(content: str | bytes) -> bytes:
    """A name for `content` that nothing else has."""
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=DIGEST_BYTES).digest()


def cache_file() -> Path | None:
    """Where results are kept: under `ANYMARGIN_CACHE`, which may be "off", or the user's cache."""
    folder = os.environ.get("ANYMARGIN_CACHE")
    if folder == "off":
        return None
    if not folder:
        base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        folder = os.path.join(base or os.path.expanduser("~/.cache"), "anymargin")
    return Path(folder) / "sequences.sqlite"


def _transact(action: Callable[[sqlite3.Connection], R]) -> R:
    path = cache_file()
    place = (os.getpid(), path)
    if path is not None and place not in _in_memory:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
                connection.execute(_SCHEMA)
                return action(connection)
        except (OSError, sqlite3.Error) as error:
            warnings.warn(
                f"The cache {path} cannot be used ({error}), so results are kept for this run "
                "only. Delete that file, or set ANYMARGIN_CACHE to a folder that you can write.",
                stacklevel=2,
            )
    with _lock:
        if place not in _in_memory:
            _in_memory[place] = sqlite3.connect(":memory:", check_same_thread=False)
            _in_memory[place].execute(_SCHEMA)
        with _in_memory[place] as connection:
            return action(connection)


class Shelf:
    """The entries of one kind. `name` holds every setting that their values depend on."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The stored values of those keys that have one."""

        def read(connection: sqlite3.Connection) -> dict[bytes, bytes]:
            found: dict[bytes, bytes] = {}
            for span in spans(len(keys), 500):
                marks = ",".join("?" * len(keys[span]))
                query = f"SELECT key, value FROM entries WHERE shelf = ? AND key IN ({marks})"
                found.update(connection.execute(query, [self.name, *keys[span]]))
            return found

        return _transact(read)

    def latest(self, count: int) -> list[tuple[bytes, bytes]]:
        """The `count` entries written last, newest first."""
        query = "SELECT key, value FROM entries WHERE shelf = ? ORDER BY rowid DESC LIMIT ?"
        return _transact(lambda db: db.execute(query, (self.name, count)).fetchall())

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        """Store all of `entries`, or none if interrupted."""
        rows = [(self.name, key, value) for key, value in entries.items()]
        query = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)"
        _transact(lambda db: db.executemany(query, rows))
