"""One model's times, memory and error, each in a process of its own, and their table."""

import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.datasets import Split
from benchmarks.harness import in_fresh_process, peak_bytes, table


@dataclass(frozen=True)
class Timing:
    """Median seconds, and `first`: what the first fit and prediction took beyond those."""

    fit: float
    predict: float
    first: float
    threads: float
    peak: float
    error: float


def repeated(job: Callable[[], Any]) -> tuple[float, float, float]:
    """The first call's seconds, the median of 3 to 25 more, and the cores that those kept busy."""
    times, used = [], 0.0
    while len(times) < 4 or (sum(times[1:]) < 2 and len(times) < 26):
        used = time.process_time() if len(times) == 1 else used
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
        if len(times) == 2 and times[1] > 5:  # Long calls are steady enough.
            break
    return times[0], statistics.median(times[1:]), (time.process_time() - used) / sum(times[1:])


def _measure(make: Callable[[], Any], data: Split) -> Timing:
    warnings.simplefilter("ignore")
    models = [make()]  # Imports are not timed.

    def fit_anew() -> None:
        models[0] = make().fit(data.X, data.y)

    first_fit, fit, threads = repeated(fit_anew)
    first_predict, predict, _ = repeated(lambda: models[0].predict(data.X_test))
    wrong = np.reshape(models[0].predict(data.X_test) != data.y_test, (len(data.y_test), -1))
    first = max(first_fit + first_predict - fit - predict, 0)
    return Timing(fit, predict, first, threads, peak_bytes(), 100 * wrong.any(axis=1).mean())


def measure(make: Callable[[], Any], data: Split, limit: float | None = None) -> Timing:
    """`make` must pickle, and returns a new model. Raises TimeoutError after `limit` seconds."""
    return in_fresh_process(_measure, make, data, limit=limit)


def compare(title: str, found: dict[str, Timing]) -> None:
    """Print the timings, with ratios to the first."""
    peer = next(iter(found.values()))
    rows = [
        [
            name,
            f"{t.fit:.3f} ({peer.fit / t.fit:.1f}x)",
            f"{t.predict:.4f} ({peer.predict / t.predict:.1f}x)",
            f"{t.error:.2f}",
            f"{t.threads:.1f}",
            f"{t.peak / 1e6:.0f}",
            f"{t.first:.2f}",
        ]
        for name, t in found.items()
    ]
    table([title, "Fit s", "Predict s", "Error %", "Threads", "Peak MB", "First call s"], rows)
