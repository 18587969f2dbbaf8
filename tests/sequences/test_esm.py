import sys

import numpy as np
import pytest

from anymargin.kernels import ESM
from anymargin.kernels.sequences import embedding
from anymargin.kernels.sequences.embedding import DEFAULT_MODEL, embed, windows


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("torch", reason="needs the extra 'plm'")
    pytest.importorskip("transformers", reason="needs the extra 'plm'")
    try:
        return embedding.load_encoder(DEFAULT_MODEL, "cpu", "float32")
    except ValueError as error:
        pytest.skip(str(error))


def plainly(encoder, sequence):
    """Residue embeddings by the library's documented route."""
    states = encoder.network(**encoder.tokenizer(sequence, return_tensors="pt")).last_hidden_state
    return states[0, 1:-1].detach().numpy()


def test_windows_cover_a_long_protein_evenly(protein):
    giant = protein(35_000)
    assert "".join(windows(giant)) == giant
    assert {len(window) for window in windows(giant)} == {1000}
    assert windows(giant[:1022]) == [giant[:1022]]


def test_embeddings_are_means_over_windows(encoder, protein, monkeypatch):
    monkeypatch.setattr(embedding, "WINDOW", 40)
    X = [protein(20), "M", protein(20), protein(31) + "XXBZ", protein(70)]
    pieces = [[x] for x in X[:-1]] + [[X[-1][:35], X[-1][35:]]]
    expected = [np.vstack([plainly(encoder, p) for p in parts]).mean(axis=0) for parts in pieces]
    np.testing.assert_allclose(embed(X, DEFAULT_MODEL, "cpu", "float32"), expected, atol=1e-4)


def test_padding_changes_nothing(encoder, protein):
    pieces = [protein(30), protein(11)]
    expected = [plainly(encoder, piece).sum(axis=0) for piece in pieces]
    np.testing.assert_allclose(encoder._sums(pieces), expected, atol=1e-3)


def test_the_kernel_is_definite_and_cached(encoder, families, monkeypatch):
    X, kernel = (
        [x[k:40] for x in families[:10:5] for k in (0, 1)],
        ESM(device="cpu", precision="float32"),
    )
    gram = kernel(X)
    np.testing.assert_allclose(gram.diagonal(), 1)
    assert np.linalg.eigvalsh(gram)[0] > 0
    assert (gram - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]
    monkeypatch.setattr(embedding, "load_encoder", None)
    np.testing.assert_allclose(kernel([x.lower() + "*" for x in X], X), gram)


def test_a_folder_serves_as_well_and_a_wrong_one_is_named(encoder, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    with pytest.raises(ValueError, match=r"could not be loaded.*hf download"):
        ESM(folder)(["MKV"])
    encoder.network.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    expected = plainly(encoder, "MKV").mean(axis=0)
    np.testing.assert_allclose(
        embed(["MKV"], str(folder), "cpu", "float32")[0], expected, atol=1e-4
    )


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install 'anymargin\[plm\]'"):
        ESM("some/model")(["MKV"])


def test_whitening_by_homologues_stresses_what_they_share(families, monkeypatch):
    pytest.importorskip("pyopal", reason="needs the extra 'bio'")
    rng, family = np.random.default_rng(0), np.arange(40) // 5
    shared = rng.normal(size=(8, 2))[family]
    vectors = np.hstack([shared, rng.normal(size=(40, 2))])
    monkeypatch.setattr("anymargin.kernels.sequences.esm.embed", lambda *settings: vectors)
    related = (family[:, None] == family) & ~np.eye(40, dtype=bool)
    plain, learnt = (np.log(ESM(whiten=w)(families)[related]).mean() for w in ("all", "homologues"))
    assert learnt > plain + 0.5
