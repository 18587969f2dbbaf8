"""Each format gives the rows that were written, and the traps that its readers are known for."""

import datetime
import io
import json
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from anymargin.io import DataError, DataWarning, read

pytestmark = pytest.mark.filterwarnings("ignore::anymargin.io.DataWarning")


def refused(path, words, **options):
    with pytest.raises(DataError, match=words):
        read(path, **options)


class TestLibsvm:
    def test_a_line_with_no_label_and_spaces_in_a_label_list(self, write):
        data = read(write("a.txt", "1, 2 1:0.5 3:2\n 2:1\n3:4\n2,3 qid:4 1:1 # remark\n1\n"))
        assert data.task == "labels"
        assert data.y.tolist() == [{"1", "2"}, set(), set(), {"2", "3"}, {"1"}]
        assert data.X.toarray().tolist() == [
            [0.5, 0, 2],
            [0, 1, 0],
            [0, 0, 4],
            [1, 0, 0],
            [0, 0, 0],
        ]

    def test_labels_stay_as_written(self, write):
        assert read(write("a.svm", "+1 1:1\n-1 2:1\n")).y.tolist() == ["+1", "-1"]

    def test_real_targets_are_regression(self, write):
        data = read(write("a.svm", "0.5 1:1\n-1.25 2:1\n3 1:2\n"))
        assert (data.task, data.y.tolist()) == ("regression", [0.5, -1.25, 3])

    def test_the_index_base_comes_from_the_training_file(self, write):
        training = read(write("a.svm", "a 0:1 2:1\nb 1:1\n"))
        assert read(write("b.svm", "a 1:7\n"), like=training).X.toarray().tolist() == [[0, 7, 0]]

    def test_features_that_training_lacked_are_left_out_with_a_word(self, write):
        training = read(write("a.svm", "a 1:1 3:1\nb 2:1\n"))
        with pytest.warns(DataWarning, match="1 to 3"):
            data = read(write("b.svm", "a 0:5 1:7 9:2\n"), like=training)
        assert data.X.toarray().tolist() == [[7, 0, 0]]

    def test_a_file_without_labels_has_no_y(self, write):
        training = read(write("a.svm", "a 1:1\nb 2:1\n"))
        assert read(write("b.svm", "1:1\n2:3\n"), like=training).y is None

    @pytest.mark.parametrize(
        ("line", "words"),
        [
            ("1 1:x", "index:value"),
            ("1 1:1 1:2", "twice"),
            ("1 1:nan", "finite"),
            ("1 -1:1", "limits"),
            ("1 2 3:1", "neither"),
        ],
    )
    def test_bad_lines(self, write, line, words):
        refused(write("a.svm", f"1 1:1\n{line}\n"), f"line 2: .*{words}")

    @given(st.integers(0, 1000), st.booleans())
    def test_against_scikit_learn(self, tmp_path_factory, seed, zero_based):
        X = sp.random(5, 6, 0.4, format="csr", random_state=seed).toarray().round(6)
        X[0, [0, -1]] = 1
        path = tmp_path_factory.mktemp("svm") / "data"
        dump_svmlight_file(X, np.arange(5) % 2, str(path), zero_based=zero_based)
        np.testing.assert_allclose(read(path).X.toarray(), X, rtol=1e-14)


ARFF = """\
% A remark
@RELATION 'two words'
@attribute 'a b' REAL % a remark
@Attribute\t"it's"\t{'x, y', z, '?'}
@attribute note string
@attribute 0 {0,1}
@attribute class{NA,'1.10'}

@DATA
% A remark
1.5, 'x, y', 'don\\'t % stop at this', 1, NA
?,z,"a \\"b\\" c d e f",0,'1.10' % a remark
{0 2, 1 '?', 2 'g h i j k'}
"""
MULAN = """\
@relation r
@attribute x numeric
@attribute a {0,1}
@attribute y numeric
@attribute b {0,1}
@data
"""
XML = '<labels xmlns="urn:labels"><label name="b"/><label name="a"/></labels>'
CLUS = "@relation r\n@attribute x numeric\n@attribute class hierarchical {}\n@data\n{}"


class TestArff:
    def test_quotes_comments_and_gaps(self, write):
        data = read(write("a.arff", ARFF))
        np.testing.assert_array_equal(data.X["a b"], [1.5, np.nan, 2])
        assert data.X["it's"].tolist() == ["x, y", "z", "?"]
        assert data.X["note"].tolist() == ["don't % stop at this", 'a "b" c d e f', "g h i j k"]
        assert data.X["0"].tolist() == [1, 0, 0]
        assert data.y.tolist() == ["NA", "1.10", "NA"]

    @pytest.mark.parametrize(
        "body", ["1,1,2,0\n3,0,0,1\n0,0,0,0\n", "{0 1,1 1,2 2}\n{0 3, 3 1}\n{}\n"]
    )
    def test_mulan_labels_are_matched_by_name(self, write, body):
        write("set.xml", XML)
        data = read(write("set-train.arff", MULAN + body))
        assert data.y.tolist() == [{"a"}, {"b"}, set()]
        assert sp.issparse(data.X) == body.startswith("{")
        assert sp.csr_array(data.X).toarray().tolist() == [[1, 2], [3, 0], [0, 0]]

    def test_a_dense_file_reads_like_a_sparse_one(self, write):
        write("set.xml", XML)
        training = read(write("set-train.arff", MULAN + "{0 1,1 1}\n{2 3,3 1}\n"))
        data = read(write("other.csv", "y,x,b,a\n5,6,1,1\n"), like=training)
        assert (data.X.toarray().tolist(), data.y.tolist()) == ([[6, 5]], [{"a", "b"}])

    def test_meka_counts_its_labels(self, write):
        text = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute x real\n@data\n1,2\n0,3\n"
        assert read(write("a.arff", text)).y.tolist() == [{"a"}, set()]

    def test_clus_nodes_declared_twice_or_before_their_parent(self, write):
        text = CLUS.format("01/1,01,01/1,1,1/01", "1,01@01/1\n2,1/01@01\n")
        data = read(write("a.arff", text))
        assert data.hierarchy.nodes == [("01",), ("1",), ("01", "1"), ("1", "01")]
        assert data.y.tolist() == [{"01/1"}, {"1/01", "01"}]

    def test_clus_graph(self, write):
        data = read(write("a.arff", CLUS.format("root/a,root/b,a/c,b/c", "1,c\n2,a@b\n")))
        assert data.hierarchy.ancestors("c") == ["a", "b"]
        assert data.y.tolist() == [{"c"}, {"a", "b"}]

    @pytest.mark.parametrize(
        ("text", "words"),
        [
            (MULAN + "1,1,2\n", "line 7: has 3 value"),
            (MULAN + "1,1,2,7\n", "line 7: '7' is not a value of 'b'"),
            (MULAN + "{9 1}\n", "line 7: '9 1'"),
            (MULAN + "1,1,'2,0\n", "line 7: a quoted value"),
            (MULAN + "x,1,2,0\n", "line 7: column 'x' holds 'x'"),
            (MULAN.replace("@data\n", ""), "no @data"),
            (MULAN.replace("y numeric", "x numeric"), "line 4: 'x' is declared twice"),
            (CLUS.format("a/b,b/a", "1,a\n"), "cycle"),
        ],
    )
    def test_refusals(self, write, text, words):
        refused(write("a.arff", text), words)

    @given(
        st.lists(st.text("a ,'\"%{}\\?\t", max_size=6).map("x{}x".format), min_size=1, max_size=4),
        st.booleans(),
    )
    def test_any_quoted_value_comes_back(self, tmp_path_factory, labels, sparse):
        quoted = ["'" + label.replace("\\", "\\\\").replace("'", "\\'") + "'" for label in labels]
        body = [f"{{0 {i}.5,1 {q}}}" if sparse else f"{i}.5,{q}" for i, q in enumerate(quoted)]
        path = tmp_path_factory.mktemp("arff") / "a.arff"
        header = [
            "@relation r",
            "@attribute v real",
            f"@attribute {quoted[0]} {{{','.join(quoted)}}}",
        ]
        path.write_text("\n".join([*header, "@data", *body]))
        data = read(path)
        assert (data.targets, data.y.tolist()) == (labels[:1], labels)


class TestJson:
    def test_lists_nested_keys_and_numbers_as_written(self, write):
        lines = [
            '{"t": ["a b c", "d e"], "size": {"w": 1.5}, "v": [1, 2], "labels": [1.10, "x;y"]}',
            "",
            '{"t": ["f g h", "i j"], "size": {"w": null}, "v": [3, 4.5], "labels": []}',
        ]
        data = read(write("a.jsonl", "\n".join(lines)))
        assert data.y.tolist() == [{"1.10", "x;y"}, set()]
        assert data.X.iloc[0].tolist() == ["a b c d e", 1.5, 1, 2]

    def test_one_list_of_objects(self, write):
        text = json.dumps([{"x": 1.5, "label": "a"}, {"label": "b", "x": 2}], indent=1)
        assert read(write("a.json", text)).X["x"].tolist() == [1.5, 2]

    def test_paths_as_lists(self, write):
        text = '{"x": 1, "label": [["a", "b/c"]]}\n{"x": 2.5, "label": [["a", "d"]]}\n'
        assert read(write("a.jsonl", text)).y.tolist() == [("a", "b/c"), ("a", "d")]

    @pytest.mark.parametrize("line", ['{"x": 1', "3", "[" * 100_000])
    def test_a_bad_line_is_named(self, write, line):
        refused(write("a.jsonl", '{"x": 1, "y": "a"}\n' + line), "line 2")


class TestFasta:
    def test_wrapped_blank_and_repeated(self, write):
        text = ">p1 1.1.1.1;2.7.-.-\r\nMKV\r\nlaa*\r\n\r\n>p1 kinase EC=2.7.1.n2 OS=Yeast\r\nMX\r\n"
        data = read(write("a.fa", text))
        assert data.X["sequence"].tolist() == ["MKVlaa*", "MX"]
        assert data.ids.tolist() == ["p1", "p1"]
        assert data.y.tolist() == [{"1.1.1.1", "2.7.-.-"}, {"2.7.1.n2"}]

    def test_it_reads_like_a_table_of_sequences(self, write):
        table = "Entry\tEC number\tResidues\nP1\t1.1.1.1\t{0}A\nP2\t2.1.1.1\t{0}C\n".format(
            "MKVLA" * 8
        )
        data = read(write("a.fa", ">q 3.1.1.1\nMK\n"), like=read(write("a.tsv", table)))
        assert (data.X.to_dict("list"), data.ids[0], data.y[0]) == (
            {"Residues": ["MK"]},
            "q",
            "3.1.1.1",
        )

    def test_refusals(self, write):
        refused(write("a.fa", ">a\nMK\n>b\n>c\nMK\n"), "line 3: record 'b' has no sequence")
        refused(write("a.fa", "MK\n>a\nMK\n"), "line 1: 'MK' comes before any header")

    @given(
        st.lists(st.text("ACDEacx", min_size=1, max_size=30), min_size=1, max_size=4),
        st.integers(1, 9),
    )
    def test_any_wrapping(self, tmp_path_factory, sequences, width):
        path = tmp_path_factory.mktemp("fasta") / "proteins"
        wrapped = ["\n".join(s[i : i + width] for i in range(0, len(s), width)) for s in sequences]
        path.write_text("".join(f">s{i} k\n{text}\n" for i, text in enumerate(wrapped)))
        assert read(path).X["sequence"].tolist() == sequences


DOCUMENTS = {
    "top/cats/1.txt": b"caf\xe9",
    "top/dogs/1.txt": b"woof\r\nwoof",
    "top/dogs/.DS_Store": b"\0",
}


def archive(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as packed:
            for name, content in files.items():
                packed.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as packed:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    return path


class TestFolders:
    @pytest.mark.parametrize("name", ["top", "a.zip", "a.tar.gz"])
    def test_a_folder_for_each_class(self, write, tmp_path, name):
        for path, content in DOCUMENTS.items():
            write(path, content)
        data = read(archive(tmp_path / name, DOCUMENTS) if "." in name else tmp_path / name)
        assert data.X["text"].tolist() == ["café", "woof\nwoof"]
        assert data.y.tolist() == ["cats", "dogs"]

    def test_nested_folders_are_a_hierarchy(self, write, tmp_path):
        for name in ["a/x/1", "a/y/1", "b/1"]:
            write(name, "text")
        data = read(tmp_path)
        assert (data.task, data.y.tolist()) == ("hierarchy", ["a/x", "a/y", "b"])

    def test_parts_for_training_and_testing(self, tmp_path):
        files = {f"n-{part}/{c}/1": part.encode() for part in ("train", "test") for c in "ab"}
        path = archive(tmp_path / "a.tgz", files)
        assert read(path, part="train").X["text"].tolist() == ["train"] * 2
        assert read(path / "n-test").X["text"].tolist() == ["test"] * 2
        assert read(path).y.tolist() == ["a", "b"] * 2

    def test_a_zipped_table(self, tmp_path):
        path = archive(tmp_path / "a.zip", {"t.csv": b"x,class\n1.5,a\n2,b\n"})
        assert read(path).y.tolist() == ["a", "b"]

    def test_loose_and_binary_files_are_mentioned(self, write, tmp_path):
        for name in ["a/1", "b/1", "README"]:
            write(name, "text")
        write("a/2.pdf", b"%PDF")
        with pytest.warns(DataWarning) as caught:
            assert len(read(tmp_path)) == 2
        assert ["README" in str(caught[0].message), "2.pdf" in str(caught[1].message)] == [True] * 2


class TestTyped:
    def test_workbook(self, tmp_path):
        book = pytest.importorskip("openpyxl").Workbook()
        book.active.append(["A cover sheet"])
        sheet = book.create_sheet("data")
        day = datetime.datetime(2024, 1, 2)
        for row in [
            ["Title"],
            [],
            ["x", "day", "class"],
            [1.234, day, 7],
            ["2.5", day, "NA"],
            [None, day, 1],
        ]:
            sheet.append([None, *row])
        sheet["D4"].number_format = "000"
        book.save(tmp_path / "a.xlsx")
        data = read(tmp_path / "a.xlsx")
        np.testing.assert_array_equal(data.X["x"], [1.234, 2.5, np.nan])
        assert (data.X["day"][0], data.y.tolist()) == ("2024-01-02", ["007", "NA", "1"])
        refused(tmp_path / "a.xlsx", "no sheet 'b'", sheet="b")

    def test_parquet(self, tmp_path):
        pytest.importorskip("pyarrow")
        frame = pd.DataFrame(
            {"x": [0.1, None], "n": [3, 9], "tags": [["a", "b"], ["a"]]}, index=[4, 2]
        )
        frame.to_parquet(tmp_path / "a.parquet")
        data = read(tmp_path / "a.parquet")
        np.testing.assert_array_equal(data.X, [[0.1, 3], [np.nan, 9]])
        assert data.y.tolist() == [{"a", "b"}, {"a"}]

    def test_matrices(self, write, tmp_path):
        K = np.array([[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]])
        np.save(tmp_path / "k.npy", K)
        np.savez(tmp_path / "k.npz", K=K, y=["a", "b", "a"])
        np.savetxt(tmp_path / "k.csv", K, delimiter=",")
        np.savetxt(tmp_path / "k.txt", K)
        sp.save_npz(tmp_path / "sparse.npz", sp.csr_array(K))
        for name in ["k.npy", "k.csv", "k.txt", "sparse.npz"]:
            for labels in ["class\na\nb\na\n", "a\nb\na\n"]:
                data = read(tmp_path / name, labels=write("labels.csv", labels))
                np.testing.assert_array_equal(sp.csr_array(data.X).toarray(), K)
                assert data.y.tolist() == ["a", "b", "a"]
        assert read(tmp_path / "k.npz").y.tolist() == ["a", "b", "a"]
        assert read(tmp_path / "k.csv").y is None
        refused(tmp_path / "k.csv", "1 labels, but the data has 3", labels=write("l.csv", "y\na\n"))

    def test_pickled_arrays_are_not_loaded(self, tmp_path):
        np.savez(tmp_path / "a.npz", X=np.array([[{}]], object))
        refused(tmp_path / "a.npz", "pickled")

    @pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz", "a.zip", "a.npy"])
    @pytest.mark.parametrize("content", [b"x,y\n1,2\n", b"PK\x03\x04 cut short"])
    def test_damaged_files(self, write, name, content):
        refused(write(name, content), name)


PIECES = {
    "csv": [
        "a",
        "class",
        "1",
        "2.5",
        ",",
        ",",
        ";",
        "\t",
        '"',
        "\n",
        "\n",
        " ",
        "é",
        "a/b",
        "Total",
    ],
    "libsvm": ["1", "2", ":", "1:2", " ", " ", ",", "\n", "#", "qid:", "-", "x", "e9"],
    "fasta": [">", "a", "MK", "\n", "\n>", " ", "|", "1.1.1.1", ";", "*"],
    "jsonl": ['{"a":', '{"a":1,"y":', "1", '"x"', "[", "]", "[1]", "}", "}\n", ",", "null", "\n"],
    "arff": ["1", "0", ",", ",", "1,0,1,1\n", "{", "}", " ", "'", "?", "%", "\n", "@attribute"],
}


@pytest.mark.parametrize("format", PIECES)
@given(data=st.data())
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, format, data):
    text = "".join(data.draw(st.lists(st.sampled_from(PIECES[format]), max_size=25)))
    path = tmp_path_factory.mktemp(format) / "data"
    path.write_text((MULAN if format == "arff" else "") + text, encoding="utf-8")
    try:
        found = read(path, format=format)
    except DataError as error:
        assert str(path) in str(error)
    else:
        assert found.y is None or len(found.y) == len(found) > 0
