import _thread
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from anymargin import Classifier, Regressor
from anymargin.kernels import Distance, Function, Gaussian, Linear, Precomputed

X, y = load_iris(return_X_y=True)
METHODS = ["mmr", "rival", "ridge", "pairwise"]


@parametrize_with_checks([Classifier(), Classifier(method="mmr", tol=1e-11), Regressor()])
def test_common_checks(estimator, check):
    check(estimator)


def test_pipelines_searches_and_precomputed_folds():
    model = make_pipeline(StandardScaler(), Classifier(method="mmr", kernel=Gaussian(1)))
    search = GridSearchCV(model, {"classifier__kernel__gamma": [1e3, 0.5]}, cv=3).fit(X, y)
    assert search.best_params_ == {"classifier__kernel__gamma": 0.5}
    direct = cross_val_score(Classifier(method="mmr", kernel="gaussian", gamma=0.5), X, y)
    K = Gaussian(0.5)(X)
    for kernel, matrix in (("precomputed", K), (Distance("precomputed", 1.0), -np.log(K))):
        assert_allclose(cross_val_score(Classifier(method="mmr", kernel=kernel), matrix, y), direct)


def test_normalising_a_precomputed_kernel_takes_self_similarities_or_refuses():
    K = X @ X.T
    with pytest.raises(ValueError, match="self-similarity"):
        Classifier(kernel=Precomputed().normalized()).fit(K, y).predict(K)
    model = Classifier(kernel=Precomputed(diagonal_column=True).normalized(), C=1).fit(K, y)
    expected = Classifier(kernel=Linear().normalized(), C=1).fit(X, y).decision_function(X[:9])
    assert_allclose(model.decision_function(np.c_[K[:9], K.diagonal()[:9]]), expected, atol=1e-8)


def test_class_weights_are_sample_weights():
    settings = {"method": "mmr", "C": 0.1, "tol": 1e-9}
    by_class = Classifier(class_weight={1: 3}, **settings).fit(X, y)
    by_row = Classifier(**settings).fit(X, y, np.where(y == 1, 3, 1))
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X))
    assert not np.allclose(
        by_row.decision_function(X), Classifier(**settings).fit(X, y).decision_function(X)
    )


def spoiled(value):
    bad = X.copy()
    bad[7, 2] = value
    return bad


@pytest.mark.parametrize(
    ("settings", "inputs", "labels", "message"),
    [
        ({}, spoiled(np.nan), y, "NaN at row 7, column 2"),
        ({}, sp.csr_array(spoiled(np.inf)), y, "infinity at row 7, column 2"),
        ({}, pd.DataFrame(spoiled(np.nan), columns=list("abcd")), y, r"column 2 \('c'\)"),
        ({}, X, 0 * y, "only one class"),
        ({}, X, y[1:], "150 rows but y has 149"),
        ({}, X, ["a", None, "b"] * 50, "Row 1 of y"),
        ({}, X, ["1", 1, "b"] * 50, "mixes labels"),
        ({"kernel": "precomputed"}, X, y, "must be square"),
        ({"kernel": "precomputed"}, np.triu(X @ X.T), y, "not symmetric"),
        ({"kernel": Gaussian(1), "gamma": 2}, X, y, "contradicts"),
        ({"C": 0}, X, y, "C must be"),
        ({"method": "svm"}, X, y, "method must be"),
        ({"max_memory": "lots"}, X, y, "max_memory"),
    ],
)
def test_bad_input_names_the_cause(settings, inputs, labels, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**settings).fit(inputs, labels)


def test_wrong_columns_at_prediction():
    with pytest.raises(ValueError, match="3 features"):
        Classifier().fit(X, y).predict(X[:, :3])
    with pytest.raises(ValueError, match="need 150 columns"):
        Classifier(kernel="precomputed").fit(X @ X.T, y).predict(X)


@pytest.mark.parametrize("method", METHODS)
def test_indefinite_kernels_point_to_similarity(method):
    noise = np.random.default_rng(0).normal(size=(150, 150))
    for matrix in (noise + noise.T, (noise + noise.T) * (1 - np.eye(150)) + np.eye(150)):
        with pytest.raises(ValueError, match="method='similarity'"):
            Classifier(kernel="precomputed", method=method).fit(matrix, y)


@pytest.mark.parametrize("method", METHODS)
def test_awkward_input_simply_works(method, tmp_path):
    A = np.c_[np.vstack([X, X[:20], [[9, 9, 9, 9]]]), np.ones(171)]
    labels = np.array([*map(str, y), *map(str, y[:20]), "lone"])
    model = Classifier(method=method, gamma=1.0, tol=1e-8)
    expected = model.fit(A, labels).decision_function(A)
    assert model.predict(A[-1:]) == ["lone"]
    np.save(tmp_path / "A.npy", A)
    unsorted = sp.csr_array(
        (A[:, ::-1].ravel(), np.tile(np.arange(4, -1, -1), 171), np.arange(0, 856, 5))
    )
    before = unsorted.indices.copy()
    for form in (A + 1e9, np.load(tmp_path / "A.npy", mmap_mode="r"), unsorted, pd.DataFrame(A)):
        assert_allclose(model.fit(form, labels).decision_function(form), expected, atol=1e-4)
    assert (unsorted.indices == before).all()


def test_progress_only_when_asked(capsys):
    Classifier(method="mmr").fit(X, y)
    assert "%" not in capsys.readouterr().err
    Classifier(method="mmr", verbose=True).fit(X, y)
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert not printed.out


def test_an_interrupt_stops_the_fit_and_leaves_it_unfitted(request):
    # A process started in the background inherits "ignore" as its handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    A, calls, sent = np.random.default_rng(0).normal(size=(4000, 2)), [], threading.Lock()

    def kernel(P, Q):
        calls.append(len(P) * len(Q))
        if sum(calls) > 2e6 and sent.acquire(blocking=False):
            _thread.interrupt_main()
        return P @ Q.T

    model = Classifier(method="ridge", kernel=Function(kernel))
    with pytest.raises(KeyboardInterrupt):
        model.fit(A, A[:, 0] > 0)
    assert sum(calls) < 7e6  # The whole triangle has 8 million entries.
    assert not hasattr(model, "machine_")


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_weighted_width_of_sparse_rows_is_that_of_repeated_rows(offset):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30, 3)) * (rng.random((30, 3)) < 0.6), np.arange(30) % 3
    X[:, 0] += offset
    model = Classifier(kernel="gaussian").fit(sp.csr_array(X), np.arange(30) % 2, weights)
    variance = np.repeat(X, weights, axis=0).var(axis=0).sum()
    assert model.kernel_.gamma_ == pytest.approx(1 / variance, rel=1e-5)
