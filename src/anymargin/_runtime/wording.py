"""Users' values, lists and counts as messages show them."""

from collections.abc import Iterable
from numbers import Real


def shown(value: object, width: int = 60) -> str:
    """A value cut short, and quoted unless it is a number."""
    text = str(value)
    text = text if len(text) <= width else text[: width - 3] + "..."
    return text if isinstance(value, Real) else repr(text)


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, and how many more there are."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "1,200 rows"."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
