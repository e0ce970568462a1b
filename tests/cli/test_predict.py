import json
from pathlib import Path

import pandas as pd
import pytest

from evergrow.answering import questions


def test_the_output_is_one_column_of_csv(trained):
    result = trained.ok("predict m.evg trees.csv")
    assert result.stdout.split() == ["prediction", *["ash", "birch"] * 20]
    assert result.stderr == ""


def test_every_question_is_answered(trained):
    asked = "--probabilities --coverage 0.9 --novelty --worth-labelling --explain"
    known, *_, strange = trained.rows(f"predict m.evg trees.csv more.csv {asked}")
    assert float(known["probability_ash"]) + float(known["probability_birch"]) == pytest.approx(1)
    assert known["confidence"] == known["probability_ash"]
    assert "ash" in known["prediction_set"].split("|")
    assert float(strange["novelty"]) > float(known["novelty"])
    assert float(strange["worth_labelling"]) > float(known["worth_labelling"])
    why = json.loads(known["explanation"])
    parts = [why["baseline"], why["other_columns"], *why["columns"].values()]
    assert sum(parts) == pytest.approx(why["score"], abs=1e-4)
    assert known["top_columns"].split("|") == list(why["columns"])


def test_it_abstains_where_it_is_unsure(trained):
    trained.ok("train trees.csv -o m.evg --units gaussians")  # trees would make a step
    trained.write("line.csv", [{"height": step / 50, "width": 0} for step in range(300)])
    rows = trained.rows("predict m.evg line.csv --abstain 0.7")
    assert {row["prediction"] for row in rows} == {"ash", "", "birch"}
    assert all((float(row["confidence"]) < 0.7) == (not row["prediction"]) for row in rows)


def test_ids_and_chosen_columns_stay_with_their_rows(trained, monkeypatch):
    monkeypatch.setattr(questions, "MOST_ROWS", 7)
    given = [{"id": f"{n:03}", **r, "prediction": r["kind"]} for n, r in enumerate(trained.trees())]
    trained.write("new.csv", given)
    rows = trained.rows("predict m.evg new.csv --carry prediction")
    assert rows == [
        {"id": row["id"], "input_prediction": row["kind"], "prediction": row["kind"]}
        for row in given
    ]
    assert list(trained.rows("predict m.evg new.csv --no-ids")[0]) == ["prediction"]
    assert len(trained.rows("predict m.evg new.csv --carry-all")[0]) == 6


def test_the_suffix_picks_the_format(trained):
    assert trained.ok("predict m.evg trees.csv -o out.parquet --abstain 0.5").stdout == ""
    assert pd.read_parquet("out.parquet")["prediction"].tolist() == ["ash", "birch"] * 20


def test_an_absent_column_must_be_allowed(trained):
    trained.write("new.csv", [{"height": 6.1}, {"height": 0.2}])
    assert "--allow-absent" in trained.refused("predict m.evg new.csv")
    result = trained.ok("predict m.evg new.csv --allow-absent")
    assert result.stdout.split() == ["prediction", "birch", "ash"]
    assert "width" in result.stderr


def test_a_failure_after_some_rows_leaves_the_old_output(trained):
    Path("out.csv").write_text("earlier")
    Path("bad.csv").write_text("height,width,kind\n1,2,ash\ntall,2,ash\n")
    assert "tall" in trained.refused("predict m.evg trees.csv bad.csv -o out.csv")


def test_a_method_that_cannot_answer_says_so(trained):
    trained.ok("train trees.csv -o elm.evg --method elm")
    assert "novelty" in trained.refused("predict elm.evg trees.csv --novelty")


def test_training_rows_are_shown_only_on_request(trained):
    first = trained.trees()[0]
    assert str(first["height"]) + "," not in trained.ok("predict m.evg trees.csv --explain").stdout
    nearest, _ = json.loads(trained.rows("predict m.evg trees.csv --similar 2")[0]["similar_rows"])
    assert nearest == {"label": first.pop("kind"), "distance": 0, "row": first}
    trained.ok("train trees.csv -o light.evg --predict-only")
    for command in ("predict light.evg trees.csv", "stream light.evg --no-learn"):
        assert "prediction only" in trained.refused(f"{command} --similar 2")
    assert "1 to 100" in trained.refused("predict m.evg trees.csv --similar 101")


@pytest.mark.parametrize(("option", "positive"), [("", "birch"), ("--positive ash", "ash")])
def test_a_threshold_decides_the_prediction_and_what_is_explained(trained, option, positive):
    trained.ok("train trees.csv -o m.evg --units gaussians")  # trees would make a step
    trained.write("line.csv", [{"height": step / 50, "width": 0} for step in range(300)])
    rows = trained.rows(
        f"predict m.evg line.csv --threshold 0.1 --probabilities --explain {option}"
    )
    assert any(float(row["confidence"]) < 0.5 for row in rows)
    for row in rows:
        assert (row["prediction"] == positive) == (float(row[f"probability_{positive}"]) >= 0.1)
        assert row["confidence"] == row[f"probability_{row['prediction']}"]
        assert json.loads(row["explanation"])["prediction"] == row["prediction"]


@pytest.mark.parametrize("command", ["predict m.evg trees.csv", "stream m.evg"])
def test_a_threshold_that_means_nothing_is_refused(trained, command):
    assert "from 0 to 1" in trained.refused(f"{command} --threshold 50")
    assert "not among" in trained.refused(f"{command} --threshold 0.5 --positive oak")
    assert "--threshold" in trained.refused(f"{command} --positive ash")
    trained.ok("update m.evg more.csv")
    assert "--positive" in trained.refused(f"{command} --threshold 0.5")
