"""LIBSVM (svmlight) files, with one label, several or none on each line."""

import re
from collections.abc import Iterable, Iterator
from math import isfinite

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.types import Matrix
from anymargin._runtime.wording import shown
from anymargin.io.problems import MAX_FEATURE_INDEX, DataError, notice
from anymargin.io.rows import TEXT, Dialect, Origin, Rows, blocks
from anymargin.io.streams import Stream, text_lines

Entries = tuple[list[int], list[float]]

_FIRST_PAIR = re.compile(r"(?<![^\s])(?:qid:\S*\s*|(?=[-+]?[\d.]+:))")


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows, with each feature in the column of its index as written."""
    origin.targets, origin.label_separator, origin.indexed = ["label"], ",", True
    lines = text_lines(stream, origin.name, dialect.encoding)
    for numbers, records in blocks(_records(lines, origin.name)):
        labels = np.array([label for label, _ in records], TEXT)
        yield Rows(origin, numbers, {"label": labels}, sparse_rows([e for _, e in records]))


def sparse_rows(rows: list[Entries], width: int | None = None) -> Matrix:
    """A CSR array from each row's indices and values."""
    indptr = np.cumsum([0, *(len(indices) for indices, _ in rows)], dtype=np.int32)
    indices = np.array([index for row, _ in rows for index in row], np.int32)
    values = np.array([value for _, row in rows for value in row], np.float64)
    shape = (len(rows), int(indices.max(initial=0)) + 1 if width is None else width)
    matrix = sp.csr_array((values, indices, indptr), shape=shape)
    matrix.sort_indices()
    return matrix


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, int, tuple[str, Entries]]]:
    first = True
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        if first and re.fullmatch(r"\d+ \d+ \d+", text):
            notice(f"{name}: left out line {number}, which gives the sizes.")
            continue
        first, place = False, f"{name}, line {number}"
        start = _FIRST_PAIR.search(text)
        label, pairs = (text[: start.start()], text[start.end() :]) if start else (text, "")
        labels = [part.strip() for part in label.split(",")]
        if any(len(part.split()) > 1 for part in labels):
            raise DataError(
                f"{place}: {shown(label.strip())} is neither a label nor index:value pairs. "
                "Join several labels with commas."
            )
        yield number, len(text), (",".join(filter(None, labels)), _entries(pairs, place))


def _entries(text: str, place: str) -> Entries:
    indices, values = [], []
    for pair in text.split():
        index, _, value = pair.partition(":")
        try:
            indices.append(int(index))
            values.append(float(value))
        except ValueError:
            raise DataError(f"{place}: {shown(pair)} is not index:value. Correct it.") from None
        if not isfinite(values[-1]) or "_" in pair:
            raise DataError(f"{place}: {shown(pair)} has no finite number. Correct or remove it.")
    if indices and not (min(indices) >= 0 and max(indices) <= MAX_FEATURE_INDEX):
        index = str(min(indices) if min(indices) < 0 else max(indices))
        raise DataError(
            f"{place}: feature index {index[:30]} is outside the limits, 0 to "
            f"{MAX_FEATURE_INDEX:,}. Number the features consecutively."
        )
    if len(set(indices)) < len(indices):
        raise DataError(f"{place}: a feature index occurs twice. Keep one value for each.")
    return indices, values
