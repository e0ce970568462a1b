"""Small tables and layers, for testing the parts apart from the learner."""

import numpy as np

from evergrow.kernels.embedding import NUMBER
from evergrow.kernels.leaves import Features
from evergrow.kernels.scoring import FAST_TREES, KEPT, LONG, SLOW_GAUSSIANS
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.objective import LogLoss
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.forest import Forest

AMPLE = Room(10**4, 10**8)


def seeded(seed=0):
    return np.random.default_rng(seed)


def table_of(X, y, weights=None, categorical=(), unusable=()):
    ones, columns = np.ones(len(y), np.float32), np.arange(X.shape[1])
    weights, objective = ones if weights is None else np.float32(weights), LogLoss(int(y.max()) + 1)
    kinds = np.isin(columns, categorical), ~np.isin(columns, unusable)
    X = np.ascontiguousarray(X, float)
    return Table(X, y, weights, ones, *kinds, objective, objective.prior(y, weights))


def holdout_of(table, folds=1):
    return Holdout.of(table, folds, len(table))


def rings(rows, classes=2, noise=0, seed=0):
    """Equally common rings in the first two columns, and further columns of noise."""
    X = seeded(seed).normal(size=(rows, 2 + noise))
    return X, (classes * np.exp(-np.square(X[:, :2]).sum(axis=1) / 2)).astype(int)


def untidy_rows(rows, seed=0):
    """Two numbers and a category of six codes, each with missing cells."""
    rng = seeded(seed)
    X = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(6, size=rows)])
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def any_network(neurons=5, classes=3, gain=1.0, places=0, rotated=False, seed=0):
    """For `untidy_rows`."""
    rng, sources, codes = seeded(seed), np.array([0, 1, 2]), np.array([NUMBER, NUMBER, 4])
    rotation = rng.normal(size=(3, 2)).astype("f4") if rotated else None
    metric = Metric(sources, codes, np.zeros(3), np.ones(3), np.ones(3, "f4"), 0.1, rotation)
    weights, bias = np.split(rng.normal(size=(neurons + 1, classes)).astype("f4"), [neurons])
    labels, sharpness = rng.integers(classes, size=neurons), 0.2 + rng.random(neurons, "f4")
    found = Neurons(untidy_rows(neurons, seed + 100), labels, sharpness, weights)
    return Network.of(metric, found, bias[0] * bool(neurons), gain, places)


def any_forest(trees=5, classes=3, depth=3, gain=1.0, seed=0):
    """For `untidy_rows`. It has two statistics of the category, and knows four of its codes."""
    rng = seeded(seed)
    sources, starts, sizes = np.array([[0, 1, 2, 2], [0, 0, 0, 5], [0, 0, 5, 5]])
    fills, statistics = np.array([-np.inf, 0.3, 2.0, -2.0]), rng.normal(size=10).astype("f4")
    features = Features(sources, starts, sizes, fills, statistics)
    questions, thresholds = rng.integers(4, size=(trees, depth)), rng.normal(size=(trees, depth))
    leaves = rng.normal(size=(trees, 2**depth, classes)).astype("f4")
    typical = np.array([0, 0, *statistics[[1, 6]]], float)
    return Forest(features, typical, questions, thresholds, leaves, np.array([gain]))


def any_predictor(classes=3):
    slots = {
        LONG: [any_network(70, classes, 0.7), any_forest(9, classes, gain=0.4)],
        KEPT: [any_network(5, classes, gain=0.0), any_forest(2, classes, seed=1)],
        SLOW_GAUSSIANS: [any_network(3, classes, places=100, rotated=True, seed=2)],
        FAST_TREES: [any_forest(4, classes, gain=0.1, seed=3)],
    }
    return Predictor(seeded().normal(size=classes).astype("f4")).with_slots(slots)
