"""Telling what a column holds from its name and its cells."""

import re
import warnings
from collections.abc import Hashable, Mapping
from statistics import fmean, median
from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed
from anymargin.tables.cells import TableWarning, spell_all, spread
from anymargin.tables.numbers import best_style, read_number
from anymargin.tables.numeric import list_width
from anymargin.tables.table import Table, fold
from anymargin.tables.text import UNSPACED

#: What a column can be. The last two are not inputs.
KINDS = ("numeric", "categorical", "text", "sequence", "id", "ignore")
UNUSED = ("id", "ignore")

_ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uuid|guid|identifier|accession|sku)|id[ _.-].*"
    r"|entry|key|index|idx|row|row[ _]?(number|no)|#|unnamed: 0|"
)
_CAMEL_ID = re.compile(r".*[a-z](Id|ID)")
_SEQUENCE_NAME = re.compile(r"(.*[ _.-])?(seq|sequence|peptide|dna|rna)s?")
_RESIDUES = re.compile(r"[A-Za-z*.\-\r\n]+")
_NOT_NUCLEOTIDE = re.compile(r"[^ACGTUN*.\-\r\n]")
_NOT_AMINO_ACID = re.compile(r"[BJOUZ]")
_PADDED_CODE = re.compile(r"0\d+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
#: Below this many rows, values that all differ say nothing.
_ENOUGH_ROWS = 20


def infer_columns(X: Any, columns: Mapping[Any, str] | None = None) -> dict[Any, str]:
    """Recognise what each column of a table holds.

    Parameters
    ----------
    X : DataFrame, list of dicts, 2-D array, or list of strings
    columns : dict, optional
        Kinds that are already settled, by column name.

    Returns
    -------
    dict
        For each column in order: "numeric", "categorical", "text", "sequence", "id" or "ignore".
    """
    return kinds_of(Table(X), columns)


def warn_of_identifiers(frame: Any) -> None:
    """Warn if a DataFrame that is about to be read as plain numbers has an identifier column."""
    table = Table(frame)
    for at, name in enumerate(table.names):
        if _named_as_id(name) and _kind(name, table.cells(at), False) == "id":
            warnings.warn(
                f"The column {name!r} looks like an identifier, but is used as a number. Drop it, "
                "or pass columns='auto' to have it set aside.",
                TableWarning,
                stacklevel=5,
            )


def kinds_of(table: Table, columns: Any) -> dict[Any, str]:
    """`infer_columns` of a table that is already open."""
    if len(set(table.names)) < len(table.names):
        twice = next(name for name in table.names if table.names.count(name) > 1)
        raise ValueError(f"Two columns are called {twice!r}. Rename or drop one.")
    given = _given_kinds(table, columns)
    kinds = {
        name: given.get(name) or _kind(name, table.cells(at), table.declares_categories(at))
        for at, name in enumerate(table.names)
    }
    if table.plain and not given and kinds[table.names[0]] == "categorical":
        kinds[table.names[0]] = "text"
    if all(kind in UNUSED for kind in kinds.values()):
        # With nothing else to learn from, what looked like an identifier must be the input.
        for at, name in enumerate(table.names):
            texts = [text for text in spell_all(spread(table.cells(at))) if text]
            if name not in given and texts and not _named_as_id(name):
                kinds[name] = "numeric" if best_style(texts)[1] == 1 else "text"
    return kinds


def _given_kinds(table: Table, columns: Any) -> dict[Any, str]:
    if columns is None or (isinstance(columns, str) and columns == "auto"):
        return {}
    if not isinstance(columns, Mapping):
        raise ValueError(f"columns must be None, 'auto' or a dict of kinds, not {columns!r}.")
    given, names = {}, set(table.names)
    for name, kind in columns.items():
        if kind not in KINDS:
            raise ValueError(f"The column {name!r} cannot be {kind!r}; pick from {listed(KINDS)}.")
        matches = [name] if name in names else [n for n in table.names if fold(n) == fold(name)]
        if len(matches) == 1:
            given[matches[0]] = kind
        elif matches or kind not in UNUSED:
            raise ValueError(
                f"The kind {kind!r} is given for {name!r}, which is not one of the columns: "
                f"{listed(table.names)}."
            )
    return given


def _kind(name: Hashable, cells: Array, categorical: bool) -> str:
    if cells.dtype.kind in "iuf":
        return "categorical" if categorical else _kind_of_numbers(name, cells[~np.isnan(cells)])
    if list_width(cells):
        return "numeric"
    texts = [text for text in spell_all(cells) if text]
    distinct = list(dict.fromkeys(texts))
    if not texts:
        return "ignore"
    if cells.dtype.kind in "mM":
        return "numeric"
    if categorical:
        return "categorical"
    sample = spread(texts)
    style, share = best_style(sample)
    if style == "date" and share >= 0.9:
        return "numeric"
    if _are_numbers(distinct, style, share):
        if not any(map(_PADDED_CODE.fullmatch, distinct)):
            numbers = [read_number(text, style) for text in texts]
            return _kind_of_numbers(name, np.array([x for x in numbers if x is not None]))
        if any("." in text for text in sample) and share == 1:
            return "numeric"
    if len(distinct) == 1 and len(texts) == len(cells):
        return "ignore"
    return _kind_of_strings(name, spread(distinct), len(distinct), len(texts))


def _are_numbers(distinct: list[str], style: str, share: float) -> bool:
    """All numbers, or many different ones with a few remarks among them."""
    if share < 0.9:
        return False
    read = sum(read_number(text, style) is not None for text in spread(distinct))
    return read == len(spread(distinct)) or (read >= 8 and read >= 0.8 * len(spread(distinct)))


def _kind_of_numbers(name: Hashable, values: Array) -> str:
    if not len(values):
        return "ignore"
    if not np.array_equal(values, np.round(values)):
        return "numeric"
    if _named_as_id(name):
        if len(np.unique(values)) > len(values) / 2:
            return "id"
        # A repeating "store_id" names things; a repeating "row" or "index" may well measure them.
        return (
            "categorical" if "id" in re.split("[ _.-]", fold(name)) or _camel(name) else "numeric"
        )
    counts_rows = len(values) >= _ENOUGH_ROWS and values[0] in (0, 1) and all(np.diff(values) == 1)
    return "id" if counts_rows else "numeric"


def _kind_of_strings(name: Hashable, sample: list[str], distinct: int, rows: int) -> str:
    varied = distinct > rows / 2
    if varied and _named_as_id(name) and median(len(text.split()) for text in sample) < 4:
        return "id"
    if _are_sequences(name, sample, varied):
        return "sequence"
    length = fmean(len(text.split()) + len(_UNSPACED.findall(text)) / 2 for text in sample)
    if length > 4 or (length >= 1.5 and (varied or distinct > (8 if length >= 2.5 else 30))):
        return "text"
    coded = rows >= 5 and distinct == rows and all(re.search(r"\d", text) for text in sample)
    if coded or (rows >= _ENOUGH_ROWS and distinct >= 0.95 * rows):
        return "id"
    return "text" if varied and distinct > 30 else "categorical"


def _are_sequences(name: Hashable, sample: list[str], varied: bool) -> bool:
    fitting = [text for text in sample if _RESIDUES.fullmatch(text)]
    if len(fitting) < 0.9 * len(sample):
        return False
    if _SEQUENCE_NAME.fullmatch(fold(name)):
        return True
    length = median(map(len, fitting))
    letters = "".join(text[:200] for text in fitting).upper()
    if len(_NOT_NUCLEOTIDE.findall(letters)) <= 0.02 * len(letters):
        return length >= 6
    # B, J, O, U and Z make up about 12% of English, and next to none of a protein.
    strange = len(_NOT_AMINO_ACID.findall(letters)) / len(letters)
    if length >= 25:
        return strange <= 0.05
    return length >= 7 and varied and len(letters) >= 100 and strange <= 0.01


def _camel(name: Hashable) -> bool:
    return bool(_CAMEL_ID.fullmatch(str(name).strip()))


def _named_as_id(name: Hashable) -> bool:
    return bool(_ID_NAME.fullmatch(fold(name))) or _camel(name)
