"""How all five estimators predict: score a block of rows, then decode it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.checks import whole
from anymargin._runtime.memory import row_blocks
from anymargin._runtime.partitions import is_dask
from anymargin._runtime.points import count, dense, stack
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.estimators.answers import Explanation, explanation, join_explanations
from anymargin.estimators.docstrings import completed
from anymargin.estimators.fitting import Fitting
from anymargin.estimators.parts import pieces
from anymargin.estimators.training import (
    sample_blocks,
)
from anymargin.outputs.names import by_name


class Estimator(Fitting):
    """The base of the five estimators, which add the predictions of their own kind of output."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = completed(cls.__doc__)

    def _blocks(self, X: Any, columns: int = 0) -> Iterator[tuple[Points, Array]]:
        """Yield blocks of samples with their F, leaving room for `columns` values for each."""
        check_is_fitted(self)
        for piece in pieces(X):
            yield from self._piece_blocks(self.inputs_.read(piece, self, reset=False), columns)

    def _piece_blocks(self, samples: Points, columns: int) -> Iterator[tuple[Points, Array]]:
        resources = self._resources()
        copied = samples.shape[1] if isinstance(samples, np.ndarray) and samples.ndim == 2 else 0
        widest = max(self.machine_.width, self.output_.columns, columns, copied)
        if count(samples) == 0:
            raise ValueError("X has no rows; at least one sample is needed.")
        for block in sample_blocks(
            samples, row_blocks(count(samples), 16 * widest, resources.memory)
        ):
            block = self.scaler_(block)
            F = self.machine_.coordinates(block, resources.threads)
            if not np.isfinite(F).all():
                raise ValueError("X holds values so large that the kernel overflows.")
            yield block, F

    def _each(self, X: Any, function: Callable[[Array], Any], columns: int = 0) -> Any:
        """`function(F)` of all blocks, joined; for a Dask collection, a lazy array."""
        if is_dask(X):
            from anymargin.cluster.lazy import lazily

            check_is_fitted(self)
            return lazily(self, X, function)
        parts = [function(F) for _, F in self._blocks(X, columns)]
        return parts[0] if len(parts) == 1 else stack(parts)

    def _decode(self, F: Array) -> Any:
        return self.output_.predict(F)

    def predict(self, X: Any) -> Any:
        """The best output for each sample, in the form that y had."""
        if is_dask(X):
            return self._each(X, lambda F: self.output_.spell(self._decode(F)))
        encoded = self._each(X, self._decode)
        return self.output_.spell(encoded)

    def predict_embedding(self, X: Any) -> Array:
        """The vector W phi(x) + b of each sample, before it is decoded."""
        return self._each(X, lambda F: self.output_.embed(F))

    def explain(self, X: Any, k: int = 5) -> Explanation:
        """The k training rows that contributed most to each prediction, with their shares."""
        check_is_fitted(self)
        blocks = self._blocks(X)
        return join_explanations([self._explain(block, F, whole(k, "k")) for block, F in blocks])

    def _explain(self, samples: Points, F: Array, k: int) -> Explanation:
        if self.rank is not None:
            raise ValueError(
                f"A model with rank={self.rank} cannot name the training rows behind a prediction: "
                "it keeps only landmarks drawn at random, whose weights are no evidence. Fit "
                "without a rank."
            )
        direction = self.output_.direction(F, self._decode(F))
        resources, found = self._resources(), []
        # Only this step needs small blocks. A kernel that searches pays a fixed cost for each.
        cuts = row_blocks(len(F), 16 * len(self.support_), resources.memory)
        for cut, block in zip(cuts, sample_blocks(samples, cuts), strict=True):
            parts = self.machine_.contributions(block, direction[cut], resources.threads)
            found.append(explanation(parts, self.support_, k, self.output_))
        return join_explanations(found)

    def _in_order(self, y: Any) -> Any:
        """Outputs with their columns in the order of training, if both have names."""
        return by_name(y, self.output_.column_names) if hasattr(self, "output_") else y

    def training_outputs(self) -> Array:
        """The output of each training row."""
        check_is_fitted(self)
        return self.output_.training(np.arange(len(self.output_.codes)))

    def _linear(self, values: Matrix | None) -> Array:
        if getattr(self.machine_, "weights", None) is None:
            raise AttributeError("coef_ and intercept_ need a kernel with explicit features.")
        values = dense(values)
        return values if self.machine_.head is not None else self.output_.embed(values)

    @property
    def coef_(self) -> Array:
        """For a linear kernel, W: `predict_embedding(X)` is `X @ coef_.T + intercept_`.

        X is taken after `scale`. With `method="pairwise"` there is one row for each pair instead.
        """
        return self._linear(self.machine_.weights).T

    @property
    def intercept_(self) -> Array:
        """For a linear kernel, b."""
        intercept = self.machine_.intercept
        return self._linear([np.zeros(self.machine_.width) if intercept is None else intercept])[0]
