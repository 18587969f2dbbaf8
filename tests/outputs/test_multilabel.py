import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from anymargin import MultilabelClassifier, StructuredPredictor
from anymargin.kernels import Linear

#: The fourth label is always on, and the fifth never.
MATRIX = np.array([[1, 0, 0, 1, 0], [1, 1, 0, 1, 0], [0, 0, 1, 1, 0], [0, 1, 0, 1, 0]])
CODINGS = ["centered", "plus_minus", "unit"]


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        lambda Y: Y > 0,
        lambda Y: pd.DataFrame(Y, columns=list("edcba")),
        sp.csr_array,
        sp.csr_matrix,
    ],
)
def test_matrices_come_back_as_they_were(blobs, convert):
    X, codes = blobs
    y = convert(MATRIX[codes])
    model = MultilabelClassifier().fit(X, y)
    predicted = model.predict(X)
    assert type(predicted) is type(y)
    assert (predicted != y).sum().sum() == 0
    assert model.score(X, y) == 1


@pytest.mark.parametrize("convert", [set, frozenset, list, tuple, np.array])
def test_collections_of_names(blobs, convert):
    X, codes = blobs
    names = [["a", "b"], ["a", "c"], ["01", "1"], ["b", "a/c"]]
    y = [convert(names[code]) for code in codes]
    model = MultilabelClassifier().fit(X, y)
    assert model.predict(X).tolist() == [set(row) for row in y]
    assert model.score(X, y) == 1


@pytest.mark.parametrize("method", ["mmr", "ridge", "rival"])
@pytest.mark.parametrize("coding", CODINGS[:2])
@pytest.mark.parametrize("decoder", ["threshold", "known"])
def test_empty_sets(blobs, method, coding, decoder):
    X, codes = blobs
    y = [[set(), {1}, {1, "1"}, {2}][code] for code in codes]
    model = MultilabelClassifier(method=method, coding=coding, decoder=decoder).fit(X, y)
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("method", ["mmr", "ridge"])
@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("calibrate", [False, True])
def test_constant_labels_stay_so_far_from_the_data(blobs, method, coding, calibrate):
    X, codes = blobs
    new = 30 * np.random.default_rng(0).normal(size=(200, 4))
    model = MultilabelClassifier(kernel="linear", method=method, coding=coding, calibrate=calibrate)
    predicted = model.fit(X, MATRIX[codes]).predict(new)
    assert predicted[:, 3].all()
    assert not predicted[:, 4].any()
    predicted = model.fit(X, MATRIX[codes][:, [0, 1, 2, 4]]).predict(new)
    assert predicted.any(axis=1).all()
    assert not predicted[:, 3].any()


def test_only_the_threshold_gives_sets_never_seen():
    X = np.array([[1.0, 0], [0, 1], [0, 0]] * 5)
    model = MultilabelClassifier(kernel=Linear() + 1.0, C=100)
    assert model.fit(X, X).predict([[1, 1]]).tolist() == [[1, 1]]
    assert model.set_params(decoder="known").fit(X, X).predict([[1, 1]]).sum() == 1


@pytest.mark.parametrize("coding", CODINGS)
def test_an_explicit_coding_and_its_kernel_give_one_model(blobs, coding):
    X, codes = blobs
    Y, shared = MATRIX[codes], {"method": "mmr", "tol": 1e-9, "gamma": 0.5}
    explicit = MultilabelClassifier(coding=coding, **shared).fit(X, Y)
    implicit = StructuredPredictor(Linear(), center=coding == "centered", **shared)
    implicit.fit(X, 2 * Y - 1 if coding == "plus_minus" else Y)
    a, b = explicit.predict_embedding(X + 1), implicit.predict_embedding(X + 1)
    assert np.allclose(a @ a.T, b @ b.T, atol=1e-6)


def test_the_centred_margin_has_the_least_squares_scale(blobs):
    X, codes = blobs
    Y = MATRIX[codes]
    model = MultilabelClassifier(method="mmr").fit(X, Y)
    f = model.predict_embedding(X)
    scale = np.linalg.lstsq(f.reshape(-1, 1), (Y - Y.mean(0)).ravel())[0]
    assert np.allclose(model.decision_function(X), Y.mean(0) + scale * f - 0.5)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([[0, 1], [2, 0]]), "2 at row 1, column 0"),
        (np.array([[0, 1], [1, np.nan]]), "nan at row 1, column 1"),
        ([[0, 1], [2]], "Row 0 .* could be read as either"),
        ([{"a"}, None], "Row 1"),
        ([{"a"}, {""}], "Row 1 .* empty or missing"),
        ([{"a"}, "ab"], "Row 1"),
        ([set(), set()], "no labels"),
    ],
)
def test_bad_label_sets(y, message):
    with pytest.raises(ValueError, match=message):
        MultilabelClassifier().fit(np.eye(2), y)
