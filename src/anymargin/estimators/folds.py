"""Predictions of training rows by fits that did not see them."""

import warnings
from dataclasses import replace

import numpy as np

from anymargin._runtime.types import Array
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.machine import fitted_values
from anymargin.metrics.splitting import assign_folds
from anymargin.outputs.base import Output

Folds = list[tuple[Array, Array]]

#: Fewer rows, or fewer than three groups, tell nothing about a setting or a probability.
FEWEST_ROWS = 10
#: Held-out scores do not repay a tight solve.
ROUGH_TOL = 0.05
_HELD_OUT = 5000


def make_folds(
    output: Output, rows: Array, groups: Array | None, seed: int, n_folds: int = 5
) -> Folds:
    """Shuffled, stratified (training, held-out) positions in `rows`; none if the rows are too few.

    Large data gets only as many of the folds as hold out 5,000 rows.
    """
    size = len(rows)
    units = size if groups is None else len(np.unique(groups))
    if size < FEWEST_ROWS or units < 3:
        return []
    strata, rng = output.strata()[rows], np.random.default_rng(seed)
    fold = assign_folds(strata, min(n_folds, units), rng, groups)
    most = max(500, int(2e7 // output.columns))
    folds: Folds = []
    for number in np.unique(fold):
        held_out = np.sort(rng.permutation(np.flatnonzero(fold == number))[:most])
        folds.append((np.flatnonzero(fold != number), held_out))
        if sum(len(test) for _, test in folds) >= min(_HELD_OUT, most):
            break
    return folds


def rough(problem: Problem, method: Method) -> Problem:
    """The problem with a tolerance that is enough for held-out scores."""
    return replace(problem, tol=max(problem.tol, ROUGH_TOL / (10 if method.name == "ridge" else 1)))


def cross_predict(method: Method, problem: Problem, C: float, folds: Folds) -> tuple[Array, Array]:
    """F of the held-out rows of all folds, and their positions."""
    problem, parts = rough(problem, method), []
    for train, test in folds:
        parts.append(fitted_values(problem, train, method.fitter(problem.subset(train))(C), test))
    return np.vstack(parts), np.concatenate([test for _, test in folds])


def fit_holding_out(
    method: Method, problem: Problem, C: float, groups: Array | None
) -> tuple[Fit | None, tuple[Array, Array] | None]:
    """Held-out F with its positions, by the cheapest way; and the fit, if that came with it."""
    size = len(problem.rows)
    count = max(5, size // (_HELD_OUT + 100)) if method.takes_row_costs else 5
    folds = make_folds(problem.output, problem.rows, groups, problem.seed, count)
    if not folds:
        warnings.warn("Too few rows or groups to calibrate: defaults are used.", stacklevel=4)
        return None, None
    fit = method.fit_leaving_out(problem, C, groups)
    if fit is not None and fit.held_out is not None:
        return fit, (fit.held_out, np.arange(size))
    if len(folds) > 1 or not method.takes_row_costs:
        return fit, cross_predict(method, problem, C, folds)
    # The fit without the one fold is a warm start for the whole.
    (train, test), costs, fitter = folds[0], np.zeros(size), method.fitter(problem)
    costs[train] = C
    held_out = fitted_values(problem, np.arange(size), fitter(costs), test)  # type: ignore[arg-type]
    return fitter(C), (held_out, test)
