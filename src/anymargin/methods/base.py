"""What a method is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from anymargin._runtime.resources import Resources
from anymargin._runtime.tiles import Subset, TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.outputs.base import Output
from anymargin.solvers.solution import Solution


@dataclass(frozen=True)
class Problem:
    """Some training rows, as a method sees them.

    Attributes
    ----------
    gram : the input kernel between those rows: `gram[j, i]` is k(reference j, query i).
    features : their explicit features, if the kernel has them.
    rows : their positions in the training set, as `output` counts them.
    weights : their positive weights.
    kernel : the fitted input kernel.
    samples : the whole training set, as the kernel reads it.
    """

    gram: TiledMatrix
    features: Matrix | None
    output: Output
    rows: Array
    weights: Array
    tol: float
    max_iter: int
    resources: Resources
    seed: int
    kernel: Any = None
    samples: Points = None

    def subset(self, index: Array) -> "Problem":
        """The problem on some of its rows."""
        return replace(
            self,
            gram=Subset(self.gram, index),
            features=None if self.features is None else self.features[index],
            rows=self.rows[index],
            weights=self.weights[index],
        )


@dataclass(frozen=True)
class Fit:
    """The predictor `F(x) = head(sum_j k(x_j, x) coef[j] + intercept)`.

    Attributes
    ----------
    coef : dense or sparse, one row for each of the problem's rows.
    dual : what `dual_coef_` shows, likewise.
    head : None, or a storable map to the output's coordinates, such as `Vote`.
    held_out : where it came free, F of each row from a fit without that row's group.
    weights : `features.T @ coef`, where the solver has it more exactly than that.
    """

    coef: Matrix
    dual: Matrix
    solution: Solution
    intercept: Array | None = None
    head: Any = None
    held_out: Array | None = None
    weights: Matrix | None = None

    @property
    def support(self) -> Array:
        """The rows whose coefficients are not all zero."""
        return np.flatnonzero(abs(self.coef).sum(axis=1))


class Method(BaseEstimator, ABC):
    """A convex program that ties an input kernel to an output's embedding."""

    #: The name that `method=` takes.
    name: ClassVar[str]
    #: The embedding that it needs; see `Output`.
    geometry: ClassVar[str] = "unit"
    #: The kinds of output that it takes.
    kinds: ClassVar[tuple[str, ...]] = ("classes", "paths", "sets", "vectors", "objects")
    #: The tolerance when the estimator gives none; the second is for sparse features.
    default_tol: ClassVar[tuple[float, float]] = (1e-3, 1e-3)
    #: Whether the input kernel must be symmetric and positive semidefinite.
    needs_definite: ClassVar[bool] = True
    #: Whether its fitter also takes one C for each row, which may be zero.
    takes_row_costs: ClassVar[bool] = False

    @abstractmethod
    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        """A function from C to the fit. Each call may start from the one before."""

    def input_kernel(self, kernel: Kernel, samples: Points) -> Kernel:
        """The kernel that the method works with, given the user's unfitted one."""
        return kernel

    def fit_leaving_out(self, problem: Problem, C: float, groups: Array | None) -> Fit | None:
        """The fit with `held_out` filled in, if that needs no refitting; else None."""
        return None

    def check_output(self, kind: str) -> None:
        """Refuse an output for which the method has no meaning."""
        if kind not in self.kinds:
            instead = "'ridge' or 'mmr'" if kind == "vectors" else "'rival', 'ridge' or 'mmr'"
            raise ValueError(
                f"method={self.name!r} works on {', '.join(self.kinds)}, and has no meaning for "
                f"{kind}: it sets outputs against their competitors, which must be "
                f"{'discrete' if kind == 'vectors' else 'flat classes'}. Use method={instead}."
            )
