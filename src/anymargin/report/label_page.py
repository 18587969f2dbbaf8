"""The sections of a report on classes, paths or label sets."""

from collections.abc import Iterator

import numpy as np

from anymargin._runtime.types import Array, Matrix
from anymargin.metrics import calibration_error
from anymargin.report import charts, icicle, tallies
from anymargin.report.cases import MOST_CASES, Cases
from anymargin.report.markup import Html, cards, figure, section, side_by_side, table, tag
from anymargin.report.outcomes import LEAST_CLAIM, LabelOutcome
from anymargin.report.style import clip

_MOST_LABELS = 5000


def sections(outcome: LabelOutcome, cases: Cases) -> Iterator[Html]:
    """The page's body."""
    yield from _headline(outcome)
    yield _accuracy(outcome)
    if outcome.nodes.hierarchy is not None:
        yield _hierarchy(outcome)
    if outcome.wrong.any():
        yield _confusions(outcome)
    yield _calibration(outcome)
    yield _mistakes(outcome, cases)
    yield _every_label(outcome)


def headline_figures(true: Matrix, guessed: Matrix) -> dict[str, float]:
    """Measures of sparse 0/1 rows against the true ones, by their names on the page."""
    hits, differing = (true * guessed).nnz, abs(true - guessed).sum(axis=1)
    return {
        "Accuracy": float(np.mean(differing == 0)),
        "Micro-F1": 2 * hits / max(true.nnz + guessed.nnz, 1),
        "Precision": hits / max(guessed.nnz, 1),
        "Recall": hits / max(true.nnz, 1),
        "Wrong labels a row": float(differing.mean()),
    }


def _headline(outcome: LabelOutcome) -> Iterator[Html]:
    pair = []
    for guessed in (outcome.predicted_members, outcome.baseline_members):
        figures = headline_figures(outcome.true_members, guessed)
        if outcome.sets or outcome.nodes.hierarchy is not None:
            figures = {"Exactly right": figures.pop("Accuracy"), **figures}
        else:
            found = (outcome.true_members * guessed).sum(axis=0)[outcome.tested > 0]
            balanced = np.mean(found / outcome.tested[outcome.tested > 0])
            accuracy = figures["Accuracy"]
            figures = {"Accuracy": accuracy, "Error": 1 - accuracy, "Balanced accuracy": balanced}
        pair.append(
            {k: f"{x:.2f}" if k.startswith("Wrong") else f"{x:.1%}" for k, x in figures.items()}
        )
    yield cards((name, value, pair[1][name]) for name, value in pair[0].items())
    usual = clip(outcome.nodes.text(outcome.baseline), 120)
    unknown = sum(any(not outcome.trained[node] for node in row) for row in outcome.true)
    yield tag(
        "p",
        f"The baseline always gives the commonest training answer, \u201c{usual}\u201d. ",
        f"Rows wrong: {outcome.wrong.sum():,} of {len(outcome.true):,}. ",
        f"Rows with a label that no training row has: {unknown:,}." * bool(unknown),
    )


def _accuracy(outcome: LabelOutcome) -> Html:
    figures = [figure("Accuracy by number of training rows", charts.training_rows, outcome)]
    note = "If labels with few training rows do worse, more rows for those labels will help most."
    if outcome.nodes.hierarchy is None:
        return section("Accuracy by number of training rows", note, side_by_side(*figures))
    figures.insert(0, figure("Accuracy per level", charts.levels, outcome))
    if not outcome.sets:
        note = f"Each level counts the rows whose true label reaches it. {note}"
    return section(
        "Accuracy per level and by number of training rows", note, side_by_side(*figures)
    )


def _hierarchy(outcome: LabelOutcome) -> Html:
    height = float(np.clip(np.count_nonzero(outcome.tested) * 0.2, 2.5, 9))
    picture = figure(
        "The hierarchy coloured by error", icicle.hierarchy, outcome, size=(10.3, height)
    )
    note = (
        "A box grows with its test rows, and darkens with the share of them that the model "
        "missed. Nodes without test rows are left out"
    )
    assert outcome.nodes.hierarchy is not None
    shared = "" if outcome.nodes.hierarchy.is_tree else ", and a node stands under one parent only"
    return section(
        "The hierarchy, coloured by error", f"{note}{shared}.", picture, *_forks(outcome)
    )


def _forks(outcome: LabelOutcome) -> list[Html]:
    """Names the weak spots, which in a large hierarchy are too thin to carry a name."""
    strays = tallies.strays(outcome)
    rows = [
        (clip(outcome.nodes.names[v], 120), f"{strays[v]:,}", _share(strays[v], outcome.found[v]))
        for v in np.argsort(-strays, kind="stable")[:10]
        if strays[v]
    ]
    head = ("Where rows go astray", "Rows right down to here, wrong below", "Share of those right")
    return [table(head, rows, numbers=(1, 2))] if rows else []


def _confusions(outcome: LabelOutcome) -> Html:
    names = [*outcome.nodes.names, "(none)"]
    rows = [
        (
            clip(names[true], 120),
            clip(names[given], 120),
            f"{rows:,}",
            _share(rows, outcome.tested[true] if true >= 0 else 0),
        )
        for (true, given), rows in tallies.confusions(outcome).most_common(15)
    ]
    head = ("Missed", "Given instead") if outcome.sets else ("True", "Predicted")
    return section(
        "Commonest confusions",
        "The labels with the most mistakes, and what is taken for what. Two labels that are "
        "confused both ways may overlap in meaning.",
        side_by_side(
            figure("Labels with the most mistakes", charts.label_errors, outcome, size=(5, 4.4)),
            figure("Confusions", charts.confusions, outcome, size=(5, 4.4)),
        ),
        table((*head, "Rows", "Share of the label's rows"), rows, numbers=(2, 3)),
    )


def _calibration(outcome: LabelOutcome) -> Html:
    if not outcome.calibrated:
        return section("Calibration", "This model gives no confidence. Fit it with calibrate=True.")
    confidence, right = outcome.claims
    gap = calibration_error(right, confidence)
    claims, unsure = "answers", "rows"
    if outcome.sets:
        claims, unsure = f"labels (those of at least {LEAST_CLAIM:.0%})", "labels"
    return section(
        "Calibration",
        f"On the dashed line, {claims} are right as often as their confidence says. Here the two "
        f"differ by {100 * gap:.1f} points on average. Bars are 95% intervals. The second figure "
        f"shows what is gained by leaving out the least confident {unsure}.",
        side_by_side(
            figure("Calibration", charts.calibration, outcome),
            figure("Accuracy against coverage", charts.coverage, outcome),
        ),
    )


def _mistakes(outcome: LabelOutcome, cases: Cases) -> Html:
    rows = tallies.worst_rows(outcome, MOST_CASES)
    if not len(rows):
        return section("Worst mistakes", "Every row is right.")
    columns = {
        "True": [outcome.nodes.text(outcome.true[row]) for row in rows],
        "Predicted": [outcome.nodes.text(outcome.predicted[row]) for row in rows],
    }
    if outcome.calibrated and not outcome.sets:
        columns["Confidence"] = [f"{outcome.confidence[row]:.0%}" for row in rows]
    order = "most confident" if outcome.calibrated and not outcome.sets else "farthest off"
    note = (
        f"The {order} first. A wrong label in the data, here or in training, often shows up in "
        "this list."
    )
    return section("Worst mistakes", note, cases.table(outcome, rows, columns))


def _every_label(outcome: LabelOutcome) -> Html:
    met = np.flatnonzero(outcome.tested + outcome.given)
    mistakes: Array = (outcome.tested + outcome.given - 2 * outcome.found)[met]
    rows = [
        (
            clip(outcome.nodes.names[node], 200),
            f"{outcome.trained[node]:,}",
            f"{outcome.tested[node]:,}",
            _share(outcome.found[node], outcome.given[node]),
            _share(outcome.found[node], outcome.tested[node]),
        )
        for node in met[np.argsort(-mistakes, kind="stable")[:_MOST_LABELS]]
    ]
    listing = table(
        ("Label", "Training rows", "Test rows", "Precision", "Recall"), rows, (1, 2, 3, 4)
    )
    summary = f"Show {len(rows):,} of the {len(met):,} labels that were true or predicted"
    shown = listing if len(rows) <= 30 else tag("details", tag("summary", summary), listing)
    return section("Label by label", "The most mistakes first.", shown)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "\u2013"
