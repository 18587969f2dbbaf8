"""Times beside peers, in one run, as medians after a first call. Run nothing else meanwhile.

python -m benchmarks.speed [letter] [tuning] [taxonomy] [text]
"""

import resource
import subprocess
import sys
import time
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from anymargin import Classifier, HierarchicalClassifier, Tuned
from anymargin._runtime.tiles import Hadamard
from anymargin.kernels import Gaussian
from benchmarks.datasets import Split, centred, load
from benchmarks.harness import seconds, table


def measure(model: Any, data: Split, repeats: int = 3) -> dict[str, float]:
    """Seconds for a first small fit, to fit and to predict, and the test error."""
    some = np.random.default_rng(0).permutation(len(data.y))[:3000]
    first = seconds(
        lambda: clone(model).fit(data.X[some], data.y[some]).predict(data.X_test[:600]), 1
    )
    fit = seconds(lambda: model.fit(data.X, data.y), repeats)
    predict = seconds(lambda: model.predict(data.X_test), repeats)
    wrong = (model.predict(data.X_test) != data.y_test).reshape(len(data.y_test), -1).any(axis=1)
    return {"first": first, "fit": fit, "predict": predict, "error": 100 * wrong.mean()}


def compare(title: str, found: dict[str, dict[str, float]]) -> None:
    """A table whose first row is the peer."""
    peer = next(iter(found.values()))
    rows = [
        [
            name,
            *(f"{r[k]:.3f} ({peer[k] / r[k]:.1f}x)" for k in ("fit", "predict")),
            f"{r['error']:.2f}",
            f"{r['first']:.2f}",
        ]
        for name, r in found.items()
    ]
    table([title, "fit s", "predict s", "error %", "first call, 3,000 rows, s"], rows)


def letter() -> None:
    models = {
        "SVC(gamma=3, C=10)": SVC(gamma=3, C=10),
        "mmr, Gaussian(10)": Classifier(method="mmr", kernel=Gaussian(10), C=10),
        "mmr, one thread": Classifier(method="mmr", kernel=Gaussian(10), C=10, n_jobs=1),
        "rival, Gaussian(3)": Classifier(method="rival", kernel=Gaussian(3), C=10),
        "pairwise, Gaussian(3)": Classifier(method="pairwise", kernel=Gaussian(3), C=10),
    }
    data = centred(load("letter"))
    compare("letter", {name: measure(model, data) for name, model in models.items()})


def tuning() -> None:
    data = load("satimage")
    scaler = StandardScaler().fit(data.X)
    X, X_test = scaler.transform(data.X), scaler.transform(data.X_test)
    grid = {"gamma": 4.0 ** np.arange(-2, 3) / X.shape[1], "C": 10.0 ** np.arange(-1, 4)}
    Tuned(Classifier()).fit(X[::10], data.y[::10])  # Load the compiled code.
    rows = []
    for model in (GridSearchCV(SVC(), grid, n_jobs=2), Tuned(Classifier())):
        took = seconds(lambda m=model: m.fit(X, data.y), 1)
        rows.append(
            [type(model).__name__, took, f"{100 * (1 - model.score(X_test, data.y_test)):.2f}"]
        )
    table(
        ["satimage", "seconds", "error %"],
        [[n, f"{t:.2f} ({rows[0][1] / t:.1f}x)", e] for n, t, e in rows],
    )


def generated_taxonomy(rows: int, branching: tuple[int, ...]) -> tuple[Any, Any]:
    """Each node moves its subtree's centre by a random step, each level by a shorter one."""
    rng = np.random.default_rng(0)
    leaf = rng.permutation(rows) % np.prod(branching)
    X, paths = 0.5 * rng.normal(size=(rows, 20)), np.column_stack(np.unravel_index(leaf, branching))
    for depth in range(1, len(branching) + 1):
        node = np.ravel_multi_index(paths[:, :depth].T, branching[:depth])
        X += 0.8**depth * rng.normal(size=(node.max() + 1, 20))[node]
    return X, paths


def _entries(model: Any, X: Any, y: Any) -> int:
    """How many entries of the dual's matrix a fit computes."""
    counted, combine, fill = [0], Hadamard.combine, Hadamard.fill

    def counting_combine(self: Any, rows: Any, weights: Any, columns: Any, *rest: Any) -> Any:
        counted[0] += len(rows) * len(columns)
        return combine(self, rows, weights, columns, *rest)

    def counting_fill(
        self: Any, out: Any, rows: Any, columns: Any, *rest: Any, **more: Any
    ) -> None:
        counted[0] += len(rows[0]) * len(columns[0])
        fill(self, out, rows, columns, *rest, **more)

    Hadamard.combine, Hadamard.fill = counting_combine, counting_fill
    try:
        model.fit(X, y)
    finally:
        del Hadamard.combine, Hadamard.fill
    return counted[0]


def taxonomy() -> None:
    X, paths = generated_taxonomy(10_000, (10, 10, 20))
    settings = {"method": "mmr", "gamma": 4 / X.var(axis=0).sum(), "C": 1.0}
    rows = []
    for name, model, y in (
        ("two classes: the leaf's parity", Classifier(**settings), paths[:, -1] % 2),
        ("two classes: the top node's parity", Classifier(**settings), paths[:, 0] % 2),
        ("2,000 leaves", HierarchicalClassifier(**settings), paths),
    ):
        entries = _entries(model, X, y)
        took = seconds(lambda m=model, y=y: m.fit(X, y), 5)
        rows.append(
            [
                name,
                f"{took:.3f}",
                len(model.support_),
                f"{entries / 1e6:.0f}",
                f"{1e9 * took / entries:.2f}",
            ]
        )
    table(["MMR, 10,000 rows", "fit s", "support vectors", "million entries", "ns an entry"], rows)
    subprocess.run([sys.executable, "-m", "benchmarks.speed", "_huge_taxonomy"], check=True)


def _huge_taxonomy() -> None:
    X, paths = generated_taxonomy(50_000, (50, 40, 25))
    paths = np.column_stack([paths, 0 * paths[:, 0]])
    started = time.perf_counter()
    model = HierarchicalClassifier(method="mmr", gamma=8 / X.var(axis=0).sum(), C=1.0).fit(X, paths)
    model.predict(X[:1000])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row = [len(X), len(model.hierarchy_), f"{time.perf_counter() - started:.1f}", f"{peak:.2f}"]
    table(["rows", "nodes", "fit and 1,000 predictions, s", "peak GB"], [row])


def text() -> None:
    data = load("20 newsgroups")
    ours = Classifier(kernel="linear", C=1.0)
    compare("20 newsgroups", {"LinearSVC": measure(LinearSVC(), data), "auto": measure(ours, data)})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("letter", "tuning", "taxonomy", "text"):
        globals()[part]()
