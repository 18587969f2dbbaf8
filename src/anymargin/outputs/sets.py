"""A set of labels, or of nodes closed under ancestors, for each sample."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of, positive
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.base import Output, Rivals, least_squares_scale
from anymargin.outputs.embedding import Embedding, distinct_rows, identity
from anymargin.outputs.path_labels import PathForm
from anymargin.outputs.set_labels import SetForm
from anymargin.outputs.subsets import (
    SET_LOSSES,
    affine_loss,
    best_subsets,
    best_unit_subsets,
    closed,
)

CODINGS = ("centered", "plus_minus", "unit")


@storable
class Sets(Output):
    """Codings: "centered" is y minus the label frequencies, "plus_minus" is 2y - 1, "unit" is y.

    Each coordinate is weighted by `depth_weight ** (depth - 1)`. If no training set is empty, no
    prediction is. Labels that were always or never on stay so.

    Attributes
    ----------
    known : the distinct training sets, as sparse 0/1 rows.
    decoder : "threshold" builds any set; "known" picks one of `known`.
    """

    kind = "sets"

    def __init__(
        self,
        form: SetForm | PathForm,
        weights: Array,
        coding: str,
        decoder: str,
        geometry: str,
        depth_weight: float = 1.0,
    ) -> None:
        coding = "centered" if coding == "centred" else coding
        one_of(coding, "coding", CODINGS)
        one_of(decoder, "decoder", ("threshold", "known"))
        if coding == "unit" and geometry == "contrast":
            raise ValueError("method='rival' needs coding='centered' or 'plus_minus' for sets.")
        self.form, self.coding, self.decoder, self.geometry = form, coding, decoder, geometry
        self.known, self.codes = distinct_rows(form.members)
        self.frequency = weights @ form.members / weights.sum()
        self.never_empty = bool(np.diff(self.known.indptr).min() > 0)
        self.scale = 1.0
        self.node_weights = np.ones(self.known.shape[1])
        if isinstance(form, PathForm):
            self.node_weights = positive(depth_weight, "depth_weight") ** (
                form.hierarchy.depths - 1.0
            )
        vectors = self.known @ sp.diags_array(self._steps)
        offset = {"centered": -self.frequency, "plus_minus": -1.0}.get(coding)
        if offset is not None:
            offset = None if geometry == "contrast" else offset * self.node_weights
        unit = geometry == "unit" or coding == "unit"
        self.embedding = Embedding(sp.csr_array(vectors), offset, unit)

    @property
    def _steps(self) -> Array:
        """How far each coordinate moves when its label comes on."""
        return self.node_weights * (2 if self.coding == "plus_minus" else 1)

    @property
    def links(self) -> Matrix:
        """Each label's parents."""
        if isinstance(self.form, PathForm):
            return self.form.hierarchy.links
        return sp.csr_array((len(self.frequency), len(self.frequency)))

    @property
    def closure(self) -> Matrix:
        """Each label with its ancestors."""
        if isinstance(self.form, PathForm):
            return self.form.hierarchy.closure
        return identity(len(self.frequency))

    @property
    def exact(self) -> bool:
        return not isinstance(self.form, PathForm) or self.form.hierarchy.is_tree

    @property
    def columns(self) -> int:
        return max(self.width, self.known.shape[0] if self.decoder == "known" else 0)

    @property
    def needs_readout(self) -> bool:
        return self.coding == "centered" and self.geometry == "unit"

    def members(self, rows: Array) -> Matrix:
        """The labels of these training rows, as sparse 0/1 rows."""
        return self.known[self.codes[rows]]

    def fit_readout(self, F: Array, rows: Array, weights: Array) -> None:
        targets = (dense(self.members(rows)) - self.frequency) * self.node_weights
        self.scale = least_squares_scale(targets, self.embed(F), weights)

    def scores(self, F: Array) -> Array:
        """For each label, a margin that is positive where the label should be on."""
        vectors = self.embed(F)
        if self.coding == "centered" and self.geometry != "contrast":
            return self.frequency - 0.5 + self.scale * vectors / self.node_weights
        margins = vectors * self.node_weights
        margins[:, self.frequency > 1 - 1e-12] = 1 if self.coding != "unit" else 0
        margins[:, self.frequency == 0] = -1
        return margins

    def decode(self, margins: Array, by_length: bool = False) -> Matrix:
        """The best sets for these margins, as sparse 0/1 rows."""
        squares = self.node_weights**2
        if self.decoder == "known":
            totals = margins @ self.known.T
            if by_length:
                totals /= np.sqrt(np.maximum(self.known @ squares, 1e-300))
            return self.known[totals.argmax(axis=1)]
        if by_length:
            chosen = best_unit_subsets(margins, squares, self.links)
            chosen[:, self.frequency > 1 - 1e-12] = True
        else:
            chosen = best_subsets(margins, self.links)
        if self.never_empty:
            empty = np.flatnonzero(~chosen.any(axis=1))
            totals = np.where(self.frequency > 0, margins[empty] @ self.closure.T, -np.inf)
            chosen[empty, totals.argmax(axis=1)] = True
        return closed(sp.csr_array(chosen, dtype=np.float64), self.closure)

    def predict(self, F: Array) -> Matrix:
        if self.coding != "unit":
            return self.decode(self.scores(F))
        return self.decode(self.embed(F) * self.node_weights, by_length=True)

    def direction(self, F: Array, predicted: Any) -> Array:
        vectors = dense(predicted) * self._steps
        offset = self.embedding.offset
        if offset is None:
            return vectors
        vectors += offset
        return np.column_stack([vectors, vectors @ offset, np.zeros(len(F))])

    def spell(self, encoded: Any) -> Any:
        return (
            self.form.rows(encoded) if isinstance(self.form, PathForm) else self.form.spell(encoded)
        )

    def training(self, rows: Array) -> Array:
        return self.form.rows(self.members(rows))

    def merit(self, F: Array, rows: Array, weights: Array) -> float:
        """The area under the precision-recall curve, which no threshold affects."""
        precision, recall, _ = precision_recall(self.members(rows), self.scores(F), weights)
        return float(np.diff(recall, prepend=0) @ precision)

    def strata(self) -> Array:
        return rarest_labels(self.known[self.codes])

    def rivals(self, loss: str) -> Rivals:
        loss = "symmetric_difference" if loss == "auto" else loss
        one_of(loss, "For sets, loss", SET_LOSSES)
        steps, links = self._steps, self.links

        def generate(rows: Array, F: Array, floor: Array) -> Any:
            truth, gains = dense(self.members(rows)), F * steps
            if loss == "zero_one":
                rival = best_subsets(gains, links, other_than=truth > 0)
                losses = np.ones(len(rows))
            else:
                if loss == "distance":
                    constant, slopes = truth @ steps**2, (1 - 2 * truth) * steps**2
                else:
                    constant, slopes = affine_loss(loss, truth, links, self.closure)
                rival = best_subsets(gains + slopes, links)
                losses = constant + (slopes * rival).sum(axis=1)
            difference = truth - rival
            worst = losses - (gains * difference).sum(axis=1)
            where = np.flatnonzero((worst > floor) & difference.any(axis=1))
            written = sp.csr_array(difference[where] * steps)
            return worst, where, losses[where], written, written

        return generate


def rarest_labels(members: Matrix) -> Array:
    """Each sparse 0/1 row's least frequent label, or -1 for an empty row."""
    order = np.argsort(-members.sum(axis=0), kind="stable")
    rarity = members @ sp.diags_array(np.argsort(order) + 1.0)
    rarest = dense(rarity.max(axis=1)).ravel().astype(np.intp) - 1
    return np.where(rarest < 0, -1, order[rarest])


def precision_recall(truth: Matrix, scores: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The micro-averaged precision and recall at each distinct threshold, highest first.

    It stops after 30 calls for each true label, where precision is below 1/30.
    """
    flat = scores.ravel()
    calls = min(flat.size, 30 * max(truth.nnz, 1))
    top = np.argpartition(-flat, calls - 1)[:calls]
    top = top[np.argsort(-flat[top])]
    weight = weights[top // scores.shape[1]]
    hits = np.cumsum(weight * truth.astype(bool).toarray().ravel()[top])
    last = np.append(np.diff(flat[top]) != 0, True)
    total = max(float((weights @ truth).sum()), 1e-300)
    return (hits / np.maximum(np.cumsum(weight), 1e-300))[last], hits[last] / total, flat[top][last]
