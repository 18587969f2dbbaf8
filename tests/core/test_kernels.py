import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

from anymargin._runtime.loops import decay
from anymargin._runtime.tiles import Hadamard, Table
from anymargin.kernels import Distance, Function, Gaussian, Laplacian, Linear, Polynomial, Tanimoto
from anymargin.kernels.gram import KernelMatrix

rng = np.random.default_rng(0)
X, Z = (rng.normal(size=(n, 6)) * (rng.random((n, 6)) < 0.7) + np.eye(6)[0] for n in (230, 40))


def unit(A):
    return A / np.linalg.norm(A, axis=1, keepdims=True)


def sphere(A, R):
    n = (A**2).sum(axis=1, keepdims=True)
    return np.hstack([2 * R * A, n - R**2]) / (n + R**2)


def inverse(A):
    return A / (A**2).sum(axis=1, keepdims=True)


def rbf(A, B):
    return pairwise.rbf_kernel(A, B, gamma=0.3)


CASES = {
    "linear": (Linear(), lambda A, B: A @ B.T),
    "polynomial": (Polynomial(3, 0.5, 2), lambda A, B: (0.5 * A @ B.T + 2) ** 3),
    "gaussian": (Gaussian(0.3), rbf),
    "laplacian": (Laplacian(0.3), lambda A, B: pairwise.laplacian_kernel(A, B, gamma=0.3)),
    "tanimoto": (Tanimoto(), lambda A, B: A @ B.T / (cdist(A, B, "sqeuclidean") + A @ B.T)),
    "distance": (Distance("chebyshev", 2), lambda A, B: np.exp(-2 * cdist(A, B, "chebyshev"))),
    "callable": (Function(rbf), rbf),
    "algebra": (
        (2.0 * Gaussian(0.3) + 1.0) * Linear() ** 2,
        lambda A, B: (2 * rbf(A, B) + 1) * (A @ B.T) ** 2,
    ),
    "views": (
        Linear().on([0, 1]) + Gaussian(0.3).on(slice(2, 6)),
        lambda A, B: A[:, :2] @ B[:, :2].T + rbf(A[:, 2:], B[:, 2:]),
    ),
    "unit": (Linear().normalized(), lambda A, B: unit(A) @ unit(B).T),
    "inverted": (Linear().inverted(), lambda A, B: inverse(A) @ inverse(B).T),
    "sphere": (Linear().stereographic(2), lambda A, B: sphere(A, 2) @ sphere(B, 2).T),
    "implicit sphere": (
        Gaussian(0.3).stereographic(2),
        lambda A, B: 1 - 8 * (2 - 2 * rbf(A, B)) / 25,
    ),
}


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("name", CASES)
def test_kernel_contract(name, form):
    kernel, reference = CASES[name]
    assert_allclose(kernel(form(X), form(Z)), reference(X, Z), atol=1e-9)
    samples = kernel.samples(form(X))
    matrix, expected = KernelMatrix(kernel.fit(samples), samples), reference(X, X)
    assert_allclose(matrix.diagonal(), expected.diagonal(), atol=1e-9)
    single = matrix.symmetric_block(np.arange(len(X)), np.float32, threads=2)
    assert_allclose(single, expected, atol=2e-5 * abs(expected).max())
    if (features := kernel.features(samples)) is not None:
        assert_allclose(sp.csr_array(features @ features.T).toarray(), expected, atol=1e-9)


@pytest.mark.parametrize("classes", [3, 100, 220])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lazy_products_equal_dense_ones(classes, dtype):
    A, codes = rng.normal(size=(700, 4)), rng.integers(classes, size=700)
    table = np.corrcoef(rng.normal(size=(classes, 9)))
    Q = Hadamard(KernelMatrix(Gaussian(0.3).fit(A), A), Table(table, codes))
    whole, rows, columns = rbf(A, A) * table[codes][:, codes], np.arange(0, 700, 3), np.arange(700)
    assert_allclose(Q.block(rows, columns, dtype, 2), whole[rows], atol=1e-5)
    for weights in (
        A[rows, 0],
        A[rows],
        sp.random_array((len(rows), 40), density=0.05, format="csr"),
    ):
        assert_allclose(
            Q.combine(rows, weights, columns, dtype, 2), whole[rows].T @ weights, atol=1e-4
        )


def test_fast_exponential():
    x = np.linspace(0, 50, 10_001)
    assert_allclose(decay(x.copy(), -1, np.float64), np.exp(-x), rtol=1e-13)
    assert_allclose(decay(x.copy(), -1, np.float32), np.exp(-x), rtol=1e-5)
    assert decay(np.array([1e30, np.inf]), -1, np.float32).tolist() == [0, 0]


def test_normalised_degree_51_does_not_overflow():
    A = 1e8 * X
    lifted = unit(np.hstack([A, np.ones((len(A), 1))]))
    for kernel in (Polynomial(51), (Linear() + 1.0) ** 51, Polynomial(51).on(range(6))):
        assert_allclose(kernel.normalized()(A), (lifted @ lifted.T) ** 51, atol=1e-12)
    with pytest.raises(ValueError, match="normalized"):
        Polynomial(51)(A)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_gaussian_far_from_the_origin(form):
    assert_allclose(Gaussian(0.3)(form(X + 1e9)), rbf(X, X), atol=1e-6)


def test_gaussian_between_far_clusters():
    A = np.vstack([X, X + 1e9])
    assert_allclose(Gaussian(0.3)(A), np.exp(-0.3 * cdist(A, A, "sqeuclidean")), atol=1e-6)


def test_zero_rows_warn_and_stay_zero():
    with pytest.warns(UserWarning, match="row 1"):
        assert Linear().normalized()([[1.0, 1], [0, 0]])[1].tolist() == [0, 0]


def test_views_by_name_and_functions_of_two_samples():
    frame = pd.DataFrame({"a": [1.0, 2], "word": ["ab", "b"]})
    shared = Function(lambda s, t: len(set(s) & set(t)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (Linear().on("a") * shared.on("word"))(frame).tolist() == [[2, 2], [2, 4]]
    with pytest.raises(ValueError, match="no column 'b'"):
        Linear().on("b")(frame)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (Gaussian(-1), "gamma"),
        (-1.0 * Linear(), "weight"),
        (Linear() ** 0.5, "power"),
        (Linear().on([9]), "6 columns"),
    ],
)
def test_bad_parameters(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)
