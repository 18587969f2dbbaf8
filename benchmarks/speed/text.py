"""Sparse text with a linear kernel, beside LIBLINEAR and napkinXC."""

import statistics
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split

from benchmarks.datasets import Split, load
from benchmarks.harness import in_fresh_process, peak_bytes, stored, table
from benchmarks.speed.gaussian import classifier, hierarchical
from benchmarks.speed.timing import compare, measure

BRANCHING, RARE = (20, 10, 14), 5


def linear_svc(**settings: Any) -> Any:
    from sklearn.svm import LinearSVC

    return LinearSVC(random_state=0, **settings)


class Liblinear:
    """The authors' own package, on its default problem."""

    def __init__(self, C: float) -> None:
        self.C = C

    def fit(self, X: Any, y: Any) -> "Liblinear":
        from liblinear.liblinearutil import train

        self.labels, codes = np.unique(y, return_inverse=True)
        model = train(codes, sp.csr_matrix(X), f"-q -c {self.C}")
        self.labels, shape = self.labels[model.get_labels()], (model.nr_feature, model.nr_class)
        self.weights = np.ctypeslib.as_array(model.w, shape).copy()
        return self

    def predict(self, X: Any) -> Any:
        return self.labels[(X[:, : len(self.weights)] @ self.weights).argmax(axis=1)]


class NapkinXC:
    """A probabilistic label tree over the leaves, on all cores."""

    def __init__(self, C: float) -> None:
        from napkinxc.models import PLT

        self.folder = tempfile.TemporaryDirectory()
        self.model = PLT(self.folder.name, liblinear_c=C, seed=0)

    def fit(self, X: Any, y: Any) -> "NapkinXC":
        self.labels, codes = np.unique(y, return_inverse=True)
        self.model.fit(sp.csr_matrix(X, dtype=np.float32), codes[:, None].tolist())
        return self

    def predict(self, X: Any) -> Any:
        return self.labels[
            np.ravel(self.model.predict(sp.csr_matrix(X, dtype=np.float32), top_k=1))
        ]

    def top(self, row: Any) -> Any:
        return self.model.predict_proba(sp.csr_matrix(row, dtype=np.float32), top_k=5)

    def size(self) -> int:
        return sum(path.stat().st_size for path in Path(self.folder.name).iterdir())


def best_C(key: str, make: Any, data: Split) -> float:
    """C rises fourfold while that gains 0.1 points on a held-out fifth of the training rows."""

    def search() -> float:
        X, new, y, truth = train_test_split(data.X, data.y, test_size=0.2, random_state=0)
        best, C = 0.0, 0.25
        while (score := np.mean(make(C=C).fit(X, y).predict(new) == truth)) > best + 0.001:
            best, C = score, 4 * C
        return C / 4

    return stored(f"speed/{key}", search)


def newsgroups() -> None:
    """20 newsgroups as TF-IDF."""
    data, found = load("20 newsgroups"), {}
    ours = partial(classifier, kernel="linear")
    for name, make in (("LinearSVC", linear_svc), ("LIBLINEAR", Liblinear), ("anymargin", ours)):
        C = best_C(f"newsgroups-{name}", make, data)
        found[f"{name}, C={C:g}"] = measure(partial(make, C=C), data)
    compare("20 newsgroups", found)


def generated_titles(rows: int = 80_000, test_rows: int = 20_000) -> Split:
    """Titles of 4 to 12 words as TF-IDF, in a tree of 3,020 nodes whose leaves follow Zipf's law.

    A word comes from the vocabulary of the title's top node, middle node or leaf, or from that of
    all titles. The nodes' vocabularies overlap, so that no word settles the leaf.
    """
    rng, size, words = np.random.default_rng(0), rows + test_rows, 50_000

    def zipf(count: int, draws: int) -> Any:
        weights = 1 / np.arange(1, count + 1)
        return rng.choice(count, draws, p=weights / weights.sum())

    leaves = int(np.prod(BRANCHING))
    levels = np.unravel_index(rng.permutation(leaves)[zipf(leaves, size)], BRANCHING)
    title = np.repeat(np.arange(size), rng.integers(4, 13, size))
    word, source = zipf(words, len(title)), rng.choice(4, len(title), p=[0.15, 0.2, 0.25, 0.4])
    for depth, own in enumerate((200, 50, 12)):
        node = np.ravel_multi_index(levels[: depth + 1], BRANCHING[: depth + 1])
        vocabulary = rng.integers(100, 10_000, (int(np.prod(BRANCHING[: depth + 1])), own))
        here = source == depth
        word[here] = vocabulary[node[title[here]], zipf(own, here.sum())]
    counts = sp.csr_matrix((np.ones(len(title)), (title, word)), (size, words))
    X = TfidfTransformer().fit(counts[:rows]).transform(counts)
    y = np.array([f"{a}/{b}/{c}" for a, b, c in zip(*levels, strict=True)])
    return Split(X[:rows], y[:rows], X[rows:], y[rows:])


def _serve(make: Any, data: Split) -> list[str]:
    from anymargin import save

    warnings.simplefilter("ignore")
    make().fit(data.X[:3000], data.y[:3000])
    started, used = time.perf_counter(), time.process_time()
    model = make().fit(data.X, data.y)
    fit, used = time.perf_counter() - started, time.process_time() - used
    peak = peak_bytes()
    right = model.predict(data.X_test) == data.y_test
    labels, counts = np.unique(data.y, return_counts=True)
    rare = np.isin(data.y_test, labels[counts <= RARE])
    if isinstance(model, NapkinXC):
        top, size = model.top, model.size()
    else:
        with tempfile.TemporaryDirectory() as folder:
            save(model, Path(folder, "model.amm"))
            top, size = partial(model.predict_top, k=5), Path(folder, "model.amm").stat().st_size
    times = []
    for row in [data.X_test[[k]] for k in range(200)]:
        started = time.perf_counter()
        top(row)
        times.append(time.perf_counter() - started)
    figures = fit, used / fit, peak / 1e6, 100 * right.mean(), 100 * right[rare].mean(), size / 1e6
    return [f"{value:.1f}" for value in figures] + [f"{1e3 * statistics.median(times):.2f}"]


def titles() -> None:
    """80,000 short titles in a large taxonomy."""
    data, ours = generated_titles(), partial(hierarchical, kernel="linear")
    theirs, mine = best_C("titles-napkinxc", NapkinXC, data), best_C("titles-anymargin", ours, data)
    models = {
        f"napkinXC, C={theirs:g}": partial(NapkinXC, C=theirs),
        f"anymargin, C={mine:g}": partial(ours, C=mine),
        "The same, calibrated": partial(ours, C=mine, calibrate=True),
    }
    header = ["Titles", "Fit s", "Threads", "Peak MB", "Right %", "Rare leaves right %", "Model MB"]
    rows = [[name, *in_fresh_process(_serve, make, data)] for name, make in models.items()]
    table([*header, "One row, top 5, ms"], rows)
