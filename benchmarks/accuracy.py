"""`Tuned`, with no setting given, beside tuned peers.

python -m benchmarks.accuracy [classes] [paths] [sets] [nodes] [vectors] [--ours | --peers]
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    Tuned,
    metrics,
)
from benchmarks import peers
from benchmarks.datasets import UCI, Split, load, splits
from benchmarks.harness import stored, table

PUBLISHED = {
    "Diatoms": 0.758,
    "Enron": 0.756,
    "ImCLEF07A": 0.956,
    "eisen_FUN": 0.306,
    "cellcycle_FUN": 0.255,
    "derisi_FUN": 0.195,
    "eisen_GO": 0.455,
}
# The published figures leave out the three roots of the Gene Ontology.
_NOT_SCORED = {"GO0003674", "GO0005575", "GO0008150"}


def tuned(estimator: Any, data: Split) -> dict[str, Any]:
    """The test figures and the settings of the tuned estimator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = Tuned(estimator).fit(data.X, data.y)
    found: dict[str, Any] = metrics.evaluate(model, data.X_test, data.y_test)
    if model.output_.kind in ("classes", "paths"):
        labels, confidence = model.predict_top(data.X_test, 1)
        right = [
            label in truth if isinstance(truth, set) else label == truth
            for label, truth in zip(labels[:, 0], data.y_test, strict=True)
        ]
        found["ece"] = metrics.calibration_error(right, confidence[:, 0])
    if hasattr(model, "nodes_") and _NOT_SCORED & set(model.nodes_):
        scored = [node not in _NOT_SCORED for node in model.nodes_]
        truth = metrics.truth_matrix(model, data.y_test)
        found["auprc"] = metrics.auprc(
            truth[:, scored], model.predict_proba(data.X_test)[:, scored]
        )
    return {**found, "trials": len(model.cv_results_["params"]), **model.best_params_}


def result(who: str, key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    skipped = "--peers" if who == "anymargin" else "--ours"
    if skipped in sys.argv:
        return dict.fromkeys(["error", "ece", "micro_f1", "auprc", "r2"], np.nan)
    return stored(f"accuracy/{who}/{key}", compute)


def tuned_svc(name: str, seed: int, fold: int) -> dict[str, Any]:
    return result("svc", f"{name}-{seed}-{fold}", lambda: peers.svc(splits(name, seed)[fold], seed))


def tuned_classes(name: str, seed: int, fold: int) -> dict[str, Any]:
    data = splits(name, seed)[fold]
    return result(
        "anymargin", f"{name}-{seed}-{fold}", lambda: tuned(Classifier(random_state=seed), data)
    )


def tuned_paths(name: str) -> dict[str, Any]:
    return result(
        "anymargin", name, lambda: tuned(HierarchicalClassifier(**load(name).where), load(name))
    )


def classes() -> None:
    """A seed shuffles the outer folds, or with an official split the tuning folds."""
    names, found = (*UCI, "pendigits", "letter"), {}
    for seed in range(3):
        for name in names:
            parts = splits(name, seed)
            for fold in range(min(len(parts), -(-1000 // len(parts[0].y_test)))):  # 1,000 test rows
                ours = tuned_classes(name, seed, fold)
                found.setdefault(name, []).append(
                    [ours["error"], tuned_svc(name, seed, fold)["error"], ours["ece"]]
                )
    means = {name: np.mean(found[name], axis=0) for name in names}
    means["mean"] = np.mean(list(means.values()), axis=0)
    rows = [
        [name, f"{100 * a:.2f}", f"{100 * b:.2f}", f"{ece:.3f}"]
        for name, (a, b, ece) in means.items()
    ]
    table(["Error %", "anymargin", "SVC", "our calibration error"], rows)


def paths() -> None:
    rows = []
    for name in ("WIPO-D", "Diatoms", "20 newsgroups", "ImCLEF07A"):
        ours, other = (
            tuned_paths(name),
            result("hiclass", name, lambda n=name: peers.hiclass(load(n))),
        )
        rows.append(
            [name, *(f"{100 * r['error']:.1f}" for r in (ours, other)), f"{ours['ece']:.3f}"]
        )
    table(["Wrong paths %", "anymargin", "HiClass", "our calibration error"], rows)


def sets() -> None:
    rows = []
    for name in ("emotions labels", "scene labels", "yeast labels", "bibtex labels"):
        ours = result("anymargin", name, lambda n=name: tuned(MultilabelClassifier(), load(n)))
        other = result("svc", name, lambda n=name: peers.svc_per_label(load(n)))
        rows.append([name.split()[0], *(f"{100 * r['micro_f1']:.1f}" for r in (ours, other))])
    table(["Micro-F1", "anymargin", "one SVC per label"], rows)


def nodes() -> None:
    rows = [[name, f"{tuned_paths(name)['auprc']:.3f}", value] for name, value in PUBLISHED.items()]
    table(["AU(PRC)", "anymargin", "C-HMCNN (published)"], rows)


def regression_r2(who: str, name: str, compute: Callable[[Split], dict[str, Any]]) -> float:
    parts = enumerate(splits(name))
    return np.mean(
        [result(who, f"{name}-{k}", lambda d=data: compute(d))["r2"] for k, data in parts]
    )


def vectors() -> None:
    rows = [
        [
            name,
            regression_r2("anymargin", name, lambda data: tuned(Regressor(), data)),
            regression_r2("ridge", name, peers.kernel_ridge),
        ]
        for name in ("enb", "atp1d", "wq")
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    table(
        ["R2, five folds", "anymargin", "KernelRidge"],
        [[n, f"{a:.4f}", f"{b:.4f}"] for n, a, b in rows],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classes, paths, sets, nodes, vectors)}
    for part in [word for word in sys.argv[1:] if not word.startswith("--")] or parts:
        parts[part]()
