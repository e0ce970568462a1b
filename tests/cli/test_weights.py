import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evergrow
from evergrow.model import load
from tests.model.support import state


def weighted(rows, weights=(1, 2, 3)):
    return [row | {"w": weights[i % len(weights)]} for i, row in enumerate(rows)]


def stream(shell, rows, options=""):
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    replies = shell.ok(f"stream m.evg {options}", lines).stdout
    return [json.loads(line) for line in replies.splitlines()]


@pytest.fixture
def weighed(shell):
    """A shell with m.evg, learned from trees.csv with the weights in its column w."""
    shell.write("trees.csv", weighted(shell.trees()))
    shell.ok("train trees.csv --weight w -o m.evg")
    return shell


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_file_gives_the_model_that_python_does(shell, suffix):
    table = pd.DataFrame(weighted(shell.trees(), (0.25, 1 / 3, 0, 7, 2e-7)))
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    shell_rows = (json.dumps(row) for row in table.to_dict("records"))
    Path("t.jsonl").write_text("\n".join(shell_rows))
    summary = shell.json(f"train t.{suffix} --weight W -o m.evg")
    assert (summary["weight"], summary["features"]) == ("w", ["height", "width"])
    assert (summary["rows"], summary["skipped"]) == (32, 0)
    direct = evergrow.GrowingRBFClassifier().fit(table[["height", "width"]], table.kind, table.w)
    assert state(load("m.evg"))[:2] == state(direct)[:2]


def test_update_uses_the_column_again_and_says_so(weighed, handed):
    rows = weighed.trees(count=3)
    weighed.write("with.csv", weighted(rows))
    weighed.write("without.csv", rows)
    assert "weighted by 'w'" in weighed.ok("update m.evg with.csv --again").stderr
    assert "each row counts as 1" in weighed.ok("update m.evg without.csv --again").stderr
    assert weighed.json("update m.evg with.csv --again --ignore w")["weight"] is None
    assert weighed.json("update m.evg with.csv --again")["weight"] == "w"
    assert handed == [1, 2, 3, *[None] * 6, 1, 2, 3]
    assert load("m.evg").schema.names == ("height", "width")


def test_update_may_name_another_column(weighed, handed):
    weighed.write("more.csv", [row | {"v": 5} for row in weighted(weighed.trees(count=2))])
    assert weighed.json("update m.evg more.csv --weight v --again")["new_columns"] == []
    assert (handed, weighed.json("inspect m.evg")["weight"]) == ([5, 5], "v")


def test_a_file_without_a_header(shell, handed):
    rows = weighted(shell.trees())
    Path("t.csv").write_text("".join("{w},{height},{width},{kind}\n".format(**r) for r in rows))
    shell.ok("train t.csv --weight first --target last -o m.evg")
    handed.clear()
    shell.ok("update m.evg t.csv --again")
    assert handed == [row["w"] for row in rows]


def test_predict_and_report_pass_over_the_column(weighed):
    weighed.write("new.csv", weighted(weighed.trees(count=4), ("", "junk", -1)))
    result = weighed.ok("predict m.evg new.csv")
    assert (result.stdout.split(), result.stderr) == (["prediction", *["ash", "birch"] * 2], "")
    assert weighed.json("report m.evg new.csv -o page.html")["rows"] == 4


@pytest.mark.parametrize("cell", [-1, "inf", "", "NA", "heavy", 1e200])
def test_a_bad_weight_is_refused_with_its_line(weighed, cell):
    rows = weighted(weighed.trees())
    rows[7]["w"] = cell
    weighed.write("bad.csv", rows)
    for line in (
        "train bad.csv --weight w -o m.evg",
        "update m.evg bad.csv",
        "evaluate m.evg bad.csv",
    ):
        assert "bad.csv, line 9, column 'w': the weight must be" in weighed.refused(line)
    summary = weighed.json("update m.evg bad.csv --skip-bad-rows --again")
    assert (summary["rows"], summary["bad_rows"]) == (39, 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train zero.csv --weight w -o m.evg", "weight above zero"),
        ("update m.evg zero.csv", "weight above zero"),
        ("evaluate m.evg zero.csv", "weight above zero"),
        ("evaluate zero.csv --weight w", "weight above zero"),
        ("train trees.csv --weight nope -o m.evg", "no column 'nope'"),
        ("train trees.csv plain.csv --weight w -o m.evg", "lacks the column 'w'"),
        ("train trees.csv --weight kind --target kind -o m.evg", "both the target"),
        ("train trees.csv --weight w --method elm -o m.evg", "cannot weigh rows"),
        ("update m.evg trees.csv --weight height", "one of the model's columns"),
        ("update m.evg trees.csv --keep w", "holds the weights"),
        ("update m.evg --rename height=w", "holds the weights"),
        ("stream m.evg --keep w", "holds the weights"),
    ],
)
def test_refusals(weighed, line, cause):
    weighed.write("zero.csv", weighted(weighed.trees(), [0]))
    weighed.write("plain.csv", weighed.trees())
    assert cause in weighed.refused(line)


def test_evaluate_weighs_the_measures(weighed):
    rows = weighted(weighed.trees(count=4), (1, 2.5, 4, 0))
    rows[2]["kind"], rows[3]["kind"] = "birch", "ghost"
    weighed.write("test.csv", rows)
    scores = weighed.json("evaluate m.evg test.csv")
    assert (scores["weight"], scores["rows"], scores["skipped"]) == ("w", 3, 0)
    assert scores["accuracy"] == pytest.approx(3.5 / 7.5)
    assert scores["confusion"]["matrix"] == [[1, 0], [4, 2.5]]
    printed = weighed.ok("evaluate m.evg test.csv")
    assert "weighted by 'w'" in printed.stderr
    assert printed.stdout.split()[-3:] == ["birch", "4", "2.5"]
    assert weighed.json("evaluate m.evg test.csv --ignore w")["accuracy"] == 0.5


@pytest.mark.parametrize("protocol", ["--folds 2", "--test-then-train"])
def test_evaluate_leaves_out_rows_of_weight_zero(shell, protocol):
    rows = weighted(shell.trees())
    shell.write("few.csv", rows)
    shell.write("all.csv", [*weighted(shell.trees(["cedar"], 5), [0]), *rows])
    few, every = (shell.json(f"evaluate {n}.csv --weight w {protocol}") for n in ("few", "all"))
    assert few == every
    assert np.sum(few["confusion"]["matrix"]) >= sum(row["w"] for row in rows[1:])


def test_evaluate_weighs_the_learning(shell):
    x = np.random.default_rng(0).normal(size=400).round(3)
    rows = [{"x": cell, "kind": "aab"[i % 3]} for i, cell in enumerate(x)]
    shell.write("t.csv", weighted(rows, (1, 1, 40)))
    scores = shell.json("evaluate t.csv --target kind --weight w --folds 2")
    assert scores["classes"]["b"]["accuracy"] > 0.8


@pytest.mark.parametrize("options", ["", "--probabilities"])
def test_stream_weighs_labelled_lines(weighed, handed, options):
    row, question = weighed.trees()[0], {"height": 0, "width": 0}
    good = [
        row | {"w": 2},
        row | {"W": "0.5"},
        question | {"w": "junk"},
        row | {"w": 0, "kind": "x"},
    ]
    replies = stream(weighed, [*good, *(row | {"w": w} for w in (-1, None, "x", [1]))], options)
    assert [reply["prediction"] for reply in replies[:4]] == ["ash"] * 4
    assert all("weight must be" in reply["error"] for reply in replies[4:])
    assert handed == [2, 0.5]
    stream(weighed, [row])
    stream(weighed, [row | {"w": 9}], "--ignore w")
    assert handed[2:] == [None, None]
    model = load("m.evg")
    assert (model.schema.names, model.classes.tolist()) == (("height", "width"), ["ash", "birch"])
