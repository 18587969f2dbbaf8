"""Working space that outlives a fit: fresh pages can cost more than the work done in them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from anymargin._runtime.types import Array

_LARGEST = 48 * 2**20
_free: list[Array] = []


@contextmanager
def scratch(size: int) -> Iterator[Array]:
    """`size` bytes, or 48 MiB if that is less, which no other thread is using."""
    count = min(size, _LARGEST) // 8
    try:
        space = _free.pop()
    except IndexError:
        space = np.empty(0)
    space = space if len(space) >= count else np.empty(count)
    try:
        yield space[:count]
    finally:
        _free.append(space)
