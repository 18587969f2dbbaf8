"""The output of the nearest training sample."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.memory import parse_budget, row_blocks
from anymargin._runtime.points import count, take
from anymargin._runtime.storable import storable
from anymargin._runtime.threads import thread_count
from anymargin._runtime.types import Array
from anymargin.estimators.defaults import named_kernel, table_kernel
from anymargin.estimators.fitting import reads_pairwise
from anymargin.estimators.inputs import Inputs
from anymargin.estimators.training import check_lengths, read_outputs, sample_blocks
from anymargin.kernels import Linear
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.precomputed import check_square
from anymargin.metrics import zero_one_loss
from anymargin.outputs.objects import as_objects


@storable
class NearestNeighbor(BaseEstimator):
    """Predicts the label of the training sample that is nearest in a kernel's feature space.

    That is the z with the largest `k(x, z) - k(z, z) / 2`; ties go to the first. Labels may be
    classes, paths or sets, in any form that the estimators take.

    Parameters
    ----------
    kernel : str, Kernel or callable, default="auto"
        As for the estimators. For numbers, "auto" is linear, which is the Euclidean distance.
    max_memory, n_jobs
        As for the estimators.
    """

    def __init__(
        self,
        kernel: Any = "auto",
        *,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.max_memory = max_memory
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.input_tags.pairwise = reads_pairwise(self.kernel)
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the samples X and their labels y."""
        kernel, y = named_kernel(self.kernel), read_outputs(y, self)
        self.inputs_ = Inputs(X, kernel, None)
        samples = self.inputs_.read(X, self, reset=True)
        check_lengths(samples, y)
        if self.inputs_.table is not None:
            kernel = table_kernel(kernel, samples, self.inputs_.table.view_kinds_)
        kernel = kernel or Linear()
        if kernel.reads == "pairwise":
            check_square(samples, "kernel")
        self.kernel_ = kernel.fit(samples)
        self.squares_ = KernelMatrix(kernel, samples).diagonal()
        self.samples_ = None if kernel.reads == "pairwise" else samples
        if sp.issparse(y):
            self.outputs_ = sp.csr_array(y)
        else:
            self.outputs_ = y.copy() if hasattr(y, "columns") else as_objects(y, "y").copy()
        return self

    def neighbors(self, X: Any) -> Array:
        """The position of each sample's nearest training sample."""
        check_is_fitted(self)
        samples, size = self.inputs_.read(X, self, reset=False), len(self.squares_)
        matrix = KernelMatrix(self.kernel_, self.samples_, index=np.arange(size))
        blocks = row_blocks(count(samples), 16 * size, parse_budget(self.max_memory))
        # Equal lengths are left out, because subtracting them would round small values away.
        equal = np.ptp(self.squares_) <= 1e-9 * np.abs(self.squares_).max()
        halves, nearest = 0.0 if equal else self.squares_[:, None] / 2, []
        for block in sample_blocks(samples, blocks):
            values = matrix.against(block).block(None, None, threads=thread_count(self.n_jobs))
            nearest.append((values - halves).argmax(axis=0))
        return np.concatenate(nearest)

    def predict(self, X: Any) -> Any:
        """The label of each sample's nearest training sample."""
        nearest = self.neighbors(X)
        found = take(self.outputs_, nearest)
        return found.reset_index(drop=True) if hasattr(found, "iloc") else found

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose label is exactly right."""
        return 1 - zero_one_loss(y, self.predict(X), sample_weight=sample_weight)
