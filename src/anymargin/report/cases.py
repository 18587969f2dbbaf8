"""The table of single mistakes, each with its input and the training rows behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import take
from anymargin._runtime.types import Array
from anymargin.report.markup import Html, table, tag
from anymargin.report.outcomes import Outcome
from anymargin.report.style import clip
from anymargin.tables.cells import spell_all
from anymargin.tables.table import Table

#: How many mistakes a report lists.
MOST_CASES = 20


class Cases:
    """The rows that a report is about, and the model that answered them."""

    def __init__(
        self, model: Any, X: Any, ids: Sequence[Any], training_ids: Sequence[Any] | None
    ) -> None:
        self.model, self.ids, self.training_ids = model, ids, training_ids
        self.X = sp.csr_array(X) if sp.issparse(X) else X

    def table(self, outcome: Outcome, rows: Array, columns: dict[str, list[str]]) -> Html:
        """These rows, with `columns` between their inputs and their nearest training rows."""
        X = take(self.X, rows) if hasattr(self.X, "shape") else [self.X[row] for row in rows]
        cells: dict[str, Any] = {"Row": [clip(self.ids[row], 40) for row in rows]}
        if excerpts := self._excerpts(X):
            cells["Input"] = excerpts
        cells |= {name: [clip(text, 200) for text in own] for name, own in columns.items()}
        if self.model.rank is None:
            evidence = self.model.explain(X, k=3)
            cells["Nearest training rows"] = [
                self._neighbours(outcome, own, shares)
                for own, shares in zip(evidence.rows, evidence.shares, strict=True)
            ]
            note = "Each training row has its name or number, and its share of the evidence."
        else:
            note = "A model fitted with a rank cannot name the training rows behind its answers."
        return tag("div", table(list(cells), zip(*cells.values(), strict=True)), tag("p", note))

    def _neighbours(self, outcome: Outcome, rows: Array, shares: Array) -> Html | str:
        lines = []
        for row, share in zip(rows[rows >= 0].tolist(), shares[rows >= 0], strict=True):
            name = clip(self.training_ids[row], 30) if self.training_ids else f"row {row + 1}"
            origin = tag("small", f"({name}, {share:.0%})")
            lines.append(tag("div", clip(outcome.training_text(row), 70), " ", origin))
        return tag("div", *lines) if lines else "none"

    def _excerpts(self, X: Any) -> list[str]:
        """The start of each row, text first. A bare matrix has nothing that a reader would know."""
        encoder = self.model.inputs_.table
        if encoder is None and not hasattr(X, "iloc"):
            return [clip(row, 160) for row in X] if isinstance(next(iter(X)), str) else []
        source = Table(X)
        if encoder is None:
            columns = {name: source.cells(at) for at, name in enumerate(source.names[:8])}
        else:
            columns = encoder.used_columns(source)
            order = sorted(columns, key=lambda name: encoder.kinds_[name] != "text")
            columns = {name: columns[name] for name in order[:8]}
        if len(columns) == 1:
            return [clip(text, 160) for text in _short(*columns.values())]
        parts = [[f"{name}: {clip(t, 90)}" for t in _short(own)] for name, own in columns.items()]
        return [clip("; ".join(row), 160) for row in zip(*parts, strict=True)]


def _short(cells: Array) -> list[str]:
    if cells.dtype.kind == "f":
        return ["" if np.isnan(value) else f"{value:.6g}" for value in cells]
    return spell_all(cells)
