"""The interface between outputs and methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix

#: `rivals(rows, F, floor)` gives, for the training rows with predictions F: each row's largest
#: `loss + score(rival) - score(truth)`, and for some rivals above `floor`, the worst included,
#: their positions in `rows`, their losses, and `psi(truth) - psi(rival)` to write and to read.
Rivals = Callable[[Array, Array, Array], tuple[Array, Array, Array, Matrix, Matrix]]


class Output(ABC):
    """The training outputs, their embedding and its decoder.

    A model predicts F, one row of `width` coordinates for each sample. An output is built for one
    of these *geometries*, which the method names:

    - "unit": margins of 1 along each sample's own vector, so vectors should have length 1;
    - "plain": least squares, so F estimates the vector itself;
    - "contrast": margins between outputs, so only differences of scores have meaning;
    - "votes": F holds one score for each class.

    Attributes
    ----------
    codes : for each training row, its row in `embedding`.
    """

    #: "classes", "paths", "sets", "vectors" or "objects".
    kind: ClassVar[str]
    codes: Array
    embedding: Any

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return int(self.embedding.width)

    @property
    def columns(self) -> int:
        """The most values for one sample that scoring holds at once."""
        return self.width

    @property
    def column_names(self) -> list[Any] | None:
        """The columns of y, if it was a DataFrame. An output with a `form` keeps them there."""
        return self.form.columns if hasattr(self, "form") else getattr(self, "names", None)

    def targets(self, rows: Array) -> Matrix:
        """psi of these training rows, in coordinates."""
        return self.embedding.write[self.codes[rows]]

    def duals(self, rows: Array) -> Matrix:
        """Vectors whose product with F is <psi, f>, for these training rows."""
        return self.embedding.read[self.codes[rows]]

    def gram(self, rows: Array, budget: int) -> TiledMatrix:
        """The output kernel between these training rows."""
        return self.embedding.gram(self.codes[rows], budget)

    def embed(self, F: Array) -> Array:
        """The explicit vectors W phi(x) + b."""
        return self.embedding.vector(F)

    @property
    def needs_readout(self) -> bool:
        """Whether decoding needs `fit_readout` first."""
        return False

    def fit_readout(self, F: Array, rows: Array, weights: Array) -> None:  # noqa: B027
        """Fit the decoder's scale to predictions F of these training rows."""

    @property
    def exact(self) -> bool:
        """Whether `rivals` always finds the worst one."""
        return True

    def rivals(self, loss: str) -> Rivals:
        """The generator of competing outputs under this loss."""
        raise ValueError(f"Outputs of kind {self.kind!r} have no rivals to generate.")

    def direction(self, F: Array, predicted: Any) -> Array:
        """For each row, the coordinates' weights in the score of its `predicted` output."""
        return F

    @abstractmethod
    def predict(self, F: Array) -> Any:
        """The best outputs, encoded."""

    @abstractmethod
    def spell(self, encoded: Any) -> Any:
        """Encoded outputs in the form that y had."""

    @abstractmethod
    def training(self, rows: Array) -> Array:
        """The outputs of these training rows, one object each."""

    @abstractmethod
    def merit(self, F: Array, rows: Array, weights: Array) -> float:
        """How good the held-out predictions F of these training rows are; 1 is perfect."""

    def clusters(self, rows: Array) -> Array | None:
        """Sets of these rows whose outputs are nearly orthogonal to the others', if many."""
        codes = self.codes[rows]
        return codes if self.kind in ("classes", "paths") and len(np.unique(codes)) >= 8 else None

    def strata(self) -> Array:
        """An integer for each training row, which folds should spread evenly."""
        return self.codes


def least_squares_scale(targets: Array, fitted: Array, weights: Array) -> float:
    """The factor on `fitted` that comes closest to `targets`."""
    square = float(np.einsum("i,ij,ij->", weights, fitted, fitted))
    return float(np.einsum("i,ij,ij->", weights, targets, fitted)) / square if square > 0 else 1.0
