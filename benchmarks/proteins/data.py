"""The data sets, and how answers are marked. Nothing here uses the library under test."""

import functools
import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

RESULTS = Path(__file__).parents[1] / "results" / "proteins"
REMOTE_TESTS = ("remote_test", "new392", "price149", "care30")


class Proteins(NamedTuple):
    sequences: list
    #: For each protein, its labels in the file's order.
    labels: list

    @property
    def y(self):
        return [set(labels) for labels in self.labels]


def source(name):
    if "ANYMARGIN_DATA" not in os.environ:
        raise SystemExit("Set ANYMARGIN_DATA to the folder that holds enzymes/.")
    folder = Path(os.environ["ANYMARGIN_DATA"], "enzymes")
    paths = list(folder.glob(f"{name}.*"))
    if len(paths) != 1:
        raise SystemExit(f"Expected one file {name}.* in {folder}; docs/data.md gives the layout.")
    return paths[0]


@functools.cache
def load(*names):
    """These sets, one after another."""
    sequences, labels = [], []
    for path in map(source, names):
        if ".tsv" in path.name:
            table = pd.read_csv(path, sep="\t")
            sequences += list(table["Sequence"])
            labels += [cell.replace(" ", "").split(";") for cell in table["EC number"]]
            continue
        for record in gzip.decompress(path.read_bytes()).decode()[1:].split("\n>"):
            header, *lines = record.splitlines()
            sequences.append("".join(lines))
            labels.append(header.split()[1:2] or ["none"])
    return Proteins(sequences, labels)


def write_fasta(path, sequences):
    """With row numbers as identifiers."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f">{row}\n{sequence}\n" for row, sequence in enumerate(sequences)))
    return path


def levels(answer):
    """The names along an answer's path; none for no answer."""
    if isinstance(answer, set | frozenset):
        (answer,) = answer or [None]
    return tuple(name for name in answer.split(".") if name != "-") if answer else ()


def nodes(*labels):
    return {path[:depth] for path in map(levels, labels) for depth in range(1, len(path) + 1)}


def right(answers, labels, depth=None):
    """Whether each answer agrees with a true label down to `depth`, by default its own."""
    paths = [levels(answer) for answer in answers]
    return np.array(
        [
            len(path) >= (depth or 1) and path[:depth] in nodes(*truth)
            for path, truth in zip(paths, labels, strict=True)
        ]
    )


def micro_f1(answers, labels):
    pairs = [(nodes(answer), nodes(*truth)) for answer, truth in zip(answers, labels, strict=True)]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def show(title, rows):
    """Print a list of dicts as a Markdown table."""
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [[f"{v:.1f}" if isinstance(v, float) else str(v) for v in r.values()] for r in rows]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
