"""The passes over a table that lies in partitions, wherever those are.

Each row is drawn by its own chance, from a generator seeded by its partition. So samples merge by
joining, and nothing depends on where or when a partition is read.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.kernels.scoring import LONG
from evergrow.learners.base import Labels
from evergrow.learners.base import Rows as Batches
from evergrow.learners.growing.fitting import THOROUGH
from evergrow.learners.growing.gaussians.metric import as_rows
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.polishing import Surface
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.table import floor_share
from evergrow.learners.threads import one_blas_thread

FILLED = 0.9  # of the reserve, so that a lucky draw seldom has to be thinned
HELD_ROWS, HELD_CELLS, HELD_SHARE = 32_768, 2**24, 1 / 16  # the most that are held back
FEWEST_HELD = 128  # rows that can judge a step
RARE = 64  # rows; a class with fewer cannot spare any
PASSES = 6  # that sum the gradient, at most
PAYS = 0.002  # the share of the held rows' loss that a pass must save, for another to follow
CAUTIONS = (1, 4, 16)  # a step that overshoots is taken again with the next, which needs no pass
CHUNK = 16_384  # rows that are summed in float32; the chunks' sums are added in float64
CHANGED = "the table changed between passes; it must stay as it is until it is learned"


class Run(Protocol):
    """Calls `read` on each partition's number and rows, and merges the answers in that order."""

    def __call__[T](
        self, read: Callable[[int, Batches], T], merge: Callable[[list[T]], T], /
    ) -> T: ...


@one_blas_thread()
def fit_partitions(learner: GrowingLearner, counts: Ints, masses: Floats, run: Run) -> None:
    """Teach an empty learner a table whose classes have so many rows and so much weight.

    If the reserve cannot hold it, a sample is settled and then polished over every row.
    """
    n_rows, room = int(counts.sum()), learner.budget(more_classes=len(counts)).rows
    if n_rows <= room:
        batches = run(_listed, _chained)
        learner.fit(batches)
        return
    learner.add_classes(len(counts) - 1)
    seed, weights = learner.settings.random_state, learner.class_weights().for_masses(masses)
    draw = Draw.of(seed, counts, masses, weights, room, learner.n_columns)
    if len(counts) == 1 and not learner.settings.regression:  # there is nothing to polish
        draw = replace(draw, holding=0 * draw.holding)
    sample, held = draw.samples(run)
    learner.fit_sample(sample, counts, len(sample))
    ensemble, predictor = learner.ensemble, learner.ensemble.predictor
    fitted = Surface(predictor.prior, predictor.slots[LONG], predictor.scale)
    if len(held) >= FEWEST_HELD and (best := draw.polished(run, fitted, held)) is not fitted:
        ensemble.install(LONG, best.layers)
        ensemble.support[LONG] = n_rows
        gains = ensemble.mixing.fitted_gains()
        misses = ensemble.predictor.misses(held.X, held.labels, gains, level=1.0)[0]
        ensemble.mixing.settle((1 - misses).astype(np.float32), held.y)
        learner.keep_settlement()


@dataclass(frozen=True)
class Draw:
    """Which rows are sampled, and which are held back. Each array has a number for each class."""

    seed: int
    class_weights: Floats
    mean_weights: Floats
    sampling: Floats  # the chance of a row of mean weight
    holding: Floats

    @classmethod
    def of(
        cls, seed: int, counts: Ints, masses: Floats, class_weights: Floats, room: int, columns: int
    ) -> Self:
        """For classes with so many rows and so much weight, and a reserve with so much room."""
        size, weighed = min(FILLED * room, THOROUGH.rows), class_weights * masses
        shares = (weighed / weighed.sum() + counts / counts.sum()) / 2
        shares = np.maximum(shares, floor_share(size, len(counts)))
        rates = shares / shares.sum() / counts
        spared = (counts >= RARE) & (HELD_SHARE * counts.sum() >= FEWEST_HELD)
        held = min(HELD_ROWS, max(HELD_CELLS // columns, 2 * FEWEST_HELD))
        return cls(seed, class_weights, masses / counts, size * rates, held * rates * spared)

    def samples(self, run: Run) -> tuple[Rows, Rows]:
        """Rows for the reserve and held rows. Either stand for the whole table."""
        pairs, rng = run(self._sample, _chained), np.random.default_rng(self.seed)
        if not any(len(sample) for sample, _ in pairs):
            raise InputError(CHANGED)
        sample, held = map(Rows.joined, zip(*pairs, strict=True))
        # Shuffled, or the last partition would pass for the present.
        sample = sample.take(rng.permutation(len(sample)))
        return sample, replace(held, weights=held.weights * self.class_weights[held.y])

    def polished(self, run: Run, surface: Surface, held: Rows) -> Surface:
        """After steps on the gradient of all the other rows, while the held ones gain by them."""
        least, cautions = surface.loss(held), list(CAUTIONS)
        for _ in range(PASSES if surface.layers else 0):
            pulls, before = run(partial(self.pulls, surface), _added), least
            if not pulls:
                raise InputError(CHANGED)
            while cautions:
                stepped = surface.stepped(pulls, held, cautions[0])
                if (loss := stepped.loss(held)) < least:
                    surface, least = stepped, loss
                    break
                cautions.pop(0)
            if least >= (1 - PAYS) * before:
                break
        return surface

    @one_blas_thread()
    def pulls(self, surface: Surface, partition: int, batches: Batches) -> list[Floats]:
        """`Surface.pulls` for a partition's rows, but for the held ones. Empty if it has none."""
        total: list[Floats] = []
        for rows, held, _ in self._chunks(partition, batches):
            weights = rows.weights * self.class_weights[rows.y] * ~held
            pulls = surface.pulls(replace(rows, weights=weights))
            total = _added([total, [pull.astype(float) for pull in pulls]])
        return total

    def _sample(self, partition: int, batches: Batches) -> list[tuple[Rows, Rows]]:
        pairs = []
        for rows, held, luck in self._chunks(partition, batches):
            holding = self._holding(rows)
            chances = self._chances(self.sampling, rows, 1 - holding)
            drawn = ~held & (luck * (1 - holding) < chances)
            pairs.append(
                (_weighted_back(rows, drawn, chances), _weighted_back(rows, held, holding))
            )
        return pairs

    def _holding(self, rows: Rows) -> Floats:
        return self._chances(self.holding, rows, HELD_SHARE)

    def _chances(self, rates: Floats, rows: Rows, most: Floats | float) -> Floats:
        """Only half goes by weight, as with classes, or a few heavy rows would leave few others."""
        return np.minimum(rates[rows.y] * (1 + rows.weights / self.mean_weights[rows.y]) / 2, most)

    def _chunks(self, partition: int, batches: Batches) -> Iterator[tuple[Rows, Bools, Floats]]:
        """Some rows, which of them are held, and a uniform number each: the same in every pass."""
        rng = np.random.default_rng([self.seed, partition, 1])
        for X, y, weights in batches:
            batch = Rows.of(as_rows(X), y, weights, 0)
            for start in range(0, len(batch), CHUNK):
                rows = batch.take(slice(start, start + CHUNK))
                holding, luck = rng.random((len(rows), 2)).T
                yield rows, holding < self._holding(rows), luck


def _weighted_back(rows: Rows, drawn: Bools, chances: Floats) -> Rows:
    sample = rows.take(np.flatnonzero(drawn))
    return replace(sample, weights=sample.weights / chances[drawn])


def _listed(partition: int, batches: Batches) -> list[tuple[Floats, Labels, Floats | None]]:
    return list(batches)


def _chained[T](answers: list[list[T]]) -> list[T]:
    return [item for answer in answers for item in answer]


def _added(answers: list[list[Floats]]) -> list[Floats]:
    return [np.sum(terms, axis=0) for terms in zip(*filter(None, answers), strict=True)]
