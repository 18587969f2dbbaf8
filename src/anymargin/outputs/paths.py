"""One path in a hierarchy for each sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import positive
from anymargin._runtime.points import dense, object_array, row_products, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.choices import Choices
from anymargin.outputs.embedding import Embedding, distinct_rows, identity
from anymargin.outputs.path_labels import PathForm
from anymargin.outputs.subsets import SET_LOSSES, affine_loss, closed, most_specific


@storable
class Paths(Choices):
    """The options are the nodes at which some training label ends, leaves or not.

    A path's vector is `depth_weight ** (depth - 1)` on its nodes, or with `rsq` it is r off the
    path and `s * q ** (levels above its end)` on it. Either is scaled to length 1, in training and
    decoding alike. A row with several paths is trained towards their sum, and any of them is right.

    Attributes
    ----------
    ends : the node of each option.
    truth : for each row of the embedding, its options.
    """

    kind = "paths"
    losses = SET_LOSSES

    def __init__(
        self, form: PathForm, depth_weight: float, rsq: Sequence[float] | None, weights: Array
    ) -> None:
        self.form = form
        deepest = most_specific(form.members, form.hierarchy.links)
        self.ends = np.unique(deepest.indices).astype(np.intp)
        size = len(self.ends)
        if size < 2:
            raise ValueError(
                f"y has only one class, {form.label(self.ends[0])!r}; at least two are needed."
            )
        listed = sp.vstack([identity(size), deepest[:, self.ends]], format="csr")
        self.truth, codes = distinct_rows(listed)
        self.codes = codes[size:]
        self.unlearned = np.flatnonzero(weights @ deepest[:, self.ends] == 0)
        self.labels = object_array(form.label(node) for node in self.ends.tolist())
        vectors, offset = self._vectors(depth_weight, rsq)
        mixed = scale_rows(self.truth, 1 / np.diff(self.truth.indptr)) @ vectors
        self.embedding = Embedding(mixed, offset, unit=True)

    @property
    def paths(self) -> Matrix:
        """The nodes of each option, as sparse 0/1 rows."""
        if "_paths" not in vars(self):
            self._paths = self.form.hierarchy.closure[self.ends]
        return self._paths

    def _vectors(self, depth_weight: float, rsq: Sequence[float] | None) -> tuple[Matrix, Any]:
        depths, vectors = self.form.hierarchy.depths, self.paths.copy()
        ends = np.repeat(depths[self.ends], np.diff(vectors.indptr))
        above_end = (ends - depths[vectors.indices]).astype(np.float64)
        if rsq is None:
            # Relative to the path's end, which is the same once unit and cannot overflow.
            vectors.data = positive(depth_weight, "depth_weight") ** -above_end
            return scale_rows(vectors, row_products(vectors, vectors) ** -0.5), None
        if len(rsq) != 3 or not np.isfinite(rsq).all():
            raise ValueError(f"rsq must be three finite numbers (r, s, q), not {rsq!r}.")
        r, s, q = rsq
        vectors.data = positive(s, "s in rsq") * positive(q, "q in rsq") ** above_end - r
        return vectors, np.full(vectors.shape[1], float(r)) if r else None

    def answers(self) -> Matrix:
        return self.truth

    def members(self, rows: Array) -> Matrix:
        """The nodes of these training rows, as sparse 0/1 rows."""
        return closed(self.truth[self.codes[rows]], self.paths)

    def loss_table(self, loss: str, rows: Array) -> Array:
        if loss in ("zero_one", "distance"):
            return super().loss_table(loss, rows)
        tree = self.form.hierarchy
        constant, slopes = affine_loss(loss, dense(self.members(rows)), tree.links, tree.closure)
        return np.where(self.right(rows), np.nan, constant[:, None] + slopes @ self.paths.T)

    def node_scores(self, scores: Array) -> Array:
        """For each node, the best score of a path through it; the row's worst if there is none."""
        below = self.paths.tocsc()
        reached = np.diff(below.indptr) > 0
        out = np.repeat(scores.min(axis=1, keepdims=True), len(reached), axis=1)
        out[:, reached] = np.maximum.reduceat(
            scores[:, below.indices], below.indptr[:-1][reached], 1
        )
        return out

    def rows_of(self, nodes: Array) -> Array:
        """One row of y for each node, or None for -1."""
        return object_array(None if v < 0 else self.form.row([v]) for v in nodes.tolist())

    def spell(self, encoded: Any) -> Any:
        return self.form.stack(self.rows_of(self.ends[encoded]))

    def training(self, rows: Array) -> Array:
        return self.form.rows(self.members(rows))
