"""Whether labelled rows agree with a model that has not learned them.

A row's miss is the probability that its class lacked. Rows contradict the model if they miss more
than it foresaw for them, and more than is usual for their classes. So neither rows chosen for
their difficulty nor those of a rare class do.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints

TOLERANCE = 0.05  # in the mean miss
DEVIATIONS = 3


class Usual(NamedTuple):
    """For each class, the mean miss of rows that the model had not seen, and how many those are."""

    misses: Floats
    rows: Ints


@dataclass
class Misses:
    """Weighted sums over the rows so far."""

    usual: Usual | None = None
    weight: float = 0.0
    squared_weight: float = 0.0
    actual: float = 0.0
    foreseen: float = 0.0
    customary: float = 0.0
    doubt: float = 0.0  # in the usual misses, as one over their rows

    def add(self, misses: Floats, foreseen: Floats, y: Ints, weights: Floats) -> None:
        self.weight += float(weights.sum())
        self.squared_weight += float(weights @ weights)
        self.actual += float(weights @ misses)
        self.foreseen += float(weights @ foreseen)
        if self.usual is not None:
            self.customary += float(weights @ self.usual.misses[y])
            self.doubt += float(weights @ (1 / np.maximum(self.usual.rows, 1))[y])

    @property
    def contradict(self) -> bool:
        if not self.weight:
            return False
        limit = min(max(self.foreseen, self.customary) / self.weight + TOLERANCE, 1)
        classes = 1 if self.usual is None else len(self.usual.rows)
        luck = self.squared_weight / self.weight**2 + self.doubt / self.weight / classes
        return bool(
            self.actual / self.weight > limit + DEVIATIONS * np.sqrt(limit * (1 - limit) * luck)
        )


def class_misses(probabilities: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Each row's miss, and what that is on average if the probabilities are true."""
    return 1 - probabilities[np.arange(len(y)), y], 1 - np.square(probabilities).sum(axis=1)
