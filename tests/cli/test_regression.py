import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evergrow.model import load
from tests.cli.conftest import Shell


def houses(count, seed=0):
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(20, 200, count).round(2), rng.choice(["hill", "dale"], count)
    price = (3 * area + 100 * (town == "hill") + rng.normal(0, 5, count)).round(2)
    return pd.DataFrame({"area": area, "town": town, "price": price}).to_dict("records")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("houses")):
        shell = Shell()
        shell.write("houses.csv", [*houses(400), {"area": 50, "town": "hill", "price": "NA"}])
        shell.write("more.csv", houses(300, 1))
        Path("said.txt").write_text(shell.ok("train houses.csv --target price -o m.evg").stdout)
    return folder


@pytest.fixture
def priced(shell, folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return shell


def stream(shell, rows, options="new.evg --target price"):
    lines = "".join(f"{json.dumps(row)}\n" for row in rows)
    return list(map(json.loads, shell.ok(f"stream {options}", lines).stdout.splitlines()))


def test_the_summaries_say_regression(priced):
    for said in (Path("said.txt").read_text(), priced.ok("inspect m.evg").stdout):
        assert "regression" in said and "1 row without a label" in said and "classes" not in said
    summary = priced.json("inspect m.evg")
    assert (summary["task"], summary["rows"], summary["classes"]) == ("regress", 400, {})


def test_the_task_can_be_overruled(trained):
    assert trained.json("train trees.csv --target height --task classify -o c.evg")["classes"]
    trained.write("few.csv", [{"x": x % 7 / 2, "y": x % 7} for x in range(70)])
    assert trained.json("train few.csv --target y --task regress -o r.evg")["task"] == "regress"
    assert "task=regress" in trained.refused("stream r.evg --task classify")


def test_neurons_are_listed_with_their_predictions(priced):
    priced.ok("train houses.csv --target price --units gaussians -o g.evg")
    neurons = priced.json("inspect g.evg --neurons")["centres"]
    gaps = [
        x["prediction"] - 3 * x["centre"]["area"] - 100 * (x["centre"]["town"] == "hill")
        for x in neurons
    ]
    assert neurons and np.abs(gaps).mean() < 5
    assert "prediction" in priced.ok("inspect g.evg --neurons").stdout


def test_predict_answers_every_question(priced):
    asked = "--coverage 0.9 --novelty --worth-labelling --explain --similar 2 --carry price"
    priced.ok(f"predict m.evg more.csv {asked} -o out.csv")
    out = pd.read_csv("out.csv")
    assert (out.prediction - out.price).abs().mean() < 6
    assert 0.82 < out.price.between(out.lower, out.upper).mean() < 0.97
    assert np.isfinite(out[["novelty", "worth_labelling"]]).all(axis=None)
    parts, near = json.loads(out.explanation[0]), json.loads(out.similar_rows[0])
    total = parts["baseline"] + sum(parts["columns"].values())
    assert total == pytest.approx(out.prediction[0], abs=0.01)
    assert [row["label"] for row in near] == pytest.approx([out.price[0]] * 2, abs=40)


def test_an_unbounded_interval_is_empty(priced):
    [row, *_] = priced.rows("predict m.evg more.csv --coverage 0.99999")
    assert row["lower"] == row["upper"] == ""
    [reply] = stream(priced, houses(1), "m.evg --no-learn --coverage 0.99999")
    assert reply["lower"] is reply["upper"] is None


@pytest.mark.parametrize("option", ["--probabilities", "--threshold 0", "--abstain 0.5"])
@pytest.mark.parametrize("command", ["predict m.evg more.csv -o out.csv", "stream m.evg"])
def test_options_for_classes_are_refused(priced, command, option):
    assert f"{option.split()[0]} is for classes" in priced.refused(f"{command} {option}")


def test_update_and_forget(priced):
    assert "mean error" in priced.ok("update m.evg more.csv").stdout
    assert priced.json("update m.evg more.csv")["verdict"] == "seen before"
    priced.write("wrong.csv", [row | {"price": 5} for row in houses(100, 2)])
    assert "contradict" in priced.refused("update m.evg wrong.csv --strict")
    assert priced.json("forget m.evg more.csv")["forgotten"] == 300
    assert priced.json("forget m.evg --update 0")["total_rows"] == 0
    assert priced.json("update m.evg wrong.csv")["task"] == "regress"
    assert {row["prediction"] for row in priced.rows("predict m.evg more.csv")} == {"5.0"}


def test_a_copy_to_share_predicts_and_exports(priced):
    assert "from the full model" in priced.ok("update m.evg --predict-only -o p.evg").stdout
    assert priced.rows("predict p.evg more.csv --coverage 0.9")[0]["lower"]
    assert priced.json("export p.evg -o p.onnx")["outputs"] == {"prediction": "double[rows]"}
    assert "classes" not in priced.ok("export m.evg -o m.onnx").stdout


def test_rank_needs_classes(priced):
    assert "needs classes" in priced.refused("rank houses.csv --target price")


@pytest.mark.parametrize("options", ["", "--coverage 0.9"])
def test_a_fraction_starts_a_regression(shell, options):
    rows = houses(300)
    replies = stream(shell, rows, f"new.evg --target price {options}")
    errors = [
        abs(a["prediction"] - b["price"]) for a, b in zip(replies[200:], rows[200:], strict=True)
    ]
    assert replies[0] == {"prediction": None} and np.mean(errors) < 15
    assert replies == stream(shell, rows, f"told.evg --target price --task regress {options}")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--task classify", "looks continuous"),
        ("--method pbl", "only classifies"),
        ("--class-weight balanced", "looks continuous"),
        ("--probabilities", "is for classes"),
        ("", "infinite"),
    ],
)
def test_a_refused_fraction_starts_nothing(shell, options, cause):
    rows = [{"x": 1 if options else np.inf, "price": 0.5}, {"x": 1, "price": 2}]
    assert cause in stream(shell, rows, f"new.evg --target price {options}")[0]["error"]
    assert load("new.evg").classes.tolist() == [2]


def test_a_stream_reads_targets_as_numbers(priced):
    labels = [0, "1,200.50", "NA", None, "soon", np.inf, 10**400, [1]]
    replies = stream(priced, [{"area": 50, "price": label} for label in labels], "m.evg")
    assert ["error" in reply for reply in replies] == [False] * 4 + [True] * 4
    assert load("m.evg").learner.held().labels[400:].tolist() == [0, 1200.5]


def test_targets_by_id(priced):
    rows = [{"id": 1, "area": 50}, *({"id": 1, "price": y} for y in (0, "0.0", 1))]
    asked, learned, again, other = stream(priced, [*rows], "m.evg")
    assert learned == asked | {"learned": True}
    assert again["duplicate"] and "another label" in other["error"]
    assert stream(priced, [rows[0] | {"price": 0.0}], "m.evg")[0]["duplicate"]
    assert load("m.evg").rows_learned == 401
