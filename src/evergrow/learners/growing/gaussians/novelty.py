"""How far rows lie from the neurons."""

import numpy as np

from evergrow.arrays import Floats, Singles
from evergrow.learners.growing.gaussians.projection import squared_distances

CHUNK = 1024  # rows at a time, to bound the matrix of distances
CANDIDATES = 12  # the nearest neurons, whose spacing is looked up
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
