"""Saving and loading models, without pickle."""

import os
from collections.abc import Callable
from typing import Any

from anymargin._runtime.types import PathLike
from anymargin.io.atomic import replacing
from anymargin.io.storage.archive import read_archive, write_archive
from anymargin.io.storage.classes import class_names
from anymargin.io.storage.errors import ModelFileError, UnstorableError
from anymargin.io.storage.graph import Packer, Unpacker

FORMAT_VERSION = 1

#: `MIGRATIONS[v]` edits the parsed model.json of format v, in place, into that of format v + 1.
#: Renaming a storable class, or adding, renaming or redefining one of its attributes, needs one.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], None]] = {}


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model to a file that every later version of anymargin can load.

    The file appears only once it is whole: if saving fails, an earlier file is left as it was.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of this library.
    path : str or path
        By custom it ends in ".amm".

    Raises
    ------
    UnstorableError
        If the model holds something that only pickle could store, such as your own function.
    """
    if isinstance(model, str | os.PathLike):
        raise UnstorableError("save takes the model first and the path second.")
    packer = Packer()
    document = packer.document(model)
    if type(model) not in class_names():
        raise UnstorableError(f"save takes an anymargin model, not a {type(model).__name__}.")
    if hasattr(model, "predict") and not any(name.endswith("_") for name in vars(model)):
        raise UnstorableError(f"This {type(model).__name__} is not fitted yet; call fit first.")
    with replacing(path) as file:
        write_archive(file, FORMAT_VERSION, document, packer.arrays)


def load(path: PathLike) -> Any:
    """Read a model that `save` or `anymargin fit` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        The model, which predicts as it did when it was saved.

    Raises
    ------
    ModelFileError
        If the file is truncated, altered, of another kind, or from a newer version.
    """
    try:
        with open(path, "rb") as file:
            version, document, arrays = read_archive(file, FORMAT_VERSION)
        return _build(version, document, arrays)
    except ModelFileError as error:
        raise ModelFileError(f"Cannot load {os.fspath(path)}: {error}") from error.__cause__


def _build(version: int, document: Any, arrays: list[Any]) -> Any:
    try:
        for step in range(version, FORMAT_VERSION):
            MIGRATIONS[step](document)
        model = Unpacker(document["objects"], arrays).unpack(document["model"])
    except (ModelFileError, ImportError, MemoryError):
        raise
    except Exception as error:  # A file may hold anything, and so fail in any way.
        raise ModelFileError.damaged(f"its description is malformed ({error!r})") from error
    if type(model) not in class_names():
        raise ModelFileError.damaged("it holds no model")
    return model
