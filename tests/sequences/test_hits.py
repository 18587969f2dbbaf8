import gzip
import shutil
import subprocess

import numpy as np
import pytest

from anymargin.io.hits import read_hits
from anymargin.kernels import Alignment

PROTEINS = {"sp|P1|A_HUMAN": "W" * 100, "b": "C" * 100, "c": "MKV"}


def line(query, target, bits):
    return "\t".join([query, target, *["0"] * 9, str(bits)]) + "\n"


def test_the_best_hit_of_either_direction_counts(tmp_path):
    path = tmp_path / "hits.m8.gz"
    lines = ["# BLASTP\n", line("P1", "b", 80), line("b", "sp|P1|A_HUMAN", 100), "\n"]
    path.write_bytes(gzip.compress("".join([*lines, line("b", "P1", 30)]).encode()))
    value = (100 * np.log(2) - np.log(100 * 100 / 0.02)) / 0.267 / np.sqrt(1400 * 1200)
    expected = [[1, value, 0], [value, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(read_hits(path, PROTEINS).toarray(), expected)


def test_no_hits_are_all_zero(tmp_path):
    (tmp_path / "hits").write_text("")
    assert read_hits(tmp_path / "hits", {"q": "MKV"}, PROTEINS).toarray().tolist() == [[0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b\tc\t50\n", "line 2: has 3 tab-separated"),
        (line("d", "b", 50), "line 2: 'd' is not among the queries"),
        (line("b", "d", 50), "line 2: 'd' is not among the references"),
        (line("b", "c", "nan"), "line 2: column 12 should be a bit score"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    (tmp_path / "hits").write_text(line("b", "b", 50) + text)
    with pytest.raises(ValueError, match=message):
        read_hits(tmp_path / "hits", PROTEINS)


@pytest.mark.skipif(not shutil.which("blastp"), reason="needs blastp (Debian: ncbi-blast+)")
def test_blast_gives_the_values_of_our_own_alignments(tmp_path, families):
    pytest.importorskip("pyopal", reason="needs the extra 'bio'")
    proteins = {f"p{k}": sequence for k, sequence in enumerate(families[:10])}
    fasta, hits = tmp_path / "in.fasta", tmp_path / "hits.tsv"
    fasta.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in proteins.items()))
    options = ["-outfmt", "7", "-comp_based_stats", "0", "-out", hits]
    subprocess.run(["blastp", "-query", fasta, "-subject", fasta, *options], check=True)
    np.testing.assert_allclose(
        read_hits(hits, proteins).toarray(), Alignment()(families[:10]), atol=0.01
    )
