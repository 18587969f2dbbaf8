"""Enzyme numbers, the default models for sequences, and the alignments behind a call."""

from anymargin.kernels.sequences.residues import RecordError, alphabet, check_proteins
from anymargin.proteins.ec import ASSUMES_ENZYME, ec_path, is_ec_numbers, spell_ec
from anymargin.proteins.evidence import Hit, align, describe_hits
from anymargin.proteins.recipes import Recipe, recipe

__all__ = [
    "ASSUMES_ENZYME",
    "Hit",
    "Recipe",
    "RecordError",
    "align",
    "alphabet",
    "check_proteins",
    "describe_hits",
    "ec_path",
    "is_ec_numbers",
    "recipe",
    "spell_ec",
]
