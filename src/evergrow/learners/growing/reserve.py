"""Every row learned, or once memory is short, a fair sample of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.online import Store
from evergrow.learners.growing.table import draw_with_floor, hardness_of

KEPT = 0.75  # of a full reserve, when it is thinned
NEWEST = 0.125  # of it, which thinning leaves whole, for a layer that may start there
FEWEST_PLACES = 64
NO_TARGETS = np.zeros(0)


def split_labels(labels: NDArray[Any]) -> tuple[Ints, Floats]:
    """The classes and the targets, of which floats are the second and leave the first at 0."""
    if labels.dtype.kind == "f":
        return np.zeros(len(labels), np.int64), np.ascontiguousarray(labels, np.float64)
    return np.ascontiguousarray(labels, np.int64), NO_TARGETS


@dataclass(frozen=True)
class Rows:
    """In order of arrival. A row's weight includes the rows that it stands for."""

    X: Floats
    y: Ints
    arrivals: Ints
    weights: Floats
    misses: Singles  # the probability that each row's class lacked, just before it was learned
    targets: Floats  # (rows, 1) in a regression, whose rows are all of class 0; else (rows, 0)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> NDArray[Any]:
        """As they were given."""
        return self.targets[:, 0] if self.targets.shape[1] else self.y

    @classmethod
    def of(
        cls, X: Floats, labels: NDArray[Any], weights: Floats | None, first_arrival: int
    ) -> Self:
        """Rows that were never answered."""
        y, targets = split_labels(labels)
        arrivals, ones = first_arrival + np.arange(len(y)), np.ones(len(y), np.float32)
        weights = np.ones(len(y)) if weights is None else weights
        return cls(
            X, y, arrivals, weights, ones, targets.reshape(len(y), int(labels.dtype.kind == "f"))
        )

    @classmethod
    def none(cls, regression: bool = False) -> Self:
        return cls.of(np.zeros((0, 0)), np.zeros(0, float if regression else np.int64), None, 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, index: Ints | slice) -> Self:
        return type(self)(*[array[index] for array in vars(self).values()])

    def since(self, arrival: int) -> Self:
        return self.take(slice(int(self.arrivals.searchsorted(arrival)), None))


@dataclass(eq=False)
class Reserve:
    """The first `size` of the `places` are in use."""

    places: Rows = field(default_factory=Rows.none)
    size: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    total_weight: Floats = field(default_factory=lambda: np.zeros(1))  # of every row so far

    @staticmethod
    def row_bytes(n_columns: int) -> int:
        return 8 * n_columns + 28

    def __len__(self) -> int:
        return self.size.item()

    @property
    def rows(self) -> Rows:
        return self.places.take(slice(len(self)))

    @property
    def free(self) -> int:
        return len(self.places) - len(self)

    @property
    def n_bytes(self) -> int:
        return len(self) * self.row_bytes(self.places.X.shape[1] + self.places.targets.shape[1])

    @property
    def store(self) -> Store:
        return Store._make([*vars(self.places).values(), self.size, self.total_weight])

    def make_room(self, most: int, rng: np.random.Generator, wanted: int = 1) -> int:
        """Have a free place, and up to `wanted`, among at most `most`. Returns the rows dropped."""
        rows = self.rows
        if len(rows) >= most:
            rows = _thinned(rows, int(KEPT * most), rng)
        dropped, needed = len(self) - len(rows), min(len(rows) + wanted, most)
        if dropped or not needed <= len(self.places) <= most:
            self.hold(rows, min(max(needed, len(rows) + len(rows) // 2, FEWEST_PLACES), most))
        return dropped

    def add_columns(self, count: int) -> None:
        later = (0, 0), (0, count)
        self.hold(replace(self.rows, X=np.pad(self.rows.X, later, constant_values=np.nan)))

    def extend(self, rows: Rows) -> None:
        """Add rows, for which there is room."""
        for place, array in zip(vars(self.places).values(), vars(rows).values(), strict=True):
            place[len(self) : len(self) + len(rows)] = array
        self.size += len(rows)
        # Summed in order, so that the sizes of the batches leave no trace in the rounding.
        self.total_weight[:] = np.append(self.total_weight, rows.weights).cumsum()[-1]

    def drop(self, arrivals: Ints) -> int:
        """Returns how many of those rows it had."""
        rows = self.rows
        if len(arrivals):
            self.hold(rows.take(np.flatnonzero(~np.isin(rows.arrivals, arrivals))))
        return len(rows) - len(self)

    def hold(self, rows: Rows, places: int = 0) -> None:
        """Replace the rows with a copy of these."""
        arrays = []
        for array in vars(rows).values():
            arrays.append(np.empty((max(places, len(rows)), *array.shape[1:]), array.dtype))
            arrays[-1][: len(rows)] = array
        self.places, self.size[:] = Rows(*arrays), len(rows)


def _thinned(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """Hard rows and those of rare classes are the likeliest to stay."""
    newest = int(NEWEST * size)
    old = rows.take(slice(len(rows) - newest))
    priorities = old.weights / old.weights.max() * hardness_of(old.misses)
    kept, chances = draw_with_floor(priorities, old.y, size - newest, rng)
    thinned = rows.take(np.append(kept, np.arange(len(old), len(rows))))
    thinned.weights[: len(kept)] /= chances
    return thinned
