"""Columns of free text, as TF-IDF vectors."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Hashable
from functools import cache, cached_property, lru_cache
from itertools import chain

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.tables.cells import spell_all, spread

#: Kana and Chinese characters, which are written without spaces: each one counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Combining accents, and the vowel signs of Hebrew, Arabic and South Asian scripts, are not \w.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0e4e"
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{_MARKS}])+")
_ASCII_WORDS = bytes(
    ord(letter.lower() if letter.isalnum() or letter == "_" else " ")
    for letter in map(chr, range(128))
).ljust(256)
#: Texts of up to this many words, on average, are too short to be told apart by whole words.
_SHORT = 12
_MOST_TERMS = 1_000_000


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=20_000)
def _with_pieces(word: str) -> tuple[str, ...]:
    """A word and its pieces of three and four letters, all with its ends marked by spaces."""
    marked = f" {word[:40]} "
    sizes = [size for size in (3, 4) if size < len(marked)]
    return marked, *(marked[i : i + size] for size in sizes for i in range(len(marked) - size + 1))


@storable
class TextColumn:
    """Weights a term by (1 + log count) * (1 + log((1 + texts) / (1 + texts with it))).

    Attributes
    ----------
    pieces : bool
        Whether the terms include pieces of words, which lets short texts match across
        inflections, compounds and misspellings.
    terms : list of str
        The vocabulary, in the order of the vector's coordinates.
    idf : ndarray
        The second factor above, for each term.
    """

    def __init__(self, name: Hashable, cells: Array) -> None:
        self.name = name
        texts = spell_all(cells)
        lengths = [len(words(text)) for text in spread(texts, 500) if text]
        self.pieces = sum(lengths) <= _SHORT * len(lengths)
        holders = Counter(chain.from_iterable(set(self._terms_of(text)) for text in texts))
        self.terms = sorted(holders)
        if len(self.terms) > _MOST_TERMS:
            self.terms = sorted(sorted(self.terms, key=lambda term: -holders[term])[:_MOST_TERMS])
        frequencies = np.array([holders[term] for term in self.terms], dtype=np.float64)
        self.idf = 1 + np.log((1 + len(texts)) / (1 + frequencies))

    def encode(self, cells: Array) -> Matrix:
        """Rows of unit length; a zero row for a text with no known term."""
        # Each word is looked up once, and SciPy does the counting.
        places_of = cache(self._packed_places)
        rows = [b"".join(map(places_of, words(text))) for text in spell_all(cells)]
        columns = np.frombuffer(bytearray().join(rows), np.intc)
        indptr = np.cumsum([0, *map(len, rows)]) // columns.itemsize
        indptr = indptr.astype(np.intc) if len(columns) < 2**31 else indptr
        shape = len(rows), max(len(self.terms), 1)
        matrix = sp.csr_array((np.ones(len(columns)), columns, indptr), shape)
        matrix.sum_duplicates()
        values = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        sizes = np.diff(matrix.indptr)
        lengths = np.sqrt(np.add.reduceat(values * values, matrix.indptr[:-1][sizes > 0]))
        matrix.data = values / np.repeat(lengths, sizes[sizes > 0])
        return matrix

    def _packed_places(self, word: str) -> bytes:
        """The coordinates of a word's known terms, as C integers."""
        places = self._places
        terms = _with_pieces(word) if self.pieces else (word,)
        return array("i", [places[term] for term in terms if term in places]).tobytes()

    def _terms_of(self, text: str) -> list[str]:
        found = words(text)
        return list(chain.from_iterable(map(_with_pieces, found))) if self.pieces else found

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}
