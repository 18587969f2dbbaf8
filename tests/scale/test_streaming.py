import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from anymargin import Classifier, Regressor, Tuned
from anymargin.io import DataError, stream_parquet

pytest.importorskip("pyarrow")


@pytest.fixture(scope="module")
def stored(blobs, tmp_path_factory):
    """Rows, and a folder with them as an array and as two Parquet files of uneven row groups."""
    X, y = blobs(12_000)
    X, folder = np.round(10 * X), tmp_path_factory.mktemp("rows")
    np.save(folder / "X.npy", X.astype(np.int16))
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(label=y, note="text")
    frame[:5000].to_parquet(folder / "1.parquet", row_group_size=1900)
    frame[5000:][frame.columns[::-1]].to_parquet(folder / "2.parquet", index=True)
    return X, y, folder


@pytest.mark.parametrize(("method", "memory"), [("ridge", "2MB"), ("mmr", "2MB"), ("rival", "9MB")])
def test_files_give_the_model_that_memory_does(stored, method, memory):
    X, y, folder = stored
    model = Classifier(method=method, rank=20, C=0.01, scale="variable", max_memory=memory)
    expected = clone(model).fit(X, y)
    parquet = stream_parquet(folder, "label", drop=["note"])
    for rows, labels in [(np.load(folder / "X.npy", mmap_mode="r"), y), parquet]:
        model.fit(rows, labels)
        np.testing.assert_array_equal(model.support_, expected.support_)
        assert model.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-3)
        assert (model.predict(rows) == expected.predict(X)).mean() > 0.99
    assert model.feature_names_in_.tolist() == list("abcdef")


def test_rows_of_files_come_in_the_order_asked_for(stored):
    X, _, folder = stored
    rows, index = stream_parquet(folder, drop=["note", "label"])[0], np.array([11_999, 3, 5000, 3])
    for wanted in (index, index[1:], slice(1890, 1910)):
        np.testing.assert_array_equal(rows[wanted], X[wanted])


def test_tuning_and_regression_on_parquet(stored):
    X, y, folder = stored
    rows, targets = stream_parquet(folder, ["label", "a"], drop=["note"])
    tuned = Tuned(Regressor(kernel="gaussian", scale="none", gamma=1e-3, rank=20))
    expected = clone(tuned).fit(X[:, 1:], np.column_stack([y, X[:, 0]]))
    assert tuned.fit(rows, targets).best_params_ == expected.best_params_
    assert list(tuned.predict(rows)) == ["label", "a"]
    np.testing.assert_allclose(tuned.predict(rows), expected.predict(X[:, 1:]), atol=1e-6)
    with pytest.raises(ValueError, match="would load X"):
        tuned.set_params(scoring="r2").fit(rows, targets)


def test_bad_files_and_settings(stored, tmp_path):
    X, y, folder = stored
    with pytest.raises(DataError, match=r"column 'note' is .*string"):
        stream_parquet(folder, "label")
    with pytest.raises(DataError, match="no column 'lable'"):
        stream_parquet(folder, "lable")
    with pytest.raises(DataError, match="no Parquet files"):
        stream_parquet(tmp_path)
    with pytest.raises(DataError, match="not readable Parquet"):
        stream_parquet(folder / "X.npy")
    rows, _ = stream_parquet(folder, "label", drop=["note"])
    with pytest.raises(ValueError, match="Set rank"):
        Classifier().fit(rows, y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        Classifier(rank=5).fit(rows, y[1:])
    with pytest.raises(ValueError, match="all of X at once"):
        Classifier(rank=5, coding="mean").fit(rows, y)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    frame.loc[11_003, "b"] = None
    frame.to_parquet(tmp_path / "gap.parquet", row_group_size=1000)
    with pytest.raises(ValueError, match=r"starts at row 11000.*NaN at row 3, column 1 \('b'\)"):
        Classifier(rank=5).fit(stream_parquet(tmp_path)[0], y)
    with pytest.raises(DataError, match="differs from"):
        frame[["a"]].to_parquet(tmp_path / "other.parquet")
        stream_parquet(tmp_path)
