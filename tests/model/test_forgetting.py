from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import evergrow
from evergrow import GrowingRBFClassifier, InputError
from evergrow.errors import UnsupportedError
from evergrow.learners.growing.learner import GrowingLearner
from tests.learners.growing.support import blobs
from tests.model.support import state

X, Y = blobs(6000, classes=3, columns=4, spread=2.5)
X = pd.DataFrame(X).add_prefix("x")
OTHER, TEST = (Y + 1) % 3, slice(5000, None)


@cache
def _first():
    return GrowingRBFClassifier().fit(X[:1000], Y[:1000])


@pytest.fixture
def model():
    return deepcopy(_first())


def file_of(model, folder, **how):
    model.save(folder / "m.evg", **how)
    return (folder / "m.evg").read_bytes()


def values_in(saved, rows):
    return sum(value.tobytes() in saved for value in np.ravel(rows))


def test_forgetting_a_large_wrong_update_restores_the_answers(model):
    before = model.predict_proba(X[TEST])
    model.partial_fit(X[1000:3000], OTHER[1000:3000]).settle()
    assert model.score(X[TEST], Y[TEST]) < 0.3
    assert model.forget(update=1) == 2000
    assert np.array_equal(model.predict_proba(X[TEST]), before)
    assert [(u["rows"], u["forgotten"]) for u in model.summary()["history"]] == [
        (1000, 0),
        (0, 2000),
    ]


def test_a_change_that_was_followed_is_followed_again(model):
    model.update(X[1000:2500], OTHER[1000:2500])
    before = model.score(X[TEST], OTHER[TEST])
    model.update(X[2500:4500], (Y[2500:4500] + 2) % 3)
    model.forget(update=2)
    assert model.score(X[TEST], OTHER[TEST]) > before - 0.01 > 0.75


def test_later_updates_keep_their_rows_when_an_earlier_one_goes(model):
    for start in (1000, 1100, 1200):
        model.update(X[start : start + 100], Y[start : start + 100])
    assert [model.forget(update=1), model.forget(X[1150:1160]), model.forget(update=2)] == [
        100,
        10,
        90,
    ]
    assert np.array_equal(model.model_.learner.held().X, X.to_numpy()[np.r_[:1000, 1200:1300]])
    assert model.forget(update=1) == 0


@pytest.mark.parametrize("settings", [{}, {"label_delay": 50}, {"max_memory": 120_000}])
def test_no_value_of_a_forgotten_row_is_left_in_the_file(settings, tmp_path):
    model = (
        GrowingRBFClassifier(**settings).fit(X[:600], Y[:600]).partial_fit(X[600:1500], Y[600:1500])
    )
    rows = X[:1500:3]
    assert values_in(file_of(model, tmp_path), rows) > 500
    assert model.forget(rows) > 200
    assert values_in(file_of(model, tmp_path), rows) == 0
    assert evergrow.load(tmp_path / "m.evg").score(X[TEST], Y[TEST]) > 0.75


def test_a_whole_update_goes_from_a_thinned_reserve():
    model = GrowingRBFClassifier(max_memory=120_000).fit(X[:1500], Y[:1500])
    model.update(X[1500:3000], OTHER[1500:3000])
    assert model.summary()["reserve_rows"] < 1000
    assert model.forget(update=1) == 1500
    assert model.summary()["rows"] == 1500
    assert model.score(X[TEST], Y[TEST]) > _first().score(X[TEST], Y[TEST]) - 0.03


def test_a_class_category_column_and_date_go_with_their_rows(tmp_path):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(260), "D")
    table = X[:260].assign(ward=["east", "west"] * 100 + ["Zanzibar"] * 60, seen=days)
    labels = np.array(["a", "b", "c"])[Y[:200]].tolist() + ["quixotic"] * 60
    model = GrowingRBFClassifier().fit(table[:200], labels[:200])
    before, latest = model.predict_proba(table), model.model_.schema.latest
    model.update(table[200:].assign(xylem=np.arange(60)), labels[200:])
    words = b"Zanzibar", b"quixotic", b"xylem"
    assert all(word in file_of(model, tmp_path) for word in words)
    model.forget(update=1)
    assert not any(word in file_of(model, tmp_path) for word in words)
    assert model.model_.schema.latest == latest
    assert np.allclose(model.predict_proba(table), before)


def test_rows_that_were_never_learned_change_nothing(model):
    before = state(model)
    assert model.forget(X[TEST]) == 0
    assert state(model) == before


def test_relabelling_is_forget_and_then_update(model):
    model.update(X[1000:1100], OTHER[1000:1100])
    assert model.forget(X[1000:1100], Y[1000:1100]) == 100
    assert model.update(X[1000:1100], Y[1000:1100])["rows"] == 100
    assert list(model.summary()["classes"].values()) == np.bincount(Y[:1100]).tolist()


def test_a_forgotten_table_can_be_learned_again(model):
    model.update(X[1000:1100], Y[1000:1100])
    model.forget(X[1000:1010])
    assert model.update(X[1000:1100], Y[1000:1100])["rows"] == 10


def test_a_label_chooses_between_twins(model):
    model.update(X[:50], OTHER[:50])
    assert model.forget(X[:50], OTHER[:50]) == 50
    assert np.array_equal(model.classes_[model.model_.learner.held().y], Y[:1000])


def test_copies_go_together_but_of_a_recurring_row_only_as_many_as_given():
    rows = [[0.0]] * 40 + [[1.0]] * 40 + [[0.5]] * 3
    model = GrowingRBFClassifier().fit(rows, [0] * 40 + [1] * 43)
    assert model.forget([[0.0], [0.0], [0.5]]) == 3
    assert model.summary()["classes"] == {"0": 38, "1": 40}


def test_a_row_is_found_by_a_table_that_has_gained_a_column(model):
    wider = X.assign(late=np.arange(6000.0))
    model.update(wider[1000:1200], Y[1000:1200])
    assert model.forget(wider[995:1005]) == 10
    assert model.forget(X[:5]) == 5
    assert model.summary()["rows"] == 1185


def test_forgetting_everything_leaves_a_model_that_can_start_again(model, tmp_path):
    assert model.forget(update=0) == 1000
    assert values_in(file_of(model, tmp_path), X[:1000]) == 0
    again = evergrow.load(tmp_path / "m.evg")
    assert again.update(X[:200], Y[:200])["update"] == 1
    assert again.score(X[TEST], Y[TEST]) > 0.75


def test_an_interrupted_forget_changes_nothing(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = state(model)
    monkeypatch.setattr(GrowingLearner, "_refit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.forget(X[:10])
    assert state(model) == before


def test_what_cannot_be_forgotten_says_why(model, tmp_path):
    for asked, cause in (
        ({}, "either"),
        ({"update": 4}, "no update 4"),
        ({"update": "1"}, "number"),
    ):
        with pytest.raises(InputError, match=cause):
            model.forget(**asked)
    with pytest.raises(UnsupportedError, match="train it again"):
        evergrow.OSELMClassifier().fit(X[:99], Y[:99]).forget(X[:3])
    file_of(model, tmp_path, predict_only=True)
    with pytest.raises(UnsupportedError, match="prediction only"):
        evergrow.load(tmp_path / "m.evg").forget(X[:3])
    model.model_.attachments["mask"] = np.zeros(3)
    with pytest.raises(UnsupportedError, match="cannot rebuild"):
        model.forget(X[:3])
