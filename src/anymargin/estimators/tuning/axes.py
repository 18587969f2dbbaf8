"""What there is to search, and how a point of the search becomes an estimator's parameters."""

from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin._runtime.types import Matrix
from anymargin.estimators.base import Estimator
from anymargin.estimators.defaults import MOST_PAIRED_CLASSES, default_C, default_method, is_auto
from anymargin.estimators.inputs import numeric_part
from anymargin.estimators.training import Data
from anymargin.kernels import Kernel
from anymargin.kernels.algebra import Scaled, Sum

#: A value for each axis: the position in its list, or for a ladder the power of two.
Point = dict[str, float]

_METHODS = {
    "classes": ["ridge", "pairwise", "rival"],
    "paths": ["ridge", "rival"],
    "sets": ["ridge"],
    "vectors": ["ridge"],
    "objects": ["ridge"],
}


class Axes:
    """The settings of `estimator` that are "auto", and those in `search`.

    Attributes
    ----------
    lists : the values of each axis that is a list.
    ladders : the names of the axes that multiply a default by a power of two, without end.
    given : the lists that came from the user or a recipe.
    """

    def __init__(self, estimator: Estimator, data: Data, search: Any) -> None:
        self.estimator, self.data = estimator, data
        self.lists = {**getattr(data.recipe, "search", {}), **_checked(search or {}, estimator)}
        self.given = list(self.lists)
        self._widths: dict[tuple[Any, ...], dict[str, float]] = {}
        self.ladders: list[str] = []
        if data.recipe is None:
            self._add_automatic()

    def _free(self, name: str) -> bool:
        fixed = any(key == name or key.startswith(f"{name}__") for key in self.lists)
        return is_auto(getattr(self.estimator, name, None)) and not fixed

    def _add_automatic(self) -> None:
        estimator, data = self.estimator, self.data
        kernel = estimator._kernel(data)
        numbers = None if kernel.reads == "pairwise" else numeric_part(data.samples)
        if self._free("method"):
            methods = ["mmr"] if data.only_sequences else _METHODS[data.kind]
            methods = (
                methods if estimator.rank is None and "rank" not in self.lists else methods[:1]
            )
            many = data.kind == "classes" and data.options > MOST_PAIRED_CLASSES
            self.lists["method"] = [m for m in methods if not (many and m == "pairwise")]
        if self._free("kernel") and numbers is not None and len(data.view_kinds) <= 1:
            others = ["linear"] if sp.issparse(numbers) else ["laplacian", "linear"]
            self.lists["kernel"] = ["gaussian", *others[: None if self._free("gamma") else 0]]
        if self._free("scale") and numbers is not None:
            scales = ["none", "item"] if sp.issparse(numbers) else ["variable", "none", "item"]
            scales = scales[: 2 if numbers.shape[1] < 3 else None]
            self.lists["scale"] = [s for s in scales if s != "variable" or not _standard(numbers)]
        self.ladders = [name for name in ("gamma", "C", "depth_weight") if self._free(name)]
        terms = _terms(kernel)
        if len(terms) > 1 and not any(key.startswith("kernel") for key in self.lists):
            self.ladders += [f"view {k}" for k, t in enumerate(terms) if not isinstance(t, Scaled)]
        if self._free("output_gamma"):
            self.ladders.append("output_gamma")

    def start(self) -> Point:
        return dict.fromkeys([*self.lists, *self.ladders], 0)

    def method(self, point: Point) -> str:
        """The name of the method at a point."""
        method = self.estimator.method
        method = self.lists["method"][int(point["method"])] if "method" in point else method
        if is_auto(method):
            return default_method(self.data, self.estimator._kernel(self.data))
        return getattr(method, "name", method)

    def build(self, params: dict[str, Any]) -> Estimator:
        """The estimator with these parameters."""
        return clone(self.estimator).set_params(**clone(params, safe=False))

    def params(self, point: Point) -> dict[str, Any]:
        """The parameters at a point. Ladders that do not apply there are left out."""
        params = {name: values[int(point[name])] for name, values in self.lists.items()}
        if not self.ladders:
            return params
        estimator = self.build(params)
        kernel = estimator._kernel(self.data)
        if "C" in self.ladders:
            params["C"] = default_C(False) * 2.0 ** point["C"]
        if "depth_weight" in self.ladders:
            params["depth_weight"] = (2.0 if self.data.kind == "paths" else 1.0) * 2.0 ** (
                point["depth_weight"] / 2
            )
        if "output_gamma" in self.ladders and (width := self._output_width(estimator)):
            params["output_gamma"] = width * 2.0 ** point["output_gamma"]
        widths = self._automatic_widths(point, estimator, kernel) if "gamma" in self.ladders else {}
        widths = {name: value * 2.0 ** point["gamma"] for name, value in widths.items()}
        views = any(name.startswith("view ") for name in self.ladders)
        if len(widths) == 1 and not views:
            return {**params, "gamma": next(iter(widths.values()))}
        if widths or views:
            params = {k: v for k, v in params.items() if not k.startswith("kernel__")}
            params["kernel"] = _weighted(kernel.set_params(**widths), point)
            if self.data.inputs.table is not None and estimator.columns is None:
                params["columns"] = "auto"
        return params

    def identity(self, point: Point, params: dict[str, Any]) -> tuple[Any, ...]:
        """Equal for points that differ only on ladders that do not apply."""
        in_kernel = isinstance(params.get("kernel"), Kernel)
        return tuple(
            (name, value)
            for name, value in point.items()
            if name in params or name in self.lists or (in_kernel and name != "output_gamma")
        )

    def _automatic_widths(
        self, point: Point, estimator: Estimator, kernel: Kernel
    ) -> dict[str, float]:
        """What each "auto" width in the kernel becomes on this data."""
        key = tuple(point[name] for name in self.lists if name != "method")
        if key not in self._widths:
            names = [
                k for k, v in kernel.get_params().items() if k.endswith("gamma") and is_auto(v)
            ]
            fitted = estimator._space(self.data).kernel if names else None
            found = {name: _fitted_value(fitted, name) for name in names}
            self._widths[key] = {name: value for name, value in found.items() if value}
        return self._widths[key]

    def _output_width(self, estimator: Estimator) -> float | None:
        if ("output",) not in self._widths:
            output = estimator._output(self.data, "plain", lambda: estimator._space(self.data))
            kernel = getattr(output.embedding, "kernel", None)
            while hasattr(kernel, "kernel_"):
                kernel = kernel.kernel_  # type: ignore[union-attr]
            self._widths["output",] = {"gamma": getattr(kernel, "gamma_", 0.0)}
        return self._widths["output",]["gamma"]


def _standard(numbers: Matrix) -> bool:
    """Whether the columns are standardised already."""
    some = numbers if isinstance(numbers, np.ndarray) else np.full(1, np.nan)
    return bool(np.allclose(some.mean(axis=0), 0) and np.allclose(some.std(axis=0), 1, atol=1e-3))


def _checked(search: Any, estimator: Estimator) -> dict[str, list[Any]]:
    if not isinstance(search, Mapping):
        raise ValueError(f"search must map parameter names to lists of values, not {search!r}.")
    for name, values in search.items():
        if name.split("__")[0] not in estimator.get_params(deep=False):
            raise ValueError(f"search names {name!r}, which {type(estimator).__name__} lacks.")
        if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
            raise ValueError(f"search[{name!r}] must be a list of values, not {values!r}.")
    return {name: list(values) for name, values in search.items()}


def _fitted_value(kernel: Any, name: str) -> float | None:
    for step in name.split("__"):
        kernel = getattr(kernel, f"{step}_", None)
    return kernel


def _terms(kernel: Kernel) -> list[Kernel]:
    return _terms(kernel.left) + _terms(kernel.right) if isinstance(kernel, Sum) else [kernel]


def _weighted(kernel: Kernel, point: Point) -> Kernel:
    powers = [point.get(f"view {k}", 0) for k in range(len(_terms(kernel)))]
    return reduce(
        add, (t * 2.0**p if p else t for t, p in zip(_terms(kernel), powers, strict=True))
    )
