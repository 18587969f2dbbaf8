"""The option `--hits`: another program's alignments in the place of our own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from anymargin._runtime.types import Matrix
from anymargin._runtime.wording import shown
from anymargin.cli.enzymes import sequence_column, sequences_of
from anymargin.io.dataset import Dataset
from anymargin.io.hits import read_hits


def with_training_hits(data: Dataset, path: str | None) -> Dataset:
    """The data, with the similarities between its proteins as X if there is a file of hits."""
    if path is None:
        return data
    proteins, rows = _named(*_records([data]))
    return replace(data, X=read_hits(path, proteins)[rows][:, rows])


def new_hits(parts: Sequence[Dataset], path: str, source: dict[str, Any]) -> Matrix:
    """The similarities of the proteins of all parts to a model's training proteins."""
    queries, rows = _named(*_records(parts))
    references, columns = _named(source["ids"], source["proteins"])
    return read_hits(path, queries, references)[rows][:, columns]


def check_hits(path: str | None, source: dict[str, Any]) -> None:
    """Refuse hits for a model that was trained without, and the reverse."""
    if source.get("hits") and path is None:
        raise ValueError("The model was trained with --hits, so these proteins need --hits too.")
    if path is not None and not source.get("hits"):
        raise ValueError("The model was trained without --hits. Leave it out.")


def _records(parts: Sequence[Dataset]) -> tuple[list[str], list[str]]:
    ids, sequences = [], []
    for part in parts:
        if part.ids is None or sequence_column(part.layout) is None:
            raise ValueError(
                "--hits needs the proteins that were searched: one column of sequences, and the "
                "identifiers that the hits use. Give a FASTA file, or check --id and --drop."
            )
        ids += part.ids.tolist()
        sequences += sequences_of(part)
    return ids, sequences


def _named(ids: list[str], sequences: list[str]) -> tuple[dict[str, str], list[int]]:
    """The distinct proteins by identifier, and which of them each row is."""
    proteins: dict[str, str] = {}
    for name, sequence in zip(ids, sequences, strict=True):
        if proteins.setdefault(name, sequence) != sequence:
            raise ValueError(
                f"Two different proteins are called {shown(name)}, so --hits cannot tell them "
                "apart. Rename one, and search again."
            )
    places = {name: place for place, name in enumerate(proteins)}
    return proteins, [places[name] for name in ids]
