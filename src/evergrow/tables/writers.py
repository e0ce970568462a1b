"""Columns to a file or standard output, a batch at a time. Users' text never runs as a formula."""

import csv
import gzip
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from os import fspath
from pathlib import Path
from typing import IO, Any

import numpy as np

from evergrow.errors import InputError
from evergrow.model.atomic import atomic_path
from evergrow.model.cells import plain
from evergrow.model.readers import ANYONE, Readers
from evergrow.tables.binary_writers import Columns, Sink, open_parquet, open_xlsx
from evergrow.tables.source import Location

_UNWRITABLE = (".xls", ".ods", ".arff", ".zip")

# A sign alone, a number or a signed word such as -ve can call nothing and reach no other cell.
_HARMLESS = re.compile(r"[-+=@]+|[-+](\d*[.,]?\d+\.?([eE][-+]?\d+)?%?|[^\W\d]+)")
_SUSPECT = re.compile(r"[-+=@\x00-\x1f\x7f-\x9f]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class Writer:
    """Made by `open_writer`."""

    _sink: Sink

    def write(self, columns: Mapping[str, Any]) -> None:
        """Add rows: a list or array for each column, with the same names at every call."""
        self._sink({name: _plain(column) for name, column in columns.items()})


@contextmanager
def open_writer(path: Location | None, readers: Readers = ANYONE) -> Iterator[Writer]:
    """Write CSV to standard output (None or `-`), or a file in the format of its suffix.

    The file appears only once it is whole.
    """
    if path is None or fspath(path) == "-":
        yield Writer(_delimited(sys.stdout, ",", on_terminal=sys.stdout.isatty()))
        return
    suffix = Path(fspath(path).lower().removesuffix(".gz")).suffix
    if suffix in _UNWRITABLE:
        raise InputError(f"cannot write {suffix} files; use one of {', '.join(_OPENERS)}")
    opener = _OPENERS.get(suffix, _OPENERS[".csv"])
    with atomic_path(path, readers) as draft, opener(draft) as sink:
        yield Writer(sink)


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it.

    >>> [as_text(cell) for cell in ("=1+1", "-2+A1", "-1", "+", "a=b")]
    ["'=1+1", "'-2+A1", '-1', '+', 'a=b']
    """
    # Spreadsheets in other locales begin a new cell after a semicolon or a tab.
    return re.sub(r"[^;\t]+", lambda part: _disarmed(part[0]), re.sub(r"\r\n?", "\n", cell))


def _disarmed(text: str) -> str:
    bare = text.strip()
    return f"'{text}" if bare.startswith(tuple("=+-@")) and not _HARMLESS.fullmatch(bare) else text


def _plain(column: Any) -> list[Any]:
    """Python values, with None for NaN."""
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and not np.isnan(column).any():
        return cells
    if set(map(type, cells)) <= {str, int, bool}:
        return cells
    return [None if cell != cell else cell for cell in map(plain, cells)]


def _delimited(stream: IO[str], delimiter: str, on_terminal: bool = False) -> Sink:
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    started = False

    def guard(cells: list[Any]) -> list[Any]:
        texts = [cell for cell in set(cells) if isinstance(cell, str)]
        safe = {text: as_text(text) for text in filter(_SUSPECT.search, texts)}
        if on_terminal:
            safe = {c: _CONTROL.sub(lambda m: repr(m[0])[1:-1], text) for c, text in safe.items()}
        return [safe.get(cell, cell) for cell in cells] if safe else cells

    def write(columns: Columns) -> None:
        nonlocal started
        if not started:
            writer.writerow(guard(list(columns)))
            started = True
        writer.writerows(zip(*map(guard, columns.values()), strict=True))

    return write


def _open_text(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", encoding="utf-8", newline="", compresslevel=6)
    return path.open("w", encoding="utf-8", newline="")


@contextmanager
def _open_delimited(path: Path, delimiter: str) -> Iterator[Sink]:
    with _open_text(path) as stream:
        yield _delimited(stream, delimiter)


@contextmanager
def _open_json(path: Path, as_array: bool) -> Iterator[Sink]:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    separators = chain([""], repeat(",\n" if as_array else "\n"))
    with _open_text(path) as stream:
        stream.write("[" if as_array else "")
        yield lambda columns: stream.writelines(
            next(separators) + encode(dict(zip(columns, row, strict=True)))
            for row in zip(*columns.values(), strict=True)
        )
        stream.write("]\n" if as_array else next(separators))


_OPENERS: dict[str, Callable[[Path], AbstractContextManager[Sink]]] = {
    ".csv": partial(_open_delimited, delimiter=","),
    ".tsv": partial(_open_delimited, delimiter="\t"),
    ".jsonl": partial(_open_json, as_array=False),
    ".ndjson": partial(_open_json, as_array=False),
    ".json": partial(_open_json, as_array=True),
    ".parquet": open_parquet,
    ".xlsx": open_xlsx,
}
