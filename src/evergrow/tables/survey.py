"""A file's columns as its first rows show them, looking further where those say too little."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, groupby

import numpy as np

from evergrow.errors import InputError
from evergrow.model.cells import look, shown
from evergrow.model.columns.missing import MAYBE_LABEL
from evergrow.model.columns.stamps import read_many
from evergrow.model.columns.times import DATE, Times, UnknownOrderError, guess_order, needs_order
from evergrow.tables.columns import FEWEST, MANY, UNIQUE, Column
from evergrow.tables.reader import Reader
from evergrow.tables.wording import listing

_TARGET_NAMES = {"class", "classes", "label", "target"}
_ROWS_TO_REPEAT = 25_000  # among which 100,000 categories repeat enough to be told from ids
_ALL_DIFFER = 0.99  # below this share, ten times the rows may yet show categories
_RUNS_A_CLASS = 3  # at most, in a file that is sorted by class
_IN_ORDER = 0.8  # correlation between a date and its line
_DATES_A_BLOCK = 200


class Survey:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        cells = list(zip(*reader.sample, strict=True))
        # A sparse format has text only for its label.
        cells += [("0",) if reader.absent_is_zero else ()] * (len(reader.names) - len(cells))
        self.columns = [self._column(position, some) for position, some in enumerate(cells)]
        self.positions = {name: position for position, name in enumerate(reader.names)}
        # Blank columns at the edges come from a stray delimiter or a sheet's margin.
        self.used = [
            position
            for position in range(len(cells) - reader.n_added)
            if position not in reader.unnamed or any(cells[position])
        ] or [0]
        first, *others = (self.columns[position] for position in self.used[:50])
        first.comes_first = True
        if reader.has_header:
            first.unnamed_index = self.used[0] in reader.unnamed
        elif len(first.numbers):
            largest = max((abs(c.numbers).max() for c in others if len(c.numbers)), default=0)
            typical = sorted(first.numbers)[len(first.numbers) // 2]
            first.outsized = typical >= max(100_000, 1000 * largest)

    def is_margin(self, position: int) -> bool:
        return not self.used[0] <= position <= self.used[-1] and not self.columns[position].cells

    def find(self, wanted: str) -> int | None:
        """The position of the column with this name, in any letter case if that is unambiguous."""
        wanted = " ".join(wanted.split())
        if wanted in self.positions:
            return self.positions[wanted]
        alike = [i for name, i in self.positions.items() if name.casefold() == wanted.casefold()]
        return alike[0] if len(alike) == 1 else None

    def locate(self, wanted: str) -> int:
        """The column that a user means: a name, a position from 1, `first` or `last`."""
        position = self.find(wanted)
        if position is not None:
            return position
        if wanted.lower() in ("first", "last", "-1"):
            return self.used[0 if wanted.lower() == "first" else -1]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        source, names = self.reader.source.name, self.reader.names
        if not self.reader.has_header:
            raise InputError(
                f"{source} has no column {shown(wanted)} and seems to have no header: give a "
                f"position from 1 to {len(names)}, first or last, or pass --header"
            )
        close = get_close_matches(wanted, names[:5000], n=1)
        hint = f"did you mean {shown(close[0])}? " if close else ""
        raise InputError(
            f"{source} has no column {shown(wanted)}; {hint}its columns are {listing(names)}"
        )

    def locate_all(self, wanted: Iterable[str]) -> set[int]:
        """One entry may list several columns, with commas."""
        lists = ([entry] if self.find(entry) is not None else entry.split(",") for entry in wanted)
        return set(map(self.locate, chain.from_iterable(lists)))

    def fill_thin_columns(self, positions: Sequence[int]) -> None:
        """Read on until these columns have shown enough to tell numbers from text."""
        # A stray delimiter is not worth a pass over the file.
        wanted = [i for i in positions if not (self.reader.has_header and self.is_margin(i))]
        self._look_further(wanted, lambda c: len(c.cells) < MANY and not len(c.numbers))

    def count_repeats(self, positions: Sequence[int]) -> None:
        """Many categories or classes look like ids until more rows are read."""
        seen: dict[int, set[str]] = {position: set() for position in positions}
        counts = dict.fromkeys(positions, 0)
        self.reader.hurried = True
        for columns in self._read_on(positions):
            for position, cells in zip(positions, columns, strict=True):
                present = self._present(cells)
                seen[position].update(present)
                counts[position] += len(present)
                self.columns[position].variety = len(seen[position]) / max(counts[position], 1)
            unclear = any(UNIQUE < self.columns[i].variety < _ALL_DIFFER for i in positions)
            if max(counts.values()) >= _ROWS_TO_REPEAT * (10 if unclear else 1):
                break
        self.reader.hurried = False

    def has_na_category(self, position: int) -> bool:
        """NA is no gap in a column that leaves its gaps empty."""
        cells = {row[position].lower() for row in self.reader.sample if position < len(row)}
        return position in self.reader.declared_text or ("" in cells and bool(cells & MAYBE_LABEL))

    def times(self, position: int, saved: Times) -> Times:
        """With the order of day and month that is given, is saved or shows anywhere in the file."""
        reader, cells = self.reader, self.columns[position].cells
        order = reader.options.date_order or reader.date_orders.get(position, saved.order)
        if saved.kind != DATE or order or not any(map(needs_order, cells)):
            return Times(saved.kind, order if saved.kind == DATE else None)
        further = (guess_order(map(str.strip, more)) for (more,) in self._read_on([position]))
        times = Times(DATE, guess_order(cells) or next(filter(None, further), None))
        for cell in () if times.order else filter(needs_order, cells):
            try:
                times.read(cell)
            except UnknownOrderError as error:  # not a bad row, which could be skipped
                where = f"{reader.source.name}, column {shown(reader.names[position])}"
                raise InputError(f"{where}: {error.problem(cell)}") from None
        return times

    def gives_order_away(self, position: int, times: Times, target: int) -> bool:
        """Whether the file is sorted by class, and a date runs along with its rows."""
        first = [[row[i] for row in self.reader.sample] for i in (position, target)]
        unclear = _runs(first[1]) and not self.reader.sample_is_whole
        runs: list[str] = []
        dates: list[str] = []
        for cells, labels in self._read_on([position, target]) if unclear else [first]:
            if not (runs := _runs([*runs, *labels])):
                return False
            dates += cells[:: len(cells) // _DATES_A_BLOCK + 1]
        moments = read_many(times, dates)
        ranks = np.unique(moments[~np.isnan(moments)], return_inverse=True)[1]
        enough = len(runs) > 1 and len(ranks) >= FEWEST // 2 * len(runs) and ranks.any()
        return bool(enough and abs(np.corrcoef(np.arange(len(ranks)), ranks)[0, 1]) > _IN_ORDER)

    def _read_on(self, positions: Sequence[int]) -> Iterator[list[list[str]]]:
        """Some columns, a block at a time, of a file that is longer than its sample."""
        reader = self.reader
        if positions and not reader.sample_is_whole:
            order = np.searchsorted(rising := sorted(positions), positions)
            yield from (block.texts.T[order].tolist() for block in reader.blocks([], rising))

    def guess_target(self, excluded: set[int], regression: bool) -> int:
        reader = self.reader
        rest = [position for position in range(len(self.columns)) if position not in excluded]
        named = [i for i in rest if self.columns[i].name.lower() in _TARGET_NAMES]
        if len(named) == 1:
            return named[0]
        # In a sorted file, the first rows show a single class.
        self._look_further(rest, lambda column: column.distinct < 2)
        candidates = [i for i in rest if self.columns[i].may_be_target(regression)]
        if len(candidates) == 1:
            return candidates[0]
        names = [reader.names[position] for position in candidates]
        choice = f"the candidates are {listing(names, 20)}"
        if not candidates:
            wanted = "numbers to predict" if regression else "a few repeated labels"
            choice = f"no column has {wanted}; its columns are {listing(reader.names)}"
        raise InputError(
            f"name the target column of {reader.source.name} with --target (a name, a position, "
            f"first or last): {choice}"
        )

    def _look_further(self, positions: Sequence[int], unclear: Callable[[Column], bool]) -> None:
        if self.reader.absent_is_zero:
            return
        wanted = [position for position in positions if unclear(self.columns[position])]
        for columns in self._read_on(wanted):
            for position, cells in zip(wanted, columns, strict=True):
                old = self.columns[position]
                if unclear(old) and (news := set(self._present({*cells} - {*old.cells}))):
                    more = [cell.strip() for cell in cells if cell in news][:1000]
                    self.columns[position] = self._column(position, old.cells + more)
            if not any(unclear(self.columns[position]) for position in wanted):
                break

    def _column(self, position: int, cells: Sequence[str]) -> Column:
        column = Column(self.reader.names[position], cells, self.reader.parse.missing)
        column.declared_text = position in self.reader.declared_text
        return column

    def _present(self, cells: Iterable[str]) -> list[str]:
        missing = self.reader.parse.missing
        return [cell for cell in cells if cell.strip().lower() not in missing]


def by_name(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known column that each name means, in any letter case."""
    exact = {name: name for name in known}
    folded = {look(name).casefold(): name for name in exact}
    return {n: its for n in names if (its := exact.get(n) or folded.get(look(n).casefold()))}


def _runs(labels: list[str]) -> list[str]:
    """The label of each run of rows, or nothing if there are too many for a sorted file."""
    runs = [label for label, _ in groupby(filter(None, labels))]
    return runs if len(runs) <= _RUNS_A_CLASS * len(set(runs)) else []
