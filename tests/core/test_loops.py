"""The compiled products against NumPy and SciPy, on shapes that leave every kind of remainder."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from anymargin._runtime.loops import add_rows
from anymargin._runtime.panels import all_sums
from anymargin._runtime.registers import L1, PRODUCT, SQUARED
from anymargin._runtime.sparse import gram_product, product
from anymargin._runtime.tiles import Table
from anymargin.kernels import Gaussian, Laplacian
from anymargin.kernels.gram import KernelMatrix

PRECISIONS = [(np.float32, 1e-4), (np.float64, 1e-12)]


@pytest.mark.parametrize(("dtype", "tol"), PRECISIONS)
def test_register_loops(dtype, tol):
    rng = np.random.default_rng(0)
    for rows, columns, depth in [(1, 1, 1), (5, 31, 3), (6, 32, 17), (13, 167, 40), (0, 3, 2)]:
        A, B = rng.random((rows, depth), dtype), rng.random((columns, depth), dtype)
        assert_allclose(all_sums(A, B, PRODUCT), A @ B.T, atol=tol)
        assert_allclose(all_sums(A, B, L1), cdist(A, B, "cityblock"), atol=tol)
        assert_allclose(all_sums(A, B, SQUARED), cdist(A, B, "sqeuclidean"), atol=tol)
        matrix, out = rng.random((40, columns + 2), dtype), np.ones(columns + 1)
        picked, weights = rng.integers(40, size=depth), rng.normal(size=depth)
        add_rows(matrix, picked, weights, out[:-1])
        assert_allclose(out, [*(1 + weights @ matrix[picked, :columns]), 1], atol=tol)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
@pytest.mark.parametrize("features", ["+sse2", "+avx"])
def test_register_loops_on_narrower_vectors(features, tmp_path):
    settings = {"CPU_NAME": "generic", "CPU_FEATURES": features, "CACHE_DIR": str(tmp_path)}
    code = f"import runpy; t = runpy.run_path({__file__!r})\n"
    code += "for case in t['PRECISIONS']: t['test_register_loops'](*case)"
    environment = {**os.environ, **{f"NUMBA_{name}": value for name, value in settings.items()}}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(("dtype", "tol"), PRECISIONS)
@pytest.mark.parametrize(
    ("kernel", "metric", "depth", "outlier"),
    [
        (Gaussian(0.1), "sqeuclidean", 5, 0),
        (Gaussian(0.1), "sqeuclidean", 5, 300),
        (Gaussian(0.1), "sqeuclidean", 5, 1e7),
        (Gaussian(0.01), "sqeuclidean", 130, 0),
        (Laplacian(0.1), "cityblock", 7, 0),
    ],
)
def test_fused_tiles_equal_the_definition(kernel, metric, depth, outlier, dtype, tol):
    rng = np.random.default_rng(0)
    X, index = rng.normal(size=(700, depth)), np.arange(700)
    X[:2, 0] += outlier
    K, matrix = np.exp(-kernel.gamma * cdist(X, X, metric)), KernelMatrix(kernel.fit(X), X)
    tol = max(tol, 1e-15 * outlier)
    assert_allclose(matrix.symmetric_block(index, dtype, 2), K, atol=tol)
    assert_allclose(matrix.block(index[:50], index[::3], dtype, 2), K[:50, ::3], atol=tol)
    for width, density in ((1, 1), (7, 1), (150, 0.05), (150, 1)):
        W = sp.random_array((700, width), density=density, random_state=rng).tocsr()
        for columns in (index, index[:3]):
            found = matrix.combine(index, W, columns, dtype, 2)
            assert_allclose(found, K[columns] @ W, atol=10 * tol, rtol=tol)


@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize("width", [1, 23, 70])
def test_sparse_products(rows, width):
    rng = np.random.default_rng(0)
    X = sp.random_array((rows, 2000), density=0.003 if width < 70 else 0.01, random_state=rng)
    W = rng.normal(size=(2000, width)) * (rng.random((2000, width)) < rng.random((2000, 1)) / 2)
    for left in (X.tocsr(), X.tocsc(), X.toarray()):
        for right in (W, np.asfortranarray(W), sp.csr_array(W), sp.csc_array(W)):
            assert_allclose(product(left, right, 2), X @ W, atol=1e-12)
    B = rng.normal(size=(rows, width))
    for dtype, tol in PRECISIONS:
        assert_allclose(gram_product(X.tocsr(), 2)(B, dtype), X @ (X.T @ B), atol=tol)
    with pytest.raises(ValueError, match="2000 columns"):
        product(X.tocsr(), W[:-1], 1)


@pytest.mark.parametrize("unit", [1e-45, 1e-22, 1e22, 1e45])
@pytest.mark.parametrize(("make", "power"), [(Gaussian, 2), (Laplacian, 1)])
def test_single_precision_tiles_do_not_depend_on_the_unit(make, power, unit):
    X = np.random.default_rng(0).normal(size=(70, 3))
    kernel = make(0.3 / unit**power).fit(X * unit)
    found = KernelMatrix(kernel, X * unit).block(None, None, np.float32)
    assert_allclose(found, make(0.3)(X), atol=1e-5)


def test_a_long_sum_in_single_precision_keeps_its_digits():
    size, values = 100_000, np.full((1, 1), 0.1)
    found = Table(values, np.zeros(size)).combine(
        np.arange(size), np.ones(size), np.arange(1), np.float32
    )
    assert_allclose(found, 0.1 * size, rtol=2e-6)
