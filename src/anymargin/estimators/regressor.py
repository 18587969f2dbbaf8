"""A number or a vector for each sample."""

from collections.abc import Callable
from typing import Any

from sklearn.base import RegressorMixin

from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.estimators.base import Estimator
from anymargin.estimators.training import Data, Space
from anymargin.outputs.base import Output
from anymargin.outputs.vectors import Vectors


@storable
class Regressor(RegressorMixin, Estimator):
    """Predicts a number or a vector for each sample. Targets are centred and scaled first.

    Parameters
    ----------
    embedding : {"auto", "raw", "unit", "homogeneous", "stereographic", "gaussian"}
        The target's vector: itself, made unit, lifted by one coordinate and made unit, projected
        onto a sphere, or in a Gaussian output kernel. "auto" is "raw" for `method="ridge"`, else
        "homogeneous". "homogeneous" and "gaussian" cannot extrapolate.
    refit : bool, default="auto"
        Fit an affine map from the decoded point to the target; "auto" does for "unit" and
        "homogeneous". Without it, "raw" and "unit" margins get the least-squares scale.
    radius : float
        The lifts' scale, relative to the targets' root-mean-square length.
    output_gamma : float, default="auto"
        The Gaussian output kernel's width, on the scaled targets.
    interval : (low, high), optional
        Predictions stay inside it, and the Gaussian decoder searches only there.
    {shared}

    Attributes
    ----------
    {fitted}
    """

    embedding: str
    refit: bool | str
    radius: float
    output_gamma: float | str
    interval: Any

    def __init__(
        self,
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        method: Any = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        embedding: str = "auto",
        refit: bool | str = "auto",
        radius: float = 3.0,
        output_gamma: float | str = "auto",
        interval: tuple[Any, Any] | None = None,
        columns: Any = None,
        rank: int | None = None,
        calibrate: bool = False,
        tol: float | None = None,
        max_iter: int = 1000,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        return y, "vectors", weights

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        return Vectors(
            data.y,
            data.weights,
            geometry,
            self._resources().memory,
            lift=self.embedding,
            refit=self.refit,
            radius=self.radius,
            gamma=self.output_gamma,
            interval=self.interval,
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, averaged over the targets."""
        return super().score(X, self._in_order(y), sample_weight)
