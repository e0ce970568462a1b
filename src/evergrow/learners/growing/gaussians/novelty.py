"""How far rows lie from the neurons."""

import numpy as np

from evergrow.arrays import Bools, Floats, Singles
from evergrow.learners.growing.gaussians.metric import EXTRA_FEATURES, plain_metric
from evergrow.learners.growing.gaussians.projection import squared_distances

CHUNK = 1024  # rows at a time, to bound the matrix of distances
CANDIDATES = 12  # the nearest neurons, whose spacing is looked up
FAR = 4.0  # times the squared distance within which nineteen rows in twenty have a neighbour
CLOSEST = 1e-3  # a spacing, for neurons that coincide


def relative_distances(Z: Singles, centres: Singles) -> Floats:
    """The mean squared distance to the nearest two centres, each over its neighbours' spacing."""
    spacings, distances = np.full(len(centres), np.nan), np.empty(len(Z))
    few = min(CANDIDATES, len(centres))
    for start in range(0, len(Z), CHUNK):
        squares = squared_distances(Z[start : start + CHUNK], centres)
        nearest = np.argpartition(squares, few - 1, axis=1)[:, :few]
        unknown = np.unique(nearest[np.isnan(spacings[nearest])])
        between = np.partition(squared_distances(centres[unknown], centres), few // 2, axis=1)
        spacings[unknown] = np.sort(between[:, : few // 2 + 1], axis=1).mean(axis=1) + CLOSEST
        relative = np.take_along_axis(squares, nearest, axis=1) / np.sqrt(spacings[nearest])
        distances[start : start + CHUNK] = np.sort(relative, axis=1)[:, :2].mean(axis=1)
    return distances


def far_from(X: Floats, others: Floats, categorical: Bools, usable: Bools) -> Bools:
    """Which rows lie where the others do not, in the columns that they have values in."""
    others = others[:: len(others) // CHUNK + 1]
    shared = usable & ~np.isnan(X).all(axis=0)
    metric = plain_metric(np.vstack([others, X]), categorical, shared, len(shared) + EXTRA_FEATURES)
    points = metric.embed(others)
    own = squared_distances(points[::4], points)
    np.fill_diagonal(own[:, ::4], np.inf)
    nearest = squared_distances(metric.embed(X), points).min(axis=1)
    far: Bools = nearest > FAR * np.quantile(np.fmin(own.min(axis=1), 1e30), 0.95)
    return far
