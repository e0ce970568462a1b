"""The one way to hold rows back, and to judge layers on them.

Neighbouring rows of a log are near copies, so rows are held back in stretches, and exact copies
stay on one side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.learners.growing.table import Table

FOLDS = 5  # at least; more where a fifth of the rows is more than judging needs
ROWS_A_STRETCH = 100  # aimed for, with 2 to 8 stretches a fold
FEWEST_ROWS = 16  # of a table that is worth judging
RECURRING = 8  # twins; a row that comes more often will come again, so it may be on both sides
COPIED = 0.5  # the share of a class's rows that have twins, past which those are taken for copies
SHUFFLED_CELLS = 2**20  # that show how many twins come by chance
GAIN_STIFFNESS = 2.0  # draws the gains to equal shares, where there are few rows to judge by
LEAST_GAIN = 0.25  # in all: held stretches can be harder than any later row
NEVER = -1


def row_hashes(X: Floats, shuffler: np.random.Generator | None = None) -> Ints:
    """Equal for equal rows. With a `shuffler`, of the rows after shuffling each column apart."""
    salts = 2 * np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) + 1
    hashes = np.empty(len(X), np.uint64)
    step = len(X) if shuffler else max(2**16 // max(X.shape[1], 1), 1)
    for start in range(0, len(X), step):
        bits = np.fmax(X[start : start + step] + 0.0, -np.inf).view(np.uint64)
        bits ^= bits >> 32
        hashes[start : start + step] = (
            shuffler.permuted(bits, axis=0) if shuffler else bits
        ) @ salts
    return hashes.view(np.int64)


@dataclass(frozen=True)
class Holdout:
    """Each row has a fold. The first `n_held` are held back in turn, and `rows` are theirs."""

    folds: Ints
    n_held: int
    rows: Ints
    judges: Table

    @classmethod
    def of(cls, table: Table, n_held: int, most_rows: int, rng: np.random.Generator) -> Self:
        n_folds = max(FOLDS, len(table) // most_rows)
        folds = _with_twins_together(_by_stretch(table.y, n_folds), table.X, table.y, rng)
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
        return judges.objective.loss(judges.start() + outputs, judges.y, judges.weights)

    def blend(self, outputs: list[Singles]) -> tuple[Floats, float]:
        """The layers' gains that do best on the held rows, and the loss with them."""
        judges, directions, equal = self.judges, np.stack(outputs), 1 / len(outputs)
        scores = judges.start() + np.float32(equal) * directions.sum(axis=0)
        penalty = np.zeros(len(outputs)), GAIN_STIFFNESS * np.eye(len(outputs))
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


def _with_twins_together(folds: Ints, X: Floats, y: Ints, rng: np.random.Generator) -> Ints:
    """Only where twins are copies. Where they come by themselves, later rows will be twins too."""
    hashes = row_hashes(X)
    if (np.diff(np.sort(hashes)) != 0).all():
        return folds
    _, firsts, groups, sizes = np.unique(hashes, True, True, True)
    twinned = (sizes[groups] > 1) & (sizes[groups] <= RECURRING)
    twinned &= (np.bincount(y, twinned) > COPIED * np.bincount(y))[y]
    if twinned.any():  # columns with few values make twins by chance
        some = X[: max(SHUFFLED_CELLS // X.shape[1], FEWEST_ROWS)]
        by_chance = len(some) - len(np.unique(row_hashes(some, rng.spawn(1)[0])))
        twinned &= by_chance <= COPIED * (len(some) - np.count_nonzero(firsts < len(some)))
    return np.where(twinned, folds[firsts[groups]], folds)
