"""One class for each sample."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.choices import Choices
from anymargin.outputs.embedding import Embedding, identity

CODINGS = ("simplex", "indicator", "mean", "median")


@storable
class Classes(Choices):
    """Classes as corners of a simplex, as indicators, or as their centres in the input space.

    `inputs()` gives the input kernel's training matrix and the explicit features, if any. Classes
    whose rows all have weight zero are never predicted.
    """

    kind = "classes"

    def __init__(
        self,
        labels: Array,
        codes: Array,
        weights: Array,
        coding: str,
        geometry: str,
        inputs: Callable[[], tuple[TiledMatrix, Matrix | None]],
    ) -> None:
        one_of(coding, "coding", CODINGS)
        size = len(labels)
        self.labels, self.codes = labels, codes
        self.coding = "indicator" if geometry == "votes" else coding
        self.unlearned = np.flatnonzero(np.bincount(codes, weights, size) == 0)
        if size - len(self.unlearned) < 2:
            only = labels[codes[weights > 0][0]]
            raise ValueError(
                f"y has only one class, {np.asarray(only).tolist()!r}"
                f"{', with any weight' if len(self.unlearned) else ''}; at least two are needed."
            )
        if self.coding == "simplex":
            self.embedding = Embedding(identity(size), np.full(size, -1 / size), unit=True)
        elif self.coding == "indicator":
            self.embedding = Embedding(identity(size))
        else:
            self.embedding = Embedding(_centres(codes, weights, coding, *inputs()), unit=True)

    def embed(self, F: Array) -> Array:
        vectors = super().embed(F)
        if self.coding != "simplex":
            return vectors
        # Into the simplex's own K - 1 dimensions, by the Helmert matrix. With two classes the
        # sign is turned, so that the second is +1 as in scikit-learn.
        k = np.arange(1, len(self.labels))
        rotated = (np.cumsum(vectors, axis=1)[:, :-1] - k * vectors[:, 1:]) / np.sqrt(k * (k + 1))
        return -rotated if len(k) == 1 else rotated


def _centres(
    codes: Array, weights: Array, coding: str, gram: TiledMatrix, features: Matrix | None
) -> Array:
    """Vectors with the inner products of the class centres, once those are centred."""
    size, rows = int(codes.max()) + 1, np.arange(len(codes))
    if coding == "mean":
        shares = weights / np.maximum(np.bincount(codes, weights, size), 1e-300)[codes]
        means = sp.csr_array((shares, (rows, codes)), (len(codes), size))
        inner = means.T @ gram.combine(rows, means, rows)
    elif features is None:
        raise ValueError(
            "coding='median' needs rows of numbers to take medians of. Use coding='mean', which "
            "works through any kernel."
        )
    else:
        medians = np.array([np.median(dense(features[codes == c]), axis=0) for c in range(size)])
        medians -= medians.mean(axis=0)
        inner = medians @ medians.T
    inner = inner - inner.mean(axis=0) - inner.mean(axis=1)[:, None] + inner.mean()
    values, vectors = np.linalg.eigh(inner)
    keep = values > 1e-10 * values.max()
    if values.max() <= 0:
        raise ValueError(f"All classes have the same {coding}. Use coding='simplex'.")
    return vectors[:, keep] * np.sqrt(values[keep])
