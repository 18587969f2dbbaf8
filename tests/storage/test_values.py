import datetime as dt
import enum
import uuid
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from anymargin import Hierarchy, load, save
from anymargin._runtime.points import Views, object_array
from anymargin.io.model_file import UnstorableError
from anymargin.kernels import Gaussian
from anymargin.solvers.solution import Solution


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("values") / "model.amm"


def again(value, path):
    save(Views({"value": value}), path)
    return load(path).blocks["value"]


VALUES = [
    *(None, True, 1, 1.0, -0.0, 10**30, "1", "\udc80\x00é", b"\xff", 1 + 2j),
    *(float("nan"), float("-inf"), (), (1, ("a", None)), [[1.5], [float("inf")]], {1}),
    *([("a", 1), ()], [("a", 1.5)], [("a",), ["b"]], []),
    *(frozenset({("a", 2)}), {1: "a", ("b",): 2, None: 3, "ref": 4}, {"ref": 0}),
    *(slice(1, None, 2), range(3, 10**30), Decimal("1.10"), Fraction(1, 3), Path("a/b")),
    *(dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC), dt.time(3), dt.timedelta(2)),
    *(uuid.UUID(int=5), np.str_("a"), np.str_(""), np.int8(-3), np.uint64(2**63), np.bool_(True)),
    *(np.float32(0.1), np.float64("nan"), np.datetime64("2020-01-02"), np.bytes_(b"a")),
    *(np.dtype("<U3"), np.dtype(object), np.float32, pd.NA, pd.NaT, pd.Timestamp("2020-01-02")),
    *(pd.Timedelta("1h"), pd.Interval(0, 1), pd.Int64Dtype(), pd.CategoricalDtype(["b", "a"])),
    *(StratifiedKFold(3, shuffle=True, random_state=1), GroupKFold(2), LeaveOneOut()),
    *(ShuffleSplit(2, test_size=0.3), Solution(1.0, float("nan"), "optimal", 3, "box")),
    Gaussian(0.5).on(slice(2)) ** 2 + 1.0,
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_values_keep_their_type(value, path):
    loaded = again(value, path)
    assert type(loaded) is type(value)
    assert repr(loaded) == repr(value)


ARRAYS = [
    np.arange(6.0).reshape(2, 3),
    np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
    np.arange(20)[::3],
    np.arange(3, dtype=">i4"),
    np.array(2.5),
    np.empty((0, 3)),
    np.array(["a", "bé"]),
    np.array(["a", "bé"], dtype="T"),
    np.array([True, False]),
    np.array(["2020-01-02"], dtype="datetime64[D]"),
    object_array([("a", "b"), ("c", "d")]),
    object_array([{1}, None, "x", np.int64(2), 2.0, [1, 2]]),
    np.array([["a", None], [1, 2.5]], dtype=object),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.dtype))
def test_arrays(array, path):
    loaded = again(array, path)
    assert (loaded.dtype, loaded.shape) == (array.dtype, array.shape)
    assert repr(loaded.tolist()) == repr(array.tolist())
    assert np.isfortran(loaded) == np.isfortran(array)
    assert loaded.flags.writeable and loaded.flags.aligned


@pytest.mark.parametrize("form", [sp.csr_array, sp.csr_matrix, sp.csc_array, sp.coo_array])
def test_sparse(form, path):
    matrix = form(np.array([[0, 1.5, 0], [2, 0, 0]], dtype=np.float32))
    loaded = again(matrix, path)
    assert (type(loaded), loaded.dtype) == (type(matrix), matrix.dtype)
    assert (loaded != matrix).nnz == 0


def test_frames(path):
    frame = pd.DataFrame(
        {
            "x": [1.5, np.nan],
            "text": ["a", None],
            3: pd.Categorical(["b", None], categories=["b", "a"], ordered=True),
            "count": pd.array([1, None], dtype="Int64"),
            "mixed": object_array([("a", 1), {2}]),
            "objects": pd.Series(["a", "b"], dtype=object),
            "when": pd.to_datetime(["2020-01-02", None]),
            "where": pd.to_datetime(["2020-01-02", "2020-07-02"]).tz_localize("Europe/Oslo"),
        }
    )
    for own in (frame, frame.set_index(["text", "x"]), frame.iloc[[1, 1], [0, 0]], frame[[]]):
        pd.testing.assert_frame_equal(again(own, path), own)
    pd.testing.assert_series_equal(again(frame["text"], path), frame["text"])


def test_random_generators_go_on_where_they_were(path):
    for random in (np.random.RandomState(3), np.random.default_rng(3)):
        random.normal()
        assert again(random, path).normal() == random.normal()


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
keys = st.integers() | st.text(max_size=4) | st.tuples(st.integers(), st.none())
nested = st.recursive(
    atoms,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@given(value=nested)
def test_nested_values(value, path):
    assert repr(again(value, path)) == repr(value)


def test_what_is_shared_is_stored_once_and_shared_again(path):
    tree, array = Hierarchy([("a", str(leaf)) for leaf in range(40)]), np.arange(5.0)
    loaded = again([tree, tree, tree.nodes, array, array], path)
    assert loaded[0] == tree
    assert loaded[0] is loaded[1] and loaded[2] is loaded[0].nodes and loaded[3] is loaded[4]
    assert zipfile.ZipFile(path).namelist() == ["model.json", "arrays/0.npy", "manifest.json"]


def test_many_labels_are_compact(path):
    tree = Hierarchy([(f"group {leaf // 100}", f"label {leaf}") for leaf in range(20_000)])
    assert again(tree, path) == tree
    assert path.stat().st_size < 10 * len(tree)


class Mine(Gaussian):
    pass


loop = []
loop.append(loop)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (len, "model.blocks: it holds the function len.*built-in kernel"),
        (Mine(), "a Mine"),
        (DecisionTreeClassifier(), "a DecisionTreeClassifier.*built-in learner"),
        (object_array([object()]), "a object.*Use strings"),
        (enum.IntEnum("Colour", "red").red, "a Colour"),
        (np.ma.masked_array([1.0]), "a MaskedArray"),
        (loop, "contains itself"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_needs_pickle_is_refused_with_the_remedy(value, message, tmp_path):
    with pytest.raises(UnstorableError, match=f"{message}.*pickle"):
        save(Views({"value": value}), tmp_path / "model.amm")
    assert not list(tmp_path.iterdir())
