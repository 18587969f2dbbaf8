"""Real numbers and vectors."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from anymargin._runtime.checks import as_matrix, one_of, positive
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.kernels.radial import Gaussian
from anymargin.outputs.base import Output, least_squares_scale
from anymargin.outputs.embedding import Embedding
from anymargin.outputs.implicit import ImplicitEmbedding

EMBEDDINGS = ("raw", "unit", "homogeneous", "stereographic", "gaussian")


@storable
class Vectors(Output):
    """Targets are centred and scaled to a root-mean-square length of 1, then embedded.

    `readout` is the affine map, intercept last, from the decoded point to the scaled target.
    """

    kind = "vectors"

    def __init__(
        self,
        y: Any,
        weights: Array,
        geometry: str,
        budget: int,
        *,
        lift: str,
        refit: bool | str,
        radius: float,
        gamma: float | str,
        interval: tuple[Any, Any] | None,
    ) -> None:
        one_of(lift, "embedding", ("auto", *EMBEDDINGS))
        one_of(refit, "refit", ("auto", True, False))
        if lift == "auto":
            lift = "raw" if geometry == "plain" else "homogeneous"
        self.lift, self.radius = lift, positive(radius, "radius")
        self.refit = lift in ("unit", "homogeneous") if refit == "auto" else bool(refit)
        self.rescale = lift == "unit" or (lift == "raw" and geometry != "plain")
        self.names = list(y.columns) if hasattr(y, "columns") else None
        y = y if hasattr(y, "ndim") else np.asarray(y)
        self.flat = y.ndim == 1
        table = np.asarray(y)[:, None] if self.flat else y
        self.values = dense(as_matrix(table, "y")).astype(np.float64)
        self.codes = np.arange(len(self.values))
        self.mean = np.average(self.values, axis=0, weights=weights)
        centred = self.values - self.mean
        largest = float(np.abs(centred).max()) or 1.0  # Squares could overflow or vanish.
        squares = np.average(((centred / largest) ** 2).sum(axis=1), weights=weights)
        self.size = largest * float(np.sqrt(squares)) or 1.0
        self.readout = np.eye(len(self.mean) + 1, len(self.mean))
        self.interval = None if interval is None else _bounds(interval, len(self.mean))
        points = self._scaled(self.values)
        if lift == "gaussian":
            self.embedding = ImplicitEmbedding(Gaussian(gamma), points, budget)
        else:
            self.embedding = Embedding(self._lifted(points), unit=lift != "raw")

    def _scaled(self, values: Array) -> Array:
        return (values - self.mean) / self.size

    def _lifted(self, points: Array) -> Array:
        if self.lift == "homogeneous":
            return np.column_stack([points, np.full(len(points), self.radius)])
        if self.lift == "stereographic":
            return np.column_stack([2 * self.radius * points, (points**2).sum(1) - self.radius**2])
        return points

    def _lowered(self, F: Array) -> Array:
        """The inverse of the lift. Where F says nothing, that is the mean."""
        if self.lift == "gaussian":
            return self._mode(F)
        if self.lift in ("raw", "unit"):
            return F
        length = np.linalg.norm(F, axis=1, keepdims=True)
        divisor = F[:, -1:] if self.lift == "homogeneous" else length - F[:, -1:]
        usable = divisor > 1e-6 * length
        return self.radius * np.divide(F[:, :-1], divisor, out=0 * F[:, :-1], where=usable)

    def _mode(self, F: Array) -> Array:
        """A maximum of the score, by mean shift from the best training target in the interval."""
        targets, gamma = self.embedding.outputs, self.embedding.kernel.gamma_
        low, high = (-np.inf, np.inf) if self.interval is None else self._scaled(self.interval)

        def pulls(points: Array) -> Array:
            return F * np.exp(-gamma * cdist(points, targets, "sqeuclidean"))

        starts = np.clip(targets, low, high)
        scores = self.embedding.scores(F, self.embedding.matrix.against(starts))
        points = starts[scores.argmax(axis=1)]
        pull = pulls(points)
        for _ in range(100):
            # With weights of both signs, dividing by their sizes keeps the step uphill.
            total = np.maximum(np.abs(pull).sum(axis=1, keepdims=True), 1e-300)
            step = (pull @ targets - pull.sum(axis=1, keepdims=True) * points) / total
            points, before = np.clip(points + step, low, high), points
            if np.abs(points - before).max() < 1e-5:
                break
            pull = pulls(points)
        return points

    @property
    def needs_readout(self) -> bool:
        return self.refit or self.rescale

    def fit_readout(self, F: Array, rows: Array, weights: Array) -> None:
        points, targets = self._lowered(F), self._scaled(self.values[rows])
        if self.refit:
            root = np.sqrt(weights)[:, None]
            design = np.column_stack([points, np.ones(len(points))])
            self.readout = np.linalg.lstsq(root * design, root * targets, rcond=1e-8)[0]
        else:
            identity = np.eye(len(self.mean) + 1, len(self.mean))
            self.readout = least_squares_scale(targets, points, weights) * identity

    def predict(self, F: Array) -> Array:
        values = self.mean + self.size * (self._lowered(F) @ self.readout[:-1] + self.readout[-1])
        return values if self.interval is None else np.clip(values, *self.interval)

    def spell(self, encoded: Any) -> Any:
        if self.names is not None:
            import pandas as pd

            return pd.DataFrame(encoded, columns=self.names)
        return encoded[:, 0] if self.flat else encoded

    def training(self, rows: Array) -> Array:
        return self.values[rows, 0] if self.flat else self.values[rows]

    def merit(self, F: Array, rows: Array, weights: Array) -> float:
        """R squared, averaged over the targets that vary."""
        errors = np.average((self.predict(F) - self.values[rows]) ** 2, axis=0, weights=weights)
        variance = self.values.var(axis=0)
        return 1 - float(np.mean(errors / np.where(variance > 0, variance, np.inf)))

    def strata(self) -> Array:
        return np.zeros(len(self.codes), np.intp)


def _bounds(interval: Any, width: int) -> Array:
    """The two rows (low, high), with a column for each target."""
    problem = (
        "interval must be (low, high) with low <= high, each a number or one for each of the "
        f"{width} targets, not {interval!r}."
    )
    try:
        low, high = (np.broadcast_to(np.asarray(end, np.float64), width) for end in interval)
    except (TypeError, ValueError) as error:
        raise ValueError(problem) from error
    if not (low <= high).all():
        raise ValueError(problem)
    return np.array([low, high])
