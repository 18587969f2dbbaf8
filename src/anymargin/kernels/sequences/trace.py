"""The alignment-trace kernel."""

from typing import Any, Self

import numpy as np

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.memory import spans
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import parallel_map, usable_cores
from anymargin._runtime.types import Array, Points
from anymargin.kernels.sequences.cache import Shelf, digest
from anymargin.kernels.sequences.joins import KeyedRows
from anymargin.kernels.sequences.scoring import GAPPED, WALL, encode, opal
from anymargin.kernels.sequences.search import choose_prefilter, search, search_new
from anymargin.kernels.sequences.strings import ProteinKernel
from anymargin.kernels.sequences.traceback import aligned_pairs


@storable
class Trace(ProteinKernel):
    """The cosine of binary features (training residue, amino acid aligned to it). Needs `bio`.

    Two proteins are alike where they put the same amino acid against the same residue of a third.
    This is our own variant of the Global Trace Graph features: theirs index the columns of a graph
    of all known proteins, ours the residues of the training set. A protein without a hit has no
    features, and is similar to nothing.

    Parameters
    ----------
    hits : int
        A protein is traced along this many of its best hits. A training protein is its own first.
    evalue : float
        Hits with a higher E-value against the training set are left out.
    prefilter : str or None
        As in `Alignment`.
    """

    def __init__(
        self, hits: int = 20, evalue: float = 1e-3, prefilter: str | None = "auto"
    ) -> None:
        self.hits = hits
        self.evalue = evalue
        self.prefilter = prefilter

    def fit(self, X: Points) -> Self:
        whole(self.hits, "hits")
        positive(self.evalue, "evalue")
        opal()
        self.sequences_ = list(X)
        self.prefilter_ = choose_prefilter(self.prefilter, self.sequences_)
        # Kept, unlike the scores, so that a loaded model need not align its training set again.
        self.hits_ = self._best_hits(self.sequences_, search)
        return self

    def _best_hits(self, sequences: list[str], searcher: Any) -> Array:
        """The training rows that each sequence is traced along, padded with -1."""
        scores = searcher(sequences, self.sequences_, self.prefilter_)
        residues = sum(map(len, self.sequences_))
        out = np.full((len(sequences), min(self.hits, len(self.sequences_))), -1, np.int32)
        for row, sequence in enumerate(sequences):
            span = slice(*scores.indptr[row : row + 2])
            order = np.argsort(-scores.data[span], kind="stable")[: self.hits]
            needed = GAPPED.needed(len(sequence), residues, self.evalue)
            found = zip(scores.indices[span][order], scores.data[span][order], strict=True)
            kept = [j for j, score in found if score >= needed or self.sequences_[j] == sequence]
            out[row, : len(kept)] = kept
        return out

    def _hits(self, X: Points, index: Array | None) -> Array:
        return self._best_hits(list(X), search_new) if index is None else self.hits_[index]

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        hits = self._hits(X, index)
        starts = np.cumsum([0, *map(len, self.sequences_)])
        rows = []
        with progress_bar("Tracing") as report:
            for span in spans(len(X), 256):
                chosen = [row[row >= 0] for row in hits[span]]
                pairs = zip(X[span], chosen, strict=True)
                traces = iter(_traces([(x, self.sequences_[j]) for x, row in pairs for j in row]))
                for row in chosen:
                    keys = [starts[j] * WALL + next(traces) for j in row]
                    rows.append(np.concatenate([np.zeros(0, np.int64), *keys]))
                report(span.stop / len(X), "")
        sizes = np.array([len(row) for row in rows], np.int64)
        values = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
        return KeyedRows.of(np.cumsum([0, *sizes]), np.concatenate(rows), values)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return queries.products(references, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return (self._hits(X, index)[:, 0] >= 0).astype(np.float64)


def _traces(pairs: list[tuple[str, str]]) -> list[Array]:
    """For each (protein, reference), the keys `position in the reference * WALL + letter`."""
    shelf = Shelf("trace 1")
    keys = [digest(" ".join(pair)) for pair in pairs]
    known = shelf.get(keys)
    missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
    computed = parallel_map(_facing, list(missing.values()), usable_cores())
    fresh = dict(zip(missing, computed, strict=True))
    if fresh:
        shelf.put(fresh)
    known.update(fresh)
    letters = (np.frombuffer(known[key], np.uint8) for key in keys)
    return [np.flatnonzero(row < WALL) * WALL + row[row < WALL] for row in letters]


def _facing(pair: tuple[str, str]) -> bytes:
    """The protein's letter at each residue of the reference, or a wall."""
    protein, reference = pair
    if protein == reference:
        return encode(protein).tobytes()
    paired = aligned_pairs(protein, reference)[1]
    out = np.full(len(reference), WALL, np.uint8)
    out[paired[:, 1]] = encode(protein)[paired[:, 0]]
    return out.tobytes()
