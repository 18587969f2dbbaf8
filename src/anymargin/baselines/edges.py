"""H-M3: margins between labellings of a tree's edges."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.baselines.base import Baseline, Labellings
from anymargin.estimators.training import Data, Space
from anymargin.methods import Method, Rival
from anymargin.methods.base import Fit, Problem
from anymargin.outputs.base import Output, Rivals
from anymargin.outputs.embedding import Embedding, identity
from anymargin.outputs.path_labels import PathForm


@storable
class EdgeLabellings(Labellings):
    """Each edge has an indicator for (on, on), for (on, off) and for (off, off).

    For a closed set u these are `u[child]`, `u[parent] - u[child]` and `1 - u[parent]`, the root
    being always on. So but for a constant, which no margin sees, psi(u) is `u @ edges`: a gain for
    each node, which the decoder of closed sets maximises exactly.
    """

    def __init__(self, form: PathForm) -> None:
        if not form.hierarchy.is_tree:
            raise ValueError("HM3 needs a tree. For a DAG, use HierarchicalClassifier.")
        super().__init__(form)
        child, parent = identity(len(form.hierarchy)), form.hierarchy.links.T
        self.edges = sp.hstack([child, parent - child, -parent], format="csr")
        self.embedding = Embedding(self.known @ self.edges)

    def scores(self, F: Array) -> Array:
        return super().scores(F @ self.edges.T)

    def direction(self, F: Array, predicted: Any) -> Array:
        return dense(predicted @ self.edges)

    def rivals(self, loss: str) -> Rivals:
        by_node = super().rivals(loss)
        # The subtree loss is a share of the tree. In nodes, a leaf costs 1 under either loss, so
        # that `tol` and `C` mean the same for both.
        unit = self.edges.shape[0] if loss == "subtree" else 1

        def generate(rows: Array, F: Array, floor: Array) -> Any:
            worst, where, losses, differences, _ = by_node(
                rows, F @ self.edges.T / unit, floor / unit
            )
            written = sp.csr_array(differences @ self.edges).sorted_indices()
            return unit * worst, where, unit * losses, written, written

        return generate


class _DualRival(Rival):
    """A sample keeps many labellings, and then a held kernel matrix converges sooner than W."""

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        held = 8 * len(problem.rows) ** 2 < problem.resources.memory / 2
        return super().fitter(replace(problem, features=None) if held else problem)


@storable
class HM3(Baseline):
    """The hierarchical max-margin Markov network of Rousu et al. (2006), for trees.

    It is `method="rival"` on the labellings of the tree's edges, in which no child is on under a
    parent that is off. A prediction is the set of its most specific nodes, which may be inner
    nodes or none. The other parameters are those of `HierarchicalClassifier`.

    Parameters
    ----------
    loss : {"symmetric_difference", "subtree"}
        The number of wrong nodes, or for each first mistake the number of nodes at and below it.
    """

    loss: str

    def __init__(
        self,
        hierarchy: Any = None,
        separator: str | None = None,
        *,
        loss: str = "symmetric_difference",
        kernel: Any = "auto",
        gamma: float | str = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        columns: Any = None,
        tol: float | None = None,
        max_iter: int = 1000,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def _method(self, data: Data) -> Method:
        one_of(self.loss, "loss", ("symmetric_difference", "subtree"))
        return _DualRival(self.loss)

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        return EdgeLabellings(data.y)
