"""The `predict` command."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from anymargin._runtime.points import take
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.wording import counted
from anymargin.cli import enzymes
from anymargin.cli.hits import check_hits, new_hits
from anymargin.cli.messages import data_rows_named, on_terminal, say
from anymargin.cli.models import layout_for, open_model, source_of
from anymargin.cli.options import Reading
from anymargin.cli.rows import inputs, row_names
from anymargin.cli.writing import Columns, table_writer
from anymargin.io.atomic import check_writable
from anymargin.io.dataset import Dataset
from anymargin.io.formats import files_behind
from anymargin.io.labels import joined
from anymargin.io.reading import read_batches
from anymargin.proteins.evidence import describe_hits

_EVIDENCE_ROWS = 3


@dataclass(frozen=True)
class Request:
    """What to print beside each prediction."""

    top: int = 1
    min_confidence: float | None = None
    explain: bool = False


def run(
    model_path: str,
    path: str,
    output: str | None,
    request: Request,
    verbatim: bool,
    hits: str | None,
    reading: Reading,
) -> None:
    """Write a row of predictions for each row of the file, a batch at a time."""
    if output == "-":
        output = None
    if output is not None:
        check_writable(output, files_behind([model_path, path, hits]))
    predictor = _Predictor(open_model(model_path), request)
    layout, source, done = predictor.layout, predictor.source, 0
    check_hits(hits, source)
    enzymes.note_assumption(layout, source.get("labels", {}))
    # On one screen, a bar would be drawn among the predictions.
    watched = on_terminal() and (output is not None or not sys.stdout.isatty())
    with table_writer(output, verbatim) as write, progress_bar("Predicting", watched) as report:
        batches = read_batches(path, layout, **reading.keywords("test"))
        for batch, X, share in _with_inputs(batches, hits, source):
            if source.get("proteins"):
                enzymes.check_sequences(batch, path, done)
            with data_rows_named(path, done):
                columns = predictor.columns(batch, X, done)
            write(columns)
            done += len(batch)
            report(share, counted(done, "row"))
    if predictor.blanks:
        fate = "left empty" if source.get("proteins") else "only guessed"
        say(
            f"note: {counted(predictor.blanks, 'prediction')} {fate}, for want of any similar "
            "training row; --min-confidence 0 marks which."
        )
    if output is not None:
        say(f"Wrote {counted(done, 'prediction')} to {output}.")


def _with_inputs(
    batches: Iterator[tuple[Dataset, float]], hits: str | None, source: dict[str, Any]
) -> Iterator[tuple[Dataset, Any, float]]:
    """Yield each batch, its X and its share. Hits come in any order, so they need all rows."""
    if hits is None:
        for batch, share in batches:
            yield batch, inputs(batch, source.get("pairwise", False)), share
        return
    parts = [batch for batch, _ in batches]
    X, stop = new_hits(parts, hits, source), 0
    for batch in parts:
        start, stop = stop, stop + len(batch)
        yield batch, X[start:stop], stop / X.shape[0]


class _Predictor:
    """Turns batches of rows into the output's columns."""

    def __init__(self, model: Any, request: Request) -> None:
        self.model, self.request, self.blanks = model, request, 0
        self.layout, self.source = layout_for(model), source_of(model)
        assert self.layout.target is not None
        self.target = self.layout.target
        if request.top < 1:
            raise ValueError(f"--top must be at least 1, not {request.top}.")
        if request.min_confidence is not None and not 0 <= request.min_confidence <= 1:
            raise ValueError(
                f"--min-confidence must lie between 0 and 1, not {request.min_confidence:g}."
            )
        ranked = request.top > 1 or request.min_confidence is not None
        if ranked and self.target.task == "regression":
            raise ValueError(
                "--top and --min-confidence are for labels; this model predicts numbers."
            )

    def columns(self, batch: Dataset, X: Any, start: int) -> Columns:
        explain = _EVIDENCE_ROWS if self.request.explain else 0
        columns: Columns = {"id": row_names(batch, start)}
        if self.target.task == "regression":
            columns |= self._numbers(X)
            evidence = self.model.explain(X, explain) if explain else None
        else:
            answers = self.model.answers(X, self.request.top, self.request.min_confidence, explain)
            self._answer_blanks(answers, X)
            columns |= self._labels(answers)
            evidence = answers.evidence
        if evidence is not None:
            columns["evidence"] = self._evidence(evidence, batch)
        return columns

    def _answer_blanks(self, answers: Any, X: Any) -> None:
        """Without a status column, a row that resembles no training row gets `predict`'s answer."""
        blank = np.flatnonzero(answers.status == "no evidence")
        if self.request.min_confidence is not None or not len(blank):
            return
        self.blanks += len(blank)
        if not self.source.get("proteins"):
            guesses = self.model.predict(take(X, blank))
            if getattr(guesses, "ndim", 1) == 1:
                answers.labels[blank, 0] = guesses

    def _numbers(self, X: Any) -> Columns:
        values = np.asarray(self.model.predict(X)).reshape(X.shape[0], -1)
        width = values.shape[1]
        unnamed = ["prediction"] if width == 1 else [f"prediction_{i + 1}" for i in range(width)]
        names = [f"{n}_" if n in ("id", "evidence") else n for n in self.target.names or unnamed]
        # Later digits are rounding noise that would vary with the batch and the machine.
        rounded = ([float(f"{value:.8g}") for value in column] for column in values.T.tolist())
        return dict(zip(names, rounded, strict=True))

    def _labels(self, answers: Any) -> Columns:
        columns: Columns = {}
        for rank in range(self.request.top):
            suffix = f"_{rank + 1}" if rank else ""
            sure = answers.confidence[:, rank].round(4).tolist()
            columns["prediction" + suffix] = self._spelt(answers.labels[:, rank])
            columns["confidence" + suffix] = [None if p != p else p for p in sure]
        if self.request.min_confidence is not None:
            columns["status"] = list(answers.status)
        return columns

    def _spelt(self, labels: Any) -> list[str]:
        return [
            label
            if type(label) is str and not self.target.enzymes
            else enzymes.spell_label(label, self.layout)
            for label in labels
        ]

    def _evidence(self, evidence: Any, batch: Dataset) -> list[str]:
        ids, sequences = self.source.get("ids"), self.source.get("proteins")
        queries = enzymes.sequences_of(batch) if sequences else []
        residues = sum(map(len, sequences or []))
        cells = []
        for query, found in enumerate(evidence.rows):
            rows = found[found >= 0].tolist()
            details = [""] * len(rows)
            if sequences:
                targets = [sequences[row] for row in rows]
                details = describe_hits(queries[query], targets, residues)
            parts = []
            for rank, (row, detail) in enumerate(zip(rows, details, strict=True)):
                label = self._training_label(evidence.labels[query][rank])
                facts = filter(None, [label, f"share {evidence.shares[query, rank]:.0%}", detail])
                parts.append(f"{ids[row] if ids else f'row {row + 1}'} ({', '.join(facts)})")
            cells.append(joined(parts, "; "))
        return cells

    def _training_label(self, label: Any) -> str:
        if self.target.task == "regression":
            return " ".join(f"{value:.4g}" for value in np.ravel(label))
        return enzymes.spell_label(label, self.layout)
