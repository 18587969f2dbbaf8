"""From the user's X to the samples that a kernel reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from anymargin._runtime.checks import as_matrix, check_rows, one_of
from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.points import Views, column_moments, row_products, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.normalizations import warn_of_zero_rows
from anymargin.outputs.objects import distinct_objects
from anymargin.tables import TableEncoder
from anymargin.tables.inference import warn_of_identifiers
from anymargin.tables.numbers import read_number
from anymargin.tables.table import Table

SCALES = ("none", "item", "variable")
_REORDER = "Pass X[model.feature_names_in_]"


def is_raw_table(X: Any) -> bool:
    """Whether X has columns that are not numbers: text, categories or sequences."""
    if hasattr(X, "iloc"):
        dtypes = X.dtypes if X.ndim == 2 else [X.dtype]
        return any(dtype.kind not in "biufc" for dtype in dtypes)
    if not (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim in (1, 2))):
        return False
    return any(
        isinstance(row, str | Mapping) or (np.iterable(row) and _has_words(row)) for row in X[:20]
    )


def _has_words(row: Any) -> bool:
    if isinstance(row, np.ndarray) and row.dtype.kind not in "OU":
        return False
    return any(isinstance(cell, str) and read_number(cell.strip()) is None for cell in row)


@storable
class Inputs:
    """Reads X the same way in `fit` and after it.

    Attributes
    ----------
    table : the fitted `TableEncoder` if X is a raw table, else None.
    reader : the user's kernel if that reads X itself, else None: X is a matrix.
    """

    def __init__(self, X: Any, kernel: Kernel | None, columns: Any, y: Any = None) -> None:
        self.reader = kernel if kernel is not None and kernel.reads != "vectors" else None
        self.table = None
        if columns is not None or (self.reader is None and is_raw_table(X)):
            self.reader = None
            self.table = TableEncoder(columns)
            codes = _target_codes(y)
            self.table.fit(X, codes if codes is not None and len(codes) == len(X) else None)
        elif self.reader is None and hasattr(X, "iloc") and X.ndim == 2:
            warn_of_identifiers(X)

    def read(self, X: Any, estimator: Any, reset: bool) -> Points:
        """The checked samples. The estimator keeps, and later checks, the names of X's columns."""
        if self.table is not None:
            if reset and getattr(X, "ndim", 1) == 2:
                estimator.n_features_in_ = X.shape[1]
                if all(type(name) is str for name in self.table.kinds_):
                    estimator.feature_names_in_ = np.array(list(self.table.kinds_), dtype=object)
            return self.table.transform(X)
        check_rows(X, "X")
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            names = list(getattr(estimator, "feature_names_in_", ()))
            X = Table(X).frame(names) if names else X
        if isinstance(X, Partitioned):
            samples, X = X, X.header
        elif self.reader is not None:
            samples = self.reader.samples(X)
            if self.reader.reads == "pairwise":
                _check_references(estimator, X, samples.shape[1], reset)
                return samples
            if getattr(samples, "ndim", 1) != 2:
                return samples
        else:
            remedy = "Remove or fill it first" + (
                ", or pass columns='auto' to have it imputed." if hasattr(X, "iloc") else "."
            )
            if hasattr(X, "iloc") and X.ndim == 2 and not reset:
                _check_columns(estimator, X, reset=False)
            samples = as_matrix(X, remedy=remedy)
        _check_columns(estimator, X, reset)
        return samples


def _check_columns(estimator: Any, X: Any, reset: bool) -> None:
    """Keep or compare the columns as scikit-learn does, which refuses another order."""
    try:
        validate_data(estimator, X, skip_check_array=True, reset=reset)
    except ValueError as error:
        if hasattr(X, "iloc") and _has_columns_of(estimator, X):
            raise ValueError(f"{error}{_REORDER}, or fit with columns='auto'.") from None
        raise


def _check_references(estimator: Any, X: Any, width: int, reset: bool) -> None:
    """The same for precomputed values, which may later be unnamed or have one more column."""
    names = list(X.columns) if hasattr(X, "iloc") else []
    if reset:
        estimator.n_features_in_ = width
        if names and all(type(name) is str for name in names):
            estimator.feature_names_in_ = np.array(names, dtype=object)
    elif names and _has_columns_of(estimator, X):
        known = estimator.feature_names_in_.tolist()
        if names[: len(known)] != known:
            raise ValueError(f"The columns of X are not in their order in fit. {_REORDER}.")


def _has_columns_of(estimator: Any, X: Any) -> bool:
    known = getattr(estimator, "feature_names_in_", None)
    return known is not None and set(known) <= set(X.columns)


def _target_codes(y: Any) -> Array | None:
    """One value for each row that is equal for equal outputs, for the check on leaking columns."""
    if y is None or sp.issparse(y):
        return None
    rows = np.asarray(y) if hasattr(y, "ndim") else list(y)
    if isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind == "f":
        return rows
    return distinct_objects(rows)[1]


@storable
class Scaler:
    """Scales the numeric part of the samples: each row to length 1, or each column to variance 1.

    Columns are also centred, unless they are sparse.
    """

    def __init__(self, mode: str | None, samples: Points, weights: Array, pairwise: bool) -> None:
        self.mode = mode or "none"
        one_of(self.mode, "scale", SCALES)
        if self.mode == "none":
            return
        X = None if pairwise else numeric_part(samples)
        if X is None:
            raise ValueError(f"scale={mode!r} needs numeric columns, and X has none to scale.")
        if self.mode == "variable":
            mean, variance = column_moments(X, weights)
            sparse = sp.issparse(X)
            spread = np.sqrt(np.maximum(variance, 0))
            constant = spread <= (1e-7 if sparse else 1e-13) * np.abs(mean)
            self.mean, self.spread = None if sparse else mean, np.where(constant, 1.0, spread)

    def __call__(self, samples: Points) -> Points:
        if self.mode == "none":
            return samples
        scaled = self._scaled(numeric_part(samples))
        if isinstance(samples, Views):
            return Views({**samples.blocks, "numeric": scaled})
        if hasattr(samples, "iloc"):
            frame = samples.copy()
            frame[frame.select_dtypes("number").columns] = scaled
            return frame
        return scaled

    def _scaled(self, X: Matrix) -> Matrix:
        if self.mode == "item":
            lengths = np.sqrt(row_products(X, X))
            warn_of_zero_rows(lengths)
            return scale_rows(X, 1 / np.where(lengths > 0, lengths, 1))
        if self.mean is not None:
            return (X - self.mean) / self.spread
        return X @ sp.diags_array(1 / self.spread)


def numeric_part(samples: Points) -> Matrix | None:
    """The matrix that scaling applies to, if there is one."""
    if isinstance(samples, Views):
        return samples.blocks.get("numeric")
    if hasattr(samples, "iloc"):
        numbers = samples.select_dtypes("number")
        return as_matrix(numbers) if numbers.shape[1] else None
    if samples.ndim != 2:
        return None
    try:
        return samples.astype(np.float64) if samples.dtype == object else samples
    except (TypeError, ValueError):
        return None
