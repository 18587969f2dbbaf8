"""X that is read a part at a time: memory-mapped, in files or on a cluster."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from anymargin._runtime.memory import parse_budget
from anymargin._runtime.partitions import ArrayRows, Partitioned, is_dask
from anymargin._runtime.types import Array, Points
from anymargin.kernels.base import Kernel
from anymargin.methods.base import Problem

#: With `rank`, an array of more rows is read in parts, and this many set its scale and width.
SAMPLE_ROWS, SAMPLE_BYTES = 10_000, 4_000_000


def in_parts(X: Any, estimator: Any, kernel: Kernel | None) -> Any:
    """X as rows to be read in parts if it is not to be loaded, and otherwise X itself."""
    mapped = isinstance(X, np.memmap) and X.ndim == 2 and X.dtype.kind in "biuf" and X.size > 0
    numeric = estimator.columns is None and (kernel is None or kernel.reads == "vectors")
    if not (is_dask(X) or isinstance(X, Partitioned)):
        streamed = mapped and numeric and estimator.rank is not None
        return ArrayRows(X, parse_budget(estimator.max_memory)) if streamed else X
    if estimator.rank is None:
        raise ValueError(
            "An exact fit needs X in memory. Set rank, such as rank=2000, to fit it in parts where "
            "it is, or load it first."
        )
    if not numeric:
        raise ValueError(
            "X is read in parts, which needs columns=None and a kernel on rows of numbers. Load "
            "it first, or encode its columns as numbers."
        )
    if isinstance(X, Partitioned):
        return X
    from anymargin.cluster.rows import DaskRows

    return DaskRows(X)


def pieces(X: Any) -> Iterator[Any]:
    """X, or its parts if it is not in memory."""
    if is_dask(X):
        from anymargin.cluster.rows import row_partitions

        yield from (part for p in row_partitions(X) if (part := p.compute()).shape[0])
    elif isinstance(X, Partitioned):
        yield from (part for _, part in X.parts())
    elif isinstance(X, np.memmap) and X.ndim == 2 and X.dtype.kind in "biu" and X.size:
        yield from (part for _, part in ArrayRows(X, 10**8).parts())  # Floats need no copy.
    else:
        yield X


def loaded(values: Any) -> Any:
    """y, weights or groups in memory. They are one column, and are read once."""
    return values.compute() if is_dask(values) else values


def streamed(samples: Points, estimator: Any, kernel: Kernel) -> Partitioned | None:
    """The samples in parts, if the fit is of low rank and has no need to copy them."""
    if isinstance(samples, Partitioned):
        return samples
    numbers = isinstance(samples, np.ndarray) and samples.ndim == 2 and samples.dtype.kind == "f"
    large = numbers and len(samples) > SAMPLE_ROWS and kernel.reads == "vectors"
    if estimator.rank is None or not large:
        return None
    return ArrayRows(samples, parse_budget(estimator.max_memory))


def sample_of(rows: Partitioned, weights: Array) -> tuple[Points, Array]:
    """The rows that stand for all in setting scales and widths, and their weights.

    The draw depends on the shape of X alone, so it is the same however X is partitioned.
    """
    size = int(np.clip(SAMPLE_BYTES // (8 * rows.shape[1]), 500, SAMPLE_ROWS))
    counted = np.flatnonzero(weights)
    if len(counted) > size:
        counted = np.sort(np.random.default_rng(0).choice(counted, size, replace=False))
    return rows[counted], weights[counted]


def is_linear(problem: Problem) -> bool:
    """Whether the kernel has explicit features, which a problem in parts does not hold."""
    if isinstance(problem.samples, Partitioned):
        return problem.kernel.features(np.ones((1, problem.samples.shape[1]))) is not None
    return problem.features is not None
