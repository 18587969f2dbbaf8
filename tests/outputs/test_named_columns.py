"""Data with names is matched by them or refused, and never taken by position."""

import numpy as np
import pandas as pd
import pytest

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    metrics,
)
from anymargin.kernels import Gaussian, Spectrum

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
NUMBERS = pd.DataFrame({"u": X.a, "v": 10 * X.b})
LEVELS = pd.DataFrame({"top": np.where(X.a > 0, "p", "n"), "low": np.where(X.b > 0, "q", "r")})


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(), NUMBERS),
        (StructuredPredictor(), NUMBERS),
        (HierarchicalClassifier(), LEVELS),
        (MultilabelClassifier(), (NUMBERS > 0).astype(int)),
    ],
)
def test_the_order_of_the_targets_does_not_change_a_score(model, y):
    model, turned = model.fit(X, y), y.iloc[:, ::-1]
    assert model.score(X, turned) == model.score(X, y) > 0.5
    assert metrics.evaluate(model, X, turned) == metrics.evaluate(model, X, y)


def test_candidates_are_matched_by_name():
    model, turned = StructuredPredictor().fit(X, NUMBERS), NUMBERS.iloc[:, ::-1]
    assert model.predict(X, turned).equals(model.predict(X, NUMBERS))
    assert model.predict(X, row_candidates=[turned] * len(X)).equals(model.predict(X, NUMBERS))


@pytest.mark.parametrize("kernel", ["auto", "precomputed"])
def test_inputs_in_another_order_are_refused_with_the_remedy(kernel):
    table = X if kernel == "auto" else pd.DataFrame(Gaussian()(X)).add_prefix("row ")
    model = Classifier(kernel=kernel).fit(table, X.a > 0)
    with pytest.raises(ValueError, match=r"order(.|\n)*X\[model.feature_names_in_\]"):
        model.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize("loose", [dict.fromkeys, set])
@pytest.mark.parametrize("part", ["X", "y", "groups"])
def test_dicts_and_sets_are_not_rows(part, loose):
    given = dict.fromkeys(["X", "y", "groups"], ("a/b", "a/c", "d/e"))
    with pytest.raises(ValueError, match=f"{part} is a (dict|set)"):
        HierarchicalClassifier(kernel=Spectrum(1)).fit(**given | {part: loose(given[part])})


def test_masked_values_are_missing():
    with pytest.raises(ValueError, match="NaN at row"):
        Regressor().fit(np.ma.masked_greater(X.to_numpy(), 1), X.a)
