import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    MultilabelClassifier,
    Regressor,
    metrics,
    plots,
)
from anymargin.report.icicle import layout
from anymargin.report.outcomes import outcome_of
from anymargin.report.tallies import strays

Figure = pytest.importorskip("matplotlib.figure").Figure

rng = np.random.default_rng(1)
CODES = rng.choice(4, size=300, p=[0.6, 0.25, 0.12, 0.03])
X = rng.normal(size=(4, 3))[CODES] + rng.normal(size=(300, 3))
Y = np.array(["a/x", "a/y", "b/x", "b/y"])[CODES]
TEST = X[150:], Y[150:]


@pytest.fixture(scope="module")
def model():
    return HierarchicalClassifier(calibrate=True).fit(X[:150], Y[:150])


@pytest.fixture
def ax():
    return Figure().subplots()


def test_levels(model, ax):
    bars = plots.plot_accuracy_by_level(model, *TEST, ax=ax).containers[0]
    expected = metrics.level_accuracy(TEST[1], model.predict(TEST[0]), separator="/")
    assert_allclose(bars.datavalues, expected)


def test_levels_of_several_paths(ax):
    y = [{label, "c/z"} if x > 0 else {label} for label, x in zip(Y, X[:, 0], strict=True)]
    model = HierarchicalClassifier().fit(X[:150], y[:150])
    bars = plots.plot_accuracy_by_level(model, X[150:], y[150:], ax=ax).containers[0]
    tops = [
        [{path[0] for path in row} for row in rows] for rows in (y[150:], model.predict(X[150:]))
    ]
    assert bars.datavalues[0] == pytest.approx(metrics.micro_f1(*tops))


def test_training_rows(model, ax):
    bars = plots.plot_accuracy_by_training_rows(model, *TEST, ax=ax).containers[0]
    right, trained = model.predict(TEST[0]) == TEST[1], np.bincount(CODES[:150])[CODES[150:]]
    for share, tick in zip(bars.datavalues, ax.get_xticklabels(), strict=True):
        low, high = map(int, tick.get_text().split()[0].split("\u2013"))
        assert share == pytest.approx(right[(low <= trained) & (trained <= high)].mean())
    assert len(bars) >= 3


def test_confusions_and_label_errors(model, ax):
    expected = confusion_matrix(TEST[1], model.predict(TEST[0]))
    np.fill_diagonal(expected, 0)
    assert_array_equal(
        plots.plot_confusions(model, *TEST, ax=ax).collections[0].get_array(), expected
    )
    missed, extra = plots.plot_label_errors(model, *TEST, ax=Figure().subplots()).containers
    pairs = sorted(zip(missed.datavalues, extra.datavalues, strict=True))
    assert pairs == sorted(zip(expected.sum(axis=1), expected.sum(axis=0), strict=True))


def test_hierarchy_is_coloured_by_the_share_missed(model, ax):
    predicted = model.predict(TEST[0])
    expected = [
        1 - np.char.startswith(predicted, node)[np.char.startswith(TEST[1], node)].mean()
        for node in ("a", "b", "a/x", "a/y", "b/x", "b/y")
    ]
    assert_allclose(plots.plot_hierarchy(model, *TEST, ax=ax).collections[0].get_array(), expected)


def test_rows_go_astray_below_their_deepest_right_node(model):
    pairs = list(zip(TEST[1], model.predict(TEST[0]), strict=True))
    expected = [sum(a[0] == b[0] == top and a != b for a, b in pairs) for top in "ab"]
    assert strays(outcome_of(model, *TEST)).tolist() == [*expected, 0, 0, 0, 0]


def test_children_lie_within_their_parent_even_if_they_share_rows():
    tops, heights = layout([-1, -1, 0, 0, 1], np.array([4, 4, 3, 3, 1]))
    assert_allclose(tops * 10, [0, 6, 0, 3, 6])
    assert_allclose(heights * 10, [6, 4, 3, 3, 1])


def test_calibration_and_coverage(model, ax):
    labels, confidence = (part[:, 0] for part in model.predict_top(TEST[0], 1))
    right = labels == TEST[1]
    bars, points = plots.plot_calibration(model, *TEST, ax=ax).collections
    assert_allclose(points.get_offsets().T[::-1], calibration_curve(right, confidence, n_bins=10))
    surest = right[confidence >= np.floor(confidence.max() * 10) / 10]
    interval = binomtest(surest.sum(), len(surest)).proportion_ci(method="wilson")
    assert_allclose(bars.get_segments()[-1][:, 1], interval, atol=1e-4)
    line = plots.plot_coverage(model, *TEST, ax=Figure().subplots()).lines[0]
    half = right[confidence > np.median(confidence)].mean()
    assert_allclose(line.get_xydata()[[75, 150]], [[0.5, half], [1, right.mean()]])


def test_sets_are_calibrated_label_by_label(ax):
    y = (X + rng.normal(size=X.shape) > 0)[:, ::-1].astype(int)
    model = MultilabelClassifier(calibrate=True).fit(X[:150], y[:150])
    p = model.predict_proba(X[150:])
    points = plots.plot_calibration(model, X[150:], y[150:], ax=ax).collections[1].get_offsets()
    assert_allclose(points.T[::-1], calibration_curve(y[150:][p >= 0.05], p[p >= 0.05], n_bins=10))
    line = plots.plot_coverage(model, X[150:], y[150:], ax=Figure().subplots()).lines[0]
    hits = y[150:][p >= 0.05]
    assert_allclose(line.get_xydata()[-1], [hits.sum() / y[150:].sum(), hits.mean()])


def test_regression(ax):
    model = Regressor().fit(X[:150], X[:150, :2] ** 2)
    true, predicted = X[150:, :2] ** 2, model.predict(X[150:])
    points = plots.plot_predictions(model, X[150:], true, ax=ax, target=1).collections[0]
    assert_allclose(points.get_offsets().T, [true[:, 1], predicted[:, 1]])
    points = plots.plot_residuals(model, X[150:], true, ax=ax).collections[1]
    assert_allclose(points.get_offsets()[:, 1], (true - predicted)[:, 0])
    with pytest.raises(ValueError, match="no target 2"):
        plots.plot_residuals(model, X[150:], true, ax=ax, target=2)
    with pytest.raises(ValueError, match="use plot_predictions"):
        plots.plot_confusions(model, X[150:], true, ax=ax)


def test_a_plot_that_does_not_apply_says_what_does(ax):
    model = Classifier().fit(X, Y)
    for plot, message in [
        (plots.plot_hierarchy, "needs a HierarchicalClassifier"),
        (plots.plot_calibration, "calibrate=True"),
        (plots.plot_residuals, "needs a Regressor"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(model, X, Y, ax=ax)
