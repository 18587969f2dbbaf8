"""Time and memory, from an empty cache and with the extra `bio` alone."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from anymargin.kernels import Spectrum
from benchmarks.proteins.data import REMOTE_TESTS, load, show, source, write_fasta
from benchmarks.proteins.peers import blast_command

ANYMARGIN = [sys.executable, "-c", "from anymargin.cli import main; main()"]
OPTIONS = ["--top", "3", "--min-confidence", "0.9", "--explain"]


def spectrum():
    sequences = load("remote_train").sequences

    def peer():
        vectorizer = CountVectorizer(analyzer="char", ngram_range=(5, 5), lowercase=False)
        counts = vectorizer.fit_transform(sequences)
        return (counts @ counts.T).toarray()

    def ours():
        return Spectrum(5)(sequences)

    rows, grams = [], []
    for name, function in [("CountVectorizer", peer), ("Spectrum", ours)]:
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            gram = function()
            seconds.append(time.perf_counter() - start)
        grams.append(gram)
        rows.append(
            {"Method": name, "First call, s": f"{seconds[0]:.2f}", "Best, s": f"{min(seconds):.2f}"}
        )
    assert np.array_equal(*grams)
    show("The 5-mer Gram matrix of remote_train", rows)


def measure(name, command, folder):
    environment = {**os.environ, "ANYMARGIN_EXTRAS": "bio", "ANYMARGIN_CACHE": str(folder)}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{name} failed.")
    return {
        "Command": name,
        "Wall, s": time.perf_counter() - start,
        "CPU, s": usage.ru_utime + usage.ru_stime,
        "Peak memory, MB": round(usage.ru_maxrss * 1024 / 1e6),
    }


def fit_and_predict(train, sequences, folder):
    queries, model = write_fasta(folder / "queries.fasta", sequences), folder / "ec.amm"
    fit = [*ANYMARGIN, "fit", train, "--target", "EC number", "-o", model]
    predict = [*ANYMARGIN, "predict", model, queries, *OPTIONS, "-o", folder / "calls.csv"]
    return [
        measure(f"fit {train.name}", fit, folder),
        measure(f"predict {len(sequences):,} proteins", predict, folder),
    ]


def commands():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = fit_and_predict(source("remote_train"), load("remote_test").sequences[:500], folder)
        blast = blast_command(folder / "queries.fasta", "remote_train", folder / "hits.tsv")
        show("Commands", [*rows, measure("blastp, two threads, the same proteins", blast, folder)])


def large():
    """The large set, and queries as mixed as a genome's."""
    queries = load(*REMOTE_TESTS, "non_enzymes_test").sequences[:4500]
    with tempfile.TemporaryDirectory() as name:
        train = Path(name, "swissprot.tsv")
        pd.read_csv(source("swissprot_large"), sep="\t").to_csv(train, sep="\t", index=False)
        show("Commands on the large set", fit_and_predict(train, queries, Path(name)))
