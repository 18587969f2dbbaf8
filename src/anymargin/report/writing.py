"""From a model and labelled rows to the file of its report."""

from collections.abc import Iterable
from typing import Any

from anymargin import __version__
from anymargin._runtime.types import PathLike
from anymargin.io.atomic import check_writable, replacing
from anymargin.report import label_page, vector_page
from anymargin.report.cases import Cases
from anymargin.report.markup import page, tag
from anymargin.report.outcomes import VectorOutcome, fitted_estimator, outcome_of
from anymargin.report.style import require_matplotlib


def write_report(
    model: Any, X: Any, y: Any, path: PathLike, ids: Iterable[Any] | None = None
) -> None:
    """Write one HTML page, which needs no other file, on how a model does on labelled rows.

    Parameters
    ----------
    model : estimator
        A fitted estimator, or a fitted `Tuned`.
    X, y
        Rows that the model was not trained on, in the forms that `fit` takes.
    path : str or path
    ids : sequence, optional
        A name for each row, for the list of mistakes. By default rows are numbered from 1.
    """
    require_matplotlib()
    check_writable(path)
    estimator = fitted_estimator(model)
    outcome = outcome_of(model, X, y)
    rows = len(outcome.true)
    names = range(1, rows + 1) if ids is None else list(ids)
    if len(names) != rows:
        raise ValueError(f"X has {rows} rows, but there are {len(names)} ids.")
    cases = Cases(estimator, X, names, getattr(model, "source_", {}).get("ids"))
    if isinstance(outcome, VectorOutcome):
        body = vector_page.sections(outcome, cases)
    else:
        body = label_page.sections(outcome, cases)
    summary = (
        f"{type(estimator).__name__}, method {estimator.method_}. Training rows: "
        f"{len(outcome.training):,}. Test rows: {rows:,}. Made by anymargin {__version__}."
    )
    text = page("Model report", [tag("p", summary), *body])
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))
