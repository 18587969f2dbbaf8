import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel

from anymargin import Regressor
from anymargin.outputs.vectors import EMBEDDINGS, Vectors

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-2, 2, (80, 2)), rng.uniform(-2, 2, (40, 2))


def truth(X):
    return np.column_stack([100 + 5 * np.sin(X[:, 0]), X[:, 0] + 2 * X[:, 1]])


Y = truth(X)


def scaled(y):
    centred = y - y.mean(axis=0)
    return centred / np.sqrt((centred**2).sum() / len(y))


@pytest.mark.parametrize("embedding", EMBEDDINGS)
@pytest.mark.parametrize("method", ["mmr", "ridge"])
@pytest.mark.parametrize("columns", [0, slice(None)], ids=["scalar", "vector"])
def test_every_embedding_learns(embedding, method, columns):
    model = Regressor(method=method, embedding=embedding).fit(X, Y[:, columns])
    assert model.predict(NEW).shape == truth(NEW)[:, columns].shape
    assert model.score(NEW, truth(NEW)[:, columns]) > 0.55


def test_ridge_is_kernel_ridge_on_centred_targets():
    expected = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.3).fit(X, Y - Y.mean(0)).predict(NEW)
    assert np.allclose(Regressor(gamma=0.3, C=5).fit(X, Y).predict(NEW), expected + Y.mean(0))


def test_the_least_squares_scale_has_its_closed_form():
    model = Regressor(method="mmr", embedding="raw", gamma=0.3).fit(X, Y)
    a = np.zeros(len(X))
    a[model.support_] = model.dual_coef_
    Kx, Ky = rbf_kernel(X, gamma=0.3), scaled(Y) @ scaled(Y).T
    factor = ((Ky * Kx) @ a).sum() / (a @ (Ky * (Kx @ Kx)) @ a)
    assert np.allclose(model.predict(X), Y.mean(0) + factor * (Kx * a) @ (Y - Y.mean(0)))


def test_the_refit_is_a_linear_regression_on_the_embedding():
    model = Regressor(method="mmr", embedding="unit").fit(X, Y)
    line = LinearRegression().fit(model.predict_embedding(X), Y)
    assert np.allclose(model.predict(NEW), line.predict(model.predict_embedding(NEW)))


@pytest.mark.parametrize("lift", ["homogeneous", "stereographic"])
def test_lifts_are_unit_and_round_trip_at_any_length(lift):
    options = {"refit": False, "radius": 2.0, "gamma": "auto", "interval": None}
    output = Vectors(Y, np.ones(len(Y)), "unit", 10**8, lift=lift, **options)
    psi = output.targets(np.arange(len(Y)))
    assert np.allclose(np.linalg.norm(psi, axis=1), 1)
    assert np.allclose(output.predict(0.3 * psi), Y)


@pytest.mark.parametrize("interval", [(90, 110), (99, 102)])
def test_gaussian_decoding_finds_the_best_point_of_the_interval(interval):
    y = Y[:, 0]
    model = Regressor(
        method="mmr", embedding="gaussian", gamma=1, output_gamma=2, interval=interval
    )
    predicted = model.fit(X, y).predict(NEW)
    pulls = rbf_kernel(NEW, X[model.support_], gamma=1) * model.dual_coef_

    def score(u):
        return pulls @ np.exp(-2 * ((y[model.support_, None] - u) / y.std()) ** 2)

    assert interval[0] <= predicted.min() <= predicted.max() <= interval[1]
    assert np.allclose(
        score(predicted).diagonal(), score(np.linspace(*interval, 2000)).max(1), rtol=1e-3
    )


def test_forms_of_y():
    frame = Regressor().fit(X, pd.DataFrame(Y, columns=["u", "v"])).predict(NEW)
    assert list(frame.columns) == ["u", "v"]
    assert Regressor().fit(X, Y[:, :1]).predict(NEW).shape == (40, 1)
    assert Regressor().fit(X, pd.Series(Y[:, 0])).predict(NEW).shape == (40,)
    assert np.allclose(Regressor().fit(X, Y.tolist()).predict(NEW), frame)


@pytest.mark.parametrize("embedding", EMBEDDINGS)
def test_a_constant_target(embedding):
    assert np.allclose(
        Regressor(method="mmr", embedding=embedding).fit(X, np.full(80, 0.1)).predict(NEW), 0.1
    )


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_y_does_not_matter(unit):
    model = Regressor(method="mmr", tol=1e-9)
    assert np.allclose(model.fit(X, unit * Y).predict(NEW) / unit, model.fit(X, Y).predict(NEW))


def test_an_interval_for_each_target():
    predicted = Regressor(interval=(0, [100, np.inf])).fit(X, Y).predict(NEW)
    assert (predicted[:, 0].max(), predicted[:, 1].min()) == (100, 0)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, np.where(np.arange(80) == 7, np.nan, 1), "NaN at row 7"),
        ({"interval": (2, 1)}, Y, "interval"),
        ({"interval": (0, 1, 2, 3)}, Y, "interval"),
        ({"embedding": "sphere"}, Y, "embedding must be one of"),
        ({"method": "rival"}, Y, "no meaning for vectors"),
    ],
)
def test_bad_input(settings, y, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**settings).fit(X, y)
