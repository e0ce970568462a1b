"""Data frames as a matrix of numbers with names and categories."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.cells import Declared, first_rows, object_array
from evergrow.model.inputs import (
    Table,
    as_indices,
    as_matrix,
    check_shape,
    empty_table,
    read_column,
    read_names,
    unique_names,
)

MANY_NUMBERS = 32  # columns, which pandas hands over faster together than one by one
MANY_ROWS = 1_000  # from which a library finds a column's categories faster than Python does
REPEATS = 4  # rows for each category, below which it does not


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def read_frame(native: Any) -> Table:
    """A table in memory, of any library that Narwhals knows."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(native):
        return _read_pandas(native)
    if type(native).__name__ == "RecordBatch" and (arrow := sys.modules.get("pyarrow")):
        native = arrow.table(native)  # Narwhals takes only Arrow's tables
    try:
        frame = nw.from_native(native, eager_only=True)
    except TypeError:
        raise InputError(
            f"X is a {type(native).__name__}, not a table in memory; collect its rows first"
        ) from None
    names = read_names(frame.columns)
    check_shape(frame)
    simple = [kind.is_float() or kind.is_integer() for kind in frame.schema.dtypes()]
    if all(simple):
        return as_matrix(frame.to_numpy()), names, {}, {}
    table = empty_table(len(frame), names)
    if numbers := np.flatnonzero(simple).tolist():
        table[0][:, numbers] = frame[:, numbers].to_numpy()
    for j in np.flatnonzero(np.logical_not(simple)).tolist():
        _read_series(frame.get_column(frame.columns[j]), names[j], j, table)
    return table


def _read_pandas(frame: Any) -> Table:
    """Wrapping the usual columns in Narwhals would take longer than predicting."""
    import narwhals as nw

    names, kinds = unique_names(tuple(map(str, frame.columns.tolist()))), frame.dtypes.tolist()
    check_shape(frame)
    simple = [isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds]
    if all(simple):
        return as_matrix(frame.to_numpy(np.float64)), names, {}, {}
    table, unread = empty_table(len(frame), names), list(range(len(names)))
    if sum(simple) >= MANY_NUMBERS:
        numbers, unread = np.flatnonzero(simple), [j for j in unread if not simple[j]]
        table[0][:, numbers] = frame.take(numbers, axis=1).to_numpy(np.float64)
        frame = frame.take(unread, axis=1)
    for j, (_, column) in zip(unread, frame.items(), strict=True):
        if isinstance(kind := kinds[j], np.dtype):
            read_column(np.asarray(column.values), names[j], j, table)
        elif kind.name == "category":
            cells = column.array
            if len(kind.categories) > max(len(cells), MANY_ROWS):
                cells = cells.remove_unused_categories()
            _declare(*_from_codes(cells.codes, cells.categories.tolist(), names[j]), j, table)
        elif kind.type is str and kind.storage == "pyarrow":
            codes, texts = column.array.factorize()
            _keep_text(*_from_codes(codes, texts.to_numpy(object), names[j]), j, table)
        else:
            column = column.dt.start_time if kind.name.startswith("period") else column
            _read_series(nw.from_native(column, series_only=True), names[j], j, table)
    return table


def _read_series(column: Any, name: str, j: int, table: Table) -> None:
    import narwhals as nw

    kind = column.dtype
    if kind.is_numeric() or kind == nw.Boolean:
        table[0][:, j] = column.cast(nw.Float64).to_numpy()
    elif kind in (nw.Categorical, nw.Enum):
        _declare(*_categories_of(column, name), j, table)
    elif kind == nw.String:
        _keep_text(*_categories_of(column, name), j, table)
    else:
        read_column(column.to_numpy(), name, j, table)


def _categories_of(column: Any, name: str) -> tuple[Floats, list[Any]]:
    import narwhals as nw

    if len(column) >= MANY_ROWS and _can_look_up(column):
        distinct = column.unique()
        few = len(distinct) * REPEATS <= len(column)
        values = [value for value in distinct.to_list() if value is not None] if few else []
        if set(map(type, values)) == {str}:
            places = list(range(len(values)))
            codes = column.replace_strict(values, places, default=-1, return_dtype=nw.Int64)
            return _from_codes(codes.to_numpy(), values, name)
    return as_indices(object_array(column.to_list()), name)


def _can_look_up(column: Any) -> bool:
    """Arrow cannot in its string views, and pandas' own text ends at a zero byte."""
    if column.implementation.is_pyarrow():
        return "view" not in str(column.to_native().type)
    return bool(column.implementation.is_polars())


def _from_codes(codes: Ints, values: Sequence[Any], name: str) -> tuple[Floats, list[Any]]:
    """What `as_indices` gives for the cells that the codes stand for, where -1 is missing."""
    codes = codes.astype(np.int64, copy=False)
    present, indices = first_rows(codes, len(values))[0], np.full(len(values) + 1, np.nan)
    indices[present], distinct = as_indices(object_array(values)[present], name)
    return indices.take(codes), distinct


def _declare(indices: Floats, distinct: list[Any], j: int, table: Table) -> None:
    # Other values, such as the intervals of pandas.cut, can be saved only as text.
    values = Declared(v if isinstance(v, int | float) else str(v) for v in distinct)
    _keep_text(indices, values, j, table)


def _keep_text(indices: Floats, distinct: list[Any], j: int, table: Table) -> None:
    values, _, categories, _ = table
    values[:, j] = indices
    if distinct:
        categories[j] = distinct
