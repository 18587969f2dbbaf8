"""Add one small model for each task, in the current format, to the fixtures.

    python tests/storage/make_fixtures.py [FOLDER]

Beside each model goes a JSON file of some inputs and what the model says of them. Files that exist
are left alone: they are the proof that older models still load.
"""

import json
import sys
from pathlib import Path

import numpy as np

import anymargin as am
from anymargin import baselines, kernels, machines
from anymargin.io.model_file import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def plain(value):
    """A prediction as JSON holds it."""
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def behaviour(model, X):
    """What a model says of X: its predictions, and the numbers behind them."""
    said = {"predict": plain(model.predict(X))}
    for name in ("decision_function", "predict_proba"):
        if hasattr(model, name):
            said[name] = plain(getattr(model, name)(X))
    return said


def tasks():
    """For each name, an unfitted model with its X and y, all in forms that JSON can hold."""
    rng = np.random.default_rng(0)
    codes = np.arange(32) % 4
    points = (2 * rng.normal(size=(4, 3))[codes] + rng.normal(size=(32, 3))).round(2)
    X, names = points.tolist(), np.array(["007", "NA", "1.10", "café"])[codes]
    paths = np.array(["a/x", "a/y", "b/x", "b"])[codes]
    sets = [[{"p", "q"}, {"p"}, {"q"}, set()][code] for code in codes]
    dag = am.Hierarchy.from_edges([("r", "a"), ("r", "b"), ("a", "x"), ("b", "x"), ("b", "y")])
    nodes = [[{"x"}, {"a", "y"}, {"y"}, {"a"}][code] for code in codes]
    things = ["cotton shirt", "denim jeans", "frying pan", "bread knife"]
    rows = [
        {
            "id": f"r{n}",
            "title": f"{rng.choice(['red', 'blue', 'old', 'new', 'big'])} {things[code]}",
            "price": X[n][0] if n % 5 else None,
            "brand": "ABC"[n % 3],
        }
        for n, code in enumerate(codes)
    ]
    amino = np.array(list("ACDEFGHIKLMNPQRSTVWY"))
    families = rng.choice(amino, (4, 40))[codes]
    mutated = np.where(rng.random((32, 40)) < 0.2, rng.choice(amino, (32, 40)), families)
    proteins = ["".join(residues) for residues in mutated]
    mixture = (kernels.Laplacian().on([0, 1]) + 0.5 * kernels.Polynomial(2).normalized()) ** 2
    return {
        "classes": (am.Classifier(method="rival", scale="variable", calibrate=True), X, names),
        "classes-pairwise": (am.Classifier(method="pairwise"), X, codes),
        "classes-linear": (am.Classifier(kernel="linear", method="mmr"), X, codes),
        "classes-algebra": (am.Classifier(kernel=mixture, method="mmr"), X, codes),
        "classes-tuned": (am.Tuned(am.Classifier(method="ridge", scale="none")), X, names),
        "classes-low-rank": (am.Classifier(rank=8), X, codes),
        "classes-similarity": (am.Classifier(method="similarity"), X, codes),
        "machine": (machines.SVM(), X, codes),
        "baseline": (baselines.HSVM(), X, paths),
        "labels": (am.MultilabelClassifier(calibrate=True), X, sets),
        "hierarchy": (am.HierarchicalClassifier(calibrate=True), X, paths),
        "hierarchy-dag": (am.HierarchicalClassifier(dag), X, nodes),
        "regression": (am.Regressor(), X, points[:, :2] ** 2),
        "objects": (am.StructuredPredictor(), X, [things[code] for code in codes]),
        "table": (am.Classifier(columns={"title": "text"}, calibrate=True), rows, names),
        "sequences": (am.HierarchicalClassifier(kernel=kernels.Spectrum(2)), proteins, paths),
        "proteins-bio": (
            am.HierarchicalClassifier(kernel=kernels.Alignment(), calibrate=True),
            proteins,
            paths,
        ),
    }


def write_fixtures(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (model, X, y) in tasks().items():
        path = folder / f"format{FORMAT_VERSION}-{name}.amm"
        if not path.exists():
            model.fit(X[:28], y[:28])
            expected = {"X": X[28:], "says": behaviour(model, X[28:])}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            am.save(model, path)
            print(f"Wrote {path}")


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]) if len(sys.argv) > 1 else FIXTURES)
