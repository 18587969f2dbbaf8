"""What "auto" means in a plain `fit`, and what the names of kernels and methods stand for."""

import warnings
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from anymargin import methods
from anymargin._runtime.points import Views, column_moments
from anymargin._runtime.types import Array, Points
from anymargin.estimators.training import Data
from anymargin.kernels import (
    Function,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
)
from anymargin.kernels.expression import parse_kernel
from anymargin.kernels.views import On
from anymargin.methods import Method

#: Up to this many rows, one factorisation is about as quick as an iterative fit.
RIDGE_ROWS = 2500
#: Beyond this many classes, the pairs are too many to be worth their time.
MOST_PAIRED_CLASSES = 100


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def named_kernel(kernel: Any) -> Kernel | None:
    """A fresh kernel from an object, a callable, a name or an expression; None for "auto"."""
    if isinstance(kernel, Kernel):
        return clone(kernel)
    if callable(kernel):
        return Function(kernel)
    if not isinstance(kernel, str):
        raise ValueError(f"kernel must be a name, a Kernel or a callable, not {kernel!r}.")
    return None if kernel == "auto" else parse_kernel(kernel)


def with_width(kernel: Kernel, gamma: Any) -> Kernel:
    """The kernel with the estimator's `gamma` as its width."""
    if is_auto(gamma):
        return kernel
    widths = {k: v for k, v in kernel.get_params().items() if k.split("__")[-1] == "gamma"}
    open_widths = [name for name, value in widths.items() if is_auto(value)]
    if isinstance(kernel, Polynomial) and kernel.gamma == 1:
        open_widths = ["gamma"]
    if not widths:
        warnings.warn(f"gamma={gamma!r} is not used: {kernel!r} has no width.", stacklevel=2)
    if widths and not open_widths and set(widths.values()) != {gamma}:
        raise ValueError(f"gamma={gamma!r} contradicts kernel={kernel!r}. Give only one width.")
    return kernel.set_params(**dict.fromkeys(open_widths, gamma))


def sequence_recipe(samples: Points, view_kinds: dict[str, str], kernel: Any = None) -> Any:
    """The recommended settings if the table's only view is a sequence, else None."""
    if list(view_kinds.values()) != ["sequence"]:
        return None
    from anymargin.proteins import recipe

    advice = recipe(samples.blocks[next(iter(view_kinds))], kernel)
    return None if kernel is not None and advice.method is None else advice


def table_kernel(given: Kernel | None, views: Views, view_kinds: dict[str, str]) -> Kernel:
    """The sum of one kernel for each view. A given kernel takes over the views that it can read."""
    if given is not None and given.reads == "columns":
        return given
    if given is not None and given.reads == "pairwise":
        raise ValueError("A precomputed kernel takes a matrix of numbers; leave columns=None.")
    reads = {
        name: "objects" if kind == "sequence" else "vectors" for name, kind in view_kinds.items()
    }
    taken = [name for name in reads if given is not None and reads[name] == given.reads]
    if given is not None and not taken:
        raise ValueError(f"{given!r} cannot read any of the views of X, which are {view_kinds}.")
    parts = []
    for name, kind in view_kinds.items():
        if given is not None and name in taken:
            kernel: Kernel = clone(given)
        elif kind == "sequence":
            kernel = sequence_recipe(Views({name: views.blocks[name]}), {name: kind}).kernel
        else:
            kernel = Linear() if kind == "text" else Gaussian()
        parts.append(kernel.on(name))
    return reduce(add, parts)


def weighted_width(kernel: Kernel, samples: Points, weights: Array) -> Kernel:
    """A Gaussian's automatic width, counting each row as often as its weight says."""
    if not (isinstance(kernel, Gaussian) and is_auto(kernel.gamma)) or np.ptp(weights) == 0:
        return kernel
    variance = float(column_moments(samples, weights)[1].sum())
    return Gaussian(1 / variance if variance > 0 else 1.0)


def named_method(method: Any) -> Method:
    """A fresh method from an object or a name."""
    if isinstance(method, Method):
        return clone(method)
    classes = [getattr(methods, name) for name in methods.__all__]
    known = {cls.name: cls for cls in classes if hasattr(cls, "name")}
    if not isinstance(method, str) or method not in known:
        raise ValueError(
            f"method must be 'auto', one of {sorted(known)}, or an object from anymargin.methods, "
            f"not {method!r}."
        )
    return known[method]()


def default_method(data: Data, kernel: Kernel) -> str:
    """Least squares, except for one class or path on data too large to factorise quickly.

    Sequence kernels are nearly diagonal, so all methods agree on them and the cheapest is taken.
    """
    if data.only_sequences:
        return getattr(data.recipe, "method", None) or "mmr"
    if data.kind not in ("classes", "paths") or len(data.weights) <= RIDGE_ROWS:
        return "ridge"
    few = data.options <= MOST_PAIRED_CLASSES
    if not isinstance(kernel.kernel if isinstance(kernel, On) else kernel, Linear):
        return "pairwise" if few and data.kind == "classes" else "rival"
    # On few dense columns, least squares lets a class be masked by those around it.
    text = sp.issparse(data.samples) or list(data.view_kinds.values()) == ["text"]
    return "ridge" if few and text else "rival"


def default_C(linear: bool) -> float:
    """A kernel that can fit anything wants less regularisation than a linear one."""
    return 1.0 if linear else 5.0
