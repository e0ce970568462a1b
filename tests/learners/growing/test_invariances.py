from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evergrow.model.format.methods import read_learner, write_learner
from tests.learners.growing.support import accuracy, blobs, empty, fitted, streamed

seeds = st.integers(0, 1000)
few = settings(max_examples=8)


def reloaded(learner):
    return read_learner("growing", deepcopy(write_learner(learner)))


def eventful(seed, rows=1500):
    """Gaps, a late column, drift, and a long run of a new class."""
    X, y = blobs(rows, spread=2, seed=seed)
    X[::9, 0] = X[:200, 3] = np.nan
    y[900:] = (y[900:] + 1) % 3
    X[1300:1400], y[1300:1400] = X[1300:1400] + 6, 3
    return X, y


@few
@given(
    seeds,
    st.lists(st.integers(1, 3499), max_size=6),
    st.sampled_from([60_000, 2**29]),
    st.sampled_from([None, 5, 100]),
)
def test_chunks_and_reloads_change_nothing(seed, cuts, cap, delay):
    X, y = eventful(seed, 3500)
    whole, pieces = (empty(4, max_memory=cap, label_delay=delay) for _ in range(2))
    expected, answers = whole.test_then_train(X, y), []
    for rows in np.split(np.arange(len(y)), sorted(set(cuts))):
        answers.append(pieces.test_then_train(X[rows], y[rows]))
        pieces = reloaded(pieces)
    assert np.array_equal(np.concatenate(answers), expected)
    assert np.array_equal(pieces.probabilities(X), whole.probabilities(X))


@few
@given(seeds, st.sampled_from([1e-6, -3.0, 1e6]), st.sampled_from([fitted, streamed]))
def test_a_columns_unit_and_origin_do_not_matter(seed, unit, learn):
    X, y = blobs(2400, spread=2.5, seed=seed)
    changed = X * [abs(unit), 1, 1, 1] + [0, 1e6, 0, 0]
    plain, other = (accuracy(learn(A[:400], y[:400]), A[400:], y[400:]) for A in (X, changed))
    assert abs(plain - other) < 0.005


@few
@given(seeds, st.sampled_from([(fitted, 0.01), (streamed, 0.03)]))
def test_a_sorted_table_is_nearly_as_good(seed, way):
    (X, y), (learn, allowed) = blobs(6000, classes=4, spread=2, seed=seed), way
    order = np.argsort(y[:2000], kind="stable")
    shuffled = accuracy(learn(X[:2000], y[:2000]), X[2000:], y[2000:])
    assert accuracy(learn(X[order], y[order]), X[2000:], y[2000:]) > shuffled - allowed


def test_a_rows_scores_do_not_depend_on_its_batch():
    X, y = blobs(700, spread=3)
    learner = streamed(X[:600], y[:600])
    singly = np.concatenate([learner.scores(x) for x in X[600:, None]])
    assert np.array_equal(singly, learner.scores(X[600:]))


def test_fit_past_the_reserve_does_not_depend_on_the_batches():
    X, y = blobs(5000, spread=2)
    whole, pieces = fitted(X[:4000], y[:4000], max_memory=70_000), empty(4, max_memory=70_000)
    pieces.fit([(X[rows], y[rows], None) for rows in np.split(np.arange(4000), [500, 1234, 3999])])
    assert whole.summary()["strategies"]["deleted"] > 3000
    assert np.array_equal(whole.scores(X), pieces.scores(X))
    unbounded = accuracy(fitted(X[:4000], y[:4000]), X[4000:], y[4000:])
    assert accuracy(whole, X[4000:], y[4000:]) > unbounded - 0.02


@pytest.mark.parametrize("delay", [None, 50])
@pytest.mark.parametrize(("neurons", "memory"), [(1, 2**29), (7, 2**29), (100, 50_000)])
def test_caps_hold_after_every_row(neurons, memory, delay):
    X, y = eventful(0)
    learner = empty(4, max_neurons=neurons, max_memory=memory, label_delay=delay)
    for x, label in zip(X[:, None], y[:, None], strict=True):
        learner.learn(x, label)
        assert learner.n_neurons <= neurons
        assert learner.n_bytes <= memory
    learner.settle()
    assert learner.n_neurons <= neurons
    assert learner.n_bytes <= memory
