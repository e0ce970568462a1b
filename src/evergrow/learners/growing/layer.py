"""What both kinds of layer offer, and what it takes to grow one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from evergrow.arrays import Floats, Ints, Singles

MANY_CLASSES = 512  # past which a fit avoids having a score for each row and class


class Layer(Protocol):
    """Gives each row an output for each class. `gain` is one number, by which those are scaled."""

    gain: Floats

    @property
    def n_neurons(self) -> int: ...

    @property
    def places(self) -> int:
        """The neurons that it has room for."""

    @property
    def n_trees(self) -> int: ...

    @property
    def n_bytes(self) -> int: ...

    def arrays(self, slot: int) -> Any:
        """The layer as its kernels read it, sharing its arrays."""

    def with_class(self) -> Self:
        """With one more class, of which it has no opinion."""

    def shifted(self, amount: float) -> Self:
        """With this added to every output, before the gain."""

    def without_categories(self, column: int, codes: Ints) -> Self:
        """With these codes unknown to it."""

    def snapshot(self) -> Self:
        """A copy of all that steps change."""

    def effects(self, X: Floats, leads: Floats) -> Floats:
        """For each row after the first, what its cells add to `outputs @ leads`, before the gain.

        The amounts add up to the change from the first row. Both matrices are C-ordered float64.
        """

    def typical_cells(self) -> dict[int, float]:
        """By column, the median or a common category of the rows that it was made from."""

    def cells_read(self) -> set[tuple[int, int]]:
        """Each column and category code that it tells from an unknown one; numbers have code -1."""


class Grower(Protocol):
    """Grows a layer in stages of rising cost, each judged on the rows held back."""

    least_say: float  # the share of the gains that makes another stage worth its time

    @property
    def held(self) -> Singles:
        """Shape (outputs, held rows), each from a fit that did not see the row."""

    def grow(self) -> bool:
        """Take the next stage. False if there will be no other."""

    def finish(self, gain: float) -> Layer:
        """The layer, with its weights solved for every row."""


@dataclass(frozen=True)
class Effort:
    """How much work a fit may take."""

    rows: int  # drawn from the reserve
    held_rows: int
    thorough: bool
    worth: float  # what a row is worth to it, beside a thorough fit
    trees: int  # the most, for each fold that is held back
    spread: bool = False  # whether a regression's errors get a forest of their own
    # A table of fewer rows has so many folds held back in turn, and their fits are averaged.
    folds_under: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Room:
    neurons: int
    n_bytes: int

    def __mul__(self, share: float) -> Room:
        return Room(int(share * self.neurons), int(share * self.n_bytes))

    def less(self, layers: Sequence[Layer]) -> Room:
        neurons, n_bytes = sum(x.places for x in layers), sum(x.n_bytes for x in layers)
        return Room(self.neurons - neurons, self.n_bytes - n_bytes)

    def within(self, other: Room) -> Room:
        return Room(min(self.neurons, other.neurons), min(self.n_bytes, other.n_bytes))

    def at_least(self, other: Room) -> Room:
        return Room(max(self.neurons, other.neurons), max(self.n_bytes, other.n_bytes))

    @property
    def overdrawn(self) -> bool:
        return self.neurons < 0 or self.n_bytes < 0
