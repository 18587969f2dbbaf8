"""Linear models: each is one regulariser and one loss."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import RegressorMixin

from anymargin._runtime.points import join_columns
from anymargin._runtime.storable import storable, storable_as
from anymargin._runtime.types import Array, Matrix
from anymargin.machines.base import OneAgainstRest, ProgramEstimator, merge_repeats
from anymargin.program import L1, L2, FeaturesTimesLabels, Hinge, Loss, Program, Squared

_SHARED = """Parameters
    ----------
    C : float
        The weight of the loss. Infinity demands a loss of zero.
    fit_intercept : bool
        Whether to fit b, which is never penalised.
    tol : float
        The duality gap, relative to the objective, at which to stop.
    max_iter : int or None
        A limit on the solver's rounds.

    Attributes
    ----------
    coef_, intercept_ : w and b, shaped as in scikit-learn.
    solution_ : the `objective`, `gap`, `status` and `solver`, summed over the programs."""


class _Linear(ProgramEstimator):
    """Minimises `R(w) + C L(g - Gw)` for each column of the targets."""

    _regularizer: ClassVar[type[L1 | L2]]
    _loss: ClassVar[Loss]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = (cls.__doc__ or "").replace("{shared}", _SHARED)

    def __init__(
        self,
        C: float = 1.0,
        *,
        fit_intercept: bool = True,
        tol: float = 1e-7,
        max_iter: int | None = None,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter

    def _fit(self, X: Matrix, Y: Array, weights: Array, margins: bool) -> tuple[Array, Array]:
        """The coefficients and intercepts. With `margins`, Y holds signs, and else targets."""
        X, Y, weights = merge_repeats(X, Y, weights)
        d, centre, levels, unit = X.shape[1], np.zeros(X.shape[1]), np.zeros(Y.shape[1]), 0.0
        if self.fit_intercept:
            X, centre, unit = _with_intercept(X, weights)
            levels = levels if margins else np.average(Y, axis=0, weights=weights)
        regularizer = self._regularizer(1.0 * (np.arange(X.shape[1]) < d))
        loss, results = replace(self._loss, weights=weights), []
        for y in (Y - levels).T:
            G, g = (FeaturesTimesLabels(X, y), 1.0) if margins else (X, y)
            program = Program(G, g, regularizer, loss, self.C)
            results.append(program.solve(self.tol, max_iter=self.max_iter))
            if results[-1].status == "infeasible":
                raise ValueError(
                    "The program is infeasible: C=inf demands a loss of zero, which no linear "
                    "model has on these rows. Use a finite C."
                )
        self._record([result.summary() for result in results])
        W = np.array([result.w for result in results])
        return W[:, :d], levels + unit * W[:, d:].sum(axis=1) - W[:, :d] @ centre


def _with_intercept(X: Matrix, weights: Array) -> tuple[Matrix, Array, float]:
    """X, centred where that fills nothing in, with a constant column; the centre; the constant.

    A free intercept makes centring exact, and it spares coordinate methods their worst case. The
    constant has the size at which dual ascent needs no step of its own for it.
    """
    centre, ones = (weights @ X) / weights.sum(), np.ones((X.shape[0], 1))
    if sp.issparse(X):
        centre[2 * (X != 0).sum(axis=0) <= X.shape[0]] = 0
        X = X - sp.csr_array(ones) @ sp.csr_array(centre[None, :]) if centre.any() else X
    else:
        X = X - centre
    unit = float(np.linalg.norm(X.data if sp.issparse(X) else X)) * (0.1 / len(ones)) ** 0.5 or 1.0
    return join_columns([X, unit * ones]), centre, unit


class _LinearClassifier(OneAgainstRest, _Linear):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve one program for two classes, or else one for each class against the rest."""
        X, y, weights = self._training_rows(X, y, sample_weight)
        self.coef_, self.intercept_ = self._fit(X, self._signs(y), weights, margins=True)
        return self

    def _scores(self, X: Any) -> Array:
        return self._new_rows(X) @ self.coef_.T + self.intercept_


class _LinearRegressor(RegressorMixin, _Linear):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve one program for each column of y."""
        X, y, weights = self._training_rows(X, y, sample_weight, multi_output=True, y_numeric=True)
        Y = y.reshape(len(y), -1).astype(np.float64)
        coef, intercept = self._fit(X, Y, weights, margins=False)
        self.coef_ = coef[0] if y.ndim == 1 else coef
        self.intercept_ = float(intercept[0]) if y.ndim == 1 else intercept
        return self

    def predict(self, X: Any) -> Array:
        """`X @ coef_.T + intercept_`."""
        return self._new_rows(X) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@storable
class SVM(_LinearClassifier):
    """The support vector machine: `0.5 |w|^2 + C sum max(0, 1 - y (w.x + b))`.

    {shared}
    """

    _regularizer, _loss = L2, Hinge()


@storable
class LeastSquaresSVM(_LinearClassifier):
    """The least-squares SVM: `0.5 |w|^2 + C sum (1 - y (w.x + b))^2`.

    {shared}
    """

    _regularizer, _loss = L2, Squared()


@storable
class LPMachine(_LinearClassifier):
    """The linear programming machine: `sum |w| + C sum max(0, 1 - y (w.x + b))`.

    {shared}
    """

    _regularizer, _loss = L1, Hinge()


@storable_as("RidgeMachine")
class Ridge(_LinearRegressor):
    """Ridge regression: `0.5 |w|^2 + C sum (y - w.x - b)^2`.

    {shared}
    """

    _regularizer, _loss = L2, Squared()


@storable
class Lasso(_LinearRegressor):
    """The lasso: `sum |w| + C sum (y - w.x - b)^2`.

    {shared}
    """

    _regularizer, _loss = L1, Squared()
