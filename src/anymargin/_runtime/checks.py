"""Checks on numbers and matrices, with errors that name the cause."""

import numbers
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from anymargin._runtime.memory import spans
from anymargin._runtime.types import Array, Matrix


def positive(value: Any, name: str, *, zero: bool = False) -> float:
    """`value` as a finite float above zero, or at least zero with `zero=True`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and np.isfinite(value) and (value > 0 or (zero and value == 0))):
        kind = "non-negative" if zero else "positive"
        raise ValueError(f"{name} must be a finite {kind} number, not {value!r}.")
    return float(value)


def whole(value: Any, name: str, least: int = 1) -> int:
    """`value` as an integer of at least `least`."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def one_of(value: Any, name: str, choices: Collection[Any]) -> None:
    """Refuse a value that is not among `choices`."""
    value = value.item() if isinstance(value, np.generic) else value
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_rows(rows: Any, name: str) -> None:
    """Refuse what can be looped over, but does not hold one entry for each row in order."""
    if isinstance(rows, str | bytes):
        raise ValueError(f"{name} is a single string; pass a list with one entry per sample.")
    if isinstance(rows, Mapping) and not sp.issparse(rows):
        raise ValueError(f"{name} is a dict; pass a list, array or DataFrame, one row per sample.")
    if isinstance(rows, set | frozenset):
        raise ValueError(f"{name} is a set, which has no order; pass a list, one entry per sample.")


def as_matrix(X: Any, name: str = "X", *, remedy: str = "Remove or fill it first.") -> Matrix:
    """A finite float array, or a CSR array with sorted, distinct indices. X is left as it is."""
    columns = getattr(X, "columns", None)
    matrix = check_array(
        np.ma.filled(X.astype(np.float64), np.nan) if isinstance(X, np.ma.MaskedArray) else X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name=name,
    )
    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix, dtype=np.float64)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    place = _first_non_finite(matrix)
    if place is not None:
        row, column = place
        what = "NaN" if np.isnan(matrix[row, column]) else "infinity"
        label = column if columns is None else f"{column} ({columns[column]!r})"
        raise ValueError(f"{name} contains {what} at row {row}, column {label}. {remedy}")
    return matrix


def _first_non_finite(matrix: Matrix) -> tuple[int, int] | None:
    if sp.issparse(matrix):
        bad = np.flatnonzero(~np.isfinite(matrix.data))
        if bad.size:
            return int(np.searchsorted(matrix.indptr, bad[0], "right")) - 1, matrix.indices[bad[0]]
        return None
    for block in spans(len(matrix), max(1, 4_000_000 // matrix.shape[1])):
        finite = np.isfinite(matrix[block])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            return block.start + int(row), int(column)
    return None


def row_weights(sample_weight: Any, size: int) -> Array:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(size)
    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"sample_weight must hold one number for each row, not {sample_weight!r:.60}."
        ) from None
    weights = np.full(size, weights) if weights.ndim == 0 else weights
    if weights.shape != (size,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {size} rows.")
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if bad.size:
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} at row {bad[0]}; it must be a number from 0 up."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one must be positive.")
    return weights
