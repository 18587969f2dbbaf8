"""Parquet files as rows that a low-rank fit reads a part at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from anymargin._runtime.partitions import PART_BYTES, Partitioned, within
from anymargin._runtime.types import Array, PathLike
from anymargin._runtime.wording import listed
from anymargin.io.formats.parquet import pyarrow_for
from anymargin.io.problems import DataError


def stream_parquet(
    paths: PathLike | Sequence[PathLike],
    target: str | Sequence[str] | None = None,
    drop: Sequence[str] = (),
) -> tuple[Any, Any]:
    """Open Parquet files for `fit` with `rank` set, or for `predict`, without loading X.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders of `*.parquet` files. Their rows are joined in order.
    target : str or list of str, optional
        The columns of y, which is loaded.
    drop : list of str
        Columns to leave out. All others are X, and must hold numbers.

    Returns
    -------
    X : the rows, which only this library's estimators can read.
    y : an array for one target, a DataFrame for a list of them, None for none.
    """
    import pandas as pd

    given = map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths)
    files = [f for p in given for f in (sorted(p.rglob("*.parquet")) if p.is_dir() else [p])]
    if not files:
        raise DataError(f"{paths}: no Parquet files found.")
    targets = [target] if isinstance(target, str) else list(target or ())
    others = [*targets, *([drop] if isinstance(drop, str) else drop)]
    X = ParquetRows(files, others)
    if not targets:
        return X, None
    y = pd.concat([_frame(_open(file).read(targets)) for file in files], ignore_index=True)
    return X, y[target].to_numpy() if isinstance(target, str) else y


def _open(path: Path) -> Any:
    arrow, parquet = pyarrow_for(path)
    try:
        # With a buffer, a large row group is read a page at a time.
        return parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
    except arrow.ArrowInvalid as error:
        raise DataError(f"{path}: is not readable Parquet ({error}).") from None


def _frame(table: Any) -> Any:
    return table.to_pandas(ignore_metadata=True)


def _inputs(path: Path, file: Any, others: list[str]) -> list[str]:
    """The names of the columns of X."""
    from pyarrow import types

    schema = file.schema_arrow
    if missing := [name for name in others if name not in schema.names]:
        raise DataError(f"{path}: has no column {missing[0]!r}, only {listed(schema.names)}.")
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [field for field in schema if field.name not in others and field.name not in index]
    for field in fields:
        if not any(
            is_a(field.type) for is_a in (types.is_floating, types.is_integer, types.is_boolean)
        ):
            raise DataError(
                f"{path}: column {field.name!r} is {field.type}, but only numbers are streamed. "
                "Name it in drop, or load the file with anymargin.io.read."
            )
    if not fields:
        raise DataError(f"{path}: has no columns left for X.")
    return [field.name for field in fields]


class ParquetRows(Partitioned):
    """The columns of some files that are not among `others`."""

    def __init__(self, files: list[Path], others: list[str]) -> None:
        #: (file, number in it, first row, end) of each row group.
        self.groups: list[tuple[Path, int, int, int]] = []
        names, start = _inputs(files[0], _open(files[0]), others), 0
        for path in files:
            file = _open(path)
            if odd := set(_inputs(path, file, others)) ^ set(names):
                raise DataError(f"{path}: differs from {files[0]} in {listed(sorted(odd))}.")
            for number in range(file.num_row_groups):
                stop = start + file.metadata.row_group(number).num_rows
                self.groups.append((path, number, start, stop))
                start = stop
        super().__init__((start, len(names)), names)

    def parts(self, rows: Array | None = None) -> Iterator[tuple[int, Any]]:
        step = max(64, PART_BYTES // (16 * self.shape[1]))
        for path, number, start, stop in self.groups:
            span = slice(start, stop) if rows is None else within(rows, start, stop)[0]
            if span.stop == span.start:
                continue
            with _open(path) as file:
                for batch in file.iter_batches(step, [number], self.names):
                    yield start, _frame(batch)[self.names]
                    start += len(batch)
