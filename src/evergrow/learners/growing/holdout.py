"""The one way to hold rows back, and to judge layers on them.

Neighbouring rows of a log are near copies, so rows are held back in stretches.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.learners.growing.table import Table

FOLDS = 5  # at least; more where a fifth of the rows is more than judging needs
ROWS_A_STRETCH = 100  # aimed for, with 2 to 8 stretches a fold
FEWEST_ROWS = 16  # of a table that is worth judging
GAIN_STIFFNESS = 2.0  # draws the gains to equal shares, where there are few rows to judge by
LEAST_GAIN = 0.25  # in all: held stretches can be harder than any later row
NEVER = -1


@dataclass(frozen=True)
class Holdout:
    """Each row has a fold. The first `n_held` are held back in turn, and `rows` are theirs."""

    folds: Ints
    n_held: int
    rows: Ints
    judges: Table

    @classmethod
    def of(cls, table: Table, n_held: int, most_rows: int) -> Self:
        n_folds = max(FOLDS, len(table) // most_rows)
        folds = _by_stretch(table.strata, n_folds)
        n_held *= len(table) >= FEWEST_ROWS and bool(np.ptp(table.y))
        rows = np.flatnonzero((folds != NEVER) & (folds < n_held))
        return cls(folds, n_held if len(rows) else 0, rows, table.take(rows))

    def training_weights(self, weights: Singles, rows: Ints | slice = slice(None)) -> list[Singles]:
        """For each fold that is held back, the weights of these rows without it."""
        return [weights * (self.folds[rows] != fold) for fold in range(self.n_held)] or [weights]

    def gathered(self, scores: list[Singles], at: Ints) -> Singles:
        """Each held row's outputs, from the fit that did not see it. They are `at` in scores."""
        held = scores[0].take(at, axis=1)
        for fold in range(1, self.n_held):
            own = self.folds[self.rows] == fold
            held[:, own] = scores[fold][:, at[own]]
        return held - self.judges.start()

    def loss(self, outputs: Singles) -> float:
        judges = self.judges
        return float(judges.objective.loss(judges.start() + outputs, judges.y, judges.weights))

    def blend(self, outputs: list[Singles]) -> tuple[Floats, float]:
        """The layers' gains that do best on the held rows, and the loss with them."""
        judges, directions, equal = self.judges, np.stack(outputs), 1 / len(outputs)
        scores = judges.start() + np.float32(equal) * directions.sum(axis=0)
        penalty = (
            np.zeros(len(outputs)),
            GAIN_STIFFNESS * judges.objective.variance * np.eye(len(outputs)),
        )
        steps, loss = judges.objective.minimise_along(
            scores, directions, judges.y, judges.weights, *penalty, least=-equal
        )
        gains = steps + equal
        return gains + max(LEAST_GAIN - gains.sum(), 0) * equal, loss


def _by_stretch(y: Ints, n_folds: int) -> Ints:
    """Stretches of the table, the last in fold 0; or of a class, where few of those hold it."""
    n, counts = len(y), np.bincount(y)
    stretches = n_folds * min(max(n // (FOLDS * ROWS_A_STRETCH), 2), 8)
    folds = np.arange(n)[::-1] * stretches // n % n_folds
    by_fold = np.bincount(y * n_folds + folds, minlength=len(counts) * n_folds)
    bunched = by_fold.reshape(-1, n_folds).max(axis=1) * n_folds >= 2 * counts
    ranks = np.empty(n, np.int64)
    ranks[np.argsort(y, kind="stable")] = np.arange(n)
    later = counts.cumsum()[y] - 1 - ranks
    within = later * np.minimum(stretches, counts)[y] // counts[y] % n_folds
    return np.where(counts[y] == 1, NEVER, np.where(bunched[y], within, folds))
