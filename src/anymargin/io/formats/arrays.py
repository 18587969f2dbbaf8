"""NumPy's .npy and .npz files, and SciPy's sparse .npz."""

import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.wording import listed
from anymargin.io.problems import MAX_FEATURE_INDEX, DataError, check_unpacked
from anymargin.io.rows import BLOCK_ROWS, BLOCK_SIZE, TEXT, Dialect, Origin, Rows
from anymargin.io.streams import Stream, seekable

_TARGETS = ("y", "Y", "labels", "label", "target", "targets")


def read(stream: Stream, origin: Origin, dialect: Dialect) -> Iterator[Rows]:
    """The rows of the file's matrix, and its labels if it has an array called `y`."""
    origin.unit = "row"
    arrays = _load(seekable(stream), origin.name)
    target = next((name for name in _TARGETS if name in arrays), None)
    y = None if target is None else arrays.pop(target)
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    if not matrices and y is None and len(arrays) == 1:
        y = arrays.popitem()[1]  # A file of labels.
    elif len(matrices) != 1 and "X" not in matrices:
        raise DataError(
            f"{origin.name}: must hold one matrix, or one called X, but holds "
            f"{listed(f'{name} {array.shape}' for name, array in arrays.items()) or 'none'}."
        )
    X = arrays.get("X", arrays[matrices[0]]) if matrices else None
    count = _check(origin.name, X, y)
    cells = {}
    if y is not None:
        y = y.astype(np.float64 if y.dtype.kind == "f" else TEXT)
        cells = {"y": y} if y.ndim == 1 else {f"y{i + 1}": y[:, i] for i in range(y.shape[1])}
    origin.targets = list(cells)
    dense = X is not None and not sp.issparse(X)
    step = min(BLOCK_ROWS, 1 + BLOCK_SIZE // X.shape[1]) if X is not None and dense else BLOCK_ROWS
    for start in range(0, count, step):
        span = slice(start, min(count, start + step))
        matrix = None if X is None else X[span].astype(np.float64)
        part = {name: values[span] for name, values in cells.items()}
        yield Rows(origin, np.arange(span.start, span.stop) + 1, part, matrix)


def _load(file: Any, name: str) -> dict[str, Any]:
    try:
        zipped = file.read(2) == b"PK"
        file.seek(0)
        if not zipped:
            mapped = isinstance(getattr(file, "name", None), str)
            return {"X": np.load(file.name, mmap_mode="r") if mapped else np.load(file)}
        members = zipfile.ZipFile(file).infolist()
        check_unpacked(name, sum(m.file_size for m in members), file.seek(0, 2))
        file.seek(0)
        if {"format.npy", "shape.npy"} <= {member.filename for member in members}:
            return {"X": _sparse(file)}
        return {key: np.asarray(value) for key, value in np.load(file).items()}
    except DataError:
        raise
    except (ValueError, OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it holds pickled objects" if "object" in str(error).lower() else error
        raise DataError(
            f"{name}: cannot be read as arrays ({cause}). Save arrays of numbers or strings."
        ) from None


def _sparse(file: Any) -> Any:
    matrix = sp.load_npz(file)
    if matrix.shape[-1] > MAX_FEATURE_INDEX + 1:
        raise ValueError(f"it is wider than the limit of {MAX_FEATURE_INDEX:,} columns")
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy's loops trust the indices.
    return sp.csr_array(matrix)


def _check(name: str, X: Any, y: Any) -> int:
    """The number of rows."""
    if X is not None and (X.ndim != 2 or X.dtype.kind not in "biuf" or not X.shape[1]):
        raise DataError(f"{name}: holds {X.dtype} of shape {X.shape}. Save a matrix of numbers.")
    if y is not None and (y.ndim not in (1, 2) or (X is not None and X.shape[0] != len(y))):
        raise DataError(f"{name}: its labels have shape {y.shape}. Save one label for each row.")
    return len(y) if X is None else X.shape[0]
