"""Enzyme Commission numbers as paths."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

#: One number: complete, partial (1.1.-.-) or preliminary (1.1.1.n2).
EC_NUMBER = re.compile(r"[1-7]\.(?:\d+|-)\.(?:\d+|-)\.(?:n?\d+|n|-)")
#: The label of a protein that is not an enzyme.
BACKGROUND = "none"
_LEVELS = 4


def is_ec_numbers(labels: Iterable[Any]) -> bool:
    """Whether over nine in ten distinct labels, `none` aside, are EC numbers."""
    enzymes = set(labels) - {BACKGROUND}
    matching = sum(isinstance(x, str) and bool(EC_NUMBER.fullmatch(x)) for x in enzymes)
    return matching > 0.9 * len(enzymes)


def ec_path(number: str) -> tuple[str, ...]:
    """The known levels of a number: "2.7.-.-" gives ("2", "7")."""
    levels = number.strip().split(".")
    return tuple(levels[: levels.index("-")] if "-" in levels else levels)


def spell_ec(path: str | Sequence[str]) -> str:
    """A path with dashes for its unknown levels: "2.7" and ("2", "7") give "2.7.-.-"."""
    levels = list(ec_path(path) if isinstance(path, str) else path)
    if levels == [BACKGROUND]:
        return BACKGROUND
    return ".".join(levels + ["-"] * (_LEVELS - len(levels)))
