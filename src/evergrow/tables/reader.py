"""What every file format offers to a table."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, LimitError
from evergrow.model.cells import shown
from evergrow.model.columns.numbers import BadCellError, NumberParser, guess_decimal
from evergrow.tables.options import MAX_COLUMNS, ReadOptions
from evergrow.tables.source import Source

Cells = NDArray[Any]  # strings, shape (rows, columns)

BAD_ROWS = "bad rows"
_MOST_REMARKS = 20


class Block(NamedTuple):
    """The chosen columns of some rows, and the line on which each row starts."""

    numbers: Floats
    texts: Cells
    lines: Ints


class Reader(ABC):
    """One file. Subclasses call `set_names` and set `sample` when they are made."""

    unit = "line"
    weight_column: str | None = None  # where the format itself has weights
    n_added = 0  # the last columns, which are not written in the file as columns
    absent_is_zero = False  # sparse formats leave out zeros, even whole columns of them
    header_is_guessed = False
    hurried = False  # whether a pass will end early, and a stray row would do it no harm
    keeps_gaps = False  # whether a row without data, between others, is one of missing cells

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        self.names: list[str] = []
        self.has_header = True
        self.unnamed: set[int] = set()
        self.declared_text: set[int] = set()  # where NA, too, is a category
        self.date_orders: dict[int, str] = {}
        self.familiar: Container[str] = ()  # a model's labels and categories
        self.sample: Sequence[Sequence[str]] = []
        self.parse = NumberParser(options.decimal or ".", options.missing, plain_points=True)
        # Columns whose numbers are given as text, to be read by these
        self.column_parsers: dict[int, NumberParser] = {}
        self.remarks: dict[str, str] = {}
        self.bad_lines: set[int] = set()  # of the block in hand
        self.skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, list[int]] = {}
        self.gaps: list[tuple[str, int]] = []  # what and where, until a row of data follows

    @abstractmethod
    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]: ...

    def blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        """One pass, with the columns at these rising positions as numbers and as text."""
        self.skipped, self._first_skipped, self.gaps, self.bad_lines = Counter(), {}, [], set()
        for block in self._blocks(numbers, texts):
            yield block
            self.bad_lines.clear()
        for what, line in self.gaps:
            self.skip(what, line)

    @property
    def sample_is_whole(self) -> bool:
        return len(self.sample) < self.sample_size

    @property
    def notes(self) -> list[str]:
        notes = list(islice(self.remarks.values(), _MOST_REMARKS))
        for what, count in self.skipped.items():
            lines = ", ".join(map(str, self._first_skipped[what]))
            more = f" and {count - 5:,} more" if count > 5 else ""
            notes.append(f"skipped {what}: {self.unit}{'s' * (count > 1)} {lines}{more}")
        return notes

    def remark(self, text: str, subject: str | None = None) -> None:
        """Only the first remark on a subject is kept."""
        self.remarks.setdefault(subject or text, text)

    def where(self, line: int, position: int | None = None) -> str:
        column = "" if position is None else f", column {shown(self.names[position])}"
        return f"{self.source.name}, {self.unit} {line}{column}"

    def set_names(self, header: Sequence[str]) -> None:
        """Name the columns, filling in blank names and numbering repeated ones."""
        self.check_width(len(header))
        names: dict[str, None] = {}
        repeats: Counter[str] = Counter()
        for position, cell in enumerate(header):
            name = given = " ".join(cell.split())
            if not name:
                self.unnamed.add(position)
                name = given = f"column{position + 1}"
            while name in names:
                repeats[given] += 1
                name = f"{given}.{repeats[given]}"
            if name != given and len(self.remarks) < _MOST_REMARKS // 2:
                self.remark(f"a further column {shown(given)} is called {shown(name)}")
            names[name] = None
        self.names = list(names)
        # How many of the first rows decide what the columns hold
        self.sample_size = min(max(100_000 // max(len(names), 1), 10), 1000)

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise LimitError(
                f"{self.source.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}"
            )

    def allow_mixed_decimals(self) -> None:
        """Where columns disagree on the decimal mark, let each have its own."""
        if self.parse.decimal is None or self.options.decimal is not None:
            return
        other = "." if self.parse.decimal == "," else ","
        columns = list(zip(*self.sample, strict=True))
        if any(other in "".join(cells) and guess_decimal(cells) == other for cells in columns):
            self.column_parsers = {
                position: NumberParser(guess_decimal(cells), self.options.missing, False)
                for position, cells in enumerate(columns)
            }

    def skip(self, what: str, line: int) -> None:
        self.skipped[what] += 1
        if self.skipped[what] <= 5:
            self._first_skipped.setdefault(what, []).append(line)

    def bad_row(self, line: int, problem: str, position: int | None = None) -> None:
        """Refuse the file, unless bad rows are to be skipped. `problem` ends with a way out."""
        if not self.options.skip_bad_rows:
            raise InputError(
                f"{self.where(line, position)}: {problem} or --skip-bad-rows"
            ) from None
        if line not in self.bad_lines:
            self.bad_lines.add(line)
            self.skip(BAD_ROWS, line)

    def parse_cells(
        self, read: Callable[[str], float], cells: Cells, positions: list[int], lines: Ints
    ) -> Floats:
        """The columns at these positions as numbers. A bad cell makes a bad row."""
        values: list[float] = []
        rest = map(read, cells.flat)
        while len(values) < cells.size:
            try:
                values.extend(rest)
            except BadCellError as error:
                row, column = divmod(len(values), len(positions))
                problem = error.problem(cells.flat[len(values)])
                self.bad_row(int(lines[row]), problem, positions[column])
                values.append(np.nan)
        return np.reshape(values, cells.shape)
