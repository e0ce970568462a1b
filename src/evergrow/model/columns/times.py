"""Dates as seconds since 1970, and times of day and durations as seconds.

Patterns only say which field is which. The calendar is that of `datetime`.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.model.columns.missing import is_marker
from evergrow.model.columns.numbers import BadCellError, as_number

DATE, TIME = "date", "time"
ORDERS = ("dmy", "mdy", "ymd")
OBJECTS = (date, time, timedelta)

MINUTE, HOUR, DAY = 60, 3_600, 86_400
MICROSECONDS = 1e6
EPOCH = datetime(1970, 1, 1)
LONGEST = 64  # characters; longer text is not tried

_SPREADSHEET_EPOCH = 25_569  # the days that a spreadsheet has counted by 1970
_SPREADSHEET_DAYS = 1e4, 1e5  # 1927 to 2173
_UNIX_SECONDS = 1e8, 1e10  # 1973 to 2286; less than a thousandfold, so the size tells the unit
_UNIX_UNITS = (1, 1e3, 1e6, 1e9)
_FIRST_SHORT_YEAR = 69  # 1969, as in strptime
_REMEMBERED_DAYS = 2**15
_REMEMBERED_CELLS = 2**11  # a column's first cells are asked for their kind, and then their order

_ISO = re.compile(r"\d{4}-?(\d\d-?\d\d([T ].*)?|W\d\d(-?\d)?)")
_COMPACT = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_CLOCK = (
    r"(?P<h>\d{1,9}):(?P<m>[0-5]\d)(:(?P<s>[0-5]\d))?([.,](?P<part>\d+))?"
    r"\s?((?P<half>[ap])\.?m\.?)?"
)
_OFFSET = r"(?P<sign>[-+])(?P<hours>[01]\d|\d):?(?P<minutes>[0-5]\d)?"
_ZONE = rf"(z|[a-z]{{2,3}}t|utc)?\s?({_OFFSET}( [a-z]{{2,3}}t| utc)?)?"
_CLOCK_IN_DATE = re.compile(rf"(t|,?\s+(at\s)?){_CLOCK}\s?{_ZONE}(?!\S)")
_DURATION = re.compile(rf"((?P<days>-?\d{{1,6}}) days?,?\s?)?((?P<minus>-)?\+?{_CLOCK})?")
# Only after seconds, since 10:00-11:00 is a period.
_ZONED_TIME = re.compile(rf"(\d\d:\d\d:\d\d(?:\.\d+)?)(z|{_OFFSET})")
_ISO_DURATION = re.compile(r"(-)?p(?:(\d+)d)?t(?=\d)(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?")

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august")
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate((*_MONTHS, "september", "october", "november", "december"), 1)
    for length in (3, 4, None)
} | {"q1": "1", "q2": "4", "q3": "7", "q4": "10"}
_PADDING = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s|(?<=\d)(st|nd|rd|th)( of)?\b")
_YEARS = r"[12]\d{3}|0001|9999"  # databases write the last two for "always" and "never"
_Y, _FULL_Y = rf"(?P<y>\d\d|{_YEARS})", rf"(?P<y>{_YEARS})"
_M, _NAME, _D = r"(?P<m>\d\d?)", r"(?P<m>[a-z]{3,9})\.?", r"(?P<d>\d\d?)"
# Read year first only once that order is settled, or else 25/03/24 would always be in doubt.
_SHORT_YEAR_FIRST = re.compile(r"^(\d\d)[/.](\d\d?)[/.](\d\d?)\b")
# Each spelling of a day, and the orders under which it holds.
_DAYS = [
    (re.compile(pattern), orders)
    for pattern, orders in (
        (rf"{_FULL_Y}[-/.年년] ?{_M}[-/.月월] ?{_D}[.日일]?", ORDERS),
        (rf"{_D}\.?[-/ ]?{_NAME}[-/, ]*{_Y}", ORDERS),
        (rf"{_NAME}[-/ ]{_D},?[-/ ]{_Y}", ORDERS),
        (rf"{_FULL_Y}[-/ ]{_NAME}[-/ ]{_D}", ORDERS),
        # With points the day always comes first. 1.2.10 is a version.
        (rf"{_D}\. ?{_M}\. ?{_FULL_Y}\.?", ORDERS),
        (rf"(?=.{{8}}){_D}\.{_M}\.(?P<y>\d\d)", ORDERS),
        (rf"{_D}[-/]{_M}[-/]{_Y}", ("dmy",)),
        (rf"{_M}[-/]{_D}[-/]{_Y}", ("mdy",)),
        (rf"(?=.{{8}})(?P<y>\d\d)-{_M}-{_D}", ("ymd",)),
        # Jun 05 may be the fifth of June.
        (rf"{_NAME}(-| ?['\u2019]|,?[ /]?(?=\d{{4}})){_Y}", ORDERS),
        (rf"{_FULL_Y}[-/ ]{_NAME}", ORDERS),
        (r"(?P<y>(19|20)\d\d)[-/m](?P<m>\d\d)", ORDERS),
        (r"(?P<m>\d\d)/(?P<y>(19|20)\d\d)", ORDERS),
        (rf"{_FULL_Y}[- ]?(?P<m>q[1-4])", ORDERS),
        (rf"(?P<m>q[1-4])[-/ ]{_FULL_Y}", ORDERS),
    )
]


class UnknownOrderError(BadCellError):
    """A date whose day and month cannot be told apart."""


@dataclass(frozen=True, slots=True)
class Times:
    """How a column of dates or times is read. `order` is None until a date has needed it.

    >>> Times(DATE, "dmy").read("2/1/1970 6:00 am"), Times(TIME).read("1 day, 0:00:05")
    (108000.0, 86405.0)
    """

    kind: str
    order: str | None = None

    def read(self, cell: Any) -> float:
        seconds = _date(cell, self.order) if self.kind == DATE else _duration(cell)
        if seconds is not None:
            return seconds
        if is_marker(cell):
            return math.nan
        if self.kind == DATE and kind_of(cell) == DATE:
            raise BadCellError(f"is not a date in the order {self.order}", "--date-order")
        raise BadCellError(f"is not a {self.kind}", "{missing}, --text for categories, --ignore")

    def read_settled(self, cell: Any) -> float | None:
        """As `read`, but None for a cell that is not plain or that may fix the order."""
        if type(cell) is str:
            return None if self.order is None and needs_order(cell) else self.read(cell)
        return self.read(cell) if isinstance(cell, OBJECTS) and cell == cell else None

    def show(self, seconds: float) -> str:
        """To the second, as text that `read` takes."""
        with suppress(OverflowError):
            span = timedelta(seconds=round(seconds))
            return str(span) if self.kind == TIME else str(EPOCH + span).removesuffix(" 00:00:00")
        return str(seconds)


def kind_of(cell: Any) -> str | None:
    """Whether a cell is a date in any order, or a time. A number is neither."""
    if not isinstance(cell, str):
        return DATE if isinstance(cell, date) else TIME if isinstance(cell, OBJECTS) else None
    if as_number(cell) is not None:
        return None
    if _iso(cell.strip()) is not None or _readings(cell):
        return DATE
    return None if _duration(cell) is None else TIME


def guess_order(cells: Iterable[Any]) -> str | None:
    """The order that most dates need, among those that can be read in only one."""
    texts = (cell for cell in cells if needs_order(cell))
    votes = Counter(next(iter(found)) for found in map(_readings, texts) if len(found) == 1)
    return votes.most_common(1)[0][0] if votes else None


def needs_order(cell: Any) -> bool:
    """Whether a cell is a date that is not the same in every order."""
    if not isinstance(cell, str) or cell[:4].isdigit():
        return False
    found = _readings(cell)
    return 0 < len(found) < len(ORDERS) or len(set(found.values())) > 1


def as_seconds(times: NDArray[Any]) -> Floats:
    """NumPy's dates or durations."""
    ticks = times.astype(f"{times.dtype.kind}8[us]").view(np.int64)
    return np.where(np.isnat(times), np.nan, ticks / MICROSECONDS)


def from_number(number: float) -> float | None:
    """A date as 20240131, a spreadsheet's count of days, or Unix time in any unit."""
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return round((number - _SPREADSHEET_EPOCH) * DAY, 3)
    if (seconds := compact_date(number)) is not None:
        return seconds
    low, high = _UNIX_SECONDS
    return next((number / unit for unit in _UNIX_UNITS if low <= number / unit < high), None)


def compact_date(number: float) -> float | None:
    if not (number.is_integer() and _COMPACT.fullmatch(digits := f"{number:.0f}")):
        return None
    return _iso(f"{digits[:8]}T{digits[8:] or '00'}")


def _date(cell: Any, order: str | None) -> float | None:
    if isinstance(cell, datetime):
        return _since_epoch(cell)
    if isinstance(cell, date):
        return float((cell - EPOCH.date()).days * DAY)
    text = str(cell).strip()
    if (seconds := _iso(text)) is not None:
        return seconds
    if order == "ymd":
        text = _SHORT_YEAR_FIRST.sub(lambda day: "{}-{:0>2}-{:0>2}".format(*day.groups()), text)
    if not (found := _readings(text)):
        return None if (number := as_number(text)) is None else from_number(number)
    if order is not None:
        return found.get(order)
    if len(set(found.values())) > 1:
        one, other, *_ = dict.fromkeys(map(Times(DATE).show, found.values()))
        raise UnknownOrderError(f"may be {one} or {other}", f"--date-order {' or '.join(found)}")
    return next(iter(found.values()))


def _since_epoch(moment: datetime) -> float:
    epoch = EPOCH if moment.tzinfo is None else EPOCH.replace(tzinfo=UTC)
    return datetime.__sub__(moment, epoch).total_seconds()  # pandas' own may overflow


def _iso(text: str) -> float | None:
    try:
        return _since_epoch(datetime.fromisoformat(text)) if _ISO.fullmatch(text) else None
    except ValueError:
        return None


def _readings(text: str) -> dict[str, float]:
    """The moment that text names, under each order that fits it."""
    return _short_readings(text) if len(text) <= LONGEST else {}


@lru_cache(_REMEMBERED_CELLS)
def _short_readings(text: str) -> dict[str, float]:
    text, seconds = " ".join(text.lower().split()), 0.0
    if clock := _CLOCK_IN_DATE.search(text):
        text, since_midnight = text[: clock.start()] + text[clock.end() :], _clock(clock)
        if since_midnight is None or since_midnight > DAY:
            return {}
        ahead = int(clock["hours"] or 0) * HOUR + int(clock["minutes"] or 0) * MINUTE
        seconds = since_midnight + (ahead if clock["sign"] == "-" else -ahead)
    return {order: midnight + seconds for order, midnight in _midnights(text).items()}


@lru_cache(_REMEMBERED_DAYS)
def _midnights(text: str) -> dict[str, float]:
    text = _PADDING.sub("", text)
    found: dict[str, float] = {}
    for pattern, orders in _DAYS:
        if match := pattern.fullmatch(text):
            month = _MONTH_NUMBERS.get(match["m"], match["m"])
            year = int(match["y"])
            if len(match["y"]) == 2:
                year += 1900 if year >= _FIRST_SHORT_YEAR else 2000
            with suppress(ValueError):
                day = datetime(year, int(month), int(match.groupdict().get("d", 1)))
                found |= dict.fromkeys(orders, _since_epoch(day))
    return found


def _clock(match: re.Match[str]) -> float | None:
    hours = int(match["h"] or 0)
    if match["half"]:
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (match["half"] == "p")
    fraction = float(f"0.{match['part'] or 0}") * (1 if match["s"] else MINUTE)
    whole = hours * HOUR + int(match["m"] or 0) * MINUTE + int(match["s"] or 0)
    return round(whole + fraction, 6)


def _duration(cell: Any) -> float | None:
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    text = str(cell.replace(tzinfo=None) if isinstance(cell, time) else cell).strip().lower()
    if not 0 < len(text) <= LONGEST:
        return None
    if zoned := _ZONED_TIME.fullmatch(text):
        text = zoned[1]
    if iso := _ISO_DURATION.fullmatch(text):
        parts = zip(iso.groups()[1:], (DAY, HOUR, MINUTE, 1), strict=True)
        return (-1 if iso[1] else 1) * sum(float(part or 0) * unit for part, unit in parts)
    if not (match := _DURATION.fullmatch(text)) or (seconds := _clock(match)) is None:
        return None
    return int(match["days"] or 0) * DAY + (-seconds if match["minus"] else seconds)
