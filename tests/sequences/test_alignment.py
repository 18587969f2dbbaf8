"""The prefilters, the aligner and the kernels on them, against plain dynamic programming."""

import pickle
import sys
from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp

from anymargin import Classifier, HierarchicalClassifier
from anymargin.kernels import Alignment, Trace
from anymargin.kernels.sequences import blocks, search, traceback
from anymargin.kernels.sequences.diagonals import best_diagonals
from anymargin.kernels.sequences.residues import LETTERS
from anymargin.kernels.sequences.scoring import self_score
from anymargin.kernels.sequences.seeds import seeded_diagonals
from anymargin.kernels.sequences.similarity import repaired
from anymargin.proteins.evidence import align, describe_hits

pyopal = pytest.importorskip("pyopal", reason="needs the extra 'bio'")
MATRIX = pyopal.Aligner("BLOSUM62").scoring_matrix
BLOSUM = {(a, b): int(MATRIX[a, b]) for a in LETTERS for b in LETTERS}


def smith_waterman(x, z, opening=12):
    top, best, up = 0, [0] * (len(z) + 1), [0] * (len(z) + 1)
    for a in x:
        row, left = [0], 0
        for j, b in enumerate(z, 1):
            up[j] = max(up[j] - 1, best[j] - opening)
            left = max(left - 1, row[-1] - opening)
            row.append(max(0, best[j - 1] + BLOSUM[a, b], up[j], left))
        top, best = max(top, *row), row
    return top


def test_diagonals_are_the_best_ungapped_scores(protein, mutate):
    queries = [protein(n) for n in (1, 13, 70)] + ["XBZW"]
    references = [protein(n) for n in range(1, 38)] + [mutate(queries[2]), queries[2]]
    expected = [[min(255, smith_waterman(x, z, 10**6)) for z in references] for x in queries]
    assert best_diagonals(queries, references, 2).tolist() == expected


def test_seeds_find_relatives_whatever_the_company(families):
    found = seeded_diagonals(families, families, 2)
    assert (found <= best_diagonals(families, families, 2)).all()
    assert (found == found.T).all()
    assert (found[np.kron(np.eye(8), np.ones((5, 5))) > 0] > 50).mean() > 0.95
    assert (seeded_diagonals(families[7:9], families[:4:-1], 1) == found[7:9, :4:-1]).all()


def test_self_scores_are_the_diagonal_of_blosum62():
    assert [self_score(a) for a in LETTERS[:-1]] == [BLOSUM[a, a] for a in LETTERS[:-1]]


@pytest.mark.parametrize("prefilter", [None, "diagonals", "seeds"])
def test_alignment_equals_its_definition(families, prefilter):
    X = families[2:8]
    scores = np.array([[smith_waterman(x, z) for z in X] for x in X])
    lengths = np.array([len(x) for x in X])
    chance = np.log(0.041 * np.outer(lengths, lengths) / 0.02) / 0.267
    expected = np.maximum(scores - chance, 0) / np.sqrt(np.outer(*[scores.diagonal() + 300] * 2))
    np.fill_diagonal(expected, 1)
    assert (expected > 0.1).sum() == 18
    np.testing.assert_allclose(Alignment(prefilter)(X), expected)
    np.testing.assert_allclose(Alignment(prefilter)(X[:4], X[2:]), expected[:4, 2:])


def test_a_cascade_finds_what_seeds_miss(protein, families):
    root = protein(150)
    remote = "".join("X" if k % 2 else a for k, a in enumerate(root))
    queries, known = [families[0], remote, families[9]], [*families[1:8], root]
    assert Alignment("seeds")(queries, known)[1, -1] == 0
    cascade = Alignment("cascade")(queries, known)
    assert cascade[1, -1] > 0.3
    np.testing.assert_array_equal(cascade[[0, 2]], Alignment("seeds")(queries, known)[[0, 2]])


@pytest.fixture
def aligned(monkeypatch):
    """How often each pair has gone to the aligner."""
    pairs, original = Counter(), search._smith_waterman

    def spy(aligner, query, database, chosen):
        pairs.update(frozenset([query, database[int(j)]]) for j in chosen)
        return original(aligner, query, database, chosen)

    monkeypatch.setattr(search, "_smith_waterman", spy)
    monkeypatch.setattr(blocks, "_STRIP_RESIDUES", 700)
    return pairs


def test_no_pair_is_aligned_twice(families, aligned, monkeypatch, tmp_path):
    X, kernel, rng = np.array(families, object), Alignment(None), np.random.default_rng(0)
    picks = [[rng.choice(40, rng.integers(1, 30)) for _ in range(2)] for _ in range(8)]
    parts = [kernel(X[rows], X[columns]) for rows, columns in picks]
    whole = kernel(X)
    assert len(aligned) == 40 * 39 // 2
    assert set(aligned.values()) == {1}
    monkeypatch.setenv("ANYMARGIN_CACHE", str(tmp_path / "empty"))
    np.testing.assert_array_equal(kernel(X), whole)
    for part, (rows, columns) in zip(parts, picks, strict=True):
        np.testing.assert_array_equal(part, whole[np.ix_(rows, columns)])


def test_a_damaged_cache_costs_only_time(families, cache, aligned):
    expected = Alignment()(families)
    (cache / "sequences.sqlite").write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="cannot be used.*ANYMARGIN_CACHE"):
        np.testing.assert_array_equal(Alignment()(families), expected)
    np.testing.assert_array_equal(Alignment()(families), expected)
    assert set(aligned.values()) == {2}


@pytest.mark.parametrize("size", [30, 410])
def test_repair_moves_only_the_diagonal_and_barely_enough(size):
    upper = sp.triu(sp.random(size, size, 5 / size, random_state=0), 1)
    gram = sp.csr_array(upper + upper.T + sp.eye(size))
    assert np.linalg.eigvalsh(gram.toarray())[0] < -0.5
    assert -1e-9 < np.linalg.eigvalsh(repaired(gram).toarray())[0] < 0.02
    assert (repaired(gram) - gram).count_nonzero() == size


def test_swapped_domains_are_indefinite_until_repaired(protein):
    first, second = protein(800), protein(800)
    X = [first, second, first + second, second + first]
    raw, fixed = Alignment(None, repair=False)(X), Alignment(None)(X)
    shift = -np.linalg.eigvalsh(raw)[0]
    assert shift > 0.05
    np.testing.assert_allclose(fixed, raw + shift * np.eye(len(X)), atol=1e-9)


@pytest.mark.parametrize("held", [2**24, 300, 1])
def test_traceback_reaches_the_optimal_score(protein, mutate, monkeypatch, held):
    monkeypatch.setattr(traceback, "_CELLS_HELD", held)
    for length in range(1, 90, 4):
        x = protein(length)
        z = protein(3) + mutate(x, 0.6)
        score, pairs = traceback.aligned_pairs(x, z)
        gaps = np.diff(pairs, axis=0) - 1
        assert (gaps >= 0).all()
        total = sum(BLOSUM[x[i], z[j]] for i, j in pairs) - (11 + gaps[gaps > 0]).sum()
        assert score == total == smith_waterman(x, z)


def test_trace_equals_its_definition(families, protein):
    known, new = families[1:12], [families[0], families[13], protein(50)]
    residues = sum(map(len, known))

    def features(x):
        found = [(*traceback.aligned_pairs(x, z), k) for k, z in enumerate(known)]
        best = sorted(found, key=lambda hit: -hit[0])[:3]
        good = [hit for hit in best if 0.041 * len(x) * residues * np.exp(-0.267 * hit[0]) <= 1e-3]
        return {(k, j, x[i]) for _, pairs, k in good for i, j in pairs}

    rows, columns = ([features(x) for x in side] for side in (new + known, known))
    cosines = [[len(a & b) / np.sqrt(max(len(a), 1) * len(b)) for b in columns] for a in rows]
    np.testing.assert_allclose(Trace(hits=3)(new, known), cosines[:3])
    np.testing.assert_allclose(Trace(hits=3)(known), cosines[3:])
    assert max(cosines[0]) > 0.3
    assert max(cosines[2]) == 0


def test_hits_are_described_as_blast_would(protein):
    core = protein(100)
    query = core[:50] + core[54:]
    hit = align(query, "P" * 60 + core + "P" * 40, residues=10**6)
    assert (hit.identity, hit.query_coverage, hit.target_coverage) == (0.96, 1.0, 0.5)
    assert hit.score == self_score(query) - 15
    assert np.log(hit.evalue) == pytest.approx(np.log(0.041 * 96e6) - 0.267 * hit.score)
    assert describe_hits("WWW", ["PPP"]) == [
        "identity 0%, E-value 0.37, query coverage 0%, target coverage 0%"
    ]


@pytest.mark.parametrize("kernel", [Alignment(), Alignment("seeds"), Trace()], ids=str)
def test_untidy_and_odd_proteins_work(kernel, families):
    X = [*families[:3], families[0], "M", "XXXX", families[1] + "BZXUOJ"]
    messy = [f"{x[:9].lower()}\r\n\n{x[9:20]}-.-{x[20:]}*\n" for x in X]
    gram = kernel(messy)
    np.testing.assert_array_equal(gram, kernel(X))
    np.testing.assert_allclose([*gram.diagonal(), gram[0, 3]], 1)
    assert gram[1, 6] > 0.4


def test_a_protein_of_35000_residues(protein, families):
    giant = protein(20_000) + families[0] + protein(15_000)
    gram = Alignment()([giant, *families[:7]])
    assert gram[0, 0] == 1
    assert gram[0, 1:].argmax() == 0
    assert align(giant, families[0]).target_coverage == 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("", "is empty"),
        ("--*", "is empty"),
        ("atggcgtacgttagc", "looks like DNA"),
        ("MK1", "has '1'"),
    ],
)
def test_a_bad_record_is_named(bad, message, families):
    with pytest.raises(ValueError, match=f"row 1 {message}"):
        Alignment()([families[0], bad], families)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopal", None)
    with pytest.raises(ImportError, match=r"pip install 'anymargin\[bio\]'"):
        Alignment()(["MKV"])
    assert describe_hits("MKV", ["MKV"]) == [""]


def test_scores_stay_out_of_a_pickle_and_rebuild(families):
    kernel, rows = Alignment().fit(families), np.arange(40)
    expected = kernel.tile(rows, kernel.queries(families, rows, float), float)
    copy = pickle.loads(pickle.dumps(kernel))
    assert "_gram" not in vars(copy)
    np.testing.assert_array_equal(
        copy.tile(rows, copy.queries(families, rows, float), float), expected
    )


@pytest.mark.parametrize("C", [0.3, 10.0])
@pytest.mark.parametrize("estimator", [Classifier, HierarchicalClassifier])
def test_the_sparse_solver_agrees_with_the_dense_one(families, estimator, C):
    X, kernel = families + families[:3], 2.0 * Alignment() ** 2
    y = [f"{k // 12}/{k // 4}" for k in range(len(X))]
    sparse = estimator(kernel=kernel, method="mmr", C=C, tol=1e-8).fit(X, y)
    held = estimator(kernel="precomputed", method="mmr", C=C, tol=1e-8).fit(kernel(X), y)
    assert "sparse" in sparse.solution_.solver
    assert sparse.solution_.objective == pytest.approx(held.solution_.objective, rel=1e-6)
    expected = held.decision_function(kernel(X))
    np.testing.assert_allclose(sparse.decision_function(X), expected, atol=1e-6)
