import time
import warnings

import numpy as np
import pytest

from anymargin import Classifier, SlowFitWarning, Tuned
from anymargin._runtime import memory
from anymargin.estimators import scale
from anymargin.kernels.function import Function

BUDGET = 8_000_000


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "method", ["mmr", "rival", "ridge", "pairwise", "similarity", "dissimilarity"]
)
def test_exact_fits_keep_to_the_budget(blobs, peak_of, method):
    X, y = blobs(2200)  # Its kernel matrix takes five times the budget.
    model = Classifier(method=method, max_memory=BUDGET, max_iter=2, n_jobs=2)
    model.fit(X[:1100], y[:1100])  # Compiling and importing are not working memory.
    assert peak_of(lambda: model.fit(X, y)) < 1.5 * BUDGET


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", ["mmr", "rival", "ridge"])
def test_low_rank_fits_copy_neither_the_rows_nor_their_features(blobs, peak_of, method):
    X, y = blobs(20_000, 400)
    settings = {"rank": 200, "scale": "variable", "max_iter": 1, "n_jobs": 2}
    model = Classifier(method=method, max_memory=2 * BUDGET, **settings).fit(X[:1100], y[:1100])
    assert X.nbytes == 8 * BUDGET
    assert peak_of(lambda: model.fit(X, y)) < 3 * BUDGET


@pytest.mark.parametrize("method", ["mmr", "ridge"])
def test_predictions_keep_to_the_budget(blobs, peak_of, method):
    X, y = blobs(40_000, 100)
    model = Classifier(method=method, scale="variable", max_memory=BUDGET, n_jobs=2)
    model.fit(X[:600], y[:600]).explain(X[:600])
    assert peak_of(lambda: model.predict(X)) < BUDGET
    assert peak_of(lambda: model.explain(X[:3000])) < 1.5 * BUDGET


def test_the_default_budget_respects_a_container(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("400000000\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", (tmp_path / "none", tmp_path / "limit"))
    assert memory.default_budget.__wrapped__() == 100_000_000


def test_coefficients_that_cannot_fit_are_refused():
    X, y = np.arange(6000.0)[:, None], np.arange(6000) // 2
    with pytest.raises(MemoryError, match="Raise max_memory, or use method="):
        Classifier(method="ridge", max_memory="100MB").fit(X, y)


@pytest.mark.parametrize("wrap", [lambda estimator: estimator, Tuned])
def test_a_fit_of_hours_says_so_before_it_starts(blobs, wrap):
    calls = []

    def slow(x, z):
        calls.append(None)
        until = time.thread_time() + 2e-4
        while time.thread_time() < until:
            pass
        return float(x @ z)

    with warnings.catch_warnings():
        warnings.simplefilter("error", SlowFitWarning)
        with pytest.raises(SlowFitWarning, match=r"100,000 rows .* hours.* rank=2000"):
            wrap(Classifier(kernel=Function(slow, "pairs"))).fit(*blobs(100_000))
    assert len(calls) < 1000


def test_a_short_fit_says_nothing(blobs, monkeypatch):
    model = Classifier(kernel=lambda A, B: (1 + A @ B.T) ** 2, method="ridge")
    with warnings.catch_warnings():
        warnings.simplefilter("error", SlowFitWarning)
        model.fit(*blobs(2000))
        monkeypatch.setattr(scale, "SLOW_SECONDS", 0.0)
        with pytest.raises(SlowFitWarning):
            model.fit(*blobs(2000))
