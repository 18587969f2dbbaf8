"""Other libraries' models, tuned on training rows by the same kind of search as `Tuned`.

The scaling (none, per item, per variable) and, where the Gram matrix is small enough to pass,
the family (Gaussian, Laplacian) are screened on 1,000 rows. Width and C then climb by powers of two
on five folds of all rows, or on as many folds as hold out 5,000.
"""

import functools
import itertools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import euclidean_distances, manhattan_distances
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler, normalize
from sklearn.svm import SVC, LinearSVC

from anymargin.metrics import StratifiedSplit, micro_f1
from benchmarks.datasets import Split

#: `predict(kernel settings, C, X, y, X_new)`; X is a Gram matrix if the settings say so.
Model = Callable[[dict[str, Any], float, Any, Any, Any], Any]
_MOVES = [(1, 0), (-1, 0), (0, 2), (0, -2), (-1, 2), (1, -2)]


def _climb(
    score: Callable[[int, int], float], start: tuple[int, int], moves: Any
) -> tuple[int, int]:
    score, best, moves, failures = functools.cache(score), start, list(moves), 0
    while failures < len(moves):
        point = best[0] + moves[0][0], best[1] + moves[0][1]
        if max(map(abs, point)) <= 16 and score(*point) > score(*best) + 1e-5:
            best, failures = point, 0
        else:
            moves, failures = [*moves[1:], moves[0]], failures + 1
    return best


class _Inputs:
    """One family and scaling, fitted to the training rows. Test rows follow them."""

    def __init__(self, data: Split, family: str, scale: str, gram: bool) -> None:
        self.family, self.scale, self.gram = family, scale, gram and family != "linear"
        self.X = (
            sp.vstack([data.X, data.X_test]).tocsr()
            if sp.issparse(data.X)
            else np.vstack([data.X, data.X_test])
        )
        if scale == "variable":
            self.X = StandardScaler().fit(data.X).transform(self.X)
        self.X = normalize(self.X) if scale == "item" else self.X
        self.metric = (
            manhattan_distances
            if family == "laplacian"
            else functools.partial(euclidean_distances, squared=True)
        )
        self.gamma = 2 / self.metric(self.X[: len(data.y) : max(1, len(data.y) // 500)]).mean()
        self.held: tuple[bytes, Any] = (b"", None)

    def predictions(
        self, model: Model, y: Any, rows: Any, folds: Any, width: int, C: int
    ) -> list[Any]:
        gamma, cost = self.gamma * 2.0**width, 5 * 2.0**C
        if not self.gram:
            settings = {"kernel": "rbf", "gamma": gamma} if self.family != "linear" else {}
            return [
                model(settings, cost, self.X[rows[a]], y[rows[a]], self.X[rows[b]])
                for a, b in folds
            ]
        if self.held[0] != rows.tobytes():
            self.held = rows.tobytes(), self.metric(self.X[rows])
        K = np.exp(np.maximum(-gamma * self.held[1], -200))
        settings = {"kernel": "precomputed"}
        return [model(settings, cost, K[a][:, a], y[rows[a]], K[b][:, a]) for a, b in folds]


def tune(
    model: Model, merit: Callable[[Any, Any], float], data: Split, seed: int = 0, gram: bool = True
) -> tuple[Any, dict[str, Any]]:
    """The tuned model's predictions for the test rows, and its settings."""
    size, y = len(data.y), data.y
    everything = np.arange(size)
    sample = (
        everything
        if size <= 1500
        else np.sort(np.random.default_rng(seed).choice(size, 1000, False))
    )
    gram = gram and size <= 5000
    choices = [("linear", "none"), ("linear", "item")]
    if not sp.issparse(data.X):
        choices = list(
            itertools.product(["rbf", "laplacian"][: 1 + gram], ["variable", "none", "item"])
        )

    def scorer(inputs: _Inputs, rows: Any) -> Callable[[int, int], float]:
        strata = y[rows] if y.ndim == 1 and y.dtype.kind != "f" else np.zeros(len(rows), int)
        folds = list(StratifiedSplit(5, seed).split(None, strata))[: -(-25000 // len(rows))]
        truth = y[rows[np.concatenate([b for _, b in folds])]]
        return functools.cache(
            lambda *point: merit(
                truth, np.concatenate(inputs.predictions(model, y, rows, folds, *point))
            )
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        screened = []
        for family, scale in choices:
            inputs = _Inputs(data, family, scale, gram)
            score, moves = scorer(inputs, sample), _MOVES[2:4] if family == "linear" else _MOVES
            point = _climb(score, (0, 0), moves if family == "linear" else [(2, 0), (-2, 0)])
            screened.append((score(*point), point, inputs, score, moves))
        _, point, inputs, score, moves = max(screened, key=lambda entry: entry[0])
        point = _climb(score, point, moves)
        if len(sample) < size:
            point = _climb(scorer(inputs, everything), point, moves)
        rows = np.arange(inputs.X.shape[0])
        predicted = inputs.predictions(model, y, rows, [(everything, rows[size:])], *point)[0]
    found = {"gamma": inputs.gamma * 2.0 ** point[0], "C": 5 * 2.0 ** point[1]}
    return predicted, {"kernel": inputs.family, "scale": inputs.scale, **found}


def _svm(settings: dict[str, Any], C: float) -> Any:
    return SVC(C=C, cache_size=1000, **settings) if settings else LinearSVC(C=C / 5, random_state=0)


def flat(y: Any) -> Any:
    return np.array([min(row) if isinstance(row, set) else row for row in y])


def _accuracy(truth: Any, predicted: Any) -> float:
    return float(np.mean(truth == predicted))


def svc(data: Split, seed: int = 0) -> dict[str, Any]:
    """SVC on the leaves as flat classes; LinearSVC on sparse text."""
    leaves = Split(data.X, flat(data.y), data.X_test, flat(data.y_test))
    predicted, settings = tune(
        lambda s, C, X, y, new: _svm(s, C).fit(X, y).predict(new), _accuracy, leaves, seed
    )
    return {"error": 1 - _accuracy(leaves.y_test, predicted), **settings}


def levels(data: Split, y: Any) -> Any:
    """Paths as HiClass takes them: one column for each level, padded with blanks."""
    if data.hierarchy is not None and not data.hierarchy.by_path:
        paths = [[*data.hierarchy.ancestors(label), label] for label in flat(y)]
    else:
        paths = [label.split(data.separator) for label in flat(y)]
    depth = max(map(len, paths))
    return np.array([path + [""] * (depth - len(path)) for path in paths])


def joined(paths: Any) -> Any:
    return np.array(["/".join(filter(None, path)) for path in paths])


def hiclass(data: Split) -> dict[str, Any]:
    """One SVC, or LinearSVC on sparse text, for each parent node."""
    from hiclass import LocalClassifierPerParentNode

    def model(settings: dict[str, Any], C: float, X: Any, y: Any, new: Any) -> Any:
        table = levels(Split(None, None, None, None, separator="/"), y)
        return joined(LocalClassifierPerParentNode(_svm(settings, C)).fit(X, table).predict(new))

    paths = Split(
        data.X, joined(levels(data, data.y)), data.X_test, joined(levels(data, data.y_test))
    )
    predicted, settings = tune(model, _accuracy, paths, gram=False)
    return {"error": 1 - _accuracy(paths.y_test, predicted), **settings}


def svc_per_label(data: Split) -> dict[str, Any]:
    """One SVC, or LinearSVC on sparse features, for each label."""
    coder = MultiLabelBinarizer().fit([*data.y, *data.y_test])
    coded = Split(data.X, coder.transform(data.y), data.X_test, coder.transform(data.y_test))

    def model(settings: dict[str, Any], C: float, X: Any, y: Any, new: Any) -> Any:
        return OneVsRestClassifier(_svm(settings, C)).fit(X, y).predict(new)

    predicted, settings = tune(model, micro_f1, coded)
    return {"micro_f1": micro_f1(coded.y_test, predicted), **settings}


def kernel_ridge(data: Split) -> dict[str, Any]:
    """KernelRidge on centred targets."""

    def model(settings: dict[str, Any], C: float, X: Any, y: Any, new: Any) -> Any:
        mean = y.mean(axis=0)
        return KernelRidge(alpha=1 / (2 * C), **settings).fit(X, y - mean).predict(new) + mean

    predicted, settings = tune(model, r2_score, data)
    return {"r2": r2_score(data.y_test, predicted), **settings}
