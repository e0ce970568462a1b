"""Models saved by earlier releases must open whole. Their files are never rewritten."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evergrow
from evergrow.errors import UnsupportedError
from evergrow.learners import METHODS
from evergrow.mri import ScanModel
from tests.saved.make import (
    FOLDER,
    STATES,
    answers_of,
    format_of,
    regression_answers,
    sales,
    scan_probabilities,
    scans,
    table,
)

TOLERANCE = 1e-4  # processors differ in how they round single-precision sums
PATHS = sorted(FOLDER.glob("format-*/*.evg"))
STATE_PATHS = sorted(FOLDER.glob("format-*/growing/*.evg"))
REGRESSION_PATHS = sorted(FOLDER.glob("format-*/regression/*.evg"))
SCAN_PATHS = sorted(FOLDER.glob("format-*/mri/*.evg"))


def each(paths):
    names = ["-".join(path.relative_to(FOLDER).with_suffix("").parts) for path in paths]
    return pytest.mark.parametrize("path", paths, ids=names)


def stored_answers(path):
    return json.loads(path.with_suffix(".json").read_text())


def saved_again(model, folder):
    model.save(folder / "again.evg")
    return evergrow.load(folder / "again.evg")


def test_todays_format_has_a_model_of_each_method_and_state(tmp_path):
    evergrow.GrowingRBFClassifier().save(tmp_path / "empty.evg")
    folder = FOLDER / f"format-{format_of(tmp_path / 'empty.evg')}"
    assert {path.stem for path in folder.glob("*.evg")} == set(METHODS)
    assert {path.stem for path in folder.glob("growing/*.evg")} == set(STATES)
    assert list(folder.glob("mri/*.evg")) and list(folder.glob("regression/*.evg"))


def test_each_file_is_still_in_the_format_of_its_folder():
    for path in PATHS + STATE_PATHS + REGRESSION_PATHS + SCAN_PATHS:
        assert path.relative_to(FOLDER).parts[0] == f"format-{format_of(path)}"


@each(PATHS)
def test_a_saved_model_gives_its_answers_and_goes_on_learning(path, tmp_path):
    model, X = evergrow.load(path), table(6, 1000)[0]
    answers = json.loads(path.with_name("answers.json").read_text())[path.stem]
    assert model.classes_.tolist() == ["high", "low", "mid"]
    assert_allclose(model.predict_proba(X), answers, atol=TOLERANCE)
    assert_array_equal(saved_again(model, tmp_path).predict_proba(X), model.predict_proba(X))
    if path.stem not in ("elm", "ial"):  # the batch methods take no more rows
        before = model.summary()["rows"]
        model.partial_fit(*table(200, 2000))
        assert model.summary()["rows"] == before + 200
        assert model.score(*table(90, 3000)) > 0.85


@each(STATE_PATHS)
def test_the_default_learner_gives_its_answers_in_any_state(path):
    stored, found = stored_answers(path), answers_of(evergrow.load(path), STATES[path.stem].source)
    assert found.keys() == stored.keys()
    assert found["parameters"].items() >= stored["parameters"].items()  # releases may add some
    if "counts" in stored:
        assert found["counts"] == stored["counts"]
        assert found["sets"] == stored["sets"]
        assert_allclose(found["probabilities"], stored["probabilities"], atol=TOLERANCE)
        assert_allclose(found["novelty"], stored["novelty"], atol=TOLERANCE)


@each(STATE_PATHS)
def test_saving_it_again_changes_no_answer(path, tmp_path):
    model, source = evergrow.load(path), STATES[path.stem].source
    assert answers_of(saved_again(model, tmp_path), source) == answers_of(model, source)


@each([path for path in STATE_PATHS if not STATES[path.stem].predict_only])
def test_it_goes_on_learning_within_its_caps(path, tmp_path):
    model, source = evergrow.load(path), STATES[path.stem].source
    twin = saved_again(model, tmp_path)
    before = stored_answers(path).get("counts", {"rows": 0})["rows"]
    X, y = source(800, before)
    taught = np.arange(len(y)) % 7 < 4
    for step in (lambda m: m.partial_fit(X[taught], y[taught]), lambda m: m.settle()):
        assert answers_of(step(model), source) == answers_of(step(twin), source)
        assert model.score(X[~taught], y[~taught]) > 0.7  # the commonest class has 0.5 at most
        assert model.summary()["rows"] == before + taught.sum()
        assert model.summary()["memory"] <= model.max_memory
        assert model.n_neurons_ <= model.max_neurons
    assert answers_of(saved_again(model, tmp_path), source) == answers_of(model, source)


@each([path for path in STATE_PATHS if STATES[path.stem].predict_only])
def test_a_predict_only_model_still_refuses_to_learn(path, tmp_path):
    loaded, source = evergrow.load(path), STATES[path.stem].source
    before = answers_of(loaded, source)
    for model in (loaded, saved_again(loaded, tmp_path)):
        with pytest.raises(UnsupportedError, match="prediction only"):
            model.partial_fit(*source(10))
        with pytest.raises(UnsupportedError, match="prediction only"):
            model.settle()
        assert answers_of(model, source) == before


@each(REGRESSION_PATHS)
def test_a_regression_on_dates_gives_its_answers_and_goes_on_learning(path):
    model = evergrow.load(path)
    assert_allclose(regression_answers(model), stored_answers(path)["answers"], rtol=TOLERANCE)
    model.update(*sales(200, 400))
    assert model.summary()["rows"] == 600
    assert model.score(*sales(100, 600)) > 0.9


@each(SCAN_PATHS)
def test_a_model_of_scans_gives_its_answers_and_goes_on_learning(path, tmp_path):
    model = ScanModel.load(path)
    found = scan_probabilities(model)
    assert_allclose(found, stored_answers(path)["probabilities"], atol=TOLERANCE)
    model.save(tmp_path / "again.evg")
    model = ScanModel.load(tmp_path / "again.evg")
    assert_array_equal(scan_probabilities(model), found)
    assert model.update(scans(10, 40)).rows == 10
    unseen = scans(20, 2000)
    assert np.mean(model.predict(unseen) == unseen.labels) > 0.7
