"""What every file format offers to a table."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, LimitError
from evergrow.model.columns.numbers import BadCellError, NumberParser, guess_decimal
from evergrow.tables.options import MAX_COLUMNS, ReadOptions
from evergrow.tables.source import Source
from evergrow.tables.wording import quote

Cells = NDArray[Any]  # strings, shape (rows, columns)

BAD_ROWS = "bad rows"


@dataclass(slots=True)
class Block:
    """The chosen columns of some rows, and the line on which each row starts."""

    numbers: Floats
    texts: Cells
    lines: Ints

    def take(self, rows: Any) -> "Block":
        return Block(self.numbers[rows], self.texts[rows], self.lines[rows])


def sample_size(width: int) -> int:
    """How many of the first rows decide what the columns hold."""
    return min(max(100_000 // max(width, 1), 10), 1000)


def positional_name(position: int) -> str:
    return f"column{position + 1}"


class Reader(ABC):
    """One file. Subclasses call `set_names` and set `sample` when they are made."""

    unit = "line"
    label_column: str | None = None  # where the format itself says which is the target
    weight_column: str | None = None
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
        self.declared_text: set[int] = set()
        self.declared_na: set[int] = set()  # where NA is a value like any other
        self.date_orders: dict[int, str] = {}
        self.familiar: Container[str] = ()  # a model's labels and categories
        self.sample: Sequence[Sequence[str]] = []
        self.parse = NumberParser(options.decimal or ".", options.missing, plain_points=True)
        self.column_parsers: dict[int, NumberParser] = {}
        self.remarks: list[str] = []
        self.skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, list[int]] = {}
        self.gaps: list[tuple[str, int]] = []  # what and where, until a row of data follows
        self.findings: dict[str, str] = {}  # remarks that a pass may put better, by subject

    @abstractmethod
    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]: ...

    def blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        """One pass over the file, with the columns at these positions as numbers and as text."""
        self.skipped.clear()
        self._first_skipped.clear()
        self.gaps.clear()
        for block in self._blocks(numbers, texts):
            block = self._finite(block, numbers)
            if len(block.lines):
                yield block
        for what, line in self.gaps:
            self.skip(what, line)

    @property
    def sample_is_whole(self) -> bool:
        return len(self.sample) < sample_size(len(self.names))

    @property
    def notes(self) -> list[str]:
        notes = [*self.remarks, *islice(self.findings.values(), 10)]
        for what, count in self.skipped.items():
            lines = ", ".join(map(str, self._first_skipped[what]))
            more = f" and {count - 5:,} more" if count > 5 else ""
            notes.append(f"skipped {what}: {self.unit}{'s' * (count > 1)} {lines}{more}")
        return notes

    def where(self, line: int, position: int | None = None) -> str:
        column = "" if position is None else f", column {quote(self.names[position])}"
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
                name = given = positional_name(position)
            while name in names:
                repeats[given] += 1
                name = f"{given}.{repeats[given]}"
            if name != given and len(self.remarks) < 10:
                self.remarks.append(f"a further column {quote(given)} is called {quote(name)}")
            names[name] = None
        self.names = list(names)

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise LimitError(
                f"{self.source.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}"
            )

    def allow_mixed_decimals(self) -> None:
        """Where columns disagree on the decimal mark, let each have its own."""
        mark = self.parse.decimal
        if mark is None or self.options.decimal is not None:
            return
        other = "." if mark == "," else ","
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
        self.skip(BAD_ROWS, line)

    def parse_block(self, cells: Cells, numbers: list[int], texts: Cells, lines: Ints) -> Block:
        """The block whose number columns, at positions `numbers`, have the text `cells`."""
        values = np.empty(cells.shape)
        good = np.ones(len(cells), dtype=bool)
        parsers = [self.column_parsers.get(position, self.parse).read for position in numbers]
        for index, row in enumerate(cells.tolist()):
            parsed: list[float] = []
            try:
                parsed.extend(map(call, parsers, row))
                values[index] = parsed
            except BadCellError as error:
                problem = error.problem(row[len(parsed)])
                self.bad_row(int(lines[index]), problem, numbers[len(parsed)])
                good[index] = False
        return Block(values, texts, lines).take(good)

    def _finite(self, block: Block, numbers: list[int]) -> Block:
        if self.parse.missing_values:
            block.numbers[np.isin(block.numbers, self.parse.missing_values)] = np.nan
        infinite = np.isinf(block.numbers)
        if not infinite.any():
            return block
        bad = infinite.any(axis=1)
        for row in np.flatnonzero(bad):
            problem = "the value is infinite; correct it, or pass --missing=inf, --missing=-inf"
            self.bad_row(int(block.lines[row]), problem, numbers[infinite[row].argmax()])
        return block.take(~bad)
