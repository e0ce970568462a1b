"""The parameters `units` and `label_delay`, and which answers each interface asks for."""

import json
import pickle

import numpy as np
import pytest

import evergrow
from evergrow import river
from evergrow.answering import Questions
from evergrow.answering.rows import RowParser
from evergrow.answering.session import Session
from evergrow.errors import InputError
from tests.model.support import patients

FRAME, Y = patients()
FRAME, Y = FRAME[Y != "critical"], Y[Y != "critical"]
WELL = FRAME.iloc[0].to_dict()


def taught(**parameters):
    model = river.GrowingRBFClassifier(**parameters)
    model.learn_many(FRAME, Y)
    return model


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("label_delay", value) for value in (True, False, np.False_, -1, 0.5, np.nan, "0", [0])),
        *(("units", value) for value in ("Trees", None, ["trees"], 1)),
    ],
)
def test_bad_values_are_refused(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        evergrow.GrowingRBFClassifier(**{name: value}).fit(FRAME, Y)
    with pytest.raises(InputError, match=f"^{name} must be"):
        river.GrowingRBFClassifier(**{name: value})


@pytest.mark.parametrize("delay", [None, 0, np.int64(500), 1e3])
def test_the_estimators_parameters_are_saved(delay, tmp_path):
    model = evergrow.GrowingRBFClassifier(units="gaussians", label_delay=delay).fit(FRAME, Y)
    model.save(tmp_path / "model")
    loaded = evergrow.load(tmp_path / "model")
    assert (loaded.units, loaded.label_delay) == ("gaussians", delay)
    assert loaded.n_trees_ == loaded.summary()["trees"] == 0


@pytest.mark.parametrize(("delay", "saved", "loaded"), [(0, None, 0), (None, None, 0), (7, 7, 7)])
def test_rivers_parameters_are_saved(delay, saved, loaded, tmp_path):
    model, path = taught(units="gaussians", label_delay=delay), tmp_path / "model"
    assert (model.clone().label_delay, model.n_trees) == (delay, 0)
    model.save(path)
    assert evergrow.load(path).label_delay == saved
    again = river.GrowingRBFClassifier.load(path)
    assert (again.units, again.label_delay) == ("gaussians", loaded)


def test_river_answers_for_the_next_row_and_its_file_for_any(contrary_next_row, tmp_path):
    model, lasting, path = taught(), taught(label_delay=None), tmp_path / "model"
    model.save(path)
    contrary_next_row()
    for prompt in model, river.GrowingRBFClassifier.load(path), pickle.loads(pickle.dumps(model)):
        assert prompt.predict_one(WELL) == prompt.predict_many(FRAME)[0] == "ill"
        assert prompt.predict_proba_one(WELL)["ill"] > 0.5
        assert prompt.predict_set_one(WELL, 0.5) == {"ill"}
    assert lasting.predict_one(WELL) == evergrow.load(path).predict(FRAME)[0] == "well"


def test_rivers_rows_of_plain_numbers_are_next_rows_too(contrary_next_row):
    model = river.GrowingRBFClassifier()
    model.learn_many(FRAME[["weight"]], Y)
    contrary_next_row()
    assert model.predict_one({"weight": 0.0}) == "ill"
    assert model.predict_proba_one({"weight": 0.0})["ill"] > 0.5


def replies(model, rows, learn=True, **asked):
    session = Session(RowParser(model, lambda _: None, target="y"), Questions(**asked), learn)
    lines = session.reply([json.dumps(row).encode() for row in rows])
    return [json.loads(line) for line in lines.splitlines()]


def test_only_a_labelled_line_is_a_next_row(contrary_next_row):
    model, rows = taught(label_delay=None).model, [WELL, WELL | {"y": "well"}, WELL]
    contrary_next_row()
    answers = replies(model, rows, probabilities=True, coverage=0.5)
    assert [a["prediction"] for a in answers] == ["well", "ill", "well"]
    assert [a["prediction_set"] for a in answers] == [["well"], ["ill"], ["well"]]
    assert [a["probabilities"]["ill"] > 0.5 for a in answers] == [False, True, False]
    assert {a["prediction"] for a in replies(model, rows, False, probabilities=True)} == {"well"}


@pytest.mark.parametrize("probabilities", [False, True])
def test_a_labelled_line_of_weight_zero_is_a_next_row(probabilities, contrary_next_row):
    model = taught(label_delay=None).model
    model.weight_column = "w"
    contrary_next_row()
    rows = [WELL, WELL | {"y": "well", "w": 0}] * 2
    answers = replies(model, rows, probabilities=probabilities)
    assert [a["prediction"] for a in answers] == ["well", "ill"] * 2


def test_asking_for_more_does_not_change_a_labelled_lines_prediction():
    rng = np.random.default_rng(0)
    rows = [{"x": rng.normal(), "y": "ab"[row // 25 % 2]} for row in range(300)]
    bare, full = (
        replies(taught(label_delay=None).model.empty_copy(), rows, probabilities=asked)
        for asked in (False, True)
    )
    assert [a["prediction"] for a in bare] == [a["prediction"] for a in full]
