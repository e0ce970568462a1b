"""Parsers for a whole chunk of regular delimited text. Each gives None for text it cannot take.

NumPy starts at once and copes with any width. DuckDB takes a tenth of a second to start, but is
faster on long numbers and runs beside other threads, so it has the first try at large files.
"""

import glob
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.tables.duck import connect, fetch
from evergrow.tables.options import WHITESPACE
from evergrow.tables.reader import Cells

Parsed = tuple[Floats, Cells] | None

_DUCKDB_COLUMNS = 500
_MOST_THREADS = 4
# DuckDB alone takes 1_0, +-1 and nan(1) for numbers. One character is far quicker to look for.
_LENIENT = [("_", r"_(?<=\d_)\d"), ("+", r"\+-"), ("(", r"(?i)\((?<=nan\()")]
_DUCKDB_CSV = """read_csv($path, auto_detect = false, header = false, skip = 0, comment = '',
    delim = $delimiter, quote = $quote, escape = $quote, decimal_separator = $decimal,
    new_line = '\\n', nullstr = $missing, strict_mode = true, hive_partitioning = false,
    parallel = false, buffer_size = 8000000, columns = $columns)"""


@dataclass(slots=True)
class BulkParser:
    """Parses the columns at the positions `numbers` and `texts`."""

    delimiter: str
    quote: str
    decimal: str | None  # None while a point may yet separate thousands
    width: int
    numbers: list[int]
    texts: list[int]
    _has_gaps: bool = False

    @property
    def suits_duckdb(self) -> bool:
        return (
            self.width <= _DUCKDB_COLUMNS
            and self.delimiter != WHITESPACE
            and self.decimal not in (None, self.delimiter)
            and set(self.numbers).isdisjoint(self.texts)
        )

    def parse_ahead(self, chunks: Iterable[str]) -> Iterator[tuple[str, Parsed]]:
        """As `parse`, with DuckDB on threads that stay a few chunks ahead."""
        workers = min(os.cpu_count() or 1, _MOST_THREADS)
        pending: deque[Future[tuple[str, Parsed]]] = deque()
        with (
            TemporaryDirectory(prefix="evergrow-") as folder,
            connect("cannot read") as database,
            ThreadPoolExecutor(workers) as pool,
        ):
            for text in chunks:
                pending.append(pool.submit(self.parse, text, (database, folder)))
                if len(pending) > workers:
                    yield pending.popleft().result()
            yield from map(Future.result, pending)

    def parse(self, text: str, duck: tuple[Any, str] | None = None) -> tuple[str, Parsed]:
        # Neither takes a quote after a space as the csv module does.
        padded = rf"(?m)(^|{re.escape(self.delimiter)}) +{self.quote}"
        possible = self.delimiter != WHITESPACE and self.quote in text and " " in text
        if text.isspace() or (possible and f" {self.quote}" in text and re.search(padded, text)):
            return text, None
        return text, (duck and self._with_duckdb(text, *duck)) or self._with_numpy(text)

    def _with_duckdb(self, text: str, database: Any, folder: str) -> Parsed:
        if any(character in text and re.search(odd, text) for character, odd in _LENIENT):
            return None
        import duckdb

        path = Path(folder, str(get_ident()))
        columns = {f"c{i}": "VARCHAR" for i in range(self.width)}
        numbers, texts = [f"c{i}" for i in self.numbers], [f"c{i}" for i in self.texts]
        dialect = {"delimiter": self.delimiter, "quote": self.quote, "decimal": self.decimal}
        as_text = {"path": glob.escape(str(path)), "columns": columns, "missing": [""], **dialect}
        typed = {"columns": columns | dict.fromkeys(numbers, "DOUBLE"), "missing": ["", "?", "NA"]}
        try:
            path.write_bytes(text.encode())
            with database.cursor() as cursor:
                values, cells = fetch(cursor, numbers, texts, _DUCKDB_CSV, as_text | typed)
                if (cells == "").any() and ("?" in text or "NA" in text):
                    # Text must stay as it was written: NA may be a label.
                    _, cells = fetch(cursor, [], texts, _DUCKDB_CSV, as_text)
                return values, cells
        except duckdb.Error, OSError:
            return None

    def _with_numpy(self, text: str) -> Parsed:
        has_gaps = self._has_gaps
        plain = self._plain_numbers(text, has_gaps)
        at_once = plain is text and set(self.numbers).isdisjoint(self.texts)
        kinds = np.full(self.width, "U1")  # a column that is not wanted
        kinds[self.texts if at_once else []] = "O"
        kinds[self.numbers] = "f8"
        try:
            values, cells = self._load(plain, kinds.tolist())
            if self.texts and not at_once:
                cells = self._loadtxt(text, dtype=object, usecols=self.texts, ndmin=2)
        except ValueError:
            self._has_gaps = True
            return None if has_gaps else self._with_numpy(text)
        return values, cells

    def _plain_numbers(self, text: str, has_gaps: bool) -> str:
        """The text with decimal commas and the usual missing cells respelled for NumPy."""
        if self.decimal != ".":
            text = text.replace(".", "!")  # may separate thousands: leave that to the slow path
        if self.decimal == "," != self.delimiter:
            text = text.replace(",", ".")
        if has_gaps:
            if self.delimiter != WHITESPACE and self.delimiter.isascii():
                text = _mark_empty_cells(text[:-1], self.delimiter)
            text = text.replace("?", "nan")
            if "N" in text:
                text = text.replace("NA", "nan")
        return text

    def _load(self, text: str, kinds: list[str]) -> Iterator[NDArray[Any]]:
        """The numbers and then the text, side by side. One field a run keeps wide files cheap."""
        runs = [(kind, len(list(run))) for kind, run in groupby(kinds)]
        fields = [(f"run{i}", kind, (length,)) for i, (kind, length) in enumerate(runs)]
        rows = self._loadtxt(text, dtype=np.dtype(fields, align=True), ndmin=1)
        for wanted in ("f8", "O"):
            parts = [rows[name] for name, kind, _ in fields if kind == wanted]
            yield np.hstack([np.empty((len(rows), 0), wanted), *parts])

    def _loadtxt(self, text: str, **shape: Any) -> NDArray[Any]:
        delimiter = None if self.delimiter == WHITESPACE else self.delimiter
        lines = text.split("\n")
        return np.loadtxt(lines, delimiter=delimiter, quotechar=self.quote, comments=None, **shape)


def _mark_empty_cells(text: str, delimiter: str) -> str:
    """Several times faster than a regular expression or `str.replace`.

    >>> _mark_empty_cells(",1,,,2,", ",")
    '?,1,?,?,2,?'
    """
    data = np.frombuffer(f"\n{text}\n".encode(), np.uint8)
    edges = (data == ord(delimiter)) | (data == ord("\n"))
    empty = np.flatnonzero(edges[:-1] & edges[1:]) + 1
    return np.insert(data, empty, ord("?"))[1:-1].tobytes().decode()
