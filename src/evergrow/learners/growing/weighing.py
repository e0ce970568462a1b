"""From the reserve to the table that a window's layers are fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.numbers import Scale, standardised
from evergrow.learners.copies import first_copies
from evergrow.learners.growing.absences import Columns, filled
from evergrow.learners.growing.gaussians.novelty import far_from
from evergrow.learners.growing.layer import Effort
from evergrow.learners.growing.objective import LogLoss, Objective, SquaredError, softmax
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.settlement import Settlement
from evergrow.learners.growing.table import Table, draw_with_floor, hardness_of, unit_weights
from evergrow.learners.verdict import class_misses

FADED = 0.05  # what all the rows before a window weigh, beside those in it
ABSENT = 0.5  # of its earlier share, which a class keeps when it stops appearing
LEAST_ROWS = 4  # and the rows' worth that it keeps in any case
SHOWN = 1 / 3  # of its share, with which a class is well shown
OLD_ROWS, FEWEST_OLD = 2, 4096  # in the table of a tier: for each new row, and at least
NOTHING = 1e-9  # what a regression's row weighs if it is wild, or of another concept
MOST_CELLS = 2**26  # of a table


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
    columns: Columns,
    prior: Singles | None,
    scale: Scale | None,
    effort: Effort,
    rng: np.random.Generator,
) -> Table:
    """The rows from `start` on, or a sample that favours the hard ones, and a few earlier rows."""
    classes, old = class_weights.n_classes, int(rows.arrivals.searchsorted(start))
    weights, hardness = _faded(rows, class_weights.by_row(rows), old), hardness_of(rows.misses)
    most, inside = _most_rows(effort, len(columns.usable), classes), len(rows) - old
    if old and 0 < inside <= most:  # as many earlier rows as they weigh
        size = min(int(weights[:old].sum() / weights[old:].mean()) + 1, most)
        index, chances = draw_with_floor(weights[:old], rows.y[:old], size, rng)
        if scale is not None:  # even a few rows of another concept would pull a mean
            apart = far_from(rows.X[index], rows.X[old:], columns.categorical, columns.usable)
            index, chances = index[apart], chances[apart]
        index = np.append(index, old + np.arange(inside))
        chances = np.append(chances, np.ones(inside))
    else:
        if scale is not None and inside:
            weights[:old] *= NOTHING
        index, chances = draw_with_floor(weights * hardness, rows.y, most, rng)
    if len(index) < len(rows):
        rows, weights, hardness = rows.take(index), weights[index] / chances, hardness[index]
    return _table(replace(rows, weights=weights), hardness, columns, classes, prior, scale, rng)


def tier_table(
    rows: Rows,
    below: Settlement,
    class_weights: ClassWeights,
    columns: Columns,
    effort: Effort,
    rng: np.random.Generator,
) -> Table:
    """The rows that the tiers `below` have not seen, and a fair sample of their window's others.

    Those count a row for a row, but each class keeps its share of the whole window.
    """
    classes, old = class_weights.n_classes, int(rows.arrivals.searchsorted(below.rows))
    first = int(rows.arrivals.searchsorted(below.start))
    weights = _faded(rows, class_weights.by_row(rows), first)
    if below.predictor.scale is not None:
        weights[:first] *= NOTHING
    masses, most = np.bincount(rows.y, weights), _most_rows(effort, len(columns.usable), classes)
    size = min(len(rows) - old, most // (1 + OLD_ROWS))
    parts = []
    for part, wanted in ((slice(old), max(OLD_ROWS * size, FEWEST_OLD)), (slice(old, None), size)):
        index, chances = draw_with_floor(weights[part], rows.y[part], wanted, rng)
        drawn = weights[part][index] / chances
        parts.append(replace(rows.take(part).take(index), weights=drawn / drawn.mean()))
    rows = Rows.joined([part for part in parts if len(part)])
    shares = masses / np.maximum(np.bincount(rows.y, rows.weights, len(masses)), 1e-12)
    prior, scale = below.predictor.prior, below.predictor.scale
    scores, misses = below.predictor.scores(rows.X, below.gains), np.ones(len(rows), np.float32)
    if scale is None:
        misses[:] = class_misses(softmax(scores), rows.y)[0]
    rows = replace(rows, weights=rows.weights * shares[rows.y])
    outputs = (scores - prior).astype(np.float32)
    return _table(rows, hardness_of(misses), columns, classes, prior, scale, rng, outputs)


def covered(y: Ints, class_counts: Ints) -> float:
    """The share of all the rows that are of classes which these rows show well enough."""
    shares = class_counts / class_counts.sum()
    return float(shares @ (np.bincount(y, minlength=len(shares)) > SHOWN * len(y) * shares))


def _table(
    rows: Rows,
    hardness: Singles,
    columns: Columns,
    classes: int,
    prior: Singles | None,
    scale: Scale | None,
    rng: np.random.Generator,
    outputs: Singles | None = None,
) -> Table:
    """Layers will add to any `outputs`, of shape (rows, classes).

    Copies become one row with all their weight, so that none is judged by its own twin.
    """
    usable = columns.usable
    firsts = first_copies(rows.X if usable.all() else rows.X[:, usable], rows.labels, rows.y)
    rows = replace(rows, X=filled(rows, columns, rng))
    if firsts is not None:
        kept = np.flatnonzero(firsts == np.arange(len(rows)))
        rows = replace(rows, weights=np.bincount(firsts, rows.weights).astype(float)).take(kept)
        hardness, outputs = hardness[kept], None if outputs is None else outputs[kept]
    objective: Objective = LogLoss(classes)
    y, weights = rows.labels, rows.weights
    if scale is not None:
        values = standardised(rows.targets.ravel(), scale)
        y, weights = np.nan_to_num(values), weights * np.where(np.isnan(values), NOTHING, 1)
        objective = SquaredError(float(np.var(y if outputs is None else y - outputs[:, 0])) + 1e-9)
    scaled = unit_weights(weights, hardness)
    prior = objective.prior(y, scaled) if prior is None else prior
    offsets = None if outputs is None else np.ascontiguousarray(objective.to_outputs(outputs).T)
    return Table(
        rows.X, y, scaled, hardness, columns.categorical, usable, objective, prior, offsets
    )


def _most_rows(effort: Effort, columns: int, classes: int) -> int:
    return min(effort.rows, max(MOST_CELLS // columns, 2 * classes))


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
