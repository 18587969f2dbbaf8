"""The Gaussian kernel on dense data, beside SVC, its Intel extension and HiClass."""

import importlib.util
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks import peers
from benchmarks.datasets import Split, centred, load
from benchmarks.harness import stored, table
from benchmarks.speed.timing import Timing, compare, measure

SETS = ("letter", "pendigits", "satimage", "optdigits", "shuttle", "ImCLEF07A", "Diatoms")


def svc(**settings: Any) -> Any:
    from sklearn.svm import SVC

    return SVC(cache_size=1000, **settings)


def intelex(**settings: Any) -> Any:
    from sklearnex.svm import SVC

    return SVC(**settings)  # A larger cache makes it slower.


def hiclass(**settings: Any) -> Any:
    from hiclass import LocalClassifierPerParentNode

    return LocalClassifierPerParentNode(svc(**settings))


def classifier(**settings: Any) -> Any:
    from anymargin import Classifier

    return Classifier(**settings)


def hierarchical(**settings: Any) -> Any:
    from anymargin import HierarchicalClassifier

    return HierarchicalClassifier(**settings)


def _flat(name: str) -> Split:
    data = load(name)
    return Split(data.X, peers.flat(data.y), data.X_test, peers.flat(data.y_test))


def _levels(name: str) -> Split:
    data = load(name)
    return Split(data.X, peers.levels(data, data.y), data.X_test, peers.levels(data, data.y_test))


def settings(make: Callable[..., Any], name: str, data: Split) -> dict[str, Any]:
    """The scaling, width and C that the peers' search finds for this model on the training rows."""

    def model(kernel: dict[str, Any], C: float, X: Any, y: Any, new: Any) -> Any:
        return make(gamma=kernel["gamma"], C=C).fit(X, y).predict(new)

    def accuracy(truth: Any, predicted: Any) -> float:
        if truth.ndim == 2:
            truth, predicted = peers.joined(truth), peers.joined(predicted)
        return float(np.mean(truth == predicted))

    key = f"speed/{make.__name__}-{name}"
    return stored(key, lambda: peers.tune(model, accuracy, data, gram=False)[1])


def _timed(
    make: Callable[..., Any], found: dict[str, Any], data: Split, limit: float | None = None
) -> Timing:
    if found["scale"] != "none":
        scale = normalize if found["scale"] == "item" else StandardScaler().fit(data.X).transform
        data = replace(data, X=scale(data.X), X_test=scale(data.X_test))
    data = replace(data, X=np.ascontiguousarray(data.X), X_test=np.ascontiguousarray(data.X_test))
    return measure(partial(make, gamma=found["gamma"], C=found["C"]), data, limit)


def classes() -> None:
    """Seven sets as flat classes, each side with its own tuned settings."""
    with_intel = importlib.util.find_spec("sklearnex") is not None
    ratios = {}
    for name in SETS:
        data = _flat(name)
        theirs = settings(svc, name, data)
        found = {"SVC": _timed(svc, theirs, data)}
        if with_intel:
            try:
                found["intelex SVC"] = _timed(intelex, theirs, data, limit=100)
            except TimeoutError as error:
                print(f"\nintelex on {name} {error}.")
        fastest = min(timing.fit for timing in found.values())
        ours = _timed(classifier, settings(classifier, name, data), data)
        predicts = (found[n].predict if n in found else np.nan for n in ("SVC", "intelex SVC"))
        ratios[name] = [fastest / ours.fit, *(seconds / ours.predict for seconds in predicts)]
        compare(name, {**found, "anymargin": ours})
    ratios["geometric mean"] = list(np.exp(np.nanmean(np.log(list(ratios.values())), axis=0)))
    header = ["Times as fast", "Fit, fastest SVC", "Predict, SVC", "Predict, intelex"]
    table(header, [[name, *(f"{ratio:.1f}" for ratio in row)] for name, row in ratios.items()])


def paths() -> None:
    """Two taxonomies, beside one SVC for each parent node."""
    for name in ("Diatoms", "ImCLEF07A"):
        data = _levels(name)
        peer, ours = (_timed(m, settings(m, name, data), data) for m in (hiclass, hierarchical))
        compare(name, {"HiClass": peer, "anymargin": ours})
        ratio = (peer.fit + peer.predict) / (ours.fit + ours.predict)
        print(f"\nFit plus predict: {ratio:.1f} times as fast")


def letter() -> None:
    """Each method at fixed settings, on two threads and on one."""
    models = {"SVC(gamma=3)": partial(svc, gamma=3, C=10)}
    for method, gamma in (("mmr", 10), ("rival", 3), ("pairwise", 3)):
        make = partial(classifier, method=method, gamma=gamma, C=10)
        models[f"{method}, gamma={gamma}"] = make
        models[f"{method}, one thread"] = partial(make, n_jobs=1)
    data = centred(load("letter"))
    compare("letter", {name: measure(make, data) for name, make in models.items()})
