"""Checks on the vectors and matrices that state a program."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import as_matrix
from anymargin._runtime.types import Array, Matrix
from anymargin.solvers.row_loops import repeats_an_index


def vector(value: Any, size: int, name: str, each: str, *, infinite: bool = False) -> Array:
    """A number or one number for `each` of `size` things, as a new float array of that length."""
    try:
        if value is None or np.asarray(value).dtype.kind == "c":
            raise TypeError
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold real numbers, not {value!r:.60}.") from None
    if array.shape not in ((), (size,)):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be a number or have shape ({size},): "
            f"one value for each {each}."
        )
    bad = np.isnan(array) if infinite else ~np.isfinite(array)
    if bad.any():
        what = "NaN" if np.isnan(array[bad][0]) else "infinity"
        raise ValueError(f"{name} contains {what}{_place(bad)}.")
    return np.full(size, array)


def convex_weights(value: Any, size: int, name: str, each: str) -> Array:
    """As `vector`, for factors that would make the program non-convex if they were negative."""
    array = vector(value, size, name, each)
    if array.min(initial=0.0) < 0:
        place = _place(array < 0) if np.ndim(value) else ""
        raise ValueError(
            f"{name} must not be negative, which would make the program non-convex, "
            f"but got {array[array < 0][0]:g}{place}."
        )
    return array


def _place(bad: Array) -> str:
    return f" at position {np.flatnonzero(bad)[0]}" if bad.ndim else ""


def matrix(value: Any, name: str) -> Matrix:
    """A finite float64 matrix. A sound CSR or CSC one is neither converted, sorted nor copied."""
    if sp.issparse(value) and value.format in ("csr", "csc") and value.ndim == 2:
        kind, width = (sp.csr_array, 1) if value.format == "csr" else (sp.csc_array, 0)
        if value.dtype == np.float64 and min(value.shape) > 0 and _squares_are_finite(value.data):
            index = np.require(value.indices, np.int32, ["C", "W"]).view(np.uint32)
            if not repeats_an_index(value.indptr.astype(np.uint64), index, value.shape[width]):
                return kind(value)
    try:
        shape = np.shape(value)
    except ValueError:
        raise ValueError(f"{name} must be a matrix, but its rows differ in length.") from None
    if len(shape) != 2 or 0 in shape:
        raise ValueError(
            f"{name} must be a 2-D matrix with at least one row and one column, "
            f"but has shape {shape}."
        )
    value = np.asarray(value) if isinstance(value, np.matrix) else value
    checked = as_matrix(value, name).astype(np.float64, copy=False)
    if not _squares_are_finite(checked.data if sp.issparse(checked) else checked.ravel("K")):
        raise ValueError(f"{name} holds values whose squares overflow. Rescale it.")
    return checked


def _squares_are_finite(values: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(np.einsum("i,i", values, values)))
