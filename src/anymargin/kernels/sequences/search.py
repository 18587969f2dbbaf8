"""Smith-Waterman scores of all pairs that pass a prefilter and could mean homology."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.threads import parallel_map, usable_cores
from anymargin._runtime.types import Array, Matrix
from anymargin.kernels.sequences.blocks import pair_scores
from anymargin.kernels.sequences.diagonals import CEILING, best_diagonals
from anymargin.kernels.sequences.scoring import (
    CHANCE,
    GAP_EXTEND,
    GAP_OPEN,
    GAPPED,
    UNGAPPED,
    opal,
    self_score,
)
from anymargin.kernels.sequences.seeds import seeded_diagonals

#: Each prefilter, and how often an unrelated pair may be expected to pass it.
PREFILTERS = {"diagonals": (best_diagonals, 0.05), "seeds": (seeded_diagonals, 0.01)}
#: The cost of "diagonals" grows with the square of this: five core-minutes.
SENSITIVE_RESIDUES = 6_000_000
#: In a cascade, a hit with this E-value ends the search.
_STRONG = 1e-10


def choose_prefilter(prefilter: str | None, sequences: Sequence[str]) -> str | None:
    """Check a kernel's `prefilter`, and resolve "auto" for this training set."""
    one_of(prefilter, "prefilter", ("auto", *PREFILTERS, "cascade", None))
    if prefilter != "auto":
        return prefilter
    return "diagonals" if sum(map(len, sequences)) <= SENSITIVE_RESIDUES else "cascade"


def search(queries: Sequence[str], references: Sequence[str], prefilter: str | None) -> Matrix:
    """Raw local-alignment scores of checked proteins, as a CSR array, queries by references."""
    prefilter = "seeds" if prefilter == "cascade" else prefilter
    databases: dict[str, Any] = {}
    scorer = functools.partial(_score_block, prefilter, databases)
    return pair_scores(queries, references, scorer, f"1 {prefilter}")


def search_new(queries: Sequence[str], references: Sequence[str], prefilter: str | None) -> Matrix:
    """As `search`, for queries outside the training set, to which a cascade gives a second try."""
    scores = search(queries, references, prefilter)
    if prefilter != "cascade":
        return scores
    strong = GAPPED.needed([len(query) for query in queries], sum(map(len, references)), _STRONG)
    weak = np.flatnonzero(scores.max(axis=1).toarray().ravel() < strong)
    if not weak.size:
        return scores
    again = search([queries[row] for row in weak.tolist()], references, "diagonals")
    order = np.arange(len(queries))
    order[weak] = len(queries) + np.arange(len(weak))
    return sp.vstack([scores, again], format="csr")[order]


def _score_block(
    prefilter: str | None, databases: dict[str, Any], queries: list[str], references: list[str]
) -> Array:
    # Opal charges its opening cost for a gap's first residue.
    aligner = opal().Aligner("BLOSUM62", gap_open=GAP_OPEN + GAP_EXTEND, gap_extend=GAP_EXTEND)
    if databases.get("references") != references:
        databases.update(references=references, encoded=opal().Database(references))
    lengths = np.fromiter(map(len, references), np.int64)
    rows = {query: row for row, query in enumerate(queries)}
    twins = np.array([rows.get(reference, len(queries)) for reference in references])
    screen, passing = PREFILTERS[prefilter] if prefilter else (None, 0.0)
    ungapped = None if screen is None else screen(queries, references, usable_cores())

    def align(row: int) -> Array:
        size = np.array(len(queries[row]))
        # If this query is also a reference, the queries before it have been aligned with it.
        itself = np.flatnonzero(twins == row)
        wanted = twins > (row if itself.size else -1)
        if ungapped is not None:
            wanted &= ungapped[row] >= np.minimum(UNGAPPED.needed(size, lengths, passing), CEILING)
        # Longest first, so that the vector's lanes finish together.
        chosen = np.flatnonzero(wanted)
        chosen = chosen[np.argsort(-lengths[chosen])]
        scores = _smith_waterman(aligner, queries[row], databases["encoded"], chosen)
        kept = scores >= np.maximum(GAPPED.needed(size, lengths[chosen], CHANCE), 1)
        columns = np.concatenate([chosen[kept], itself])
        values = np.concatenate([scores[kept], np.full(len(itself), self_score(queries[row]))])
        return np.array([np.full(len(columns), row), columns, values], dtype=np.int32)

    return np.hstack(parallel_map(align, range(len(queries)), usable_cores()))


def _smith_waterman(aligner: Any, query: str, database: Any, chosen: Array) -> Array:
    if not chosen.size:
        return np.zeros(0, np.int64)
    results = aligner.align(query, database.extract(chosen.tolist()), overflow="simple")
    return np.fromiter((result.score for result in results), np.int64, len(chosen))
