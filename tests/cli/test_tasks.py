"""From files to predictions and figures, for every task."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import anymargin
from anymargin.cli.formula import formula
from anymargin.kernels import parse_kernel

TASKS = {
    "class": (["NA", "None", "007", "1.10"], "class", "", None),
    "label sets": (["a;b", "b", r"a;c\;d", ""], "tags", "", None),
    "paths": (["A/x", "A/y", "B/x", "C"], "category", "", None),
    "several paths": (["A/x;B/x", "A/y", "B/x"], "category", "", None),
    "levels": (["A,x", "A,y/z", "B,"], "l1,l2", "--target l1 --target l2", ["A/x", r"A/y\/z", "B"]),
    "marks": (["1,0", "1,1", "0,1"], "p,q", "--target p..q", ["p", "p;q", "q"]),
}


@pytest.mark.parametrize("name", TASKS)
def test_labels_come_back_as_they_were_spelt(run, blobs, name):
    cells, header, options, spelt = TASKS[name]
    blobs("train.csv", cells, header)
    blobs("test.csv", cells, header, size=2, seed=1)
    run(f"fit train.csv -o m.amm {options}")
    result = run("predict m.amm test.csv")
    assert list(result.rows[0]) == ["id", "prediction", "confidence"]
    assert result.column("prediction") == (spelt or cells) * 2
    assert result.column("id") == [f"r{row}" for row in range(2 * len(cells))]
    assert all(0.5 < float(p) <= 1 for p in result.column("confidence"))
    assert run("evaluate m.amm test.csv --json").json["error"] == 0
    assert "Method" in run("info m.amm").out


def test_fit_says_what_it_inferred_and_info_repeats_it(run, blobs):
    blobs("train.csv", ["A > x", "A > y", "B > x"], "category")
    said = run("fit train.csv -o m.amm --no-tune --C 3 --gamma 0.5 --method mmr")
    assert all(word in said.out for word in ["hierarchy", "'category'", "'u', 'v'", "'id'"])
    assert "\x1b" not in said.err and "━" not in said.err
    facts = run("info m.amm --json").json
    assert facts["labels"] == {"A > x": 12, "A > y": 12, "B > x": 12}
    assert (facts["settings"]["method"], facts["settings"]["C"]) == ("mmr", 3)
    assert "0.5" in facts["settings"]["kernel"]


def test_regression_writes_a_column_for_each_target(run):
    x = np.linspace(0, 3, 40)
    pd.DataFrame({"x": x, "sine": np.sin(x), "down": -x}).to_csv("d.csv", index=False)
    run("fit d.csv --target sine --target down -o m.amm")
    result = run("predict m.amm d.csv --explain")
    assert list(result.rows[0]) == ["id", "sine", "down", "evidence"]
    assert result.column("id") == [str(row + 1) for row in range(40)]
    np.testing.assert_allclose(np.array(result.column("down"), float), -x, atol=0.1)
    assert run("evaluate m.amm d.csv --json").json["r2"] > 0.99


def test_top_confidence_and_evidence(run, blobs):
    blobs("train.csv", ["A/x", "A/y", "B/z"], "category")
    with open("train.csv", "a") as file:
        file.writelines(f"t{row},20,20,A/{'xy'[row % 2]}\n" for row in range(20))
    Path("new.csv").write_text("v,u\n0,10\n20,20\n")
    run("fit train.csv -o m.amm --no-tune")
    sure, torn = run("predict m.amm new.csv --top 2 --min-confidence 0.8 --explain").rows
    assert list(sure)[3:] == ["prediction_2", "confidence_2", "status", "evidence"]
    assert (sure["prediction"], sure["status"]) == ("B/z", "called")
    assert (torn["prediction"], torn["status"]) == ("A", "partial")
    assert int(sure["evidence"].split()[0].removeprefix("r")) % 3 == 2


def test_a_given_hierarchy(run, blobs):
    truth = blobs("train.csv", ["x", "y", "B"])
    Path("tree.csv").write_text("parent,child\nr,A\nr,B\nA,x\nA,y\nA,unused\n")
    assert "5 nodes" in run("fit train.csv -o m.amm --hierarchy tree.csv --no-tune").out
    assert run("predict m.amm train.csv").column("prediction") == truth
    assert "5 nodes" in run("fit train.csv -o again.amm --like m.amm").out


def test_a_mixed_table_with_gaps_and_a_new_category_also_predicts_from_python(run):
    texts = {"fruit": "a sweet ripe apple from the tree", "tool": "a heavy steel hammer for nails"}
    rows = [
        {"name": f"{texts[k]} {i}", "kg": i % 5 or None, "shop": "ab"[i % 3 % 2], "class": k}
        for i, k in enumerate(["fruit", "tool"] * 15)
    ]
    pd.DataFrame(rows).to_csv("d.csv", index=False)
    run("fit d.csv -o m.amm --no-tune")
    Path("new.csv").write_text("SHOP;Kg;Name\nnew;n/a;heavy steel hammer\n")
    assert run("predict m.amm new.csv").column("prediction") == ["tool"]
    model = anymargin.load("m.amm")
    assert model.predict(rows[:2]).tolist() == ["fruit", "tool"]
    assert model.predict(pd.read_csv("d.csv")).tolist() == ["fruit", "tool"] * 15


@pytest.mark.parametrize("frame", [False, True])
def test_a_model_from_python_serves_the_command_line(run, blobs, frame):
    truth = blobs("d.csv", ["1", "2"])
    table = pd.read_csv("d.csv").drop(columns="id")
    table.to_csv("d.csv", index=False)
    X = table[["u", "v"]]
    model = anymargin.Classifier().fit(X if frame else X.to_numpy(), table["class"])
    anymargin.save(model, "m.amm")
    assert run("predict m.amm d.csv").column("prediction") == truth
    assert run("evaluate m.amm d.csv --json").json["error"] == 0
    assert "class" in run("info m.amm").out


def test_libsvm(run):
    Path("train.svm").write_text("+1 1:1 2:0.1\n-1 2:1 3:1\n" * 10)
    Path("test.svm").write_text("-1 2:1 3:1 9:1\n+1 1:1\n")
    run("fit train.svm -o m.amm --no-tune")
    assert run("predict m.amm test.svm").column("prediction") == ["-1", "+1"]


@pytest.mark.parametrize("distances", [False, True])
def test_a_square_matrix_is_recognised(run, distances):
    x = np.arange(24) % 2 * 4 + np.linspace(0, 1, 24)
    D = abs(x[:, None] - x)
    matrix = D if distances else np.exp(-D)
    np.savetxt("k.csv", matrix, delimiter=",")
    np.save("new.npy", matrix[:3])
    Path("y.csv").write_text("class\n" + "a\nb\n" * 12)
    said = run("fit k.csv --labels y.csv -o m.amm").err
    assert ("distances" if distances else "similarities") in said
    assert run("predict m.amm new.npy").column("prediction") == ["a", "b", "a"]
    assert run("evaluate m.amm k.csv --labels y.csv --json").json["error"] == 0
    assert run("cv k.csv --labels y.csv --no-tune --folds 2 --json").json["error"] == 0


def test_like_keeps_the_settings_and_lists_the_changes(run, blobs):
    blobs("old.csv", ["a", "b", "c"])
    truth = blobs("new.csv", ["a", "b", "d"], seed=1)
    run("fit old.csv -o old.amm --column u=numeric")
    said = run("fit new.csv -o new.amm --like old.amm").out.splitlines()
    changes = [line.split()[1::3] for line in said if line.startswith(("Labels a", "Labels r"))]
    assert changes == [["added", "'d'"], ["removed", "'c'"]]
    assert not any(line.startswith("Tuning") for line in said)
    assert (
        run("info new.amm --json").json["settings"] == run("info old.amm --json").json["settings"]
    )
    assert run("predict new.amm new.csv").column("prediction") == truth


def test_groups_keep_replicates_out_of_each_others_folds(run):
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({"u": rng.random(40), "v": rng.random(40), "class": [*"ab"] * 20})
    samples.rename_axis("sample").loc[np.repeat(np.arange(40), 4)].to_csv("d.csv")
    options = "--no-tune --gamma 1000 --json"
    assert run(f"cv d.csv --drop sample {options}").json["error"] < 0.1
    assert run(f"cv d.csv --group sample {options}").json["error"] > 0.3


def test_report(run, blobs):
    pytest.importorskip("matplotlib")
    blobs("d.csv", ["a", "<b>"])
    run("fit d.csv -o m.amm --no-tune")
    assert "0.00%" in run("evaluate m.amm d.csv --report r.html").out
    assert "<html" in Path("r.html").read_text(encoding="utf-8")


def test_demo_beats_its_baselines(run):
    lines = [
        line
        for line in run("demo").out.splitlines()
        if "()" in line or "(m" in line or "baseline" in line
    ]
    mmr, ridge, commonest, vectors, mean, chosen, _ = (
        float(x.split()[-1].rstrip("%")) for x in lines
    )
    assert max(mmr, ridge) < 5 < commonest
    assert vectors > mean + 0.3
    assert chosen > 50


def test_a_row_like_no_other_gets_the_answer_of_predict_and_a_note(run, blobs):
    blobs("d.csv", ["a", "b"])
    Path("new.csv").write_text("u,v\n1e9,1e9\n")
    run("fit d.csv -o m.amm --no-tune")
    result = run("predict m.amm new.csv")
    assert (
        result.column("prediction")
        == anymargin.load("m.amm").predict(pd.read_csv("new.csv")).tolist()
    )
    assert "1 prediction only guessed" in result.err
    assert run("predict m.amm new.csv --min-confidence 0").column("status") == ["no evidence"]


@pytest.mark.parametrize(
    "text",
    ["2 * gaussian(gamma=0.5) + linear", "(linear + 1)**3 * tanimoto", "(linear**2).normalized()"],
)
def test_a_kernel_is_shown_as_an_expression(text):
    assert formula(parse_kernel(text).fit(np.eye(3))) == text


def test_rank_is_given_chosen_for_large_data_or_refused(run, blobs, monkeypatch):
    truth = blobs("d.csv", ["a", "b"])
    run("fit d.csv -o m.amm --no-tune --rank 8")
    assert run("info m.amm --json").json["settings"]["rank"] == 8
    assert run("predict m.amm d.csv").column("prediction") == truth
    monkeypatch.setattr("anymargin.cli.training.automatic_rank", lambda estimator, X: 6)
    assert "6 landmarks" in run("fit d.csv -o m.amm --no-tune").err
    run("fit d.csv -o m.amm --no-tune --rank 0")
    assert run("info m.amm --json").json["settings"]["rank"] is None


def test_the_search_runs_on_a_scheduler(run, blobs):
    distributed = pytest.importorskip("distributed")
    truth = blobs("d.csv", ["a", "b"])
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        run(f"fit d.csv -o m.amm --method ridge --gamma 1 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert run("predict m.amm d.csv").column("prediction") == truth


def test_options_replace_the_widths_of_an_earlier_model(run, blobs):
    blobs("train.csv", ["x", "y"])
    run("fit train.csv -o old.amm --kernel gaussian --gamma 0.125")
    assert "0.125" not in run("fit train.csv -o new.amm --like old.amm --kernel laplacian").out
    run("fit train.csv -o old.amm --no-tune --kernel gaussian(0.125)")
    assert "gamma=0.5" in run("fit train.csv -o new.amm --like old.amm --gamma 0.5").out
