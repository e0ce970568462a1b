"""Parquet, through DuckDB."""

import base64
import glob
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

import nanoarrow
import numpy as np
from numpy.typing import NDArray

from evergrow.model.columns.kinds import is_code
from evergrow.model.columns.times import kind_of
from evergrow.tables.duck import connect, fetch
from evergrow.tables.options import ReadOptions
from evergrow.tables.reader import Block, Reader
from evergrow.tables.source import Source

_BLOCK_CELLS = 2_000_000
_LEAST_ROWS = 128  # in a block
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN")
_FILE = "read_parquet($path, hive_partitioning = false)"
_COLUMNS = "SELECT name, duckdb_type, num_children FROM parquet_schema($path)"
_LENGTH = f"SELECT count(*) FROM {_FILE}"
_ARROW_SCHEMA = "SELECT value FROM parquet_kv_metadata($path) WHERE key = 'ARROW:schema'"
_DURATIONS = {"tDs": "* 1000000", "tDm": "* 1000", "tDu": "", "tDn": "// 1000"}  # by Arrow type
# pandas counts periods from 1970. Years, quarters and weeks begin after the month or day they name.
_PERIOD = re.compile(r'"freq": "\d*(?P<unit>[YQMWDhs]|min)(-(?P<end>\w+))?"')
_PERIODS = {"Y": (12, "month"), "Q": (3, "month"), "M": (1, "month"), "W": (7, "day")}
_PERIODS |= {"D": (1, "day"), "h": (1, "hour"), "min": (1, "minute"), "s": (1, "second")}
_ENDS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC SUN MON TUE WED THU FRI SAT"
_FIRST_PERIOD = dict(zip(_ENDS.split(), (*range(-11, 1), *range(-10, -3)), strict=True))
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetReader(Reader):
    """Columns go by position, so no text from the file reaches a query."""

    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._path = {"path": glob.escape(str(source.plain_path().absolute()))}
        self._failure = f"cannot read {source.name} as Parquet"
        with connect(self._failure) as database:
            columns = database.execute(_COLUMNS, self._path).fetchall()[1:]
            self.check_width(len(columns))
            if any(children or not kind for _, kind, children in columns):  # slow on wide files
                columns = database.execute(f"DESCRIBE FROM {_FILE}", self._path).fetchall()
            names, types = [c[0] for c in columns], [c[1] for c in columns]
            notes = database.execute(_ARROW_SCHEMA, self._path).fetchall()
            self._texts = dict(_counted_times(notes[0][0]) if notes and "BIGINT" in types else ())
            for i in (i for i, kind in enumerate(types) if kind == "BOOLEAN"):  # as in most CSV
                self._texts[i] = f"CASE #{i + 1} WHEN true THEN 'True' WHEN false THEN 'False' END"
            folders = takewhile(lambda f: "=" in f.name, source.path.absolute().parents)
            pairs = [map(unquote, folder.name.split("=", 1)) for folder in folders][::-1]
            partitions = {key: v.replace(_NO_PARTITION, "") for key, v in pairs if key not in names}
            for i, value in enumerate(partitions.values(), len(names)):
                self._texts[i] = f"decode(from_hex('{value.encode(errors='replace').hex()}'))"
                self.declared_text |= set() if kind_of(value) else {i}
            self.set_names([*names, *partitions])
            self.n_added = len(partitions)
            types += ["VARCHAR"] * len(partitions)
            self._length = database.execute(_LENGTH, self._path).fetchall()[0][0]
            self._take_sample(database, np.isin(types, ["FLOAT", "DOUBLE"]))
        for i, kind in enumerate(types):
            if not _NUMERIC.fullmatch(kind):
                self.column_parsers[i] = self.parse
            if kind == "VARCHAR" and any(is_code(row[i]) for row in self.sample):
                self.declared_text.add(i)

    def _take_sample(self, database: Any, floats: NDArray[np.bool_]) -> None:
        numbers, others = np.flatnonzero(floats).tolist(), np.flatnonzero(~floats).tolist()
        values, cells, _ = self._fetch(database, numbers, others, 0, self.sample_size)
        first = np.empty((len(values), len(floats)), dtype=object)
        first[:, floats] = np.where(np.isnan(values), "", values.astype(str))
        first[:, ~floats] = cells
        self.sample = [[cell.strip() for cell in row] for row in first.tolist()]

    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        step = max(_BLOCK_CELLS // max(len(numbers) + 8 * len(texts), 16), _LEAST_ROWS)
        with connect(self._failure) as database:
            for start in range(0, self._length, step):
                self.source.progress = min((start + step) / self._length, 1)
                yield self._fetch(database, numbers, texts, start, step)

    def _fetch(
        self, database: Any, numbers: list[int], texts: list[int], start: int, count: int
    ) -> Block:
        as_text = [self._texts.get(i, f"#{i + 1}") for i in texts]
        rows = f"{_FILE} LIMIT {count} OFFSET {start}"
        values, cells = fetch(database, [f"#{i + 1}" for i in numbers], as_text, rows, self._path)
        return Block(values, cells, np.arange(len(values)) + start + 1)


def _counted_times(note: bytes) -> Iterator[tuple[int, str]]:
    """SQL for durations and periods. Parquet has their counts, and Arrow's note their unit."""
    schema = nanoarrow.ArrayStream.from_readable(base64.b64decode(note)).schema
    for i, field in enumerate(nanoarrow.c_schema(schema).children):
        if field.format in _DURATIONS:
            yield i, f"INTERVAL (#{i + 1} {_DURATIONS[field.format]}) microsecond"
        elif period := _PERIOD.search(str(field.metadata and list(field.metadata.values()))):
            length, unit = _PERIODS[period["unit"]]
            ticks = f"#{i + 1} * {length} + {_FIRST_PERIOD.get(period['end'], 0)}"
            yield i, f"TIMESTAMP '1970-01-01' + INTERVAL ({ticks}) {unit}"
