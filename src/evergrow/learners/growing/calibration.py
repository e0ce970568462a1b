"""The probabilities that true classes were given before they were learned, for conformal bounds."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import mixing as kernels
from evergrow.learners.verdict import Usual

CONFIDENCES = 2048  # of all classes together, where memory allows
OF_A_CLASS = 512
CAUTION = 0.5  # standard errors, by which a class's coverage aims above the one asked for


@dataclass(eq=False)
class Calibration:
    """The arrays of `kernels.mixing.Calibration`: rings, each with a count of all its entries."""

    confidences: Singles
    judged: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    by_class: Singles = field(default_factory=lambda: np.zeros((0, OF_A_CLASS), np.float32))
    judged_by_class: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    errors: Floats = field(default_factory=lambda: np.array([1.0, 0.0]))

    @classmethod
    def of_size(cls, size: int) -> Self:
        return cls(np.zeros(size, np.float32))

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    @property
    def arrays(self) -> kernels.Calibration:
        return kernels.Calibration._make(vars(self).values())

    @property
    def known(self) -> Singles:
        return self.confidences[: self.judged.item()]

    @property
    def level(self) -> float:
        """For numbers, the size of recent errors beside their spread."""
        return self.errors.item(0)

    @property
    def usual(self) -> Usual:
        """A class that was never judged may miss by any amount."""
        rows = np.minimum(self.judged_by_class, self.by_class.shape[1])
        filled = np.arange(self.by_class.shape[1]) < rows[:, None]
        return Usual(1 - (self.by_class * filled).sum(axis=1) / np.maximum(rows, 1), rows)

    def add_class(self, room: int) -> None:
        """The classes' rings share room for so many answers."""
        size = min(room // (len(self.by_class) + 1), self.by_class.shape[1])
        self.by_class = np.pad(self.by_class[:, :size], ((0, 1), (0, 0)))
        self.judged_by_class = np.append(self.judged_by_class, 0)

    def clear(self) -> None:
        for array in vars(self).values():
            array[:] = 0
        self.errors[0] = 1

    def note(self, confidences: Singles, y: Ints) -> None:
        _add_to_ring(self.confidences, self.judged, confidences)
        for label in np.unique(y) if self.by_class.size else ():
            count = self.judged_by_class[label : label + 1]
            _add_to_ring(self.by_class[label], count, confidences[y == label])

    def threshold(self, coverage: float) -> float:
        """The split-conformal bound: the true class gets at least this probability that often."""
        return _lowest(self.known, (1 - coverage) * (len(self.known) + 1), 0.0)

    def thresholds(self, coverage: float) -> Floats:
        """The same for each class. One with too few answers has the common bound, or its lowest."""
        common, bounds = self.threshold(coverage), np.empty(len(self.by_class))
        for label, (ring, count) in enumerate(
            zip(self.by_class, self.judged_by_class, strict=True)
        ):
            known = ring[:count]
            luck = CAUTION * np.sqrt(coverage * (1 - coverage) * len(known))
            rank = (1 - coverage) * (len(known) + 1) - luck
            bounds[label] = _lowest(known, rank, float(known.min(initial=common)))
        return bounds


def _add_to_ring(ring: Singles, count: Ints, values: Singles) -> None:
    """As evenly spaced as fit."""
    kept = values[:: -(-len(values) // len(ring)) or 1]
    ring[(count + np.arange(len(kept))) % len(ring)] = kept
    count += len(kept)


def _lowest(values: Singles, rank: float, otherwise: float) -> float:
    """The value of this rank, counted from 1 and rounded down."""
    index = int(rank + 1e-9) - 1
    return float(np.partition(values, index)[index]) if 0 <= index < len(values) else otherwise
