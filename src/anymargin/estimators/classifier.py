"""One class for each sample."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from anymargin._runtime.checks import positive
from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.estimators.discrete import DiscreteEstimator
from anymargin.estimators.inputs import numeric_part
from anymargin.estimators.training import Data, Space
from anymargin.kernels.gram import KernelMatrix
from anymargin.outputs.base import Output
from anymargin.outputs.classes import Classes
from anymargin.outputs.names import is_missing


@storable
class Classifier(ClassifierMixin, DiscreteEstimator):
    """Predicts one class for each sample.

    Parameters
    ----------
    coding : {"simplex", "indicator", "mean", "median"}
        A class's vector: a corner of a regular simplex, a unit vector, or the class's centre in
        the input space (centred and made unit). "pairwise" does not use it.
    class_weight : None, "balanced" or dict
        Multiplies C for the rows of each class.
    {shared}

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the score columns.
    {fitted}
    """

    coding: str
    class_weight: Any

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        method: Any = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        coding: str = "simplex",
        class_weight: Any = None,
        columns: Any = None,
        rank: int | None = None,
        calibrate: bool = False,
        tol: float | None = None,
        max_iter: int = 1000,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        if isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1:
            y = np.array(y, dtype=object)  # NumPy would turn the others into strings.
        y = column_or_1d(y, warn=True)
        for row, label in enumerate(y.tolist() if _has_gaps(y) else ()):
            if _is_gap(label):
                raise ValueError(f"Row {row} of y is empty, NaN or infinity: {label!r}.")
        if y.dtype.kind in "fc":
            check_classification_targets(y)
        try:
            labels, codes = _encode(y)
        except TypeError as error:
            kinds = sorted({type(label).__name__ for label in y})
            raise ValueError(f"y mixes labels of the types {kinds}; use one type.") from error
        if y.dtype == object and isinstance(labels[0], numbers.Number):
            check_classification_targets(np.array(labels.tolist()))
        weights = weights * self._class_weights(labels, np.bincount(codes, weights))[codes]
        if not weights.any():
            raise ValueError("class_weight leaves no row with any weight.")
        return (labels, codes), "classes", weights

    def _class_weights(self, labels: Array, totals: Array) -> Array:
        if self.class_weight is None:
            return np.ones(len(labels))
        if self.class_weight == "balanced":
            return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
        if not isinstance(self.class_weight, dict):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict, not {self.class_weight!r}."
            )
        names = labels.tolist()
        unknown = [label for label in self.class_weight if label not in names]
        # A fold may lack a class, but then the dict names all the classes that it has.
        if unknown and any(label not in self.class_weight for label in names):
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not a class of y.")
        return np.array(
            [positive(self.class_weight.get(c, 1), "class_weight", zero=True) for c in names]
        )

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        def inputs() -> Any:
            kernel, samples = space().kernel, space().samples
            features = kernel.features(samples)
            if features is None and kernel.reads != "pairwise":
                features = numeric_part(samples)
            return KernelMatrix(kernel, samples), features

        labels, codes = data.y
        return Classes(labels, codes, data.weights, self.coding, geometry, inputs)

    @property
    def classes_(self) -> Array:
        return self.output_.labels

    def decision_function(self, X: Any) -> Array:
        """The score of each class; with two classes, one value that is positive for the second."""
        scores = self._each(X, lambda F: self.output_.scores(F))
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores


def _is_gap(label: Any) -> bool:
    return is_missing(label) or label in (np.inf, -np.inf)


def _has_gaps(y: Array) -> bool:
    try:
        return y.dtype.kind in "OfU" and any(map(_is_gap, set(y.tolist())))
    except TypeError as error:
        raise ValueError("y holds sets or lists. Use MultilabelClassifier for those.") from error


def _encode(y: Array) -> tuple[Array, Array]:
    """`np.unique` with the inverse, without sorting every row of an object array."""
    if y.dtype != object:
        return np.unique(y, return_inverse=True)
    position = {label: k for k, label in enumerate(sorted(set(y)))}
    return object_array(position), np.fromiter(map(position.get, y), np.intp, len(y))
