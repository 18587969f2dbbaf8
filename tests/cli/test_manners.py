"""Mistakes, output files, pipes and start-up."""

import subprocess
import sys
from pathlib import Path

import pytest

from anymargin.cli.messages import as_options
from anymargin.io import rows


@pytest.fixture
def trained(run, blobs):
    blobs("d.csv", ["=1+1", "-1", "@a", "+1"])
    run("fit d.csv -o m.amm --no-tune")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit absent.csv -o x.amm", "absent.csv: cannot be read"),
        ("fit d.csv -o d.csv", "input file"),
        ("fit d.csv -o no/x.amm", "no folder"),
        ("fit d.csv -o x.amm --target clas", "Did you mean 'class'"),
        ("fit d.csv -o x.amm --task guess", "--task must be"),
        ("fit d.csv -o x.amm --task regression", "line 2"),
        ("fit d.csv -o x.amm --method magic", "magic"),
        ("fit d.csv -o x.amm --kernel __import__('os')", "kernel"),
        ("fit d.csv -o x.amm --C -1", "positive"),
        ("fit d.csv -o x.amm --column u", "COL=KIND"),
        ("fit d.csv -o x.amm --background d.csv", "sequences"),
        ("fit d.csv -o x.amm --like m.amm --drop u", "--drop"),
        ("fit d.csv -o m.amm --like m.amm", "input file"),
        ("cv d.csv --folds 1", "--folds"),
        ("predict d.csv m.amm", "d.csv"),
        ("predict absent.amm d.csv", "absent.amm"),
        ("predict m.amm m.amm", "m.amm"),
        ("predict m.amm d.csv -o m.amm", "input file"),
        ("predict m.amm d.csv --top 0", "--top"),
        ("predict m.amm d.csv --min-confidence 90", "between 0 and 1"),
    ],
)
def test_a_mistake_gives_status_2_and_one_message(run, trained, line, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    errors = [x for x in run(line, status=2).err.splitlines() if not x.startswith("note: ")]
    assert len(errors) == 1 and errors[0].startswith("error: ") and words in errors[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_late_bad_row_leaves_the_earlier_output_file(run, trained, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_ROWS", 2)
    Path("new.csv").write_text("u,v\n" + "1,2\n" * 5 + "1,x\n")
    Path("out.csv").write_text("earlier")
    assert "line 7" in run("predict m.amm new.csv -o out.csv", status=2).err
    assert Path("out.csv").read_text() == "earlier"


def test_batches_give_the_same_output(run, trained, monkeypatch):
    Path("new.csv").write_text("u,v\n" + "0,0\n5,5\n10,0\n" * 3)
    whole = run("predict m.amm new.csv").out
    monkeypatch.setattr(rows, "BLOCK_ROWS", 2)
    assert run("predict m.amm new.csv").out == whole


def test_formulas_are_defused_unless_verbatim(run, trained):
    guarded = run("predict m.amm d.csv")
    assert guarded.column("prediction")[:4] == ["'=1+1", "-1", "'@a", "+1"]
    assert guarded.err.count("--verbatim") == 1
    plain = run("predict m.amm d.csv --verbatim")
    assert (plain.column("prediction")[:4], plain.err) == (["=1+1", "-1", "@a", "+1"], "")


def test_a_workbook_holds_labels_as_text(run, trained):
    openpyxl = pytest.importorskip("openpyxl")
    run("predict m.amm d.csv -o out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(c.value, c.data_type) for c in sheet["B"][1:3]] == [("=1+1", "s"), ("-1", "s")]
    assert sheet["C2"].data_type == "n"


def test_a_pipe_in_and_a_closed_pipe_out(trained):
    command = [sys.executable, "-m", "anymargin", "predict", "m.amm", "-", "--verbatim"]
    Path("many.csv").write_text("u,v\n" + "0,0\n" * 30_000)
    with (
        open("many.csv") as source,
        subprocess.Popen(command, stdin=source, stdout=-1, stderr=-1) as child,
    ):
        assert child.stdout.readline().strip() == b"id,prediction,confidence"
        child.stdout.close()
        assert b"Error" not in child.stderr.read()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "anymargin", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, encoding="utf-8")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint(["numpy", "sklearn", "pandas", "numba"])


@pytest.mark.parametrize("name", ["demo", "fit", "predict", "evaluate", "cv", "info"])
def test_each_command_has_an_example(run, name):
    assert f"  anymargin {name}" in run(f"{name} --help").out.partition("Example")[2]


def test_an_estimator_error_counts_rows_as_the_file_does(run):
    Path("d.csv").write_text("x,class\n1.5,a\n2.5,b\n")
    Path("tree.csv").write_text("parent,child\nr,a\nr,c\n")
    said = run("fit d.csv --hierarchy tree.csv -o m.amm", status=2).err
    assert "d.csv: Data row 2 has the label 'b'" in said


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set rank=2000 with method='ridge'.", "Set --rank 2000 with --method ridge."),
        ("Raise max_memory, or gamma=0.5.", "Raise --max-memory, or --gamma 0.5."),
        (
            "'max_memory' is text for Gaussian(gamma=2)",
            "'max_memory' is text for Gaussian(gamma=2)",
        ),
    ],
)
def test_messages_name_options_and_not_parameters(message, expected):
    assert as_options(message) == expected
