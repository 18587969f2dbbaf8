"""Numbers as people write them: decimal commas, thousands marks, currency, percentages, dates."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from anymargin.tables.cells import MISSING

_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?", re.A)
_SECONDS_A_DAY = 86_400
#: Ways to write a column of numbers, the plainest first.
_STYLES = ("plain", "thousands", "decimal comma", "date")


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?P<by>[{other} '\u2019])\d{{3}}(?:(?P=by)\d{{3}})*"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    )
    return re.compile(rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", ", '\u2019"),
    ",": str.maketrans(",", ".", ". '\u2019"),
}


def parse_number(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark: NaN if missing, None if no number."""
    if text.casefold() in MISSING:
        return np.nan
    if len(text) > 400:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    text, percent = _CURRENCY.sub(r"\1", text), text.endswith("%")
    if percent:
        text = text[:-1].rstrip() + "e-2"
    if _GRAMMAR[mark].fullmatch(text):
        return float(text.translate(_TO_PLAIN[mark]))
    return float(text) if text.casefold().lstrip("+-") in ("inf", "infinity") else None


def read_number(text: str, style: str = "plain") -> float | None:
    """The number that `text` spells in a column of this style, or None.

    A date is its days since 1970. In a "plain" column nothing says what a comma means.
    """
    if style == "date":
        return _read_date(text)
    if style == "decimal comma" and (number := parse_number(text, ",")) is not None:
        return number
    return None if "," in text and style != "thousands" else parse_number(text, ".")


def _read_date(text: str) -> float | None:
    if not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY


def best_style(texts: Sequence[str]) -> tuple[str, float]:
    """The style that reads most of `texts` as numbers, and the share that it reads."""
    best, most = "plain", 0
    for style in _STYLES:
        read = sum(read_number(text, style) is not None for text in texts)
        if read > most:
            best, most = style, read
        if most == len(texts):
            break
    return best, most / max(len(texts), 1)
