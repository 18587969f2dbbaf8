"""Columns of categories, one-hot encoded."""

from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.tables.cells import spell_all

#: The widest one-hot block that is kept dense.
_DENSE_WIDTH = 64


@storable
class CategoricalColumn:
    """Numbers the categories of one column. Missing is a category too, spelt "".

    A value that training never met is matched to the one category, if there is just one, that
    differs from it only in case or in how a number is written. So 7 finds "007", which is what
    `pandas.read_csv` makes of it.
    """

    def __init__(self, name: Hashable, cells: Array) -> None:
        self.name = name
        self.categories = sorted(set(spell_all(cells)))

    def codes(self, cells: Array) -> Array:
        """Each cell's position in `categories`, or -1."""
        texts = spell_all(cells)
        found = {text: self._find(text) for text in set(texts)}
        return np.fromiter(map(found.__getitem__, texts), np.int32, len(texts))

    def _find(self, text: str) -> int:
        code = self._exact.get(text)
        return self._loose.get(_loosen(text), -1) if code is None else code

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.categories)}

    @cached_property
    def _loose(self) -> dict[Hashable, int]:
        keys = [_loosen(text) for text in self.categories]
        uses = Counter(keys)
        return {key: code for code, key in enumerate(keys) if uses[key] == 1}


def _loosen(text: str) -> Hashable:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return " ".join(text.casefold().split())
    return number if number.is_finite() else text.casefold()


def one_hot(columns: Sequence[CategoricalColumn], cells: Sequence[Array]) -> Matrix:
    """The columns' indicators side by side; all zeros for a category that training never met."""
    starts = np.cumsum([0, *(len(column.categories) for column in columns)], dtype=np.int32)
    codes = np.column_stack([column.codes(own) for column, own in zip(columns, cells, strict=True)])
    seen = codes >= 0
    places = (codes + starts[:-1])[seen]
    shape = (len(codes), int(starts[-1]))
    if shape[1] <= _DENSE_WIDTH:
        block = np.zeros(shape)
        block[np.nonzero(seen)[0], places] = 1.0
        return block
    indptr = np.concatenate([[0], np.cumsum(seen.sum(axis=1))]).astype(np.int32)
    return sp.csr_array((np.ones(len(places)), places, indptr), shape=shape)
