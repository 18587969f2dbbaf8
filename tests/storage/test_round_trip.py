import json
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_regressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from storage.make_fixtures import tasks

import anymargin as am
from anymargin import baselines, machines, methods
from anymargin import kernels as k
from anymargin._runtime.storable import STORABLE
from anymargin.io.model_file import UnstorableError
from anymargin.io.storage import classes

TASKS = tasks()
X, LABELS = np.array(TASKS["classes"][1]), TASKS["classes"][2]
PROTEINS, PATHS = TASKS["sequences"][1:]
ROWS = TASKS["table"][1]
CODES = np.arange(len(X)) % 4
SAYS = ("predict", "decision_function", "predict_proba", "predict_embedding", "predict_top")


def exact(value):
    """A value spelt so that any difference in content, type or form shows."""
    if sp.issparse(value):
        return type(value), exact(value.toarray())
    if isinstance(value, pd.DataFrame):
        return exact(value.columns.tolist()), exact(value.to_numpy())
    if isinstance(value, np.ndarray):
        return value.dtype, exact(value.tolist())
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, value))
    return (type(value), *map(exact, value)) if isinstance(value, list | tuple) else repr(value)


@pytest.fixture
def check(tmp_path):
    def round_trip(model, X, y):
        am.save(model.fit(X, y), tmp_path / "model.amm")
        loaded = am.load(tmp_path / "model.amm")
        assert repr(clone(loaded)) == repr(model)
        for name in (name for name in SAYS if hasattr(model, name)):
            assert exact(getattr(loaded, name)(X)) == exact(getattr(model, name)(X)), name
        if hasattr(model, "explain") and getattr(model, "rank", None) is None:
            assert exact([*vars(loaded.explain(X)).values()]) == exact(
                [*vars(model.explain(X)).values()]
            )
        # Predicting must not have put anything into the model that a file would hold.
        am.save(loaded, tmp_path / "again.amm")
        assert (tmp_path / "again.amm").read_bytes() == (tmp_path / "model.amm").read_bytes()
        return loaded

    return round_trip


OUTPUTS = {
    "classes": (am.Classifier(), LABELS),
    "sets": (am.MultilabelClassifier(), TASKS["labels"][2]),
    "paths": (am.HierarchicalClassifier(), PATHS),
    "dag": (clone(TASKS["hierarchy-dag"][0]), TASKS["hierarchy-dag"][2]),
    "vectors": (am.Regressor(), X**2),
    "objects": (am.StructuredPredictor(), TASKS["objects"][2]),
}
METHODS = [getattr(methods, name) for name in methods.__all__ if name != "Method"]
MEANINGLESS = {("rival", "vectors"), *(("pairwise", name) for name in OUTPUTS if name != "classes")}


@pytest.mark.parametrize(
    ("method", "output"),
    [(m, name) for m in METHODS for name in OUTPUTS if (m.name, name) not in MEANINGLESS],
)
def test_every_method_with_every_output(method, output, check):
    model, y = OUTPUTS[output]
    check(clone(model).set_params(method=method(), calibrate=method.name == "ridge"), X, y)


bio = pytest.mark.skipif(not find_spec("pyopal"), reason="needs the extra bio")
KERNELS = [
    *((kernel, X) for kernel in (k.Linear(), k.Polynomial(2), k.Gaussian(), k.Laplacian())),
    *((kernel, sp.csr_array(X)) for kernel in (k.Linear(), k.Gaussian())),
    (k.Tanimoto(), abs(X)),
    (k.Distance("cityblock"), X),
    (k.Distance("precomputed"), cdist(X, X)),
    (k.Precomputed(), X @ X.T),
    ((2 * k.Linear().normalized() + 1) ** 3 * k.Gaussian().on(slice(2)), X),
    (k.Linear().inverted() + k.Linear().stereographic(2.0), X),
    (k.Gaussian().on(["a", "c"]), pd.DataFrame(X, columns=[*"abc"])),
    *((kernel, PROTEINS) for kernel in (k.Spectrum((1, 2)), k.Gappy(), k.Mismatch(3, 1))),
    (k.Subsequence(2), PROTEINS),
    pytest.param(k.Alignment(), PROTEINS, marks=bio),
    pytest.param(k.Trace(), PROTEINS, marks=bio),
    (k.Jaccard(), [set(protein[:5]) for protein in PROTEINS]),
    (k.Kendall(), np.argsort(X)),
]


@pytest.mark.parametrize(("kernel", "X"), KERNELS, ids=lambda value: type(value).__name__)
def test_every_kernel(kernel, X, check):
    check(am.Classifier(kernel=kernel, method="mmr"), X, LABELS)


def test_the_language_model_kernel(check, monkeypatch):
    def composition(proteins, *settings):
        return np.array([[protein.count(a) for a in "ACDEFGHIK"] for protein in proteins])

    # The network is not part of a model file, so any embedding will do.
    monkeypatch.setattr("anymargin.kernels.sequences.esm.embed", composition)
    check(am.Classifier(kernel=k.ESM(), method="mmr"), PROTEINS, LABELS)


@pytest.mark.parametrize("method", ["mmr", "rival", "ridge"])
def test_low_rank(method, check):
    check(am.Classifier(method=method, rank=8), X, LABELS)


def test_no_kernel_is_left_out():
    covered = {type(getattr(case, "values", case)[0]).__name__ for case in KERNELS}
    # The last two have tests of their own.
    assert set(k.__all__) - covered == {"Kernel", "parse_kernel", "Function", "ESM"}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (am.Classifier(coding="mean", scale="item"), CODES.astype(np.uint8)),
        (am.Classifier(method=methods.MMR(bias=True), random_state=1), CODES > 1),
        (am.Classifier(class_weight={0: 2.0}), pd.Series(CODES, dtype="category")),
        (am.MultilabelClassifier(), pd.DataFrame(X > 0, columns=["a", 1, 2.5])),
        (am.MultilabelClassifier(decoder="known"), sp.csr_matrix(X > 0)),
        (am.HierarchicalClassifier(), pd.DataFrame({"top": CODES // 2, "leaf": LABELS})),
        (am.HierarchicalClassifier({1: 0, 2: 0, 3: 1, 4: 1}), [{1 + c, 2} for c in CODES]),
        (am.Regressor(embedding="gaussian", method="mmr"), X[:, 0]),
        (am.Regressor(scale="variable"), pd.DataFrame(X, columns=[*"abc"])),
        (am.StructuredPredictor(), [frozenset({int(c), "x"}) for c in CODES]),
        (am.StructuredPredictor(center=True), X[CODES]),
        (am.StructuredPredictor(np.eye(4) + 1), CODES),
        (am.Tuned(am.Classifier(method="ridge", scale="none"), cv=KFold(2)), LABELS),
        (am.Tuned(am.Regressor(), cv=am.metrics.StratifiedSplit(2), search={"C": [1, 2]}), CODES),
        (
            am.Tuned(am.Classifier(gamma=1, method="mmr"), scoring=am.metrics.scorer("micro_f1")),
            CODES,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_options_and_forms_of_y(model, y, check):
    check(model, X, y)


@pytest.mark.parametrize("name", machines.__all__)
def test_every_machine(name, check):
    model = getattr(machines, name)()
    check(model, X, X[:, 0] ** 2 if is_regressor(model) else LABELS)


@pytest.mark.parametrize("name", baselines.__all__)
def test_every_baseline(name, check):
    check(getattr(baselines, name)(), X, PATHS)


def test_a_table_model_predicts_from_frames_and_dicts_in_threads(check):
    model = check(am.Classifier(calibrate=True), pd.DataFrame(ROWS), LABELS)
    expected = model.predict(pd.DataFrame(ROWS)).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: model.predict([row])[0], ROWS)) == expected


def test_the_source_of_a_model_is_kept(tmp_path):
    model = am.Classifier().fit(X, LABELS)
    model.source_ = {"columns": ["a", "b"], "base": 1, "labels": {"007": 3}, "separator": None}
    am.save(model, str(tmp_path / "model.amm"))
    assert am.load(str(tmp_path / "model.amm")).source_ == model.source_


class Thing:
    pass


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (am.Classifier(kernel=lambda a, b: a @ b.T), LABELS, "model.kernel.*precomputed"),
        (am.Classifier(kernel=k.Distance(lambda a, b: abs(a - b).sum())), LABELS, "kernel.metric"),
        (am.StructuredPredictor(lambda a, b: float(a is b)), [Thing(), Thing()] * 16, "pickle"),
        (machines.LPBoost(estimator=DecisionTreeClassifier(max_depth=1)), CODES > 1, "learner"),
        (make_pipeline(am.Classifier()), LABELS, "a Pipeline"),
    ],
    ids=["kernel", "metric", "objects", "learner", "pipeline"],
)
def test_what_needs_pickle_is_refused(model, y, message, tmp_path):
    with pytest.raises(UnstorableError, match=message):
        am.save(model.fit(X, y), tmp_path / "model.amm")
    assert not list(tmp_path.iterdir())


def test_mistaken_calls_are_refused(tmp_path):
    with pytest.raises(UnstorableError, match="not fitted"):
        am.save(am.Classifier(), tmp_path / "model.amm")
    with pytest.raises(UnstorableError, match="model first"):
        am.save(tmp_path / "model.amm", am.Classifier())


def test_a_new_process_loads_a_model_without_the_rest_of_the_package(tmp_path):
    model = am.Classifier().fit(ROWS, LABELS)
    am.save(model, tmp_path / "model.amm")
    script = (
        "import anymargin, json, sys; model = anymargin.load(sys.argv[1]);"
        "print(json.dumps([model.predict(json.load(sys.stdin)).tolist(), list(sys.modules)]))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model.amm"]
    output = subprocess.check_output(command, input=json.dumps(ROWS), text=True)
    predicted, modules = json.loads(output)
    assert predicted == model.predict(ROWS).tolist()
    assert not {"anymargin.cli", "anymargin.machines", "highspy", "matplotlib", "torch"} & {
        *modules
    }


def test_load_can_find_every_storable_class():
    for module in pkgutil.walk_packages(am.__path__, "anymargin."):
        source = find_spec(module.name).loader.get_source(module.name)
        if "\n@storable" in source:
            import_module(module.name)
    homes = {cls.__module__ for cls in STORABLE.values()} - {"anymargin._runtime.points"}
    assert homes <= set(classes._modules())
