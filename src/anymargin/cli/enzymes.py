"""What the commands do for proteins: the background class, EC spelling and named errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from anymargin.io.dataset import Dataset, read
from anymargin.io.labels import spell
from anymargin.io.layout import Layout, stack_inputs
from anymargin.io.problems import DataError
from anymargin.io.rows import object_column
from anymargin.proteins import check_proteins, spell_ec
from anymargin.proteins.ec import BACKGROUND


def sequence_column(layout: Layout) -> str | None:
    """The input column, if there is just one and it holds sequences."""
    return next(iter(layout.columns)) if list(layout.columns.values()) == ["sequence"] else None


def is_enzyme_data(layout: Layout) -> bool:
    """Whether the data is proteins with EC numbers."""
    return sequence_column(layout) is not None and bool(layout.target and layout.target.enzymes)


def sequences_of(data: Dataset) -> list[str]:
    """The only input column's sequences."""
    return [cell if isinstance(cell, str) else "" for cell in data.X[sequence_column(data.layout)]]


def check_sequences(data: Dataset, path: str, start: int = 0) -> None:
    """Refuse an empty record or DNA by the record's own name, which a kernel would not know."""
    numbers = range(start + 1, start + len(data) + 1)
    row_names = list(map(str, numbers if data.ids is None else data.ids))
    try:
        check_proteins(sequences_of(data), row_names)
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
    y = object_column([{label} if several else label for _ in range(len(extra))])
    numbers = (np.arange(len(data) + len(extra)) + 1).astype(str).astype(object)
    ids = [
        numbers[: len(data)] if data.ids is None else data.ids,
        numbers[len(data) :] if extra.ids is None else extra.ids,
    ]
    own_groups = object_column([f"{path}:{row}" for row in range(len(extra))])
    return replace(
        data,
        X=stack_inputs([data.X, extra.X]),
        y=np.concatenate([data.y, y]),
        ids=np.concatenate(ids),
        groups=None if data.groups is None else np.concatenate([data.groups, own_groups]),
    )


def spell_label(label: Any, layout: Layout) -> str:
    """A prediction as the training file would have it; a partial EC number gets its dashes."""
    target = layout.target
    if target is not None and target.enzymes and label:
        label = set(map(spell_ec, label)) if isinstance(label, set) else spell_ec(label)
    return spell(label, target.separator if target else None)
