import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evergrow import GrowingRBFClassifier, load
from evergrow.model import save
from tests.model.support import state, visits


def write(name, n_rows=200, spelling="%Y-%m-%d %H:%M", seed=0):
    frame, y = visits(n_rows, seed)
    frame.assign(y=y).to_csv(name, index=False, date_format=spelling)


@pytest.fixture
def dated(shell):
    write("t.csv")
    shell.ok("train t.csv --target y -o m.evg")
    return shell


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y, %H:%M"])
def test_any_spelling_gives_the_same_answers(dated, spelling):
    write("other.csv", spelling=spelling)
    dated.ok("train other.csv --target y -o other.evg")
    expected = dated.rows("predict m.evg t.csv --probabilities")
    for line in ("other.evg t.csv", "m.evg other.csv"):
        assert dated.rows(f"predict {line} --probabilities") == expected


def test_day_and_month_get_a_message_an_option_and_are_then_remembered(shell):
    shell.write("t.csv", [{"day": f"{i % 9 + 1}/3/2024", "y": "ab"[i % 2]} for i in range(20)])
    for option in ("", "--skip-bad-rows"):
        message = shell.refused(f"train t.csv --target y -o m.evg {option}")
        assert "'day': '1/3/2024' may be 2024-03-01 or 2024-01-03" in message
        assert "--date-order" in message
    shell.ok("train t.csv --target y -o m.evg --date-order dmy")
    shell.ok("update m.evg t.csv")
    assert load("m.evg").model_.schema.latest == {0: pd.Timestamp("2024-03-09").timestamp()}
    Path("us.csv").write_text("day\n3/1/2024\n3/25/2024\n")
    assert "line 3, column 'day'" in shell.refused("predict m.evg us.csv")
    assert len(shell.rows("predict m.evg us.csv --date-order mdy")) == 2


def test_the_order_may_show_only_far_into_the_file(shell):
    days = ["1/2/2024", "2/3/2024"] * 600 + ["2/25/2024"]
    shell.write("t.csv", [{"day": day, "y": "ab"[i % 2]} for i, day in enumerate(days)])
    shell.ok("train t.csv --target y --method elm -o m.evg")
    assert load("m.evg").model_.schema.times[0].order == "mdy"


def test_the_pipe_asks_for_the_order_until_a_date_shows_it(shell):
    days = ["1/2/2024", "2024-01-01", "1/2/2024", "25/1/2024", "1/2/2024"]
    lines = "".join(json.dumps({"day": day, "y": "a"}) + "\n" for day in days)
    replies = shell.ok("stream s.evg --target y", lines).stdout.splitlines()
    assert ["--date-order" in reply for reply in replies] == [True, False, True, False, False]
    assert "error" not in shell.ok("stream d.evg --target y --date-order dmy", lines).stdout


@pytest.mark.parametrize("cell", ["2023-02-29 10:00", "soon"])
def test_a_bad_date_is_refused_by_line_or_skipped(dated, cell):
    Path("bad.csv").write_text(Path("t.csv").read_text() + f"0.5,{cell},calm\n")
    for line in ("update m.evg bad.csv", "train bad.csv --target y -o n.evg"):
        assert f"line 202, column 'seen': '{cell}' is not a date" in dated.refused(line)
    assert dated.json("train bad.csv --target y -o n.evg --skip-bad-rows")["bad_rows"] == 1
    assert state(load("n.evg")) == state(load("m.evg"))


def test_a_spreadsheets_days_and_written_dates_are_one_column(shell):
    shell.write("t.csv", [{"tested": 45_300 + i * 37 % 90, "y": "ab"[i % 2]} for i in range(30)])
    assert shell.json("train t.csv --target y -o m.evg")["time_columns"] == {"tested": "date"}
    Path("new.csv").write_text("tested\n2024-03-04\n45355\n")
    first, second = shell.rows("predict m.evg new.csv --probabilities")
    assert first == second
    assert shell.json("train t.csv --target y -o m.evg --keep tested")["time_columns"] == {}


@pytest.mark.parametrize("n_rows", [120, 2400])
def test_a_date_that_follows_a_file_sorted_by_class_does_not_flatter(shell, n_rows):
    frame, _ = visits(n_rows)
    frame = frame.assign(seen=np.sort(frame.seen), y=np.arange(n_rows) * 2 // n_rows)
    frame.to_csv("t.csv", index=False)
    result = shell.json("evaluate t.csv --target y --method elm --holdout 0.5")
    assert (result["ignored"], result["accuracy"] < 0.7) == ({"seen": "row order"}, True)
    line = "train t.csv --target y --method elm -o m.evg"
    assert shell.json(f"{line} --keep seen")["time_columns"] == {"seen": "date"}
    frame.assign(y=np.arange(n_rows) // 10 % 2).to_csv("t.csv", index=False)
    assert shell.json(line)["ignored"] == {}


def test_a_model_that_left_a_date_out_goes_on_doing_so(shell):
    write("t.csv")
    shell.ok("train t.csv --target y --ignore seen -o m.evg")
    model = load("m.evg").model_
    model.ignored["seen"] = "date or time"
    save(model, "m.evg")
    assert shell.json("update m.evg t.csv")["features"] == ["dose"]
    assert load("m.evg").partial_fit(*visits(9)).n_features_in_ == 1


def test_commands_speak_of_the_users_column(dated):
    facts = dated.json("inspect m.evg --neurons")
    assert list(facts["importances"]) == ["seen", "dose"]
    assert all(list(each["centre"]) == ["dose", "seen"] for each in facts["centres"])
    ranked = dated.json("rank t.csv --target y --errors")
    assert [column["name"] for column in ranked["columns"]] == ["seen", "dose"]
    dated.ok("report m.evg t.csv -o report.html")
    assert "Read as dates" in Path("report.html").read_text()


def test_predict_minds_no_date_that_the_model_has_not_learned(shell):
    rows = [{"x": i % 2, "paid": None} for i in range(9)]
    GrowingRBFClassifier().fit(rows, np.arange(9) % 2).save("m.evg")
    Path("new.csv").write_text("x,paid,due\n0,1/2/2024,3/4/2024\n1,2/2/2024,5/4/2024\n")
    assert [row["prediction"] for row in shell.rows("predict m.evg new.csv")] == ["0", "1"]
