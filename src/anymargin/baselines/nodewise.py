"""One two-class machine for each node, decoded from the root down."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.baselines.base import Baseline, Labellings
from anymargin.estimators.calibration import capped_by_parents
from anymargin.estimators.training import Data, Space
from anymargin.methods import MMR, Method, Ridge
from anymargin.methods.base import Fit, Problem
from anymargin.outputs.base import Output
from anymargin.outputs.choices import Choices
from anymargin.outputs.embedding import Embedding
from anymargin.solvers.solution import total


@storable
class TopDown(Labellings):
    """A node is on if its margin and those of all its ancestors are positive."""

    def decode(self, margins: Array, by_length: bool = False) -> Matrix:
        return sp.csr_array(capped_by_parents(margins, self.links) > 0, dtype=np.float64)


class _Signs(Choices):
    """One node's two classes, as -1 and +1."""

    kind = "classes"

    def __init__(self, on: Array) -> None:
        self.labels, self.codes = np.array([False, True]), on.astype(np.intp)
        self.embedding = Embedding(np.array([[-1.0], [1.0]]))


class _Nodewise(Method):
    """Fits `binary` to each node: on all rows, or if `local` on the rows of its parents."""

    name = "nodewise"

    def __init__(self, binary: Method, local: bool) -> None:
        self.binary = binary
        self.local = local

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        output: Any = problem.output
        members = output.members(np.arange(len(output.codes))).tocsc()

        def fit(C: float) -> Fit:
            coef = sp.lil_array((output.width, len(problem.rows)))
            intercept = np.zeros(output.width)
            solutions = []
            for node, parents in enumerate(output.form.hierarchy.parents):
                problem.resources.report(node / output.width, f"node {node}")
                on = dense(members[:, [node]]).ravel() > 0
                above = members[:, list(parents) if self.local else []].sum(axis=1)
                index = np.flatnonzero(above[problem.rows] == len(parents) * self.local)
                seen = on[problem.rows[index]]
                if not seen.any() or seen.all():
                    intercept[node] = 1 if seen.any() else -1
                    continue
                part = self.binary.fitter(replace(problem.subset(index), output=_Signs(on)))(C)
                coef[node, index] = part.coef[:, 0]
                intercept[node] = 0 if part.intercept is None else part.intercept[0]
                solutions.append(part.solution)
            by_row = sp.csr_array(coef.T)
            return Fit(by_row, by_row, total(solutions, "one for each node"), intercept)

        return fit


class _TopDownBaseline(Baseline):
    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        return TopDown(data.y)


@storable
class FlatSVM(_TopDownBaseline):
    """An SVM with a bias for each node, trained on all rows and decoded from the root down.

    The parameters are those of `HierarchicalClassifier`. A prediction is the set of its most
    specific nodes, which may be inner nodes or none.
    """

    def _method(self, data: Data) -> Method:
        return _Nodewise(MMR(bias=True), local=False)


@storable
class HSVM(_TopDownBaseline):
    """`FlatSVM`, with each node trained only on the rows of its parents."""

    def _method(self, data: Data) -> Method:
        return _Nodewise(MMR(bias=True), local=True)


@storable
class HRLS(_TopDownBaseline):
    """`HSVM`, with regularised least squares on the labels -1 and +1, and no bias."""

    def _method(self, data: Data) -> Method:
        return _Nodewise(Ridge(), local=True)
