import base64
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import balanced_accuracy_score, r2_score

from anymargin import (
    Classifier,
    HierarchicalClassifier,
    Hierarchy,
    MultilabelClassifier,
    Regressor,
    StructuredPredictor,
    metrics,
)
from anymargin.report import label_page, markup, vector_page, write_report

pytest.importorskip("matplotlib")

rng = np.random.default_rng(0)
CODES = rng.integers(6, size=160)
X = rng.normal(size=(6, 4))[CODES] + 0.8 * rng.normal(size=(160, 4))
TRAIN, TEST = slice(100), slice(100, None)
HOSTILE = [
    "<script>document.title='run'</script>",
    '"><img src=x>',
    "$\\frac{$",
    "a&b\x01",
    "猫",
    "x",
]


class Page(HTMLParser):
    """The parts of a report that a reader sees."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def card(self, name):
        at = self.texts.index(name)
        return self.texts[at + 1], self.texts[at + 2].removeprefix("baseline ")


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Writes a report and reads it back. Figures are slow, so they are drawn only on request."""

    def write(model, X, y, figures=False, **options):
        for module in () if figures else (label_page, vector_page):
            monkeypatch.setattr(module, "figure", lambda title, *_, **__: markup.tag("p", title))
        write_report(model, X, y, tmp_path / "report.html", **options)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


@pytest.fixture(scope="module")
def hostile_page(tmp_path_factory):
    labels = [(HOSTILE[code // 2], HOSTILE[code]) for code in CODES]
    frame = pd.DataFrame(X, columns=["<b>", "b", "c", "d"]).assign(note=rng.choice(HOSTILE, 160))
    model = HierarchicalClassifier(calibrate=True).fit(frame[TRAIN], labels[TRAIN])
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(model, frame[TEST], labels[TEST], path, ids=[f"<i>{n}" for n in range(60)])
    return path


def test_users_text_stays_text_and_the_page_needs_no_other_file(hostile_page):
    page = Page(hostile_page.read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "i", "link"}
    assert HOSTILE[0] in page.texts
    assert any(text.startswith("<i>") for text in page.texts)
    assert len(page.sources) == 7
    drawn = set()
    for source in page.sources:
        kind, content = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        drawn |= set(ElementTree.fromstring(base64.b64decode(content)).itertext())
    assert any(text.startswith(HOSTILE[2]) for text in drawn)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_chromium_shows_every_figure_and_runs_nothing(hostile_page, tmp_path):
    probe = tmp_path / "probe.html"
    probe.write_text(
        f'<iframe src="{hostile_page.as_uri()}" width="1000"></iframe><script>onload = () => {{'
        "const page = frames[0].document, root = page.documentElement;"
        "document.title = [page.title, [...page.images].filter(i => i.naturalWidth).length,"
        "root.scrollWidth <= root.clientWidth]}</script>"
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout
    assert re.search("<title>(.*)</title>", shown)[1] == "Model report,7,true"


def test_classes(report):
    model = Classifier().fit(X[TRAIN], CODES[TRAIN])
    page, predicted = report(model, sp.coo_array(X[TEST]), CODES[TEST]), model.predict(X[TEST])
    usual = np.mean(CODES[TEST] == np.bincount(CODES[TRAIN]).argmax())
    assert page.card("Accuracy") == (f"{model.score(X[TEST], CODES[TEST]):.1%}", f"{usual:.1%}")
    balanced = balanced_accuracy_score(CODES[TEST], predicted)
    assert page.card("Balanced accuracy") == (f"{balanced:.1%}", "16.7%")
    assert any("calibrate=True" in text for text in page.texts)


def test_the_most_confident_mistake_comes_first_with_its_training_rows(report):
    model = Classifier(calibrate=True).fit(X[TRAIN], CODES[TRAIN])
    page = report(model, X[TEST], CODES[TEST], ids=[f"case {n}" for n in range(60)])
    wrong = model.predict(X[TEST]) != CODES[TEST]
    worst = np.argmax(model.predict_proba(X[TEST]).max(axis=1) * wrong)
    nearest = model.explain(X[TEST][[worst]]).rows[0, 0]
    first = page.texts[page.texts.index("Nearest training rows") + 1 :]
    assert first[:2] == [f"case {worst}", str(CODES[TEST][worst])]
    assert first[4].strip() == str(CODES[nearest])
    assert first[5].startswith(f"(row {nearest + 1},")


PATHS = np.array([f"{code // 3}/{code}" for code in CODES], dtype=object)
PATHS[-3:] = "0", "0/new", "new/new"
DAG = Hierarchy.from_edges(
    [("top", "a"), ("top", "b"), *zip("aaabbb", "012345", strict=True), ("b", "0")]
)
INDICATORS = pd.DataFrame(X[:, :3] > 0.3, columns=["p", "q", "r"]).astype(int)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (HierarchicalClassifier(), PATHS),
        (HierarchicalClassifier(), pd.DataFrame({"a": CODES // 3, "b": CODES})),
        (
            HierarchicalClassifier(DAG),
            [{str(a), str(a * b % 6)} for a, b in enumerate(CODES) for a in [a % 6]],
        ),
        (MultilabelClassifier(calibrate=True), INDICATORS),
        (MultilabelClassifier(), sp.csr_array(INDICATORS)),
        (MultilabelClassifier(), [{*np.flatnonzero(row > 0.5).tolist()} for row in X]),
    ],
    ids=["paths", "levels", "dag", "frame", "sparse", "sets"],
)
def test_headline_figures_equal_those_of_evaluate(report, model, y):
    model.fit(X[TRAIN], y[TRAIN])
    page, figures = report(model, X[TEST], y[TEST]), metrics.evaluate(model, X[TEST], y[TEST])
    assert page.card("Exactly right")[0] == f"{1 - figures['error']:.1%}"
    assert page.card("Wrong labels a row")[0] == f"{figures['symmetric_difference']:.2f}"
    for name in ("Micro-F1", "Precision", "Recall"):
        assert page.card(name)[0] == f"{figures[name.lower().replace('-', '_')]:.1%}"


def test_regression(report):
    y = pd.DataFrame({"heat": X[:, 0] ** 2, "cold": X[:, 1]})
    model = Regressor().fit(X[TRAIN], y[TRAIN])
    page = report(model, X[TEST], y[TEST][["cold", "heat"]], figures=True)
    usual = np.tile(y[TRAIN].mean(), (60, 1))
    expected = [f"{r2_score(y[TEST], guess):.3f}" for guess in (model.predict(X[TEST]), usual)]
    assert list(page.card("R²")) == expected
    assert len(page.sources) == 4


def test_a_model_from_the_command_line_lends_its_names(report):
    model = Regressor().fit(X, X[:, :2] ** 2)
    model.source_ = {"ids": ["plant"] * 160, "layout": {"target": {"names": ["heat", "cold"]}}}
    texts = report(model, X, X[:, :2] ** 2).texts
    assert "cold" in texts
    assert any(text.startswith("(plant, ") for text in texts)


def test_a_low_rank_model_lists_its_mistakes_without_training_rows(report):
    texts = report(Classifier(rank=5).fit(X[TRAIN], CODES[TRAIN]), X[TEST], CODES[TEST]).texts
    assert "Nearest training rows" not in texts
    assert any("cannot name the training rows" in text for text in texts)


def test_objects(report):
    y = [{code, code + 1} for code in CODES.tolist()]
    model = StructuredPredictor().fit(X[TRAIN], y[TRAIN])
    page = report(model, X[TEST], y[TEST])
    assert page.card("Accuracy")[0] == f"{model.score(X[TEST], y[TEST]):.1%}"


def test_one_row_without_mistakes_or_evidence(report):
    texts, y = ["red shirt", "blue shirt", "iron pan", "steel pan"], ["a", "a", "b", "b"]
    model = Classifier().fit(texts, y)
    assert "Every row is right." in report(model, ["iron pan"], ["b"], figures=True).texts
    assert report(model, ["???"], model.predict(["???"])).card("Error")[0] == "0.0%"
    assert "blue <shirt>" in report(model, ["blue <shirt>"], ["b"]).texts


def test_bad_arguments_are_refused_and_write_nothing(tmp_path, monkeypatch):
    model, path = Classifier().fit(X, CODES), tmp_path / "report.html"
    for arguments, message in [
        ((Classifier(), X, CODES, path), "not fitted"),
        ((model, X, CODES[1:], path), "160 rows, but y has 159"),
        ((model, X, CODES.astype(str), path), "y has labels such as '"),
        ((model, X, CODES, path, [1, 2]), "2 ids"),
        ((model, X, CODES, tmp_path / "absent" / "report.html"), "no folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            write_report(*arguments)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match=r"anymargin\[plot\]"):
        write_report(model, X, CODES, path)
    assert not list(tmp_path.iterdir())
