"""The fast prefilter: ungapped scores only where two seeds match close together on a diagonal.

A seed is four residues in a spaced pattern, with similar amino acids counted as one. The queries
are indexed and the references stream past, as in BLAST. A pair's result does not depend on which
of the two is the query, or on the other sequences.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import spans
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array
from anymargin.kernels.sequences.diagonals import CEILING
from anymargin.kernels.sequences.scoring import WALL, blosum62, encode, pack

_GROUPS = ("ILVM", "FYW", "KR", "DE", "ST", "A", "G", "P", "C", "H", "N", "Q")
_PATTERN = (0, 1, 3, 4)
_SPAN = _PATTERN[-1] + 1
_SEEDS = len(_GROUPS) ** len(_PATTERN)
#: The second seed starts at most this far after the first.
_REACH = 48
#: An extension ends when it has fallen this far below its best.
_DROP = 18


def _seeds(codes: Array) -> Array:
    """The seed that starts at each position; `_SEEDS` where it meets a wall or an unknown."""
    groups = np.full(WALL + 1, _SEEDS, np.int32)
    for number, letters in enumerate(_GROUPS):
        groups[encode(letters)] = number
    reduced = groups[codes]
    out = np.zeros(len(codes) - _SPAN, np.int32)
    for offset in _PATTERN:
        out = out * len(_GROUPS) + reduced[offset : offset + len(out)]
    return np.minimum(out, _SEEDS)


@compiled
def _extend(first: Array, i: Any, second: Array, j: int, step: int, table: Array) -> Any:
    best = score = reach = length = 0
    while score > best - _DROP:
        score += table[first[np.uint64(i + step * length)], second[np.uint64(j + step * length)]]
        length += 1
        reach = length if score > best else reach
        best = max(best, score)
    return best, reach


@compiled
def _stream(index: Any, references: Any, seeds: Array, table: Array, out: Array) -> None:
    codes, owners, buckets, positions = index
    letters, starts, lengths = references
    # The diagonals in play at any moment fit in a ring. Each holds where its last seed was.
    size = 1
    while size < codes.size + 2 * _REACH:
        size *= 2
    mask = np.uint64(size - 1)
    last = np.full(size, -_REACH, np.int32)
    close = np.empty(codes.size + 1, np.uint32)
    for member in range(starts.size):
        for j in range(starts[member], starts[member] + lengths[member]):
            count = np.uint64(0)
            for k in range(buckets[seeds[j]], buckets[seeds[j] + 1]):
                i = positions[np.uint64(k)]
                diagonal = np.uint64(j + size - i) & mask
                distance = j - last[diagonal]
                # A seed that overlaps the last, or lies in a finished extension, is passed over.
                last[diagonal] = j if distance >= _SPAN - 1 else last[diagonal]
                close[count] = i
                count += np.uint64(np.uint64(distance - _SPAN + 1) <= np.uint64(_REACH - _SPAN))
            for i in close[:count]:
                right, reach = _extend(codes, np.int64(i), letters, j, 1, table)
                left, _ = _extend(codes, np.int64(i) - 1, letters, j - 1, -1, table)
                last[np.uint64(j + size - i) & mask] = j + reach
                out[member, owners[i]] = max(out[member, owners[i]], min(left + right, CEILING))


def seeded_diagonals(queries: Sequence[str], references: Sequence[str], threads: int) -> Array:
    """The best ungapped score found from seeds: bytes, queries by references."""
    rows, table = pack(queries, _REACH), blosum62()
    seeds = _seeds(rows.codes)
    buckets = np.zeros(_SEEDS + 2, np.int64)
    buckets[1:-1] = np.cumsum(np.bincount(seeds, minlength=_SEEDS + 1)[:-1])
    buckets[-1] = buckets[-2]
    owners = np.searchsorted(rows.starts, np.arange(len(rows.codes)), "right") - 1
    positions = np.argsort(seeds, kind="stable").astype(np.uint32)
    index = rows.codes, owners.astype(np.uint32), buckets, positions
    out = np.zeros((len(references), len(queries)), np.uint8)

    def stream(span: slice) -> None:
        columns = pack(references[span], _REACH)
        _stream(index, tuple(columns), _seeds(columns.codes), table, out[span])

    parallel_map(stream, spans(len(references), 512), threads)
    return out.T
