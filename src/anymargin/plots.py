"""The figures of the report, as functions. They need Matplotlib: the extra `plot`.

Each takes a fitted estimator or `Tuned`, test rows X and their true outputs y in the forms that
`fit` takes, and optionally the axes to draw on. It returns the axes.
"""

from collections.abc import Callable
from typing import Any

from anymargin.report import charts, icicle
from anymargin.report.outcomes import LabelOutcome, VectorOutcome, outcome_of
from anymargin.report.style import require_matplotlib

__all__ = [
    "plot_accuracy_by_level",
    "plot_accuracy_by_training_rows",
    "plot_calibration",
    "plot_confusions",
    "plot_coverage",
    "plot_hierarchy",
    "plot_label_errors",
    "plot_predictions",
    "plot_residuals",
]


def plot_accuracy_by_level(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Plot the share of rows that is right at each level, beside the commonest answer's.

    With several paths for each row, plot each level's micro-F1.
    """
    return _draw(charts.levels, ax, _labels(model, X, y, hierarchy=True))


def plot_accuracy_by_training_rows(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Plot the share of true labels found, by how many training rows have the label."""
    return _draw(charts.training_rows, ax, _labels(model, X, y))


def plot_hierarchy(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Plot the hierarchy, with each node sized by its test rows and coloured by its error."""
    return _draw(icicle.hierarchy, ax, _labels(model, X, y, hierarchy=True))


def plot_label_errors(model: Any, X: Any, y: Any, *, ax: Any = None, labels: int = 20) -> Any:
    """Plot the rows missed and the rows wrongly given, for the `labels` worst labels."""
    return _draw(charts.label_errors, ax, _labels(model, X, y), labels)


def plot_confusions(model: Any, X: Any, y: Any, *, ax: Any = None, labels: int = 15) -> Any:
    """Plot the wrong rows by true and predicted label, among the `labels` most confused."""
    return _draw(charts.confusions, ax, _labels(model, X, y), labels)


def plot_calibration(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Plot how often answers are right against their confidence."""
    return _draw(charts.calibration, ax, _labels(model, X, y, confidence=True))


def plot_coverage(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Plot accuracy against the share of rows answered, the most confident first.

    For label sets, plot precision against recall.
    """
    return _draw(charts.coverage, ax, _labels(model, X, y, confidence=True))


def plot_predictions(model: Any, X: Any, y: Any, *, ax: Any = None, target: int | str = 0) -> Any:
    """Plot a regressor's predictions against the truth, for a target by position or name."""
    return _draw(charts.predictions, ax, *_vectors(model, X, y, target))


def plot_residuals(model: Any, X: Any, y: Any, *, ax: Any = None, target: int | str = 0) -> Any:
    """Plot a regressor's errors against its predictions, for a target by position or name."""
    return _draw(charts.residuals, ax, *_vectors(model, X, y, target))


def _draw(chart: Callable[..., None], ax: Any, *data: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    chart(ax, *data)
    return ax


def _labels(
    model: Any, X: Any, y: Any, *, hierarchy: bool = False, confidence: bool = False
) -> LabelOutcome:
    require_matplotlib()
    outcome = outcome_of(model, X, y)
    if not isinstance(outcome, LabelOutcome):
        raise ValueError("This plot is of labels. For a regressor, use plot_predictions.")
    if hierarchy and outcome.nodes.hierarchy is None:
        raise ValueError("This plot needs a HierarchicalClassifier. Use plot_label_errors.")
    if confidence and not outcome.calibrated:
        raise ValueError("This plot needs confidences. Fit the model with calibrate=True.")
    return outcome


def _vectors(model: Any, X: Any, y: Any, target: int | str) -> tuple[VectorOutcome, int]:
    require_matplotlib()
    outcome = outcome_of(model, X, y)
    if not isinstance(outcome, VectorOutcome):
        raise ValueError("This plot needs a Regressor. For labels, use plot_confusions.")
    if target in outcome.names:
        return outcome, outcome.names.index(str(target))
    if target not in range(len(outcome.names)):
        raise ValueError(f"There is no target {target!r}; the targets are {outcome.names}.")
    return outcome, int(target)
