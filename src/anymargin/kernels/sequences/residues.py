"""Reading biological sequences: what is noise, which alphabet is meant, and what is refused."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
#: Asx, Glx and "any" have scores of their own in BLOSUM62.
LETTERS = AMINO_ACIDS + "BZX"

_NOISE = re.compile(r"[\s.\-]+")
_NOT_A_LETTER = re.compile(r"[^A-Z]")
# Selenocysteine and pyrrolysine count as their parents. J (I or L) and an inner stop are unknown.
_RARE = str.maketrans("UOJ*", "CKXX")
_NUCLEOTIDES = "ACGTUN"


class RecordError(ValueError):
    """A fault in one sequence. A caller that knows the records' names can use `row` to add one."""

    def __init__(self, row: int, problem: str, name: str | None = None) -> None:
        super().__init__(row, problem, name)
        self.row, self.problem, self.name = row, problem, name

    def __str__(self) -> str:
        record = f"The sequence in row {self.row}" if self.name is None else f"Record {self.name!r}"
        return f"{record} {self.problem}"


def as_text(item: Any, row: int, name: str | None = None) -> str:
    """One sample as a string."""
    if isinstance(item, str):
        return str(item)
    if isinstance(item, bytes):
        return item.decode("latin-1")
    if type(item).__module__ == "Bio.Seq":
        return str(item)
    raise RecordError(row, f"is not a string, but {item!r:.40}. Remove it or fill it in.", name)


def tidy(sequence: str) -> str:
    """Upper case, without white space, alignment gaps or a final stop."""
    return (sequence if sequence.isalpha() else _NOISE.sub("", sequence)).upper().rstrip("*")


def is_dna(sequence: str) -> bool:
    """Whether a tidy sequence is nucleotides. A short peptide or a plain repeat is not."""
    counts = [sequence.count(letter) for letter in _NUCLEOTIDES]
    varied = sum(count > 0 for count in counts[:5]) >= 3
    return len(sequence) >= 10 and varied and sum(counts) >= 0.95 * len(sequence)


def check_proteins(items: Iterable[Any], names: Sequence[str] | None = None) -> Array:
    """Tidy sequences over `LETTERS`, or an error that names the first record that is no protein."""
    out = []
    for row, item in enumerate(items):
        name = None if names is None else str(names[row])
        sequence = tidy(as_text(item, row, name))
        if not sequence:
            raise RecordError(row, "is empty. Remove it, or give its residues.", name)
        if is_dna(sequence):
            problem = f"looks like DNA or RNA ({sequence[:12]}...), but a protein is needed."
            raise RecordError(row, f"{problem} Translate it first.", name)
        sequence = sequence.translate(_RARE)
        if stray := _NOT_A_LETTER.search(sequence):
            problem = f"has {stray[0]!r} at residue {stray.start() + 1}, which is no amino acid."
            raise RecordError(row, problem, name)
        out.append(sequence)
    return object_array(out)


def alphabet(items: Iterable[Any]) -> str:
    """What most of these strings are: "protein", "dna" or "text"."""
    strings = [item for item in items if isinstance(item, str) and item.strip()]
    strings = strings[:: len(strings) // 1000 + 1]
    # Words are short: spaces in a sequence come only between blocks of ten or more letters.
    runs = [run for string in strings for run in string.split()[:-1]]
    if not strings or (runs and np.median([len(run) for run in runs]) < 10):
        return "text"
    tidied = [tidy(string) for string in strings]
    joined = "".join(tidied)
    if not joined:
        return "text"
    if np.mean([is_dna(sequence) for sequence in tidied]) > 0.5:
        return "dna"
    standard = sum(joined.count(letter) for letter in AMINO_ACIDS + "X") / len(joined)
    long_enough = np.median([len(sequence) for sequence in tidied]) >= 8
    return "protein" if standard >= 0.97 and long_enough and len(set(joined)) >= 10 else "text"
