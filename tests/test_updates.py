"""Awkward updates, each beside one `fit` on the same rows."""

from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evergrow import GrowingRBFClassifier, InputError, OSELMClassifier
from evergrow.learners.growing.learner import GrowingLearner
from tests.learners.growing.support import blobs

X, Y = blobs(6000, classes=5, columns=6, spread=2)
X = pd.DataFrame(X).add_prefix("x")
TEST = X[4000:], Y[4000:]


@cache
def _first():
    return GrowingRBFClassifier().fit(X[:1500], Y[:1500])


@pytest.fixture
def model():
    return deepcopy(_first())


def settled(model, X, y):
    return model.partial_fit(X, y).settle()


STEPS = ("plain", "sorted", "again", "cumulative", "absent", "new class", "new column")


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(1, 600)), min_size=2, max_size=4),
    st.integers(0, 99),
    st.sampled_from([settled, GrowingRBFClassifier.update]),
)
def test_any_history_ends_close_to_one_fit(steps, seed, teach):
    rng = np.random.default_rng(seed)
    table = X.assign(noise=rng.normal(size=len(X)))
    order = rng.permutation(4000)
    waiting, withheld = list(order[Y[order] < 4]), list(order[Y[order] == 4])
    columns, files = list(X), [[waiting.pop() for _ in range(400)]]
    model = GrowingRBFClassifier().fit(table.iloc[files[0]][columns], Y[files[0]])
    for step, size in steps:
        source, size = (withheld, size // 5 + 40) if step == "new class" else (waiting, size)
        rows = files[-1] if step == "again" else [source.pop() for _ in range(size)]
        rows = sorted(rows, key=Y.__getitem__) if step == "sorted" else rows
        rows = [*dict.fromkeys(np.concatenate(files)), *rows] if step == "cumulative" else rows
        columns = list(table) if step == "new column" else columns
        teach(model, table.iloc[rows][columns[step == "absent" :]], Y[rows])
        files.append(rows)
    rows = np.unique(np.concatenate(files))
    whole = GrowingRBFClassifier().fit(table.iloc[rows][columns], Y[rows])
    test = table[4000:][columns], Y[4000:]
    assert model.score(*test) > whole.score(*test) - 0.02


@pytest.mark.parametrize("rows", [30, 100])
def test_a_small_wrong_file_is_called_out_and_harms_about_as_in_one_fit(model, rows):
    y = np.r_[Y[:1500], (Y[1500:][:rows] + 1) % 5]
    outcome = model.update(X[1500 : len(y)], y[1500:])
    assert outcome["verdict"] == "contradicts"
    assert outcome["before"]["accuracy"] < 0.2 < 0.7 < outcome["expected"]["accuracy"]
    assert model.score(*TEST) > GrowingRBFClassifier().fit(X[: len(y)], y).score(*TEST) - 0.02


def test_hard_rows_and_a_rare_class_alone_are_as_expected():
    rare = np.flatnonzero((Y > 0) | (np.arange(6000) % 12 == 0))
    noisy = X + 4 * np.random.default_rng(0).normal(size=X.shape)
    model = GrowingRBFClassifier().fit(noisy.iloc[rare[:2500]], Y[rare[:2500]])
    hardest = 4000 + np.argsort(-model.worth_labelling(noisy[4000:]))[:200]
    for rows in (hardest, 4000 + np.flatnonzero(Y[4000:] == 0)):
        outcome = deepcopy(model).update(noisy.iloc[rows], Y[rows], strict=True)
        assert outcome["before"]["accuracy"] < model.score(noisy[4000:], Y[4000:]) - 0.1
        assert outcome["verdict"] == "as expected"


def test_a_strict_update_that_is_refused_changes_nothing(model):
    before = model.summary()
    with pytest.raises(InputError, match="contradict"):
        model.update(X[1500:1600], np.roll(Y[1500:1600], 1), strict=True)
    assert model.summary() == before


def test_a_table_given_twice_over_is_fitted_as_if_given_once():
    once = GrowingRBFClassifier().fit(X[:300], Y[:300])
    twice = GrowingRBFClassifier().fit(pd.concat([X[:300]] * 2), np.tile(Y[:300], 2))
    assert twice.n_neurons_ == once.n_neurons_
    assert np.abs(twice.predict_proba(TEST[0]) - once.predict_proba(TEST[0])).mean() < 0.01
    assert twice.predict_set(TEST[0])[np.arange(2000), TEST[1]].mean() > 0.88


@pytest.mark.parametrize("forget", [False, True])
def test_a_new_class_whose_file_lacks_a_column_is_known_in_complete_rows(forget):
    old, new = (Y < 4) & (X.index < 1500), (Y == 4) & (X.index < 1500)
    model = settled(GrowingRBFClassifier().fit(X[old], Y[old]), X[new].drop(columns="x0"), Y[new])
    assert not forget or model.forget(X[:5]) == 5
    whole, rows = _first(), TEST[0][TEST[1] == 4]
    assert np.mean(model.predict(rows) == 4) > np.mean(whole.predict(rows) == 4) - 0.08


def test_a_gap_still_marks_a_class_in_a_sorted_table():
    order = np.argsort(Y[:600] == 4, kind="stable")
    noise = np.random.default_rng(0).normal(size=(600, 2))
    noise[Y[:600] == 4, 0] = np.nan
    model = GrowingRBFClassifier().fit(noise[order], Y[order] == 4)
    assert model.predict([[np.nan, 0], [0, 0]]).tolist() == [True, False]


def test_a_new_class_with_a_new_column_of_noise_costs_nothing():
    noisy = X.assign(noise=np.random.default_rng(0).normal(size=len(X)))
    old, new = (Y < 4) & (X.index < 1500), (Y == 4) & (X.index < 1500)
    model = settled(GrowingRBFClassifier().fit(X[old], Y[old]), noisy[new], Y[new])
    assert model.score(noisy[4000:], Y[4000:]) > _first().score(*TEST) - 0.01


@pytest.mark.parametrize(("usual", "mark"), [(0.0, 1.0), (5.0, -2.0), ("no", "yes")])
def test_a_few_rows_of_a_class_that_one_column_marks(usual, mark):
    rows, y = X[:3000].assign(flag=[usual] * 2985 + [mark] * 15), np.r_[Y[:2985], [5] * 15]
    updated = settled(GrowingRBFClassifier().fit(rows[:2985], y[:2985]), rows[2985:], y[2985:])
    for model in (updated, GrowingRBFClassifier().fit(rows, y)):
        assert np.mean(model.predict(TEST[0].assign(flag=mark)) == 5) > 0.97
        assert model.score(TEST[0].assign(flag=usual), TEST[1]) > _first().score(*TEST) - 0.01


def test_far_apart_modes_and_a_sentinel_do_not_hide_a_column():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 4))
    y, modes, sentinel = values[:, 0] > 0, values.copy(), values.copy()
    modes[:, 0] += 1e4 * rng.integers(2, size=3000)
    sentinel[rng.random(3000) < 0.6, 0] = -9999
    for table, best in ((modes, 1), (sentinel, 0.7)):
        model = GrowingRBFClassifier().fit(table[:1500], y[:1500])
        assert model.score(table[1500:], y[1500:]) > best - 0.03


def test_after_ctrl_c_the_counts_are_of_the_rows_learned(monkeypatch):
    model, attend = GrowingRBFClassifier().partial_fit(X[:300], Y[:300]), GrowingLearner._attend

    def interrupted(learner, reason):
        if learner.tallies.rows > 700:
            raise KeyboardInterrupt
        attend(learner, reason)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(GrowingLearner, "_attend", interrupted)
        model.partial_fit(X[300:3000], Y[300:3000])
    summary = model.summary()
    assert 700 < summary["rows"] == summary["reserve_rows"] < 3000
    assert list(summary["classes"].values()) == np.bincount(Y[: summary["rows"]]).tolist()
    assert settled(model, X[3000:3500], Y[3000:3500]).score(*TEST) > _first().score(*TEST) - 0.01


def test_after_ctrl_c_a_published_method_is_as_before(monkeypatch):
    model = OSELMClassifier().fit(X[:300], Y[:300])
    before, learn = model.predict_proba(TEST[0]), type(model.model_.learner).learn

    def interrupted(learner, X, y, weights):
        learn(learner, X[:50], y[:50])
        raise KeyboardInterrupt

    monkeypatch.setattr(type(model.model_.learner), "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X[300:900], Y[300:900])
    assert model.summary()["rows"] == 300
    assert np.array_equal(model.predict_proba(TEST[0]), before)


def test_the_history_is_bounded_and_keeps_counting():
    model = GrowingRBFClassifier(max_memory=200_000, units="trees").fit(X[:50], Y[:50])
    for start in range(50, 200, 10):
        model.update(X[start : start + 10], Y[start : start + 10], source="s" * 100)
    summary = model.summary()
    assert 2 < len(summary["history"]) < 12 and summary["history"][-1]["update"] == 15
    assert summary["memory"] <= 200_000
    with pytest.raises(InputError, match="too old"):
        model.forget(update=1)
    assert model.forget(update=15) == 10 and model.summary()["rows"] == 190


@pytest.mark.parametrize("rows", [300, 400, 500])
def test_a_change_that_comes_in_several_files_is_followed(rows):
    clear, y = blobs(6000, classes=2, spread=1.5)
    model = GrowingRBFClassifier().fit(clear[:2000], y[:2000])
    for start in range(2000, 2000 + 4 * rows, rows):
        settled(model, clear[start : start + rows], 1 - y[start : start + rows])
    fresh = GrowingRBFClassifier().fit(clear[2000:4000], 1 - y[2000:4000])
    assert model.score(clear[4000:], 1 - y[4000:]) > fresh.score(clear[4000:], 1 - y[4000:]) - 0.02


@pytest.mark.parametrize("start", [22_100, 21_000])
def test_a_change_at_the_very_end_of_a_large_update_is_followed(start):
    clear, y = blobs(24_000, classes=2, spread=1.5)
    model = GrowingRBFClassifier().fit(clear[:1000], y[:1000])
    settled(model, clear[1000:23_000], np.r_[y[1000:start], 1 - y[start:23_000]])
    assert model.score(clear[23_000:], 1 - y[23_000:]) > 0.9


def test_a_large_file_of_labels_that_follow_no_rule_is_no_change(model):
    y = np.r_[Y[:1500], np.roll(Y[1500:2700], 1)]
    assert model.update(X[1500:2700], y[1500:])["verdict"] == "contradicts"
    assert model.score(*TEST) > GrowingRBFClassifier().fit(X[:2700], y).score(*TEST) - 0.02


def test_a_cumulative_export_that_corrects_one_file_still_repeats_the_others(model):
    model.update(X[1500:1600], np.roll(Y[1500:1600], 1))
    model.update(X[1600:2000], Y[1600:2000])
    outcome = model.update(X[:2300], Y[:2300])
    assert (outcome["repeated"], outcome["rows"]) == (1900, 400)


def test_a_change_is_listed_with_its_row_and_update(model):
    model.update(X[1500:2500], np.r_[Y[1500:1800], (Y[1800:2500] + 1) % 5])
    (change,) = model.summary()["changes"]
    assert change["row"] == pytest.approx(1800, abs=30) and change["update"] == 1
