"""Parquet, through DuckDB."""

import base64
import glob
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

import duckdb
import numpy as np

from evergrow.model.columns.kinds import is_code
from evergrow.model.columns.times import kind_of
from evergrow.tables.duck import connect, fetch
from evergrow.tables.options import ReadOptions
from evergrow.tables.reader import Block, Cells, Reader, sample_size
from evergrow.tables.source import Source

_BLOCK_CELLS = 2_000_000
_LEAST_ROWS = 128  # in a block
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN")
_FILE = "read_parquet($path, hive_partitioning = false)"
_COLUMNS = "SELECT name, duckdb_type, num_children FROM parquet_schema($path)"
_ARROW_SCHEMA = "SELECT value FROM parquet_kv_metadata($path) WHERE key = 'ARROW:schema'"
_MICROSECONDS = {"tDs": "* 1000000", "tDm": "* 1000", "tDu": "", "tDn": "// 1000"}  # by Arrow type
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetReader(Reader):
    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._path = {"path": glob.escape(str(source.plain_path().absolute()))}
        self._kept: tuple[tuple[list[int], list[int]], list[Block]] | None = None
        self._failure = f"cannot read {source.name} as Parquet"
        with connect(self._failure) as database:
            columns = self._ask(database, _COLUMNS)[1:]
            self.check_width(len(columns))
            if any(children or not kind for _, kind, children in columns):
                columns = self._ask(database, f"DESCRIBE FROM {_FILE}")  # slow on wide files
            names, self._types = [c[0] for c in columns], [c[1] for c in columns]
            self._durations = self._find_durations(database) if "BIGINT" in self._types else {}
            folders = takewhile(lambda f: "=" in f.name, source.path.absolute().parents)
            pairs = [map(unquote, folder.name.split("=", 1)) for folder in folders][::-1]
            partitions = {key: value for key, value in pairs if key not in names}
            self._constants = dict(enumerate(partitions.values(), len(names)))
            self._types += ["VARCHAR"] * len(partitions)
            self.set_names([*names, *partitions])
            self.n_added = len(partitions)
            self._length = self._ask(database, f"SELECT count(*) FROM {_FILE}")[0][0]
            self._take_sample(database)
        self.declared_text = {i for i, value in self._constants.items() if not kind_of(value)}
        texts = (i for i, kind in enumerate(self._types) if kind == "VARCHAR")
        self.declared_text |= {i for i in texts if any(is_code(row[i]) for row in self.sample)}

    def _find_durations(self, database: duckdb.DuckDBPyConnection) -> dict[int, str]:
        """Parquet has only their counts. The unit is in a note that Arrow's writers leave."""
        import nanoarrow

        for (note,) in self._ask(database, _ARROW_SCHEMA):
            schema = nanoarrow.ArrayStream.from_readable(base64.b64decode(note)).schema
            kinds = enumerate(field.format for field in nanoarrow.c_schema(schema).children)
            return {i: _MICROSECONDS[kind] for i, kind in kinds if kind in _MICROSECONDS}
        return {}

    def _take_sample(self, database: duckdb.DuckDBPyConnection) -> None:
        floats = np.isin(self._types, ["FLOAT", "DOUBLE"])
        numbers, others = np.flatnonzero(floats).tolist(), np.flatnonzero(~floats).tolist()
        values, cells = self._fetch(database, numbers, others, 0, sample_size(len(floats)))
        first = np.empty((len(values), len(floats)), dtype=object)
        first[:, floats] = np.where(np.isnan(values), "", values.astype(str))
        first[:, ~floats] = cells
        self.sample = [[cell.strip() for cell in row] for row in first.tolist()]

    def _ask(self, database: duckdb.DuckDBPyConnection, query: str) -> list[Any]:
        return database.execute(query, self._path).fetchall()

    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        if self._length > _LEAST_ROWS or self.options.skip_bad_rows:
            return self._read(numbers, texts)
        # Training makes several passes, and each query of a wide file takes seconds to plan.
        if self._kept is None or self._kept[0] != (numbers, texts):
            self._kept = (numbers, texts), list(self._read(numbers, texts))
        return (block.take(np.arange(len(block.lines))) for block in self._kept[1])

    def _read(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        typed = np.array([bool(_NUMERIC.fullmatch(self._types[i])) for i in numbers], dtype=bool)
        stored = [i for i, is_typed in zip(numbers, typed, strict=True) if is_typed]
        written = [i for i, is_typed in zip(numbers, typed, strict=True) if not is_typed]
        step = max(_BLOCK_CELLS // max(len(stored) + 8 * len(written + texts), 16), _LEAST_ROWS)
        with connect(self._failure) as database:
            for start in range(0, self._length, step):
                values, cells = self._fetch(database, stored, written + texts, start, step)
                lines = np.arange(len(values)) + start + 1
                self.source.progress = (start + len(values)) / self._length
                if not written:
                    yield Block(values, cells, lines)
                    continue
                split = len(written)
                block = self.parse_block(cells[:, :split], written, cells[:, split:], lines)
                merged = np.empty((len(block.lines), len(numbers)))
                merged[:, typed] = values[block.lines - start - 1]
                merged[:, ~typed] = block.numbers
                yield Block(merged, block.texts, block.lines)

    def _fetch(
        self, database: Any, numbers: list[int], texts: list[int], start: int, count: int
    ) -> tuple[Any, Cells]:
        # Columns go by position, so no text from the file reaches the query.
        rows = f"{_FILE} LIMIT {count} OFFSET {start}"
        as_numbers, as_text = [f"#{i + 1}" for i in numbers], list(map(self._as_text, texts))
        values, cells = fetch(database, as_numbers, as_text, rows, self._path)
        for place, position in enumerate(texts):
            if (constant := self._constants.get(position, _NO_PARTITION)) != _NO_PARTITION:
                cells[:, place] = constant
        return values, cells

    def _as_text(self, position: int) -> str:
        if position in self._constants:
            return "NULL"
        if position in self._durations:
            return f"to_microseconds(#{position + 1} {self._durations[position]})"
        if self._types[position] == "BOOLEAN":  # spelled as in Python, and so in most CSV files
            return f"CASE #{position + 1} WHEN true THEN 'True' WHEN false THEN 'False' END"
        return f"#{position + 1}"
