"""The data of one `fit`, read once, and the problems that settings make of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigvalsh

from anymargin._runtime.checks import check_rows
from anymargin._runtime.points import count, length, take
from anymargin._runtime.types import Array, Points
from anymargin.estimators.inputs import Inputs, Scaler
from anymargin.estimators.parts import loaded
from anymargin.kernels import Kernel
from anymargin.kernels.precomputed import check_square, check_symmetric
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.machine import fitted_values
from anymargin.outputs.objects import distinct_objects
from anymargin.solvers.solution import IndefiniteError


@dataclass(frozen=True)
class Data:
    """The checked arguments of `fit`.

    Attributes
    ----------
    y : the outputs as the estimator has read them.
    kind : the kind of output that they are.
    recipe : the recommended settings for sequences, or None.
    """

    inputs: Inputs
    samples: Points
    y: Any
    kind: str
    weights: Array
    groups: Array | None
    recipe: Any

    @property
    def view_kinds(self) -> dict[str, str]:
        return {} if self.inputs.table is None else self.inputs.table.view_kinds_

    @property
    def options(self) -> int:
        """The number of classes, or of the hierarchy's nodes."""
        return len(self.y[0] if self.kind == "classes" else self.y.hierarchy)

    @property
    def only_sequences(self) -> bool:
        return list(self.view_kinds.values()) == ["sequence"]


@dataclass(frozen=True)
class Space:
    """The scaled training samples and the kernel fitted to them."""

    scaler: Scaler
    samples: Points
    kernel: Kernel


def read_outputs(y: Any, estimator: Any) -> Any:
    """y in memory, known to have one entry for each of some rows."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    check_rows(y, "y")
    y = loaded(y)
    y = y if hasattr(y, "__len__") or sp.issparse(y) else np.asarray(y)
    if getattr(y, "ndim", 1) == 0:
        raise ValueError(f"y must be a list or array with one entry per sample, not {y.item()!r}.")
    return y


def read_groups(groups: Any, size: int) -> Array | None:
    """Group labels as integers."""
    if groups is None:
        return None
    check_rows(groups, "groups")
    if len(groups) != size:
        raise ValueError(f"groups has {len(groups)} entries, but X has {size} rows.")
    return distinct_objects(list(groups))[1]


def check_pairwise(space: Space, method: Method) -> None:
    """Refuse a precomputed matrix that the method cannot take."""
    if space.kernel.reads == "pairwise" and method.needs_definite:
        check_square(space.samples, "kernel")
        check_symmetric(space.samples)


def check_definite(problem: Problem, fit: Fit) -> Fit:
    """For a kernel that is not known to be definite, look at it among the support vectors.

    The gap is a proof only for a definite one. One that is far from it is refused.
    """
    support = fit.support
    if len(support) < 2:
        return fit
    sample = support[np.unique(np.linspace(0, len(support) - 1, 400).astype(np.intp))]
    block = problem.gram.block(sample, sample)
    if np.abs(block - block.T).max() > 1e-4 * np.abs(block).max():
        raise IndefiniteError("it is not even symmetric")
    values = eigvalsh(block)
    if values[0] < -0.1 * values[-1]:
        raise IndefiniteError(
            f"its eigenvalues on support vectors run from {values[0]:.3g} to {values[-1]:.3g}"
        )
    if values[0] < -1e-6 * values[-1] and fit.solution.status == "optimal":
        return replace(fit, solution=replace(fit.solution, status="approximate"))
    return fit


def training_values(problem: Problem, fit: Fit) -> tuple[Array, Array]:
    """The fit's predictions on its own rows, or on as many as are cheap, and which rows."""
    size = len(problem.rows)
    wanted = min(size, max(500, int(1e7 // problem.output.columns)), 20_000)
    rows = np.sort(np.random.default_rng(problem.seed).permutation(size)[:wanted])
    return fitted_values(problem, np.arange(size), fit, rows), rows


def sample_blocks(samples: Points, blocks: list[slice]) -> Iterator[Points]:
    """The samples, cut only if they must be."""
    if len(blocks) == 1:
        yield samples
    else:
        yield from (take(samples, block) for block in blocks)


def check_lengths(samples: Points, y: Any) -> None:
    """Refuse inputs and outputs that do not pair up."""
    size = length(y)
    if count(samples) != size:
        raise ValueError(
            f"X has {count(samples)} rows but y has {size}: inconsistent numbers of samples."
        )
    if size == 0:
        raise ValueError("X has no rows; at least one sample is needed.")
