"""A search's candidates, scored on the cluster's workers."""

import copy
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import get_worker
from sklearn.exceptions import ConvergenceWarning

from anymargin._runtime.threads import serial_blas
from anymargin.cluster.rows import shared
from anymargin.estimators.tuning.axes import Point
from anymargin.estimators.tuning.shared import SharedGram
from anymargin.estimators.tuning.trials import Log, Trial, Trials


class SpreadTrials(Trials):
    """Sends each candidate to a worker, and those likely to come next to the idle ones.

    The search takes their results in its usual order, and drops the same ones as behind.
    """

    def __init__(self, local: Trials, client: Any) -> None:
        vars(self).update(vars(local))
        portable = copy.copy(local)
        vars(portable).update(log=None, done={})
        self.client = client
        self.job = client.compute(shared(portable))
        self.slots = max(1, sum(client.nthreads().values()))
        self.sent: dict[Any, Any] = {}

    def expect(self, points: list[Point]) -> None:
        for point in points:
            if sum(not future.done() for future in self.sent.values()) >= self.slots:
                return
            with suppress(ValueError):  # It is reported if the search does get there.
                trial = self._trial(point, by_folds=False)
                trial.params = self.axes.params(point)
                self._send(trial)

    def _send(self, trial: Trial) -> Any:
        key = self.axes.identity(trial.point, trial.params), trial.leave_one_out
        known = key in self.done and self.done[key].status != "dropped"
        if key not in self.sent and not known:
            seconds = self.log.deadline - time.monotonic()
            self.sent[key] = self.client.submit(_score, self.job, [trial], seconds, pure=False)
        return self.sent.get(key)

    def _run(self, trial: Trial, rival: Trial | None) -> None:
        future = self._send(trial)
        while True:
            self.log.check()
            with suppress(TimeoutError):
                error = future.exception(timeout=0.2)
                break
        if error is not None:
            raise error
        scores, trial.held_out = future.result()
        for score, _ in zip(scores, self._batches(trial, rival), strict=False):
            trial.scores.append(score)


def _score(job: Any, boxed: list[Trial], seconds: float) -> tuple[list[float], Any]:
    trials, worker, trial = copy.copy(job.value), get_worker(), replace(boxed[0], scores=[])
    room = (worker.memory_manager.memory_limit or np.inf) / (4 * worker.state.nthreads)
    memory = int(min(trials.resources.memory, room))
    trials.resources = replace(trials.resources, memory=memory, threads=1)
    trials.log = Log(time.monotonic() + seconds, lambda _: None)
    trials.gram, trials._last = SharedGram(trials.rows, trials.resources), {}
    with warnings.catch_warnings(), serial_blas():
        warnings.simplefilter("ignore", ConvergenceWarning)
        trials._run(trial, None)
    return trial.scores, trial.held_out
