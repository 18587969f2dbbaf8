"""The measures applied to a fitted model."""

from typing import Any

import numpy as np

from anymargin._runtime.checks import one_of, whole
from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin.metrics import labels, ranking
from anymargin.metrics.nodes import NodeReader, words_as_sets
from anymargin.outputs.names import by_name
from anymargin.outputs.objects import as_objects, pooled, same_objects
from anymargin.outputs.set_labels import is_indicator, read_indicator

_LOSSES = ("zero_one_loss", "symmetric_difference", "h_loss", "rank")
SCORERS = (
    *_LOSSES,
    "micro_precision",
    "micro_recall",
    "micro_f1",
    "level_accuracy",
    "auprc",
    "top_k_accuracy",
)


def _core(model: Any) -> Any:
    """The estimator inside pipelines and searches."""
    while hasattr(model, "steps") or hasattr(model, "best_estimator_"):
        model = model[-1] if hasattr(model, "steps") else model.best_estimator_
    return model


def _prepared(model: Any, X: Any) -> Any:
    """X as `_core(model)` gets it."""
    while hasattr(model, "steps") or hasattr(model, "best_estimator_"):
        if hasattr(model, "steps") and len(model.steps) > 1:
            X = model[:-1].transform(X)
        model = model[-1] if hasattr(model, "steps") else model.best_estimator_
    return X


def _kind(model: Any) -> str:
    """The kind of output. Models of other libraries are taken to predict classes."""
    core = _core(model)
    if hasattr(core, "candidates_"):
        return "objects"
    return str(getattr(getattr(core, "output_", None), "kind", "classes"))


def _where(model: Any) -> dict[str, Any]:
    core = _core(model)
    return {name: getattr(core, f"{name}_", None) for name in ("hierarchy", "separator")}


def _as_read(model: Any, y: Any) -> Any:
    """y as the model reads it: columns by name, and without a hierarchy, lists as sets."""
    y = by_name(y, getattr(getattr(_core(model), "output_", None), "column_names", None))
    flat_sets = _kind(model) == "sets" and _where(model)["hierarchy"] is None
    return words_as_sets(y) if flat_sets else y


def truth_matrix(model: Any, y: Any) -> Array:
    """y as a 0/1 matrix with the model's score columns. Labels that it lacks are left out."""
    return _truth(model, _as_read(model, y))[0]


def _truth(model: Any, y: Any) -> tuple[Array, int]:
    """The matrix, and the number of true labels that have no column in it."""
    core, reader = _core(model), NodeReader(**_where(model))
    if not reader.hierarchical and is_indicator(y):
        return dense(read_indicator(y)), 0
    names = core.nodes_ if reader.hierarchical else core.classes_
    columns = {reader.node(name): k for k, name in enumerate(names.tolist())}
    rows = reader.read(y)
    truth = np.zeros((len(rows), len(names)))
    for row, nodes in zip(truth, rows, strict=True):
        row[[columns[node] for node in nodes if node in columns]] = 1
    return truth, sum(map(len, rows)) - int(truth.sum())


def _scores(model: Any, X: Any) -> Array:
    scores = (
        model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    )
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def _auprc(model: Any, X: Any, y: Any) -> float:
    truth, unseen = _truth(model, y)
    known = truth.sum()
    return ranking.auprc(truth, _scores(model, X)) * known / (known + unseen) if known else 0.0


def _ranked(model: Any, X: Any, y: Any) -> tuple[Any, Any, Any]:
    """The truth, scores and candidates for `rank`."""
    core, kind = _core(model), _kind(model)
    if kind == "classes":
        return y, _scores(model, X), core.classes_
    if kind == "objects":
        pool = pooled(core.candidates_, as_objects(y, "y"))
        return y, core.decision_function(_prepared(model, X), candidates=pool), pool
    if kind != "paths":
        raise ValueError(f"Ranks need one true output among candidates, not {kind}.")
    reader = NodeReader(**_where(model))
    paths, scores = core.predict_top(_prepared(model, X), len(core.output_.labels))
    order = {label: k for k, label in enumerate(core.output_.labels.tolist())}
    columns = np.argsort(np.vectorize(order.get)(paths), axis=1)
    known = [reader.nodes(label) for label in order]
    return reader.read(y), np.take_along_axis(scores, columns, 1), known


@storable
class Scorer:
    """`scorer(model, X, y)`, greater for better."""

    def __init__(self, name: str, k: int, level: int | None) -> None:
        self.name, self.k, self.level = name, k, level

    def __repr__(self) -> str:
        return f"scorer({self.name!r})"

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        y = _as_read(model, y)
        if self.name == "auprc":
            return _auprc(model, X, y)
        if self.name in ("rank", "top_k_accuracy"):
            truth, scores, candidates = _ranked(model, X, y)
            if self.name == "top_k_accuracy":
                return ranking.top_k_accuracy(truth, scores, self.k, candidates)
            ranks = ranking.rank(truth, scores, candidates)
            return -float(np.minimum(ranks, len(candidates) + 1).mean())
        if self.name == "zero_one_loss" and _kind(model) == "objects":
            return float(same_objects(y, model.predict(X)).mean()) - 1
        value = getattr(labels, self.name)(y, model.predict(X), **_where(model))
        if self.name == "level_accuracy":
            if self.level is not None and self.level > len(value):
                raise ValueError(f"level is {self.level}, but y has only {len(value)} levels.")
            return float(value.mean() if self.level is None else value[self.level - 1])
        return -value if self.name in _LOSSES else value


def scorer(name: str, *, k: int = 1, level: int | None = None) -> Scorer:
    """One of `SCORERS` for scikit-learn's `scoring=`. Losses and the mean rank are negated.

    The model's own hierarchy is used. `k` belongs to "top_k_accuracy", and `level` to
    "level_accuracy", which is otherwise the mean over levels. An absent truth ranks last.
    """
    one_of(name, "The scorer's name", SCORERS)
    return Scorer(name, whole(k, "k"), None if level is None else whole(level, "level"))


def evaluate(model: Any, X: Any, y: Any) -> dict[str, float]:
    """The headline figures that apply to the model's task, as fractions."""
    kind, y = _kind(model), _as_read(model, y)
    if kind == "objects":
        return {"error": 1 - model.score(X, y)}
    predicted = model.predict(X)
    if kind == "vectors":
        from sklearn.metrics import r2_score

        return {"r2": float(r2_score(y, predicted))}
    names = {"error": "zero_one_loss", "micro_f1": "micro_f1"}
    if kind != "classes":
        names |= {"symmetric_difference": "symmetric_difference"}
        names |= {"precision": "micro_precision", "recall": "micro_recall"}
    figures = {
        key: getattr(labels, name)(y, predicted, **_where(model)) for key, name in names.items()
    }
    return figures if kind == "classes" else {**figures, "auprc": float(_auprc(model, X, y))}
