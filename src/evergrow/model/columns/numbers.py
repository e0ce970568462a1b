"""Numbers as people write them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, time, timedelta
from typing import Any

from evergrow.model.cells import FULL_WIDTH, shown
from evergrow.model.columns.missing import NO_NUMBER

_TRUTH = {"true": 1.0, "false": 0.0}
_SPACES = " '\u2019\xa0\u202f\u2009"
_DRESSED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?[$€£¥]?\s?(?(sign)|(?P<late_sign>-?))"
    rf"(?P<digits>[\d.,](?:[\d.,{_SPACES}]*\d)?)(?P<power>e[-+]?\d+)?"
    r"\s?(?P<unit>[%$€£¥]?)(?(open)\)|(?P<last_sign>-?))"
)
_WITH_MARK = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})([{mark}]\d+)?"
    )
    for mark, group in (".,", ",.")
}


def readings(cell: str) -> dict[str, float]:
    """The number that a cell holds, under each decimal mark that fits it.

    >>> readings("1,200"), readings("-1.200,5 €"), readings("12 kg")
    ({'.': 1200.0, ',': 1.2}, {',': -1200.5}, {})
    """
    cell = cell if cell.isascii() else cell.translate(FULL_WIDTH).replace("\u2212", "-")
    cell = cell.strip().lower()
    if cell in _TRUTH:
        return dict.fromkeys(".,", _TRUTH[cell])
    match = _DRESSED.fullmatch(cell) if len(cell) < 400 else None
    if match is None:
        return {}
    negative = match["open"] or "-" in (match["sign"], match["late_sign"], match["last_sign"])
    power = match["power"] or ("e-2" if match["unit"] == "%" else "")
    found = {}
    for mark, pattern in _WITH_MARK.items():
        if pattern.fullmatch(match["digits"]):
            value = float(re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".") + power)
            found[mark] = -value if negative else value
    return found


def as_number(cell: str) -> float | None:
    """A cell's value under any decimal mark, which is enough to tell what a column holds."""
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return next(iter(readings(cell).values()), None)


def guess_decimal(cells: Iterable[str]) -> str | None:
    """The mark that the unambiguous cells use, if there are any."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if ("," in cell or "." in cell) and len(found := readings(cell)) == 1:
            votes.update(found.keys())
            if votes.total() == 500:
                break
    return votes.most_common(1)[0][0] if votes else None


class BadCellError(ValueError):
    """A cell that does not suit its column. `options` are those of a command that settle it."""

    def __init__(self, cause: str, options: str) -> None:
        super().__init__(cause, options)
        self.cause, self.options = cause, options

    def problem(self, cell: str) -> str:
        """For the user of a command."""
        text = shown(cell.strip())
        options = self.options.format(missing=f"--missing={text}")
        return f"{text} {self.cause}; correct it, or pass {options}"


class NumberParser:
    """Reads the cells of number columns. With no decimal mark, `1,200` is refused."""

    def __init__(self, decimal: str | None, missing: Iterable[str], plain_points: bool) -> None:
        self.decimal = decimal
        # Whether 1.200 is simply 1.2
        self.plain_points = decimal == "." or (decimal is None and plain_points)
        self.missing = NO_NUMBER | {marker.strip().lower() for marker in missing}
        self.missing_values = [v for v in map(as_number, missing) if v is not None]

    def read(self, cell: str) -> float:
        try:
            if "_" in cell or ("." in cell and not self.plain_points):
                raise ValueError
            value = float(cell)
        except ValueError:
            value = self._unusual(cell)
        if math.isinf(value) and value not in self.missing_values:
            raise BadCellError("is infinite", "{missing}")
        return math.nan if value in self.missing_values else value

    def _unusual(self, cell: str) -> float:
        if cell.strip().lower() in self.missing:
            return math.nan
        found = readings(cell)
        if self.decimal in found:
            return found[self.decimal]
        if not found:
            raise BadCellError("is not a number", "{missing}, --text for categories, --ignore")
        if self.decimal is not None:
            raise BadCellError(f"does not use the decimal mark {self.decimal!r}", "--decimal")
        if len(set(found.values())) > 1:
            both = f"{found['.']:g} or {found[',']:g}"
            raise BadCellError(f"may be {both}", "--decimal '.' or --decimal ','")
        return next(iter(found.values()))


_read_text = NumberParser(None, (), plain_points=True).read


def read_number(cell: Any) -> float:
    """A cell of any type that has no file around it to show the decimal mark.

    >>> read_number("45%"), read_number("$1,200.50"), read_number("true"), read_number("?")
    (0.45, 1200.5, 1.0, nan)
    """
    if isinstance(cell, str):
        return _read_text(cell)
    if isinstance(cell, date | time | timedelta):
        raise BadCellError("is not a number", "--ignore")
    try:
        return float(cell)
    except OverflowError:
        raise BadCellError("is too large to compute with", "--ignore") from None
