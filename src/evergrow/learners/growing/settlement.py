"""A model as it was last settled, from which an ordinary update starts.

Such an update adds a tier: layers fitted to what the earlier ones leave, on the new rows and a
sample of the old. A tier is fitted again with the rows after it once those are as many as its own.
So each row is fitted only a few times over, and there are only a few tiers.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evergrow.arrays import Floats
from evergrow.learners.growing.calibration import Calibration
from evergrow.learners.growing.layer import MANY_CLASSES
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.schedule import Schedule
from evergrow.learners.verdict import Misses

FEWEST_ROWS = 512  # for a tier; steps hold fewer
SMALL = 8192  # rows, of a tier that is always fitted again
CATCHING_UP = 0.83  # of a tier's rows, which are as good as all: months differ in length
JUDGED_ROWS, JUDGED_SCORES = 8192, 2**22


class Tier(NamedTuple):
    """Where it ends, among the rows and in its slot."""

    rows: int
    layers: int


@dataclass(frozen=True)
class Settlement:
    """The tiers are in `slot`, and are fitted to the window that begins at `start`."""

    predictor: Predictor
    gains: Floats
    support: Floats
    calibration: Calibration
    schedule: Schedule
    slot: int
    start: int
    tiers: tuple[Tier, ...]

    @property
    def rows(self) -> int:
        return self.tiers[-1].rows if self.tiers else 0

    def is_contradicted_by(self, rows: Rows) -> bool:
        """As a whole, or at their end, where a change may just have begun.

        For the whole, doubt is no excuse: amid a change, a model foresees that it will miss.
        """
        for judged, excused in ((self._spaced(rows), 0), (rows.take(slice(-FEWEST_ROWS, None)), 1)):
            misses, (actual, foreseen) = Misses(self.calibration.usual), self._misses(judged)
            misses.add(actual, excused * foreseen, judged.y, judged.weights)
            if misses.contradict:
                return True
        return False

    def without_outgrown_tiers(self, now: int) -> Self:
        tiers = list(self.tiers) if len(self.predictor.prior) <= MANY_CLASSES else []
        while tiers:
            own = tiers[-1].rows - (tiers[-2].rows if tiers[1:] else 0)
            if own >= SMALL and now - tiers[-1].rows < CATCHING_UP * own:
                break
            tiers.pop()
        layers = self.predictor.slots[self.slot][: tiers[-1].layers if tiers else 0]
        predictor = self.predictor.with_slots({self.slot: layers})
        return replace(self, predictor=predictor, tiers=tuple(tiers))

    def takes(self, rows: Rows, now: int, or_copies: bool) -> bool:
        """Whether the rows since can be learned from here. If not, they are learned as a stream.

        That is so for too few of them, and for the tier that must be fitted again after a change.
        """
        if self.without_outgrown_tiers(now).tiers:
            suits = or_copies or len(rows) >= FEWEST_ROWS
        else:
            suits = not len(rows) or not self.start
        return suits and not self.is_contradicted_by(rows)

    def calibrated_on(self, rows: Rows) -> Calibration:
        """Its answers to later rows are as honest as those to rows held back."""
        calibration, judged = deepcopy(self.calibration), self._spaced(rows)
        calibration.note((1 - self._misses(judged)[0]).astype(np.float32), judged.y)
        return calibration

    def _misses(self, rows: Rows) -> tuple[Floats, Floats]:
        return self.predictor.misses(rows.X, rows.labels, self.gains, self.calibration.level)

    def _spaced(self, rows: Rows) -> Rows:
        most = min(JUDGED_ROWS, JUDGED_SCORES // len(self.predictor.prior))
        return rows.take(slice(None, None, len(rows) // most + 1))
