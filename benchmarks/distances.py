"""The similarity and dissimilarity methods against nearest neighbour, from distances alone.

    python -m benchmarks.distances [protein] [optdigits]

"Tuned" settings, and the k of k neighbours, are chosen on the training rows.
"""

import sys
import time
import warnings

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from anymargin import Classifier, Tuned
from anymargin.kernels import Distance
from anymargin.methods import Dissimilarity, Similarity
from benchmarks.datasets import load
from benchmarks.harness import data_folder, stored, table


def protein():
    """Ten folds, twice over."""
    folder = data_folder() / "dissimilarity"
    D = np.loadtxt(folder / "protein-dissimilarity.csv", delimiter=",")
    y = np.loadtxt(folder / "protein-labels.csv", dtype=str, skiprows=1)
    for train, test in RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0).split(
        D, y
    ):
        yield D[np.ix_(train, train)], y[train], D[np.ix_(test, train)], y[test]


def optdigits():
    """The official split, under the city-block distance."""
    data = load("optdigits")
    D, D_test = (cdist(X, data.X, "cityblock") for X in (data.X, data.X_test))
    yield D, data.y, D_test, data.y_test


def models():
    def ours(method):
        return Classifier(kernel=Distance("precomputed"), method=method)

    nearest = KNeighborsClassifier(1, metric="precomputed")
    grid = {"n_neighbors": [1, 3, 5, 9], "weights": ["uniform", "distance"]}
    return {
        "Nearest neighbour": nearest,
        "k neighbours, tuned": GridSearchCV(nearest, grid),
        "Similarity QP": ours("similarity"),
        "Similarity QP, tuned": Tuned(ours("similarity")),
        "Similarity LP": ours(Similarity("lp")),
        "Dissimilarity": ours("dissimilarity"),
        "Dissimilarity, tuned": Tuned(ours("dissimilarity")),
        "Dissimilarity as published": ours(Dissimilarity(form="published")),
    }


def measure(model, splits):
    hits, started = [], time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for D, y, D_test, y_test in splits:
            hits.append(clone(model).fit(D, y).predict(D_test) == y_test)
    return {
        "accuracy": 100 * float(np.concatenate(hits).mean()),
        "seconds": (time.process_time() - started) / len(hits),
        "warnings": sorted({str(warning.message) for warning in caught}),
    }


def main(names):
    columns = []
    for name in names:
        splits = list({"protein": protein, "optdigits": optdigits}[name]())
        columns.append(
            [
                stored(f"distances/{name}/{title}", lambda: measure(model, splits))  # noqa: B023
                for title, model in models().items()
            ]
        )
    cells = [[f"{r['accuracy']:.1f} ({r['seconds']:.1f} s)" for r in column] for column in columns]
    table(["Accuracy, % (CPU time)", *names], list(zip(models(), *cells, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["protein", "optdigits"])
