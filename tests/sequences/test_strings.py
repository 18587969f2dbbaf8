"""Each string kernel against its definition, written out."""

import itertools
from collections import Counter

import numpy as np
import pytest

from anymargin.kernels import Gappy, Mismatch, Spectrum, Subsequence


def kmers(text, k):
    return [text[i : i + k] for i in range(len(text) - k + 1)]


def spectrum(*lengths):
    return lambda text, _: Counter(kmer for k in lengths for kmer in kmers(text, k))


def gappy(k, gap):
    return lambda text, _: Counter(
        (window[:k], g, window[-k:]) for g in range(gap + 1) for window in kmers(text, 2 * k + g)
    )


def mismatch(k, m):
    return lambda text, letters: Counter(
        word
        for kmer in kmers(text, k)
        for word in itertools.product(letters, repeat=k)
        if sum(a != b for a, b in zip(word, kmer, strict=True)) <= m
    )


def subsequence(k, decay):
    def features(text, _):
        weights = Counter()
        for places in itertools.combinations(range(len(text)), k):
            weights["".join(text[p] for p in places)] += decay ** (places[-1] - places[0] + 1)
        return weights

    return features


CASES = [
    (Spectrum(1), spectrum(1)),
    (Spectrum(4), spectrum(4)),
    (Spectrum((2, 4)), spectrum(2, 3, 4)),
    (Gappy(), gappy(1, 5)),
    (Gappy(2, 1), gappy(2, 1)),
    (Mismatch(3, 0), mismatch(3, 0)),
    (Mismatch(3, 1), mismatch(3, 1)),
    (Mismatch(3, 2), mismatch(3, 2)),
    (Mismatch(4, 2), mismatch(4, 2)),
    (Subsequence(1, 0.7), subsequence(1, 0.7)),
    (Subsequence(2, 1.0), subsequence(2, 1.0)),
    (Subsequence(4, 0.5), subsequence(4, 0.5)),
]
KERNELS = [Spectrum(3), Gappy(), Mismatch(4, 1), Subsequence(2)]


def gram(features, X, Z, letters):
    left, right = ([features(text, letters) for text in side] for side in (X, Z))
    return np.array([[sum(v * b[key] for key, v in a.items()) for b in right] for a in left])


@pytest.mark.parametrize("letters", ["ab", "ACGT", "\0 é語😀"])
@pytest.mark.parametrize(("kernel", "features"), CASES, ids=[str(k) for k, _ in CASES])
def test_equals_its_definition(kernel, features, letters):
    rng = np.random.default_rng(0)
    X = [
        "".join(letters[k] for k in rng.integers(len(letters), size=n)) for n in [0, 1, 2, 5, 9, 12]
    ]
    X.append(letters)
    expected = gram(features, X, X, letters)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(X[:4], X), expected[:4], atol=1e-12)
    samples = kernel.samples(X)
    np.testing.assert_allclose(kernel.fit(samples).diagonal(samples, None), expected.diagonal())


@pytest.mark.parametrize("k", [1, 3])
def test_many_tiles_by_product_and_by_join(k, protein):
    X = [protein(12) for _ in range(600)]
    np.testing.assert_array_equal(Spectrum(k)(X)[::29], gram(spectrum(k), X[::29], X, None))


def test_mismatch_takes_a_larger_alphabet():
    X = ["ACCA", "CACAC"]
    np.testing.assert_array_equal(Mismatch(3, 1, "ACGT")(X), gram(mismatch(3, 1), X, X, "ACGT"))
    with pytest.raises(ValueError, match="'C', which is not in alphabet"):
        Mismatch(3, 1, "AG")(X)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_proteins_are_tidied(kernel, protein):
    X = [protein(60) for _ in range(3)]
    messy = [x[:30].lower() + "\r\n" + x[30:50] + "--." + x[50:] + "*\n" for x in X]
    np.testing.assert_array_equal(kernel(messy, X), kernel(X))
    np.testing.assert_array_equal(kernel(messy), kernel(X))


def test_text_is_taken_as_it_is():
    assert Spectrum(2)(["A cat"], ["a cat", "A-CAT"]).tolist() == [[3, 0]]


def test_a_very_long_sequence():
    assert Spectrum(5)(["AC" * 17_500, "AC"]).tolist() == [[2 * 17_498**2, 0], [0, 0]]


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (Spectrum(0), ["a"], "k must be an integer of at least 1"),
        (Spectrum((3, 2)), ["a"], "longest k must be an integer of at least 3"),
        (Gappy(gap=-1), ["a"], "gap must be"),
        (Mismatch(30, 5), ["a"], "too many patterns"),
        (Subsequence(2, 1.5), ["a"], "decay must be at most 1"),
        (Subsequence(300, 1.0), ["a" * 700], "overflows"),
        (Spectrum(), ["a", None], "row 1 is not a string"),
        (Spectrum(), "abc", "single string"),
    ],
)
def test_refusals_name_the_cause(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)
