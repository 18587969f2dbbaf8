"""Enzyme numbers, recipes, and the way from sequences to calls."""

import sys

import numpy as np
import pytest

import anymargin
from anymargin import proteins
from anymargin.estimators.calibration import ChoiceCalibrator
from anymargin.kernels import Spectrum
from anymargin.proteins import recipes
from anymargin.proteins.ec import is_ec_numbers

NUMBERS = ["1.1.1.1", "1.1.1.2", "1.2.3.4", "2.7.1.n1", "2.7.11.1", "3.1.1.3", "3.4.21.4", "none"]


@pytest.mark.parametrize(
    ("number", "path"),
    [("2.7.-.-", ("2", "7")), ("1.1.1.n2", ("1", "1", "1", "n2")), ("none", ("none",))],
)
def test_numbers_and_paths_are_inverse(number, path):
    assert proteins.ec_path(number) == path
    assert proteins.spell_ec(path) == proteins.spell_ec(".".join(path)) == number


def test_ec_numbers_are_told_from_other_dotted_labels():
    assert is_ec_numbers([*NUMBERS, "2.7.-.-"])
    for labels in (["none"], [], ["a.1.1.1"], ["10.0.0.1"], ["1.2.3"], [1.5]):
        assert not is_ec_numbers(labels)


def test_alphabets(families):
    assert proteins.alphabet([x.lower() + "*" for x in families]) == "protein"
    assert proteins.alphabet([f"{x[:10]} {x[10:20]}\n{x[20:30]}" for x in families]) == "protein"
    assert proteins.alphabet(["acgtnacgtacgttt", "GGCAUUAGCAUGC"]) == "dna"
    assert proteins.alphabet(["the cat that sat in the hat is a cat we all like"]) == "text"
    assert proteins.alphabet(["CC(=O)Oc1ccccc1C(=O)O", "CN1CCCC1c1cccnc1"]) == "text"


def test_a_bad_record_is_called_by_its_name(families):
    with pytest.raises(proteins.RecordError, match="Record 'gene7' looks like DNA") as caught:
        proteins.check_proteins([families[0], "ATGGCGTACGTTAGC"], ["p1", "gene7"])
    assert caught.value.row == 1


@pytest.mark.parametrize(
    ("extras", "used", "advised"),
    [
        ((), {"Gappy"}, {"bio", "plm"}),
        (("bio",), {"Alignment"}, {"plm"}),
        (("plm",), {"Gappy", "ESM"}, {"bio"}),
        (("bio", "plm"), {"Alignment", "ESM"}, set()),
    ],
)
def test_the_recipe_follows_the_extras(families, monkeypatch, extras, used, advised):
    monkeypatch.setattr(recipes, "_has", extras.__contains__)
    monkeypatch.setattr(recipes, "load_encoder", lambda *settings: None)
    recipe = proteins.recipe(families)
    parts = {type(part).__name__ for part in recipe.kernel.get_params().values()}
    assert parts & {"Gappy", "Alignment", "ESM"} == used
    assert {extra for extra in ("bio", "plm") if f"anymargin[{extra}]" in recipe.note} == advised


def test_an_extra_that_is_missing_or_switched_off_is_not_used(families, monkeypatch):
    monkeypatch.setenv("ANYMARGIN_EXTRAS", "none")
    assert "kernel gappy" in proteins.recipe(families).note
    monkeypatch.delenv("ANYMARGIN_EXTRAS")
    monkeypatch.setitem(sys.modules, "pyopal", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "kernel gappy" in proteins.recipe(families).note


def test_a_language_model_that_is_too_slow_or_absent_is_left_out(families, monkeypatch):
    def offline(*settings):
        raise ValueError("No connection.")

    monkeypatch.setattr(recipes, "_has", lambda extra: True)
    monkeypatch.setattr(recipes, "best_device", lambda: "cpu")
    monkeypatch.setattr(recipes, "load_encoder", offline)
    assert (
        "alignment(diagonals)**6; the language model is left out. No"
        in proteins.recipe(families).note
    )
    assert (
        "alignment(cascade)**6; the language model is left out, as 9"
        in proteins.recipe(families * 2000).note
    )


def test_a_given_kernel_is_kept(families):
    kernel = Spectrum()
    assert proteins.recipe(families, kernel).kernel is kernel
    assert proteins.recipe(families, kernel).method == "mmr"
    assert proteins.recipe(["some words"], kernel).method is None


@pytest.mark.parametrize("extras", ["none", "bio"])
def test_from_sequences_to_numbers_and_through_a_file(families, monkeypatch, tmp_path, extras):
    if extras == "bio":
        pytest.importorskip("pyopal", reason="needs the extra 'bio'")
    monkeypatch.setenv("ANYMARGIN_EXTRAS", extras)
    new, known = families[::5], [x for k, x in enumerate(families) if k % 5]
    model = anymargin.HierarchicalClassifier(separator=".", calibrate=True)
    model.fit(known, np.repeat(NUMBERS, 4))
    anymargin.save(model, tmp_path / "ec.amm")
    monkeypatch.setenv("ANYMARGIN_CACHE", "off")
    answers = anymargin.load(tmp_path / "ec.amm").answers([*new, "WWWWWWWW"], 1, 0.5, explain=1)
    assert answers.labels[:, 0].tolist() == [*NUMBERS, None]
    assert answers.status.tolist() == ["called"] * 8 + ["no evidence"]
    assert (answers.evidence.rows[:8, 0] // 4).tolist() == list(range(8))


def test_a_motif_in_dna_is_learnt():
    rng = np.random.default_rng(0)
    flanks = ["".join(rng.choice(list("acgt"), 20)) for _ in range(160)]
    y = np.arange(80) % 2
    X = [flanks[k] + ("tataatgcgc" if y[k] else "") + flanks[80 + k] for k in range(80)]
    assert anymargin.Classifier().fit(X[:60], y[:60]).score(X[60:], y[60:]) >= 0.9
    assert set(proteins.recipe(X).search) <= {
        f"kernel__{name}" for name in proteins.recipe(X).kernel.get_params()
    }


def test_strings_serve_as_outputs():
    words = ["banana", "cherry", "apricot"]
    model = anymargin.StructuredPredictor(output_kernel=Spectrum(2).normalized())
    model.fit(np.eye(3).repeat(4, axis=0), np.repeat(words, 4))
    found = model.predict(np.eye(3), candidates=["sherry", "apricots", "bandana"])
    assert list(found) == ["bandana", "sherry", "apricots"]


def test_a_weak_match_vouches_for_siblings_as_much_as_for_its_label():
    rng = np.random.default_rng(0)
    sizes = 10 ** rng.uniform(-12, 0, (2000, 1))
    scores = sizes * np.array([1, 0.25, 0.25, 0.25, *[0] * 36])
    chance = 1 / (1 + 3 * np.exp(-4 - np.log10(sizes[:, 0]) / 2))
    chance = np.maximum(chance, 0.4)
    truth = np.where(rng.random(2000) < chance, 0, rng.integers(1, 4, 2000))
    calibrator = ChoiceCalibrator()
    calibrator.fit(scores, truth[:, None] == np.arange(40), np.ones(2000))
    p, weak = calibrator(scores), sizes[:, 0] < 1e-9
    fair = (sizes[:, 0] > 1e-6) & (sizes[:, 0] < 1e-4)
    assert p[fair, 0].mean() > p[weak, 0].mean() + 0.05
    assert p[weak, :4].sum(axis=1).mean() > 0.9
