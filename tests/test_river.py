import random
from collections import OrderedDict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, feature_extraction, metrics, preprocessing

import evergrow
from evergrow.errors import InputError, UnsupportedError
from evergrow.river import GrowingRBFClassifier
from tests.model.support import patients, state

FRAME, Y = patients()
ROWS = FRAME.to_dict("records")


@pytest.fixture
def model():
    model = GrowingRBFClassifier()
    model.learn_many(FRAME, Y)
    return model


def test_river_conventions():
    random.seed(0)
    assert not GrowingRBFClassifier()._unit_test_skips()
    checks.check_estimator(GrowingRBFClassifier())


def test_in_a_pipeline():
    pipeline = preprocessing.MinMaxScaler() | GrowingRBFClassifier()
    assert (
        evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.ROCAUC()).get() > 0.9
    )


def test_rows_may_share_no_key_with_any_before():
    pipeline = feature_extraction.BagOfWords() | GrowingRBFClassifier()
    for text in ["", "red apple", "fast car", "", "green pear"] * 3:
        pipeline.learn_one(text, "car" in text)
    for text in ("", "unheard of"):
        assert sum(pipeline.predict_proba_one(text).values()) == pytest.approx(1)


def test_keys_need_not_be_text():
    model = GrowingRBFClassifier()
    model.learn_one({0: 0.0, ("a", 1): 0.0}, "low")
    model.learn_one({("a", 1): 9.0, 0: 9.0}, "high")
    assert model.predict_one({0: 9.0, ("a", 1): 9.0}) == "high"


def test_many_rows_are_single_rows(model):
    single = GrowingRBFClassifier()
    for row, label in zip(ROWS, Y, strict=True):
        single.learn_one(row, label)
    assert state(single.model) == state(model.model)


def test_answers_are_in_the_callers_library(model):
    frame = FRAME[10:13]
    assert model.predict_many(frame).to_dict() == dict(zip(frame.index, Y[10:13], strict=True))
    assert model.predict_proba_many(frame).loc[10].to_dict() == model.predict_proba_one(ROWS[10])
    assert isinstance(model.predict_many(pl.from_pandas(frame)), pl.Series)
    assert model.predict_proba_many(pl.from_pandas(frame)).columns == ["critical", "ill", "well"]
    assert pd.isna(GrowingRBFClassifier().predict_many(frame)).all()
    assert GrowingRBFClassifier().predict_proba_many(frame).shape == (3, 0)


def test_metacognition(model):
    assert model.predict_set_one(ROWS[0], 0.5) == {"well"}
    assert model.explain_one(ROWS[0])["prediction"] == "well"
    assert [each["label"] for each in model.similar_rows_one(ROWS[0], 2)] == ["well"] * 2
    strange = ROWS[0] | {"weight": 100.0}
    assert model.novelty_one(strange) > model.novelty_one(ROWS[0])
    assert model.worth_labelling_one(strange) > model.worth_labelling_one(ROWS[0])


def test_one_file_serves_both_interfaces(model, tmp_path):
    path = tmp_path / "model"
    model.save(path)
    assert np.array_equal(evergrow.load(path).predict(FRAME), model.predict_many(FRAME))
    assert state(GrowingRBFClassifier.load(path).model) == state(model.model)
    evergrow.OSELMClassifier().fit(FRAME, Y).save(path)
    with pytest.raises(UnsupportedError, match="oselm"):
        GrowingRBFClassifier.load(path)


@pytest.mark.parametrize(
    "odd",
    [{}, {"a": None}, {"a": np.nan}, {"a": "2.5"}, {"a": np.float32(0.1)}, {"a": True}, {"z": 1}],
)
def test_rows_of_plain_numbers_give_the_model_that_other_mappings_give(odd):
    rng = np.random.default_rng(0)
    rows = [dict(zip("bac", cells, strict=True)) for cells in rng.normal(size=(60, 3)).tolist()]
    rows[20] |= odd
    del rows[40]["c"]
    plain, general = GrowingRBFClassifier(), GrowingRBFClassifier()
    for x in rows:
        assert plain.predict_one(x) == general.predict_one(OrderedDict(x))
        assert plain.predict_proba_one(x) == general.predict_proba_one(OrderedDict(x))
        plain.learn_one(x, x["b"] > 0)
        general.learn_one(OrderedDict(x), x["b"] > 0)
    assert state(plain.model) == state(general.model)


@pytest.mark.parametrize("cell", [np.inf, 1e200, 10**400, "word", [1.0]])
def test_a_bad_cell_among_plain_numbers_is_refused(cell):
    model = GrowingRBFClassifier()
    model.learn_one({"a": 0.0, "b": 1.0}, "x")
    before = state(model.model)
    for call in model.predict_one, lambda x: model.learn_one(x, "x"):
        with pytest.raises(InputError):
            call({"a": cell, "b": 1.0})
    assert state(model.model) == before


@pytest.mark.parametrize("frame", [FRAME, FRAME[["weight", "pulse"]]])
def test_weights_reach_the_learner_from_one_row_or_many(frame, handed):
    weights = np.arange(len(Y)) % 4
    single, many = GrowingRBFClassifier(), GrowingRBFClassifier()
    for row, label, weight in zip(frame.to_dict("records"), Y, weights, strict=True):
        single.learn_one(row, label, w=weight)
    many.learn_many(frame, Y, w=pd.Series(weights))
    assert handed == weights[weights > 0].tolist() * 2
    assert state(single.model) == state(many.model)


def test_a_row_without_a_weight_costs_no_array(handed):
    GrowingRBFClassifier().learn_one({"a": 1.0}, "x")
    assert handed == [None]


@pytest.mark.parametrize("weight", [-1.0, np.inf, np.nan, None, "1", [1.0], np.ones(2)])
def test_a_bad_weight_changes_nothing(model, weight):
    before = state(model.model)
    with pytest.raises(InputError, match="weight must be"):
        model.learn_one(ROWS[0], "new", weight)
    model.learn_one(ROWS[0] | {"ward": "roof", "floor": 3}, "new", 0.0)
    assert state(model.model) == before
