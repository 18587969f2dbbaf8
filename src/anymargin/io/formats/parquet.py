"""Parquet files, read by PyArrow."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from anymargin._runtime.extras import import_extra
from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin.io.problems import DataError
from anymargin.io.rows import BLOCK_ROWS, BLOCK_SIZE, TEXT, Dialect, Origin, Rows, as_text
from anymargin.io.streams import Stream, seekable


def pyarrow_for(name: object) -> tuple[Any, Any]:
    """The modules `pyarrow` and `pyarrow.parquet`, to read the file of this name."""
    parquet = import_extra("pyarrow.parquet", "parquet", f"{name}: reading Parquet")
    return import_module("pyarrow"), parquet


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows of a Parquet file."""
    arrow, parquet = pyarrow_for(origin.name)
    origin.unit, done = "row", 0
    try:
        file = parquet.ParquetFile(seekable(stream))
        size = min(BLOCK_ROWS, 1 + BLOCK_SIZE // (4 * max(1, len(file.schema_arrow))))
        for batch in file.iter_batches(size):
            table = arrow.Table.from_batches([batch]).flatten()
            cells = {
                name.strip(): _column(arrow, table[name])
                for name in table.column_names
                if not name.startswith("__index_level_")
            }
            yield Rows(origin, np.arange(done, done + len(batch)) + 1, cells)
            done += len(batch)
    except (arrow.ArrowException, OSError, KeyError) as error:
        raise DataError(
            f"{origin.name}: is not readable Parquet ({error}). Write or copy it again."
        ) from None


def _column(arrow: Any, column: Any) -> Array:
    if arrow.types.is_floating(column.type):
        return column.to_numpy().astype(np.float64)
    values = column.to_pylist()
    if not any(isinstance(value, list) for value in values):
        return np.array([as_text(value) for value in values], TEXT)
    return object_array([[as_text(item) for item in value or []] for value in values])
