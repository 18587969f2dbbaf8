"""Models that cross between Python and the command line."""

import numpy as np
import pandas as pd
import pytest

import anymargin
from anymargin import Classifier, HierarchicalClassifier, MultilabelClassifier, Regressor, metrics

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
NUMBERS = pd.DataFrame({"u": X.a, "v": 10 * X.b})
MARKS = (NUMBERS > 0).astype(int)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(), NUMBERS),
        (MultilabelClassifier(), MARKS),
        (HierarchicalClassifier(), MARKS + 1),
    ],
)
def test_evaluate_finds_the_columns_that_y_had(run, model, y):
    anymargin.save(model.fit(X, y), "model.amm")
    pd.concat([y.iloc[:, ::-1], X], axis=1).to_csv("test.csv", index=False)
    assert run("evaluate model.amm test.csv --json").json == pytest.approx(
        metrics.evaluate(model, X, y)
    )


def test_a_target_without_a_name_is_announced_or_given(run):
    table = pd.concat([MARKS, X], axis=1).assign(batch=7)
    table.to_csv("test.csv", index=False)
    anymargin.save(Classifier().fit(X, MARKS.u.to_numpy()), "one.amm")
    said = run("evaluate one.amm test.csv", status=2).err
    assert "'batch' is taken as the target" in said and "none of the model's labels" in said
    assert run("evaluate one.amm test.csv --json --target u").json["error"] < 0.1
    anymargin.save(MultilabelClassifier().fit(X, MARKS.to_numpy()), "two.amm")
    assert run("evaluate two.amm test.csv --json --target u,v").json["error"] < 0.1


def test_predicted_numbers_have_their_names(run):
    anymargin.save(Regressor().fit(X, NUMBERS), "model.amm")
    X.to_csv("new.csv", index=False)
    assert list(run("predict model.amm new.csv").rows[0]) == ["id", "u", "v"]


@pytest.mark.parametrize("index", ["id", None])
def test_row_names_are_no_input_of_a_model_of_arrays(run, index):
    model = Classifier().fit(X.to_numpy(), MARKS.u)
    anymargin.save(model, "model.amm")
    X.rename_axis(index).to_csv("new.csv")
    predicted = run("predict model.amm new.csv").column("prediction")
    assert predicted == list(map(str, model.predict(X.to_numpy())))


def test_a_refit_forgets_the_files_of_the_first_fit(run, blobs):
    blobs("train.csv", ["x", "y"])
    run("fit train.csv -o model.amm --no-tune")
    model = anymargin.load("model.amm")
    assert not hasattr(model.fit(NUMBERS, MARKS.u), "source_")
