"""From a data set and the options to a fitted estimator."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin import estimators, kernels, proteins
from anymargin._runtime.checks import positive, whole
from anymargin.cli import enzymes
from anymargin.cli.messages import on_terminal
from anymargin.cli.models import ESTIMATORS
from anymargin.cli.options import Settings
from anymargin.cli.rows import inputs
from anymargin.cluster import connect
from anymargin.estimators.defaults import named_kernel, named_method
from anymargin.estimators.scale import automatic_rank
from anymargin.io.dataset import Dataset


@dataclass(frozen=True)
class Plan:
    """An unfitted estimator and how to tune it."""

    estimator: Any
    tune: bool
    #: Whether the inputs are a matrix of similarities or distances to the training rows.
    pairwise: bool = False
    note: str | None = None


def check_settings(settings: Settings) -> None:
    """Refuse a bad setting before the data is read; a search would only skip its candidates."""
    for name in ("C", "gamma", "time_budget"):
        if (value := getattr(settings, name)) is not None:
            positive(value, "--" + name.replace("_", "-"))
    whole(settings.seed, "--seed", 0)
    whole(settings.rank or 0, "--rank", 0)
    if settings.method not in (None, "auto"):
        named_method(settings.method)
    if settings.kernel is not None and settings.kernel.strip().lower() != "distance":
        named_kernel(settings.kernel)


def on_cluster(settings: Settings) -> AbstractContextManager[Any]:
    """The block in which searches use the scheduler, if one was given."""
    return nullcontext() if settings.scheduler is None else connect(settings.scheduler)


def make_plan(data: Dataset, settings: Settings, earlier: Any = None) -> Plan:
    """Start from the `earlier` model or the defaults, and apply the options."""
    assert data.task is not None
    note, pairwise = None, False
    if earlier is not None:
        estimator, pairwise = clone(earlier), bool(earlier.source_.get("pairwise"))
    else:
        estimator = getattr(estimators, ESTIMATORS[data.task])()
        estimator.set_params(calibrate=data.task != "regression")
    kernel = settings.kernel
    if earlier is None and kernel is None and (kernel := _kind_of_matrix(data)):
        what = "distances" if kernel == "distance" else "similarities"
        note = f"The inputs are a square, symmetric matrix, taken as {what}; --kernel overrides."
    if earlier is None and kernel is None and enzymes.sequence_column(data.layout):
        note = proteins.recipe(enzymes.sequences_of(data)).note  # The estimator follows it.
    if kernel is not None:
        distances = kernel.strip().lower() == "distance"
        estimator.set_params(kernel=kernels.Distance("precomputed") if distances else kernel)
        pairwise = distances or "precomputed" in kernel.lower()
    given = {"method": settings.method, "C": settings.C, "gamma": settings.gamma}
    given |= {"n_jobs": settings.jobs, "max_memory": settings.max_memory}
    estimator.set_params(**{name: value for name, value in given.items() if value is not None})
    estimator.set_params(random_state=settings.seed, verbose=False)
    table = data.layout.container == "table" and not pairwise
    estimator.set_params(columns=dict(data.columns) if table else None)
    if data.task == "hierarchy":
        estimator.set_params(hierarchy=data.hierarchy, separator=data.separator)
    if settings.rank is not None:
        estimator.set_params(rank=settings.rank or None)
    elif not pairwise and (rank := automatic_rank(estimator, data.X)):
        estimator.set_params(rank=rank)
        note = (
            f"Large dense data: approximating the kernel through {rank:,} landmarks "
            "(--rank changes that; --rank 0 fits exactly)."
        )
    return Plan(estimator, earlier is None and not settings.no_tune, pairwise, note)


def _kind_of_matrix(data: Dataset) -> str | None:
    X = data.X
    if X.shape[0] != X.shape[1] or set(data.columns.values()) - {"numeric"} or sp.issparse(X):
        return None
    matrix = np.asarray(X)
    if len(matrix) < 3 or not np.allclose(matrix, matrix.T, 1e-5, 1e-5 * np.abs(matrix).max()):
        return None
    return "precomputed" if matrix.diagonal().any() else "distance"


def train(plan: Plan, data: Dataset, settings: Settings) -> tuple[Any, Any]:
    """The fitted estimator, and the search that chose it, if any."""
    X, estimator = inputs(data, plan.pairwise), clone(plan.estimator)
    estimator.set_params(verbose=on_terminal())
    if not plan.tune:
        return estimator.fit(X, data.y, groups=data.groups).set_params(verbose=False), None
    tuned = estimators.Tuned(estimator, time_budget=settings.time_budget)
    tuned.fit(X, data.y, groups=data.groups)
    return tuned.best_estimator_.set_params(verbose=False), tuned
