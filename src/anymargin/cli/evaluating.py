"""The `evaluate` command."""

import json
import math
from typing import Any

from anymargin import metrics
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.wording import listed
from anymargin.cli import enzymes
from anymargin.cli.describing import label_counts, table_of
from anymargin.cli.hits import check_hits, new_hits
from anymargin.cli.messages import data_rows_named, on_terminal, say
from anymargin.cli.models import open_model, source_of
from anymargin.cli.options import Reading
from anymargin.cli.rows import inputs, row_names
from anymargin.cli.truth import Truth, labelled_data
from anymargin.io.atomic import check_writable
from anymargin.io.dataset import Dataset
from anymargin.io.formats import files_behind
from anymargin.report import write_report
from anymargin.report.style import require_matplotlib

_TITLES = {
    "error": "Error",
    "micro_f1": "Micro-F1",
    "precision": "Precision",
    "recall": "Recall",
    "symmetric_difference": "Wrong labels",
    "auprc": "AU(PRC)",
    "r2": "R²",
}
_PERCENT = ("error", "micro_f1", "precision", "recall")


def run(
    model_path: str,
    path: str,
    as_json: bool,
    report: str | None,
    truth: Truth,
    hits: str | None,
    reading: Reading,
) -> None:
    """Print the model's figures on a labelled file, and write the report if asked."""
    if report is not None:
        check_writable(report, files_behind([model_path, path, truth.labels, hits]))
        require_matplotlib()
    model = open_model(model_path)
    source = source_of(model)
    check_hits(hits, source)
    data = labelled_data(path, model, truth, reading)
    if source.get("proteins"):
        enzymes.check_sequences(data, path)
    _note_new_labels(data, source.get("labels"))
    X = new_hits([data], hits, source) if hits else inputs(data, source.get("pairwise", False))
    with progress_bar("Evaluating", on_terminal()), data_rows_named(path):
        figures = metrics.evaluate(model, X, data.y)
        if report is not None:
            write_report(model, X, data.y, report, ids=row_names(data))
    print(to_json(figures) if as_json else table_of({"Rows": f"{len(data):,}", **spelt(figures)}))
    if report is not None:
        say(f"Wrote {report}.")


def _note_new_labels(data: Dataset, known: dict[str, int] | None) -> None:
    if known and (new := [label for label in label_counts(data) if label not in known]):
        say(f"note: no training row has the label(s) {listed(new, 5)}.")


def to_json(figures: dict[str, Any]) -> str:
    """The figures as strict JSON, in which an undefined one is null."""
    return json.dumps(_finite(figures), allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def spelt(figures: dict[str, Any], spreads: dict[str, float] | None = None) -> dict[str, str]:
    """The figures for people, with their standard deviations if given."""
    lines = {}
    for name, value in figures.items():
        style = ".2%" if name in _PERCENT else ".4g"
        text = ", ".join(f"{x:{style}}" for x in (value if isinstance(value, list) else [value]))
        if spreads is not None and name in spreads:
            text += f" ± {spreads[name]:{style}}"
        if name == "symmetric_difference":
            text += " for each row, extra or missing"
        lines[_TITLES.get(name, name.replace("_", " ").capitalize())] = text
    return lines
