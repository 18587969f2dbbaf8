"""Gaussian kernel entries a second, beside the bare matrix product that they need."""

import numpy as np
from threadpoolctl import threadpool_info

from anymargin.kernels import Gaussian
from anymargin.kernels.gram import KernelMatrix
from benchmarks.harness import seconds, table

ROWS, THREADS = 6000, 2


def _rates(features: int) -> tuple[float, float]:
    X, index = np.random.default_rng(0).normal(size=(ROWS, features)), np.arange(ROWS)
    matrix, weights = KernelMatrix(Gaussian().fit(X), X), np.ones(ROWS)
    single, other, out = X.astype(np.float32), X.astype(np.float32), np.ones((ROWS, ROWS), "f4")
    jobs = (
        lambda: matrix.combine(index, weights, index, np.float32, THREADS),
        lambda: np.matmul(single, other.T, out=out),
    )
    ours, bare = (ROWS**2 / seconds(job, 21) for job in jobs)
    return ours, bare


def tiles() -> None:
    """Ours are also exponentiated and summed with weights, as in a prediction."""
    rows = []
    for features in (16, 64, 256):
        ours, bare = _rates(features)
        rows.append([features, f"{ours / 1e6:.0f}", f"{bare / 1e6:.0f}", f"{ours / bare:.0%}"])
    table(["Features", "Gaussian, million a second", "float32 product", "Share"], rows)
    kinds = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"\nBLAS kernels: {', '.join(map(str, kinds))}")
