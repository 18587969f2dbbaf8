"""What the commands do for proteins: the background class, EC spelling and named errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from anymargin._runtime.points import object_array
from anymargin.cli.messages import say
from anymargin.cli.rows import row_names
from anymargin.io.dataset import Dataset
from anymargin.io.labels import spell
from anymargin.io.layout import Layout, stack_inputs
from anymargin.io.problems import DataError
from anymargin.io.reading import read
from anymargin.proteins import check_proteins, spell_ec
from anymargin.proteins.ec import BACKGROUND

_ASSUMES_ENZYME = (
    "The model has seen only enzymes, so its confidence assumes that a protein is one. "
    "To learn 'not an enzyme' as an answer, fit with --background FASTA or with the label 'none'."
)


def sequence_column(layout: Layout) -> str | None:
    """The input column, if there is just one and it holds sequences."""
    return next(iter(layout.columns)) if list(layout.columns.values()) == ["sequence"] else None


def is_enzyme_data(layout: Layout) -> bool:
    """Whether the data is proteins with EC numbers."""
    return sequence_column(layout) is not None and bool(layout.target and layout.target.enzymes)


def note_assumption(layout: Layout, labels: dict[str, int]) -> None:
    """Say so if a model of enzymes has learnt no other answer."""
    if is_enzyme_data(layout) and BACKGROUND not in labels:
        say(f"note: {_ASSUMES_ENZYME}")


def sequences_of(data: Dataset) -> list[str]:
    """The only input column's sequences."""
    return [cell if isinstance(cell, str) else "" for cell in data.X[sequence_column(data.layout)]]


def check_sequences(data: Dataset, path: str, start: int = 0) -> None:
    """Refuse an empty record or DNA by the record's own name, which a kernel would not know."""
    try:
        check_proteins(sequences_of(data), row_names(data, start))
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None


def with_background(data: Dataset, path: str) -> Dataset:
    """The data followed by the sequences of a FASTA file, labelled "none"."""
    target = data.layout.target
    if sequence_column(data.layout) is None or target is None or target.task == "regression":
        raise ValueError(
            "--background is for labels learnt from one column of sequences. "
            "Leave it out, or --drop the other columns."
        )
    extra = read(path, like=replace(data.layout, target=None))
    if target.enzymes:
        check_sequences(extra, path)
    label: Any = (BACKGROUND,) if target.tuples else BACKGROUND
    several = type(data.y[0]) is set
    y = object_array([{label} if several else label for _ in range(len(extra))])
    own_groups = object_array([f"{path}:{row}" for row in range(len(extra))])
    return replace(
        data,
        X=stack_inputs([data.X, extra.X]),
        y=np.concatenate([data.y, y]),
        ids=object_array([*row_names(data), *row_names(extra, len(data))]),
        groups=None if data.groups is None else np.concatenate([data.groups, own_groups]),
    )


def spell_label(label: Any, layout: Layout) -> str:
    """A prediction as the training file would have it; a partial EC number gets its dashes."""
    target = layout.target
    if target is not None and target.enzymes and label:
        label = set(map(spell_ec, label)) if isinstance(label, set) else spell_ec(label)
    return spell(label, target.separator if target else None)
