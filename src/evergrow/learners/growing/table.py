"""Rows to fit, and how to draw a smaller table that stands for them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.learners.growing.objective import Objective

CERTAIN = 1e30  # a priority that is always drawn
EASY = 0.1  # the hardness of a row that is surely right, which is still drawn now and then
HARD = 0.2  # a row whose class lacks this much probability is as hard as any
CLASS_FLOOR = 32  # rows of each class that a sample keeps, as far as half of its room allows


def hardness_of(misses: Singles) -> Singles:
    """From the probability that each row's class lacked."""
    hardness: Singles = np.clip(misses / np.float32(HARD), np.float32(EASY), 1)
    return hardness


def draw(priorities: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Priority sampling: ascending indices, and the chance that each had of being drawn."""
    if len(priorities) <= size:
        return np.arange(len(priorities)), np.ones(len(priorities))
    keys = np.maximum(priorities, 1e-200) / (1 - rng.random(len(priorities)))
    threshold = np.partition(keys, -size - 1)[-size - 1]
    drawn = np.flatnonzero(keys > threshold)
    return drawn, np.clip(priorities[drawn] / threshold, 1e-12, 1)


def floor_share(size: float, n_classes: int) -> float:
    """The least share of a sample that each class gets."""
    return min(CLASS_FLOOR / size, 0.5 / n_classes)


def draw_with_floor(
    priorities: Floats, y: Ints, size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """As `draw`, with a rare class's priorities raised until it can expect `CLASS_FLOOR` rows."""
    masses = np.bincount(y, priorities)
    floor = floor_share(size, int(np.count_nonzero(masses))) * masses.sum()
    return draw(priorities * np.maximum(floor / np.where(masses, masses, 1), 1)[y], size, rng)


@dataclass(frozen=True)
class Table:
    """Rows in order of arrival. Layers read the `usable` columns, and add to the `prior`.

    They also add to any `offsets`, which are the outputs of earlier layers.
    """

    X: Floats
    y: NDArray[Any]  # classes, or float32 targets in the learner's units
    weights: Singles
    hardness: Singles
    categorical: Bools
    usable: Bools
    objective: Objective
    prior: Singles
    offsets: Singles | None = None  # (outputs, rows)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def strata(self) -> Ints:
        """Groups that a sample should have rows of: the classes, or bands of the target."""
        strata: Ints = self.objective.strata(self.y)
        return strata

    def take(self, rows: Ints, chances: Floats | float = 1.0) -> Self:
        """Some rows, weighted back by the chance that each had of being drawn."""
        weights = (self.weights[rows] / chances).astype(np.float32)
        offsets = None if self.offsets is None else self.offsets.take(rows, axis=1)
        taken = {"X": self.X[rows], "y": self.y[rows], "hardness": self.hardness[rows]}
        return replace(self, weights=weights, offsets=offsets, **taken)

    def start(self) -> Singles:
        scores: Singles = self.objective.start(self.prior, len(self))
        return scores if self.offsets is None else scores + self.offsets


def unit_weights(weights: Floats | Singles, hardness: Singles) -> Singles:
    """Scaled so that a hard row counts as one, however many it stands for: a ridge goes by that."""
    scaled: Singles = (weights * (hardness.sum() / (weights @ hardness))).astype(np.float32)
    return scaled
