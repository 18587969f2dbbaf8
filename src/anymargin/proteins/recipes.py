"""The model that suits a set of sequences, given the extras that are installed."""

import importlib.util
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from anymargin.kernels import Kernel, Spectrum, parse_kernel
from anymargin.kernels.sequences.embedding import DEFAULT_MODEL, best_device, load_encoder
from anymargin.kernels.sequences.residues import alphabet
from anymargin.kernels.sequences.search import SENSITIVE_RESIDUES, choose_prefilter

_EXTRAS = {"bio": ("pyopal",), "plm": ("torch", "transformers")}
#: What two cores embed in about a quarter of an hour.
_EMBEDDED_ON_CPU = 6_000_000
_PEPTIDE = 40
# Protein kernels are nearly diagonal, so a model is close to a vote, and C hardly matters.
_VOTE: dict[str, Any] = {"method": "mmr", "C": 1.0, "depth_weight": 2.0}
_ADD_BIO = "pip install 'anymargin[bio]' adds alignments, which find far more remote homologues"
_ADD_PLM = "pip install 'anymargin[plm]' adds a protein language model, for some points of accuracy"


@dataclass(frozen=True)
class Recipe:
    """Settings for an estimator. None leaves one to the estimator's own rule.

    Attributes
    ----------
    kernel, method, C, depth_weight
        As the estimators take them.
    search : dict
        Values of estimator parameters that are worth trying.
    note : str
        Which recipe this is, and what an extra would add.
    """

    kernel: Kernel
    note: str
    method: str | None = None
    C: float | None = None
    depth_weight: float | None = None
    search: dict[str, list[Any]] = field(default_factory=dict)


def recipe(sequences: Iterable[Any], kernel: Kernel | None = None) -> Recipe:
    """The best settings for these training strings that the installed extras allow.

    Given a `kernel`, it keeps that and advises on the rest.
    The variable `ANYMARGIN_EXTRAS`, such as "bio" or "none", limits the extras that are used.
    """
    strings = [sequence for sequence in sequences if isinstance(sequence, str)]
    kind = alphabet(strings)
    peptides = 2 * sum(len(string) < _PEPTIDE for string in strings) > len(strings)
    if kernel is not None:
        given = Recipe(kernel, "")
        return replace(given, **_VOTE) if kind == "protein" and not peptides else given
    if kind == "dna":
        return _spectra("DNA", [(3, 6), (1, 3), (6, 8)])
    if kind == "text":
        return _spectra("Strings", [(1, 3), (3, 5)])
    if peptides:
        return _spectra("Peptides, too short to align", [(1, 3), (1, 2), (3, 4)])
    return _for_proteins(strings)


def hits_recipe() -> Recipe:
    """The settings for the similarities that `anymargin.io.read_hits` gives."""
    return _voting("precomputed**6", ["the similarities come from the hits"])


def _spectra(what: str, ranges: list[tuple[int, int]]) -> Recipe:
    note = f"{what}: normalised counts of substrings."
    return Recipe(Spectrum(ranges[0]).normalized(), note, search={"kernel__kernel__k": [*ranges]})


def _for_proteins(sequences: list[str]) -> Recipe:
    # Set here, so that the folds of a set near the limit are searched as the whole of it is.
    alignment = f"alignment({choose_prefilter('auto', sequences)})"
    residues = sum(map(len, sequences))
    obstacle = _language_model_obstacle(residues)
    if _has("bio") and obstacle is None:
        return _voting(f"({alignment} + 0.015)**8 * esm(gamma=10, whiten=homologues)", [])
    if _has("bio"):
        return _voting(f"{alignment}**6", [obstacle])
    # Gapped 6-mers find more than 5-mers do, and take three times the memory.
    counts = "gappy(3, 2)" if residues <= SENSITIVE_RESIDUES else "spectrum(5)"
    if obstacle is None:
        return _voting(f"({counts}.normalized() + 0.003)**4 * esm", [_ADD_BIO])
    return _voting(f"{counts}.normalized()**2", [_ADD_BIO, obstacle])


def _voting(expression: str, remarks: list[Any]) -> Recipe:
    note = "".join([f"Proteins: kernel {expression}", *(f"; {remark}" for remark in remarks), "."])
    return Recipe(parse_kernel(expression), note, **_VOTE)


def _has(extra: str) -> bool:
    allowed = os.environ.get("ANYMARGIN_EXTRAS")
    if allowed is not None and extra not in allowed.replace(",", " ").split():
        return False
    return all(importlib.util.find_spec(module) is not None for module in _EXTRAS[extra])


def _language_model_obstacle(residues: int) -> str | None:
    """Why the language model is left out, or None if it can be used."""
    if not _has("plm"):
        return _ADD_PLM
    try:
        if residues > _EMBEDDED_ON_CPU and best_device() == "cpu":
            return (
                f"the language model is left out, as {residues / 1e6:.0f} million residues are "
                "slow without a GPU (ask for it with the kernel 'esm')"
            )
        load_encoder(DEFAULT_MODEL, "auto", "auto")
    except (ImportError, ValueError) as error:
        return f"the language model is left out. {str(error).rstrip('.')}"
    return None
