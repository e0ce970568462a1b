"""Ways to weigh and rotate features, each learned from the points of a labelled sample."""

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.learners.growing.gaussians.projection import (
    Basis,
    factorise,
    gram_of,
    solve,
    squared_distances,
)
from evergrow.learners.growing.table import Table
from evergrow.ordering import discriminability

QUERIES = 512  # rows at which slopes are taken and neighbours sought
# The small network whose slopes are taken.
PROBE_NEURONS, PROBE_SHARPNESS, PROBE_RIDGE = 127, 1.5, 0.06
HIGHEST_SCORE = 2.0  # a column that separates the sample perfectly has no bound of its own
# Shares of the mean that every feature keeps: alone it may show nothing, and yet matter.
SCORE_FLOOR, SLOPE_FLOOR, SCATTER_FLOOR = 0.05, 0.01, 0.02


def by_discriminability(Z: Singles, sample: Table) -> Singles:
    """Weights from Single Discriminability."""
    return _root_of_shares(_scores(Z, sample), SCORE_FLOOR)


def by_significance(Z: Singles, sample: Table) -> Singles:
    """The same, but zero for a feature whose score is within two standard errors of chance."""
    counts = np.bincount(sample.strata)
    counts = counts[counts > 0]
    scores, classes = _scores(Z, sample), max(len(counts), 2)
    chance = np.sqrt(np.mean(1 / counts) * (classes - 1) / classes) / classes
    clear = scores > chance * (1 + 2 / np.sqrt(2 * (classes - 1)))
    return _root_of_shares(scores * clear if clear.any() else scores + 1, floor=0)


def by_slopes(Z: Singles, sample: Table) -> Singles:
    """Weights that keep the features along which a small network's margin changes."""
    centres, basis = Z[:PROBE_NEURONS], Basis(Z[:PROBE_NEURONS], PROBE_SHARPNESS)
    H, targets = basis.responses(Z), sample.objective.columns(sample.y)
    factor = factorise(gram_of(H, np.ones(len(Z))), basis.penalty(PROBE_RIDGE))
    weights = solve(factor, (targets - targets.mean(axis=0)).T @ H)
    Z, H, y = Z[:QUERIES], H[:QUERIES], sample.y[:QUERIES]
    pulls = (H * (sample.objective.leads(H @ weights.T, y) @ weights))[:, :-1]
    slopes = pulls @ centres - pulls.sum(axis=1)[:, None] * Z
    return _root_of_shares(np.square(slopes).mean(axis=0), SLOPE_FLOOR)


def against_neighbours(Z: Singles, y: Ints) -> Singles:
    """A rotation that shrinks the directions in which near rows of one class differ."""
    gaps = []
    for label in np.unique(y[:QUERIES]):
        rows = Z[y == label]
        queries = rows[: np.count_nonzero(y[:QUERIES] == label)]
        distances, index = squared_distances(queries, rows), np.arange(len(queries))
        distances[distances == 0] = np.inf
        for _ in range(min(2, len(rows))):
            nearest = distances.argmin(axis=1)
            gaps.append((queries - rows[nearest])[np.isfinite(distances[index, nearest])])
            distances[index, nearest] = np.inf
    differences = np.concatenate(gaps)
    values, axes = np.linalg.eigh((differences.T @ differences).astype(np.float64))
    floor = SCATTER_FLOOR + 2 * Z.shape[1] / len(Z)  # a small sample's least values are too small
    rotation: Singles = axes.astype(np.float32) / _root_of_shares(np.maximum(values, 0), floor)
    return rotation


def _scores(Z: Singles, sample: Table) -> Floats:
    scores = discriminability(Z.astype(np.float64), sample.strata, sample.objective.n_strata)
    return np.minimum(scores, HIGHEST_SCORE)


def _root_of_shares(values: Floats | Singles, floor: float) -> Singles:
    roots: Singles = np.sqrt(values / (values.mean() + 1e-20) + floor).astype(np.float32)
    return roots
