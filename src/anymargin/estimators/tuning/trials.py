"""Scoring candidates on held-out rows."""

import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.utils import _safe_indexing, get_tags

from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.progress import silent
from anymargin._runtime.threads import blas_for, parallel_map
from anymargin._runtime.types import Array
from anymargin.estimators.folds import Folds, rough
from anymargin.estimators.training import check_pairwise
from anymargin.estimators.tuning.axes import Axes, Point
from anymargin.estimators.tuning.shared import SharedGram
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.machine import fitted_values

_OF_OUTPUT = ("method", "depth_weight", "output_gamma")


class OutOfTime(Exception):
    """The time budget is spent, or the search was interrupted."""


@dataclass
class Trial:
    """One candidate's result.

    Attributes
    ----------
    scores : the score after each batch of folds.
    status : "complete", "dropped" when it fell behind early, or the error that it raised.
    held_out : its predictions F and their training rows, kept for the leading candidates.
    """

    point: Point
    n_rows: int
    leave_one_out: bool = False
    params: dict[str, Any] = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)
    status: str = "complete"
    seconds: float = 0.0
    held_out: tuple[Array, Array] | None = None

    @property
    def score(self) -> float:
        return self.scores[-1] if self.status == "complete" else -np.inf


@dataclass
class Log:
    """All trials of a search, and its clock."""

    deadline: float
    report: Callable[[int], None]
    trials: list[Trial] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)

    def check(self, *_: Any) -> None:
        """Raise `OutOfTime` if it is. Solvers call this as their progress report."""
        if self.stop.is_set() or time.monotonic() > self.deadline:
            raise OutOfTime


class Trials:
    """Scores points on the folds of some training rows, each point once.

    Folds hold positions in `rows`. Candidates that differ only in C share their solvers, which
    start from the last solution; those that differ only in width share distances.
    """

    def __init__(
        self, axes: Axes, rows: Array, folds: Folds, log: Log, leave_one_out: bool
    ) -> None:
        self.axes, self.rows, self.folds, self.log = axes, rows, folds, log
        self.leave_one_out = leave_one_out
        self.resources = axes.estimator._resources()
        self.gram = SharedGram(rows, self.resources)
        self.done: dict[Any, Trial] = {}
        self._last: dict[str, tuple[Any, Any]] = {}

    def __call__(self, point: Point, rival: Trial | None = None, by_folds: bool = False) -> Trial:
        """The trial at a point. It is dropped as soon as it is clearly behind `rival`."""
        self.log.check()
        trial, started = self._trial(point, by_folds), time.monotonic()
        key: Any = tuple(point.items())
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Rows of zero length")  # The final fit says it.
                trial.params = self.axes.params(point)
            key = self.axes.identity(point, trial.params), trial.leave_one_out
            if key in self.done and (rival is not None or self.done[key].status != "dropped"):
                return self.done[key]
            with warnings.catch_warnings(), blas_for(self.resources.threads, len(self.rows)):
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "Rows of zero length")
                self._run(trial, rival)
            if not np.isfinite(trial.scores[-1]):
                raise ValueError(f"its score is {trial.scores[-1]}")
        except OutOfTime:
            raise
        except Exception as error:
            trial.status = f"failed: {type(error).__name__}: {error}"
            if all(other.status != trial.status for other in self.log.trials):
                message = f"The candidate {trial.params} is skipped. It {trial.status}"
                warnings.warn(message, FitFailedWarning, stacklevel=2)
            self.log.errors.append(error)
        trial.seconds = time.monotonic() - started
        self.done[key] = trial
        self.log.trials.append(trial)
        self.log.report(len(self.log.trials))
        for beaten in sorted(self.done.values(), key=lambda t: -t.score)[4:]:
            beaten.held_out = None
        return trial

    def expect(self, points: list[Point]) -> None:
        """These are likely to be asked for next, in this order. A cluster starts on them."""

    def _trial(self, point: Point, by_folds: bool) -> Trial:
        exact = self.leave_one_out and not by_folds and self.axes.estimator.rank is None
        return Trial(point, len(self.rows), exact and self.axes.method(point) == "ridge")

    def _remember(self, name: str, key: Any, make: Callable[[], Any]) -> Any:
        if name not in self._last or self._last[name][0] != key:
            self._last.pop(name, None)
            self._last[name] = key, make()
        return self._last[name][1]

    def _problem(self, trial: Trial) -> tuple[Method, Problem, float]:
        estimator, data = self.axes.build(trial.params), self.axes.data
        method = estimator._method(data)
        kernel_key = _without(trial.point, "C", *_OF_OUTPUT)
        if not method.needs_definite:  # Such a method may change the kernel.
            kernel_key.append(("method", trial.point.get("method", 0)))
        space = self._remember("space", kernel_key, lambda: estimator._space(data))
        check_pairwise(space, method)
        centres = getattr(estimator, "coding", None) in ("mean", "median")
        own = [
            (k, v)
            for k, v in trial.point.items()
            if centres or k in (*_OF_OUTPUT, *self.axes.given)
        ]
        output = self._remember(
            "output", own, lambda: estimator._output(data, method.geometry, lambda: space)
        )
        family = [item for item in kernel_key if item[0] not in ("gamma", "kernel__gamma")]
        gram = None
        if not isinstance(space.samples, Partitioned):
            gram = self.gram.matrix(space, family, kernel_key)
        elif len(self.rows) <= 2000:
            space.samples[self.rows]  # Gathers them once, for all candidates.
        problem = estimator._problem(data, space, output, silent, self.rows, gram)
        resources = replace(self.resources, report=self.log.check)
        problem = replace(
            rough(problem, method), resources=resources, max_iter=min(problem.max_iter, 60)
        )
        return method, problem, estimator._C(data, problem)

    def _run(self, trial: Trial, rival: Trial | None) -> None:
        method, problem, C = self._problem(trial)
        groups = self.axes.data.groups
        if trial.leave_one_out:
            fit = method.fit_leaving_out(problem, C, None if groups is None else groups[self.rows])
            if fit is not None and fit.held_out is not None:
                self._record(trial, problem, fit.held_out, np.arange(len(self.rows)))
                return
            trial.leave_one_out = False
        fitters: dict[int, Callable[[float], Fit]] = self._remember(
            "fitters", _without(trial.point, "C"), dict
        )
        share = len(self.folds) if method.name != "ridge" else self.resources.threads
        share = 1 if len(self.folds) == 1 else share
        part = replace(
            problem, resources=replace(problem.resources, memory=self.resources.memory // share)
        )

        def predict(number: int) -> Array:
            train, test = self.folds[number]
            if number not in fitters:
                fitters[number] = method.fitter(part.subset(train))
            return fitted_values(part, train, fitters[number](C), test)

        found: list[Array] = []
        for batch in self._batches(trial, rival):
            found += parallel_map(self._guarded(predict), batch, self.resources.threads)
            tested = np.concatenate([test for _, test in self.folds[: len(found)]])
            self._record(trial, problem, np.vstack(found), tested)

    def _guarded(self, function: Callable[[int], Any]) -> Callable[[int], Any]:
        def guarded(number: int) -> Any:
            try:
                return function(number)
            except KeyboardInterrupt:
                self.log.stop.set()  # The other threads' folds must not be waited for.
                raise

        return guarded

    def _batches(self, trial: Trial, rival: Trial | None) -> Any:
        """Yield the folds two at a time, for as long as the trial keeps up with its rival."""
        for number, first in enumerate(range(0, len(self.folds), 2)):
            if number and rival is not None and len(rival.scores) > number:
                tested = sum(len(test) for _, test in self.folds[:first])
                if trial.scores[-1] < rival.scores[number - 1] - 0.3 * noise(rival.score, tested):
                    trial.status = "dropped"
                    return
            self.log.check()
            yield range(first, min(first + 2, len(self.folds)))

    def _record(self, trial: Trial, problem: Problem, F: Array, positions: Array) -> None:
        output, rows, weights = problem.output, problem.rows[positions], problem.weights[positions]
        if output.needs_readout:
            output.fit_readout(F, rows, weights)
        trial.scores.append(output.merit(F, rows, weights))
        trial.held_out = F, rows


class PlainTrials(Trials):
    """Fits a whole estimator on each fold, for a scorer or a setting that needs one."""

    def __init__(
        self,
        axes: Axes,
        rows: Array,
        folds: Folds,
        log: Log,
        raw: tuple[Any, Any, Any],
        scorer: Any,
    ) -> None:
        super().__init__(axes, rows, folds, log, leave_one_out=False)
        self.raw, self.scorer = raw, scorer

    def _run(self, trial: Trial, rival: Trial | None) -> None:
        scores = []
        for batch in self._batches(trial, rival):
            scores += [self._score(trial, *self.folds[number]) for number in batch]
            trial.scores.append(float(np.mean(scores)))

    def _score(self, trial: Trial, train: Array, test: Array) -> float:
        X, y, weights = self.raw
        estimator, train, test = self.axes.build(trial.params), self.rows[train], self.rows[test]
        known, new = _safe_indexing(X, train), _safe_indexing(X, test)
        if get_tags(estimator).input_tags.pairwise and np.shape(X)[0] == np.shape(X)[1]:
            known, new = (_safe_indexing(part, train, axis=1) for part in (known, new))
        groups = self.axes.data.groups
        estimator.fit(
            known,
            _safe_indexing(y, train),
            None if weights is None else np.asarray(weights)[train],
            None if groups is None else groups[train],
        )
        return float(self.scorer(estimator, new, _safe_indexing(y, test)))


def noise(score: float, rows: int) -> float:
    """The standard error of an accuracy, as a yardstick for any score."""
    share = float(np.clip(abs(score), 0.005, 0.995))
    return float(np.sqrt(share * (1 - share) / rows))


def _without(point: Point, *names: str) -> list[tuple[str, float]]:
    return [(name, value) for name, value in point.items() if name not in names]
