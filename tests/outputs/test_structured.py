import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel

import anymargin
from anymargin import StructuredPredictor
from anymargin.kernels import Gaussian, Jaccard, Kendall, Linear, Spectrum
from anymargin.outputs.objects import same_objects

WORDS = ["kernel", "margin", "support", "vector"]
IMAGES = np.random.default_rng(0).random((5, 3, 3))


def shared_letters(a, b):
    return len(set(a) & set(b))


#: An output kernel, four training outputs, and a new one that resembles the first.
CASES = {
    "strings": ("auto", WORDS, "kernels"),
    "sets": ("auto", [{1, 2, 3}, {4}, {5, 6}, set()], {1, 2, 9}),
    "rankings": (
        Kendall(),
        [tuple("abcd"), tuple("dcba"), tuple("cadb"), tuple("bdac")],
        tuple("abdc"),
    ),
    "images": ("auto", list(IMAGES[:4]), IMAGES[0] + 0.01),
    "numbers": ("auto", [0, 10, 20, 30], 1),
    "function of two": (shared_letters, WORDS, "kern"),
    "function of batches": (rbf_kernel, list(IMAGES[:4, 0]), IMAGES[0, 0] + 0.01),
    "dicts": (shared_letters, [{"a": 1, "e": 1}, {"b": [2]}, {"c": 3}, {"d": 4}], {"a": 2}),
    "ragged lists": (shared_letters, [[1, 2], [3], [4, 5, 6], [7]], [1]),
}


@pytest.mark.parametrize("method", ["mmr", "ridge", "rival"])
@pytest.mark.parametrize("case", CASES)
def test_any_output_with_shared_new_and_per_row_candidates(blobs, case, method):
    (X, codes), (kernel, outputs, new) = blobs, CASES[case]
    y = [outputs[code] for code in codes]
    model = StructuredPredictor(kernel, method=method).fit(X, y)
    assert same_objects(model.predict(X), y).all()
    assert model.score(X, y) == 1
    candidates = [*outputs[1:], new]
    assert same_objects(model.predict(X[:2], candidates), [new, outputs[1]]).all()
    scores = model.decision_function(X[:2], candidates)
    by_row = model.decision_function(X[:2], row_candidates=[candidates[2:], candidates[:1]])
    assert np.allclose(by_row[0], scores[0, 2:])
    assert np.allclose(by_row[1], scores[1, :1])


@pytest.mark.parametrize("kernel", [Spectrum((1, 2)), Jaccard(), shared_letters])
@pytest.mark.parametrize("center", [False, True])
def test_scores_equal_the_formula_on_unseen_candidates(blobs, kernel, center):
    X, codes = blobs
    X, codes, words = X[:45], codes[:45], [*WORDS, "kerning", "xyz"]
    K = np.array([[shared_letters(a, b) for b in words] for a in words], float)
    K = K if kernel is shared_letters else kernel(words)
    if center:
        J = np.eye(6) - np.bincount(codes, minlength=6) / 45
        K = J @ K @ J.T
    K /= np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    model = StructuredPredictor(kernel, center=center, method="mmr", gamma=0.2)
    support = model.fit(X, [WORDS[code] for code in codes]).support_
    expected = rbf_kernel(X, X[support], gamma=0.2) * model.dual_coef_ @ K[codes[support]]
    assert np.allclose(model.decision_function(X, words), expected)


@pytest.mark.parametrize("method", ["mmr", "ridge"])
def test_long_vectors_do_not_win_without_normalising(blobs, method):
    X, codes = blobs
    y = np.eye(4)[codes]
    model = StructuredPredictor(Linear(), normalize=False, method=method).fit(X, y)
    assert np.array_equal(model.predict(X, np.vstack([np.full(4, 9), np.eye(4)])), y)


def test_arrays_and_numbers_come_back_as_arrays(blobs):
    X, codes = blobs
    assert np.array_equal(StructuredPredictor().fit(X, IMAGES[codes]).predict(X), IMAGES[codes])
    assert StructuredPredictor().fit(X, codes.tolist()).predict(X).dtype.kind == "i"
    model = StructuredPredictor().fit(X, np.array(["ab", "cd", "ef", "gh"])[codes])
    assert model.predict(X[:1], ["abab", "cd"]).tolist() == ["abab"]


def test_a_frame_comes_back_as_one(blobs):
    X, codes = blobs
    y = pd.DataFrame(IMAGES[codes, 0], columns=list("abc"))
    model = StructuredPredictor().fit(X, y)
    pd.testing.assert_frame_equal(model.predict(X), y)
    assert model.score(X, y) == 1


def test_rival_trains_on_each_rows_candidates(blobs):
    X, codes = blobs
    lists = [[IMAGES[code], IMAGES[4]] for code in codes]
    model = StructuredPredictor(method="rival").fit(X, IMAGES[codes], row_candidates=lists)
    assert np.array_equal(model.predict(X, row_candidates=lists), IMAGES[codes])
    assert np.array_equal(model.candidates_, IMAGES[:4])


def test_top_candidates_are_padded(blobs):
    X, codes = blobs
    model = StructuredPredictor(calibrate=True).fit(X, [WORDS[code] for code in codes])
    labels, p = model.predict_top(X[:2], 2, row_candidates=[["vector", "kernel"], ["margins"]])
    assert labels.tolist() == [["kernel", "vector"], ["margins", None]]
    assert p[0, 0] > p[0, 1]
    assert np.isnan(p[1, 1])


def on_pairs(p, q):
    return np.exp(-0.2 * ((p[0] - q[0]) ** 2).sum() - (p[1] - q[1]) ** 2)


def on_batches(X, Y, Z, U):
    return rbf_kernel(X, Z, gamma=0.2) * np.exp(-(np.subtract.outer(Y, U) ** 2))


@pytest.mark.parametrize("joint", [on_pairs, on_batches])
def test_a_joint_kernel_that_is_a_product_is_mmr(blobs, joint):
    X, codes = blobs
    shared = {"method": "mmr", "C": 1, "tol": 1e-9}
    expected = StructuredPredictor(Gaussian(1), gamma=0.2, **shared).fit(X, codes)
    model = StructuredPredictor(joint_kernel=joint, **shared).fit(X, codes)
    scores = model.decision_function(X[:5], [0.5, 3])
    assert np.allclose(scores, expected.decision_function(X[:5], [0.5, 3]), atol=1e-6)
    assert model.score(X[:5], codes[:5]) == 1


def test_a_joint_kernel_that_is_no_product():
    """The output is the position of the largest entry, at lengths that training never saw."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    model = StructuredPredictor(joint_kernel=lambda p, q: p[0][p[1]] * q[0][q[1]])
    new = rng.normal(size=(10, 6))
    assert np.array_equal(model.fit(X, X.argmax(1)).predict(new, range(6)), new.argmax(1))


@pytest.mark.parametrize("case", ["strings", "sets", "rankings", "images"])
def test_saving(blobs, case, tmp_path):
    (X, codes), (kernel, outputs, new) = blobs, CASES[case]
    model = StructuredPredictor(kernel, center=True).fit(X, [outputs[code] for code in codes])
    anymargin.save(model, tmp_path / "model")
    scores = anymargin.load(tmp_path / "model").decision_function(X, [new])
    assert np.allclose(scores, model.decision_function(X, [new]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidates": []}, "candidates is empty"),
        ({"candidates": "kernel"}, "single string"),
        ({"candidates": ["a", None]}, "Row 1 of candidates is missing"),
        ({"row_candidates": [["a"], []]}, "row 1 is empty"),
        ({"row_candidates": [["a"]]}, "1 lists, but X has 2 rows"),
        ({"row_candidates": ["ab", "cd"]}, "single string"),
        ({"candidates": ["a"], "row_candidates": [["a"], ["b"]]}, "not both"),
    ],
)
def test_bad_candidates(blobs, arguments, message):
    X, codes = blobs
    model = StructuredPredictor().fit(X, [WORDS[code] for code in codes])
    with pytest.raises(ValueError, match=message):
        model.predict(X[:2], **arguments)


def test_bad_outputs():
    with pytest.raises(ValueError, match="Row 1 of y is missing"):
        StructuredPredictor().fit(np.eye(3), ["a", None, "b"])
    with pytest.raises(ValueError, match="arrays of numbers with one shape"):
        StructuredPredictor().fit(np.eye(2), [[1, 2], [3]])
    with pytest.raises(ValueError, match="row numbers"):
        StructuredPredictor(np.eye(2)).fit(np.eye(2), [0, 2])
    with pytest.raises(ValueError, match=r"features|columns"):
        StructuredPredictor().fit(np.eye(2), IMAGES[:2]).predict(np.eye(2), [[1.0, 2.0]])


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sp.csr_array])
def test_jaccard_refuses_rows_of_marks(form):
    with pytest.raises(ValueError, match="use Tanimoto"):
        Jaccard()(form(np.eye(3, dtype=int)))
