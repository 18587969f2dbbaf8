"""The rows of a Dask array or data frame, worked on where they lie.

Tasks keep nothing between rounds, and results are added in a fixed order. So whatever a lost
worker held is simply computed again, to the same bits.
"""

from collections.abc import Callable, Iterator
from typing import Any

import dask
import numpy as np

from anymargin._runtime.partitions import Partitioned, Work, add, read_part, unchanged, within
from anymargin._runtime.points import stack
from anymargin._runtime.threads import serial_blas
from anymargin._runtime.types import Array, Matrix


def row_partitions(X: Any) -> list[Any]:
    """One delayed value for each block of whole rows."""
    if hasattr(X, "iloc") or X.ndim == 1:
        return list(X.to_delayed())
    if X.ndim != 2:
        raise ValueError(f"X must be a 2-D Dask array, but has shape {X.shape}.")
    return list((X if X.numblocks[1] == 1 else X.rechunk({1: -1})).to_delayed()[:, 0])


def shared(value: Any) -> Any:
    """A value as one task, so that it travels once to each worker. Dask does not look inside."""
    return dask.delayed(_Box(value), traverse=False)


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


class DaskRows(Partitioned):
    """A Dask array or data frame of numbers."""

    remote = True

    def __init__(self, X: Any) -> None:
        frame = hasattr(X, "iloc")
        if X.ndim != 2:
            raise ValueError(f"X must have rows and columns, but has {X.ndim} dimensions.")
        others = (
            [name for name, kind in X.dtypes.items() if kind.kind not in "biuf"] if frame else []
        )
        if others:
            raise ValueError(
                f"A Dask data frame must hold numbers, but column {others[0]!r} is "
                f"{X.dtypes[others[0]]}. Encode it first, with get_dummies for example."
            )
        self.partitions = row_partitions(X)
        if frame or np.isnan(X.shape).any():
            shapes = dask.compute(*map(dask.delayed(np.shape), self.partitions))
            sizes, width = [shape[0] for shape in shapes], shapes[0][1]
        else:
            sizes, width = X.chunks[0], X.shape[1]
        self.starts = np.cumsum([0, *sizes]).tolist()
        super().__init__((self.starts[-1], width), list(X.columns) if frame else None)

    def _cuts(self, rows: Array) -> Iterator[tuple[Any, int, slice, Array | slice]]:
        """Yield (partition, its first row, the span of `rows` in it, their places there)."""
        for partition, start, stop in zip(
            self.partitions, self.starts, self.starts[1:], strict=False
        ):
            span, local = within(rows, start, stop)
            if span.stop > span.start:
                yield partition, start, span, local

    def parts(self, rows: Array | None = None) -> Iterator[tuple[int, Any]]:
        for partition, start, _, _ in self._cuts(np.arange(len(self)) if rows is None else rows):
            yield start, partition.compute()

    def _gather(self, rows: Array) -> Matrix:
        return self._map(rows, unchanged, unchanged)

    def collect(self, rows: Array, function: Callable[[Matrix], Array]) -> Array:
        if self._remembered(rows) is not None:
            return super().collect(rows, function)
        return self._map(rows, self.scale, function)

    def _map(self, rows: Array, scale: Any, function: Any) -> Matrix:
        job, run = shared((scale, function)), dask.delayed(_run)
        tasks = [run(job, part, _Box((start, local))) for part, start, _, local in self._cuts(rows)]
        return stack(list(dask.compute(*tasks)))

    def summer(self, rows: Array, cut: Callable[[slice], Any]) -> Callable[[Work], Any]:
        if 2 * len(rows) < len(self) and self._remembered(rows) is not None:
            return super().summer(rows, cut)  # A search's small sample.
        cuts = list(self._cuts(rows))
        # Sent once. Unlike scattered data, the scheduler can send these again if a worker is lost.
        extras = dask.persist(
            *(shared((start, local, cut(span))) for _, start, span, local in cuts)
        )

        def total(work: Work) -> Any:
            job, run, plus = shared((self.scale, work)), dask.delayed(_run), dask.delayed(add)
            sums = [run(job, cut[0], extra) for cut, extra in zip(cuts, extras, strict=True)]
            while len(sums) > 1:
                pairs = [sums[k : k + 2] for k in range(0, len(sums), 2)]
                sums = [plus(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
            return sums[0].compute()

        return total


def _run(job: _Box, raw: Any, place: _Box) -> Any:
    (scale, function), (start, local, *extra) = job.value, place.value
    with serial_blas():  # Dask runs as many tasks as there are cores.
        return function(scale(read_part(raw, start, local)), *extra)
