import numpy as np
import pytest
from numpy.testing import assert_allclose

from evergrow.learners.growing.fitting import QUICK
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.tuning import NEURONS, RIDGE, SHARPNESS, Tuner
from tests.learners.growing.parts import AMPLE, holdout_of, rings, seeded, table_of
from tests.reference import growing as reference

# With few rows the folds judge in turn, and with many the held rows do.
FEW, MANY = NEURONS[0] - 5, 4 * NEURONS[0]


def tuner_of(X, y, memory=AMPLE.n_bytes):
    table = table_of(X, y)
    return Tuner(table, holdout_of(table), QUICK, memory, seeded())


def slanted(rows):
    """Only the difference of two columns tells the class."""
    rng, y = seeded(), np.arange(rows) % 2
    return 30 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 2)) + np.outer(y, [2, -2]), y


@pytest.mark.parametrize("rows", [FEW, MANY])
def test_a_search_turns_down_columns_of_noise(rows):
    X, y = rings(rows, noise=4)
    tuner = tuner_of(X, y)
    metric = tuner.metric(tuner.search(Recipe(weighting="equal")))
    spreads = metric.unrotated().embed(X).std(axis=0)
    assert spreads[:2].min() > 2 * spreads[2:].max()


@pytest.mark.parametrize("rows", [FEW, MANY])
def test_a_search_rotates_a_shared_nuisance_away_if_memory_allows(rows):
    assert tuner_of(*slanted(rows)).search(Recipe()).rotated
    assert not tuner_of(*slanted(rows), memory=100).search(Recipe(rotated=True)).rotated


def test_fine_detail_gets_narrow_neurons_and_noise_a_stiff_ridge():
    X = seeded().uniform(-1, 1, (FEW, 1))
    fine = tuner_of(X, 1 * (np.sin(12 * X[:, 0]) > 0)).search(Recipe())
    noisy = tuner_of(X, 1 * (X[:, 0] + 2 * seeded(1).normal(size=FEW) > 0)).search(Recipe())
    assert SHARPNESS[0] <= 4 * noisy.sharpness < fine.sharpness <= SHARPNESS[1]
    assert RIDGE[0] <= fine.ridge < noisy.ridge <= RIDGE[1]


@pytest.mark.parametrize("weighting", ["equal", "discriminability", "significance", "slopes"])
@pytest.mark.parametrize("rotated", [False, True])
def test_every_metric_has_a_mean_squared_distance_of_one(weighting, rotated):
    X, y = rings(MANY, noise=2)
    X = X * [1, 1e3, 1e-3, 5]
    Z = tuner_of(X, y).metric(Recipe(weighting=weighting, rotated=rotated)).embed(X)
    assert 2 * Z.var(axis=0).sum() == pytest.approx(1, rel=0.1)


def test_a_folds_outputs_are_those_of_a_regression_without_it():
    tuner, recipe = tuner_of(*rings(60, 3)), Recipe(ridge=0.5)
    sample, found = tuner._sample, tuner._outputs(recipe)
    Z = reference.embed(tuner.metric(recipe), sample.X)
    K, targets = reference.responses(Z, Z, recipe.sharpness) + 1, np.eye(3)[sample.y]
    assert sum(map(len, tuner._folds)) == 60
    for fold in tuner._folds:
        rest = np.delete(np.arange(60), fold)
        weights = np.linalg.solve(K[np.ix_(rest, rest)] + 0.5 * np.eye(len(rest)), targets[rest])
        assert_allclose(found[fold], K[np.ix_(fold, rest)] @ weights, atol=2e-3)
