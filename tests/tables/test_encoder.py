import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from anymargin._runtime.points import dense
from anymargin.tables import TableEncoder, TableWarning
from anymargin.tables.numbers import read_number
from anymargin.tables.text import words

CSV = """id,Price,zip,sale,made,title,Sequence
a1,1.5,00501,True,2020-01-02,red cotton shirt,MKVLA
a2,NA,10001,False,2021-03-04,blue denim jeans,MKKLA
a3,4,00501,True,,steel frying pan,MAVLA
a4,10,,False,2022-05-06,,NA
"""


def as_text():
    return pd.read_csv(io.StringIO(CSV), dtype=str, keep_default_na=False)


def same_views(left, right):
    assert list(left.blocks) == list(right.blocks)
    for name, block in left.blocks.items():
        assert_array_equal(dense(block), dense(right.blocks[name]))


def test_views():
    encoder = TableEncoder().fit(as_text())
    assert encoder.view_kinds_ == {
        "numeric": "numeric",
        "categorical": "categorical",
        "title": "text",
        "Sequence": "sequence",
    }
    blocks = encoder.transform(as_text()).blocks
    assert_array_equal(blocks["numeric"], [[1.5, 18263], [4, 18690], [4, 18690], [10, 19118]])
    assert_array_equal(blocks["categorical"][[0, 3]], [[0, 1, 0, 0, 1], [1, 0, 0, 1, 0]])
    assert_allclose(sp.linalg.norm(blocks["title"], axis=1), [1, 1, 1, 0])
    assert blocks["Sequence"].tolist() == ["MKVLA", "MKKLA", "MAVLA", "NA"]


def test_every_form_of_the_same_rows_gives_the_same_views():
    encoder = TableEncoder({"Sequence": "ignore"}).fit(as_text())
    expected = encoder.transform(as_text())
    typed = pd.read_csv(io.StringIO(CSV), parse_dates=["made"])
    shuffled = typed.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} ").assign(more=1)
    mixed = [*typed.to_dict("records")[:2], *shuffled.to_dict("records")[2:]]
    zoned = typed.assign(made=typed["made"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    forms = [typed, typed.convert_dtypes(), typed.astype("category"), shuffled, mixed, zoned]
    for X in [*forms, typed.drop(columns="id"), typed.to_numpy(), as_text().to_numpy().tolist()]:
        same_views(encoder.transform(X), expected)
    same_views(pickle.loads(pickle.dumps(encoder)).transform(typed), expected)
    assert len(encoder.transform([])) == len(encoder.transform(typed[:0])) == 0


def test_threads_get_the_same_views():
    encoder, rows = TableEncoder().fit(as_text()), as_text().to_dict("records")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: encoder.transform([rows[i % 4]]), range(80)))
    for i, views in enumerate(results):
        same_views(views, encoder.transform(rows)[i % 4 : i % 4 + 1])


@pytest.mark.parametrize("categories", [5, 200])
def test_one_hot_equals_scikit_learn(categories):
    codes = np.random.default_rng(0).integers(categories, size=(600, 2))
    frame = pd.DataFrame(codes, columns=["a", "b"]).map("c{}".format)
    new = pd.concat([frame[300:], pd.DataFrame({"a": ["never seen"], "b": [None]})]).fillna("")
    encoder = TableEncoder(dict.fromkeys("ab", "categorical")).fit(frame[:300])
    oracle = OneHotEncoder(handle_unknown="ignore").fit(frame[:300])
    block = dense(encoder.transform(new).blocks["categorical"])
    assert_array_equal(block, oracle.transform(new).toarray())
    assert not block[-1].any()


def test_categories_that_differ_only_in_spelling_stay_apart():
    encoder = TableEncoder({"a": "categorical"}).fit([{"a": a} for a in ("1.1", "1.10", "x", "X")])
    block = encoder.transform([{"a": a} for a in ("1.10", "X", "1.100")]).blocks["categorical"]
    assert_array_equal(block, [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]])


def test_tf_idf_equals_scikit_learn():
    rng = np.random.default_rng(0)
    vocabulary = [f"Word{number}," for number in range(300)] + ["café", "x"]
    texts = [" ".join(rng.choice(vocabulary, 30)) for _ in range(40)]
    oracle = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+").fit(texts[:20])
    block = TableEncoder().fit(texts[:20]).transform(texts).blocks["text"]
    assert block.has_canonical_format
    assert_allclose(block.toarray(), oracle.transform(texts).toarray())


def test_short_texts_match_across_misspellings():
    encoder = TableEncoder().fit(["running shoes", "frying pan", "garden hose"])
    block = encoder.transform(["runing shoe", "running shoes", "frying pan"]).blocks["text"]
    similarity = (block @ block.T).toarray()[0]
    assert similarity[1] > 0.6
    assert similarity[2] < 0.2


def test_words_in_other_scripts():
    assert words("Cafe\u0301 STRAßE 学习 हिन्दी") == ["café", "strasse", "学", "习", "हिन्दी"]


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_finds_the_same_words(text):
    assert [*words(text), "é"] == words(text + " é")


@given(st.integers(-(10**12), 10**12))
def test_numbers_are_read_in_every_style(cents):
    text = f"{cents / 100:,.2f}"
    assert read_number(text.replace(",", "")) == cents / 100
    assert read_number(text, "thousands") == cents / 100
    assert read_number(text.translate(str.maketrans(",.", ".,")), "decimal comma") == cents / 100


def test_an_ambiguous_comma_is_pointed_out():
    with pytest.warns(TableWarning, match="'1,234' is read as 1234"):
        TableEncoder().fit([{"x": "1,234"}, {"x": "2,500"}])


def test_remarks_among_numbers_count_as_missing_with_a_warning():
    rows = [{"x": x} for x in [*np.arange(21.0) / 2, "broken"]]
    with pytest.warns(TableWarning, match="'broken' at row 21"):
        assert TableEncoder().fit(rows).transform(rows).blocks["numeric"][-1] == 5


def test_lists_of_numbers_are_vectors():
    encoder = TableEncoder().fit([{"v": [1, 2]}, {"v": [3, 6]}, {"v": None}])
    block = encoder.transform([{"v": None}, {"v": np.array([7, np.nan])}]).blocks["numeric"]
    assert_array_equal(block, [[2, 4], [7, 4]])
    with pytest.raises(ValueError, match="lists of 2 numbers, but row 0"):
        encoder.transform([{"v": [1, 2, 3]}])


def test_a_text_column_may_have_the_name_of_a_view():
    encoder = TableEncoder({"numeric": "text"}).fit([{"numeric": "a b", "x": 1.5}])
    assert encoder.view_kinds_ == {"numeric_": "text", "numeric": "numeric"}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([{"prize": 1, "kind": "a"}], "lacks the column 'price'.*Is 'prize' meant"),
        ([{"price": "cheap", "kind": "a"}], "'price' has 'cheap' at row 0"),
        ([{"price": "1,234", "kind": "a"}], "'price' has '1,234' at row 0"),
        ([{"price": np.inf, "kind": "a"}], "'price' has infinity at row 0"),
        ([{"Price": 1, "PRICE": 2, "kind": "a"}], "could each be 'price'"),
        (pd.DataFrame([[1, 2, "a"]], columns=["price", "price", "kind"]), "could each be"),
        ([{"price": 1, "kind": "a"}, "b"], "row 1 is a str"),
        ([[1, "a"], [2]], "row 1 does not"),
        (["a"], "1 unnamed column"),
        ("a", "single string"),
        ({"price": 1}, r"pass \[X\]"),
        (None, "NoneType"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(X, message):
    encoder = TableEncoder().fit([{"price": 1.5, "kind": "a"}, {"price": 2, "kind": "b"}])
    with pytest.raises(ValueError, match=message):
        encoder.transform(X)
