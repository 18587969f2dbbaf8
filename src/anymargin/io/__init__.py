"""Readers for data sets and hierarchies, and the model file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anymargin.io.dataset import Dataset
    from anymargin.io.hierarchies import read_hierarchy
    from anymargin.io.hits import read_hits
    from anymargin.io.model_file import load, save
    from anymargin.io.parquet_rows import stream_parquet
    from anymargin.io.problems import DataError, DataWarning
    from anymargin.io.reading import read, read_batches
    from anymargin.io.storage.errors import ModelFileError, UnstorableError

__all__ = [
    "DataError",
    "DataWarning",
    "Dataset",
    "ModelFileError",
    "UnstorableError",
    "load",
    "read",
    "read_batches",
    "read_hierarchy",
    "read_hits",
    "save",
    "stream_parquet",
]

_HOMES = {
    "DataError": "problems",
    "DataWarning": "problems",
    "Dataset": "dataset",
    "ModelFileError": "storage.errors",
    "UnstorableError": "storage.errors",
    "load": "model_file",
    "read": "reading",
    "read_batches": "reading",
    "read_hierarchy": "hierarchies",
    "read_hits": "hits",
    "save": "model_file",
    "stream_parquet": "parquet_rows",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that reading a file does not wait for the estimators.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
