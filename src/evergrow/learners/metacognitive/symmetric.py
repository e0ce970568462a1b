"""The growing symmetric matrix behind both methods: PBL's inverse and McNN's covariance."""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.symmetric import BAND, multiply, write_pending

DELAY = 32  # changes gathered before they are written; a multiple of 4


def whole_bands(size: int) -> int:
    return size + -size % BAND


def packed_length(size: int) -> int:
    return whole_bands(size) * (whole_bands(size) + BAND) // 2


def roomier(capacity: int) -> int:
    """The next capacity. An odd number of bands keeps rows from colliding in the cache."""
    return (capacity * 3 // 2 // BAND | 1) * BAND if capacity > BAND else 2 * capacity + BAND


def _place(row: Ints | int, column: Ints | int) -> Ints:
    band, offset = np.divmod(row, BAND)
    place: Ints = BAND * (band + 1) * (BAND * band + 2 * offset) // 2 + column
    return place


@dataclass(eq=False, kw_only=True)
class Symmetric:
    """See `kernels.symmetric`. Whatever lies beyond `size` or `n_pending` is zero."""

    size: int = 0
    n_pending: int = 0
    packed: Floats = field(default_factory=lambda: np.zeros(0))
    signs: Floats = field(default_factory=lambda: np.zeros(DELAY))
    pending: Floats = field(default_factory=lambda: np.zeros((DELAY, 0)))  # (DELAY, room)

    def times(self, a: Floats, b: Floats) -> Floats:
        """The matrix times each of two vectors, for the price of one."""
        work = np.zeros((4, whole_bands(self.size)))
        work[0, : self.size], work[1, : self.size] = a, b
        signs, backwards = self.signs[: self.n_pending], self.size % 2 == 1
        multiply(self.packed, self.pending, signs, work[:2], work[2:], backwards)
        return work[2:, : self.size]

    def add_outer(self, factor: float, vector: Floats) -> None:
        self.signs[self.n_pending] = factor
        self.pending[self.n_pending, : self.size] = vector
        self.n_pending += 1
        if self.n_pending == DELAY:
            write_pending(self.packed, self.pending, self.signs, whole_bands(self.size))
            self.n_pending, self.signs[:], self.pending[:] = 0, 0, 0

    def add_diagonal(self, value: float, start: int = 0) -> None:
        rows = np.arange(start, self.size)
        self.packed[_place(rows, rows)] += value / 2

    def extend(self, count: int) -> None:
        """Append rows and columns of zeros."""
        self.size += count
        room = self.pending.shape[1]
        if self.size > room:
            packed, pending = self.packed, self.pending
            wanted = max(whole_bands(self.size), min(roomier(room), whole_bands(room + 512)))
            self.packed, self.pending = np.zeros(packed_length(wanted)), np.zeros((DELAY, wanted))
            self.packed[: len(packed)], self.pending[:, :room] = packed, pending

    def column(self, k: int) -> Floats:
        changes = (self.signs * self.pending[:, k]) @ self.pending[:, : self.size]
        return self._packed_column(k) + changes

    def remove(self, k: int) -> None:
        """Drop row and column `k`. The last ones take their place."""
        last = self.size - 1
        moved = self._packed_column(last)
        moved[k] = moved[last]
        self._set_packed_column(k, moved)
        self._set_packed_column(last, np.zeros(self.size))
        self.pending[:, k] = self.pending[:, last]
        self.pending[:, last], self.size = 0, last

    def _places(self, k: int) -> tuple[Ints, Ints]:
        """Where L holds the start of row `k`, and the end of column `k`."""
        first = k - k % BAND
        row = _place(k, np.arange(min(first + BAND, self.size)))
        return row, _place(np.arange(first, self.size), k)

    def _packed_column(self, k: int) -> Floats:
        (row, column), values = self._places(k), np.zeros(self.size)
        values[: len(row)] = self.packed[row]
        values[-len(column) :] += self.packed[column]
        return values

    def _set_packed_column(self, k: int, values: Floats) -> None:
        (row, column), values = self._places(k), values.copy()
        values[self.size - len(column) : len(row)] /= 2
        self.packed[row], self.packed[column] = values[: len(row)], values[-len(column) :]
