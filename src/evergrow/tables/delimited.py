"""CSV, TSV and whitespace-separated text.

A bulk parser takes each chunk of lines that is regular. Any other chunk goes through the csv
module row by row, which gives the same values and can name the line of whatever is wrong.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model.columns.numbers import NumberParser, as_number, guess_decimal
from evergrow.tables.bulk import BulkParser
from evergrow.tables.grid import SUMMARY, GridReader, Numbered
from evergrow.tables.head import usual_width
from evergrow.tables.options import MAX_LINE, WHITESPACE, ReadOptions
from evergrow.tables.reader import Block
from evergrow.tables.source import Source

# Among equals the rarer character wins: a comma may be a decimal mark, a space part of a name.
_DELIMITERS = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 1.0, WHITESPACE: 0.9}
_CHUNK = 1 << 22  # characters, for DuckDB; NumPy is quicker on a quarter of that
_LARGE_FILE = 20_000_000  # bytes


def _split(lines: Iterable[str], delimiter: str, quote: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, quotechar=quote, skipinitialspace=True)


def _guess_quote(lines: list[str]) -> str:
    text = "\n".join(line[:2000] for line in lines)
    quoted = re.findall(r"(?:^|[,;\t| ])'[^'\n]*'(?=[,;\t| ]|$)", text, re.MULTILINE)
    return "'" if '"' not in text and quoted and len(quoted) * 2 == text.count("'") else '"'


def _guess_delimiter(lines: list[str], quote: str) -> str:
    """The delimiter that gives rows of one width, and among those the most numbers."""

    def score(delimiter: str) -> float:
        rows = list(_split(lines, delimiter, quote))
        width = usual_width(rows)
        regular = [row for row in rows if len(row) == width]
        if width < 2 or len(regular) < min(2, len(rows)):
            return 0.0
        cells = [cell.strip() for row in regular[-20:] for cell in row[:50]]
        numeric = [cell for cell in cells if as_number(cell) is not None]
        numbers = len("".join(numeric)) / max(len("".join(cells)), 1)
        titles = next(i for i, row in enumerate(rows) if len(row) == width)
        share = len(regular) / (len(rows) - 0.8 * titles)
        return _DELIMITERS[delimiter] * share * (1 + numbers)

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


class DelimitedReader(GridReader):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        lines = self._first_lines()
        self._quote = quote = _guess_quote(lines)
        # Under a lone name, 0,5 is one number and not two cells.
        lone = lines and lines[0].strip(' "').casefold() == (options.header_has or "").casefold()
        self._delimiter = options.delimiter or (";" if lone else _guess_delimiter(lines, quote))
        self._doubled_delimiters = self._delimiter == "\t"
        self._read_head()
        numeric = [name for name in self.names[:50] if as_number(name) is not None]
        header = (line for line in lines if all(name in line for name in numeric))
        self._number_names = next(header, "") if numeric else ""
        decimal = options.decimal or guess_decimal(chain.from_iterable(self.sample))
        self.parse = NumberParser(decimal, options.missing, plain_points=self._delimiter != ";")
        if self._delimiter != ",":
            self.allow_mixed_decimals()

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        size = 0
        for line in filter(str.strip, self.source.lines(self.options.skip_rows)):
            self.check_width(max(map(line.count, "\t;|,")))
            lines.append(line)
            size += len(line)
            if len(lines) == 100 or (size > 200_000 and len(lines) > 3):
                break
        return lines

    def _raw_rows(self) -> Iterator[Numbered]:
        return self._records(self.source.lines(self.options.skip_rows), self.options.skip_rows + 1)

    def _records(self, lines: Iterable[str], first: int) -> Iterator[Numbered]:
        reader = _split(lines, self._delimiter, self._quote)
        line = first
        try:
            for row in reader:
                following = first + reader.line_num
                if following > line + 1 and self._swallowed_rows(row):
                    raise csv.Error
                yield line, row
                line = following
        except csv.Error:
            raise InputError(
                f"{self.where(line)}: a quote opens here and runs over the next rows; "
                "close it or remove it"
            ) from None

    def _swallowed_rows(self, row: list[str]) -> bool:
        """Whether a cell of several lines holds what look like whole rows."""
        least = max(len(self.names) - 1, 1)
        inner = [line for cell in row for line in cell.rstrip("\n").split("\n")[1:]]
        like_rows = sum(line.count(self._delimiter) == least for line in inner)
        return bool(self.names) and like_rows * 2 > len(inner) and (least > 2 or like_rows > 2)

    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        decimal = "." if self.parse.plain_points else self.parse.decimal
        parser = BulkParser(self._delimiter, self._quote, decimal, len(self.names), numbers, texts)
        large = self.source.path.stat().st_size > _LARGE_FILE
        with_duckdb = large and parser.suits_duckdb and not self.hurried
        size = max(_CHUNK if with_duckdb else _CHUNK // 4, 200 * len(self.names))
        first = self._first_line
        chunks = self._whole_rows(self.source.chunks(min(size, MAX_LINE // 2), first - 1))
        attempts = parser.parse_ahead(chunks) if with_duckdb else map(parser.parse, chunks)
        for (text, parsed), (following, _) in pairwise(chain(attempts, [("", None)])):
            last = not following.strip()
            lines = first + np.arange(_count(text, "\n"))
            whole = parsed and len(parsed[0]) == len(lines) and not self.gaps
            if parsed and whole and (self.hurried or self._is_tidy(text, parsed[0], last)):
                yield Block(*parsed, lines)
            else:
                rows = self._tidy(self._records(text[:-1].split("\n"), first), last)
                yield from self._gather(rows, numbers, texts)
            first += len(lines)

    def _whole_rows(self, chunks: Iterator[str]) -> Iterator[str]:
        for text in chunks:
            while (
                self._ends_in_quotes(text) and len(text) < MAX_LINE and (more := next(chunks, ""))
            ):
                text += more
            yield text

    def _ends_in_quotes(self, text: str) -> bool:
        if self._quote not in text or _count(text, self._quote) % 2 == 0:
            return False
        # It may be an inch mark. A line with an even number of quotes opens and closes no cell.
        odd = [line for line in text.split("\n") if line.count(self._quote) % 2]
        return list(_split([*odd, "end"], self._delimiter, self._quote))[-1:] != [["end"]]

    def _is_tidy(self, text: str, values: Floats, last: bool) -> bool:
        """False if a bulk parser may have taken an empty row, a title or totals for data."""
        end = text[text.rfind("\n", 0, -1) + 1 :]
        if end.count(self._quote) % 2 or (last and SUMMARY.search(end.lower())):
            return False
        suspects = np.flatnonzero(np.isnan(values[:, :1]).all(axis=1))
        suspects = suspects[np.isnan(values[suspects]).all(axis=1)]
        # Where names are numbers, a repeated header parses like any row.
        if self._number_names and self._number_names in text:
            return False
        lines = text.split("\n") if len(suspects) else []
        return not any(
            not (filled := list(filter(str.strip, row)))
            or self._is_header_again(row)
            or self._is_remark(row, filled)
            for _, row in self._records([lines[i] for i in suspects], 0)
        )


def _count(text: str, character: str) -> int:
    """Several times faster than `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(character)))
