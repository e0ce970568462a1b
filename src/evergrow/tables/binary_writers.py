"""Parquet and xlsx output. Both keep rows on disk, not in memory, until the file is closed."""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from evergrow.errors import LimitError
from evergrow.tables.duck import connect

Columns = dict[str, list[Any]]
Sink = Callable[[Columns], None]

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


@contextmanager
def open_parquet(path: Path) -> Iterator[Sink]:
    names: list[str] = []
    parts: list[str] = []

    def write(columns: Columns) -> None:
        names[:] = columns
        arrays = {f"c{i}": _typed(cells) for i, cells in enumerate(columns.values())}
        parts.append(str(Path(folder, f"{len(parts)}.parquet")))
        database.register("batch", arrays)
        database.execute("COPY batch TO $path (FORMAT parquet)", {"path": parts[-1]})

    with TemporaryDirectory() as folder, connect(f"cannot write {path.suffix} output") as database:
        yield write
        if not parts:
            write({"empty": []})
        mark = f"c{secrets.token_hex(12)}"
        select = ", ".join(f"c{i} AS {mark}{i:07}" for i in range(len(names)))
        # Joining by name widens a column whose type differs from batch to batch.
        database.execute(
            f"COPY (SELECT {select} FROM read_parquet($parts, union_by_name = true)) "
            "TO $path (FORMAT parquet, COMPRESSION snappy, USE_TMP_FILE false)",
            {"parts": parts, "path": str(path.absolute())},
        )
    _rename(path, mark, [name.encode(errors="replace") for name in names])


def _rename(path: Path, mark: str, names: list[bytes]) -> None:
    """DuckDB cannot write both `a` and `A`, so the names go into the file's footer afterwards."""
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)  # the footer's length and PAR1
        start = file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        stand_in = re.compile(rb".%s(\d{7})" % mark.encode(), re.DOTALL)
        footer = stand_in.sub(lambda found: _thrift(names[int(found[1])]), file.read()[:-8])
        file.seek(start)
        file.write(footer + len(footer).to_bytes(4, "little") + b"PAR1")
        file.truncate()


def _thrift(text: bytes) -> bytes:
    """After its length, at seven bits a byte."""
    *low, high = (len(text) >> shift & 127 for shift in range(0, (len(text) | 1).bit_length(), 7))
    return bytes([*(part | 128 for part in low), high]) + text


def _typed(cells: list[Any]) -> Any:
    kinds = set(map(type, cells))
    if kinds in ({int}, {bool}):
        return np.array(cells)
    if kinds and kinds <= {int, float, type(None)}:
        return np.array(cells, dtype=float)
    return np.array([cell if cell is None else str(cell) for cell in cells], dtype=object)


@contextmanager
def open_xlsx(path: Path) -> Iterator[Sink]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    line = 0

    def write(columns: Columns) -> None:
        nonlocal line
        header = [] if line else [tuple(columns)]
        rows = [*header, *zip(*columns.values(), strict=True)]
        if line + len(rows) > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
            raise LimitError(
                f"a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; "
                "write .csv or .parquet instead"
            )
        for row in rows:
            for position, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write(line, position, cell)
                elif len(cell) > _SHEET_CHARACTERS:
                    raise LimitError(f"a sheet's cell holds {_SHEET_CHARACTERS:,} characters")
                elif cell.startswith("<r>"):  # XlsxWriter would take it for markup
                    sheet.write_rich_string(line, position, cell[0], cell[1], cell[2:])
                else:  # never a formula or a link, whatever it starts with
                    sheet.write_string(line, position, cell)
            line += 1

    with TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder}
        book = Workbook(path, settings)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        try:
            yield write
        except BaseException:
            sheet.row_data_fh.close()
            raise
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
