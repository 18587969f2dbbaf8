"""The training data that the options describe."""

from dataclasses import replace
from typing import Any

from anymargin._runtime.wording import listed, shown
from anymargin.cli import enzymes
from anymargin.cli.hits import check_hits
from anymargin.cli.models import source_of
from anymargin.cli.options import Reading, Roles
from anymargin.io.dataset import Dataset, layout_of
from anymargin.io.problems import DataError
from anymargin.io.reading import read


def training_data(paths: list[str], roles: Roles, reading: Reading, earlier: Any) -> Dataset:
    """Read the files: as the `earlier` model's were read, if there is one."""
    common = {
        **reading.keywords("train"),
        "hierarchy": roles.hierarchy,
        "group": roles.group,
        "labels": roles.labels,
        "skip_unlabelled": roles.skip_unlabelled,
    }
    if earlier is None:
        data = read(
            paths,
            target=roles.target or None,
            drop=roles.drop,
            task=roles.task,
            separator=roles.separator,
            columns=dict(map(_kind, roles.column or [])),
            identifier=roles.id,
            **common,
        )
    else:
        data = _as_before(paths, roles, earlier, common)
    if data.y is None:
        wanted = f"lacks the target {listed(data.targets)}" if earlier else "has no target"
        raise DataError(
            f"{paths[0]}: {wanted}. Name a column with --target, or give a file of labels, one "
            "for each row, with --labels."
        )
    if roles.hierarchy is not None and data.task != "hierarchy":
        raise ValueError(f"--hierarchy has no meaning for the task {data.task!r}. Leave it out.")
    if enzymes.is_enzyme_data(data.layout):
        enzymes.check_sequences(data, paths[0])
    return data if roles.background is None else enzymes.with_background(data, roles.background)


def _kind(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise ValueError(f"--column takes COL=KIND, such as zip=categorical, not {shown(text)}.")
    return name, kind.strip().lower()


def _as_before(paths: list[str], roles: Roles, earlier: Any, common: dict[str, Any]) -> Dataset:
    given = {
        "--drop": roles.drop,
        "--column": roles.column,
        "--separator": roles.separator,
        "--id": roles.id,
    }
    if not source_of(earlier):
        raise ValueError("--like needs a model that `anymargin fit` wrote, not one from Python.")
    if source_of(earlier).get("hits"):
        check_hits(roles.hits, source_of(earlier))
    layout = layout_of(earlier)
    assert layout.target is not None
    given["--task"] = None if roles.task in ("auto", layout.target.task) else roles.task
    given["--target"] = None if roles.target in (None, [], layout.target.names) else roles.target
    if clashes := [name for name, value in given.items() if value]:
        raise ValueError(f"--like fixes the columns and the task. Leave out {', '.join(clashes)}.")
    if layout.container in ("indexed", "matrix"):  # New data may have more features or rows.
        data = read(paths, task=layout.target.task, separator=layout.target.separator, **common)
    else:
        data = read(paths, like=layout, **common)
    if data.hierarchy is None and earlier.source_.get("given_hierarchy"):
        data = replace(data, hierarchy=earlier.hierarchy)
    return data
