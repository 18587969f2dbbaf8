"""Outputs that are one of a list of options: what classes, paths and candidates share."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import dense, row_products
from anymargin._runtime.sparse import by_rows, csr_arrays
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.base import Output, Rivals
from anymargin.outputs.embedding import identity
from anymargin.outputs.worst_options import prefix_tree, worst_options


class Choices(Output):
    """The options are the first rows of the embedding. Decoding scores them all.

    Attributes
    ----------
    labels : each option as the user spelt it.
    unlearned : the options whose rows all have weight zero. They score below all others.
    allowed : for each training row, the only options that are its rivals, if it has such a list.
    """

    labels: Array
    unlearned: Any = ()
    allowed: Matrix | None = None
    losses: tuple[str, ...] = ("zero_one", "distance")

    @property
    def columns(self) -> int:
        return max(self.width, len(self.labels))

    def scores(self, F: Array) -> Array:
        """<psi(u), f> for every option u."""
        read = self.embedding.read
        scores = by_rows(F, read if read.shape[0] == len(self.labels) else read[: len(self.labels)])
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

    def answers(self) -> Matrix:
        """For each row of the embedding, its right options, as a sparse 0/1 row."""
        return identity(len(self.labels))

    def right(self, rows: Array) -> Array:
        """Whether each option is a right answer for each of these training rows."""
        return self.answers().astype(bool)[self.codes[rows]].toarray()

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
        read = sp.csr_array(self.embedding.read)
        # Rivals are differences, in which an offset cancels if it lies alike to all options.
        shared = (read[1:] - read[:-1] != write[1:] - write[:-1]).nnz == 0

        size, truth = len(self.labels), csr_arrays(self.answers())
        by_product = not sp.issparse(self.embedding.read)
        tree = prefix_tree(
            csr_arrays(identity(read.shape[0]) if by_product else read.sorted_indices())
        )
        listed = loss != "zero_one" or self.allowed is not None

        def generate(rows: Array, F: Array, floor: Array) -> Any:
            table = self.loss_table(loss, rows) if listed else np.empty((0, size))
            codes, F = (
                self.codes[rows],
                np.ascontiguousarray(F @ self.embedding.read.T if by_product else F),
            )
            worst, found = np.empty(len(rows)), np.full((len(rows), 3), -1)
            worst_options(F, tree, truth, table, codes, floor, worst, found)
            where, rank = np.nonzero(found >= 0)
            options = found[where, rank]
            losses = table[where, options] if listed else np.ones(len(where))
            difference = _differences(codes[where], options, write.shape[0])
            written = difference @ write
            readable = written if shared else difference @ read
            return worst, where, losses, written, readable

        return generate


def _differences(plus: Array, minus: Array, width: int) -> Matrix:
    """The sparse matrix whose row k is `e[plus[k]] - e[minus[k]]`."""
    columns = np.column_stack([plus, minus]).ravel().astype(np.int32)
    starts = np.arange(0, len(columns) + 1, 2, dtype=np.int32)
    return sp.csr_array((np.tile([1.0, -1.0], len(plus)), columns, starts), (len(plus), width))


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
