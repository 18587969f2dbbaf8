"""Outputs that are one of a list of options: what classes, paths and candidates share."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.compiled import compiled
from anymargin._runtime.points import dense, row_products
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.base import Output, Rivals


class Choices(Output):
    """The options are the first rows of the embedding. Decoding scores them all.

    Attributes
    ----------
    labels : each option as the user spelt it.
    unlearned : the options whose rows all have weight zero. They score below all others.
    """

    labels: Array
    unlearned: Any = ()
    losses: tuple[str, ...] = ("zero_one", "distance")

    @property
    def columns(self) -> int:
        return max(self.width, len(self.labels))

    def scores(self, F: Array) -> Array:
        """<psi(u), f> for every option u."""
        scores = np.ascontiguousarray(F @ self.embedding.read[: len(self.labels)].T)
        if len(self.unlearned):
            # In proportion to the scores, whose size tells calibration how strong the evidence is.
            below = 1e-3 * np.abs(scores).max(axis=1, keepdims=True) + 1e-300
            scores[:, self.unlearned] = scores.min(axis=1, keepdims=True) - below
        return scores

    def predict(self, F: Array) -> Array:
        return self.scores(F).argmax(axis=1)

    def spell(self, encoded: Any) -> Any:
        return self.labels[encoded]

    def training(self, rows: Array) -> Array:
        return self.labels[self.codes[rows]]

    def direction(self, F: Array, predicted: Any) -> Array:
        return dense(self.embedding.read[predicted])

    def right(self, rows: Array) -> Array:
        """Whether each option is a right answer for each of these training rows."""
        return self.codes[rows, None] == np.arange(len(self.labels))

    def merit(self, F: Array, rows: Array, weights: Array) -> float:
        hits = self.right(rows)[np.arange(len(rows)), self.predict(F)]
        return float(np.average(hits, weights=weights))

    def loss_table(self, loss: str, rows: Array) -> Array:
        """The loss of each option for each of these training rows; NaN where it is no rival."""
        if loss == "zero_one":
            return np.where(self.right(rows), np.nan, 1.0)
        read, write = self.embedding.read, self.embedding.write
        squares, codes = row_products(read, write), self.codes[rows]
        between = dense(read[codes] @ write[: len(self.labels)].T)
        table = squares[codes, None] + squares[: len(self.labels)] - 2 * between
        return np.where(self.right(rows), np.nan, table)

    def rivals(self, loss: str) -> Rivals:
        loss = "zero_one" if loss == "auto" else loss
        one_of(loss, f"For {self.kind}, loss", self.losses)
        write = sp.csr_array(self.embedding.write)
        shared = self.embedding.read is self.embedding.write
        read = write if shared else sp.csr_array(self.embedding.read)

        def generate(rows: Array, F: Array, floor: Array) -> Any:
            table, codes = self.loss_table(loss, rows), self.codes[rows]
            scores = np.ascontiguousarray(F @ self.embedding.read.T)
            worst, found = np.empty(len(rows)), np.full((len(rows), 3), -1)
            _worst_options(scores, table, codes, floor, worst, found)
            where, rank = np.nonzero(found >= 0)
            options = found[where, rank]
            difference = _differences(codes[where], options, write.shape[0])
            written = difference @ write
            readable = written if shared else difference @ read
            return worst, where, table[where, options], written, readable

        return generate


def _differences(plus: Array, minus: Array, width: int) -> Matrix:
    """The sparse matrix whose row k is `e[plus[k]] - e[minus[k]]`."""
    columns = np.column_stack([plus, minus]).ravel().astype(np.int32)
    starts = np.arange(0, len(columns) + 1, 2, dtype=np.int32)
    return sp.csr_array((np.tile([1.0, -1.0], len(plus)), columns, starts), (len(plus), width))


@compiled
def _worst_options(
    scores: Array, losses: Array, codes: Array, floor: Array, worst: Array, found: Array
) -> None:
    best = np.empty(found.shape[1])
    for i in range(scores.shape[0]):
        best[:] = floor[i]
        own, largest = scores[i, codes[i]], -1e30
        for option in range(losses.shape[1]):
            value = losses[i, option] + scores[i, option] - own  # NaN passes neither test.
            if value > largest:
                largest = value
            if value > best[-1]:
                k = best.size - 1
                while k > 0 and value > best[k - 1]:
                    best[k], found[i, k] = best[k - 1], found[i, k - 1]
                    k -= 1
                best[k], found[i, k] = value, option
        worst[i] = largest


def top_columns(scores: Array, k: int) -> Array:
    """The columns of each row's k largest values, best first; ties go to the first."""
    if k == 1:
        return scores.argmax(axis=1)[:, None]
    if scores.shape[1] < 200 or k > 10:
        return np.argsort(-scores, axis=1, kind="stable")[:, :k]
    left, rows = scores.copy(), np.arange(len(scores))
    picks = np.empty((len(scores), k), np.intp)
    for rank in range(k):
        picks[:, rank] = left.argmax(axis=1)
        left[rows, picks[:, rank]] = -np.inf
    return picks
