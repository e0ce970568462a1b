"""Streams whose concept, classes or columns change."""

from functools import partial

import numpy as np
import pytest

from evergrow.learners import UNITS
from tests.learners.growing.support import accuracy, blobs, empty, fitted, streamed


def halves(rows, angles, seed=0):
    """Two classes either side of a line at each row's angle."""
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    X[0] = -1, -0.01, 0
    return X, (X[:, 0] * np.cos(angles) + X[:, 1] * np.sin(angles) > 0).astype(np.int64)


def test_abrupt_and_recurring_drift():
    X, y = halves(9000, np.repeat([0, 2.5, 0], 3000))
    right = empty(3).test_then_train(X, y) == y
    assert right[3300:4000].mean() > 0.93
    assert right[6300:7000].mean() > 0.93


def test_a_returning_concept_is_picked_up_sooner_than_a_new_one():
    def errors_after(last):
        X, y = blobs(9600, classes=12, columns=6, spread=1.5)
        y[3000:9000], y[9000:] = (y[3000:9000] + 1) % 12, (y[9000:] + last) % 12
        return np.sum((empty(6).test_then_train(X, y) != y)[9000:])

    returning, new, unchanged = map(errors_after, (0, 5, 1))
    assert returning - unchanged < 0.6 * (new - unchanged)


def test_table_answers_follow_a_lasting_change_but_not_a_few_wrong_labels():
    X, y = blobs(6000, spread=1.5)
    other, test = (y + 1) % 3, slice(5000, None)
    learner = fitted(X[:3000], y[:3000])
    before = accuracy(learner, X[test], y[test])
    learner.learn(X[3000:3060], other[3000:3060])
    assert accuracy(learner, X[test], y[test]) > before - 0.02
    learner.learn(X[3060:4500], other[3060:4500])
    assert accuracy(learner, X[test], other[test]) > before - 0.02
    learner.settle()
    assert accuracy(learner, X[test], other[test]) > before - 0.02


@pytest.mark.parametrize("units", UNITS)
def test_a_settled_model_at_its_caps_still_follows_a_change(units):
    X, y = blobs(8000, spread=1.5)
    other, test = (y + 1) % 3, slice(7000, None)
    learner = fitted(X[:4000], y[:4000], max_neurons=64, max_memory=300_000, units=units)
    before = accuracy(learner, X[test], y[test])
    learner.learn(X[4000:6000], other[4000:6000])
    learner.settle()
    assert accuracy(learner, X[test], other[test]) > before - 0.03


@pytest.mark.parametrize("units", UNITS)
def test_a_forgotten_category_answers_as_an_unknown_one(units):
    X, y = blobs(1500, spread=6)
    X[:, 0] = y + 3 * (np.arange(len(y)) % 2)
    learner = empty(4, units=units)
    learner.set_columns(np.arange(4) == 0)
    learner.learn(X, y)
    assert (
        learner.category_uses(0, 7).tolist() == np.bincount(X[:, 0].astype(int), None, 7).tolist()
    )
    known, unknown = X[X[:, 0] == 4], X[X[:, 0] == 4] + [50, 0, 0, 0]
    assert not np.allclose(learner.scores(known), learner.scores(unknown))
    learner.forget_categories(0, np.array([4]))
    assert np.array_equal(learner.scores(known), learner.scores(unknown))
    assert learner.category_uses(0, 7)[4] == 0


@pytest.mark.parametrize("delay", [None, 0, 200])
def test_only_answers_for_the_next_row_lean_to_the_last_labels(delay):
    """The labels come in runs, and the columns say nothing about them."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(400) % 2, rng.integers(10, 40, 400))
    X = rng.normal(size=(len(y) + 300, 3))
    learner = streamed(X[: len(y)], y, label_delay=delay)
    lean = learner.probabilities(X[len(y) :])[:, y[-1]].mean()
    assert lean > 0.8 if delay == 0 else abs(lean - 0.5) < 0.12


def test_gradual_drift():
    X, y = halves(12_000, np.linspace(0, 2 * np.pi, 12_000))
    assert np.mean((empty(3).test_then_train(X, y) == y)[2000:]) > 0.92


def test_an_absent_class_outlasts_drift_among_the_others():
    X, y = halves(7000, np.repeat([0, 2.5], [2000, 5000]))
    far = np.random.default_rng(1).normal([0, 0, 8], size=(600, 3))
    X[3:2000:4], y[3:2000:4] = far[:500], 2
    learner = streamed(X, y)
    assert learner.schedule.anchored and learner.schedule.recent.start > 1500
    assert accuracy(learner, *halves(500, 2.5, seed=1)) > 0.95
    assert accuracy(learner, far[500:], 2) > 0.95


def test_a_class_that_takes_over_anothers_region_wins_it():
    X, y = blobs(4000, spread=0.5)
    y[2000:][y[2000:] == 2] = 3
    assert accuracy(streamed(X[:3000], y[:3000]), X[3000:], y[3000:]) > 0.97


def with_late_columns(X, y, until, width, learn=streamed):
    learner = learn(np.ascontiguousarray(X[:until, :width]), y[:until])
    learner.set_columns(np.zeros(X.shape[1], bool))
    return learner


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("learn", [streamed, fitted])
def test_late_columns_come_in_through_the_recent_window(learn, units):
    X, y = blobs(5000, classes=6, columns=6, spread=1.8)
    test = X[3500:], y[3500:]
    learner = with_late_columns(X, y, 600, 2, partial(learn, units=units))
    before = accuracy(learner, *test)
    learner.learn(X[600:800], y[600:800])
    assert learner.schedule.recent.start == 600
    assert accuracy(learner, *test) > before + 0.1
    learner.learn(X[800:3500], y[800:3500])
    assert (
        accuracy(learner, *test)
        > accuracy(streamed(X[:3500], y[:3500], units=units), *test) - 0.015
    )


def test_a_late_column_of_noise_costs_nothing():
    X, y = blobs(7000, classes=12, columns=3, spread=0.8)
    noisy = np.c_[X, np.random.default_rng(1).normal(size=len(y))]
    learner = with_late_columns(noisy, y, 600, 3)
    learner.learn(noisy[600:4000], y[600:4000])
    without = accuracy(streamed(X[:4000], y[:4000]), X[4000:], y[4000:])
    assert accuracy(learner, noisy[4000:], y[4000:]) > without - 0.01
    found = learner.importances(np.arange(learner.n_columns))
    assert found[3] < 0.05 * found.sum()


def test_no_change_is_noticed_in_a_long_steady_stream():
    assert not streamed(*blobs(80_000, spread=2.5)).schedule.anchored


def test_a_class_not_seen_since_the_new_columns_is_still_known():
    X, y = blobs(5000, spread=0.5)
    learner = with_late_columns(X, y, 500, 3)
    for stop in (900, 4500):  # before the long window reads the new column, and after
        later = np.flatnonzero((y != 2) & (np.arange(5000) >= learner.tallies.rows))
        later = later[later < stop]
        learner.learn(X[later], y[later])
        assert accuracy(learner, X[4500:][y[4500:] == 2], 2) > 0.9


def test_repeated_additions_keep_the_cap_and_what_was_learned():
    X, y = blobs(3000, columns=12, spread=2)
    learner = streamed(np.ascontiguousarray(X[:400, :4]), y[:400], max_neurons=900)
    first = accuracy(learner, X[2000:, :4], y[2000:])
    for width, start in zip(range(5, 13), range(400, 2000, 200), strict=True):
        learner.set_columns(np.zeros(width, bool))
        learner.learn(np.ascontiguousarray(X[start : start + 200, :width]), y[start : start + 200])
        assert learner.n_neurons <= 900
        assert accuracy(learner, X[2000:, :width], y[2000:]) > first - 0.02
    assert accuracy(learner, X[2000:], y[2000:]) > first + 0.02


@pytest.mark.parametrize("keep", [[False, True, True, True], [True, True, True, False]])
def test_retiring_an_old_or_a_late_column(keep):
    X, y = blobs(1500, spread=0.7)
    learner = with_late_columns(X, y, 500, 3)
    learner.learn(X[500:600], y[500:600])
    learner.drop_columns(np.array(keep))
    assert accuracy(learner, X[600:, keep], y[600:]) > 0.95
