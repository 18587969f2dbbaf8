"""What a model answered on labelled rows, beside the truth and its own training outputs."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import as_matrix
from anymargin._runtime.points import dense, object_array
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.names import by_name, is_missing, plain
from anymargin.outputs.path_labels import label_rows
from anymargin.outputs.set_labels import is_indicator, read_indicator, read_sets
from anymargin.report.nodes import Nodes

#: Most labels of a set are very unlikely, and would drown the others in a check of calibration.
LEAST_CLAIM = 0.05


@dataclass
class LabelOutcome:
    """Classes, paths or sets. `true`, `predicted` and `training` hold each row's deepest nodes.

    `tested`, `given`, `found` and `trained` count, for each node, the rows that truly have it,
    that were given it, both, and the training rows that have it.
    """

    nodes: Nodes
    true: list[tuple[int, ...]]
    predicted: list[tuple[int, ...]]
    training: list[tuple[int, ...]]
    #: NaN if the model is not calibrated.
    confidence: Array
    #: Whether an answer may be several labels.
    sets: bool
    #: For calibrated sets, sparse rows of each node's probability, from `LEAST_CLAIM` up.
    probabilities: Matrix | None = None

    @cached_property
    def claims(self) -> tuple[Array, Array]:
        """The stated probability of each answer, or for sets of each label, and if it was right."""
        if self.probabilities is None:
            return self.confidence, ~self.wrong
        stated = self.probabilities.tocoo()
        return stated.data, self.true_members[stated.row, stated.col] > 0

    @cached_property
    def true_members(self) -> Matrix:
        return self.nodes.members(self.true)

    @cached_property
    def predicted_members(self) -> Matrix:
        return self.nodes.members(self.predicted)

    @cached_property
    def baseline(self) -> tuple[int, ...]:
        """The commonest training output."""
        return Counter(self.training).most_common(1)[0][0]

    @cached_property
    def baseline_members(self) -> Matrix:
        return self.nodes.members([self.baseline] * len(self.true))

    @cached_property
    def wrong(self) -> Array:
        return np.array([a != b for a, b in zip(self.true, self.predicted, strict=True)])

    @cached_property
    def tested(self) -> Array:
        return _column_counts(self.true_members)

    @cached_property
    def given(self) -> Array:
        return _column_counts(self.predicted_members)

    @cached_property
    def found(self) -> Array:
        return _column_counts(self.true_members * self.predicted_members)

    @cached_property
    def trained(self) -> Array:
        return _column_counts(self.nodes.members(self.training))

    @property
    def calibrated(self) -> bool:
        return bool(np.isfinite(self.confidence).all())

    def training_text(self, row: int) -> str:
        return self.nodes.text(self.training[row])


@dataclass
class VectorOutcome:
    """Real targets: three arrays of shape (rows, targets), and the targets' names."""

    true: Array
    predicted: Array
    training: Array
    names: list[str]

    def training_text(self, row: int) -> str:
        return vector_text(self.training[row])


Outcome = LabelOutcome | VectorOutcome


def vector_text(values: Array, most: int = 6) -> str:
    """The first few values of a row."""
    return ", ".join(f"{value:.4g}" for value in values[:most]) + ", \u2026" * (len(values) > most)


def fitted_estimator(model: Any) -> Any:
    """The estimator that predicts, which for a search is its best one."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "output_"):
        raise ValueError(
            f"Reports and plots need a fitted Classifier, MultilabelClassifier, "
            f"HierarchicalClassifier, Regressor, StructuredPredictor or Tuned; this "
            f"{type(model).__name__} is not one, or is not fitted."
        )
    return model


def outcome_of(model: Any, X: Any, y: Any) -> Outcome:
    """Predict X once, and line the answers up with y."""
    estimator = fitted_estimator(model)
    y = by_name(y, estimator.output_.column_names)
    outcome: Outcome
    if estimator.output_.kind == "vectors":
        target = getattr(model, "source_", {}).get("layout", {}).get("target") or {}
        outcome = _vectors(estimator, X, y, estimator.output_.names or target.get("names"))
    else:
        outcome = _labels(estimator, X, y)
    if len(outcome.true) != len(outcome.predicted):
        raise ValueError(f"X has {len(outcome.predicted)} rows, but y has {len(outcome.true)}.")
    return outcome


def _labels(model: Any, X: Any, y: Any) -> LabelOutcome:
    kind, form = model.output_.kind, getattr(model.output_, "form", None)
    answers = model.answers(X)
    guessed = answers.labels[:, 0]
    # Rows without evidence count as `predict` has them.
    if any(label is None for label in guessed):
        guessed = _label_rows(model.predict(X), form)
    rows: list[Any] = [_label_rows(y, form), guessed, model.training_outputs()]
    if kind == "objects":
        rows = [list(map(_object_text, own)) for own in rows]
    nodes = Nodes(getattr(form, "hierarchy", None), getattr(form, "separator", None), bool(form))
    true, predicted, training = map(nodes.of_rows, rows)
    if kind == "classes" and true and set(true).isdisjoint(training):
        given, known = rows[0][0], plain(rows[2][0])
        if isinstance(given, str) != isinstance(known, str):
            raise ValueError(f"y has labels such as {given!r}, but the model's are like {known!r}.")
    outcome = LabelOutcome(
        nodes, true, predicted, training, answers.confidence[:, 0], kind == "sets"
    )
    if outcome.sets and outcome.calibrated:
        outcome.probabilities = _label_probabilities(model.predict_proba(X), form, nodes)
    return outcome


def _label_probabilities(p: Array, form: Any, nodes: Nodes) -> Matrix:
    rows, columns = np.nonzero(p >= min(LEAST_CLAIM, p.max()))
    values = p[rows, columns]
    if nodes.hierarchy is None:
        columns = np.ravel(nodes.of_rows({label} for label in form.labels))[columns]
    return sp.csr_array((values, (rows, columns)), shape=(len(p), len(nodes)))


def _label_rows(y: Any, form: Any) -> Any:
    """One label, or one set of them, for each row."""
    if hasattr(form, "hierarchy"):
        return label_rows(y, form.separator)[0]
    return _single_labels(y) if form is None else _set_rows(y, form)


def _single_labels(y: Any) -> Array:
    if getattr(y, "ndim", 1) == 2:
        y = np.asarray(y)[:, 0] if y.shape[1] == 1 else np.asarray(y)
    labels = object_array(map(plain, y))
    for row, label in enumerate(labels):
        if not isinstance(label, str) and is_missing(label):
            raise ValueError(f"Row {row} of y has a missing label: {label!r}.")
    return labels


def _object_text(output: Any) -> str:
    if isinstance(output, set | frozenset):
        return "{" + ", ".join(sorted(map(str, output))) + "}"
    return str(np.asarray(output).tolist() if isinstance(output, np.ndarray | tuple) else output)


def _set_rows(y: Any, form: Any) -> Any:
    if not is_indicator(y):
        return read_sets(y)
    members = read_indicator(y)
    if members.shape[1] != len(form.labels):
        raise ValueError(f"y has {members.shape[1]} labels, but the model has {len(form.labels)}.")
    return form.rows(members)


def _vectors(model: Any, X: Any, y: Any, names: list[Any] | None) -> VectorOutcome:
    true, predicted, training = (
        dense(as_matrix(np.asarray(values).reshape(len(values), -1), "y"))
        for values in (by_name(y, names), model.predict(X), model.output_.values)
    )
    width = training.shape[1]
    if true.shape[1] != width:
        raise ValueError(f"y has {true.shape[1]} targets, but the model predicts {width}.")
    unnamed = [f"target {k}" for k in range(width)] if width > 1 else [getattr(y, "name", None)]
    titles = ["target" if name is None else str(name) for name in names or unnamed]
    return VectorOutcome(true, predicted, training, titles)


def _column_counts(members: Matrix) -> Array:
    return np.bincount(members.indices, minlength=members.shape[1])
