"""The memory budget, and the block sizes that follow from it."""

import functools
import numbers
import os
import re
from pathlib import Path

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class BudgetError(MemoryError):
    """An array would not fit `max_memory`, and was never allocated."""


@functools.cache
def default_budget() -> int:
    """A quarter of the machine's memory, or of the container's if that is less."""
    try:
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        total = 8 * 10**9
    for path in _CONTAINER_LIMITS:
        try:
            total = min(total, int(Path(path).read_text()))
        except (OSError, ValueError):
            continue
    return total // 4


def parse_budget(max_memory: float | str | None) -> int:
    """Bytes from a number, text such as "1GB" or "512 MiB", or None for the default."""
    if max_memory is None:
        return default_budget()
    size = 0.0
    if isinstance(max_memory, str):
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmgt]?)(i?)b?", max_memory.strip().lower())
        if match:
            size = float(match[1]) * (1024 if match[3] else 1000) ** _POWERS[match[2]]
    elif isinstance(max_memory, numbers.Real):
        size = float(max_memory)
    if not 1 <= size < float("inf"):
        raise ValueError(
            f"max_memory must be a number of bytes or text such as '1GB', not {max_memory!r}."
        )
    return int(size)


def describe(size: float) -> str:
    """A size as `parse_budget` reads it."""
    for unit, factor in (("GB", 1e9), ("MB", 1e6)):
        if size >= factor:
            return f"{size / factor:.1f}{unit}"
    return f"{size / 1e3:.1f}kB"


def require(size: float, budget: int, what: str, remedy: str) -> None:
    """Refuse, before allocating it, an array that the budget cannot hold."""
    if size > budget:
        raise BudgetError(
            f"{what} would take {describe(size)}, but max_memory is {describe(budget)}. "
            f"Raise max_memory, or {remedy}."
        )


def spans(count: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `range(count)`."""
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def row_blocks(count: int, row_bytes: float, budget: int) -> list[slice]:
    """Slices over `count` rows, each within a quarter of the budget and within 64 MB."""
    return spans(count, max(1, int(min(budget / 4, 64e6) // max(row_bytes, 1))))
