"""Tuning, calibration and what the learner says about itself."""

import numpy as np
import pytest

from evergrow.errors import InputError, LimitError, UnsupportedError
from tests.learners.growing.support import accuracy, blobs, empty, fitted, streamed

both = pytest.mark.parametrize("learn", [fitted, streamed])


@both
def test_probabilities_and_sets_mean_what_they_say(learn):
    gaps = []
    for seed in range(3):
        X, y = blobs(12_000, spread=4, seed=seed)
        learner, X, y = learn(X[:6000], y[:6000]), X[6000:], y[6000:]
        right = accuracy(learner, X, y)
        assert right < 0.85
        gaps.append(learner.probabilities(X).max(axis=1).mean() - right)
        covered = learner.prediction_sets(X, 0.9)[np.arange(len(y)), y].mean()
        assert covered == pytest.approx(0.9, abs=0.025)
    assert np.abs(gaps).mean() < 0.02


def test_a_set_holds_every_class_when_there_is_too_little_evidence():
    X, y = blobs(5)
    assert streamed(X, y).prediction_sets(X, 0.9).all()


@both
def test_an_unseen_class_is_novel(learn):
    X, y = blobs(1200, classes=4, spread=0.6)
    known = np.flatnonzero(y[:800] < 3)
    novelty = learn(X[known], y[known]).novelty(X[800:])
    assert np.quantile(novelty[y[800:] == 3], 0.1) > np.quantile(novelty[y[800:] < 3], 0.9)


def test_rows_worth_labelling_are_those_it_gets_wrong():
    X, y = blobs(2500, spread=2)
    learner, X, y = streamed(X[:500], y[:500]), X[500:], y[500:]
    worth = learner.worth_labelling(X)
    top = np.argsort(-worth)[:200]
    assert 1 - accuracy(learner, X[top], y[top]) > 3 * (1 - accuracy(learner, X, y))
    assert np.array_equal(learner.worth_labelling(X[:7]), worth[:7])


@both
def test_noise_columns_get_little_importance_and_little_blame(learn):
    X, y = blobs(1500, columns=2)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(1500, 4))])
    learner = learn(X, y)
    found = learner.importances(np.arange(6))
    assert found[:2].sum() > 0.95 * found.sum()
    told = learner.explain(X[:100])
    effects = np.abs(told.column_effects).mean(axis=0)
    assert effects[:2].min() > 5 * effects[2:].max()
    np.testing.assert_allclose(told.baseline + told.column_effects.sum(1), told.score, atol=1e-3)


@both
def test_every_row_takes_one_strategy(learn):
    learner = learn(*blobs(3000, spread=1.5))
    counts, history = learner.summary()["strategies"], learner.history()
    assert sum(counts.values()) - counts["pruned"] == 3000
    assert (history["rows"][-1], history["neurons"][-1]) == (3000, learner.n_neurons)
    assert (np.diff(history["rows"]) > 0).all()
    if learn is streamed:
        assert counts["deleted"] == 0  # until memory is short
        assert min(learn(*blobs(3000), max_memory=200_000).summary()["strategies"].values()) > 0


def test_many_classes_with_few_rows_each():
    X, y = blobs(1500, classes=500, columns=12, spread=0.1)
    assert accuracy(fitted(X, y), X, y) > 0.98


def test_every_class_gets_a_neuron():
    X, y = blobs(1400, classes=500, columns=6, spread=2)
    assert len(set(fitted(X, y).neurons()[1].tolist())) == 500


def test_among_very_many_classes_even_those_without_a_neuron_are_predicted():
    X, y = blobs(4000, classes=1500, columns=12, spread=0.1)
    learner = fitted(X, y)
    assert learner.n_neurons < 1500 and accuracy(learner, X, y) > 0.98


def test_repeated_measures_do_not_make_it_overconfident():
    X, y = blobs(2100, columns=8, spread=7)
    visits = np.repeat(X[:100], 4, axis=0) + 0.05 * np.random.default_rng(0).normal(size=(400, 8))
    once, often = fitted(X[:100], y[:100]), fitted(visits, np.repeat(y[:100], 4))
    right = accuracy(often, X[100:], y[100:])
    assert right > accuracy(once, X[100:], y[100:]) - 0.03
    assert often.probabilities(X[100:]).max(axis=1).mean() < right + 0.12


def test_trees_alone_know_what_is_novel_while_they_have_their_rows():
    X, y = blobs(900, classes=4, spread=0.6)
    learner = fitted(X[y < 3], y[y < 3], units="trees")
    assert (learner.n_neurons, learner.n_trees > 0) == (0, True)
    assert learner.novelty(X[y == 3]).min() > np.median(learner.novelty(X[y < 3]))
    with pytest.raises(UnsupportedError, match="novel"):
        learner.predict_only().novelty(X)


def test_a_predict_only_learner_answers_alike_and_refuses_rows():
    X, y = blobs(500)
    learner = streamed(X, y)
    light = learner.predict_only()
    assert light.reserve is None
    assert np.allclose(light.probabilities(X), learner.probabilities(X), atol=0.02)
    with pytest.raises(UnsupportedError, match="prediction only"):
        light.learn(X, y)


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="max_neurons"):
        empty(4, max_neurons=0)
    with pytest.raises(LimitError, match="max_memory is too small"):
        empty(4, max_memory=1000)
