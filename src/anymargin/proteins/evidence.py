"""What an alignment of a query with a training protein looks like, in BLAST's terms."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from anymargin.kernels.sequences.residues import check_proteins
from anymargin.kernels.sequences.scoring import GAPPED, encode
from anymargin.kernels.sequences.traceback import aligned_pairs


@dataclass(frozen=True)
class Hit:
    """The best local alignment of two proteins.

    Attributes
    ----------
    score : int
        By BLOSUM62, with gaps of 11 + 1 per residue.
    identity : float
        The share of the alignment's columns, gaps included, that pair equal residues.
    evalue : float
        How many alignments this good chance would give. It has none of BLAST's corrections for
        edges and composition, so it is too small for two proteins with the same strong bias.
    query_coverage, target_coverage : float
        The share of each protein that lies between the alignment's ends.
    """

    score: int
    identity: float
    evalue: float
    query_coverage: float
    target_coverage: float

    def __str__(self) -> str:
        return (
            f"identity {self.identity:.0%}, E-value {self.evalue:.2g}, query coverage "
            f"{self.query_coverage:.0%}, target coverage {self.target_coverage:.0%}"
        )


def align(query: str, target: str, residues: int | None = None) -> Hit:
    """Align two proteins. The E-value is for a search of `residues`, by default the target's."""
    query, target = check_proteins([query, target], ["query", "target"])
    score, pairs = aligned_pairs(query, target)
    evalue = GAPPED.evalue(score, len(query), residues or len(target))
    if not len(pairs):
        return Hit(0, 0.0, evalue, 0.0, 0.0)
    across, down = (pairs[-1] - pairs[0] + 1).tolist()
    equal = int(np.sum(encode(query)[pairs[:, 0]] == encode(target)[pairs[:, 1]]))
    identity = equal / (across + down - len(pairs))
    return Hit(score, identity, evalue, across / len(query), down / len(target))


def describe_hits(query: str, targets: Sequence[str], residues: int | None = None) -> list[str]:
    """One line on the query's alignment with each target; empty lines without the extra `bio`."""
    if importlib.util.find_spec("pyopal") is None:
        return [""] * len(targets)
    return [str(align(query, target, residues)) for target in targets]
