"""CSV as people save it reads as the clean file does, or is refused with the cause."""

import bz2
import csv
import gzip
import io
import lzma
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anymargin.io import DataError, DataWarning, read, read_batches, rows

pytestmark = pytest.mark.filterwarnings("ignore::anymargin.io.DataWarning")

HEADER = ["id", "unit price", "weight", "town", "class"]
ROWS = [
    ["a1", "1234.5", "0.25", "Zürich", "NA"],
    ["a2", "12", "", "Köln", "None"],
    ["a3", "1000000", "-1.5", "Zürich", "007"],
    ["a4", "7.125", "3", "Köln", "1.10"],
    ["a5", "8", "4.75", "Köln", "1.1"],
]
EXPECTED = pd.DataFrame(
    {
        "unit price": [1234.5, 12, 1e6, 7.125, 8],
        "weight": [0.25, np.nan, -1.5, 3, 4.75],
        "town": ["Zürich", "Köln", "Zürich", "Köln", "Köln"],
    }
)


def table(header=HEADER, body=ROWS, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows([header, *body])
    return text.getvalue()


def with_column(position, cells):
    return [
        [*row[:position], cell, *row[position + 1 :]] for row, cell in zip(ROWS, cells, strict=True)
    ]


CLEAN = table()
GERMAN = [
    [r[0], p, r[2].replace(".", ","), *r[3:]]
    for r, p in zip(ROWS, ["1.234,5", "12", "1.000.000", "7,125", "8"], strict=True)
]
SAME = {
    "clean": CLEAN,
    "semicolons": table(delimiter=";"),
    "decimal commas": table(body=GERMAN, delimiter=";"),
    "quoted decimal commas": table(body=GERMAN),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "space after commas": CLEAN.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": table(delimiter="\t").encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,,\n  \n",
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-01-01\nBy,me\n" + CLEAN,
    "group names": "Item,Item,Size,Size,Size\n" + CLEAN,
    "sep line": "sep=;\n" + table(delimiter=";"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "units": CLEAN.replace("\n", "\n,EUR,kg,-,\n", 1),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "totals": CLEAN + "Total,1001261.625,6.5,,\n",
    "thousands": table(body=with_column(1, ["1,234.5", "12", "1,000,000", "7.125", "8"])),
    "spaced thousands": table(
        body=with_column(1, ["1\u202f234.5", "12", "1 000 000", "7.125", "8"])
    ),
    "currency": table(body=with_column(1, ["$1,234.50", "$12", "$1,000,000", "$7.125", "$8"])),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    **{
        f"missing as {word}": table(body=with_column(2, ["0.25", word, "\u22121.5", "3", "4.75"]))
        for word in ["NA", "n/a", "NaN", "null", "None", "?", "-", "#N/A"]
    },
}
SAME_AFTER_TRAINING = {
    "header case": table([f" {name.upper()} " for name in HEADER]),
    "underscores": table([name.replace(" ", "_") for name in HEADER]),
    "reordered": table(HEADER[::-1], [row[::-1] for row in ROWS]),
    "extra column": table(["note", *HEADER], [["x", *row] for row in ROWS]),
    "no header": CLEAN.partition("\n")[2],
}


def assert_clean(data):
    pd.testing.assert_frame_equal(data.X, EXPECTED, check_dtype=False)
    assert data.y.tolist() == ["NA", "None", "007", "1.10", "1.1"]
    assert data.ids.tolist() == ["a1", "a2", "a3", "a4", "a5"]
    assert data.task == "class"


@pytest.mark.parametrize("name", SAME)
def test_variant_reads_as_the_clean_file(write, name):
    assert_clean(read(write("data.csv", SAME[name])))


@pytest.mark.parametrize("name", [*SAME, *SAME_AFTER_TRAINING])
def test_variant_reads_like_the_training_file(write, name):
    training = read(write("train.csv", CLEAN))
    assert_clean(read(write("data.csv", {**SAME, **SAME_AFTER_TRAINING}[name]), like=training))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert_clean(read("-"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("title", "left out line 1"),
        ("totals", "line 7, a row of totals"),
        ("blank rows", "empty row"),
        ("Windows-1252", "--encoding"),
    ],
)
def test_nothing_is_left_out_or_guessed_without_a_word(write, name, words):
    with pytest.warns(DataWarning, match=words):
        read(write("data.csv", SAME[name]))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no data rows"),
        ("a,class\n", "no data rows"),
        (CLEAN + "a6,1\n", "line 7: has 2 cell"),
        (CLEAN + "a6,1,2,Bonn,x,y\n", "line 7: has 6 cell"),
        (CLEAN + 'a6,1,2,"Bonn,x\n', "line 7: a quoted cell"),
        (CLEAN + "a6,about 3,2,Bonn,x\n", "line 7: column 'unit price' holds 'about 3'.*--column"),
        (CLEAN + "a6,inf,2,Bonn,x\n", "line 7: .*infinite"),
        (CLEAN + 'a6,"1,5",2,Bonn,x\n', "line 7: .*'1,5'.*--decimal"),
        (CLEAN + "a6,1,2,Bonn,\n", "line 7: the target 'class' is missing.*--skip-unlabelled"),
        ("a,a,class\n1,2,x\n", "2 columns are called 'a'"),
        ("a;class\n1.234;x\n567;y\n", "line 2: '1.234'.*--decimal"),
        ("a\tclass\n1,234\tx\n567\ty\n", "line 2: '1,234'.*--decimal"),
        (b"a,class\n1,x\n\0\1\2", "binary"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
)
def test_refusals_name_the_place_and_the_cause(write, content, words):
    with pytest.raises(DataError, match=r"data\.csv.*" + words):
        read(write("data.csv", content))


def test_an_unclear_number_is_settled_by_an_option_a_neighbour_or_the_training_file(write):
    unclear = write("unclear.csv", "a;b;class\n1.234;1;x\n567;2;y\n")
    assert read(unclear, decimal=",").X["a"].tolist() == [1234, 567]
    assert read(unclear, decimal=".").X["a"].tolist() == [1.234, 567]
    training = read(write("train.csv", "a;b;class\n1.234;0,5;1.10\n567;2;2.5\n"), task="class")
    assert training.X["a"].tolist() == [1234, 567]
    assert read(unclear, like=training).X["a"].tolist() == [1234, 567]


def test_unlabelled_rows_can_be_skipped(write):
    with pytest.warns(DataWarning, match="line 7: left out 1 row"):
        assert_clean(read(write("data.csv", CLEAN + "a6,1,2,Bonn,\n"), skip_unlabelled=True))


def test_codes_with_leading_zeros_or_underscores_are_not_numbers(write):
    data = read(write("data.csv", "zip,lot,class\n" + "01234,1_0,x\n98765,2_0,y\n" * 2))
    assert data.X.iloc[0].tolist() == ["01234", "1_0"]


def test_a_file_without_a_header_keeps_its_first_row(write):
    data = read(write("iris.data", "5.1,3.5,setosa\n4.9,3.0,setosa\n7.0,3.2,versicolor\n"))
    assert data.X.to_numpy().tolist() == [[5.1, 3.5], [4.9, 3.0], [7.0, 3.2]]


def test_numbers_can_be_column_names(write):
    data = read(write("spectra.csv", "400,402,404,kind\n1,3,2,a\n2,1,5,b\n"))
    assert list(data.X) == ["400", "402", "404"]


def test_a_first_row_with_gaps_is_not_taken_for_a_title(write):
    data = read(write("data.csv", "1,,,x\n2,3,4,y\n5,6,7,x\n1,2,8,y\n"))
    assert len(data) == 4


def test_quotes_in_tab_separated_text_stay(write):
    path = write(
        "data.tsv", 'text\tclass\n"Hi" she said to me twice\ta\n"Never closed at all, it is\tb\n'
    )
    assert read(path).X["text"].tolist() == [
        '"Hi" she said to me twice',
        '"Never closed at all, it is',
    ]


def test_one_column_of_text_may_hold_commas(write):
    training = read(
        write("train.csv", "text,class\none two three four five,a\nsix seven and so on,b\n")
    )
    data = read(write("new.csv", 'text\n"a, b; c"\n"d, e; f"\n'), like=training)
    assert data.X["text"].tolist() == ["a, b; c", "d, e; f"]


def test_an_empty_row_of_a_single_column_is_mentioned(write):
    with pytest.warns(DataWarning, match=r"1 empty row.*line 3"):
        assert len(read(write("new.csv", "x\n1.5\n\n2.5\n\n"))) == 2


def test_a_missing_column_is_named(write):
    training = read(write("train.csv", CLEAN))
    with pytest.raises(DataError, match=r"lacks the column.*'weight'"):
        read(write("new.csv", CLEAN.replace("weight", "mass")), like=training)


def test_files_are_joined_by_column_name(write):
    second = table([name.upper() for name in HEADER[::-1]], [r[::-1] for r in GERMAN[2:]], ";")
    assert_clean(read([write("a.csv", table(body=ROWS[:2])), write("b.csv", second)]))


def test_batches_cover_the_file_and_ignore_its_target(write, monkeypatch):
    training = read(write("train.csv", CLEAN))
    monkeypatch.setattr(rows, "BLOCK_ROWS", 2)
    path = write("new.csv", table(body=[[*row[:-1], ""] for row in GERMAN], delimiter=";"))
    batches = [batch for batch, _ in read_batches(path, training)]
    assert list(map(len, batches)) == [2, 2, 1]
    X = pd.concat([batch.X for batch in batches], ignore_index=True)
    pd.testing.assert_frame_equal(X, EXPECTED, check_dtype=False)


words = st.text(st.sampled_from("ab ,;\t|\"\n'é=\\0."), min_size=1, max_size=8).map(
    lambda w: f"x{w}x"
)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(numbers, words), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_writes_comes_back(tmp_path_factory, records, delimiter):
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    records = [(0.5, "x"), *records]
    path.write_text(table(["value", "class"], records, delimiter), encoding="utf-8")
    data = read(path, task="class")
    assert list(zip(data.X["value"], data.y, strict=True)) == records
