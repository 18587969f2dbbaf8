"""The local-alignment kernel."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.precomputed import Lookup
from anymargin.kernels.sequences.scoring import opal
from anymargin.kernels.sequences.search import choose_prefilter, search, search_new
from anymargin.kernels.sequences.similarity import repaired, similarities
from anymargin.kernels.sequences.strings import ProteinKernel


@storable
class Alignment(ProteinKernel):
    """Normalised Smith-Waterman scores of proteins. Needs the extra `bio`.

    k(x, z) = max(0, S(x, z) - S0) / sqrt((S(x, x) + 300) (S(z, z) + 300)), and 1 for equal
    sequences. S uses BLOSUM62 and gaps of 11 + 1 per residue. S0 is the score that one in fifty
    unrelated pairs of these lengths reaches, which corrects for length and keeps the kernel sparse.
    The 300, worth about 60 residues, damps chance matches between short peptides.

    Parameters
    ----------
    prefilter : {"auto", "diagonals", "seeds", "cascade", None}
        Which pairs are aligned. "diagonals": those with a good ungapped score. "seeds": those
        where such a score is found from two short matches, which is faster and misses remote
        homologues. "cascade": "seeds", then "diagonals" for new proteins without a strong hit.
        "auto" is "diagonals" up to six million training residues, then "cascade". None: all.
    repair : bool
        Alignment scores need not be positive semidefinite. If the training matrix is not, add to
        its diagonal just enough to make it so.

    Notes
    -----
    Scores are kept on disk under the sequences' contents, so no pair is aligned twice.
    """

    def __init__(self, prefilter: str | None = "auto", repair: bool = True) -> None:
        self.prefilter = prefilter
        self.repair = repair

    @property
    def definite(self) -> bool:
        return bool(self.repair)

    def fit(self, X: Points) -> Self:
        one_of(self.repair, "repair", (True, False))
        opal()
        self.sequences_ = list(X)
        self.prefilter_ = choose_prefilter(self.prefilter, self.sequences_)
        self.__dict__.pop("_gram", None)
        return self

    @cached_property
    def _gram(self) -> Matrix:
        known = self.sequences_
        gram = similarities(search(known, known, self.prefilter_), known, known)
        return sp.csr_array(repaired(gram)) if self.repair else gram

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        if index is not None:
            return Lookup(self._gram, index)
        scores = search_new(list(X), self.sequences_, self.prefilter_)
        return Lookup(similarities(scores, X, self.sequences_), np.arange(len(X)))

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return index

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return queries.tile(references, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(len(X)) if index is None else self._gram.diagonal()[index]

    def sparse_gram(self, index: Array) -> Matrix | None:
        return self._gram[index][:, index]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_gram"}
