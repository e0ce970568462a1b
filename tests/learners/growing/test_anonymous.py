import numpy as np
import pytest

from evergrow.learners.copies import row_hashes
from evergrow.learners.growing import anonymous
from tests.learners.growing.support import accuracy, blobs, empty, fitted, streamed


def shared_rows(light, X):
    return np.isin(row_hashes(light.neurons()[0]), row_hashes(X)).sum()


@pytest.mark.parametrize("learn", [fitted, streamed])
def test_the_copy_has_no_row_and_agrees_as_closely_as_it_says(learn):
    X, y = blobs(4000, spread=3)
    learner = learn(X[:1500], y[:1500], units="gaussians")
    light = learner.predict_only()
    assert learner.rows_held == 1500 and shared_rows(learner, X) == learner.n_neurons
    assert light.rows_held == shared_rows(light, X) == 0 < light.n_neurons <= 1500 // 5
    same = accuracy(light, X[1500:], learner.scores(X[1500:]).argmax(axis=1))
    assert same > 0.95 and same == pytest.approx(light.agreement["same_prediction"], abs=0.03)
    assert np.array_equal(light.predict_only().scores(X), light.scores(X))


def test_each_centre_is_the_mean_of_five_rows_that_no_other_has(monkeypatch):
    X, y = blobs(300)
    groups, means = [], anonymous._mean_rows
    monkeypatch.setattr(anonymous, "_mean_rows", lambda *a: groups.append(a[0]) or means(*a))
    light = fitted(np.repeat(X, 3, axis=0), np.repeat(y, 3), units="gaussians").predict_only()
    assert np.allclose(light.neurons()[0], groups[0].mean(axis=1))
    members = row_hashes(groups[0].reshape(-1, 4))
    assert len(set(members)) == len(members) == 5 * light.n_neurons


def test_categories_alone_give_no_rare_row_away():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(600, 6)).astype(float)
    y = (X[:, 0] == X[0, 0]) ^ True
    learner = empty(6, units="gaussians")
    learner.set_columns(np.ones(6, bool))
    learner.fit([(X, y.astype(np.int64), None)])
    light = learner.predict_only()
    assert shared_rows(light, X) == 0 and accuracy(light, X, y) > 0.97


def test_rows_that_many_share_may_stay():
    X = np.random.default_rng(0).integers(2, size=(400, 2)).astype(float)
    y = (X[:, 0] != X[:, 1]) ^ (X[0, 0] != X[0, 1])
    assert accuracy(fitted(X, y.astype(np.int64), units="gaussians").predict_only(), X, y) == 1


@pytest.mark.parametrize("rows", [1, 4])
def test_too_few_rows_for_a_group_leave_no_neuron(rows):
    X, y = blobs(4)
    light = fitted(X[:rows], y[:rows]).predict_only()
    assert light.n_neurons == 0 and np.allclose(light.probabilities(X).sum(axis=1), 1)
