"""The sections of a report on real targets."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import r2_score

from anymargin._runtime.types import Array
from anymargin.report import charts
from anymargin.report.cases import MOST_CASES, Cases
from anymargin.report.markup import Html, cards, figure, section, side_by_side, table, tag
from anymargin.report.outcomes import VectorOutcome, vector_text
from anymargin.report.style import clip

_MOST_PLOTTED = 6
_MEASURES = ("R\u00b2", "Root mean squared error", "Mean absolute error")


def sections(outcome: VectorOutcome, cases: Cases) -> Iterator[Html]:
    """The page's body."""
    usual = np.broadcast_to(outcome.training.mean(axis=0), outcome.true.shape)
    model, baseline = _measures(outcome.true, outcome.predicted), _measures(outcome.true, usual)
    several = len(outcome.names) > 1
    yield cards(
        zip(_MEASURES, _texts(model.mean(axis=1)), _texts(baseline.mean(axis=1)), strict=True)
    )
    averaged = " Each figure is the mean over the targets." * several
    yield tag("p", f"The baseline always gives the training mean.{averaged}")
    hardest = np.argsort(model[0], kind="stable")
    if several:
        rows = [
            (clip(outcome.names[k], 80), *_texts(model[:, k]), _number(baseline[2, k]))
            for k in hardest[:200]
        ]
        listing = table(("Target", *_MEASURES, "The baseline's"), rows, (1, 2, 3, 4))
        yield section("Target by target", "The hardest first, up to 200.", listing)
    yield _scatter_plots(outcome, sorted(hardest[:_MOST_PLOTTED]))
    yield _mistakes(outcome, cases)


def _measures(true: Array, predicted: Array) -> Array:
    """`_MEASURES` by targets."""
    errors = true - predicted
    r2 = np.full(true.shape[1], np.nan)
    if len(true) > 1:
        r2 = r2_score(true, predicted, multioutput="raw_values")
    return np.array([r2, np.sqrt(np.mean(errors**2, axis=0)), np.mean(abs(errors), axis=0)])


def _texts(measures: Array) -> list[str]:
    r2, *errors = measures
    return ["\u2013" if np.isnan(r2) else f"{r2:z.3f}", *map(_number, errors)]


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _scatter_plots(outcome: VectorOutcome, targets: list[int]) -> Html:
    rows = [
        side_by_side(
            figure(f"Predicted against true {outcome.names[k]}", charts.predictions, outcome, k),
            figure(f"Residuals of {outcome.names[k]}", charts.residuals, outcome, k),
        )
        for k in targets
    ]
    some = f" These are the {len(targets)} hardest targets." * (len(targets) < len(outcome.names))
    note = "Points on a dashed line are exact. A curve among the residuals is a pattern missed."
    return section("Predictions and residuals", note + some, *rows)


def _mistakes(outcome: VectorOutcome, cases: Cases) -> Html:
    spread = outcome.training.std(axis=0)
    errors = (outcome.true - outcome.predicted) / np.where(spread > 0, spread, 1)
    rows = np.argsort(-(errors**2).sum(axis=1), kind="stable")[:MOST_CASES]
    columns = {
        "True": [vector_text(outcome.true[row]) for row in rows],
        "Predicted": [vector_text(outcome.predicted[row]) for row in rows],
    }
    note = "The farthest off first, in standard deviations of each target."
    return section("Worst mistakes", note, cases.table(outcome, rows, columns))
