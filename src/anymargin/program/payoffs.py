"""Pay-off matrices that are described instead of formed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin._runtime.memory import spans
from anymargin._runtime.points import dense, row_products, scale_rows
from anymargin._runtime.threads import usable_cores
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.kernels.base import Kernel
from anymargin.kernels.gram import KernelMatrix
from anymargin.program.arrays import matrix
from anymargin.solvers.operators import Held, Operator, cut

_STRIP_ENTRIES = 150_000


class FeaturesTimesLabels(Operator):
    """G with the rows `kron(y[i], X[i])`: the pay-off of a linear classifier.

    Parameters
    ----------
    X : dense or sparse, (m, d)
    y : (m,) or (m, k), dense or sparse
        Signs give `diag(y) @ X`. Label vectors give `(Gw)[i] = y[i] @ W @ X[i]`, where W is
        `w.reshape(k, d)`.
    """

    def __init__(self, X: Any, y: Any) -> None:
        self._X = matrix(X, "X")
        self._Y = matrix(np.reshape(np.asarray(y), (-1, 1)) if np.ndim(y) == 1 else y, "y")
        if self._Y.shape[0] != self._X.shape[0]:
            raise ValueError(f"X has {self._X.shape[0]} rows, but y has {self._Y.shape[0]}.")
        self.shape = (self._X.shape[0], self._Y.shape[1] * self._X.shape[1])

    def matvec(self, w: Array) -> Array:
        return row_products(self._Y, self._X @ w.reshape(self._Y.shape[1], -1).T)

    def rmatvec(self, a: Array) -> Array:
        return (self._X.T @ dense(scale_rows(self._Y, a))).T.ravel()

    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        d, Y = self._X.shape[1], dense(cut(self._Y, rows, None))
        columns = np.arange(self.shape[1]) if columns is None else columns
        whole = Y.shape[1] == 1 and len(columns) == d
        X = cut(self._X, rows, None if whole else columns % d)
        if Y.shape[1] == 1:
            return scale_rows(X, Y[:, 0])
        if not sp.issparse(X):
            return X * Y[:, columns // d]
        X = X.tocoo()
        values = X.data * Y[X.row, columns[X.col] // d]
        product = sp.csr_array((values, X.coords), shape=X.shape)
        product.eliminate_zeros()
        return product

    @property
    def entries(self) -> float:
        return float(self._X.size) * self._Y.shape[1]

    @property
    def held(self) -> bool:
        return self._Y.shape[1] == 1

    def factors(self) -> tuple[Matrix, Matrix]:
        return self._X, self._Y

    @cached_property
    def row_norms(self) -> Array:
        return Held(self._X).row_norms * Held(self._Y).row_norms

    @cached_property
    def column_norms(self) -> Array:
        return np.sqrt(dense((self._X**2).T @ self._Y**2)).T.ravel()


class KernelProduct(Operator):
    """G as the elementwise product of its factors, computed a strip at a time.

    Parameters
    ----------
    *factors
        Each is a matrix, a pair `(kernel, X)` that stands for `kernel(X)`, or a triple
        `(kernel, X, Z)` that stands for `kernel(X, Z)`. All have one shape.
    """

    def __init__(self, *factors: Any) -> None:
        if not factors:
            raise ValueError("KernelProduct needs at least one factor.")
        shapes, self._factors = zip(*(_factor(f, k) for k, f in enumerate(factors)), strict=True)
        if len(set(shapes)) > 1:
            raise ValueError(f"The factors must have one shape, but have {list(shapes)}.")
        self.shape = shapes[0]

    def matvec(self, w: Array) -> Array:
        used, out = np.flatnonzero(w), np.zeros(self.shape[0])
        for span in spans(len(used), max(8, _STRIP_ENTRIES // len(out))):
            out += self.block(None, used[span]) @ w[used[span]]
        return out

    def rmatvec(self, a: Array) -> Array:
        used, out = np.flatnonzero(a), np.zeros(self.shape[1])
        for span in spans(len(used), max(8, _STRIP_ENTRIES // len(out))):
            out += a[used[span]] @ self.block(used[span], None)
        return out

    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        out = np.array(self._factors[0](rows, columns), order="C")
        for factor in self._factors[1:]:
            out *= factor(rows, columns)
        if not np.isfinite(out).all():
            raise ValueError("G contains NaN or infinity: a kernel overflowed. Rescale its inputs.")
        return out


def _factor(factor: Any, position: int) -> tuple[tuple[int, int], Callable[[Any, Any], Array]]:
    """A factor's shape, and the function that gives its blocks."""
    if isinstance(factor, tuple) and len(factor) in (2, 3) and isinstance(factor[0], Kernel):
        kernel = clone(factor[0])
        known = kernel.samples(factor[-1])
        new = kernel.samples(factor[1]) if len(factor) == 3 else None
        factor = KernelMatrix(kernel.fit(known), known, new)
    if isinstance(factor, TiledMatrix):  # Its rows are the references, which are G's columns.
        tiles, shape = factor, (factor.shape[1], factor.shape[0])
        return shape, lambda rows, columns: tiles.block(columns, rows, threads=usable_cores()).T
    held = matrix(factor, f"Factor {position}")
    return held.shape, lambda rows, columns: dense(cut(held, rows, columns))


class _Products(Operator):
    """A user's operator. Its blocks are its products with unit vectors, from the shorter side."""

    def __init__(self, operator: Any, name: str) -> None:
        self._operator, self._name = operator, name
        m, n = map(int, operator.shape)
        self.shape = (m, n)
        rng = np.random.default_rng(0)
        w, a = rng.normal(size=n), rng.normal(size=m)
        try:
            forward, backward = self.matvec(w), self.rmatvec(a)
        except NotImplementedError as error:
            raise ValueError(f"{name} needs both matvec and rmatvec.") from error
        if abs(a @ forward - w @ backward) > 1e-5 * np.linalg.norm(forward):
            raise ValueError(f"{name}.rmatvec is not the transpose of {name}.matvec.")

    def _checked(self, values: Any, size: int, method: str) -> Array:
        if np.iscomplexobj(values) or np.size(values) != size or not np.isfinite(values).all():
            raise ValueError(
                f"{self._name}.{method} must return {size} real numbers without NaN or infinity."
            )
        return np.array(values, np.float64).ravel()

    def matvec(self, w: Array) -> Array:
        return self._checked(self._operator.matvec(w), self.shape[0], "matvec")

    def rmatvec(self, a: Array) -> Array:
        return self._checked(self._operator.rmatvec(a), self.shape[1], "rmatvec")

    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        m, n = self.shape
        rows = np.arange(m) if rows is None else rows
        columns = np.arange(n) if columns is None else columns
        out = np.empty((len(rows), len(columns)))
        if len(rows) < len(columns):
            for k, i in enumerate(rows.tolist()):
                out[k] = self.rmatvec(np.eye(1, m, i)[0])[columns]
        else:
            for k, j in enumerate(columns.tolist()):
                out[:, k] = self.matvec(np.eye(1, n, j)[0])[rows]
        return out


def as_operator(G: Any, name: str = "G") -> Operator:
    """A matrix, one of our lazy ones, or any object with `shape`, `matvec` and `rmatvec`."""
    if isinstance(G, Operator):
        return G
    if hasattr(G, "matvec"):
        if not (hasattr(G, "rmatvec") and len(getattr(G, "shape", ())) == 2 and min(G.shape) > 0):
            raise ValueError(f"A lazy {name} needs matvec, rmatvec and a shape (m, n) without 0.")
        return _Products(G, name)
    return Held(matrix(G, name))
