"""Parsers for a whole chunk of regular delimited text. Each gives None for text it cannot take.

NumPy starts at once and copes with any width. DuckDB takes a tenth of a second to start, but is
faster on long numbers and runs beside other threads, so it has the first try at large files.
"""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.tables.options import WHITESPACE
from evergrow.tables.reader import Cells

Parsed = tuple[Floats, Cells] | None

_DUCKDB_COLUMNS = 500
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
    _duckdb: tuple[Any, str] | None = None  # a database and a folder

    @contextmanager
    def using_duckdb(self) -> Iterator[None]:
        from evergrow.tables.duck import connect

        with TemporaryDirectory(prefix="evergrow-") as folder, connect("cannot read") as database:
            self._duckdb = database, folder
            yield

    @property
    def suits_duckdb(self) -> bool:
        return (
            self.width <= _DUCKDB_COLUMNS
            and self.delimiter != WHITESPACE
            and self.decimal not in (None, self.delimiter)
            and set(self.numbers).isdisjoint(self.texts)
        )

    def parse(self, text: str) -> Parsed:
        # Neither takes a quote after a space as the csv module does.
        padded = rf"(?m)(^|{re.escape(self.delimiter)}) +{self.quote}"
        possible = self.quote in text and " " in text and f" {self.quote}" in text
        if possible and self.delimiter != WHITESPACE and re.search(padded, text):
            return None
        return self._with_duckdb(text) or self._with_numpy(text)

    def _with_duckdb(self, text: str) -> Parsed:
        if self._duckdb is None or any(c in text and re.search(odd, text) for c, odd in _LENIENT):
            return None
        import duckdb

        from evergrow.tables.duck import fetch

        database, folder = self._duckdb
        path = Path(folder, str(get_ident()))
        columns = {f"c{i}": "VARCHAR" for i in range(self.width)}
        columns |= {f"c{i}": "DOUBLE" for i in self.numbers}
        numbers, texts = [f"c{i}" for i in self.numbers], [f"c{i}" for i in self.texts]
        parameters: dict[str, Any] = {
            "path": glob.escape(str(path)),
            "delimiter": self.delimiter,
            "quote": self.quote,
            "decimal": self.decimal,
            "columns": columns,
        }
        try:
            path.write_bytes(text.encode())
            with database.cursor() as cursor:
                ask = partial(fetch, cursor, texts=texts, rows=_DUCKDB_CSV)
                values, cells = ask(numbers, parameters=parameters | {"missing": ["", "?", "NA"]})
                if (cells == "").any() and ("?" in text or "NA" in text):
                    # Text must stay as it was written: NA may be a label.
                    parameters["columns"] = dict.fromkeys(columns, "VARCHAR")
                    _, cells = ask([], parameters=parameters | {"missing": [""]})
                return values, cells
        except (duckdb.Error, OSError):
            return None
        finally:
            path.unlink(missing_ok=True)

    def _with_numpy(self, text: str) -> Parsed:
        has_gaps = self._has_gaps
        plain = self._plain_numbers(text, has_gaps)
        at_once = plain is text and set(self.numbers).isdisjoint(self.texts)
        kinds = np.full(self.width, "U1")  # a column that is not wanted
        kinds[self.texts if at_once else []] = "O"
        kinds[self.numbers] = "f8"
        try:
            found = self._load(plain, kinds.tolist())
            if at_once or not self.texts:
                cells = found["O"]
            else:
                cells = self._loadtxt(text, dtype=object, usecols=self.texts, ndmin=2)
        except ValueError:
            self._has_gaps = True
            return None if has_gaps else self._with_numpy(text)
        return found["f8"], cells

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

    def _load(self, text: str, kinds: list[str]) -> dict[str, NDArray[Any]]:
        """The columns of each kind, side by side. One field a run keeps wide files cheap."""
        runs = [(kind, len(list(run))) for kind, run in groupby(kinds)]
        fields = [(f"run{i}", kind, (length,)) for i, (kind, length) in enumerate(runs)]
        rows = self._loadtxt(text, dtype=np.dtype(fields, align=True), ndmin=1)
        return {
            wanted: np.hstack(
                [np.empty((len(rows), 0), wanted)]
                + [rows[name] for name, kind, _ in fields if kind == wanted]
            )
            for wanted in ("f8", "O")
        }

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
