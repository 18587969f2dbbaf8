"""From files of any format to inputs, outputs and the task that they pose."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from anymargin._runtime.types import PathLike
from anymargin.io import roles
from anymargin.io.dataset import Dataset, assemble, identifiers, labelled_rows, layout_of
from anymargin.io.formats import read_blocks
from anymargin.io.hierarchies import read_hierarchy, spelt_like
from anymargin.io.layout import Layout, stack_inputs
from anymargin.io.problems import DataError
from anymargin.io.rows import Dialect, Rows, join
from anymargin.io.tasks import TASKS, infer_target
from anymargin.outputs.hierarchy import Hierarchy

Names: TypeAlias = str | Sequence[str] | None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching them all again and again makes reading superlinear."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_collector_paused()
def read(
    path: PathLike | Sequence[PathLike],
    *,
    target: Names = None,
    drop: Names = None,
    task: str = "auto",
    separator: str | None = None,
    hierarchy: Hierarchy | PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    identifier: str | None = None,
    group: str | None = None,
    labels: PathLike | None = None,
    skip_unlabelled: bool = False,
    like: Any = None,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    part: str | None = None,
) -> Dataset:
    """Read a data set, working out whatever is not given.

    Parameters
    ----------
    path : path or list of paths
        Files or folders, joined row-wise; "-" is standard input. A path may go on into an archive.
    target, drop : str or list of str, optional
        Columns to predict and to leave out: names, patterns (`y*`) or ranges (`a..b`). The default
        target is what the format declares, else a column named like one, else the last. An empty
        list means that there is none.
    task : {"auto", "class", "labels", "hierarchy", "regression"}
    separator : str, optional
        What separates the names of a path; for the task "labels", the labels of a cell.
    hierarchy : Hierarchy or path, optional
        The taxonomy, or a file for `read_hierarchy`.
    columns : dict, optional
        Kinds that override the inferred ones: "numeric", "categorical", "text", "sequence", "id"
        or "ignore".
    identifier, group : str, optional
        The column that names the rows, and one that marks replicates. Neither is an input.
    labels : path, optional
        A file with the target, row for row, for inputs such as a matrix that have none.
    skip_unlabelled : bool
        Leave out rows without a target, with a warning, rather than refuse them.
    like : Dataset, Layout or a model trained on the command line, optional
        Read the columns as that one's were read. `y` is None if the target is absent, or
        passed over with `target=[]`.
    format : str, optional
        "csv", "xlsx", "parquet", "jsonl", "libsvm", "arff", "fasta", "npy" or "archive".
    encoding, delimiter, decimal : str, optional
        Of a text file; `decimal` is "." or ",".
    header : int, optional
        The header's line, counted from 1; 0 if there is none.
    sheet : str, optional
        The sheet of a workbook.
    part : str, optional
        "train" or "test", for a folder of documents that has both.

    Raises
    ------
    DataError
        With the file, line, cause and remedy. What was left out or had to be interpreted is
        reported as a `DataWarning`.
    """
    if task != "auto" and task not in TASKS:
        raise DataError(f"--task must be auto, {', '.join(TASKS)}, not {task!r}.")
    if separator == "":
        raise DataError("--separator is empty. Give the text between the names of a path.")
    layout = None if like is None else layout_of(like)
    expected = [] if layout is None else list(layout.columns)
    dialect = Dialect(format, encoding, delimiter, decimal, header, sheet, part)
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    files = [_whole(os.fspath(p), dialect, expected) for p in paths]
    if not files:
        raise DataError("No file was given to read.")
    if labels is not None:
        _attach_labels(files, os.fspath(labels), _names(target), dialect)
    if hierarchy is not None and not isinstance(hierarchy, Hierarchy):
        hierarchy = read_hierarchy(hierarchy, separator=separator, encoding=encoding)
    if layout is None:
        wanted = roles.Wanted(
            None if target is None else _names(target), _names(drop), identifier, group, columns
        )
        layout, files = roles.infer_layout(files, wanted)
        if names := layout.target.names if layout.target else []:
            chosen = None if task == "auto" else task
            found = infer_target([(rows, names) for rows in files], chosen, separator, hierarchy)
            layout = replace(layout, target=found)
    else:
        files = [roles.adopted(rows, layout) for rows in files]
        if target is not None and not _names(target):
            layout = replace(layout, target=None)
    files = [labelled_rows(rows, layout, skip_unlabelled) for rows in files]
    X = stack_inputs([layout.inputs(rows, decimal) for rows in files])
    if like is None:
        X, layout = roles.settle_kinds(X, layout, files, columns or {})
    data = assemble(X, files, layout, decimal, group)
    hierarchy = hierarchy or files[0].origin.hierarchy
    if hierarchy is not None and data.task == "hierarchy" and data.y is not None:
        data = replace(data, hierarchy=spelt_like(hierarchy, data.separator, data.y))
    return data


def read_batches(path: PathLike, like: Any, **dialect: Any) -> Iterator[tuple[Dataset, float]]:
    """Read a file of any size in constant memory, for prediction. Any target is ignored.

    Yields each batch with the share of the file that has been read. `like` and the keywords
    `format`, `encoding`, `delimiter`, `decimal`, `header`, `sheet` and `part` are as in `read`.
    """
    layout = layout_of(like)
    settings = _checked(Dialect(**dialect, expected=tuple(layout.columns)))
    for block in read_blocks(os.fspath(path), settings):
        rows = roles.adopted(block, layout)
        X, ids = layout.inputs(rows, settings.decimal), identifiers(rows, layout)
        yield Dataset(X, None, ids, None, None, layout), rows.origin.share


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def _checked(dialect: Dialect) -> Dialect:
    if dialect.decimal not in (None, ".", ","):
        raise DataError(f"--decimal must be '.' or ',', not {dialect.decimal!r}.")
    return dialect


def _whole(path: str, dialect: Dialect, expected: list[str]) -> Rows:
    return join(list(read_blocks(path, _checked(replace(dialect, expected=tuple(expected))))))


def _attach_labels(files: list[Rows], path: str, target: list[str], dialect: Dialect) -> None:
    """Give the files' rows, in order, the target columns of another file."""
    count, plain = sum(map(len, files)), Dialect(encoding=dialect.encoding)
    source = _whole(path, plain, [])
    if len(source) + 1 == count and not source.origin.headerless:
        source = _whole(path, replace(plain, header=0), [])
    if len(source) != count:
        raise DataError(
            f"{path}: has {len(source):,} labels, but the data has {count:,} rows. "
            "Give one label for each row, in the same order."
        )
    names = roles.select(source, target, "--target") or roles.default_targets(source, [])
    renamed = {"label" if source.origin.headerless else name: name for name in source.columns[-1:]}
    renamed = {name: name for name in names} if names and not source.origin.headerless else renamed
    start = 0
    for rows in files:
        if rows.origin.headerless:
            layout = Layout("matrix", width=len(rows.cells))
            rows.matrix, rows.cells = layout.inputs(rows, dialect.decimal), {}
            rows.origin.headerless = False
        rows.cells |= {n: source.column(c)[start : start + len(rows)] for n, c in renamed.items()}
        rows.origin.targets, start = list(renamed), start + len(rows)
