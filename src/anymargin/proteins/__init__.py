"""Enzyme numbers, the default models for sequences, and the alignments behind a call."""

from anymargin.kernels.sequences.residues import RecordError, alphabet, check_proteins
from anymargin.proteins.ec import ec_path, spell_ec
from anymargin.proteins.evidence import Hit, align
from anymargin.proteins.recipes import Recipe, recipe

__all__ = [
    "Hit",
    "Recipe",
    "RecordError",
    "align",
    "alphabet",
    "check_proteins",
    "ec_path",
    "recipe",
    "spell_ec",
]
