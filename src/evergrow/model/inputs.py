"""Arrays, sparse matrices and dicts as a matrix of numbers with names and categories."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.errors import InputError, LimitError
from evergrow.model.cells import (
    NUMBERS,
    CellTypeError,
    factorise,
    is_missing,
    object_array,
    plain,
    shown,
)
from evergrow.model.columns.times import DATE, OBJECTS, TIME, Times, as_seconds
from evergrow.model.limits import MAX_COLUMNS

Names = tuple[str, ...]
Categories = dict[int, Sequence[Any]]
Table = tuple[Floats, Names | None, Categories, dict[int, Times]]

PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64})
TEXT = frozenset({str})
WRITTEN = (str, *OBJECTS)  # cells that only the model's column can make a number of


def read_matrix(X: Any) -> Table:
    """Anything with rows and columns but a frame. A sparse matrix stays sparse."""
    if hasattr(X, "tocsr"):
        check_shape(X)
        return X.tocsr().astype(np.float64, copy=False), None, {}, {}
    return _read_array(X)


def read_row(row: Mapping[Any, Any]) -> Table:
    """One dict of column name to cell."""
    try:
        cells = list(row.values())
    except AttributeError, TypeError:
        raise InputError(f"a row must be a dict of name to value, not {shown(row)}") from None
    names = read_names(row)
    categories: Categories = {}
    if not PLAIN_NUMBERS.issuperset(map(type, cells)):
        for j, cell in enumerate(cells):
            if type(cell) in PLAIN_NUMBERS:
                continue
            if is_missing(cell := plain(cell)):
                cells[j] = math.nan
            elif isinstance(cell, WRITTEN):
                categories[j], cells[j] = [cell], 0.0
            elif not isinstance(cell, NUMBERS):
                raise _wrong_type(names[j], type(cell).__name__)
    return _as_floats([cells]), names, categories, {}


def read_dicts(rows: Sequence[Mapping[Any, Any]]) -> Table:
    """Several dicts, where an absent key is a missing cell."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        raise InputError("X mixes dicts with other kinds of row")
    keys = list(rows[0])
    if all(list(row) == keys for row in rows):  # as is usual, and then no key need be looked up
        cells = list(chain.from_iterable(row.values() for row in rows))
    else:
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        cells = list(chain.from_iterable(map(row.get, keys) for row in rows))
    names, shape = read_names(keys), (len(rows), len(keys))
    if PLAIN_NUMBERS.issuperset(map(type, cells)):
        return _as_floats(cells).reshape(shape), names, {}, {}
    return _read_columns(object_array(cells).reshape(shape).T, names, len(rows))


def read_names(keys: Collection[Any]) -> Names:
    """Column names as text. `keys` has no repeats, but two keys may be spelled alike."""
    names = tuple(keys)
    if TEXT.issuperset(map(type, names)):
        return names
    return unique_names(tuple(map(str, names)))


def read_labels(y: Any) -> NDArray[Any]:
    """Labels as a flat array that keeps their types."""
    if hasattr(y, "to_list") and not isinstance(y, np.ndarray):
        # NumPy would turn whole numbers into floats to make room for a missing one.
        labels = np.asarray(y)
        if labels.dtype.kind == "f" and np.isnan(labels).any():
            labels = object_array(y.to_list())
    elif isinstance(y, list | tuple | set | frozenset) and not _numpy_keeps_types(y):
        labels = object_array(y)
    else:
        labels = as_array(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(
            f"y should be a 1d array with one label a row; its shape is {labels.shape}"
        )
    if labels.dtype.kind == "c":
        raise InputError("Complex data not supported: y holds complex numbers")
    return labels.astype("datetime64[us]") if labels.dtype == "datetime64[ns]" else labels


def _numpy_keeps_types(y: Collection[Any]) -> bool:
    kinds = set(map(type, y))
    if len(kinds) != 1 or isinstance(y, set | frozenset):
        return False
    (kind,) = kinds
    if kind is int:
        return bool(max(y) < 2**63)
    return kind in (str, float, bool, list, np.ndarray) or issubclass(kind, np.generic)


def as_array(data: Any, what: str) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    try:
        return np.asarray(data)
    except ValueError:
        raise InputError(f"the rows of {what} have different lengths") from None


def _as_floats(cells: Any) -> Floats:
    try:
        return np.array(cells, np.float64)
    except OverflowError:
        raise LimitError("X holds a whole number too large to compute with") from None


def check_shape(X: Any) -> None:
    if len(X.shape) != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {X.shape}. Reshape your data: "
            "X.reshape(1, -1) for one row, X.reshape(-1, 1) for one column"
        )
    if X.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if X.shape[1] > MAX_COLUMNS:
        raise LimitError(f"X has {X.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    if getattr(getattr(X, "dtype", None), "kind", None) == "c":
        raise InputError("Complex data not supported: X holds complex numbers")


def _read_array(X: Any) -> Table:
    array = as_array(X, "X")
    if array.dtype.names and array.ndim == 1:
        names = array.dtype.names
        return _read_columns((array[name] for name in names), names, len(array))
    check_shape(array)
    if array.dtype.kind in "biuf":
        return as_matrix(array), None, {}, {}
    if isinstance(X, list | tuple):
        array = np.array(X, object)  # numbers stay numbers beside text
    names = tuple(f"x{j}" for j in range(array.shape[1]))
    values, _, categories, times = _read_columns(array.T, names, len(array))
    return values, None, categories, times


def as_matrix(numbers: NDArray[Any]) -> Floats:
    # Numba would compile every kernel a second time for a read-only matrix.
    return np.require(numbers, np.float64, ("C", "A", "W"))


def empty_table(n_rows: int, names: Names) -> Table:
    """To be filled and read a column at a time, so each column lies together."""
    return np.empty((n_rows, len(names)), order="F"), names, {}, {}


def _read_columns(columns: Iterable[NDArray[Any]], names: Names, n_rows: int) -> Table:
    table = empty_table(n_rows, names)
    for j, column in enumerate(columns):
        read_column(column, names[j], j, table)
    return table


def read_column(column: NDArray[Any], name: str, j: int, table: Table) -> None:
    """Fill in a column as numbers, as seconds or, if it has any text, as indices of its values."""
    values, _, categories, times = table
    kind = column.dtype.kind
    if column.ndim != 1 or kind in "cV":
        raise _wrong_type(name, str(column.dtype) if column.ndim == 1 else "list")
    if kind in "mM":
        values[:, j] = as_seconds(column)
        times[j] = Times(DATE if kind == "M" else TIME)
    elif kind in "biuf":
        values[:, j] = column
    elif PLAIN_NUMBERS.issuperset(map(type, column)):
        values[:, j] = _as_floats(column)
    else:
        column = np.strings.decode(column, errors="replace") if kind == "S" else column
        indices, distinct = as_indices(column, name)
        for value in distinct:
            if not isinstance(value, (*WRITTEN, *NUMBERS)):
                raise _wrong_type(name, type(value).__name__)
        if any(isinstance(value, WRITTEN) for value in distinct):
            values[:, j], categories[j] = indices, distinct
        else:
            values[:, j] = look_up(_as_floats(distinct), indices)


def as_indices(column: NDArray[Any], name: str) -> tuple[Floats, list[Any]]:
    """Each cell's place among the distinct values, which are in order of first appearance."""
    try:
        distinct, codes = factorise(column)
    except TypeError:
        raise _wrong_type(name, "list or dict") from None
    return np.where(codes < 0, np.nan, codes), distinct


def look_up(table: Sequence[float] | Floats, indices: Floats) -> Floats:
    """The table's entry for each index; a missing index stays missing."""
    return np.concatenate((table, (np.nan,))).take(as_codes(indices))


def as_codes(indices: Floats) -> NDArray[np.int64]:
    """A text column's indices as integers, with -1 for a missing cell."""
    return np.fmax(indices, -1).astype(np.int64)


def unique_names(names: Names) -> Names:
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f"more than one column is called {shown(repeated)}")
    return names


def _wrong_type(name: str, kind: str) -> CellTypeError:
    return CellTypeError(
        f"column {shown(name)} holds a {kind}, but each cell of the argument must be a string or "
        "a number, date or time; convert the column or leave it out"
    )
