"""The options that several commands share, each declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

from anymargin.cli.messages import plain_messages


def option(panel: str | None, flags: str, metavar: str | None, help: str) -> Any:
    """An option listed under `panel`, whose default the help does not repeat."""
    return Option(
        *flags.split(), metavar=metavar or "", help=help, rich_help_panel=panel, show_default=False
    )


def _file(flags: str, metavar: str, help: str) -> Any:
    return option("Reading the file (worked out if not given)", flags, metavar, help)


def _data(flags: str, metavar: str | None, help: str) -> Any:
    return option("What to learn", flags, metavar, help)


def _model(flags: str, metavar: str | None, help: str) -> Any:
    return option("The model (tuned if not given)", flags, metavar, help)


Text = str | None
Texts = list[str] | None


@dataclass(frozen=True)
class Reading:
    """How to read a file: the keywords of `anymargin.io.read`."""

    format: Annotated[
        Text,
        _file(
            "--format", "NAME", "csv, xlsx, parquet, jsonl, libsvm, arff, fasta, npy or archive."
        ),
    ] = None
    encoding: Annotated[Text, _file("--encoding", "NAME", "Such as utf-8 or shift_jis.")] = None
    delimiter: Annotated[Text, _file("--delimiter", "CHAR", "Between cells, or 'tab'.")] = None
    decimal: Annotated[Text, _file("--decimal", "MARK", "The decimal mark: '.' or ','.")] = None
    header: Annotated[int | None, _file("--header", "LINE", "The header's line; 0 for none.")] = (
        None
    )
    sheet: Annotated[Text, _file("--sheet", "NAME", "The sheet of a workbook.")] = None

    def keywords(self, part: str) -> dict[str, Any]:
        """For `read`; `part` is taken from a folder of documents split into train and test."""
        return {**asdict(self), "part": part}


@dataclass(frozen=True)
class Roles:
    """What the columns mean."""

    target: Annotated[
        Texts,
        _data("--target", "COL", "The column to predict. Repeat it, or write 'y*' or 'a..b'."),
    ] = None
    drop: Annotated[Texts, _data("--drop", "COL", "A column to leave out. Repeatable.")] = None
    task: Annotated[
        str, _data("--task", "TASK", "auto, class, labels, hierarchy or regression.")
    ] = "auto"
    separator: Annotated[
        Text,
        _data(
            "--separator",
            "S",
            "Between the names of a path (or, with --task labels, between labels).",
        ),
    ] = None
    hierarchy: Annotated[
        Text, _data("--hierarchy", "FILE", "The taxonomy: an edge list, a list of paths or OBO.")
    ] = None
    column: Annotated[
        Texts, _data("--column", "COL=KIND", "numeric, categorical, text, sequence, id or ignore.")
    ] = None
    id: Annotated[Text, _data("--id", "COL", "The column that names the rows.")] = None
    group: Annotated[
        Text, _data("--group", "COL", "Rows with the same value stay together in every fold.")
    ] = None
    labels: Annotated[
        Text, _data("--labels", "FILE", "The target, row for row, if DATA is a bare matrix.")
    ] = None
    background: Annotated[
        Text, _data("--background", "FASTA", "Proteins that are not enzymes, learnt as 'none'.")
    ] = None
    hits: Annotated[
        Text, _data("--hits", "FILE", "BLAST, DIAMOND or MMseqs2 hits among the proteins.")
    ] = None
    skip_unlabelled: Annotated[
        bool, _data("--skip-unlabelled", None, "Leave out rows without a target.")
    ] = False


@dataclass(frozen=True)
class Settings:
    """How to train."""

    method: Annotated[
        Text, _model("--method", "M", "mmr, rival, ridge, pairwise, similarity or dissimilarity.")
    ] = None
    kernel: Annotated[
        Text,
        _model(
            "--kernel",
            "K",
            "gaussian, linear, precomputed, distance... or as in 'alignment**4 * esm'.",
        ),
    ] = None
    C: Annotated[float | None, _model("--C -C", "X", "The cost of training errors.")] = None
    gamma: Annotated[float | None, _model("--gamma", "X", "The kernel's inverse width.")] = None
    no_tune: Annotated[bool, _model("--no-tune", None, "Use defaults; search nothing.")] = False
    like: Annotated[
        Text, _model("--like", "MODEL", "Take column types and settings from an earlier model.")
    ] = None
    time_budget: Annotated[
        float | None, _model("--time-budget", "SECONDS", "Stop searching after about this long.")
    ] = None
    rank: Annotated[
        int | None,
        _model("--rank", "N", "Approximate the kernel through N landmarks; 0 for never."),
    ] = None
    scheduler: Annotated[
        Text, _model("--scheduler", "ADDRESS", "Search on a Dask cluster, as in tcp://host:8786.")
    ] = None
    seed: Annotated[int, _model("--seed", "N", "Seeds the folds. Default: 0.")] = 0
    jobs: Annotated[int | None, _model("--jobs", "N", "Threads. Default: all cores.")] = None
    max_memory: Annotated[Text, _model("--max-memory", "SIZE", "Working memory, as in 2GB.")] = None


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Prepare a function for Typer: a dataclass among its parameters becomes its fields."""
    signature = inspect.signature(function)
    groups: dict[str, Any] = {
        name: p.annotation for name, p in signature.parameters.items() if is_dataclass(p.annotation)
    }
    own = [p for name, p in signature.parameters.items() if name not in groups]
    shared = [
        inspect.Parameter(
            f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.type
        )
        for group in groups.values()
        for f in fields(group)
    ]

    @wraps(function)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in fields(group)})
        with plain_messages():
            function(**given)

    run.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in own + shared}
    return run
