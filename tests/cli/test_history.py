"""Verdicts, repeats, the history, forgetting and sharing, through the commands."""

import json
from pathlib import Path

import pytest


def swapped(rows):
    return [row | {"kind": "ash" if row["kind"] == "birch" else "birch"} for row in rows]


@pytest.fixture
def grove(trained):
    trained.write("june.csv", trained.trees(seed=2))
    trained.write("wrong.csv", swapped(trained.trees(seed=3)))
    return trained


def test_an_update_is_answered_first_and_listed(grove):
    june, cedar = grove.json("update m.evg june.csv"), grove.json("update m.evg more.csv")
    assert (june["update"], june["verdict"], june["before"]["accuracy"]) == (1, "as expected", 1)
    assert june["expected"]["accuracy"] > 0.9
    assert (cedar["update"], cedar["verdict"], cedar["before"]) == (2, "as expected", None)
    history = grove.json(f"inspect {Path('m.evg').resolve()}")["history"]
    assert [(u["source"], u["rows"], u["new_classes"]) for u in history] == [
        ("trees.csv", 40, []),
        ("june.csv", 40, []),
        ("more.csv", 20, ["cedar"]),
    ]
    printed = grove.ok("inspect m.evg").stdout
    assert "as expected; accuracy 100.0% (expected" in printed and "new classes: cedar" in printed


def test_a_wrong_file_is_refused_or_learned_with_a_way_back(grove):
    before = grove.rows("predict m.evg june.csv --probabilities")
    assert "contradict" in grove.refused("update m.evg wrong.csv --strict")
    assert grove.run("update m.evg wrong.csv --strict").exit_code == 1
    result = grove.ok("update m.evg wrong.csv")
    assert "contradicts" in result.stdout
    grove.ok(result.stderr.split("'evergrow ")[1].split("'")[0])
    assert grove.rows("predict m.evg june.csv --probabilities") == before


@pytest.mark.parametrize("method", ["growing", "oselm", "pbl"])
def test_a_file_is_not_learned_twice_under_any_name_or_order(grove, method):
    grove.ok(f"train trees.csv -o m.evg --method {method}")
    grove.ok("update m.evg june.csv")
    grove.write("copy.csv", grove.trees(seed=2)[::-1])
    before = grove.files()
    for name, number in (("trees.csv", 0), ("copy.csv", 1)):
        again = grove.json(f"update m.evg {name} --strict")
        assert (again["verdict"], again["update"], again["rows"]) == ("seen before", number, 0)
    assert grove.files() == before
    assert grove.json("update m.evg june.csv --again")["total_rows"] == 120


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_new_rows_of_a_cumulative_export_are_learned_and_judged(grove, order):
    grove.write("all.csv", (grove.trees() + swapped(grove.trees(count=30, seed=3)))[::order])
    outcome = grove.json("update m.evg all.csv")
    assert (outcome["rows"], outcome["repeated"], outcome["total_rows"]) == (30, 40, 70)
    assert (outcome["before"]["accuracy"], outcome["verdict"]) == (0, "contradicts")


def test_coarse_rows_are_repeats_only_at_the_start_of_a_cumulative_export(shell):
    rows = [{"wet": i * i % 7 % 2, "kind": "ab"[i * i % 7 % 2]} for i in range(100)]
    for name, part in (("a", rows[:50]), ("b", rows[3:33]), ("c", rows)):
        shell.write(f"{name}.csv", part)
    shell.ok("train a.csv --target kind -o m.evg")
    assert [shell.json(f"update m.evg {name}.csv")["rows"] for name in "bc"] == [30, 50]


def test_forget_says_what_it_found(grove):
    grove.ok("update m.evg more.csv")
    unlabelled = [{"height": r["height"], "width": r["width"]} for r in grove.trees(seed=5)[:3]]
    grove.write("strangers.csv", unlabelled)
    before = grove.files()
    assert "0 of 3 rows" in grove.ok("forget m.evg strangers.csv").stdout
    assert grove.files() == before
    outcome = grove.json("forget m.evg more.csv -o less.evg")
    assert (outcome["found"], outcome["total_rows"], outcome["gone_classes"]) == (20, 40, ["cedar"])
    assert Path("m.evg").read_bytes() == before["m.evg"]
    assert b"cedar" not in Path("less.evg").read_bytes()


def test_forget_also_clears_the_rows_that_a_stream_stored(grove):
    row = {"height": 1.23456789, "width": 0.5}
    lines = [row | {"id": 1}, {"id": 1, "kind": "ash"}, row | {"id": 2}]
    grove.ok("stream m.evg", "".join(json.dumps(line) + "\n" for line in lines))
    assert any(b"1.23456789" in data for data in grove.files().values())
    grove.write("gone.csv", [row])
    assert grove.json("forget m.evg gone.csv")["found"] == 1
    assert [name for name, data in grove.files().items() if b"1.23456789" in data] == ["gone.csv"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("forget m.evg", "either"),
        ("forget m.evg june.csv --update 0", "either"),
        ("forget m.evg --update 3", "no update 3"),
        ("forget m.evg june.csv -o june.csv", "june.csv"),
        ("forget pbl.evg june.csv", "cannot forget"),
        ("forget light.evg --update 0", "prediction only"),
    ],
)
def test_a_refused_forget_leaves_every_file(grove, line, cause):
    grove.ok("train trees.csv -o pbl.evg --method pbl")
    grove.ok("update m.evg --predict-only -o light.evg")
    assert cause in grove.refused(line)


def test_a_kill_while_forgetting_leaves_the_model(grove):
    before = Path("m.evg").read_bytes()
    prelude = "import os; os.fsync = lambda _: os._exit(9)"
    process = grove.start("forget m.evg --update 0", prelude)
    process.communicate()
    assert process.returncode == 9 and Path("m.evg").read_bytes() == before


def test_files_say_how_many_training_rows_they_hold(grove):
    grove.ok("train trees.csv -o m.evg --units gaussians")
    light = grove.json("update m.evg --predict-only -o light.evg")
    assert (light["rows_held"], light["agreement"]["same_prediction"]) == (0, 1)
    assert "full model's prediction for 100.0%" in grove.ok("inspect light.evg").stdout
    assert grove.rows("predict light.evg june.csv") == grove.rows("predict m.evg june.csv")
    held = [grove.json(f"export {name}.evg -o m.onnx")["rows_held"] for name in ("m", "light")]
    assert held == [40, 0]
    published = grove.json("train trees.csv -o pbl.evg --method pbl --predict-only")
    assert published["rows_held"] == published["neurons"] > 0
