import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics as reference

from anymargin import Hierarchy, metrics

TRUE = ["a/x/1", "a/x/1", "a/y", "b"]
FOUND = ["a/x/1", "a/x/2", "b/z", "b/z"]
EDGES = [("top", "a"), ("top", "b"), ("a", "x"), ("a", "y"), ("b", "z"), ("x", "1"), ("x", "2")]
#: Of 9 true and 10 predicted nodes, 6 are right.
WORKED = {
    "zero_one_loss": 3 / 4,
    "symmetric_difference": (0 + 2 + 4 + 1) / 4,
    "h_loss": (0 + 2 + 2 + 1) / 4,
    "micro_precision": 6 / 10,
    "micro_recall": 6 / 9,
    "micro_f1": 12 / 19,
    "level_accuracy": [3 / 4, 2 / 3, 1 / 2],
}
FORMS = {
    "strings": (list, {"separator": "/"}),
    "listed paths": (list, {"hierarchy": TRUE + FOUND}),
    "unseen labels": (list, {"hierarchy": Hierarchy(["a/x"])}),
    "paths along edges": (list, {"hierarchy": Hierarchy(edges=EDGES)}),
    "unseen below edges": (list, {"hierarchy": Hierarchy(edges=EDGES[:3])}),
    "names": (lambda y: [p[-1] for p in y], {"hierarchy": EDGES}),
    "tuples": (lambda y: [tuple(p.split("/")) for p in y], {}),
    "levels": (lambda y: pd.Series(y).str.split("/", expand=True), {}),
    "sets": (lambda y: [{p, p[0]} for p in y], {"separator": "/"}),
    "placeholders": (
        lambda y: [".".join([*p.split("/"), "-", "-"][:3]) for p in y],
        {"separator": "."},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_worked_example_in_every_form(form):
    convert, where = FORMS[form]
    for name, expected in WORKED.items():
        assert getattr(metrics, name)(convert(TRUE), convert(FOUND), **where) == pytest.approx(
            expected
        ), name


def test_only_hierarchical_measures_split_strings_unasked():
    assert metrics.h_loss(TRUE, FOUND) == WORKED["h_loss"]
    assert metrics.level_accuracy(TRUE, FOUND) == pytest.approx(WORKED["level_accuracy"])
    assert metrics.micro_f1(TRUE, FOUND) == 1 / 4


def test_two_leaves_differ_by_their_distance_and_have_h_loss_two():
    rng = np.random.default_rng(0)
    for u, v in rng.integers(0, 2, (30, 2, 4)).tolist():
        shared = int(np.cumprod(np.equal(u, v)).sum())
        y, found = [tuple(u)], [tuple(v)]
        assert metrics.symmetric_difference(y, found) == 8 - 2 * shared
        assert metrics.h_loss(y, found) == (2 if u != v else 0)
        assert metrics.micro_precision(y, found) == metrics.micro_recall(y, found)


def test_a_dag_counts_every_ancestor_once():
    dag = {"a": None, "b": None, "c": ["a", "b"], "d": "c"}
    assert metrics.symmetric_difference(["d"], ["a"], hierarchy=dag) == 3
    assert metrics.h_loss(["d"], ["a"], hierarchy=dag) == 1


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        sp.csr_array,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda Y: [set(np.flatnonzero(row)) for row in Y],
    ],
)
def test_label_sets_agree_with_scikit_learn(convert):
    A, B = np.random.default_rng(0).integers(0, 2, (2, 40, 3))
    a, b = convert(A), convert(B)
    assert metrics.zero_one_loss(a, b) == pytest.approx(reference.zero_one_loss(A, B))
    assert metrics.symmetric_difference(a, b) == pytest.approx(3 * reference.hamming_loss(A, B))
    found = [f(a, b) for f in (metrics.micro_precision, metrics.micro_recall, metrics.micro_f1)]
    assert found == pytest.approx(
        reference.precision_recall_fscore_support(A, B, average="micro")[:3]
    )


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [1, 0], "b": [0, 1]})
    assert metrics.zero_one_loss(frame, frame[["b", "a"]]) == 0


def test_labels_keep_their_spelling_and_abstention_is_an_error():
    assert metrics.zero_one_loss(["01", "1.10", "1", "a"], [1, "1.1", "1", None]) == 3 / 4
    assert metrics.micro_precision(["a", "b"], ["a", None]) == 1


@pytest.mark.parametrize(
    ("true", "found", "message"),
    [
        (["a"], ["a", "b"], "1 rows and y_pred has 2"),
        (["a", None], ["a", None], "Row 1"),
        (["a", np.nan], ["a", "b"], "Row 1"),
        (np.eye(2), [{0}, {1}], "0/1 matrix"),
        (np.eye(2), np.eye(2, 3), "shape"),
        ([["a"], ["a", "b"]], [["a"], ["b"]], "levels of one path or several"),
    ],
)
def test_bad_labels(true, found, message):
    with pytest.raises(ValueError, match=message):
        metrics.micro_f1(true, found)


def test_auprc():
    truth, scores = [[1, 0], [1, 0]], [[0.9, 0.8], [0.7, 0.1]]
    assert metrics.auprc(sp.csr_array(truth), scores) == pytest.approx((1 + 2 / 3) / 2)


def test_ties_are_averaged_and_an_absent_truth_is_a_miss():
    arguments = ["a", "b", "z"], [[3, 2, 1], [5, 1, 1], [1, 2, 3]]
    assert metrics.rank(*arguments, list("abc")).tolist() == [1, 2.5, np.inf]
    found = [metrics.top_k_accuracy(*arguments, k, list("abc")) for k in (1, 2, 9)]
    assert found == pytest.approx([1 / 3, 1 / 2, 2 / 3])
    assert metrics.rank([1, 0], pd.DataFrame([[1, 2], [1, 2]], columns=["u", "v"])).tolist() == [
        1,
        2,
    ]
    with pytest.raises(ValueError, match="give the candidates"):
        metrics.rank(*arguments)


def test_ranks_among_each_rows_candidates():
    lists = [[{1}, {1, 2}], [{3}]]
    assert metrics.rank([{1}, {3}], [[0, 1], [0]], row_candidates=lists).tolist() == [2, 1]
    with pytest.raises(ValueError, match="Row 1"):
        metrics.rank([{1}, {3}], [[0, 1], [0, 1]], row_candidates=lists)


def test_calibration_error():
    assert metrics.calibration_error([1, 0, 1, 1], [0.9, 0.9, 0.3, 0.3]) == pytest.approx(0.55)


def test_text_is_not_compared_with_numbers():
    with pytest.raises(ValueError, match="such as '0', but y_pred such as 0"):
        metrics.zero_one_loss(["0", "1"], [0, 1])
