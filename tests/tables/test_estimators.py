import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from anymargin import Classifier
from anymargin.tables import TableWarning

rng = np.random.default_rng(0)
Y = np.arange(60) % 3
FRAME = pd.DataFrame(
    {
        "sku": [f"S{row}" for row in range(60)],
        "title": [
            f"{rng.choice([*'abcdefgh'])} {['shirt', 'pan', 'hose'][y]} {rng.integers(9)}"
            for y in Y
        ],
        "price": np.where(rng.random(60) < 0.1, np.nan, rng.normal(size=60)),
        "brand": rng.choice(["Aria", "Ferro", None], 60),
    }
)
NUMBERS = pd.DataFrame({"a": rng.normal(Y, 0.2), "b": rng.normal(size=60)})


def test_every_form_of_a_raw_table_trains_the_same_model():
    model = Classifier().fit(FRAME[:40], Y[:40])
    expected = model.decision_function(FRAME[40:])
    assert model.score(FRAME[40:], Y[40:]) == 1
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (4, list(FRAME))
    cells = FRAME.to_numpy()
    for X in (FRAME.to_dict("records"), list(FRAME.itertuples(index=False)), cells, cells.tolist()):
        assert_allclose(Classifier().fit(X[:40], Y[:40]).decision_function(X[40:]), expected)
    assert_allclose(model.decision_function(list(FRAME[40:].iloc[:, ::-1].itertuples())), expected)
    with pytest.raises(ValueError, match=r"frame.iloc\[\[row\]\]"):
        model.predict(FRAME.iloc[0])


def test_texts_may_start_with_a_gap():
    assert Classifier().fit([None, *FRAME["title"][1:]], Y).predict(["pan"]) == [1]


def test_a_model_pickles_after_it_has_predicted():
    model = Classifier().fit(FRAME, Y)
    expected = model.decision_function(FRAME)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(twin.decision_function(FRAME), expected)


def test_a_model_of_numeric_columns_predicts_from_dicts():
    model = Classifier().fit(NUMBERS, Y)
    rows = [{"extra": "x", "B": b, "a": a} for a, b in NUMBERS.to_numpy()]
    assert_allclose(model.decision_function(rows), model.decision_function(NUMBERS))


def test_an_identifier_among_numbers_is_pointed_out_or_set_aside():
    X = NUMBERS.assign(id=1000 * np.arange(60))
    with pytest.warns(TableWarning, match="'id' looks like an identifier"):
        Classifier().fit(X, Y)
    assert Classifier(columns="auto").fit(X[:40], Y[:40]).score(X[40:], Y[40:]) > 0.85
    with pytest.raises(ValueError, match="columns must be None, 'auto' or a dict"):
        Classifier(columns="id").fit(X, Y)
