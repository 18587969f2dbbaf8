import warnings

import numpy as np
import pandas as pd
import pytest

from anymargin.tables import TableEncoder, TableWarning, infer_columns

N = 120
rng = np.random.default_rng(0)


def strings(letters, length):
    return ["".join(rng.choice(list(letters), length)) for _ in range(N)]


def phrases(length):
    return [" ".join(rng.choice(strings("abcdefgh", 4)[:40], length)) for _ in range(N)]


CASES = [
    ("price", rng.normal(size=N), "numeric"),
    ("count", rng.permutation(10 * N)[:N], "numeric"),
    ("gaps", ["1.5", "NA", "?", " 2 ", None, "n/a"] * 20, "numeric"),
    ("grouped", ["1,234.5", "12", "7.25"] * 40, "numeric"),
    ("comma", ["1,5", "2.000,25", "3"] * 40, "numeric"),
    ("money", ["$1,200.50", "-$3", "$40"] * 40, "numeric"),
    ("share", ["5%", "12.5 %", ""] * 40, "numeric"),
    ("remarks", [*map(str, rng.normal(size=N - 1)), "see note"], "numeric"),
    ("day", pd.date_range("2020-01-01", periods=N), "numeric"),
    ("day", [str(day.date()) for day in pd.date_range("2020-01-01", periods=N)], "numeric"),
    ("nullable", pd.array([1, None, 3] * 40, dtype="Int64"), "numeric"),
    ("embedding", list(rng.normal(size=(N, 3))), "numeric"),
    ("colour", ["red", "green", None] * 40, "categorical"),
    ("city", ["New York", "San Jose", "Oslo"] * 40, "categorical"),
    ("zip", ["00501", "10001", "02134"] * 40, "categorical"),
    ("doors", ["2", "3", "4", "5more"] * 30, "categorical"),
    ("flag", [True, False] * 60, "categorical"),
    ("grade", pd.Categorical([1, 2, 3] * 40), "categorical"),
    ("store_id", [11, 12, 13] * 40, "categorical"),
    ("role", ["MANAGEMENT", "ENGINEERING", "MARKETING"] * 40, "categorical"),
    ("title", phrases(3), "text"),
    ("few titles", phrases(3)[:12] * 10, "text"),
    ("body", phrases(40), "text"),
    ("tokens", [text.split() for text in phrases(9)], "text"),
    ("chinese", strings("机器学习分类模型数据", 12), "text"),
    ("protein", strings("ACDEFGHIKLMNPQRSTVWY", 80), "sequence"),
    ("epitope", strings("ACDEFGHIKLMNPQRSTVWY", 9), "sequence"),
    ("read", strings("acgt", 30), "sequence"),
    ("id", rng.permutation(N) + 1000, "id"),
    ("CustomerID", rng.permutation(N) + 1000, "id"),
    ("Unnamed: 0", np.arange(N), "id"),
    ("n", [str(row + 1) for row in range(N)], "id"),
    ("code", [f"P{row:05}" for row in range(N)], "id"),
    ("hash", strings("0123456789abcdef", 32), "id"),
    ("token", strings("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 30), "id"),
    ("blank", [None] * N, "ignore"),
    ("blank", [np.nan] * N, "ignore"),
    ("same", ["x"] * N, "ignore"),
]


@pytest.mark.parametrize(("name", "cells", "kind"), CASES, ids=[case[0] for case in CASES])
def test_kind(name, cells, kind):
    frame = pd.DataFrame({name: cells, "other": np.linspace(0, 1, N)})
    assert infer_columns(frame) == {name: kind, "other": "numeric"}


def test_the_only_column_is_an_input_even_if_its_values_all_differ():
    assert infer_columns(strings("abcdefghijklmnop", 8)) == {"text": "text"}
    assert infer_columns(["spam", "ham", "spam"]) == {"text": "text"}
    assert infer_columns(pd.DataFrame({"t": range(50)})) == {"t": "numeric"}
    with pytest.raises(ValueError, match="No column is left"):
        TableEncoder().fit(pd.DataFrame({"id": range(50)}))


def test_overrides_are_matched_loosely_and_checked():
    frame = pd.DataFrame({"Zip ": [1, 2, 1], "x": [0.5, 1, 2]})
    assert infer_columns(frame, {"zip": "categorical"}) == {"Zip ": "categorical", "x": "numeric"}
    with pytest.raises(ValueError, match="'zap', which is not one of the columns"):
        infer_columns(frame, {"zap": "text"})
    with pytest.raises(ValueError, match="cannot be 'number'"):
        infer_columns(frame, {"x": "number"})


def leaks(frame, target):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        TableEncoder().fit(frame, target)
    return {str(w.message).split("'")[1] for w in caught if w.category is TableWarning}


def test_columns_that_give_the_target_away_draw_a_warning():
    y = rng.integers(12, size=400)
    frame = pd.DataFrame(
        {
            "copy": [f"c{label}" for label in y],
            "number": y * 2.5,
            "parent": [f"p{label // 3}" for label in y],
            "useful": np.where(rng.random(400) < 0.8, y, 0).astype(str).astype(object) + "x",
            "noise": rng.normal(size=400),
            "rare": rng.integers(300, size=400),
        }
    )
    assert leaks(frame, y) == {"copy", "number", "parent"}
    assert leaks(frame, np.exp(frame["noise"])) == {"noise"}
    assert leaks(frame, np.arange(400) == 7) == set()


def test_real_tables(data_dir):
    enzymes = pd.read_csv(data_dir / "enzymes/remote_test.tsv.gz", sep="\t")
    kinds = infer_columns(enzymes)
    assert (kinds["Entry"], kinds["Sequence"]) == ("id", "sequence")
    abalone = pd.read_csv(data_dir / "uci/abalone-train.csv")
    assert leaks(abalone.drop(columns="class"), abalone["class"]) == set()
    assert list(infer_columns(abalone).values()) == ["categorical"] + ["numeric"] * 8
    wipo = pd.read_csv(next((data_dir / "text/wipo-alpha-d").glob("*train*")))
    assert leaks(wipo.drop(columns="class"), wipo["class"].factorize()[0]) == {"ipc6"}
