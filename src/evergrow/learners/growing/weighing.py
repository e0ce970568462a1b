"""From the reserve to the table that a window's layers are fitted to."""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.learners.growing.layer import Effort
from evergrow.learners.growing.objective import LogLoss
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.table import Table, draw_with_floor, hardness_of, unit_weights

FADED = 0.05  # what all the rows before a window weigh, beside those in it
ABSENT = 0.5  # of its earlier share, which a class keeps when it stops appearing
LEAST_ROWS = 4  # and the rows' worth that it keeps in any case
MOST_CELLS = 2**26  # of a table, counting a score for each class as a cell


@dataclass(frozen=True)
class ClassWeights:
    given: Floats  # by class code; later classes weigh 1
    balanced: bool
    n_classes: int

    def for_masses(self, masses: Floats | Ints) -> Floats:
        """Scaled to 1 a row on average, where the classes have so many rows or so much weight."""
        weights = np.ones(self.n_classes)
        weights[: len(self.given)] = self.given[: self.n_classes]
        if not masses.any():
            masses = np.ones(self.n_classes)
        if self.balanced:
            weights /= np.maximum(masses, masses[masses > 0].min())
        scaled: Floats = np.clip(weights * (masses.sum() / (weights @ masses)), 1e-12, 1e12)
        return scaled

    def by_row(self, rows: Rows) -> Floats:
        """The rows' whole weights, which average 1."""
        weights: Floats = np.maximum(rows.weights / rows.weights.mean(), 1e-12)
        weights *= self.for_masses(np.bincount(rows.y, weights, self.n_classes))[rows.y]
        return weights


def window_table(
    rows: Rows,
    start: int,
    class_weights: ClassWeights,
    categorical: Bools,
    usable: Bools,
    prior: Singles | None,
    effort: Effort,
    rng: np.random.Generator,
) -> Table:
    """The rows from `start` on, or a sample that favours the hard ones, and a few earlier rows."""
    objective, old = LogLoss(class_weights.n_classes), int(rows.arrivals.searchsorted(start))
    cells = max(MOST_CELLS // (len(usable) + objective.n_classes), 2 * objective.n_classes)
    weights, hardness = _faded(rows, class_weights.by_row(rows), old), hardness_of(rows.misses)
    most, inside = min(effort.rows, cells), len(rows) - old
    if old and 0 < inside <= most:  # as many earlier rows as they weigh
        size = min(int(weights[:old].sum() / weights[old:].mean()) + 1, most)
        index, chances = draw_with_floor(weights[:old], rows.y[:old], size, rng)
        index = np.append(index, old + np.arange(inside))
        chances = np.append(chances, np.ones(inside))
    else:
        index, chances = draw_with_floor(weights * hardness, rows.y, most, rng)
    if len(index) < len(rows):
        rows, weights, hardness = rows.take(index), weights[index] / chances, hardness[index]
    scaled = unit_weights(weights, hardness)
    prior = objective.prior(rows.y, scaled) if prior is None else prior
    return Table(rows.X, rows.y, scaled, hardness, categorical, usable, objective, prior)


def _faded(rows: Rows, weights: Floats, old: int) -> Floats:
    """Earlier rows still decide where no newer ones lie, so what is merely absent stays known."""
    if old in (0, len(rows)):
        return weights
    classes = int(rows.y.max()) + 1
    before = np.bincount(rows.y[:old], weights[:old], classes)
    since = np.bincount(rows.y[old:], weights[old:], classes)
    expected, least = since.sum() * before / before.sum(), LEAST_ROWS * weights[old:].mean()
    masses = np.maximum(FADED * expected, np.maximum(ABSENT * expected, least) - since)
    shares = np.minimum(masses / np.where(before, before, 1), 1)
    return np.append(weights[:old] * shares[rows.y[:old]], weights[old:])
