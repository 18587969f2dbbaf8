"""An estimator that chooses its own settings."""

import time
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.progress import Report, progress_bar
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.estimators.base import Estimator
from anymargin.estimators.folds import Folds, make_folds
from anymargin.estimators.training import Data
from anymargin.estimators.tuning.at_scale import spread, warn_if_long
from anymargin.estimators.tuning.axes import Axes
from anymargin.estimators.tuning.search import search
from anymargin.estimators.tuning.trials import Log, OutOfTime, PlainTrials, Trial, Trials
from anymargin.metrics import SCORERS, scorer
from anymargin.metrics.splitting import assign_folds

_SCREENING_ROWS = 1000
# These change what the rows or their outputs are, so nothing can be shared between their values.
_OF_DATA = ("class_weight", "columns", "hierarchy", "paths", "separator", "rank")


def _forward(name: str) -> Callable[..., Any]:
    def offered(self: "Tuned") -> bool:
        model = vars(self).get("best_estimator_") or self._template()
        return getattr(model, name) is not None

    def method(self: "Tuned", X: Any, *args: Any, **kwargs: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"The best estimator's `{name}`."
    return available_if(offered)(method)


@storable
class Tuned(MetaEstimatorMixin, BaseEstimator):
    """Searches an estimator's "auto" settings on its training data, then fits the best.

    Those are the method, the kernel's family and width, C, the scaling, the depth weight, the
    weights of summed kernels and the output kernel's width. Numbers move by powers of two for as
    long as the score rises, so the best is never on the edge of a grid. Fitted attributes of the
    best estimator, such as `classes_`, can be read here too.

    Parameters
    ----------
    estimator : one of this library's five estimators.
    search : dict, optional
        More parameters to try, each with its list of values. It replaces that one's own search.
    cv : int, splitter or list of splits, optional
        By default five shuffled, stratified folds, and leave-one-out for "ridge".
    scoring : str or callable, optional
        A name in `anymargin.metrics.SCORERS`, or any scikit-learn scorer; that is slower. By
        default accuracy for classes and paths, AU(PRC) for sets, R squared for vectors and the
        mean reciprocal rank for objects.
    time_budget : float, optional
        Seconds for the search, after which the best so far is fitted.
    calibrate : bool
        Calibrate the best estimator, whatever its own setting.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_
    cv_results_ : dict
        For each trial: `params`, `mean_test_score`, `n_rows` (screening uses a subsample),
        `leave_one_out`, `status` and `seconds`.
    """

    def __init__(
        self,
        estimator: Any,
        search: Any = None,
        cv: Any = None,
        scoring: Any = None,
        time_budget: float | None = None,
        *,
        calibrate: bool = True,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.cv = cv
        self.scoring = scoring
        self.time_budget = time_budget
        self.calibrate = calibrate

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def __getattr__(self, name: str) -> Any:
        fitted = (name.endswith("_") and not name.startswith("_")) or name == "training_outputs"
        if fitted and "best_estimator_" in vars(self):
            return getattr(self.best_estimator_, name)
        raise AttributeError(f"This Tuned has no attribute {name!r}.")

    def _template(self) -> Estimator:
        ours = isinstance(self.estimator, Estimator)
        if not (ours and "calibrate" in self.estimator.get_params(deep=False)):
            raise ValueError(
                f"Tuned takes one of anymargin's five estimators, not {self.estimator!r}. In a "
                "Pipeline, wrap the last step alone; for a baseline or a machine, use "
                "GridSearchCV."
            )
        joint = getattr(self.estimator, "joint_kernel", None) is not None
        wanted = self.calibrate and not joint
        return clone(self.estimator).set_params(calibrate=wanted or self.estimator.calibrate)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search and fit. Rows with the same entry in `groups` are always held out together."""
        estimator = self._template()
        if getattr(estimator, "joint_kernel", None) is not None:
            raise ValueError("A joint kernel has no automatic settings; use GridSearchCV for C.")
        budget = np.inf if self.time_budget is None else positive(self.time_budget, "time_budget")
        with progress_bar("tune", bool(estimator.verbose) or None) as report:
            data = estimator._read(X, y, sample_weight, groups)
            log = Log(time.monotonic() + budget, _reporter(report, budget))
            best = self._search(Axes(estimator, data, self.search), log, (X, y, sample_weight))
            self.best_params_ = best.params if best else {}
            self.best_score_ = best.score if best else np.nan
            self.cv_results_ = _table(log.trials)
            estimator.set_params(**clone(self.best_params_, safe=False))
            with progress_bar("fit") as inner:
                if any(name in _OF_DATA for name in self.best_params_):
                    data = estimator._read(X, y, sample_weight, groups)
                self.best_estimator_ = estimator._fit(data, inner, _held_out(best, data))
        return self

    def _search(self, axes: Axes, log: Log, raw: tuple[Any, Any, Any]) -> Trial | None:
        if not axes.start():
            return None
        estimator, data = axes.estimator, axes.data
        if "method" not in axes.lists:
            estimator._method(data)  # One that cannot take this output fails every candidate.
        rows = np.flatnonzero(data.weights)
        output = estimator._output(data, "plain", lambda: estimator._space(data))
        folds = self._folds(output, data, rows, raw)
        if not folds:
            warnings.warn("Too few rows or groups to tune: defaults are used.", stacklevel=3)
            return None
        if self.time_budget is None:
            warn_if_long(axes, output, rows, len(folds))
        small = full = self._trials(axes, rows, folds, log, raw)
        if len(rows) > 1.5 * _SCREENING_ROWS and axes.ladders and isinstance(self.cv, int | None):
            rng = np.random.default_rng(estimator._seed())
            groups = None if data.groups is None else data.groups[rows]
            parts = round(len(rows) / _SCREENING_ROWS)
            sample = rows[assign_folds(output.strata()[rows], parts, rng, groups) == 0]
            if few := self._folds(output, data, sample, raw):
                small = self._trials(axes, sample, few, log, raw)
        best: Trial | None
        try:
            best = search(small, full)
        except OutOfTime:
            best = max(
                log.trials, key=lambda t: (t.score > -np.inf, t.n_rows, t.score), default=None
            )
        finally:
            log.stop.set()
        if best is None:
            warnings.warn("No candidate finished in time: defaults are used.", stacklevel=3)
        elif best.score == -np.inf:
            raise log.errors[0]
        return best

    def _folds(self, output: Any, data: Data, rows: Array, raw: tuple[Any, Any, Any]) -> Folds:
        groups = None if data.groups is None else data.groups[rows]
        if isinstance(self.cv, int | np.integer | None):
            count = 5 if self.cv is None else whole(self.cv, "cv", 2)
            return make_folds(output, rows, groups, self.estimator._seed(), count)
        splits = (
            self.cv.split(raw[0], raw[1], data.groups) if hasattr(self.cv, "split") else self.cv
        )
        everything = np.arange(len(data.weights))
        return [
            (
                np.flatnonzero(np.isin(rows, everything[a])),
                np.flatnonzero(np.isin(rows, everything[b])),
            )
            for a, b in splits
        ]

    def _trials(self, axes: Axes, rows: Array, folds: Folds, log: Log, raw: Any) -> Trials:
        if self.scoring is None and not any(name in _OF_DATA for name in axes.given):
            return spread(Trials(axes, rows, folds, log, leave_one_out=self.cv is None))
        ours = isinstance(self.scoring, str) and self.scoring in SCORERS
        measure = scorer(self.scoring) if ours else check_scoring(axes.estimator, self.scoring)
        return spread(PlainTrials(axes, rows, folds, log, raw, measure))

    predict = _forward("predict")
    predict_proba = _forward("predict_proba")
    predict_top = _forward("predict_top")
    predict_confident = _forward("predict_confident")
    predict_embedding = _forward("predict_embedding")
    decision_function = _forward("decision_function")
    explain = _forward("explain")
    answers = _forward("answers")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The best estimator's `score`."""
        check_is_fitted(self)
        return self.best_estimator_.score(X, y, sample_weight)


def _reporter(report: Report, budget: float) -> Callable[[int], None]:
    started = time.monotonic()

    def tell(trials: int) -> None:
        # The number of trials is not known ahead; most searches take fewer than 100.
        share = max(trials / max(100, trials + 10), (time.monotonic() - started) / budget)
        report(min(share, 0.99), f"{trials} candidates")

    return tell


def _held_out(best: Trial | None, data: Data) -> tuple[Array, Array] | None:
    """The winner's held-out predictions, if they came from all rows, by position among those."""
    rows = np.flatnonzero(data.weights)
    if best is None or best.held_out is None or best.n_rows < len(rows):
        return None
    return best.held_out[0], np.searchsorted(rows, best.held_out[1])


def _table(trials: list[Trial]) -> dict[str, Any]:
    return {
        "params": [trial.params for trial in trials],
        "mean_test_score": np.array([t.score if t.score > -np.inf else np.nan for t in trials]),
        "n_rows": np.array([trial.n_rows for trial in trials], dtype=np.intp),
        "leave_one_out": np.array([trial.leave_one_out for trial in trials], dtype=bool),
        "status": [trial.status for trial in trials],
        "seconds": np.array([trial.seconds for trial in trials]),
    }
