"""The figures, each drawn from an outcome onto Matplotlib axes."""

from typing import Any

import numpy as np

from anymargin.report import tallies
from anymargin.report.outcomes import LabelOutcome, VectorOutcome
from anymargin.report.style import BLUE, GREY, INK, LITERAL, RED, clip, tidy

#: Beyond this many points, a scatter plot shows an even sample.
_MOST_POINTS = 2000


def levels(ax: Any, outcome: LabelOutcome) -> None:
    """Accuracy at each level of the hierarchy, beside the baseline's."""
    model, baseline = tallies.by_level(outcome), tallies.by_level(outcome, baseline=True)
    places = np.arange(len(model.names))
    bars = ax.bar(places - 0.2, model.shares, 0.4, color=BLUE, label="model")
    ax.bar(places + 0.2, baseline.shares, 0.4, color=GREY, label="baseline")
    if len(places) <= 12:
        ax.bar_label(bars, [f"{share:.0%}" for share in model.shares], fontsize=8)
    ax.set_xticks(places, model.names)
    ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.98), fontsize=9)
    tidy(ax, "level", "micro-F1" if outcome.sets else "rows right at that level", percent="y")


def training_rows(ax: Any, outcome: LabelOutcome) -> None:
    """The share of labels found, by how many training rows they have."""
    groups = tallies.by_training_rows(outcome)
    places = np.arange(len(groups.names))
    bars = ax.bar(places, groups.shares, 0.7, color=BLUE)
    ax.bar_label(bars, [f"{share:.0%}" for share in groups.shares], fontsize=8)
    ticks = [f"{name}\n({cases:,})" for name, cases in zip(groups.names, groups.cases, strict=True)]
    ax.set_xticks(places, ticks, fontsize=8 if len(places) < 9 else 7)
    margin = max(4 - len(places), 0) / 2 + 0.6
    ax.set_xlim(-margin, len(places) - 1 + margin)
    tidy(ax, "training rows with the true label (test cases)", "true labels found", percent="y")


def label_errors(ax: Any, outcome: LabelOutcome, most: int = 20) -> None:
    """The labels with the most mistakes: rows missed, and rows wrongly given the label."""
    missed, extra = outcome.tested - outcome.found, outcome.given - outcome.found
    ends = np.unique([node for row in (*outcome.true, *outcome.predicted) for node in row])
    ends = ends.astype(np.intp)
    worst = ends[np.argsort(-(missed + extra)[ends], kind="stable")[:most]]
    places = np.arange(len(worst))
    ax.barh(places, missed[worst], color=RED, label="missed")
    ax.barh(places, extra[worst], left=missed[worst], color=GREY, label="wrongly given")
    ax.set_yticks(places, _names(outcome, worst, 30), fontsize=8, **LITERAL)
    ax.set_ylim(len(worst) - 0.4, -0.6)
    ax.set_xlim(0, max((missed + extra)[worst].max(initial=0), 1) * 1.03)
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.98), fontsize=9)
    tidy(ax, "test rows")


def confusions(ax: Any, outcome: LabelOutcome, most: int = 15) -> None:
    """Wrong rows by true and predicted label, among the labels most often confused."""
    pairs = tallies.confusions(outcome)
    ranked = dict.fromkeys(node for pair, _ in pairs.most_common() for node in pair)
    nodes = sorted(list(ranked)[:most], key=lambda node: (node < 0, outcome.nodes.names[node]))
    if not nodes:
        ax.text(0.5, 0.5, "no mistakes", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return
    counts = np.array([[pairs[true, given] for given in nodes] for true in nodes])
    ax.pcolormesh(counts, cmap="Reds", vmin=0, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(counts):
        ink = "white" if counts[row, column] > 0.55 * counts.max() else INK
        place = (column + 0.5, row + 0.5)
        ax.text(*place, counts[row, column], ha="center", va="center", fontsize=7, color=ink)
    places, names = np.arange(len(nodes)) + 0.5, _names(outcome, nodes, 20)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(
        places, names, fontsize=8, **LITERAL, **(slant if max(map(len, names)) > 2 else {})
    )
    ax.set_yticks(places, names, fontsize=8, **LITERAL)
    ax.invert_yaxis()
    tidy(ax, "predicted", "true")


def calibration(ax: Any, outcome: LabelOutcome) -> None:
    """How often answers of each confidence were right, with 95% intervals."""
    stated, right, rows = tallies.reliability(outcome)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.vlines(stated, *tallies.wilson_interval(right, rows), color=BLUE, alpha=0.4, linewidth=1)
    ax.scatter(stated, right, 10 + 200 * rows / rows.sum(), color=BLUE, clip_on=False, zorder=3)
    tidy(ax, "stated confidence", "labels true" if outcome.sets else "answers right", percent="xy")


def coverage(ax: Any, outcome: LabelOutcome) -> None:
    """Accuracy when only the most confident rows are answered; for sets, precision and recall."""
    answered, right = tallies.risk_and_coverage(outcome)
    ax.plot([0, *answered], [right[0], *right], color=BLUE)
    if outcome.sets:
        tidy(ax, "true labels found (recall)", "given labels true (precision)", percent="xy")
    else:
        tidy(ax, "rows answered, most confident first", "answers right", percent="xy")


def predictions(ax: Any, outcome: VectorOutcome, target: int) -> None:
    """Predicted against true values of one target."""
    true, predicted = _sample(outcome, target)
    ax.axline((true[0], true[0]), slope=1, color=GREY, linestyle="--", linewidth=1)
    ax.scatter(true, predicted, 10, color=BLUE, alpha=0.5, linewidths=0)
    tidy(ax, f"true {clip(outcome.names[target], 40)}", "predicted")


def residuals(ax: Any, outcome: VectorOutcome, target: int) -> None:
    """The errors of one target against its predictions."""
    true, predicted = _sample(outcome, target)
    ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
    ax.scatter(predicted, true - predicted, 10, color=BLUE, alpha=0.5, linewidths=0)
    tidy(ax, f"predicted {clip(outcome.names[target], 40)}", "true minus predicted")


def _sample(outcome: VectorOutcome, target: int) -> tuple[Any, Any]:
    step = (len(outcome.true) - 1) // _MOST_POINTS + 1
    return outcome.true[::step, target], outcome.predicted[::step, target]


def _names(outcome: LabelOutcome, nodes: Any, width: int) -> list[str]:
    paths = outcome.nodes.hierarchy is not None
    names = outcome.nodes.names
    return ["(none)" if v < 0 else clip(names[v], width, keep_end=paths) for v in nodes]
