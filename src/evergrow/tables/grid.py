"""Formats that are rows of text cells, with whatever people put above and between the rows."""

import re
import sys
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from evergrow.errors import InputError
from evergrow.model.columns.missing import NO_TEXT
from evergrow.model.columns.numbers import as_number
from evergrow.tables.head import COMMENT, Row, filled_width, find_head
from evergrow.tables.reader import Block, Reader

Numbered = tuple[int, Row]

_BLOCK_CELLS = 250_000
_HEAD_ROWS = 200
_LAST_ROWS = 100  # among which a word such as Total must be alone

SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median|std? ?dev|sd)\b:?")
_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}


class RowReader(Reader):
    """A format that yields its rows one by one, each as wide as the table."""

    @abstractmethod
    def _rows(self) -> Iterator[Numbered]: ...

    def _take_sample(self) -> None:
        first = islice(self._rows(), self.sample_size)
        self.sample = [[cell.strip() for cell in row] for _, row in first]

    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        return self._gather(self._rows(), numbers, texts)

    def _gather(
        self, rows: Iterator[Numbered], numbers: list[int], texts: list[int]
    ) -> Iterator[Block]:
        while some := list(islice(rows, max(_BLOCK_CELLS // len(self.names), 8))):
            lines = np.array([line for line, _ in some])
            cells = np.array([row for _, row in some], dtype=object)
            values = self.parse_cells(self.parse.read, cells[:, numbers], numbers, lines)
            yield Block(values, cells[:, texts], lines)


class GridReader(RowReader):
    """A delimited file or a sheet, where nothing but the cells says what is a header."""

    header_is_guessed = True
    _doubled_delimiters = False  # whether empty cells may be mere alignment

    @abstractmethod
    def _raw_rows(self) -> Iterator[Numbered]: ...

    def _read_head(self) -> None:
        top: list[Numbered] = []
        cells, options = 0, self.options
        for line, row in self._raw_rows():
            self.check_width(len(row))
            if line > options.skip_rows and any(row := [cell.strip() for cell in row]):
                top.append((line, row))
                cells += len(row)
                if len(top) == _HEAD_ROWS or (cells > 100_000 and len(top) > 10):
                    break
        if not top:
            raise InputError(f"{self.source.name} is empty")
        rows = [row for _, row in top]
        titles, self.has_header, names = find_head(rows, options.header, options.header_has)
        self.set_names(names)
        (start, first), body = top[titles], rows[titles + self.has_header :]
        if titles:
            self.remark(f"skipped the title above {self.unit} {start}")
        self._header = [cell.lower() for cell in first[: filled_width(first)] if self.has_header]
        if described := self.has_header and (_orange_rows(body) or _is_units_row(body)):
            line, body = top[titles + described][0], body[described:]
            self.remark(f"skipped the units or types under the header, to {self.unit} {line}")
        # A quoted name or unit may run over several lines, so the next row tells where it ends.
        above = top[titles + described][0] if self.has_header else start - 1
        self._first_line = next((at for at, _ in self._raw_rows() if at > above), sys.maxsize)
        self._least_width = min(max(map(filled_width, [names, *body])), len(self.names))
        starts = [row[0] for row in body]
        self._starts_with_number = sum(as_number(c) is not None for c in starts) * 2 > len(starts)
        self._take_sample()

    def _rows(self) -> Iterator[Numbered]:
        return self._tidy(self._raw_rows())

    def _tidy(self, rows: Iterable[Numbered], last: bool = True) -> Iterator[Numbered]:
        """The data rows, each as wide as the table, without the totals or means at the end."""
        held: deque[Numbered] = deque()
        most = min(_LAST_ROWS, self.sample_size)
        for numbered in self._even_rows(rows):
            held.append(numbered)
            if len(held) > most:
                yield held.popleft()
        n_data = len(held)
        while last and self.has_header and n_data and (word := _summary_word(held[n_data - 1][1])):
            rows_with = (
                sum(word in row for row in some) for some in (self.sample, dict(held).values())
            )
            if word in self.familiar or max(rows_with) > 1:  # a category
                break
            n_data -= 1
        yield from islice(held, n_data)
        for line, _ in islice(held, n_data, None):
            self.skip("totals", line)

    def _even_rows(self, rows: Iterable[Numbered]) -> Iterator[Numbered]:
        width, least = len(self.names), 0 if self.options.pad_rows else self._least_width
        for line, row in rows:
            if line < self._first_line:
                continue
            filled = list(filter(str.strip, row))
            if not filled or self._is_remark(row, filled):
                what = "titles or comments" if filled else "empty rows"
                if self.keeps_gaps and max(len(row), 1) >= self._least_width:
                    self.gaps.append((what, line))
                elif filled or len(row) > 1:
                    self.skip(what, line)
                continue
            if self.gaps:
                yield from [(at, [""] * width) for _, at in self.gaps]
                self.gaps.clear()
            if self._is_header_again(row):
                self.skip("a repeated header", line)
            elif len(row) > width and self._doubled_delimiters and len(filled) == width:
                yield line, filled
            elif len(row) >= least and not "".join(row[width:]).strip():
                yield line, row[:width] + [""] * (width - len(row))
            else:
                way_out = "--pad-rows" if len(row) < width else "--delimiter"
                problem = f"{len(row):,} cells where the table has {width:,} columns"
                self.bad_row(line, f"{problem}; correct it, or pass {way_out}")

    def _is_header_again(self, row: Row) -> bool:
        if not self._header or len(row) < len(self._header):
            return False
        cells = (cell.lstrip("\ufeff").strip().lower() for cell in row)
        return all(map(str.__eq__, cells, self._header, strict=False))

    def _is_remark(self, row: Row, filled: Row) -> bool:
        # A failed formula such as #DIV/0! is a bad cell, not a comment.
        if COMMENT.match(row[0]) and not row[0][1:2].isupper() and len(row) < self._least_width:
            return True
        return (
            filled == row[:1]
            and self._least_width > 2
            and (len(row) == 1 or self._starts_with_number)
            and as_number(row[0]) is None
        )


def _summary_word(row: Row) -> str | None:
    """The only word in a row of numbers, if it is one such as Total."""
    words = [cell for cell in map(str.strip, row) if cell and as_number(cell) is None]
    return words[0] if len(words) == 1 and SUMMARY.fullmatch(words[0].lower()) else None


def _orange_rows(body: list[Row]) -> int:
    """2 if the first rows give each column's type and role, as Orange writes them."""
    types, roles = (set(row) for row in (*body, [], [])[:2])
    return 2 * bool(types <= _ORANGE_TYPES and roles <= _ORANGE_ROLES and roles)


def _is_units_row(body: list[Row]) -> bool:
    """Whether the first row has only short words, two or more of them above numbers."""
    if len(body) < 3:
        return False
    first, second, *_ = body
    if any(len(cell) > 12 or cell.startswith("#") or as_number(cell) is not None for cell in first):
        return False
    words = [
        (i, cell) for i, cell in enumerate(first[: len(second)]) if cell.lower() not in NO_TEXT
    ]
    above_numbers = sum(as_number(second[i]) is not None for i, _ in words)
    return above_numbers > 1 and not any(
        row[i : i + 1] == [c] for row in body[1:] for i, c in words
    )
