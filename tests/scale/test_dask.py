import os
import socket
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning

from anymargin import Classifier, HierarchicalClassifier, MultilabelClassifier, Regressor, Tuned
from anymargin.cluster import connect

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with connect(cluster.scheduler_address, timeout=60) as client:
        client.wait_for_workers(2, 60)
        yield client


@pytest.mark.parametrize("method", ["ridge", "mmr"])
def test_the_optimum_is_the_local_one(client, blobs, method):
    X, y = blobs(3000)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    local = Classifier(method=method, rank=20, C=0.01, scale="variable").fit(X, y, weights)
    rows = da.from_array(X, chunks=((1000, 0, 1999, 1), 4))
    model = clone(local).fit(rows, da.from_array(y, chunks=700), da.from_array(weights))
    np.testing.assert_array_equal(model.support_, local.support_)
    assert model.solution_.status == "optimal"
    tolerance = 1e-9 if method == "ridge" else 1e-3
    assert model.solution_.objective == pytest.approx(local.solution_.objective, rel=tolerance)
    assert (model.predict(rows).compute() == local.predict(X)).mean() > 0.99


def test_data_frames(client, blobs):
    X, y = blobs(1200)
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(path=np.array(["a/x", "a/y", "b"])[y])
    parts = dd.from_pandas(frame, npartitions=3)
    rows = parts.drop(columns="path")
    model = HierarchicalClassifier(rank=20, calibrate=True).fit(rows, parts["path"])
    local = clone(model).fit(frame.drop(columns="path"), frame["path"])
    assert model.feature_names_in_.tolist() == list("abcdef")
    new = frame.drop(columns="path")
    np.testing.assert_array_equal(model.predict(rows).compute(), local.predict(new))
    np.testing.assert_allclose(
        model.predict_proba(rows).compute(), local.predict_proba(new), atol=1e-4
    )
    np.testing.assert_array_equal(model.predict_top(rows)[0], local.predict_top(new)[0])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(rows[list("fedcba")]).compute()
    with pytest.raises(ValueError, match="column 'path'"):
        model.fit(parts, y)


def test_rows_stay_on_the_workers(client, blobs, monkeypatch):
    from anymargin.cluster.rows import DaskRows

    gathered, gather = [], DaskRows._gather
    monkeypatch.setattr(DaskRows, "parts", None)
    monkeypatch.setattr(
        DaskRows, "_gather", lambda self, rows: gathered.append(len(rows)) or gather(self, rows)
    )
    parts = [dask.delayed(blobs)(20_000, seed=k) for k in range(3)]
    X = da.concatenate([da.from_delayed(part[0], (20_000, 6), float) for part in parts])
    y = da.concatenate([da.from_delayed(part[1], (20_000,), int) for part in parts])
    model = Classifier(rank=30, calibrate=True).fit(X, y)
    assert 10_000 <= sum(gathered) < 10_500  # The sample that sets the width, and the landmarks.
    assert model.solution_.objective == pytest.approx(
        clone(model).fit(X.compute(), y.compute()).solution_.objective, rel=1e-9
    )


def test_predictions_are_lazy(client, blobs, tmp_path):
    X, y = blobs(200)

    def noted(block, block_id=None):
        (tmp_path / str(block_id[0])).touch()
        return block

    rows = da.from_array(X, chunks=(50, 6)).map_blocks(noted, meta=X[:0])
    model = Classifier().fit(X, y > 0)
    expected, scores = model.decision_function(X), model.decision_function(rows)
    model.fit(X, y == 0)
    assert scores.chunks == ((50,) * 4,)
    assert not list(tmp_path.iterdir())
    np.testing.assert_allclose(scores[50:100].compute(), expected[50:100])
    assert [path.name for path in tmp_path.iterdir()] == ["1"]
    sets = [{"p", "q"} if k else {"r"} for k in y]
    for other in (MultilabelClassifier().fit(X, sets), Regressor().fit(X, X[:, :2])):
        lazy = other.predict(rows)
        assert lazy.shape == other.predict(X).shape
        assert lazy[:50].compute().tolist() == other.predict(X[:50]).tolist()


def test_refusals(client, blobs):
    X, y = blobs(100)
    rows = da.from_array(X, chunks=(50, 6))
    with pytest.raises(ValueError, match="Set rank"):
        Classifier().fit(rows, y)
    with pytest.raises(ValueError, match="'rival' needs one machine"):
        Classifier(method="rival", rank=10).fit(rows, y)
    with pytest.raises(ValueError, match=r"starts at row 50.*NaN at row 7"):
        gap = np.where(np.arange(100)[:, None] == 57, np.nan, X)
        Classifier(rank=10).fit(da.from_array(gap, chunks=(50, 6)), y)


def test_a_search_spreads_its_candidates(cluster, blobs, tmp_path):
    X, y = blobs(300)

    def scoring(model, X, y):
        (tmp_path / str(os.getpid())).touch()
        return model.score(X, y)

    estimator = Classifier(kernel="gaussian", scale="none", method="ridge")
    local = Tuned(estimator).fit(X, y)
    with connect(cluster.scheduler_address, timeout=60) as client:
        spread = clone(local).fit(X, y)
        Tuned(estimator, scoring=scoring, cv=3).fit(X, y)
        workers = set(client.run(os.getpid).values())
        failing = {"gamma": [0.1, -1.0], "C": [1.0]}
        with pytest.warns(FitFailedWarning, match="gamma must be"):
            assert Tuned(estimator, failing).fit(X, y).best_params_["gamma"] == 0.1
    assert {int(path.name) for path in tmp_path.iterdir()} == workers
    assert spread.cv_results_["params"] == local.cv_results_["params"]
    np.testing.assert_allclose(spread.predict_proba(X), local.predict_proba(X), atol=1e-6)


def test_a_search_on_partitions(client, blobs):
    X, y = blobs(2500)
    tuned = Tuned(Classifier(kernel="gaussian", gamma=0.1, scale="none", rank=15), cv=2)
    tuned.fit(da.from_array(X, chunks=(1250, 6)), y)
    local = clone(tuned).fit(X, y)
    assert tuned.best_params_ == local.best_params_
    np.testing.assert_allclose(tuned.predict_proba(X), local.predict_proba(X), atol=1e-3)


def test_losing_a_worker_changes_nothing(client, blobs, tmp_path):
    X, y = blobs(2000)
    reads, died = tmp_path / "reads", tmp_path / "died"

    def fatal(block):
        with reads.open("a") as log:
            log.write(".")
        if reads.stat().st_size > 12 and block[0, 0] == X[0, 0] and not died.exists():
            died.touch()
            os._exit(1)  # The worker ends its own process, some rounds into the solve.
        return block

    rows = da.from_array(X, chunks=(1000, 6))
    calm = Classifier(method="mmr", rank=15, C=0.01).fit(rows, y)
    shaken = clone(calm).fit(rows.map_blocks(fatal, meta=X[:0]), y)
    assert died.exists()
    assert shaken.solution_ == calm.solution_
    np.testing.assert_array_equal(shaken.decision_function(X), calm.decision_function(X))


def test_an_unreachable_scheduler_is_a_quick_error():
    with socket.socket() as held:  # Bound, so that nobody else has the port, but not listening.
        held.bind(("127.0.0.1", 0))
        address, started = f"tcp://127.0.0.1:{held.getsockname()[1]}", time.monotonic()
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answered at {address}"):
            connect(address, timeout=0.5).__enter__()
    assert time.monotonic() - started < 20


@pytest.mark.parametrize("address", ["", "carrier-pigeon://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address(address):
    with pytest.raises(ValueError, match="tcp://HOST:8786"):
        connect(address, timeout=0.5).__enter__()
