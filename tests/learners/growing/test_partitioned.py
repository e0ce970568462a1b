from copy import deepcopy

import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.kernels.scoring import LONG
from evergrow.learners.growing import partitioned
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.objective import softmax
from evergrow.learners.growing.partitioned import Draw, fit_partitions
from evergrow.learners.growing.polishing import Surface
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.growing.trees.features import values_of

COLUMNS, MEMORY = 6, 300_000  # a reserve of some 1,800 rows


def blobs(rows, seed, classes=3):
    centres = np.random.default_rng(0).normal(size=(24, COLUMNS))
    rng = np.random.default_rng(seed)
    blob = rng.integers(24, size=rows)
    return centres[blob] + 0.6 * rng.normal(size=(rows, COLUMNS)), blob % classes


TEST = blobs(20_000, 2)


def empty(**settings):
    learner = GrowingLearner(settings=GrowingSettings(max_memory=MEMORY, **settings))
    learner.set_columns(np.zeros(COLUMNS, bool))
    return learner


def runner(X, y, weights, batches=1):
    def run(read, merge):
        parts = [np.array_split(part, batches) for part in np.array_split(np.arange(len(y)), 5)]
        rows = [[(X[at], y[at], weights[at]) for at in part] for part in parts]
        return merge([read(number, part) for number, part in enumerate(rows)])

    return run


def fitted(X, y, weights=None, **settings):
    learner, weights = empty(**settings), np.ones(len(y)) if weights is None else weights
    fit_partitions(learner, np.bincount(y), np.bincount(y, weights), runner(X, y, weights))
    return learner


def accuracy(learner, X, y):
    return np.mean(learner.scores(X).argmax(axis=1) == y)


def loss(learner, X=TEST[0], y=TEST[1]):
    return -np.log(learner.probabilities(X)[np.arange(len(y)), y]).mean()


def by_class():
    X, y = blobs(40_000, 1)
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


@pytest.fixture(scope="module", params=["auto", "gaussians", "trees"])
def pair(request):
    """A polished learner, and the same without its passes."""
    polished = fitted(*by_class(), units=request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitioned, "PASSES", 0)
        return polished, fitted(*by_class(), units=request.param)


def responses(layer, X):
    """Shape (rows, weights)."""
    if layer.n_neurons:
        gaps = layer.metric.embed(X).astype(float)[:, None] - layer.points
        return np.c_[2 ** (-layer.sharpness[0] * np.square(gaps).sum(axis=2)), np.ones(len(X))]
    answers = values_of(X, layer.features).T[:, layer.questions] > layer.thresholds
    leaves = answers @ 2 ** np.arange(answers.shape[2])[::-1]
    return np.eye(layer.leaves.shape[1])[leaves].reshape(len(X), -1)


@pytest.mark.parametrize("units", ["gaussians", "trees"])
@pytest.mark.parametrize("classes", [2, 6])
def test_pulls_are_the_gradient_of_the_rows_that_are_not_held(units, classes, monkeypatch):
    monkeypatch.setattr(partitioned, "CHUNK", 100)
    learner, (X, y) = empty(units=units), blobs(700, 1, classes)
    learner.fit([(*blobs(300, 3, classes), None)])
    predictor, weights = learner.ensemble.predictor, 0.5 + np.arange(len(y)) % 3
    surface = Surface(predictor.prior, predictor.slots[LONG])
    ones = np.ones(classes)
    draw = Draw(0, 1.0 + np.arange(classes), ones, 9 * ones, ones)
    run = runner(X, y, weights)
    sample, held = draw.samples(run)
    free = ~np.isin(X[:, 0], held.X[:, 0])
    assert len(held) and sorted(sample.X[:, 0]) == sorted(X[free, 0])

    (pull,) = run(lambda *part: draw.pulls(surface, *part), partitioned._added)
    residuals = (np.eye(classes)[y] - softmax(learner.scores(X))).T * free * weights * (1 + y)
    expected = residuals[classes == 2 :] @ responses(surface.layers[0], X)
    np.testing.assert_allclose(pull, expected, rtol=1e-3, atol=0.01)


def test_samples_stand_for_the_table_in_any_batches():
    X, y = blobs(40_000, 1, classes=2)
    y[:40], weights = 2, np.where(X[:, 0] > 0, 4.0, 1.0)
    masses = np.bincount(y, weights)
    draw = Draw.of(0, np.bincount(y), masses, np.ones(3), 2000, COLUMNS)
    sample, held = draw.samples(runner(X, y, weights))
    assert 1600 < len(sample) <= 2000
    assert np.sum(sample.y == 2) > 16 and 2 not in held.y
    np.testing.assert_allclose(np.bincount(sample.y, sample.weights), masses, rtol=0.2)
    np.testing.assert_allclose(np.bincount(held.y, held.weights), masses[:2], rtol=0.1)
    again = draw.samples(runner(X, y, weights, batches=3))[0]
    np.testing.assert_array_equal(again.X, sample.X)


def test_one_heavy_row_does_not_empty_the_sample():
    (X, y), weights = blobs(20_000, 1), np.append(1e9, np.ones(19_999))
    draw = Draw.of(0, np.bincount(y), np.bincount(y, weights), np.ones(3), 2000, COLUMNS)
    assert len(draw.samples(runner(X, y, weights))[0]) > 900


def test_polishing_beats_the_sample_alone_within_the_same_memory(pair):
    polished, plain = pair
    assert loss(polished) < 0.95 * loss(plain)
    assert accuracy(polished, *TEST) > accuracy(plain, *TEST) + 0.005
    assert polished.n_bytes <= MEMORY
    assert polished.tallies.rows == polished.class_counts.sum() == 40_000


def test_probabilities_and_sets_are_calibrated(pair):
    learner, (X, y) = pair[0], TEST
    confidence = learner.probabilities(X).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(learner, X, y), abs=0.025)
    covered = learner.prediction_sets(X, 0.95)[np.arange(len(y)), y]
    assert 0.93 < covered.mean() < 0.98  # each class has few held rows, so its bound is cautious


@pytest.mark.parametrize(("updates", "kept"), [([10], 0.95), ([5000, 30_000], 0.75)])
def test_the_gain_survives_updates(pair, updates, kept):
    learner, plain = deepcopy(pair[0]), loss(pair[1])
    gain = plain - loss(learner)
    for rows in updates:
        learner.learn(*blobs(rows, rows))
        learner.settle()
        assert plain - loss(learner) > kept * gain
        assert learner.n_bytes <= MEMORY


def test_a_new_class_is_learned_later(pair):
    learner, (X, y) = deepcopy(pair[0]), blobs(600, 3)
    X[::3], y[::3] = X[::3] + 6, 3
    learner.learn(X, y)
    learner.settle()
    assert accuracy(learner, X[::3], 3) > 0.95
    assert accuracy(learner, *TEST) > accuracy(pair[1], *TEST) - 0.04


def test_the_same_partitions_give_the_same_model(pair):
    again = fitted(*by_class(), units=pair[0].settings.units)
    np.testing.assert_array_equal(again.scores(TEST[0]), pair[0].scores(TEST[0]))


def test_a_table_that_fits_the_reserve_gives_the_model_of_one_machine():
    X, y = blobs(400, 1)
    alone = empty()
    alone.fit([(X, y, None)])
    np.testing.assert_array_equal(fitted(X, y).scores(X), alone.scores(X))


def test_class_weights_and_row_weights_find_a_rare_class():
    X, y = blobs(30_000, 1)
    kept = (y < 2) | (np.arange(len(y)) < 900)
    X, y, rare = X[kept], y[kept], TEST[0][TEST[1] == 2]
    plain = accuracy(fitted(X, y), rare, 2)
    for learner in (fitted(X, y, balanced=True), fitted(X, y, np.where(y == 2, 30.0, 1.0))):
        assert accuracy(learner, rare, 2) > plain + 0.15


@pytest.mark.parametrize("labels", [np.zeros(3000, int), np.arange(3000) // 2999])
def test_one_class_or_a_class_of_one_row(labels):
    X = blobs(3000, 1)[0]
    learner = fitted(X, labels)
    assert accuracy(learner, X, labels) > 0.99
    assert np.isfinite(learner.probabilities(X)).all()


def wave(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, COLUMNS))
    return X, 1e9 + np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=rows)


def regressed(X, y):
    learner, rows = empty(task="regress"), np.array([len(y)])
    fit_partitions(learner, rows, 1.0 * rows, runner(X, y, np.ones(len(y))))
    return learner


def test_a_regression_is_polished_whatever_a_wild_target_says(monkeypatch):
    (X, y), (later, truth) = wave(40_000, 1), wave(10_000, 2)
    y[::4000] = 1e12
    polished = regressed(X, y)
    monkeypatch.setattr(partitioned, "PASSES", 0)
    errors = [np.square(m.scores(later)[:, 0] - truth).mean() for m in (polished, regressed(X, y))]
    assert errors[0] < 0.97 * errors[1]
    lower, upper = polished.intervals(later, 0.9).T
    assert 0.87 < np.mean((lower <= truth) & (truth <= upper)) < 0.93
    assert polished.n_bytes <= MEMORY


def test_a_constant_target_is_predicted():
    X = blobs(5000, 1)[0]
    assert (regressed(X, np.full(5000, 0.3)).scores(X) == 0.3).all()


def test_a_table_that_empties_is_refused():
    counts = np.array([5000, 5000])
    with pytest.raises(InputError, match="changed"):
        fit_partitions(empty(), counts, 1.0 * counts, lambda read, merge: read(0, []))
