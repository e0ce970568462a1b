"""Weights for very many classes, where a score for each class and row would be too much.

The classes' responses are taken to share one covariance about their own means. That is linear
discriminant analysis, and needs only sums over the rows.
"""

from dataclasses import replace

import numpy as np

from evergrow.arrays import Singles
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.gaussians.projection import Basis, factorise, gram_of, solve
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.tuning import Tuner
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Effort, Layer, Room
from evergrow.learners.growing.table import Table, draw

NEURONS = 191, 703  # in a quick and a thorough fit
SHARPNESSES = 1.5, 0.4, 6.0  # of which a quick fit takes the first
SHRINKAGE = 0.03  # the covariance gets this share of its trace, in the shape of the ridge
# The first serves where no row can be held back.
GAINS = 2.0 ** np.array([-3, -7, -6, -5, -4, -2, -1, 0, 1], np.float32)
HELD_SCORES = 2**22
BLOCK = 8192  # rows


def fit_discriminant(
    table: Table, effort: Effort, room: Room, rng: np.random.Generator
) -> tuple[list[Layer], Holdout, Singles]:
    """A network if there is room for one, the rows held back, and what it gave those."""
    holdout, classes = Holdout.of(table, 1, effort.held_rows), table.objective.n_classes
    judged = holdout.rows[:: len(holdout.rows) * classes // HELD_SCORES + 1]
    holdout = replace(holdout, rows=judged, judges=table.take(judged))
    metric = Tuner(table, holdout, effort, room.n_bytes, rng).metric(Recipe())
    most = Network.most_neurons(room, metric, table.X.shape[1], classes)
    if not most:
        return [], holdout, 0 * holdout.judges.start()
    own = draw(table.weights.astype(float), min(most, NEURONS[effort.thorough]), rng)[0]
    centres, trials = metric.embed(table.X[own]), []
    for sharpness in SHARPNESSES[: None if effort.thorough and holdout.n_held else 1]:
        basis = Basis(centres, sharpness)
        weights = _solved(table, metric, basis, holdout.training_weights(table.weights)[0])
        held = weights @ basis.responses(metric.embed(holdout.judges.X)).T
        trials += [(holdout.loss(gain * held), sharpness, gain, held) for gain in GAINS]
    _, sharpness, gain, held = min(trials, key=lambda trial: trial[0])
    weights = gain * _solved(table, metric, Basis(centres, sharpness), table.weights).T
    neurons = Neurons(
        table.X[own], table.y[own], np.full(len(own), sharpness, np.float32), weights[:-1]
    )
    return [Network.of(metric, neurons, weights[-1].copy(), 1.0)], holdout, gain * held


def _solved(table: Table, metric: Metric, basis: Basis, row_weights: Singles) -> Singles:
    """Shape (classes, neurons + 1), with the bias last."""
    from scipy.sparse import csr_array  # which is slow to import

    masses = np.bincount(table.y, row_weights, table.objective.n_classes).astype(np.float32)
    blocks = [slice(start, start + BLOCK) for start in range(0, len(table), BLOCK)]
    means = np.zeros((len(masses), basis.size), np.float32)
    for rows in blocks:
        y = table.y[rows]
        shares = row_weights[rows] / np.maximum(masses[y], np.float32(1e-20))
        members = csr_array((shares, (y, np.arange(len(y)))), (len(masses), len(y)))
        means += members @ basis.responses(metric.embed(table.X[rows]))
    scatter = np.zeros((basis.size, basis.size), np.float32, order="F")
    for rows in blocks:
        gaps = basis.responses(metric.embed(table.X[rows])) - means[table.y[rows]]
        scatter += gram_of(gaps, row_weights[rows] / masses.sum())
    centre = masses / masses.sum() @ means
    means = np.where(masses[:, None], means - centre, np.float32(0))
    # Classes of one row have no scatter, and rows that are all alike have none at all.
    spread = np.trace(scatter) + 1e-3 * np.square(means).sum(axis=1).mean() + np.float32(1e-6)
    penalty = basis.penalty(SHRINKAGE / basis.size)
    weights: Singles = solve(factorise(scatter / spread, penalty), means) / spread
    weights[:, -1] = 0
    weights[:, -1] = -np.einsum("ij,ij->i", weights, centre + means / 2)
    return weights
