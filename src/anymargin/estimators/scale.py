"""Data too large for an exact fit: the rank to use instead, and the warning of a long wait."""

import time
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.memory import parse_budget
from anymargin._runtime.points import Views, count, take
from anymargin._runtime.types import Points
from anymargin.estimators.defaults import is_auto, named_kernel, named_method
from anymargin.estimators.inputs import is_raw_table
from anymargin.kernels import Linear
from anymargin.kernels.gram import KernelMatrix
from anymargin.methods.base import Problem
from anymargin.methods.low_rank.method import LOW_RANK_METHODS
from anymargin.tables import infer_columns

#: The command line turns to low rank above this many rows.
LOW_RANK_ROWS = 100_000
#: A fit that is expected to take more seconds than this says so.
SLOW_SECONDS = 3600.0


class SlowFitWarning(UserWarning):
    """The fit is expected to take hours."""


def automatic_rank(estimator: Any, X: Any) -> int | None:
    """The rank to fit X with if none was chosen, or None to fit it exactly.

    Only large dense data gets one. On text and sequences most rows resemble few others, so a few
    landmarks would lose the rare labels; a linear kernel has no need of them.
    """
    if estimator.rank is not None or sp.issparse(X) or count(X) <= LOW_RANK_ROWS:
        return None
    method, kernel = estimator.method, named_kernel(estimator.kernel)
    if not is_auto(method) and named_method(method).name not in LOW_RANK_METHODS:
        return None
    if kernel is not None and (kernel.reads != "vectors" or isinstance(kernel, Linear)):
        return None
    if estimator.columns is not None or is_raw_table(X):
        given = None if isinstance(estimator.columns, str) else estimator.columns
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The fit gives them, about all of the rows.
            kinds = infer_columns(take(X, slice(None, None, count(X) // 5000)), given)
        if {"text", "sequence"} & set(kinds.values()):
            return None
    fitting = int(np.sqrt(parse_budget(estimator.max_memory) / 100))
    return min(2000, max(100, fitting // 100 * 100))


def warn_if_slow(problem: Problem, method: str, rank: int | None, fits: int = 1) -> None:
    """Say at once if `fits` fits would take hours, from the time of one tile of their kernel."""
    size = len(problem.rows)
    if rank is not None or problem.features is not None or size < 2000:
        return
    if problem.kernel.reads == "pairwise" or _has_sequences(problem.samples):
        return
    direct = method == "ridge" and 10 * size**2 <= problem.resources.memory
    # Rough counts of how often a solver goes over the whole matrix.
    sweeps = 0.5 if direct else 30 if method == "ridge" else 2
    entries = fits * sweeps * size**2 / problem.resources.threads
    if problem.kernel.reads == "vectors" and entries < 1e9:
        return
    seconds = entries * _seconds_per_entry(problem)
    if seconds > SLOW_SECONDS:
        others = "" if method in LOW_RANK_METHODS else " with method='ridge'"
        limit = ", or limit the search with time_budget" if fits > 1 else ""
        warnings.warn(
            f"An exact {'search' if fits > 1 else 'fit'} on {size:,} rows will take roughly "
            f"{seconds / 3600:.2g} hours, as its time grows with the square of the rows. Set "
            f"rank=2000{others} to approximate the kernel in time proportional to them{limit}.",
            SlowFitWarning,
            stacklevel=5,
        )


def _has_sequences(samples: Points) -> bool:
    """Kernels on them do their work before any tile, and show their own progress."""
    blocks = samples.blocks.values() if isinstance(samples, Views) else [samples]
    listed = (b for b in blocks if isinstance(b, np.ndarray) and b.ndim == 1)
    return any(isinstance(block[0], str | bytes) for block in listed)


def _seconds_per_entry(problem: Problem) -> float:
    """Tiles grow until one takes long enough to time. The first may include compiling."""
    best = np.inf
    for attempt, side in enumerate((4, 16, 96, 384)):
        rows = problem.rows[np.linspace(0, len(problem.rows) - 1, side).astype(np.intp)]
        matrix = KernelMatrix(problem.kernel, take(problem.samples, rows), index=rows)
        sides = (
            matrix.rows(np.arange(side), np.float32),
            matrix.columns(np.arange(side), np.float32),
        )
        started = time.thread_time()
        matrix.tile(*sides, np.float32)
        spent = time.thread_time() - started
        best = min(best, spent / side**2)
        if attempt and spent > 0.002:
            break
    return float(best)
