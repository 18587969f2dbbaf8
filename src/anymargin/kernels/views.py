"""A kernel on some of the columns."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin._runtime.points import Views
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.algebra import Wrapper
from anymargin.kernels.base import Kernel


@storable
class On(Wrapper):
    """`kernel.on(columns)`: one view of the samples."""

    _keeps_zeros = True

    def __init__(self, kernel: Kernel, columns: Any) -> None:
        self.kernel = kernel
        self.columns = columns

    @property
    def reads(self) -> str:
        return "columns"

    @property
    def quick(self) -> bool:
        return self.kernel_.quick

    @property
    def decay_form(self) -> tuple[float, int] | None:
        return self.kernel_.decay_form

    def samples(self, X: Any, name: str = "X") -> Points:
        if self.kernel.reads == "pairwise":
            raise ValueError("A precomputed kernel has no columns to pick with .on(...).")
        if isinstance(X, Views) or hasattr(X, "iloc"):
            return X
        if sp.issparse(X):
            return sp.csr_array(X)
        table = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if table.ndim != 2:
            raise ValueError(f".on(...) needs a 2-D table, but {name} has shape {table.shape}.")
        return table

    def fit(self, X: Points) -> Self:
        self.positions_ = None if isinstance(X, Views) else self._positions(X)
        self.kernel_ = clone(self.kernel).fit(self._view(X))
        return self

    def _positions(self, X: Any) -> Array:
        picked = self.columns
        if not isinstance(picked, slice):
            picked = np.array([picked] if np.isscalar(picked) else list(picked))
            if picked.dtype.kind in "UO":
                names = list(getattr(X, "columns", []))
                missing = [name for name in picked.tolist() if name not in names]
                if missing:
                    have = f"its columns are {names}" if names else "only a DataFrame has names"
                    raise ValueError(f"X has no column {missing[0]!r}: {have}.")
                picked = np.array([names.index(name) for name in picked.tolist()])
        try:
            positions = np.arange(X.shape[1])[picked]
        except (IndexError, TypeError) as error:
            raise ValueError(
                f".on({self.columns!r}) does not fit the {X.shape[1]} columns of X."
            ) from error
        if positions.size == 0:
            raise ValueError(f".on({self.columns!r}) picks none of the columns of X.")
        return positions

    def _view(self, X: Points) -> Points:
        if isinstance(X, Views):
            if not isinstance(self.columns, str) or self.columns not in X.blocks:
                raise ValueError(f"No view is called {self.columns!r}: pick from {list(X.blocks)}.")
            view = X.blocks[self.columns]
            if self.kernel.reads != "objects":
                return view
        else:
            view = X.iloc[:, self.positions_] if hasattr(X, "iloc") else X[:, self.positions_]
        try:
            return self.kernel.samples(view, f"The view {self.columns!r} of X")
        except ValueError as error:
            if "could not convert" not in str(error):
                raise
            raise ValueError(
                f"{self.kernel!r} needs numbers, but the view {self.columns!r} has text ({error}). "
                "Pass columns='auto' to the estimator to have text and categories encoded."
            ) from error

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return super().queries(self._view(X), index, dtype)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return super().references(self._view(X), index, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return super().diagonal(self._view(X), index)

    def features(self, X: Points) -> Matrix | None:
        return self.kernel_.features(self._view(X))
