"""The UCI table of Szedmak et al. (2006): Gaussian SVMs, and MMR in two codings and three scalings.

Every setting is chosen by cross-validation on the training rows.
"""

import functools
import time
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from anymargin import Classifier, Tuned
from benchmarks import peers
from benchmarks.datasets import UCI, Split, splits
from benchmarks.harness import stored, table

SVMS = ("all-vs-all", "one-vs-all")
CODINGS = ("simplex", "indicator")
SCALES = ("none", "item", "variable")
# A whole grid, as multiples of the default gamma: without a bias, MMR's score has local optima.
WIDTHS, COSTS = 4.0 ** np.arange(-1, 9), 4.0 ** np.arange(-4, 2)
# Error in percent: each of SVMS, then MMR in each of CODINGS and SCALES.
PUBLISHED = {
    "abalone": (72.3, 79.7, 73.0, 73.0, 73.4, 73.9, 73.0, 74.1),
    "glass": (30.4, 30.8, 27.3, 27.6, 29.2, 26.4, 29.0, 29.0),
    "optdigits": (3.8, 2.7, 2.0, 1.6, 3.3, 2.1, 1.9, 3.3),
    "page-blocks": (3.4, 3.4, 4.4, 3.4, 3.7, 4.5, 3.6, 3.3),
    "satimage": (8.2, 7.8, 8.2, 17.5, 8.6, 8.7, 17.7, 9.1),
    "spectrometer": (42.8, 53.7, 99.5, 37.5, 53.9, 99.6, 38.4, 53.3),
    "yeast": (41.0, 40.3, 41.6, 40.6, 40.3, 42.6, 41.6, 40.9),
}


def mmr(data: Split, coding: str, scale: str) -> dict[str, Any]:
    estimator = Classifier(
        method="mmr", kernel="gaussian", coding=coding, scale=scale, n_jobs=1, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        width = estimator.fit(data.X, data.y).kernel_.gamma_
        grid = {"gamma": width * WIDTHS, "C": COSTS}
        model = Tuned(estimator, search=grid, calibrate=False).fit(data.X, data.y)
        started = time.process_time()
        best = clone(model.best_estimator_).fit(data.X, data.y)
        seconds = time.process_time() - started
    return {
        "error": 1 - best.score(data.X_test, data.y_test),
        "seconds": seconds,
        "cv": model.best_score_,
        "status": best.solution_.status,
        **model.best_params_,
    }


def svm(data: Split, scheme: str) -> dict[str, Any]:
    """scikit-learn's SVC, with the scaling among the settings that are searched."""
    times = []

    def model(settings: dict[str, Any], C: float, X: Any, y: Any, new: Any) -> Any:
        machine = SVC(C=C, cache_size=1000, **settings)
        if scheme == "one-vs-all":
            machine = OneVsRestClassifier(machine)
        started = time.process_time()
        machine.fit(X, y)
        times.append(time.process_time() - started)
        return machine.predict(new)

    # Without a Gram matrix the search keeps to the Gaussian kernel. Its last fit is on all rows.
    found, settings = peers.tune(model, lambda a, b: np.mean(a == b), data, gram=False)
    return {"error": np.mean(found != data.y_test), "seconds": times[-1], **settings}


def measure(name: str) -> tuple[Any, Any]:
    """Means over the folds: errors in the order of PUBLISHED, then the picked ones; and seconds.

    The picked MMR of a coding has the scaling with the best cross-validated score.
    """
    errors, seconds = [], []
    for fold, data in enumerate(splits(name)):

        def result(method: Any, *how: str, fold: int = fold, data: Split = data) -> Any:
            key = f"uci/{name}/{fold}-{'-'.join(how)}"
            return stored(key, functools.partial(method, data, *how))

        coded = [[result(mmr, coding, scale) for scale in SCALES] for coding in CODINGS]
        picked = [max(scaled, key=lambda found: found["cv"]) for scaled in coded]
        svms = [result(svm, scheme) for scheme in SVMS]
        errors.append([100 * found["error"] for found in (*svms, *coded[0], *coded[1], *picked)])
        seconds.append([found["seconds"] for found in (*svms, *picked)])
    return np.mean(errors, axis=0), np.mean(seconds, axis=0)


def _cells(ours: Any, theirs: Any) -> list[str]:
    def joined(errors: Any) -> str:
        return " / ".join(f"{error:.1f}" for error in errors)

    columns = slice(0, 1), slice(1, 2), slice(2, 5), slice(5, 8)
    return [*(f"{joined(ours[c])} ({joined(theirs[c])})" for c in columns), joined(ours[8:])]


def main() -> None:
    errors, seconds = zip(*map(measure, UCI), strict=True)
    published = [PUBLISHED[name] for name in UCI]
    rows = [[n, *_cells(a, b)] for n, a, b in zip(UCI, errors, published, strict=True)]
    rows.append(["mean", *_cells(np.mean(errors, axis=0), np.mean(published, axis=0))])
    methods = [*(f"SVM {scheme}" for scheme in SVMS), *(f"MMR {coding}" for coding in CODINGS)]
    print(
        "\nPublished figures are in brackets. Triples are the scalings none / per item / per "
        "variable.\n'Picked' is simplex / indicator in the scaling that cross-validation prefers."
    )
    table(["Error %", *methods, "MMR picked"], rows)
    rows = [[n, *(f"{s:.3f}" for s in row)] for n, row in zip(UCI, seconds, strict=True)]
    table(["One fit, CPU s", *methods], rows)


if __name__ == "__main__":
    main()
