"""Tabular hits from BLAST, DIAMOND or MMseqs2 as a sparse similarity matrix."""

import math
import os
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.types import Matrix, PathLike
from anymargin._runtime.wording import shown
from anymargin.io.problems import DataError
from anymargin.io.streams import display_name, open_bytes, text_lines
from anymargin.kernels.sequences.residues import check_proteins
from anymargin.kernels.sequences.scoring import GAPPED
from anymargin.kernels.sequences.similarity import repaired, similarities

_COLUMNS = 12


def read_hits(
    path: PathLike,
    queries: Mapping[str, str],
    references: Mapping[str, str] | None = None,
) -> Matrix:
    """Hits as similarities on the scale of `Alignment`, for the kernel `Precomputed`.

    Parameters
    ----------
    path : str or path
        The twelve standard columns (`-outfmt 6` or 7, `.m8`), packed or not. Further columns are
        ignored, and a pair with several hits keeps its best.
    queries, references : dict
        Protein sequences by identifier, in the order of the rows and of the columns. Leave out
        `references` for a search of the training set against itself: the result then takes the
        better of the two directions, and is made positive semidefinite as by `Alignment`.

    Returns
    -------
    scipy.sparse.csr_array of shape (len(queries), len(references))
    """
    sides = (queries, queries if references is None else references)
    rows, columns = (list(check_proteins(side.values(), list(side))) for side in sides)
    best: dict[tuple[int, int], float] = {}
    if references is None:
        twins: dict[str, list[int]] = {}
        for row, sequence in enumerate(rows):
            twins.setdefault(sequence, []).append(row)
        best = {(i, j): 1.0 for group in twins.values() for i in group for j in group}
    for row, column, bits in _hits(os.fspath(path), *map(_numbers, sides)):
        score = (bits * math.log(2) + math.log(GAPPED.K)) / GAPPED.rate
        best[row, column] = max(score, best.get((row, column), 0.0))
    pairs = np.array(list(best), np.int64).reshape(-1, 2).T
    scores = sp.csr_array((list(best.values()), tuple(pairs)), shape=(len(rows), len(columns)))
    if references is not None:
        return similarities(scores, rows, columns)
    return repaired(similarities(scores.maximum(scores.T).tocsr(), rows, columns))


def _numbers(side: Mapping[str, str]) -> dict[str, int]:
    """Positions by identifier, and by accession, to which MMseqs2 shortens `sp|P12345|NAME`."""
    names = [str(name) for name in side]
    numbers = {name.split("|")[1]: k for k, name in enumerate(names) if name.count("|") == 2}
    return numbers | {name: k for k, name in enumerate(names)}


def _hits(
    path: str, rows: dict[str, int], columns: dict[str, int]
) -> Iterator[tuple[int, int, float]]:
    name = display_name(path)
    with open_bytes(path) as stream:
        for number, line in enumerate(text_lines(stream, name), 1):
            if not line.strip() or line.startswith("#"):
                continue
            place, cells = f"{name}, line {number}", line.rstrip("\n").split("\t")
            if len(cells) < _COLUMNS:
                raise DataError(
                    f"{place}: has {len(cells)} tab-separated column(s), not {_COLUMNS}. "
                    "Search again with the standard tabular output (BLAST: -outfmt 6)."
                )
            if number == 1 and cells[0] in ("query", "qseqid") and cells[0] not in rows:
                continue
            row = _position(cells[0], rows, place, "queries")
            yield row, _position(cells[1], columns, place, "references"), _bits(cells[11], place)


def _position(identifier: str, numbers: dict[str, int], place: str, side: str) -> int:
    if identifier in numbers:
        return numbers[identifier]
    if identifier.count("|") == 2 and identifier.split("|")[1] in numbers:
        return numbers[identifier.split("|")[1]]
    raise DataError(
        f"{place}: {shown(identifier)} is not among the {side}. Give the sequences that were "
        "searched, under the first word of their FASTA headers."
    )


def _bits(cell: str, place: str) -> float:
    try:
        if 0 <= float(cell) < math.inf:
            return float(cell)
    except ValueError:
        pass
    raise DataError(f"{place}: column 12 should be a bit score, but is {shown(cell)}.")
