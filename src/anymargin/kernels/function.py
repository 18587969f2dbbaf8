"""Kernels given as a Python function."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import as_matrix, check_rows, one_of
from anymargin._runtime.memory import spans
from anymargin._runtime.points import count, dense, object_array, take
from anymargin._runtime.types import Array, Points
from anymargin.kernels.base import Kernel


def read_any(X: Any, name: str) -> Points:
    """A checked matrix if X is a table of numbers, else one object per sample."""
    check_rows(X, name)
    if sp.issparse(X):
        return as_matrix(X, name)
    if hasattr(X, "ndim"):
        array = np.asarray(X)
        if array.ndim == 2 and array.dtype.kind == "f":
            return as_matrix(X, name)
        if array.ndim > 1 and array.dtype.kind in "biuf":
            return array
        return object_array(array[:, 0] if array.shape[1:] == (1,) else array)
    rows = list(X)
    if rows and all(type(row) is list and len(row) == len(rows[0]) for row in rows):
        array = np.array(rows, dtype=object)
        if all(isinstance(value, int | float) for value in array.flat):
            return read_any(np.array(rows), name)
    return object_array(rows)


def pair_table(function: Callable[[Any, Any], float], references: Points, queries: Points) -> Array:
    """`function(query, reference)` for every pair, as references by queries."""
    table = [[function(query, reference) for query in queries] for reference in references]
    return np.array(table, dtype=np.float64).reshape(count(references), count(queries))


class Function(Kernel):
    """A kernel computed by your own function. A bare callable given as `kernel=` becomes one.

    Parameters
    ----------
    function : callable
        Either `function(X, Z)`, the Gram matrix of two batches as `SVC` takes it, or
        `function(x, z)`, one number for two samples.
    takes : {"auto", "batches", "pairs"}
        Which of the two it is. "auto" tries it on batches of two and three training samples.

    Notes
    -----
    `save` cannot store a function. Use `pickle` for such a model.
    """

    def __init__(self, function: Callable[[Any, Any], Any], takes: str = "auto") -> None:
        self.function = function
        self.takes = takes

    @property
    def reads(self) -> str:
        return "objects"

    @property
    def definite(self) -> bool:
        return False

    def samples(self, X: Any, name: str = "X") -> Points:
        return read_any(X, name)

    def fit(self, X: Points) -> Self:
        one_of(self.takes, "takes", ("auto", "batches", "pairs"))
        self.batches_ = self.takes == "batches"
        if self.takes == "auto":
            two, three = (take(X, np.arange(size) % count(X)) for size in (2, 3))
            try:
                self.batches_ = np.shape(self.function(two, three)) == (2, 3)
            except Exception as on_batches:
                try:
                    pair_table(self.function, two, three)
                except Exception as on_pairs:
                    raise ValueError(
                        f"The kernel function failed on two batches ({on_batches!r}) "
                        f"and on two samples ({on_pairs!r})."
                    ) from on_pairs
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return X

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        if self.batches_:
            out = dense(self.function(queries, references)).T
            if out.shape != (count(references), count(queries)):
                raise ValueError(
                    f"The kernel function returned shape {out.T.shape} for batches of "
                    f"{count(queries)} and {count(references)} samples."
                )
        else:
            out = pair_table(self.function, references, queries)
        if not np.isfinite(out).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return np.array(out, dtype=dtype, order="C")

    def diagonal(self, X: Points, index: Array | None) -> Array:
        blocks = (take(X, span) for span in spans(count(X), 64 if self.batches_ else 1))
        return np.concatenate([self.tile(block, block, np.float64).diagonal() for block in blocks])
