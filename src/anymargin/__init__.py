"""Kernel machines that predict any output: classes, taxonomies, label sets, vectors, objects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from anymargin.estimators import (
        Classifier,
        HierarchicalClassifier,
        MultilabelClassifier,
        Regressor,
        SlowFitWarning,
        StructuredPredictor,
        Tuned,
    )
    from anymargin.io.model_file import load, save
    from anymargin.outputs.hierarchy import Hierarchy

__all__ = [
    "Classifier",
    "HierarchicalClassifier",
    "Hierarchy",
    "MultilabelClassifier",
    "Regressor",
    "SlowFitWarning",
    "StructuredPredictor",
    "Tuned",
    "load",
    "save",
]

_HOMES = {"Hierarchy": "outputs.hierarchy", "load": "io.model_file", "save": "io.model_file"}
_SUBMODULES = (
    "baselines",
    "cluster",
    "io",
    "kernels",
    "machines",
    "methods",
    "metrics",
    "plots",
    "program",
    "proteins",
    "report",
    "tables",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `anymargin --help` does not wait for scikit-learn and Numba.
    if name in __all__:
        return getattr(import_module(f"anymargin.{_HOMES.get(name, 'estimators')}"), name)
    if name in _SUBMODULES:
        return import_module(f"anymargin.{name}")
    raise AttributeError(f"module 'anymargin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES, "__version__"])
