"""Many dates or times at once.

Timestamps all differ, but mostly in digits that only add seconds. Those digits are taken out, the
few texts that remain are read by `Times.read`, and the seconds are added again. An array of
bytes has a cell in each row.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evergrow.arrays import Bytes, Floats, Ints
from evergrow.model.columns.numbers import BadCellError
from evergrow.model.columns.times import HOUR, LONGEST, MICROSECONDS, MINUTE, Times

_ZERO = np.uint8(ord("0"))
_WORD = 8  # bytes that are compared at a time
_MIXERS = np.array([pow(0x9E3779B97F4A7C15, i + 1, 2**64) for i in range(LONGEST)], np.uint64)
_REMEMBERED = 2**15

# These match a cell's shape, in which each digit is 0.
_CLOCK = re.compile(
    rb"(?:[^:]*[ T])?(?P<h>00?):(?P<m>00)(?::(?P<s>00)(?:[.,](?P<part>0{1,6}))?)?(?!0)"
)
_UNIX_TIME = re.compile(rb"0{5}(?P<s>0{5})(?:\.|(?=(?:000)*\0))(?P<part>0{0,6})\0")


def read_many(times: Times, cells: Sequence[str]) -> Floats:
    """What `times.read` gives, or NaN for a cell that may be missing or bad.

    >>> read_many(Times("date", "dmy"), ["2/1/1970 0:01", "soon", "1970-01-01"]).tolist()
    [86460.0, nan, 0.0]
    """
    found = np.full(len(cells), np.nan)
    text = "\0".join(cells).encode(errors="replace") + bytes(LONGEST + _WORD)
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data == 0)[: 1 - LONGEST - _WORD]
    if len(ends) != len(cells):
        return found
    lengths = np.diff(ends, prepend=-1) - 1
    for length in np.flatnonzero(np.bincount(lengths[lengths <= LONGEST])).tolist():
        rows = np.flatnonzero(lengths == length)
        chars = sliding_window_view(data, (length // _WORD + 1) * _WORD)[ends[rows] - length]
        chars[:, length:] = 0
        digits = chars - _ZERO
        shapes, codes = _distinct(chars - digits * (digits < 10))
        for code, shape in enumerate(shapes):
            alike = np.flatnonzero(codes == code) if len(shapes) > 1 else slice(None)
            found[rows[alike]] = _read_alike(times, chars[alike], shape + b"\0")
    return found


def _read_alike(times: Times, chars: Bytes, shape: bytes) -> Floats:
    whole, part, usual = _take_out_seconds(chars, shape)
    texts, codes = _distinct(chars)
    rest = np.array([_read(times.kind, times.order, text) for text in texts])
    return np.where(usual, rest[codes] + whole + part, np.nan)


def _take_out_seconds(
    chars: Bytes, shape: bytes
) -> tuple[Ints | int, Floats | float, NDArray[np.bool_] | bool]:
    """The whole seconds and the fraction that were taken out, and the rows where that is sound."""
    if (match := _CLOCK.match(shape) or _UNIX_TIME.match(shape)) is None:
        return 0, 0.0, True

    def take(field: str) -> Ints:
        number = np.zeros(len(chars), np.int64)
        for place in range(*match.span(field)):
            number = number * 10 + (chars[:, place] - _ZERO)
            chars[:, place] = _ZERO
        return number

    seconds, part = take("s"), take("part") * 10 ** (6 - len(match["part"] or "")) / MICROSECONDS
    if match.re is _UNIX_TIME:
        return seconds, part, chars[:, 0] != _ZERO
    hours, minutes = take("h"), take("m")
    usual = (hours < 24) & (minutes < 60) & (seconds < 60)
    if b"m" in shape[match.end() :].lower() and len(match["h"]) == 2:
        # Before am or pm, 12 and what is over 12 do not count on from 0.
        kept = np.where(hours < 12, 0, hours)
        chars[:, slice(*match.span("h"))] += np.column_stack(divmod(kept, 10)).astype(np.uint8)
        hours -= kept
    return hours * HOUR + minutes * MINUTE + seconds, part, usual


def _distinct(chars: Bytes) -> tuple[list[bytes], Ints]:
    """The different rows, and which each row is. Sorting a hash is much quicker than text."""
    words, texts = chars.view(np.uint64), chars.view(f"S{chars.shape[1]}")[:, 0]
    if np.array_equal(words[1:], words[:-1]):
        return texts[:1].tolist(), np.zeros(len(texts), np.int64)
    hashes = (words ^ (words >> np.uint64(32))) @ _MIXERS[: words.shape[1]]
    distinct, codes = np.unique(hashes, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[codes] = np.arange(len(codes))
    if not np.array_equal(words, words.take(examples[codes], axis=0)):
        _, examples, codes = np.unique(texts, return_index=True, return_inverse=True)
    return texts[examples].tolist(), codes


@lru_cache(_REMEMBERED)
def _read(kind: str, order: str | None, text: bytes) -> float:
    try:
        return Times(kind, order).read(text.decode())
    except BadCellError:
        return math.nan
