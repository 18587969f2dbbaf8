"""String kernels that count what a sliding pattern sees: spectrum, gappy and mismatch.

A feature is named by a 62-bit hash of its pattern and letters, so no vocabulary is kept and any
alphabet works. Two given features share a name once in 10^18.
"""

import itertools
from abc import abstractmethod
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np

from anymargin._runtime.checks import whole
from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import spans
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map, usable_cores
from anymargin._runtime.types import Array, Points
from anymargin.kernels.sequences.joins import KeyedRows, empty_table, find
from anymargin.kernels.sequences.strings import StringKernel, code_points

_MOST_PATTERNS = 2000


class _Pattern(NamedTuple):
    """A window of `span` letters, of which those at `offsets` are read."""

    span: int
    offsets: tuple[int, ...]
    weight: float = 1.0


class _Counts(NamedTuple):
    """Rows of features, each with its count and its pattern's weight."""

    sizes: Array
    keys: Array
    counts: Array
    weights: Array


class _PatternKernel(StringKernel):
    """The sum over patterns of weight times the inner product of their counts."""

    @abstractmethod
    def _patterns(self) -> list[_Pattern]:
        """Check the parameters, and list the patterns."""

    def fit(self, X: Points) -> Self:
        self._patterns()
        return super().fit(X)

    def _counts(self, X: Points) -> _Counts:
        strings, patterns = self._strings(X), self._patterns()
        layout = (
            np.array([pattern.span for pattern in patterns], np.int64),
            np.cumsum([0, *(len(pattern.offsets) for pattern in patterns)], dtype=np.int64),
            np.array([offset for pattern in patterns for offset in pattern.offsets], np.int64),
            np.array([pattern.weight for pattern in patterns], np.float64),
        )
        parts = parallel_map(
            lambda span: _count(*code_points(strings[span]), layout),
            spans(len(strings), 128) or [slice(0)],
            usable_cores(),
        )
        return _Counts(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    # A weight may be negative, so it goes whole to one side, not as a root to both.
    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        sizes, keys, counts, weights = self._counts(X)
        return KeyedRows.of(np.cumsum([0, *sizes]), keys, counts * weights)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        sizes, keys, counts, _ = self._counts(X)
        return KeyedRows.of(np.cumsum([0, *sizes]), keys, counts)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return queries.products(references, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        sizes, _, counts, weights = self._counts(X)
        squares = np.bincount(np.repeat(np.arange(len(X)), sizes), weights * counts**2, len(X))
        return squares.astype(np.float64)


@compiled
def _count(letters: Array, starts: Array, layout: Any) -> Any:
    widths, firsts, offsets, pattern_weights = layout
    sizes = np.zeros(starts.size - 1, np.int64)
    keys = np.empty(letters.size * widths.size, np.int64)
    counts, weights = np.empty(keys.size), np.empty(keys.size)
    total = 0
    for row in range(sizes.size):
        length = starts[row + 1] - starts[row]
        for p in range(widths.size):
            hashes = np.full(max(0, length - widths[p] + 1), p + 1, np.uint64)
            for offset in offsets[firsts[p] : firsts[p + 1]]:
                window = letters[starts[row] + offset :]
                for k in range(hashes.size):
                    mixed = hashes[k] * np.uint64(0xBF58476D1CE4E5B9)
                    mixed = (mixed ^ (mixed >> np.uint64(29))) + np.uint64(window[k])
                    mixed *= np.uint64(0x94D049BB133111EB)
                    hashes[k] = mixed ^ (mixed >> np.uint64(32))
            table = empty_table(2 * hashes.size)
            for k in range(hashes.size):
                key = np.int64(hashes[k] >> np.uint64(2))
                slot = find(table, keys, key)
                if table[slot] < 0:
                    table[slot] = total
                    keys[total], counts[total], weights[total] = key, 0, pattern_weights[p]
                    total += 1
                    sizes[row] += 1
                counts[table[slot]] += 1
    return sizes, keys[:total].copy(), counts[:total].copy(), weights[:total].copy()


@storable
class Spectrum(_PatternKernel):
    """The inner product of the counts of all substrings of length k.

    Parameters
    ----------
    k : int or (int, int)
        One length, or the shortest and the longest of a range whose kernels are added.
    tidy : "auto" or bool
        Ignore case, white space, alignment gaps and a final `*`. "auto" does so if the training
        strings are protein or DNA.
    """

    def __init__(self, k: int | tuple[int, int] = 3, tidy: bool | str = "auto") -> None:
        self.k = k
        self.tidy = tidy

    def _patterns(self) -> list[_Pattern]:
        k: Any = self.k
        if isinstance(k, range) and k.step == 1:
            k = (k.start, k.stop - 1)
        low, high = k if isinstance(k, tuple | list) and len(k) == 2 else (k, k)
        lengths = range(whole(low, "k"), whole(high, "The longest k", low) + 1)
        return [_Pattern(length, tuple(range(length))) for length in lengths]


@storable
class Gappy(_PatternKernel):
    """The inner product of the counts of (k-mer, number of letters skipped, k-mer).

    Parameters
    ----------
    k : int
        The length of each of the two substrings.
    gap : int
        From 0 to this many letters lie between them.
    tidy : "auto" or bool
        As in `Spectrum`.
    """

    def __init__(self, k: int = 1, gap: int = 5, tidy: bool | str = "auto") -> None:
        self.k = k
        self.gap = gap
        self.tidy = tidy

    def _patterns(self) -> list[_Pattern]:
        k, gaps = whole(self.k, "k"), range(whole(self.gap, "gap", 0) + 1)
        return [_Pattern(2 * k + g, (*range(k), *range(k + g, 2 * k + g))) for g in gaps]


@storable
class Mismatch(_PatternKernel):
    """The spectrum kernel in which a k-mer counts for every k-mer within m substitutions of it.

    Parameters
    ----------
    k, m : int
        The length of the substrings, and the substitutions allowed.
    alphabet : str, optional
        The letters that may be substituted; by default those of the training strings. Only
        their number matters.
    tidy : "auto" or bool
        As in `Spectrum`.

    Notes
    -----
    Neighbourhoods are never listed. Two k-mers share a number of neighbours that depends only on
    their Hamming distance, and that is a weighted count of the ways to make them equal by hiding
    up to 2m positions.
    """

    def __init__(
        self, k: int = 5, m: int = 1, alphabet: str | None = None, tidy: bool | str = "auto"
    ) -> None:
        self.k = k
        self.m = m
        self.alphabet = alphabet
        self.tidy = tidy

    def fit(self, X: Points) -> Self:
        StringKernel.fit(self, X)
        letters = set().union(*self._strings(X))
        if self.alphabet is not None:
            if stray := letters - set(self.alphabet):
                raise ValueError(f"The strings hold {min(stray)!r}, which is not in alphabet.")
            letters = set(self.alphabet)
        self.n_letters_ = max(1, len(letters))
        self._patterns()
        return self

    def _patterns(self) -> list[_Pattern]:
        k, m = whole(self.k, "k"), whole(self.m, "m", 0)
        most = min(2 * m, k)
        if sum(comb(k, j) for j in range(most + 1)) > _MOST_PATTERNS:
            raise ValueError(f"Mismatch(k={k}, m={m}) has too many patterns. Lower k or m.")
        # A pair at distance d is equal under comb(k - d, j - d) of the masks that hide j letters.
        weights: dict[int, int] = {}
        for d in range(most, -1, -1):
            counted = sum(weight * comb(k - d, j - d) for j, weight in weights.items())
            weights[d] = _shared_neighbours(k, m, d, self.n_letters_) - counted
        return [
            _Pattern(k, offsets, weight)
            for hidden, weight in weights.items()
            for offsets in itertools.combinations(range(k), k - hidden)
        ]


def _shared_neighbours(k: int, m: int, d: int, letters: int) -> int:
    """How many k-mers lie within m of both of two k-mers that are d apart."""
    total = 0
    # Where the two agree, `changed` letters differ from both. Where they do not, a letter is
    # the first's, the second's, or neither's.
    for changed, neither, firsts in itertools.product(range(m + 1), range(d + 1), range(d + 1)):
        seconds = d - neither - firsts
        if seconds >= 0 and changed + neither + max(firsts, seconds) <= m:
            agreeing = comb(k - d, changed) * (letters - 1) ** changed
            differing = comb(d, neither) * comb(d - neither, firsts)
            total += agreeing * differing * max(letters - 2, 0) ** neither
    return total
