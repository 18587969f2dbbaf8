"""What a search does about large data and clusters."""

from anymargin._runtime.partitions import ArrayRows, Partitioned
from anymargin._runtime.progress import silent
from anymargin._runtime.types import Array
from anymargin.cluster.client import active_client
from anymargin.estimators.scale import warn_if_slow
from anymargin.estimators.tuning.axes import Axes
from anymargin.estimators.tuning.trials import PlainTrials, Trials
from anymargin.outputs.base import Output

# About how many candidates a search fits on all rows.
_FINALISTS = 10


def spread(trials: Trials) -> Trials:
    """The trials on the Dask client's workers, if there is a client and X is in memory.

    Data in parts stays where it is, and its candidates take turns.
    """
    samples = trials.axes.data.samples
    if isinstance(samples, Partitioned):
        if isinstance(trials, PlainTrials) and not isinstance(samples, ArrayRows):
            raise ValueError(
                "With X on Dask or in Parquet files, Tuned takes neither scoring nor a search over "
                "rank or the reading of the data, as those would load X."
            )
        return trials
    client = active_client()
    if client is None:
        return trials
    from anymargin.estimators.tuning.spreading import SpreadTrials

    return SpreadTrials(trials, client)


def warn_if_long(axes: Axes, output: Output, rows: Array, folds: int) -> None:
    """Say at once if the search would take hours."""
    estimator, data = axes.estimator, axes.data
    if estimator.rank is None and "rank" not in axes.given and len(rows) >= 2000:
        problem = estimator._problem(data, estimator._space(data), output, silent, rows)
        warn_if_slow(problem, estimator._method(data).name, None, _FINALISTS * folds)
