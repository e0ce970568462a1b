"""DuckDB, set up to be quiet and frugal. It is imported only once it is needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model.atomic import NO_ROOM
from evergrow.tables.reader import Cells

_QUERY_COLUMNS = 8000  # DuckDB takes tens of kilobytes for each column of a query
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # would grow to the size of the file
    "threads": 1,  # more would each hold a row group
}


@contextmanager
def connect(failure: str) -> Iterator[Any]:
    """A database that stays off the network and the terminal. Its errors begin with `failure`."""
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as database:
            database.execute(
                "SET enable_progress_bar = false; SET parquet_metadata_cache = true; "
                "SET disable_parquet_prefetching = true"  # holds whole row groups in memory
            )
            yield database
    except (duckdb.Error, RuntimeError) as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        cause = str(error).partition("\n")[0]
        if code := next((code for code in NO_ROOM if os.strerror(code) in cause), None):
            raise OSError(code, os.strerror(code)) from None
        raise InputError(f"{failure}: {cause!r}") from None


def fetch(
    database: Any,
    numbers: list[str],
    texts: list[str],
    rows: str,
    parameters: dict[str, Any],
) -> tuple[Floats, Cells]:
    """Evaluate SQL expressions over `rows`, as a matrix of numbers and one of text."""
    wanted = [*numbers, *(f"coalesce(({text})::VARCHAR, '')" for text in texts)]
    columns: list[Any] = []
    for first in range(0, len(wanted), _QUERY_COLUMNS):
        some = enumerate(wanted[first : first + _QUERY_COLUMNS])
        select = ", ".join(f"{column} AS c{i}" for i, column in some)
        result = database.execute(f"SELECT {select} FROM {rows}", parameters)
        columns += result.fetchnumpy().values()
    length = len(columns[0])
    # Casts and nulls are left to NumPy: in SQL they would double the time to plan a wide query.
    filled = [np.ma.filled(c.astype(float, copy=False), np.nan) for c in columns[: len(numbers)]]
    values = np.array(filled).reshape(len(numbers), length)
    cells = np.array(columns[len(numbers) :], dtype=object).reshape(len(texts), length)
    return np.ascontiguousarray(values.T), cells.T
