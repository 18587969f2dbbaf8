"""Predictions that are made partition by partition, when they are asked for."""

from collections.abc import Callable
from typing import Any

import cloudpickle
import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp

from anymargin._runtime.threads import serial_blas
from anymargin._runtime.types import Array
from anymargin.cluster.rows import row_partitions, shared


def lazily(model: Any, X: Any, function: Callable[[Array], Any]) -> Any:
    """A Dask array of `function(F)`, in the partitions of X."""
    example = _plain(function(np.zeros((1, model.output_.width))))
    job = shared(_Frozen((model, function, example[:0])))
    partitions = row_partitions(X)
    sizes = [np.nan] * len(partitions) if hasattr(X, "iloc") else X.chunks[0]
    return da.concatenate(
        [
            da.from_delayed(
                dask.delayed(_predict)(job, partition), (size, *example.shape[1:]), meta=example[:0]
            )
            for partition, size in zip(partitions, sizes, strict=True)
        ]
    )


class _Frozen:
    """A snapshot, so that a later fit does not change what was promised."""

    def __init__(self, value: Any) -> None:
        self.packed, self.unpacked = cloudpickle.dumps(value), None

    def thaw(self) -> Any:
        self.unpacked = self.unpacked or cloudpickle.loads(self.packed)
        return self.unpacked


def _plain(values: Any) -> Any:
    return values if sp.issparse(values) else np.asarray(values)


def _predict(job: Any, X: Any) -> Any:
    model, function, nothing = job.value.thaw()
    model.n_jobs = 1
    with serial_blas():
        return _plain(model._each(X, function)) if X.shape[0] else nothing
