"""LPBoost: the linear programming machine on hypotheses that are found as they are needed."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.memory import default_budget, row_blocks
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.machines.base import OneAgainstRest, ProgramEstimator, merge_repeats
from anymargin.machines.weak_learners import Refits, Stumps, stump_votes
from anymargin.program import L1, Hinge, Program
from anymargin.solvers.solution import Solution


@storable
class LPBoost(OneAgainstRest, ProgramEstimator):
    """Minimises `sum w + C sum max(0, 1 - y (sum_j w_j h_j(x) + b))` over `w >= 0`.

    Column generation (Demiriz, Bennett and Shawe-Taylor, 2002): each round adds the hypotheses
    whose edge under the dual solution exceeds 1, and solves again from the last basis.

    Parameters
    ----------
    C : float
        The weight of the loss.
    fit_intercept : bool
        Whether to fit b, which is never penalised.
    estimator : scikit-learn classifier or None
        The weak learner. None searches all decision stumps exactly, which proves the optimum. With
        a classifier the status is "approximate", and the model can be pickled but not saved.
    tol : float
        Stop once no edge exceeds `1 + tol`.
    max_iter : int
        A limit on the rounds.
    random_state : int, RandomState or None
        Seeds `estimator`.

    Attributes
    ----------
    hypotheses_ : list
        Fitted classifiers, or stumps `(feature, threshold)` that vote +1 above the threshold.
    coef_ : array of shape (programs, hypotheses)
        Their weights: negative for a hypothesis that is used reversed.
    intercept_ : array of shape (programs,)
    solution_ : the `objective`, `gap` and `status`, summed over the programs.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        fit_intercept: bool = True,
        estimator: Any = None,
        tol: float = 1e-7,
        max_iter: int = 1000,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.estimator = estimator
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost once for two classes, or else once for each class against the rest."""
        positive(self.C, "C")
        positive(self.tol, "tol")
        whole(self.max_iter, "max_iter")
        X, y, weights = self._training_rows(X, y, sample_weight)
        X, Y, weights = merge_repeats(X, self._signs(y), weights)
        search: Stumps | Refits
        if self.estimator is None:
            search = Stumps(X)
        elif hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator):
            search = Refits(X, self.estimator, check_random_state(self.random_state))
        else:
            raise ValueError(f"estimator must be None or a classifier, not {self.estimator!r}.")
        ensembles, intercepts, solutions = zip(
            *(self._boost(search, signs, weights) for signs in Y.T), strict=True
        )
        self.hypotheses_ = list(dict.fromkeys(h for ensemble in ensembles for h in ensemble))
        self.coef_ = np.array([[part.get(h, 0.0) for h in self.hypotheses_] for part in ensembles])
        self.intercept_ = np.array(intercepts)
        self._record(list(solutions))
        self.solution_.warn_if_short()
        return self

    def _boost(
        self, search: Stumps | Refits, signs: Array, weights: Array
    ) -> tuple[dict[Any, float], float, Solution]:
        """The weight of each hypothesis, the intercept and the certificate."""
        G, found = signs[:, None], []  # Column 0 is the intercept's.
        reach = math.inf if self.fit_intercept else 0.0
        hypotheses, votes = search.propose(signs, self.C * weights)
        edges, result, bound, n_iter = (self.C * weights * signs) @ votes, None, 0.0, 0
        chosen = np.arange(len(hypotheses))
        while result is None or (len(chosen) and n_iter < self.max_iter):
            turns = np.where(edges[chosen] < 0, -1.0, 1.0)
            found += [(hypotheses[k], turn) for k, turn in zip(chosen, turns, strict=True)]
            G, n_iter = np.hstack([G, signs[:, None] * votes[:, chosen] * turns]), n_iter + 1
            costs = np.sign(np.arange(G.shape[1]))
            limits = np.where(costs, 0.0, -reach), np.where(costs, math.inf, reach)
            program = Program(G, 1.0, L1(costs), Hinge(weights=weights), self.C, bounds=limits)
            result = program.solve(start=result)
            hypotheses, votes = search.propose(signs, result.dual)
            edges = (result.dual * signs) @ votes
            chosen = np.flatnonzero(np.abs(edges) > 1 + max(self.tol, 1e-8))
            # Divided by the largest edge, the dual solution is feasible for all hypotheses.
            bound = max(bound, result.dual.sum() / np.abs(edges).max(initial=1.0))
        status = "max_iter" if len(chosen) else result.status if search.exact else "approximate"
        gap = max(float(result.objective - bound), 0.0)
        ensemble: dict[Any, float] = {}
        for (hypothesis, turn), weight in zip(found, result.w[1:], strict=True):
            if weight > 0:
                ensemble[hypothesis] = ensemble.get(hypothesis, 0.0) + turn * weight
        return ensemble, result.w[0], Solution(result.objective, gap, status, n_iter, result.solver)

    def _scores(self, X: Any) -> Array:
        X = self._new_rows(X)
        scores = np.tile(self.intercept_, (X.shape[0], 1))
        if self.hypotheses_ and isinstance(self.hypotheses_[0], tuple):
            features, thresholds = map(np.array, zip(*self.hypotheses_, strict=True))
            for span in row_blocks(X.shape[0], 24 * len(features), default_budget()):
                scores[span] += stump_votes(X[span], features, thresholds) @ self.coef_.T
        else:
            for model, coef in zip(self.hypotheses_, self.coef_.T, strict=True):
                scores += np.outer(model.predict(X), coef)
        return scores
