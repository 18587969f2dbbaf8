"""From files of any format to inputs, outputs and the task that they pose."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from anymargin._runtime.types import Array
from anymargin.io import roles
from anymargin.io.formats import read_blocks
from anymargin.io.hierarchies import read_hierarchy
from anymargin.io.layout import Layout, stack_inputs, strings_of
from anymargin.io.problems import DataError, listed, notice, shown
from anymargin.io.rows import Dialect, Rows, join
from anymargin.io.targets import TASKS, fit_hierarchy, infer_target, unlabelled
from anymargin.outputs.hierarchy import Hierarchy

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Dataset:
    """What `read` found.

    Attributes
    ----------
    X : DataFrame, ndarray or CSR array
        A table's numeric columns are floats (NaN if missing), the others strings as written.
        LIBSVM and sparse ARFF give a CSR array; a bare matrix gives an array.
    y : ndarray or None
        Floats for regression. Otherwise objects: a string for each row, a tuple of levels, or a
        set of those if rows can have several labels.
    ids : ndarray or None
        The identifier column.
    groups : ndarray or None
        The column named by `group`.
    hierarchy : Hierarchy or None
        The one given, or declared by the file.
    layout : Layout
        The columns' roles and kinds, by which `like=` reads further files.
    """

    X: Any
    y: Any
    ids: Array | None
    groups: Array | None
    hierarchy: Hierarchy | None
    layout: Layout

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def task(self) -> str | None:
        """The task: "class", "labels", "hierarchy" or "regression"; None without a target."""
        return self.layout.target.task if self.layout.target else None

    @property
    def targets(self) -> list[str]:
        """The names of the target columns."""
        return self.layout.target.names if self.layout.target else []

    @property
    def separator(self) -> str | None:
        """What separates the names in the paths of `y`."""
        return self.layout.target.separator if self.layout.target else None

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each named input column."""
        return self.layout.columns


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
    path: Path | Sequence[Path],
    *,
    target: Names = None,
    drop: Names = None,
    task: str = "auto",
    separator: str | None = None,
    hierarchy: Hierarchy | Path | None = None,
    columns: Mapping[str, str] | None = None,
    identifier: str | None = None,
    group: str | None = None,
    labels: Path | None = None,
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
        Read the columns as that one's were read. `y` is None if the target is absent.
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
        _attach_labels(files, os.fspath(labels), _listed(target), dialect)
    if hierarchy is not None and not isinstance(hierarchy, Hierarchy):
        hierarchy = read_hierarchy(hierarchy, separator=separator, encoding=encoding)
    if layout is None:
        wanted = roles.Wanted(
            None if target is None else _listed(target), _listed(drop), identifier, group, columns
        )
        layout, files = roles.infer_layout(files, wanted)
        if names := layout.target.names if layout.target else []:
            chosen = None if task == "auto" else task
            found = infer_target([(rows, names) for rows in files], chosen, separator, hierarchy)
            layout = replace(layout, target=found)
    else:
        files = [roles.adopted(rows, layout) for rows in files]
    files = [_labelled(rows, layout, skip_unlabelled) for rows in files]
    X = stack_inputs([layout.inputs(rows, decimal) for rows in files])
    if like is None:
        X, layout = roles.settle_kinds(X, layout, files, columns or {})
    data = _assemble(X, files, layout, decimal, group)
    hierarchy = hierarchy or files[0].origin.hierarchy
    if hierarchy is not None and data.task == "hierarchy" and data.y is not None:
        assert layout.target is not None
        data = replace(data, hierarchy=fit_hierarchy(hierarchy, layout.target, data.y))
    return data


def read_batches(path: Path, like: Any, **dialect: Any) -> Iterator[tuple[Dataset, float]]:
    """Read a file of any size in constant memory, for prediction. Any target is ignored.

    Yields each batch with the share of the file that has been read. `like` and the keywords
    `format`, `encoding`, `delimiter`, `decimal`, `header`, `sheet` and `part` are as in `read`.
    """
    layout = layout_of(like)
    settings = _checked(Dialect(**dialect, expected=tuple(layout.columns)))
    for block in read_blocks(os.fspath(path), settings):
        rows = roles.adopted(block, layout)
        X, ids = layout.inputs(rows, settings.decimal), _ids(rows, layout)
        yield Dataset(X, None, ids, None, None, layout), rows.origin.share


def layout_of(like: Any) -> Layout:
    """The layout of a Dataset, or of a model trained on the command line."""
    if isinstance(like, Dataset | Layout):
        return like if isinstance(like, Layout) else like.layout
    stored = (getattr(like, "source_", None) or {}).get("layout")
    if stored is None:
        raise DataError("like= takes a Dataset, its layout, or a model trained from files.")
    return Layout.from_dict(stored)


def _listed(names: Names) -> list[str]:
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


def _has_target(rows: Rows, layout: Layout) -> bool:
    return layout.target is not None and set(layout.target.names) <= set(rows.columns)


def _labelled(rows: Rows, layout: Layout, skip: bool) -> Rows:
    """The rows that have a target. A format whose target is optional may have none at all."""
    if layout.target is None or not _has_target(rows, layout):
        return rows
    names = layout.target.names
    empty = unlabelled(rows, names, layout.target)
    if not empty.any():
        return rows
    if empty.all() and (rows.origin.content or rows.origin.indexed):
        return replace(rows, cells={n: cells for n, cells in rows.cells.items() if n not in names})
    first = int(np.argmax(empty))
    if not skip or empty.all():
        raise DataError(
            f"{rows.place(first)}: the target {listed(names, 3)} is missing ({empty.sum():,} of "
            f"{len(rows):,} rows). Fill it in, check --target, or give --skip-unlabelled."
        )
    notice(f"{rows.place(first)}: left out {empty.sum():,} row(s) without a target, from here.")
    return rows.take(np.flatnonzero(~empty))


def _ids(rows: Rows, layout: Layout) -> Array | None:
    name = roles.identifier_in(rows, layout)
    return None if name is None else rows.text(name).astype(object)


def _assemble(
    X: Any, files: list[Rows], layout: Layout, decimal: str | None, group: str | None
) -> Dataset:
    has = [_has_target(rows, layout) for rows in files]
    if any(has) and not all(has):
        name = files[has.index(False)].origin.name
        raise DataError(
            f"{name}: has no labels, unlike the other files. Add them, or leave it out."
        )
    y = np.concatenate([layout.outputs(rows, decimal) for rows in files]) if all(has) else None
    if y is not None and y.dtype == object and any(type(output) is set for output in y):
        y[:] = [output if type(output) is set else {output} for output in y]
    ids: list[Any] = [_ids(rows, layout) for rows in files]
    groups = None if group is None else np.concatenate([_groups(rows, group) for rows in files])
    named = all(part is not None for part in ids)
    return Dataset(X, y, np.concatenate(ids) if named else None, groups, None, layout)


def _groups(rows: Rows, group: str) -> Array:
    name = roles.select(rows, [group], "--group")[0]
    for row in np.flatnonzero(rows.text(name) == "")[:1]:
        raise DataError(f"{rows.place(row)}: the group {shown(name)} is empty. Fill it in.")
    return strings_of(rows, name)
