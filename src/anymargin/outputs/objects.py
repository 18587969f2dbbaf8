"""Any objects with a kernel, decoded over candidates."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin._runtime.points import dense, object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.kernels.base import Kernel
from anymargin.kernels.function import Function
from anymargin.kernels.gram import KernelMatrix
from anymargin.outputs.choices import Choices
from anymargin.outputs.hierarchy import incidence
from anymargin.outputs.implicit import Centered, ImplicitEmbedding
from anymargin.outputs.names import is_missing


def object_key(item: Any) -> Hashable:
    """Equal for equal objects, hashable or not."""
    if isinstance(item, np.ndarray | list | tuple):
        return tuple(map(object_key, item.tolist() if isinstance(item, np.ndarray) else item))
    if isinstance(item, set | frozenset):
        return frozenset(item)
    if isinstance(item, dict):
        return frozenset((name, object_key(value)) for name, value in item.items())
    return item if isinstance(item, Hashable) else id(item)


def as_objects(items: Any, name: str) -> Array:
    """An array with one output for each entry of its first axis."""
    if isinstance(items, str | bytes):
        raise ValueError(f"{name} is a single string; pass a list with one entry per output.")
    if sp.issparse(items) or hasattr(items, "ndim"):
        array = dense(items)
    else:
        array = object_array(items)
        if len(array) and all(isinstance(item, Real) for item in array):
            array = np.array(array.tolist())
    if array.dtype.kind in "Of" and array.ndim == 1:
        for row, item in enumerate(array):
            if is_missing(item) and not isinstance(item, str):
                raise ValueError(f"Row {row} of {name} is missing.")
    return array


def stacked(objects: Array) -> Array:
    """Objects that are all arrays of one shape as one array; any others as they are."""
    shapes = {item.shape if isinstance(item, np.ndarray) else None for item in objects}
    whole = objects.dtype == object and len(shapes) == 1 and None not in shapes
    return np.stack(list(objects)) if whole else objects


def pooled(*lists: Array) -> Array:
    """The distinct objects of all the lists, in the order in which they first appear."""
    everything = object_array(item for items in lists for item in items)
    return everything[distinct_objects(everything)[0]]


def same_objects(first: Any, second: Any) -> Array:
    """Whether the two lists hold equal objects, row by row."""
    first, second = as_objects(first, "y"), as_objects(second, "the predictions")
    if len(first) != len(second):
        raise ValueError(f"y has {len(first)} rows, but X has {len(second)}.")
    return np.array([object_key(a) == object_key(b) for a, b in zip(first, second, strict=True)])


def distinct_objects(items: Sequence[Any] | Array) -> tuple[Array, Array]:
    """The position of each distinct object's first appearance, and which of them each item is."""
    seen: dict[Hashable, int] = {}
    codes = np.array([seen.setdefault(object_key(item), len(seen)) for item in items], np.intp)
    return np.unique(codes, return_index=True)[1], codes


def kernel_samples(kernel: Kernel, objects: Array, name: str) -> Any:
    """Outputs as the kernel reads them. For a kernel on vectors, each is flattened to a row."""
    if kernel.reads != "vectors":
        return kernel.samples(stacked(objects) if isinstance(kernel, Function) else objects, name)
    try:
        table = np.array(objects.tolist() if objects.dtype == object else objects, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{kernel!r} compares arrays of numbers with one shape, which {name} does not hold. "
            "Give an output_kernel that reads it, such as 'jaccard', 'kendall' or a function."
        ) from error
    return kernel.samples(table.reshape(len(table), -1), name)


@storable
class Objects(Choices):
    """The options are the distinct training outputs, then any further training candidates.

    If the vectors differ in length, the largest inner product favours long ones, so the score is
    that of the nearest point: `scale * <psi(u), f> - 0.5 ||psi(u)||^2`.

    Attributes
    ----------
    names : the columns of y, if it was a DataFrame.
    """

    kind = "objects"

    def __init__(
        self,
        y: Array,
        weights: Array,
        kernel: Kernel,
        center: bool,
        normalize: bool,
        geometry: str,
        budget: int,
        row_candidates: list[Array] | None = None,
        names: list[Any] | None = None,
    ) -> None:
        self.names = names
        everything = y
        if row_candidates is not None:
            everything = object_array([*y, *(item for row in row_candidates for item in row)])
        first, codes = distinct_objects(everything)
        self.labels, self.codes = everything[first], codes[: len(y)]
        if y.dtype != object:
            self.labels = np.array(list(self.labels))
        self.n_trained = int(self.codes.max()) + 1
        self.allowed = None
        if row_candidates is not None:
            rows = np.split(codes[len(y) :], np.cumsum([len(row) for row in row_candidates])[:-1])
            self.allowed = incidence([np.unique(row).tolist() for row in rows], len(first))
        self.base = kernel
        shares = np.bincount(self.codes, weights, len(first)) / weights.sum()
        full = Centered(kernel, shares) if center else clone(kernel)
        full = full.normalized() if normalize else full
        samples = kernel_samples(kernel, self.labels, "y")
        self.embedding = ImplicitEmbedding(full, samples, budget)
        self.nearest = not normalize and geometry != "contrast"
        self.geometry, self.scale = geometry, 1.0

    @property
    def needs_readout(self) -> bool:
        return self.nearest and self.geometry == "unit"

    def fit_readout(self, F: Array, rows: Array, weights: Array) -> None:
        inner = self.embedding.scores(F)
        square = float(weights @ (inner * F).sum(axis=1))
        own = float(weights @ inner[np.arange(len(rows)), self.codes[rows]])
        self.scale = own / square if square > 0 else 1.0

    def against(self, candidates: Array) -> tuple[KernelMatrix, Array]:
        """The output kernel from the training outputs to candidates, and their squared lengths."""
        samples = kernel_samples(self.base, candidates, "candidates")
        lengths = np.zeros(len(candidates))
        if self.nearest:
            lengths = self.embedding.kernel.diagonal(samples, None)
        return self.embedding.matrix.against(samples), lengths

    def scores(self, F: Array, candidates: tuple[KernelMatrix, Array] | None = None) -> Array:
        matrix, lengths = candidates or (None, self.embedding.matrix.diagonal())
        scores = self.embedding.scores(F, matrix)
        return self.scale * scores - 0.5 * lengths if self.nearest else scores

    def predict(self, F: Array) -> Array:
        return self.scores(F)[:, : self.n_trained].argmax(axis=1)

    def direction(self, F: Array, predicted: Any) -> Array:
        return self.embedding.matrix.block(predicted, None)

    def loss_table(self, loss: str, rows: Array) -> Array:
        table = super().loss_table(loss, rows)
        if self.allowed is not None:
            table[self.allowed[rows].toarray() == 0] = np.nan
        return table

    def merit(self, F: Array, rows: Array, weights: Array) -> float:
        """The mean reciprocal rank of the truth, which no setting of the output kernel inflates."""
        scores = self.scores(F)
        own = scores[np.arange(len(rows)), self.codes[rows]][:, None]
        ranks = (scores > own).sum(axis=1) + ((scores == own).sum(axis=1) + 1) / 2
        return float(np.average(1 / ranks, weights=weights))
