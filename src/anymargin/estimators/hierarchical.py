"""One or several paths in a taxonomy for each sample."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.estimators.calibration import capped_by_parents
from anymargin.estimators.defaults import is_auto
from anymargin.estimators.discrete import DiscreteEstimator, calibrated
from anymargin.estimators.training import Data, Space
from anymargin.metrics import zero_one_loss
from anymargin.outputs.base import Output
from anymargin.outputs.hierarchy import Hierarchy
from anymargin.outputs.path_labels import PathForm
from anymargin.outputs.paths import Paths
from anymargin.outputs.sets import Sets
from anymargin.outputs.subsets import most_specific


@storable
class HierarchicalClassifier(DiscreteEstimator):
    """Predicts a path in a tree or DAG, or a set of nodes closed under ancestors.

    A path is a string with a separator, a tuple, or a row of a 2-D array or DataFrame of levels.
    Several paths are one set for each row. Trailing blanks and "-" mean "known down to here".

    Parameters
    ----------
    hierarchy : Hierarchy, optional
        Or a list of paths or of (parent, child) edges, a parent map or a NetworkX graph. By
        default it is read from y.
    separator : str, optional
        Splits string labels. By default it is the first of "::", " > ", "/", ">", "|", "--" and
        "." that half the labels contain.
    paths : {"auto", "one", "several"}
        How many paths a prediction has. With "one", a training row with several counts for each.
        "auto" is "several" if any training row has, unless the samples are sequences.
    depth_weight : float, default="auto"
        A node at depth d weighs `depth_weight ** (d - 1)`. "auto" is 2 for one path, else 1.
    rsq : (r, s, q), optional
        For one path, the embedding that is r off the path and `s * q ** (levels above its end)`
        on it, in place of `depth_weight`.
    coding, decoder : str
        For several paths, as in `MultilabelClassifier`.
    {shared}

    Attributes
    ----------
    hierarchy_ : Hierarchy
    nodes_ : array
        The nodes, spelt like y, in the order of the score columns.
    unlearned_ : array
        Those without a training row.
    separator_ : str or None
    {fitted}
    """

    hierarchy: Any
    separator: str | None
    paths: str
    depth_weight: Any
    rsq: Any
    coding: str
    decoder: str

    def __init__(
        self,
        hierarchy: Any = None,
        separator: str | None = None,
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        method: Any = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        paths: str = "auto",
        depth_weight: float | str = "auto",
        rsq: tuple[float, float, float] | None = None,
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

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        one_of(self.paths, "paths", ("auto", "one", "several"))
        form = PathForm(y, self.hierarchy, self.separator)
        several = most_specific(form.members, form.hierarchy.links).nnz > len(weights)
        if self.paths == "several" or (self.paths == "auto" and several and recipe is None):
            form.sets = True
            return form, "sets", weights
        return form, "paths", weights

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        weight = self.depth_weight
        if data.kind == "paths":
            usual = getattr(data.recipe, "depth_weight", None) or 2.0
            return Paths(data.y, usual if is_auto(weight) else weight, self.rsq, data.weights)
        if self.rsq is not None:
            raise ValueError("rsq embeds one path. For several, use depth_weight.")
        weight = 1.0 if is_auto(weight) else weight
        return Sets(data.y, data.weights, self.coding, self.decoder, geometry, weight)

    @property
    def hierarchy_(self) -> Hierarchy:
        return self.output_.form.hierarchy

    @property
    def separator_(self) -> str | None:
        return self.output_.form.separator

    @property
    def nodes_(self) -> Array:
        return object_array(map(self.output_.form.node_name, range(len(self.hierarchy_))))

    @property
    def unlearned_(self) -> Array:
        output = self.output_
        if not isinstance(output, Paths):
            return self.nodes_[output.frequency == 0]
        learned = np.delete(np.arange(len(output.ends)), list(output.unlearned))
        return self.nodes_[output.paths[learned].sum(axis=0) == 0]

    def decision_function(self, X: Any) -> Array:
        """A score for each of `nodes_`; no child's exceeds its parent's.

        For one path it is the score of the best path through the node, for several its margin.
        """

        def by_node(F: Array) -> Array:
            scores = self.output_.scores(F)
            if isinstance(self.output_, Paths):
                return self.output_.node_scores(scores)
            return capped_by_parents(scores, self.output_.links)

        return self._each(X, by_node)

    @available_if(calibrated)
    def predict_proba(self, X: Any) -> Array:
        """The probability that each of `nodes_` is on the sample's path or paths."""

        def by_node(F: Array) -> Array:
            p = self._ranked(F)
            return np.minimum(p @ self.output_.paths, 1) if isinstance(self.output_, Paths) else p

        return self._each(X, by_node)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples with no wrong node."""
        predicted = self.predict(X)
        where: dict[str, Any] = {"hierarchy": self.hierarchy_, "separator": self.separator_}
        return 1 - zero_one_loss(self._in_order(y), predicted, sample_weight=sample_weight, **where)
