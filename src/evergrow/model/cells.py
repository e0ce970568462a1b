"""Single cells and labels: which are missing, and which are the same."""

import re
import reprlib
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Ints
from evergrow.errors import InputError

NUMBERS = (float, int, Real, Decimal, np.bool_)
WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlist = 5
# A value or a list of them for a message: quoted, on one line, and cut if long.
shown = _short.repr


class CellTypeError(InputError, TypeError):
    """A cell or label of a type that cannot be learned. scikit-learn expects a TypeError."""


class Declared(list[Any]):
    """The values of a column that the user made categorical, whatever they look like."""


def is_missing(value: Any) -> bool:
    """True for None, NaN, empty text, and pandas' NA and NaT."""
    if isinstance(value, str):
        return not value
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    if not isinstance(value, np.generic):
        return value
    item = value.item()
    if value.dtype.kind in "mM" and isinstance(item, int):  # Python has no nanoseconds
        return value.astype(f"{value.dtype.kind}8[us]").item()
    return item


def spelling(value: Any) -> str:
    """A value as a file has it, where 1, 1.0 and "1" are one and no other spellings merge."""
    if isinstance(value, str):
        return value[:-2] if value.endswith(".0") and WHOLE_NUMBER.fullmatch(value) else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def look(text: str) -> str:
    """Text without the differences that are hard to see: spaces, width and composed accents."""
    text = " ".join(text.split())
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(FULL_WIDTH))


def text_bytes(value: Any) -> int:
    """About the memory that a label or category takes, with its place in a look-up table."""
    text = str(value)
    return 128 + len(text) * (1 if text.isascii() else 4)


def factorise(cells: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order of first appearance, and each cell's index (-1 if missing)."""
    if cells.dtype.kind in "biu" and len(cells) > 256:
        low, high = int(cells.min()), int(cells.max())
        if high - low < len(cells) and high < 2**63:
            offsets = cells.astype(np.int64, copy=False) - low
            present, rows = first_rows(offsets, high - low + 1)
            table = np.empty(high - low + 1, np.int64)
            table[present] = np.arange(len(present))
            return cells[rows].tolist(), table[offsets]
    items = cells.tolist()
    index = dict.fromkeys(items, -1)
    distinct: list[Any] = []
    for item in index:
        if not is_missing(value := plain(item)):
            index[item] = len(distinct)
            distinct.append(value)
    return distinct, np.fromiter(map(index.__getitem__, items), np.int64, len(items))


def first_rows(codes: Ints, n_codes: int) -> tuple[Ints, Ints]:
    """The codes that occur, in order of first appearance, and the row where each does.

    A code of -1 is passed over.
    """
    first = np.full(n_codes + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    present = np.flatnonzero(first[:-1] < len(codes))
    present = present[np.argsort(first[present])]
    return present, first[present]


def object_array(values: Any) -> NDArray[Any]:
    """A flat array of the values as they are, even if they are tuples."""
    return np.fromiter(values, object, len(values))
