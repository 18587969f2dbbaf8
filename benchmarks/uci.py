"""The UCI table of Szedmak et al. (2006): Gaussian MMR in two codings and three scalings."""

import itertools
import warnings
from typing import Any

import numpy as np

from anymargin import Classifier, Tuned
from benchmarks.accuracy import tuned_svc
from benchmarks.datasets import UCI, Split, splits
from benchmarks.harness import stored, table

SCALES = ("none", "item", "variable")
# SVM all-vs-all; then simplex and indicator MMR in the three scalings.
PUBLISHED = {
    "abalone": (72.3, "73.0 / 73.0 / 73.4", "73.9 / 73.0 / 74.1"),
    "glass": (30.4, "27.3 / 27.6 / 29.2", "26.4 / 29.0 / 29.0"),
    "optdigits": (3.8, "2.0 / 1.6 / 3.3", "2.1 / 1.9 / 3.3"),
    "page-blocks": (3.4, "4.4 / 3.4 / 3.7", "4.5 / 3.6 / 3.3"),
    "satimage": (8.2, "8.2 / 17.5 / 8.6", "8.7 / 17.7 / 9.1"),
    "spectrometer": (42.8, "99.5 / 37.5 / 53.9", "99.6 / 38.4 / 53.3"),
    "yeast": (41.0, "41.6 / 40.6 / 40.3", "42.6 / 41.6 / 40.9"),
}


def mmr(data: Split, coding: str, scale: str) -> dict[str, Any]:
    estimator = Classifier(method="mmr", kernel="gaussian", coding=coding, scale=scale)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = Tuned(estimator, calibrate=False).fit(data.X, data.y)
    return {
        "error": 1 - model.score(data.X_test, data.y_test),
        "cv": model.best_score_,
        **model.best_params_,
    }


def errors(name: str, coding: str) -> Any:
    """The error in each scaling, and in the one that cross-validation picks, in percent."""
    folds = []
    for fold, data in enumerate(splits(name)):
        found = [
            stored(f"uci/{name}-{fold}-{coding}-{s}", lambda s=s, d=data: mmr(d, coding, s))
            for s in SCALES
        ]
        folds.append([r["error"] for r in (*found, max(found, key=lambda r: r["cv"]))])
    return 100 * np.mean(folds, axis=0)


def main() -> None:
    found = {(c, n): errors(n, c) for c, n in itertools.product(("simplex", "indicator"), UCI)}
    svc = {
        n: 100 * np.mean([tuned_svc(n, 0, k)["error"] for k in range(len(splits(n)))]) for n in UCI
    }
    for coding in ("simplex", "indicator"):
        found[coding, "mean"] = np.mean([found[coding, name] for name in UCI], axis=0)
    svc["mean"] = np.mean(list(svc.values()))
    rows = []
    for name in (*UCI, "mean"):
        published = PUBLISHED.get(name, ("", "", ""))
        row = [name, f"{svc[name]:.1f}", published[0]]
        for coding, theirs in zip(("simplex", "indicator"), published[1:], strict=True):
            *each, picked = found[coding, name]
            row += [" / ".join(f"{e:.1f}" for e in each), f"{picked:.1f}", theirs]
        rows.append(row)
    columns = [x for coding in ("Simplex", "Indicator") for x in (coding, "picked", "published")]
    table(["Error %", "SVC", "published", *columns], rows)


if __name__ == "__main__":
    main()
