"""Scores of pairs of sequences, remembered on disk in blocks, so that no pair is scored twice.

A block is every pair of two sets of sequences. A request is a rectangle, queries by references.
Each block that overlaps it, either way round, is cut out of it, and what remains is computed a
strip at a time and stored as new blocks. So a fold reuses the whole set's scores, the whole set
reuses its folds', a square costs half, and an interrupted run goes on where it stopped.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.progress import progress_bar
from anymargin._runtime.types import Array, Matrix
from anymargin.kernels.sequences.cache import Shelf, digest

#: Gives the non-zero scores of (queries, references) as three rows: query, reference, score.
#: It leaves out a pair whose mirror image, with the lower query, is also in the block.
Scorer = Callable[[list[str], list[str]], Array]

_STRIP_RESIDUES = 100_000
_STRIP_PAIRS = 30_000_000
_BLOCKS_SEARCHED = 4096


class _Rectangle(NamedTuple):
    """Sorted numbers of distinct sequences."""

    rows: Array
    columns: Array


class _Request:
    """The pairs that are still to be found, and the scores found so far."""

    def __init__(self, queries: Sequence[str], references: Sequence[str]) -> None:
        both = [*queries, *references]
        names = np.frombuffer(b"".join(digest(sequence)[:8] for sequence in both), "<u8")
        self.names, first, numbers = np.unique(names, return_index=True, return_inverse=True)
        self.sequences = [both[position] for position in first]
        self.lengths = np.array([len(sequence) for sequence in self.sequences])
        self.queries, self.references = numbers[: len(queries)], numbers[len(queries) :]
        self.pending = [_Rectangle(np.unique(self.queries), np.unique(self.references))]
        self.found = [np.zeros((3, 0), np.int32)]

    def numbers(self, names: bytes) -> Array:
        """Our number for each of a block's sequences; -1 for those that are not ours."""
        wanted = np.frombuffer(names, "<u8")
        places = np.minimum(np.searchsorted(self.names, wanted), len(self.names) - 1)
        return np.where(self.names[places] == wanted, places, -1).astype(np.int32)

    def cells(self) -> float:
        return sum(
            float(self.lengths[r].sum()) * float(self.lengths[c].sum()) for r, c in self.pending
        )

    def _mask(self, numbers: Array) -> Array:
        mask = np.zeros(len(self.names) + 1, bool)
        mask[numbers] = True
        mask[-1] = False
        return mask

    def absorb(self, rows: Array, columns: Array, load: Callable[[], Array]) -> None:
        """Take from a block whatever is pending. `load` is called only if something is."""
        parts = [*self._cut(rows, columns), *self._cut(columns, rows)]
        if not parts:
            return
        row, column, score = load()
        forward = np.array([rows[row], columns[column], score])
        both = np.hstack([forward, forward[[1, 0, 2]][:, forward[0] != forward[1]]])
        for part in parts:
            inside = self._mask(part.rows)[both[0]] & self._mask(part.columns)[both[1]]
            self.found.append(both[:, inside])

    def _cut(self, rows: Array, columns: Array) -> Iterator[_Rectangle]:
        """Remove `rows` by `columns` from the pending pairs, and yield the pieces removed."""
        has_row, has_column = self._mask(rows), self._mask(columns)
        left: dict[bytes, _Rectangle] = {}
        for r, c in self.pending:
            rest = [(r, c)]
            if has_row[r].any() and has_column[c].any():
                yield _Rectangle(r[has_row[r]], c[has_column[c]])
                rest = [(r[~has_row[r]], c), (r[has_row[r]], c[~has_column[c]])]
            for r, c in rest:
                if r.size and c.size:
                    same = left.get(c.tobytes())
                    left[c.tobytes()] = _Rectangle(np.union1d(same.rows, r) if same else r, c)
        self.pending = list(left.values())

    def next_strip(self) -> _Rectangle:
        rows, columns = self.pending[0]
        count = int(np.searchsorted(np.cumsum(self.lengths[rows]), _STRIP_RESIDUES))
        return _Rectangle(rows[: max(1, min(count, _STRIP_PAIRS // len(columns)))], columns)

    def matrix(self) -> Matrix:
        row, column, score = np.hstack(self.found)
        self.found = []
        distinct = sp.csr_array((score, (row, column)), shape=(len(self.names),) * 2)
        del row, column, score
        out = distinct[self.queries][:, self.references]
        out.sort_indices()
        return out


def pair_scores(
    queries: Sequence[str], references: Sequence[str], scorer: Scorer, settings: str
) -> Matrix:
    """The scores of all pairs, as a CSR array of integers, queries by references.

    A pair's score must depend only on its two sequences, in either order, and on `settings`.
    """
    request = _Request(queries, references)
    sets, blocks, scores = (Shelf(f"{kind} {settings}") for kind in ("sets", "blocks", "scores"))
    for key, header in list(blocks.latest(_BLOCKS_SEARCHED))[::-1]:
        rows, set_key = request.numbers(header[len(key) :]), header[: len(key)]
        if request.pending and (rows >= 0).any():
            columns = request.numbers(sets.get([set_key])[set_key])
            request.absorb(rows, columns, lambda k=key: _triples(scores.get([k])[k]))  # type: ignore[misc]
    total = request.cells()
    with progress_bar("Aligning", None if total else False) as report:
        while request.pending:
            strip = request.next_strip()
            found = scorer(*([request.sequences[k] for k in side] for side in strip))
            row_names, column_names = (request.names[side].tobytes() for side in strip)
            header = digest(column_names) + row_names
            # The header goes last: a block that can be found is complete.
            sets.put({digest(column_names): column_names})
            scores.put({digest(header): found.astype("<i4").tobytes()})
            blocks.put({digest(header): header})
            request.absorb(*(side.astype(np.int32) for side in strip), found.view)
            report(1 - request.cells() / total, "")
    return request.matrix()


def _triples(stored: bytes) -> Array:
    return np.frombuffer(stored, "<i4").reshape(3, -1)
