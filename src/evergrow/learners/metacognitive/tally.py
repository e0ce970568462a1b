"""How many rows took each strategy, now and earlier."""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Ints
from evergrow.kernels.strategies import GROW, UPDATE

# Both in the order of the kernels' codes.
STRATEGIES = ("deleted", "grown", "updated", "reserved")
PLACEMENTS = ("distinct", "no_overlap", "slight_overlap", "strong_overlap")
HISTORY = ("rows", "correct", "neurons", "pruned", *STRATEGIES)


@dataclass(eq=False, kw_only=True)
class Tally:
    rows: int = 0
    correct: int = 0  # when first presented
    pruned: int = 0
    # Each row once, by the last strategy that it took.
    strategies: Ints = field(default_factory=lambda: np.zeros(4, np.int64))
    placements: Ints = field(default_factory=lambda: np.zeros(4, np.int64))
    # An entry each time the rows grow by an eighth: under 200 for a billion rows.
    past: Ints = field(default_factory=lambda: np.zeros((0, len(HISTORY)), np.int64))
    next_entry: int = 1

    @property
    def rows_used(self) -> int:
        return int(self.strategies[GROW] + self.strategies[UPDATE])

    def add_rows(self, count: int, correct: int) -> None:
        self.rows, self.correct = self.rows + count, self.correct + correct
        if self.rows == self.next_entry:
            self.past, self.next_entry = self._with_present(), self.rows + 1 + self.rows // 8

    def history(self) -> dict[str, Ints]:
        return dict(zip(HISTORY, self._with_present().T, strict=True))

    def _with_present(self) -> Ints:
        neurons = self.strategies[GROW] - self.pruned
        present = [self.rows, self.correct, neurons, self.pruned, *self.strategies]
        return np.vstack([self.past[self.past[:, 0] < self.rows], present])
