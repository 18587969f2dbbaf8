import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import anymargin
from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    Tuned,
    metrics,
)
from anymargin.kernels import Gaussian
from anymargin.metrics import StratifiedSplit, scorer

CODES = np.arange(36) % 3
X = 4 * np.eye(3)[CODES] + np.random.default_rng(0).normal(0, 0.3, (36, 3))


def rows(*labels):
    return [labels[code] for code in CODES]


RANKED = ("rank", "top_k_accuracy")
FOR_SETS = [name for name in metrics.SCORERS if name not in RANKED]
TASKS = {
    "classes": (Classifier(), rows("a", "b", "c"), metrics.SCORERS),
    "two classes": (Classifier(), CODES > 0, metrics.SCORERS),
    "paths": (HierarchicalClassifier(), rows("a/x", "a/y/1", "b"), metrics.SCORERS),
    "tuples": (HierarchicalClassifier(), rows(("a", "x"), ("a", "y", 1), ("b",)), metrics.SCORERS),
    "levels": (HierarchicalClassifier(), np.array(rows([0, 0], [0, 1], [1, 0])), metrics.SCORERS),
    "names": (
        HierarchicalClassifier({"x": "a", "y": "a", "z": "b"}),
        rows("x", "y", "b"),
        metrics.SCORERS,
    ),
    "several paths": (HierarchicalClassifier(), rows({"a/x", "b"}, {"a/y"}, {"b/z"}), FOR_SETS),
    "sets": (MultilabelClassifier(), rows({"a", "b"}, {"a"}, set()), FOR_SETS),
    "ragged lists": (MultilabelClassifier(), rows(["a", "b"], ["a"], ["c"]), FOR_SETS),
    "frame": (
        MultilabelClassifier(),
        pd.DataFrame(rows([1, 1], [1, 0], [0, 1]), columns=["u", "v"]),
        FOR_SETS,
    ),
    "vectors": (Regressor(), np.eye(3)[CODES] * 2.5, []),
    "strings": (StructuredPredictor(), rows("one", "two", "three"), [*RANKED, "zero_one_loss"]),
    "images": (
        StructuredPredictor(),
        np.eye(4)[CODES].reshape(-1, 2, 2),
        [*RANKED, "zero_one_loss"],
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_cross_validation_and_grid_search(task):
    model, y, _ = TASKS[task]
    assert cross_val_score(model, X, y, cv=3, error_score="raise").min() > 0.95
    search = GridSearchCV(model, {"gamma": [1e9, 0.1]}, cv=StratifiedSplit(2), error_score="raise")
    assert search.fit(X, y).best_params_ == {"gamma": 0.1}


@pytest.mark.parametrize("task", [task for task in TASKS if TASKS[task][2]])
def test_scorers_through_a_pipeline(task):
    model, y, names = TASKS[task]
    model = make_pipeline(StandardScaler(), model).fit(100 + X, y)
    for name in names:
        perfect = {"zero_one_loss": 0, "symmetric_difference": 0, "h_loss": 0, "rank": -1}.get(
            name, 1
        )
        assert scorer(name)(model, 100 + X, y) == pytest.approx(perfect), name
        assert scorer(name)(model, 100 + np.roll(X, 1, axis=0), y) < perfect, name


def test_scorers_take_other_libraries_models():
    assert cross_val_score(SVC(), X, CODES, scoring=scorer("top_k_accuracy", k=2), cv=2).min() == 1


def test_a_label_seen_only_at_test_time_is_an_error():
    model = HierarchicalClassifier().fit(X, rows("a/x", "a/y", "b/z"))
    y = ["a/x", "a/new", "new/z"]
    figures = metrics.evaluate(model, X[:3], y)
    assert (figures["error"], figures["micro_f1"]) == pytest.approx((2 / 3, 1 / 2))
    assert figures["auprc"] < 1 / 2
    assert scorer("top_k_accuracy", k=3)(model, X[:3], y) == pytest.approx(1 / 3)
    assert scorer("level_accuracy", level=1)(model, X[:3], y) == pytest.approx(2 / 3)
    assert metrics.truth_matrix(model, y).sum(axis=1).tolist() == [2, 1, 0]
    with pytest.raises(ValueError, match="only 2 levels"):
        scorer("level_accuracy", level=3)(model, X[:3], y)


def test_a_tuned_model_with_our_splitter_and_scorer_can_be_saved(tmp_path):
    y = rows("a/x", "a/y", "b")
    model = Tuned(HierarchicalClassifier(), cv=StratifiedSplit(2), scoring=scorer("h_loss")).fit(
        X, y
    )
    anymargin.save(model, tmp_path / "model")
    assert anymargin.load(tmp_path / "model").predict(X).tolist() == y


@pytest.mark.parametrize(
    "spell", [str, lambda c: {c, "all"}, lambda c: ("top", c), lambda c: ["all"] + [c] * len(c)]
)
def test_folds_spread_rare_labels_and_take_one_row_classes(spell):
    names = np.array(["many"] * 30 + ["few"] * 3 + ["one"])
    folds = list(StratifiedSplit(3).split(np.zeros((34, 1)), [spell(str(c)) for c in names]))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(34))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(34))
        assert [(names[test] == name).sum() for name in ("many", "few")] == [10, 1]


def test_groups_stay_together_and_the_seed_matters():
    groups = np.arange(36) // 4
    for train, test in StratifiedSplit(3).split(X, CODES, groups):
        assert len(test) == 12
        assert not set(groups[train]) & set(groups[test])
    a, b, c = (next(StratifiedSplit(3, seed).split(X, CODES))[1].tolist() for seed in (1, 1, 2))
    assert a == b != c
    with pytest.raises(ValueError, match="too few"):
        next(StratifiedSplit(10).split(X, CODES, groups))
    with pytest.raises(ValueError, match="same number of rows"):
        next(StratifiedSplit().split(X, CODES, groups[1:]))


def test_folds_cut_both_axes_under_a_precomputed_expression():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = Classifier(kernel="precomputed**2")
    assert cross_val_score(model, Gaussian()(X), X[:, 0] > 0).mean() > 0.8
