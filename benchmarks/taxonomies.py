"""The hierarchical tables of Szedmak et al. (2006): WIPO-alpha, section D, and Reuters' CCAT."""

import gzip
import json
import time
import warnings
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from anymargin import HierarchicalClassifier, Hierarchy, metrics
from anymargin.baselines import HM3, HRLS, HSVM, FlatSVM, NearestNeighbor
from anymargin.kernels import Linear
from benchmarks.datasets import Split, load
from benchmarks.harness import data_folder, stored, table

LINEAR = Linear().normalized()
CUBIC = (LINEAR + 1.0) ** 3 * 0.125
# For each model: its class, fixed settings, and the published 0/1 loss, symmetric difference,
# precision, recall and F1 on WIPO-alpha and on Reuters.
MODELS: dict[str, tuple[Any, dict[str, Any], str, str]] = {
    "Flat SVM": (FlatSVM, {}, "87.2 1.84 93.1 58.2 71.6", "32.9 0.61 94.6 58.4 72.2"),
    "H-SVM": (HSVM, {}, "76.2 1.74 90.3 63.3 74.4", "29.8 0.57 92.3 63.4 75.1"),
    "H-RLS": (HRLS, {}, "72.1 1.69 88.5 66.4 75.9", "28.1 0.55 91.5 65.4 76.3"),
    "H-M3": (HM3, {}, "70.9 1.67 90.3 65.3 75.8", "27.1 0.58 91.0 64.1 75.2"),
    "H-M3, subtree loss": (
        HM3,
        {"loss": "subtree"},
        "65.0 1.73 84.1 70.6 76.7",
        "27.9 0.59 85.4 68.3 75.9",
    ),
    "MMR linear": (
        HierarchicalClassifier,
        {"method": "mmr"},
        "47.1 1.77 77.8 77.8 77.8",
        "27.8 0.71 82.7 60.4 69.8",
    ),
    "MMR cubic": (
        HierarchicalClassifier,
        {"method": "mmr", "kernel": CUBIC},
        "",
        "26.4 0.70 85.2 59.1 69.8",
    ),
    "Nearest neighbour": (NearestNeighbor, {}, "", ""),
    "Ridge linear": (HierarchicalClassifier, {"method": "ridge"}, "", ""),
    "Ridge cubic": (HierarchicalClassifier, {"method": "ridge", "kernel": CUBIC}, "", ""),
}
SUBSTITUTES = {
    "WIPO-D": "The published patents and tree, but 100 LSA features in place of the words.",
    "RCV1-CCAT": "Not the published 2,500 / 5,000 documents: those of a small sample that have a "
    "topic below CCAT, split 2 : 1.",
}
# MMR's solver, linear and cubic, in Matlab on a 3.5 GHz Pentium.
PUBLISHED_SECONDS = {"WIPO-D": "1.9 s and 1.2 s", "RCV1-CCAT": "2.8 s and 1.8 s"}


def ccat() -> Split:
    """TF-IDF of the sample's documents with a topic below CCAT, which is the root."""
    with gzip.open(data_folder() / "text/rcv1-sample/rcv1_dev.hierar.jsonl.gz", "rt") as file:
        documents = [json.loads(line) for line in file]
    topics = np.array(
        [
            {path.removeprefix("CCAT--") for path in d["doc_label"] if path.startswith("CCAT--")}
            for d in documents
        ]
    )
    rows = train_test_split(np.flatnonzero(topics), test_size=1 / 3, random_state=0)
    train, test = ([" ".join(documents[row]["doc_token"]) for row in part] for part in rows)
    words = TfidfVectorizer(sublinear_tf=True).fit(train)
    tree = Hierarchy.from_paths(sorted(set().union(*topics)), "--")
    return Split(
        words.transform(train), topics[rows[0]], words.transform(test), topics[rows[1]], tree, "--"
    )


def choose(model: Any, data: Split) -> dict[str, Any]:
    """The settings with the best F1 on a held-out quarter of the training rows.

    C moves from 1 by factors of 4 for as long as F1 rises.
    """
    train, held = next(metrics.StratifiedSplit(4).split(data.X, data.y))
    scores: dict[tuple[Any, ...], float] = {}

    def f1(**settings: Any) -> float:
        key = tuple(settings.items())
        if key not in scores:
            found = (
                model.set_params(**settings).fit(data.X[train], data.y[train]).predict(data.X[held])
            )
            scores[key] = metrics.micro_f1(data.y[held], found, **data.where)
        return scores[key]

    weighted = "depth_weight" in model.get_params()
    for other in [{"depth_weight": w} for w in (1, 2, 10)] if weighted else [{}]:
        C = 1.0
        for factor in (4, 1 / 4):
            while f1(C=C * factor, **other) > f1(C=C, **other):
                C *= factor
    return dict(max(scores, key=scores.__getitem__))


def measure(name: str, data: Split) -> dict[str, Any]:
    estimator, fixed = MODELS[name][:2]
    model = estimator(**{"kernel": LINEAR, **fixed})
    if estimator is HM3 and len(data.hierarchy) > 100:
        model.set_params(tol=0.5)  # In a large tree, the last digits take most of the time.
    settings = {} if estimator is NearestNeighbor else choose(model.set_params(**data.where), data)
    started = time.process_time()
    model.set_params(n_jobs=1, **settings).fit(data.X, data.y)
    elapsed = time.process_time() - started
    found = model.predict(data.X_test)
    names = "zero_one_loss", "symmetric_difference", "micro_precision", "micro_recall", "micro_f1"
    figures = [getattr(metrics, n)(data.y_test, found, **data.where) for n in names]
    status = model.solution_.status if settings else "optimal"
    gap = model.solution_.gap / model.solution_.objective if settings else 0
    return {
        "figures": figures,
        "seconds": elapsed,
        "settings": settings,
        "status": status,
        "gap": gap,
    }


def f1_with_root(difference: float, f1: float) -> float:
    """F1 if each sample had one more node that is always right."""
    nodes = difference / (1 - f1)  # True and predicted ones, for each sample.
    return 1 - difference / (nodes + 2)


def main() -> None:
    warnings.simplefilter("ignore")  # A fit that stops short is marked in the table.
    for column, (title, data) in enumerate({"WIPO-D": load("WIPO-D"), "RCV1-CCAT": ccat()}.items()):
        rows = []
        for name, (_, _, *published) in MODELS.items():
            key = f"taxonomies/{title}/{name.replace(',', '').replace(' ', '-')}"
            result = stored(key, lambda name=name, data=data: measure(name, data))
            loss, difference, *shares = result["figures"]
            ours = [f"{100 * loss:.1f}", f"{difference:.2f}", *(f"{100 * x:.1f}" for x in shares)]
            theirs = [f" ({x})" for x in published[column].split()] or [""] * 5
            cells = [a + b for a, b in zip(ours, theirs, strict=True)]
            note = "" if result["status"] == "optimal" else f" ({result['status']})"
            rooted = 100 * f1_with_root(difference, shares[2])
            rows.append([name, *cells, f"{rooted:.1f}", f"{result['seconds']:.2f}{note}"])
        sizes = f"{len(data.y)} training and {len(data.y_test)} test rows"
        print(f"\n{title}: {sizes}. Published figures are in brackets.")
        print(f"SUBSTITUTE DATA. {SUBSTITUTES[title]}")
        table(
            ["Model", "0/1 loss", "Wrong nodes", "P", "R", "F1", "F1 with root", "Fit, CPU s"], rows
        )
        print(f"\nAs published, linear and cubic MMR took {PUBLISHED_SECONDS[title]} on a Pentium.")


if __name__ == "__main__":
    main()
