from pathlib import Path

import pytest

from evergrow.learners import METHODS


def test_the_summary_says_what_was_learned(shell):
    rows = [{"id": number, **row} for number, row in enumerate(shell.trees())]
    rows[0]["kind"] = ""
    shell.write("t.csv", rows)
    summary = shell.json("train t.csv -o m.evg")
    assert (summary["rows"], summary["skipped"], summary["target"]) == (39, 1, "kind")
    assert (summary["features"], list(summary["ignored"])) == (["height", "width"], ["id"])
    assert summary["classes"] == {"ash": 19, "birch": 20}
    assert summary["neurons"] > 0
    assert set(shell.files()) == {"t.csv", "m.evg"}
    assert "1 row without a label" in shell.ok("train t.csv -o m.evg").stdout


@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_and_predicts(trained, method):
    assert trained.json(f"train trees.csv -o new.evg --method {method}")["method"] == method
    rows = trained.rows("predict new.evg trees.csv --carry kind")
    assert sum(row["prediction"] == row["kind"] for row in rows) >= 36
    assert method in trained.ok("inspect new.evg").stdout


def test_options_reach_the_learner(trained):
    options = "--max-neurons 5 --max-memory 1MiB --class-weight balanced --set random-state=3"
    summary = trained.json(f"train trees.csv -o new.evg {options}")
    expected = {"max_neurons": 5, "max_memory": 2**20, "balanced": True, "random_state": 3}
    assert expected.items() <= summary["settings"].items()
    assert summary["neurons"] <= 5


def test_several_files_and_a_pipe(trained):
    assert trained.json("train trees.csv more.csv -o new.evg")["rows"] == 60
    assert "40" in trained.ok("train - -o new.evg", Path("trees.csv").read_text()).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trees.csv --target colour", "colour"),
        ("trees.csv --target height --method pbl", "only classifies"),
        ("trees.csv --target height --class-weight balanced", "--task classify"),
        ("trees.csv --target kind --task regress", "holds text"),
        ("absent.csv", "absent.csv"),
        ("empty.csv", "empty"),
        ("infinite.csv", "infinite"),
        ("trees.csv --set colour=red", "no setting 'colour'"),
        ("trees.csv --set max_neurons=many", "max_neurons"),
        ("trees.csv --set max_neurons", "NAME=VALUE"),
        ("trees.csv --max-memory lots", "256KiB"),
    ],
)
def test_bad_input_leaves_the_old_model(trained, arguments, cause):
    Path("empty.csv").touch()
    trained.write("infinite.csv", [*trained.trees(), {"height": "inf", "width": 1, "kind": "ash"}])
    assert cause in trained.refused(f"train {arguments} -o m.evg")


def test_units_and_label_delay(trained):
    line = "train trees.csv --units gaussians --label-delay 0 -o m.evg"
    for command in (line, "update m.evg more.csv", "inspect m.evg"):
        assert ["trees", "0"] in map(str.split, trained.ok(command).stdout.splitlines())
    settings = trained.json("inspect m.evg")["settings"]
    assert (settings["units"], settings["label_delay"]) == ("gaussians", 0)
    trained.ok("stream m.evg --units gaussians --label-delay 0", "")
    assert "cannot change to 5" in trained.refused("stream m.evg --label-delay 5", "")
    for bad in ("--label-delay -1", "--label-delay 0.5", "--units bushes"):
        assert bad.split()[0] in trained.refused(f"train trees.csv {bad} -o m.evg")
    trained.ok("evaluate trees.csv --units gaussians --folds 2")
