import pickle

import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.learners.growing import partitioned
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.metric import plain_metric
from evergrow.learners.growing.passes import Lottery, Pass, Surface
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.state import count_bytes

SMALL = {"max_neurons": 96, "max_memory": 100_000}  # a reserve of some 900 rows


def blobs(rows, seed, classes=3):
    centres = np.random.default_rng(0).normal(size=(12, 4))
    rng = np.random.default_rng(seed)
    blob = rng.integers(12, size=rows)
    return centres[blob] + 0.55 * rng.normal(size=(rows, 4)), blob % classes


def empty(**settings):
    learner = GrowingLearner(settings=GrowingSettings(**SMALL | settings))
    learner.set_columns(np.zeros(4, bool))
    return learner


def fitted(X, y, parts=5, **settings):
    learner, pieces = empty(**settings), np.array_split(np.arange(len(y)), parts)

    def run(step):
        return step.merged([step(i, [(X[rows], y[rows], None)]) for i, rows in enumerate(pieces)])

    partitioned.fit(learner, np.bincount(y), run)
    return learner


def accuracy(learner, X, y):
    return np.mean(learner.scores(X).argmax(axis=1) == y)


@pytest.fixture(scope="module")
def by_class():
    X, y = blobs(40_000, 1)
    order = np.argsort(y, kind="stable")
    return fitted(X[order], y[order])


def summing_pass(X, y):
    weights = np.random.default_rng(2).normal(size=(3, 21)).astype(np.float32)
    surface = Surface(plain_metric(X, np.zeros(4, bool)), 0.3, X[:20], y[:20], weights)
    lotteries = {"gram": Lottery(np.ones(3)), "reserve": Lottery(np.full(3, 0.1), power=1)}
    return Pass(0, 1, lotteries, Lottery(np.zeros(3)), np.float32([1, 2, 0.5]), surface)


def test_summed_matrices_follow_their_equations():
    X, y = blobs(20_000, 1)
    step = summing_pass(X, y)
    sums = step.merged(
        [step(0, [(X[:18_000], y[:18_000], None)]), step(1, [(X[18_000:], y[18_000:], None)])]
    )

    Z = step.surface.metric.embed(X).astype(float)
    H = np.c_[2 ** (-0.3 * np.square(Z[:, None] - Z[:20]).sum(axis=2)), np.ones(len(Z))]
    outputs, targets = H @ step.surface.weights.T, 2 * np.eye(3)[y] - 1
    weights = step.class_weights[y]
    errors = np.where(outputs * targets < 1, targets - outputs, 0)
    np.testing.assert_allclose(sums.pull, (errors.T * weights) @ H, rtol=2e-3, atol=0.5)
    margins = (outputs[targets > 0] - np.where(targets > 0, -np.inf, outputs).max(axis=1)) / 2
    shares = weights * np.clip(2.2 - 2 * margins, 0.1, 1)
    np.testing.assert_allclose(sums.gram, np.tril((H.T * shares) @ H), rtol=2e-3, atol=0.05)


def test_a_pass_draws_the_same_rows_in_any_batches():
    X, y = blobs(3000, 1)
    step = summing_pass(X, y)
    whole = step(4, [(X, y, None)]).samples["reserve"]
    split = step(4, [(X[:7], y[:7], None), (X[7:], y[7:], None)]).samples["reserve"]
    np.testing.assert_array_equal(whole.rows, split.rows)
    assert not np.array_equal(whole.rows[:5], step(5, [(X, y, None)]).samples["reserve"].rows[:5])


def test_held_rows_are_kept_out_of_every_sum_and_sample():
    X, y = blobs(3000, 1)
    holding, every = Lottery(np.full(3, 0.2)), Lottery(np.ones(3))
    first = Pass(0, 0, {"reserve": every}, holding, np.ones(3, np.float32))(
        0, [(X, y, None)]
    ).samples
    free = ~np.isin(X[:, 0], first["held"].rows[:, 0])
    assert 500 < np.sum(~free) < 700
    np.testing.assert_array_equal(first["reserve"].rows, X[free])
    step = summing_pass(X, y)
    later = Pass(0, 3, step.lotteries, holding, step.class_weights, step.surface)(0, [(X, y, None)])
    expected = step(0, [(X[free], y[free], None)])
    np.testing.assert_allclose(later.pull, expected.pull, rtol=1e-3, atol=0.05)
    np.testing.assert_allclose(later.gram, expected.gram, rtol=1e-3, atol=0.05)


def test_partitions_of_one_class_beat_one_machine_of_the_same_memory(by_class):
    alone, test = empty(), blobs(30_000, 2)
    alone.fit([(*blobs(40_000, 1), None)])
    assert accuracy(by_class, *test) > accuracy(alone, *test)
    assert by_class.n_neurons <= SMALL["max_neurons"]
    assert count_bytes(by_class) <= SMALL["max_memory"]


def test_probabilities_and_sets_are_calibrated(by_class):
    X, y = blobs(30_000, 2)
    confidence = by_class.probabilities(X).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(by_class, X, y), abs=0.025)
    covered = by_class.prediction_sets(X, 0.95)[np.arange(len(y)), y]
    assert covered.mean() == pytest.approx(0.95, abs=0.02)


def test_the_reserve_stands_for_the_table_and_learning_goes_on(by_class):
    reserve, test = by_class.stored(), blobs(10_000, 2)
    mass = np.bincount(reserve.labels, reserve.weights)
    np.testing.assert_allclose(mass, by_class.monitor.class_counts, rtol=0.35)
    assert np.count_nonzero(reserve.strengths) == by_class.n_neurons
    learner, (X, y) = pickle.loads(pickle.dumps(by_class)), blobs(600, 3)
    X[::3], y[::3] = X[::3] + 6, 3
    learner.learn(X, y)
    learner.settle()
    assert accuracy(learner, X[::3], 3) > 0.95
    assert accuracy(learner, *test) > accuracy(by_class, *test) - 0.04


def test_a_table_that_fits_the_reserve_gives_the_model_of_one_machine():
    X, y = blobs(400, 1)
    alone = empty()
    alone.fit([(X, y, None)])
    np.testing.assert_array_equal(fitted(X, y).scores(X), alone.scores(X))


def test_balanced_weights_find_a_rare_class():
    X, y = blobs(30_000, 1)
    kept = (y < 2) | (np.arange(len(y)) < 450)
    X_test, y_test = blobs(3000, 2)
    plain, balanced = (fitted(X[kept], y[kept], balanced=flag) for flag in (False, True))
    rare = X_test[y_test == 2]
    assert accuracy(balanced, rare, 2) > accuracy(plain, rare, 2) + 0.15


@pytest.mark.parametrize("labels", [np.zeros(3000, int), np.arange(3000) // 2999])
def test_one_class_or_a_class_of_one_row(labels):
    X = blobs(3000, 1)[0]
    learner = fitted(X, labels)
    assert accuracy(learner, X, labels) > 0.99
    assert np.isfinite(learner.probabilities(X)).all()


def test_a_table_that_empties_is_refused():
    with pytest.raises(InputError, match="changed"):
        partitioned.fit(empty(), np.array([5000, 5000]), lambda step: step(0, []))
