"""Proteins whose alignments another program has made."""

from pathlib import Path

import numpy as np
import pytest

NUMBERS = ["1.1.1.1", "2.7.1.1", "3.4.21.4"]
KNOWN = [(f"P{family}{k}", family) for family in range(3) for k in range(8)]


def hits(queries):
    return "".join(
        "\t".join([query, name, *["0"] * 9, "120"]) + "\n"
        for query, own in queries
        for name, family in KNOWN
        if family == own
    )


@pytest.fixture(autouse=True)
def files(run):
    rng = np.random.default_rng(0)

    def fasta(records):
        return "".join(
            f">{name} {NUMBERS[family % 3]}\n{''.join(rng.choice(list('DEFHIKLMPQRSVWY'), 90))}\n"
            for name, family in records
        )

    new = [("q2", 2), ("q0", 0), ("orphan", 4)]
    Path("known.fa").write_text(fasta(KNOWN))
    Path("new.fa").write_text(fasta(new))
    Path("known.m8").write_text(hits(KNOWN))
    Path("new.m8").write_text(hits(new[::-1]))


def test_the_hits_alone_decide(run):
    run("fit known.fa --hits known.m8 -o ec.amm")
    result = run("predict ec.amm new.fa --hits new.m8 --min-confidence 0.5 --explain")
    assert result.column("prediction") == [NUMBERS[2], NUMBERS[0], ""]
    assert result.column("status") == ["called", "called", "no evidence"]
    assert result.column("evidence")[0].startswith("P2")
    assert run("evaluate ec.amm known.fa --hits known.m8 --json").json["error"] == 0
    assert run("cv known.fa --hits known.m8 --json").json["error"] == 0
    assert "precomputed**6" in run("fit known.fa --hits known.m8 --like ec.amm -o again.amm").out


def test_mistakes_are_named(run):
    run("fit known.fa --hits known.m8 -o ec.amm")
    assert "need --hits" in run("predict ec.amm new.fa", status=2).err
    assert "need --hits" in run("fit known.fa --like ec.amm -o again.amm", status=2).err
    assert "known.m8, line 1" in run("predict ec.amm new.fa --hits known.m8", status=2).err
    assert "precomputed" in run("cv known.fa --hits known.m8 --kernel linear", status=2).err
    assert "input file" in run("fit known.fa --hits known.m8 -o known.m8", status=2).err
    Path("twins.fa").write_text(">q0\nMKVLW\n>q0\nMKVLF\n")
    assert "called 'q0'" in run("predict ec.amm twins.fa --hits new.m8", status=2).err
