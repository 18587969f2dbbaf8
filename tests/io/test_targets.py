"""The task that a file poses, the spelling of its labels, and hierarchy files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anymargin import Hierarchy
from anymargin.io import DataError, DataWarning, read, read_hierarchy
from anymargin.io.labels import joined, split

pytestmark = pytest.mark.filterwarnings("ignore::anymargin.io.DataWarning")


def column(write, cells, name="answer", **options):
    body = "".join(f'{row}.5,"{cell}"\n' for row, cell in enumerate(cells))
    return read(write("data.csv", f"x,{name}\n{body}"), **options)


@pytest.mark.parametrize(
    ("cells", "task", "separator"),
    [
        (["1", "2", "1", "3"], "class", None),
        (["1.10", "1.1", "1.2"], "class", None),
        (["0.5", "1.5"] * 8, "class", None),
        ([f"{n:03}" for n in range(50)], "class", None),
        (["AC/DC", "Queen", "Abba"], "class", None),
        (["St. John", "St. Paul"], "class", None),
        (["Rad.Flow", "Fpv.Close", "Fpv.Open", "High"], "class", None),
        (["salt; fine", "pepper"], "class", None),
        (["<=50K", ">50K"], "class", None),
        (["0.5", "1.25", "7", "2.1"], "regression", None),
        ([str(n * 7) for n in range(50)], "regression", None),
        (["a;b", "a", ""], "labels", None),
        (["a|b", "b|c"], "labels", None),
        (["a, b", "b", "a", "c, a"], "labels", None),
        (["Lee, Ann", "Lee, Bo", "Lee"], "class", None),
        (["1,5", "5", "1", "2,25"], "regression", None),
        (["a/b", "a/c", "d"], "hierarchy", "/"),
        (["A > x/y", "A > z"], "hierarchy", " > "),
        (["comp.os", "comp.sys.mac", "sci.med"], "hierarchy", "."),
        (["1.1.1.1; 2.7.-.-", "3.1.1.n1", "none"], "hierarchy", "."),
    ],
)
def test_the_task_is_recognised(write, cells, task, separator):
    data = column(write, cells)
    assert (data.task, data.separator) == (task, separator)


def test_a_column_called_class_holds_classes_however_many(write):
    assert column(write, [str(n) for n in range(50)], "class").task == "class"


def test_a_label_may_contain_a_separator(write):
    assert column(write, [r"a\;b;c", "c"]).y.tolist() == [{"a;b", "c"}, {"c"}]
    assert column(write, [r"rock/AC\/DC", "rock/Queen"]).y[0] == ("rock", "AC/DC")
    assert column(write, ["a;b", "a"], task="class").y.tolist() == ["a;b", "a"]
    assert column(write, ["a;b+c", "c"], task="labels", separator="+").y[0] == {"a;b", "c"}


@given(st.lists(st.text("a;\\ ", max_size=5), min_size=1, max_size=4), st.sampled_from([";", "; "]))
def test_split_undoes_joined(parts, separator):
    assert split(joined(parts, separator), separator) == parts


@pytest.mark.parametrize("mark", ";|")
def test_a_mark_between_labels_may_separate_levels_instead(write, mark):
    cells = [f"a{mark}b", f"a{mark}c"]
    for options in ({"separator": mark}, {"task": "hierarchy"}):
        data = column(write, cells, **options)
        assert (data.task, data.separator, data.y.tolist()) == ("hierarchy", mark, cells)


def test_a_later_file_may_have_several_paths_where_training_had_one(write):
    training = column(write, ["a/b", "a/c"])
    assert column(write, ["a/b;a/c", "a/b"], like=training).y.tolist() == [{"a/b", "a/c"}, {"a/b"}]


def test_padding_around_a_separator_makes_no_new_nodes(write):
    assert column(write, ["A > x", "A"], separator=">").separator == " > "
    assert column(write, ["A>x", "A > x"], separator=">").y.tolist() == ["A>x"] * 2


def test_a_column_for_each_level(write):
    path = write("data.csv", "x,top,mid\n1.5,A,a/b\n2,B,\n")
    assert read(path, target=["top", "mid"]).y.tolist() == [("A", "a/b"), ("B",)]
    with pytest.raises(DataError, match="line 3: level 'mid' is empty"):
        read(path, target=["mid", "top"])


@pytest.mark.parametrize("target", [["y1", "y2"], "y*", "Y1..Y2", "y1,y2"])
def test_several_target_columns(write, target):
    marks = read(write("a.csv", "x,y1,y2\n1.5,1,\n2,0,x\n"), target=target)
    assert marks.y.tolist() == [{"y1"}, {"y2"}]
    vectors = read(write("b.csv", "x,y1,y2\n1.5,1,3\n2,0,4.5\n"), target=target)
    assert vectors.y.tolist() == [[1, 3], [0, 4.5]]


def test_a_misspelt_column_gets_a_suggestion(write):
    with pytest.raises(DataError, match=r"no column 'anser' for --target\. Did you mean 'answer'"):
        column(write, ["a"], target="anser")


def test_roles_and_kinds_can_be_given(write):
    path = write("a.csv", "name,zip,batch,junk,class\nu,10,1,5,a\nv,20,1,6,b\n")
    data = read(path, identifier="name", group="batch", drop="junk", columns={"zip": "categorical"})
    assert data.X.to_dict("list") == {"zip": ["10", "20"]}
    assert (data.ids.tolist(), data.groups.tolist()) == (["u", "v"], ["1", "1"])


EDGES = Hierarchy.from_edges([("r", "a"), ("r", "b"), ("a", "x"), ("a", "y")])
PATHS = Hierarchy.from_paths([("a", "x"), ("a", "y"), ("b",)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parent,child\nr,a\nr,b\na,x\na,y\n", EDGES),
        ("Taxonomy\n\nChild;Parent\nr;\na;r\nb;r\nx;a\ny;a\n", EDGES),
        ("r a\nr b\na x\na y\n", EDGES),
        ("a,r\nb,r\nx,a\ny,a\n", EDGES),
        ("# remark\nr\ta\tb\na\tx\ty\n", EDGES),
        ("a/x\na/y\nb\n", PATHS),
        ("path\na > x\na > y\nb\n", PATHS),
        ("level1,level2\na,x\na,y\nb,\n", PATHS),
    ],
)
def test_hierarchy_files(write, text, expected):
    assert read_hierarchy(write("tree.txt", text)) == expected


def test_paths_whose_names_hold_commas(write):
    tree = read_hierarchy(write("tree.txt", "Food, Drink > Tea\nFood, Drink > Jam\nToys\n"))
    assert tree.leaves == [("Toys",), ("Food, Drink", "Jam"), ("Food, Drink", "Tea")]


def test_obo(write):
    text = (
        "format-version: 1.2\n[Term]\nid: GO:1\n[Term]\nid: GO:2\nis_a: GO:1 ! one\n[Term]\n"
        "id: GO:3\nis_a: GO:1\nis_a: GO:2\n[Term]\nid: GO:4\nis_obsolete: true\n[Typedef]\nid: p\n"
    )
    graph = read_hierarchy(write("go.obo", text))
    assert (graph.nodes, graph.parents) == (["GO:1", "GO:2", "GO:3"], [(), (0,), (0, 1)])


@given(st.lists(st.integers(0, 100), min_size=2, max_size=12), st.sampled_from(",\t;"))
def test_any_edge_list_comes_back(tmp_path_factory, picks, delimiter):
    edges = [(f"n {pick % (i + 1)}", f"n {i + 1}") for i, pick in enumerate(picks)]
    path = tmp_path_factory.mktemp("tree") / "tree"
    path.write_text("".join(f"{parent}{delimiter}{child}\n" for parent, child in edges))
    assert read_hierarchy(path) == Hierarchy.from_edges(edges)


def test_the_hierarchy_takes_the_spelling_of_the_labels(write):
    assert column(write, ["a--x", "b"], hierarchy=EDGES).hierarchy == PATHS
    assert column(write, ["x", "b"], hierarchy=PATHS).hierarchy.ancestors("x") == ["a"]


def test_a_cycle_names_the_file(write):
    with pytest.raises(DataError, match=r"tree\.csv: .*cycle"):
        read_hierarchy(write("tree.csv", "a,b\nb,c\nc,a\n"))


def test_rows_of_levels_are_told_from_parents_with_their_children(tmp_path):
    path = tmp_path / "taxonomy.csv"
    path.write_text("food,fruit,apple\nfood,fruit,pear\ntools,hand,saw\n")
    with pytest.warns(DataWarning, match="one path"):
        assert read_hierarchy(path).depth(("food", "fruit", "pear")) == 3
    path.write_text("all,food,tools\nall,toys\nfood,apple,pear\n")
    assert read_hierarchy(path).ancestors("pear") == ["food"]


@pytest.mark.parametrize(
    ("name", "train", "new"),
    [
        ("d.csv", "x,class\n1.5,a\n2.5,b\n", "x,class\n1.5,a\n2.5,\n"),
        ("d.csv", "1.5,a\n2.5,b\n", "1.5,a\n2.5,\n"),
        ("d.fasta", ">p 1.1.1.1\nMKV\n>q 2.1.1.1\nMKL\n", ">r a kinase\nMKV\n>s\nMKL\n"),
    ],
)
def test_the_target_of_new_rows_can_be_passed_over(write, name, train, new):
    known = read(write(name, train))
    found = read(write(name, new), like=known, target=[])
    assert found.y is None and found.X.equals(known.X)
