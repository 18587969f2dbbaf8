"""BLOSUM62 with BLAST's gap costs, and what a score under them says about homology."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from anymargin._runtime.extras import import_extra
from anymargin._runtime.types import Array
from anymargin.kernels.sequences.residues import LETTERS

#: A gap of length n costs GAP_OPEN + n * GAP_EXTEND.
GAP_OPEN, GAP_EXTEND = 11, 1
#: The code that stands between packed sequences. No alignment can cross it.
WALL = len(LETTERS)

# BLOSUM62's diagonal, which imported hits need without the alignment library.
_SELF_SCORES = np.array([4, 5, 6, 6, 9, 5, 5, 6, 8, 4, 4, 5, 5, 6, 7, 4, 5, 11, 7, 4, 4, 4, 0, 0])
_CODES = np.full(256, WALL, np.uint8)
_CODES[list(LETTERS.encode())] = np.arange(WALL)


class Statistics(NamedTuple):
    """Unrelated sequences of lengths m and n have K m n exp(-rate S) alignments that score S."""

    rate: float
    K: float

    def needed(self, lengths: Any, others: Any, expected: float) -> Array:
        """The score that chance reaches `expected` times in a pair of such lengths."""
        return np.log(np.multiply(lengths, others, dtype=float) * (self.K / expected)) / self.rate

    def evalue(self, score: float, length: int, residues: int) -> float:
        """How many alignments this good chance gives a sequence in a set of so many residues."""
        return float(self.K * length * residues * np.exp(-self.rate * score))


# Karlin-Altschul parameters, as BLAST prints them for this matrix and these gap costs.
GAPPED = Statistics(0.267, 0.041)
UNGAPPED = Statistics(0.3176, 0.134)
#: A score that an unrelated pair reaches more often than this counts for nothing.
CHANCE = 0.02


def opal() -> Any:
    """The alignment library."""
    return import_extra("pyopal", "bio", "Aligning proteins")


@functools.cache
def blosum62() -> Array:
    """Scores between codes, the wall included."""
    matrix = opal().Aligner("BLOSUM62").scoring_matrix
    table = np.full((WALL + 1, WALL + 1), -128, np.int8)
    table[:WALL, :WALL] = [[matrix[a, b] for b in LETTERS] for a in LETTERS]
    return table


def encode(sequence: str) -> Array:
    """The code of each letter."""
    return _CODES[np.frombuffer(sequence.encode(), np.uint8)]


def self_score(sequence: str) -> int:
    """The score of a sequence with itself, which no other can beat. An X counts for nothing."""
    return max(1, int(_SELF_SCORES[encode(sequence)].sum()))


class Packed(NamedTuple):
    """Sequences end to end, with walls before, between and after them."""

    codes: Array
    starts: Array
    lengths: Array


def pack(sequences: Sequence[str], walls: int = 1) -> Packed:
    """Join sequences with `walls` wall codes at each boundary."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    starts = np.cumsum(lengths + walls) - lengths
    return Packed(encode((" " * walls).join(["", *sequences, ""])), starts, lengths)
