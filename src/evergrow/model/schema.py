"""A model's columns, and how a batch becomes the matrix that its learner reads."""

import math
import struct
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError, LimitError
from evergrow.model.batch import FLOAT, Batch
from evergrow.model.cells import shown
from evergrow.model.columns.categories import Categories, size_of
from evergrow.model.columns.cycles import N_CYCLES, cycles_of
from evergrow.model.columns.missing import NO_TEXT, is_marker
from evergrow.model.columns.numbers import BadCellError, read_number
from evergrow.model.columns.reading import as_categories, as_numbers, as_times, converted
from evergrow.model.columns.times import DATE, Times
from evergrow.model.inputs import PLAIN_NUMBERS, look_up
from evergrow.model.limits import MAX_CATEGORY_BYTES, MAX_COLUMNS, MAX_MAGNITUDE, within_range
from evergrow.model.matching import SAME, Match, match_names, match_position

NAME_BYTES = 128  # a string object and its places in a tuple and a dict
SPARE_SHARE = 0.25  # of the categories' budget, freed at once so that it seldom runs out


@dataclass(eq=False)
class Schema:
    """The user's columns. Learning makes a new schema; none changes in place.

    Columns that came without names are called x0, x1, ... and `named` is false. `categories` has
    an entry for the position of each text column, and `times` for each of dates or times. An
    `undecided` column has had no value yet, so it may still become any kind. `budget` is the bytes
    that all categories may take.

    The learner's matrix has these columns in their order, with dates and times as seconds. It also
    has the cycles of each date, from the place that `cycles` gives. `latest` is the last date
    learned.
    """

    names: tuple[str, ...] = ()
    named: bool = True
    categories: dict[int, Categories] = field(default_factory=dict)
    undecided: frozenset[int] = frozenset()
    budget: int = MAX_CATEGORY_BYTES
    times: dict[int, Times] = field(default_factory=dict)
    cycles: dict[int, int] = field(default_factory=dict)
    latest: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._positions = dict(zip(self.names, range(len(self.names)), strict=True))
        self.width = len(self.names) + N_CYCLES * len(self.cycles)  # of the learner's matrix
        self.category_bytes = sum(known.n_bytes for known in self.categories.values())
        self.n_bytes = (
            self.category_bytes + NAME_BYTES * len(self.names) + sum(map(len, self.names))
        )

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in sorted(self.categories))

    @property
    def time_columns(self) -> dict[str, Times]:
        return {self.names[j]: self.times[j] for j in sorted(self.times)}

    @property
    def undecided_columns(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in sorted(self.undecided))

    @property
    def spare(self) -> int:
        """The bytes to free when categories have run out of room."""
        return int(SPARE_SHARE * self.budget)

    @cached_property
    def slots(self) -> Ints:
        """Each column's place in the learner's matrix."""
        taken = [start + i for start in self.cycles.values() for i in range(N_CYCLES)]
        return np.delete(np.arange(self.width), taken)

    @cached_property
    def owners(self) -> Ints:
        """For each column of the learner's matrix, the column that it comes from."""
        owners = np.empty(self.width, np.int64)
        owners[self.slots] = np.arange(len(self.names))
        for j, start in self.cycles.items():
            owners[start : start + N_CYCLES] = j
        return owners

    @property
    def categorical(self) -> Bools:
        """A flag for each column of the learner's matrix."""
        flags = np.zeros(self.width, np.bool_)
        flags[self.slots[list(self.categories)]] = True
        return flags

    def match(self, batch: Batch, ignored: Container[str] = ()) -> Match:
        """Match by name where both sides have names, and otherwise by position."""
        if batch.names is None:
            return match_position(batch.values.shape[1], len(self.names))
        if batch.names == self.names:
            return SAME
        if self.named or batch.from_dict or set(batch.names).issuperset(self.names):
            return match_names(self._positions, batch, ignored)
        return match_position(len(batch.names), len(self.names))

    def with_columns(self, names: Sequence[str], named: bool) -> Schema:
        width = len(self.names) + len(names)
        if width > MAX_COLUMNS:
            raise LimitError(
                f"the model would have {width:,} columns; the limit is {MAX_COLUMNS:,}"
            )
        undecided = self.undecided.union(range(len(self.names), width))
        return replace(self, names=(*self.names, *names), named=named, undecided=undecided)

    def with_times(self, j: int, times: Times) -> Schema:
        cycles = {j: self.width} | self.cycles if times.kind == DATE else self.cycles
        return replace(self, times=self.times | {j: times}, cycles=cycles)

    def keeping(self, keep: Bools) -> Schema:
        moved = {old: new for new, old in enumerate(np.flatnonzero(keep).tolist())}
        before = np.cumsum(keep[self.owners]) - 1

        def kept[T](by_column: Mapping[int, T]) -> dict[int, T]:
            return {moved[j]: value for j, value in by_column.items() if j in moved}

        return replace(
            self,
            names=tuple(self.names[j] for j in moved),
            categories=kept(self.categories),
            undecided=frozenset(moved[j] for j in self.undecided if j in moved),
            times=kept(self.times),
            cycles=kept({j: before.item(start) for j, start in self.cycles.items()}),
            latest=kept(self.latest),
        )

    def having_learned(self, X: Floats) -> Schema:
        """With the latest dates among rows of the learner's matrix."""
        later = {}
        for j in self.cycles:
            slot = self.slots.item(j)
            date = X.item(slot) if len(X) == 1 else float(np.fmax.reduce(X[:, slot]))
            if date > self.latest.get(j, -math.inf):
                later[j] = date
        if not later:
            return self
        # Rows in time order each bring one, and `replace` and `copy` are slow.
        schema = object.__new__(Schema)
        vars(schema).update(vars(self), latest=self.latest | later)
        return schema

    def encode(self, batch: Batch, match: Match) -> Floats:
        """A dense batch as the learner's matrix. Clean numbers in the same order are not copied."""
        X = batch.values
        typed = self.categories or self.times or batch.categories or batch.times
        if match.source is not None:
            X = X.take(match.source, axis=1) if X.size else np.empty((len(X), len(self.names)))
            if match.absent:
                X[:, match.source < 0] = np.nan
        elif typed or not X.flags.carray:
            X = X.copy()
        if typed:
            self._recode(X, batch, match)
        if not within_range(X):
            row, j = np.argwhere(np.abs(X) > MAX_MAGNITUDE)[0]
            raise out_of_range(X[row, j], self.names[j])
        return self.expand(X) if self.cycles else X

    def encode_row(self, row: Any) -> Floats | None:
        """A dict that brings nothing new, without the cost of a batch.

        None for any other row, which `encode` then reads or refuses.
        """
        if type(row) is not dict or not row:
            return None
        try:
            if self._readers or not PLAIN_NUMBERS.issuperset(map(type, row.values())):
                row = self._as_numbers(row)
            if row is None or not _within_range(row.values()):
                return None
        except OverflowError, BadCellError:
            return None
        if tuple(row) != self.names:
            row = self._blank | row
            if len(row) > len(self.names):
                return None
        cells = list(row.values())
        for j, start in self._dates_in_order:
            cells[start:start] = cycles_of(row[self.names[j]])
        packed = bytearray(struct.pack(f"{self.width}d", *cells))  # faster than `np.array`
        return np.ndarray((1, self.width), FLOAT, packed)

    def expand(self, X: Floats) -> Floats:
        """The learner's matrix, from one with a number or code for each of the user's columns."""
        wide = X.take(self.owners, axis=1)
        for j, start in self.cycles.items():
            dates = X.item(j) if len(X) == 1 else X[:, j]  # one number is many times quicker
            wide[:, start : start + N_CYCLES] = np.transpose(cycles_of(dates))
        return wide

    def hold_dates(self, X: Floats) -> Floats:
        """Make each date past the latest count as the latest, in place. Its cycles stay its own."""
        for j, latest in self.latest.items():
            np.minimum(dates := X[:, self.slots[j]], latest, out=dates)
        return X

    def by_column(self, amounts: Floats) -> Floats:
        """Add up a last axis that runs over the learner's matrix, to one amount a column."""
        if not self.cycles:
            return amounts
        totals = amounts.take(self.slots, axis=-1)
        for j, start in self.cycles.items():
            totals[..., j] += amounts[..., start : start + N_CYCLES].sum(axis=-1)
        return totals

    def decode(self, X: Floats) -> list[dict[str, Any]]:
        """Rows with a number or code for each column, as dicts in the user's names and units."""
        return [
            {self.names[j]: self._decode_cell(j, cell) for j, cell in enumerate(row)}
            for row in X.tolist()
        ]

    def _decode_cell(self, j: int, cell: float) -> Any:
        if math.isnan(cell):
            return None
        if j in self.times:
            return self.times[j].show(cell)
        return self.categories[j][int(cell)] if j in self.categories else cell

    @cached_property
    def _blank(self) -> dict[str, float]:
        return dict.fromkeys(self.names, math.nan)

    @cached_property
    def _dates_in_order(self) -> list[tuple[int, int]]:
        return sorted(self.cycles.items(), key=itemgetter(1))

    @cached_property
    def _readers(self) -> list[tuple[str, Callable[[Any], float | None]]]:
        """For each column but those of numbers, what reads a familiar cell."""
        return [
            *((self.names[j], known.code_of) for j, known in self.categories.items()),
            *((self.names[j], times.read_settled) for j, times in self.times.items()),
            *((self.names[j], _unread) for j in self.undecided),
        ]

    def _as_numbers(self, row: dict[Any, Any]) -> dict[Any, Any] | None:
        """A copy with each cell's number or code, or None if a cell needs a closer look."""
        row = row.copy()
        for name, read in self._readers:
            if (cell := row.get(name)) is None or (type(cell) is float and cell != cell):
                continue
            if (number := read(cell)) is None:
                return None
            row[name] = number
        if not PLAIN_NUMBERS.issuperset(map(type, row.values())):
            for name, cell in row.items():
                if cell is None:
                    row[name] = math.nan
                elif type(cell) is str:
                    row[name] = read_number(cell)
                elif type(cell) not in PLAIN_NUMBERS:
                    return None
        return row

    def _recode(self, X: Floats, batch: Batch, match: Match) -> None:
        unread = {*batch.categories, *batch.times}
        for j, known in self.categories.items():
            if (at := match.position(j)) >= 0:
                values, indices = as_categories(batch, at, self.names[j], known)
                if len(values) < len(X):  # quicker than finding out which of them the rows have
                    X[:, j] = look_up([self._code(known, value) for value in values], indices)
                else:
                    X[:, j] = converted(values, indices, partial(self._code, known))
                unread.discard(at)
        for j, times in self.times.items():
            if (at := match.position(j)) >= 0:
                X[:, j] = as_times(batch, at, self.names[j], times)
                unread.discard(at)
        for j, name in enumerate(self.names if unread else ()):
            if (at := match.position(j)) in unread:
                X[:, j] = math.nan if j in self.undecided else as_numbers(batch, at, name)

    def _code(self, known: Categories, value: Any) -> float:
        """A value's code. A marker, or one that there is no room to learn, counts as missing."""
        if (code := known.code_of(value)) is not None or (code := known.find(value)) is not None:
            return code
        no_room = known.capped or size_of(value) > self.budget - self.category_bytes
        return math.nan if no_room or is_marker(value, NO_TEXT) else len(known)


def _within_range(cells: Collection[float]) -> bool:
    """The first test is the quicker, but NaN fails it."""
    return math.hypot(*cells) <= MAX_MAGNITUDE or max(0, *map(math.fabs, cells)) <= MAX_MAGNITUDE


def _unread(cell: Any) -> None:
    """A value in an undecided column is something new."""


def renamed(schema: Schema, mapping: Mapping[str, str]) -> Schema:
    names = tuple(str(mapping.get(name, name)) for name in schema.names)
    if len(set(names)) < len(names):
        raise InputError("renaming would give two columns the same name")
    return replace(schema, names=names, named=True)


def out_of_range(value: float, name: str) -> InputError:
    if math.isinf(value):
        return InputError(f"column {shown(name)} holds an infinite value; make it a missing cell")
    return LimitError(f"column {shown(name)} holds {value:g}; the limit is {MAX_MAGNITUDE:g}")
