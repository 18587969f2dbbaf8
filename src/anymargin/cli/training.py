"""From a data set and the options to a fitted estimator."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin import estimators, kernels, proteins
from anymargin._runtime.checks import positive, whole
from anymargin._runtime.memory import parse_budget
from anymargin.cli import enzymes
from anymargin.cli.messages import on_terminal
from anymargin.cli.models import ESTIMATORS
from anymargin.cli.options import Settings
from anymargin.cli.rows import inputs
from anymargin.cluster import connect
from anymargin.estimators.defaults import named_kernel, named_method
from anymargin.estimators.fitting import reads_pairwise
from anymargin.estimators.scale import automatic_rank
from anymargin.io.dataset import Dataset
from anymargin.proteins.recipes import hits_recipe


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
    parse_budget(settings.max_memory)
    if settings.jobs == 0:
        raise ValueError("--jobs must not be 0. Leave it out to use all cores.")
    whole(settings.seed, "--seed", 0)
    whole(settings.rank or 0, "--rank", 0)
    if settings.method not in (None, "auto"):
        named_method(settings.method)
    if settings.kernel is not None:
        named_kernel(_kernel(settings.kernel))


def on_cluster(settings: Settings) -> AbstractContextManager[Any]:
    """The block in which searches use the scheduler, if one was given."""
    return nullcontext() if settings.scheduler is None else connect(settings.scheduler)


def make_plan(data: Dataset, settings: Settings, earlier: Any, hits: bool) -> Plan:
    """Start from the `earlier` model or the defaults, and apply the options."""
    assert data.task is not None
    if earlier is None:
        estimator = getattr(estimators, ESTIMATORS[data.task])(calibrate=data.task != "regression")
    else:
        estimator = _released(clone(earlier), settings)
    note = None
    if hits and not reads_pairwise(estimator.kernel):
        note = _take_hits(estimator)
    elif earlier is None and settings.kernel is None:
        note = _choose_kernel(estimator, data)
    if settings.kernel is not None:
        estimator.set_params(kernel=_kernel(settings.kernel))
    pairwise = reads_pairwise(estimator.kernel)
    if hits and not pairwise:
        raise ValueError("With --hits, --kernel must be precomputed, as in 'precomputed**4'.")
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
    return Plan(estimator, earlier is None and not (settings.no_tune or hits), pairwise, note)


def _kernel(option: str) -> Any:
    """The estimator's `kernel` for the text of `--kernel`."""
    return kernels.Distance("precomputed") if option.strip().lower() == "distance" else option


def _released(estimator: Any, settings: Settings) -> Any:
    """An earlier estimator without the widths that the options outdate."""
    if settings.kernel is not None:
        return estimator.set_params(gamma="auto")
    kernel = None if settings.gamma is None else named_kernel(estimator.kernel)
    if kernel is not None:
        widths = [name for name in kernel.get_params() if name.endswith("gamma")]
        estimator.set_params(kernel=kernel.set_params(**dict.fromkeys(widths, settings.gamma)))
    return estimator


def _take_hits(estimator: Any) -> str:
    """Set the estimator up for the similarities of `read_hits`, and say so."""
    recipe = hits_recipe()
    estimator.set_params(kernel=recipe.kernel, gamma="auto", method=recipe.method, C=recipe.C)
    if isinstance(estimator, estimators.HierarchicalClassifier):
        estimator.set_params(paths="one", depth_weight=recipe.depth_weight)
    return recipe.note


def _choose_kernel(estimator: Any, data: Dataset) -> str | None:
    """Recognise a matrix of pairwise values, and say what was chosen for it or for sequences."""
    if kind := _kind_of_matrix(data):
        estimator.set_params(kernel=_kernel(kind))
        what = "distances" if kind == "distance" else "similarities"
        return f"The inputs are a square, symmetric matrix, taken as {what}; --kernel overrides."
    if enzymes.sequence_column(data.layout):
        return proteins.recipe(enzymes.sequences_of(data)).note  # The estimator follows it.
    return None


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
