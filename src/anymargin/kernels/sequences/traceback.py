"""Which residues an optimal local alignment pairs, in bounded memory."""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.types import Array
from anymargin.kernels.sequences.scoring import GAP_EXTEND, GAP_OPEN, blosum62, encode

#: Moves are held for this many cells at a time. Other rows are recomputed from checkpoints.
_CELLS_HELD = 2**24
# A cell's low two bits say where its best score came from. Two more mark extended gaps.
_START, _PAIR, _UP, _LEFT, _UP_AGAIN, _LEFT_AGAIN = 0, 1, 2, 3, 4, 8


def aligned_pairs(first: str, second: str) -> tuple[int, Array]:
    """The Smith-Waterman score, and the paired positions in order, with shape (pairs, 2)."""
    height = max(1, min(len(first), _CELLS_HELD // len(second)))
    score, pairs = _align(encode(first), encode(second), blosum62(), height)
    return int(score), pairs


@compiled
def _fill(rows: Array, profile: Array, state: Array, moves: Array) -> Any:
    """Advance `state` (best scores, and those ending in a vertical gap) over some rows."""
    best, up = state[0], state[1]
    opening, extension = np.int32(GAP_OPEN + GAP_EXTEND), np.int32(GAP_EXTEND)
    fresh = np.empty(profile.shape[1], np.int32)
    top = top_row = top_column = 0
    for i in range(rows.size):
        scores, marks, above = profile[rows[i]], moves[i], best[1:]
        # All but the horizontal gaps depend on the row above alone, and vectorise.
        for j in range(fresh.size):
            opened, extended = np.int32(above[j] - opening), np.int32(up[j] - extension)
            up[j] = max(opened, extended)
            paired = np.int32(best[j] + scores[j])
            fresh[j] = max(paired, up[j], np.int32(0))
            source = _START if fresh[j] == 0 else (_PAIR if paired >= up[j] else _UP)
            marks[j] = source | (_UP_AGAIN if extended > opened else 0)
        left, again = np.int32(0), 0
        for j in range(fresh.size):
            marks[j] |= again | (_LEFT if left > fresh[j] else 0)
            above[j] = max(fresh[j], left)
            again = _LEFT_AGAIN if left - extension > fresh[j] - opening else 0
            left = np.int32(max(left - extension, fresh[j] - opening))
            if fresh[j] > top:
                top, top_row, top_column = fresh[j], i, j
    return top, top_row, top_column


@compiled
def _align(first: Array, second: Array, table: Array, height: int) -> Any:
    profile = np.empty((table.shape[0], second.size), np.int32)
    for letter in range(table.shape[0]):
        for j in range(second.size):
            profile[letter, j] = table[letter, second[j]]
    blocks = -(-first.size // height)
    checkpoints = np.zeros((blocks + 1, 2, second.size + 1), np.int32)
    moves = np.empty((height, second.size), np.uint8)
    score, i, j = 0, -1, -1
    for held in range(blocks):
        checkpoints[held + 1] = checkpoints[held]
        rows = first[held * height : (held + 1) * height]
        top, row, column = _fill(rows, profile, checkpoints[held + 1], moves)
        if top > score:
            score, i, j = top, held * height + row, column
    pairs = np.empty((min(first.size, second.size), 2), np.int64)
    count, held, gap = 0, blocks - 1, _START
    while i >= 0 and j >= 0:
        if i // height != held:
            held = i // height
            _fill(first[held * height : (held + 1) * height], profile, checkpoints[held], moves)
        mark = moves[i - held * height, j]
        move = gap if gap != _START else mark & 3
        if move == _START:
            break
        if move == _PAIR:
            pairs[count, 0], pairs[count, 1] = i, j
            count += 1
        gap = (
            move if move != _PAIR and mark & (_UP_AGAIN if move == _UP else _LEFT_AGAIN) else _START
        )
        i -= move != _LEFT
        j -= move != _UP
    return score, pairs[:count][::-1].copy()
