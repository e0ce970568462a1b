"""Whether to learn from a column. Its first cells decide, and its name where they cannot."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from evergrow.arrays import Floats
from evergrow.model.columns.kinds import CATEGORY, NUMBER, judge
from evergrow.model.columns.missing import NO_NUMBER
from evergrow.model.columns.numbers import as_number
from evergrow.model.columns.times import DATE, compact_date, from_number

ROW_NUMBER = "row number"
ROW_ORDER = "row order"
ID = "id"
FREE_TEXT = "free text"
EMPTY = "empty"

UNIQUE = 0.9  # the share of cells that differ, past which values do not repeat
FEWEST = 8  # cells that show a pattern
MANY = 20  # different values
_FEW_IDS = 10
_ROWS_A_CATEGORY = 5  # at least, for the values of a column that is named as an id
_MOST_CLASSES = 100  # in a column that is offered as the target
_UNIX_YEARS = 6e8, 4e9  # 1989 to 2096
_DECADE = 3_653  # days; few measurements stay so close together, and just there
_RECENT_UNIX_YEARS = 1.2e9, 2e9  # 2008 to 2033
_SPREADSHEET_YEARS, _RECENT_YEARS = (20_000, 70_000), (36_526, 51_136)  # 2000 to 2040

_QUANTITY = re.compile(r"[<>~≤≥]?=?\s?[-+]?([\d.,]+)\s?([^\W\d_]{0,4}(/[^\W\d_]{1,3})?|°[cf]?)\*?")
_PAIR = re.compile(r"\d{1,3}/\d{1,3}")  # a blood pressure or a score
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d__")
_INDEX_NAME = re.compile(
    r"level_0|index|idx|seq|#|s\.? ?no\.?|\.\.\.1"
    r"|(row|line|obs)[ _.]?(n[or]?|num|number|names?|index|nr)?"
)
_CLOCK_NAME = re.compile(
    r"(t|time|time.?stamp|elapsed|uptime|millis)([ _]?[(\[]?(m?s|sec|seconds|min|h)[)\]]?)?"
)
_ID_WORDS = {"id", "uuid", "guid", "identifier", "mrn", "barcode", "accession"}
_COUNTING_WORDS = {"no", "nr", "num", "number", "#", "code", "key", "index"}
_ID_ENDINGS = (*_ID_WORDS, *_COUNTING_WORDS, "nummer")
_PEOPLE = {"patient", "subject", "participant"}
_THINGS = _PEOPLE | {"sample", "case", "record", "customer", "passenger", "serial"}
_THINGS |= {"account", "order", "specimen", "invoice", "ticket", "employee", "student", "user"}
_THINGS |= {"lab", "tube", "subj", "proben", "patienten", "person", "client", "individual"}
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "ts", "epoch", "at", "datum"}
_REMARK_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}


class Column:
    def __init__(
        self, name: str, cells: Sequence[str], missing: Collection[str] = NO_NUMBER
    ) -> None:
        self.name = name
        self.cells = [cell for cell in cells if cell.lower() not in missing]
        self.mostly_empty = len(self.cells) * 2 < len(cells)
        self.declared_text = False
        self.comes_first = False
        self.unnamed_index = False  # the first column, left blank in a header that names others
        self.outsized = False  # the first column of a headerless file, dwarfing the others

    @cached_property
    def numbers(self) -> Floats:
        return np.array([value for value in map(as_number, self.cells) if value is not None])

    @cached_property
    def distinct(self) -> int:
        return len(set(self.cells))

    @cached_property
    def variety(self) -> float:
        """The share of cells that differ. A survey replaces it with that of more rows."""
        return self.distinct / max(len(self.cells), 1)

    @cached_property
    def written_kind(self) -> str:
        if self.declared_text or len(self.numbers) == len(self.cells):
            return CATEGORY if self.declared_text else NUMBER
        if (kind := judge(self.cells)) == CATEGORY and self.distinct > MANY:
            words = {cell for cell in self.cells if as_number(cell) is None}
            if sum(map(_is_quantity, words)) >= UNIQUE * len(words):
                return NUMBER  # <0.5 or 12 kg: measurements, to be refused rather than thrown away
        return kind

    @cached_property
    def kind(self) -> str:
        """The written kind, unless numbers stand for dates or for such things as shops."""
        if self.is_text or not len(self.numbers):
            return self.written_kind
        if self._counts_time():
            return DATE
        coded = self._words[-1] == "id" and self.is_discrete and self.distinct > _FEW_IDS
        return CATEGORY if coded else NUMBER

    @property
    def is_text(self) -> bool:
        return self.written_kind != NUMBER

    @cached_property
    def is_discrete(self) -> bool:
        """Text or whole numbers."""
        return self.is_text or all(map(float.is_integer, self.numbers.tolist()))

    def may_be_target(self, regression: bool) -> bool:
        if regression:
            return self.kind == NUMBER and not self.reason_to_ignore
        most = min(max(len(self.cells) // (2 if self.is_text else 5), 2), _MOST_CLASSES)
        few = 1 < self.distinct <= most and self.is_discrete
        return few and self.kind in (CATEGORY, NUMBER) and not self.reason_to_ignore

    def is_measurement(self, whole_file: bool) -> bool:
        """Whether it has too many different values to be a column of classes."""
        if not self.is_discrete:
            return self.distinct > min(MANY, max(5, len(self.cells) / 2))
        most = 0.4 if whole_file and not self.is_text else UNIQUE
        return self.distinct > 50 and self.variety > most

    @property
    def reason_to_ignore(self) -> str | None:
        if not self.cells:
            return EMPTY
        if self.is_text or self.kind == DATE:
            return self._text_reason() if self.kind == CATEGORY else None
        # A recording's clock numbers its rows. T is a temperature, which may well be ramped up.
        clock = _CLOCK_NAME.fullmatch(self.name.lower()) and self.name != "T"
        if clock and len(self.numbers) >= FEWEST and (np.diff(self.numbers) > 0).all():
            return ROW_ORDER
        lettered = len(self.numbers) * 2 < len(self.cells)  # 1003A passes for a number with a unit
        if self.is_discrete and not lettered:
            return self._number_reason()
        named = self.is_named_id or (lettered and not _THINGS.isdisjoint(self._words))
        return ID if named and self._has_bare_name and self.variety >= UNIQUE else None

    @property
    def is_named_id(self) -> bool:
        """Values that keep coming back, such as a sensor's or a shop's, are categories."""
        name, words = self.name.lower(), self._words
        person = name in _PEOPLE and (self.is_text or self.distinct > 2)
        joined = name.endswith("id") and name[:-2] in _THINGS | {"p", "u", "e", "row", "usubj"}
        has_unit = name.endswith((")", "]"))
        if has_unit or not (person or joined or {words[0], words[-1]} & _ID_WORDS):
            return False
        changes = sum(a != b for a, b in zip(self.cells, self.cells[1:], strict=False))
        if self.distinct <= _FEW_IDS or changes < len(self.cells) / 2:  # few, or in runs
            return changes < 3 * self.distinct
        if person and not any(map(str.isdigit, "".join(self.cells[:MANY]))):
            return self.variety > UNIQUE  # the subject may be drama or latin
        return self._names_people or self.variety * _ROWS_A_CATEGORY > 1

    @property
    def may_repeat_later(self) -> bool:
        """Whether it is left out only because so many of its cells differ."""
        may_repeat = not self._names_people if self.is_named_id else self.kind == CATEGORY
        varied = may_repeat and self.variety * _ROWS_A_CATEGORY > 1
        return varied and self.reason_to_ignore in (ID, FREE_TEXT)

    @property
    def _names_people(self) -> bool:
        """The rows of one person or sample give each other away, however many there are."""
        things = set(self._words) - _ID_WORDS
        return not things or bool(things & _THINGS) or self._words[-1].endswith("id", 1)

    @cached_property
    def _words(self) -> list[str]:
        return [word.lower() for word in _WORD.findall(self.name)] or [""]

    @property
    def _has_bare_name(self) -> bool:
        """Whether its name says no more than "sample", "tube id" or "code" do."""
        return set(self._words) <= _THINGS | _ID_WORDS | _COUNTING_WORDS and self._words[0] != "num"

    def _text_reason(self) -> str | None:
        if self.is_named_id:
            return ID
        some = self.cells[:100]
        wordy = sum(cell.count(" ") for cell in some) >= 2 * len(some)
        if self._words[-1] in _REMARK_WORDS and (wordy or self.mostly_empty or self.distinct == 1):
            return FREE_TEXT
        if wordy:
            return FREE_TEXT if self.variety > 0.5 and len(self.cells) >= FEWEST else None
        unique = self.variety > UNIQUE and len(self.cells) >= FEWEST
        return ID if unique and not all(map(_PAIR.fullmatch, some)) else None

    def _number_reason(self) -> str | None:
        values, name = self.numbers, self.name.lower()
        count, unique = len(values), self.variety >= UNIQUE
        index = _INDEX_NAME.fullmatch(name) or (
            self.comes_first and name.strip(".") in ("no", "nr")
        )
        if self.unnamed_index or _PANDAS_INDEX.fullmatch(self.name) or (index and unique):
            return ROW_NUMBER
        if self.is_named_id:
            return ID
        words, named = set(self._words), self._has_bare_name
        if count < FEWEST or not (unique or named or index):
            return None
        steps = np.diff(values)
        by_one = max(np.mean(steps == 1), np.mean(steps == -1))
        if by_one >= 0.8 or (by_one >= 0.5 and (steps > 0).all() and values[0] <= 10):
            return ROW_NUMBER
        # Shuffled or thinned with the rows, it still tells where each one was. Measurements
        # packed so closely would repeat.
        packed = self.distinct == count >= MANY and np.ptp(values) < count * (1 + (count >= 100))
        if packed and (self.comes_first or 0 <= values.min() <= 10):
            return ROW_NUMBER
        # Numbers that were handed out rise without a tie. A sorted measurement spreads further.
        rising = count >= MANY and ((steps > 0).all() or (steps < 0).all())
        if rising and (values.max() < 2 * values.min() or name.endswith(_ID_ENDINGS)):
            return ID
        if named and words & _THINGS and (unique or self.distinct > MANY):
            return ID
        return ID if unique and (self.outsized or (named and not words & {"no", "nr"})) else None

    def _counts_time(self) -> bool:
        """Dates written as numbers: 20240131, seconds since 1970 or a spreadsheet's days."""
        values, words = self.numbers, self._words
        if from_number(values.item(0)) is None or self.is_named_id:
            return False
        low, high, named = values.min(), values.max(), not _TIME_WORDS.isdisjoint(words)
        if np.mean([compact_date(value) is not None for value in values.tolist()]) > UNIQUE:
            return named or len(values) >= FEWEST
        # Measurements in rising order would not stay within a hundredth of each other.
        rising = len(values) >= MANY and (np.diff(values) >= 0).all() and low < high < 1.01 * low
        spans = [np.multiply(_UNIX_YEARS, 1000.0**power) for power in range(4) if named]
        spans += [np.multiply(_RECENT_UNIX_YEARS, 1000.0**power) for power in range(4) if rising]
        if "date" in words or words[-1].endswith("datum"):
            spans.append(np.array(_SPREADSHEET_YEARS))
        if named or (self.distinct >= MANY and high - low <= _DECADE):
            spans.append(np.array(_RECENT_YEARS))
        return any(start <= low and high <= end for start, end in spans)


def _is_quantity(cell: str) -> bool:
    match = _QUANTITY.fullmatch(cell.lower())
    return match is not None and as_number(match[1]) is not None  # unlike 31.01.2024
