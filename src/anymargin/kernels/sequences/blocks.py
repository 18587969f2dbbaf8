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
from anymargin.kernels.sequences.cache import DIGEST_BYTES, Shelf, digest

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

    def mask(self, numbers: Array) -> Array:
        """A table of which numbers these are, in which -1 looks up False."""
        mask = np.zeros(len(self.names) + 1, bool)
        mask[numbers] = True
        mask[-1] = False
        return mask

    def needs(self, rows: Array, columns: Array) -> bool:
        """Whether a block holds any pending pair."""
        one, other = self.mask(rows), self.mask(columns)
        return any(
            (one[r].any() and other[c].any()) or (other[r].any() and one[c].any())
            for r, c in self.pending
        )

    def absorb(self, rows: Array, columns: Array, found: Array) -> None:
        """Take from a block whatever is pending."""
        parts = [*self._cut(rows, columns), *self._cut(columns, rows)]
        row, column, score = found
        forward = np.array([rows[row], columns[column], score])
        both = np.hstack([forward, forward[[1, 0, 2]][:, forward[0] != forward[1]]])
        for part in parts:
            inside = self.mask(part.rows)[both[0]] & self.mask(part.columns)[both[1]]
            self.found.append(both[:, inside])

    def _cut(self, rows: Array, columns: Array) -> Iterator[_Rectangle]:
        """Remove `rows` by `columns` from the pending pairs, and yield the pieces removed."""
        has_row, has_column = self.mask(rows), self.mask(columns)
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


class _Store:
    """Blocks on three shelves. A header is a digest of the columns, then the rows in full."""

    def __init__(self, settings: str) -> None:
        self.sets, self.headers, self.scores = (
            Shelf(f"{kind} {settings}") for kind in ("sets", "blocks", "scores")
        )

    def keep(self, rows: Array, columns: Array, found: Array) -> None:
        set_key = digest(columns.tobytes())
        header = set_key + rows.tobytes()
        # The header goes last, so that an interrupted write is never found.
        self.sets.put({set_key: columns.tobytes()})
        self.scores.put({digest(header): found.astype("<i4").tobytes()})
        self.headers.put({digest(header): header})

    def recall(self, request: _Request) -> None:
        """Give the request every stored score that it needs."""
        blocks = [
            (key, header[:DIGEST_BYTES], request.numbers(header[DIGEST_BYTES:]))
            for key, header in reversed(self.headers.latest(_BLOCKS_SEARCHED))
        ]
        # Blocks of these very queries usually settle it. Oldest first leaves the fewest pieces.
        asked = request.mask(request.queries)
        for key, set_key, rows in sorted(blocks, key=lambda block: not asked[block[2]].any()):
            if not request.pending or (rows < 0).all():
                continue
            columns = request.numbers(self.sets.get([set_key]).get(set_key, b""))
            if request.needs(rows, columns) and key in (stored := self.scores.get([key])):
                request.absorb(rows, columns, np.frombuffer(stored[key], "<i4").reshape(3, -1))


def pair_scores(
    queries: Sequence[str], references: Sequence[str], scorer: Scorer, settings: str
) -> Matrix:
    """The scores of all pairs, as a CSR array of integers, queries by references.

    A pair's score must depend only on its two sequences, in either order, and on `settings`.
    """
    request = _Request(queries, references)
    store = _Store(settings)
    store.recall(request)
    total = request.cells()
    with progress_bar("Aligning", None if total else False) as report:
        while request.pending:
            strip = request.next_strip()
            found = scorer(*([request.sequences[k] for k in side] for side in strip))
            store.keep(request.names[strip.rows], request.names[strip.columns], found)
            request.absorb(
                strip.rows.astype(np.int32), strip.columns.astype(np.int32), found.astype(np.int32)
            )
            report(1 - request.cells() / total, "")
    return request.matrix()
