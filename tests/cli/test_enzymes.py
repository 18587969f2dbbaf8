"""Proteins in, enzyme numbers out."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyopal")

LETTERS = np.array(list("ACDEFGHIKLMNPQRSTVWY"))
NUMBERS = ["1.1.1.1", "2.7.-.-", "3.4.21.n2"]


def relative(family, seed):
    ancestor = np.random.default_rng(family).choice(LETTERS, 90)
    rng = np.random.default_rng([family, seed])
    return "".join(np.where(rng.random(90) < 0.15, rng.choice(LETTERS, 90), ancestor))


@pytest.fixture(autouse=True)
def files(run, monkeypatch, tmp_path):
    monkeypatch.setenv("ANYMARGIN_EXTRAS", "bio")
    monkeypatch.setenv("ANYMARGIN_CACHE", str(tmp_path / "cache"))
    rows = [f"P{f}{s}\t{ec}\t{relative(f, s)}\n" for f, ec in enumerate(NUMBERS) for s in range(8)]
    Path("train.tsv").write_text("Entry\tEC number\tSequence\n" + "".join(rows))
    Path("others.fa").write_text("".join(f">N{s}\n{relative(3, s)}\n" for s in range(8)))
    Path("new.fa").write_text("".join(f">q{f} x\n{relative(f, 99).lower()}*\n" for f in range(4)))


def test_calls_with_evidence(run):
    said = run("fit train.tsv -o ec.amm", "--target", "EC number").err
    assert "alignment" in said and "assumes" in said
    result = run("predict ec.amm new.fa --top 3 --min-confidence 0.6 --explain")
    assert result.column("id") == ["q0", "q1", "q2", "q3"]
    assert result.column("prediction") == [*NUMBERS, ""]
    assert result.column("status")[3] == "no evidence"
    evidence = result.column("evidence")[0]
    assert evidence.startswith("P0")
    assert all(word in evidence for word in ["identity", "E-value", "query cov", "target cov"])


def test_background_is_an_answer(run):
    assert "assumes" not in run("fit train.tsv --background others.fa -o ec.amm").err
    assert run("predict ec.amm new.fa").column("prediction") == [*NUMBERS, "none"]


def test_a_kernel_expression_and_dna_named_by_its_record(run):
    run("fit train.tsv -o ec.amm --kernel", "spectrum(3).normalized()**2")
    assert "spectrum" in run("info ec.amm").out
    Path("dna.fa").write_text(f">fine\n{relative(0, 0)}\n>gene7\n{'ACGT' * 30}\n")
    assert "gene7" in run("predict ec.amm dna.fa", status=2).err
