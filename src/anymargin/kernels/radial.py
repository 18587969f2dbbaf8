"""Kernels that fall off with a distance: exp(-gamma d)."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from anymargin._runtime.checks import positive
from anymargin._runtime.loops import decay
from anymargin._runtime.panels import all_sums
from anymargin._runtime.points import count, dense, row_products, take
from anymargin._runtime.registers import L1, PRODUCT, SQUARED
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.function import pair_table, read_any
from anymargin.kernels.precomputed import Lookup, check_square
from anymargin.kernels.products import as_rows, inner_products, l1_distances
from anymargin.kernels.vector import VectorKernel


class Radial(Kernel):
    """exp(-gamma d(x, z)). With `gamma="auto"`, gamma is 2 over the mean d of training pairs."""

    gamma: float | str
    gamma_: float

    @abstractmethod
    def distances(self, references: Points, queries: Points) -> Array:
        """A new tile of d, which does not depend on gamma."""

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        return decay(self.distances(references, queries), -self.gamma_, dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(count(X))

    def _set_width(self, mean_distance: Callable[[], float]) -> None:
        if isinstance(self.gamma, str) and self.gamma == "auto":
            mean = mean_distance()
            self.gamma_ = 2 / mean if mean > 0 else 1.0
        else:
            self.gamma_ = positive(self.gamma, "gamma")

    def _sampled_mean(self, X: Points) -> float:
        index = np.unique(np.linspace(0, count(X) - 1, 256).astype(np.intp))
        sample = take(X, index)
        references = self.references(sample, index, np.float64)
        return float(self.distances(references, self.queries(sample, index, np.float64)).mean())


class _Centred(Radial, VectorKernel):
    """Moves the origin into the data: distances do not change, and rounding errors shrink."""

    _few_columns = 64

    def __init__(self, gamma: float | str = "auto") -> None:
        self.gamma = gamma

    def fit(self, X: Points) -> Self:
        VectorKernel.fit(self, X)
        self.center_ = np.asarray(X.mean(axis=0, dtype=np.float64))
        if self.sparse_:  # Only columns that are mostly filled anyway.
            self.center_[2 * np.bincount(X.indices, minlength=X.shape[1]) <= X.shape[0]] = 0
        return self

    @property
    def quick(self) -> bool:
        return not self.sparse_ and self.n_columns_ <= self._few_columns

    def _centred(self, X: Matrix) -> Matrix:
        X = self.conform(X)
        if not self.sparse_:
            return X - self.center_
        if not self.center_.any():
            return X
        return X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(self.center_[None, :])


@storable
class Gaussian(_Centred):
    """k(x, z) = exp(-gamma ||x - z||^2).

    With `gamma="auto"`, gamma is 1 over the total variance of the training rows.
    """

    _few_columns = 100

    def fit(self, X: Points) -> Self:
        super().fit(X)
        blocks = (self._centred(X[i : i + 65536]) for i in range(0, X.shape[0], 65536))
        norms = np.concatenate([row_products(block, block) for block in blocks])
        if not np.isfinite(norms.sum()):
            raise ValueError("X holds values whose squares overflow. Rescale its columns.")
        off_centre = X.mean(axis=0) - self.center_ if self.sparse_ else np.zeros(1)
        self._set_width(lambda: 2 * float(norms.mean() - off_centre @ off_centre))
        self.reach_ = float(norms.max())
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        return self._lifted(X, dtype, reference=False)

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return self._lifted(X, dtype, reference=True)

    @property
    def _term(self) -> int:
        """Products take half the work of differences, but lose more to rounding.

        Their error in the exponent is about eps * gamma * reach, against eps * its square root.
        """
        return PRODUCT if self.gamma_ * self.reach_ <= 1e3 else SQUARED

    @property
    def decay_form(self) -> tuple[float, int] | None:
        return None if self.sparse_ else (self.gamma_, self._term)

    def _lifted(self, X: Matrix, dtype: Any, reference: bool) -> Points:
        """For products, rows with two added columns, which make those the squared distances."""
        X = self._centred(X)
        if self.sparse_:
            return as_rows(X, dtype), row_products(X, X)
        single = self.gamma_ * self.reach_ <= 1e5 and 1e-12 < self.reach_ < 1e12
        dtype = dtype if single else np.float64
        far = float(np.finfo(dtype).max) ** 0.45  # Squares of rows this far out stay finite.
        np.clip(X, -far, far, out=X)
        if self._term == SQUARED:
            return as_rows(X, dtype)
        out = np.ones((X.shape[0], X.shape[1] + 2), dtype)
        np.multiply(X, -2 if reference else 1, out=out[:, :-2], casting="same_kind")
        out[:, -1 if reference else -2] = row_products(X, X)
        return out

    def distances(self, references: Points, queries: Points) -> Array:
        if self.sparse_:
            out = inner_products(references[0], queries[0], np.float64)
            out *= -2
            out += references[1][:, None]
            out += queries[1]
            return out
        if self._term == SQUARED:
            return all_sums(references, queries, SQUARED)
        return references @ queries.T


@storable
class Laplacian(_Centred):
    """k(x, z) = exp(-gamma sum |x - z|).

    With `gamma="auto"`, gamma is 2 over the mean distance between training rows.
    """

    def fit(self, X: Points) -> Self:
        super().fit(X)
        self._set_width(lambda: self._sampled_mean(X))
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        single = dtype == np.float32 and 1e-25 < self.gamma_ < 1e25
        return as_rows(self._centred(X), np.float32 if single else np.float64)

    @property
    def decay_form(self) -> tuple[float, int] | None:
        return None if self.sparse_ else (self.gamma_, L1)

    def distances(self, references: Points, queries: Points) -> Array:
        return l1_distances(references, queries)


@storable
class Distance(Radial):
    """k(x, z) = exp(-gamma d(x, z)) for any distance d.

    Parameters
    ----------
    metric : str or callable
        A name that `scipy.spatial.distance.cdist` or scikit-learn knows, a function of two
        samples, or "precomputed": X then holds the distances to the training samples.
    gamma : float or "auto"
        "auto" is 2 over the mean distance between training samples.

    Notes
    -----
    Only some distances make this positive semidefinite. For the others, use
    `method="similarity"`.
    """

    def __init__(
        self, metric: str | Callable[[Any, Any], float] = "euclidean", gamma: float | str = "auto"
    ) -> None:
        self.metric = metric
        self.gamma = gamma

    @property
    def reads(self) -> str:
        if callable(self.metric):
            return "objects"
        return "pairwise" if self.metric == "precomputed" else "vectors"

    @property
    def definite(self) -> bool:
        return self.metric in ("euclidean", "sqeuclidean", "cityblock", "cosine", "hamming")

    def samples(self, X: Any, name: str = "X") -> Points:
        if callable(self.metric):
            return read_any(X, name)
        X = super().samples(X, name)
        if self.reads == "pairwise" and sp.issparse(X):
            raise ValueError("Precomputed distances must be dense: an absent entry would be 0.")
        return X

    def fit(self, X: Points) -> Self:
        if not (isinstance(self.metric, str) or callable(self.metric)):
            raise ValueError(f"metric must be a name or a function, not {self.metric!r}.")
        self.n_columns_ = int(X.shape[1]) if X.ndim == 2 else 0
        if self.reads == "pairwise":
            check_square(X, "distance matrix")
        # SciPy would estimate these two anew from each tile.
        self.options_ = {}
        if self.metric == "seuclidean":
            variance = dense(X).var(axis=0, ddof=1)
            self.options_ = {"V": np.where(variance > 0, variance, 1.0)}
        elif self.metric == "mahalanobis":
            self.options_ = {"VI": np.linalg.pinv(np.atleast_2d(np.cov(dense(X).T)))}
        self._set_width(lambda: self._sampled_mean(X))
        return self

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        if self.reads == "pairwise":
            return Lookup.of(X, self.n_columns_, "distances")
        return X

    def references(self, X: Points, index: Array, dtype: Any) -> Points:
        return index if self.reads == "pairwise" else X

    def distances(self, references: Points, queries: Points) -> Array:
        if callable(self.metric):
            out = pair_table(self.metric, references, queries)
        elif self.metric == "precomputed":
            out = queries.tile(references, np.float64)
        else:
            name = _SCIPY_NAMES.get(self.metric, self.metric)
            out = cdist(dense(references), dense(queries), name, **self.options_)
        if not (out >= -1e-9).all():
            raise ValueError(
                f"The metric {self.metric!r} gave the distance {out[~(out >= -1e-9)][0]}. "
                "Distances must not be negative or NaN (all-zero rows have none in some metrics)."
            )
        return out


_SCIPY_NAMES = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
