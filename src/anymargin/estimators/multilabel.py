"""A set of labels for each sample."""

from collections.abc import Callable
from typing import Any

from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.estimators.discrete import DiscreteEstimator
from anymargin.estimators.training import Data, Space
from anymargin.metrics import zero_one_loss
from anymargin.outputs.base import Output
from anymargin.outputs.set_labels import SetForm
from anymargin.outputs.sets import Sets


@storable
class MultilabelClassifier(DiscreteEstimator):
    """Predicts a set of labels for each sample.

    y is a 0/1 matrix (array, DataFrame or sparse), or one set of labels for each row.

    Parameters
    ----------
    coding : {"centered", "plus_minus", "unit"}
        A set's vector: its 0/1 row minus the label frequencies, 2y - 1, or the row made unit.
    decoder : {"threshold", "known"}
        Decide each label, which can give a set never seen, or pick among the training sets.
    {shared}

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the score columns.
    {fitted}
    """

    coding: str
    decoder: str

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        method: Any = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        coding: str = "centered",
        decoder: str = "threshold",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        return SetForm(y), "sets", weights

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        return Sets(data.y, data.weights, self.coding, self.decoder, geometry)

    @property
    def classes_(self) -> Array:
        return object_array(self.output_.form.labels)

    def decision_function(self, X: Any) -> Array:
        """A margin for each label, which without calibration is positive where it is on."""
        return self._each(X, lambda F: self.output_.scores(F))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose whole set is right."""
        return 1 - zero_one_loss(y, self.predict(X), sample_weight=sample_weight)
