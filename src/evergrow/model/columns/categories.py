"""The values of one text column."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from evergrow.model.cells import look, spelling, text_bytes

TRUTH = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
AS_TRUTH = {1.0: "true", 0.0: "false"}
FOLDED_BYTES = 88  # a string object and its place in a dict
SYMBOL_LENGTH = 2  # up to here, letter case may be all the meaning: AA, Aa and aa


class Categories:
    """Categories by code. None stands at a code that was released, and is free for a new one.

    One table may reach a model as a file and then as a frame, so values match by their spelling:
    3, 3.0 and "3" are one category, and so are True and "true". A spelling that is not known
    matches one that differs only in spaces, in how accents are composed or in letter case.

    `capped` is for a model of format 1 that learned all further values as missing cells.
    """

    def __init__(self, values: Iterable[Any] = (), capped: bool = False) -> None:
        self._values = list(values)
        self._known = len(self._values)  # copies share the tables, and may have added to them
        self._codes: dict[str, int] = {}
        self._folded: dict[str, int] = {}
        self._free = [code for code, value in enumerate(self._values) if value is None]
        self._refills: list[int] = []  # shared too: the free codes that were taken, in order
        self._n_refilled = 0
        self.n_bytes, self.capped = 0, capped
        for code, value in enumerate(self._values):
            if value is not None:
                self._index(value, code)

    def __len__(self) -> int:
        """The codes in use or free. The next is that of an unknown category."""
        return self._known

    def __iter__(self) -> Iterator[Any]:
        return (value for value in self.values if value is not None)

    def __getitem__(self, code: int) -> Any:
        return self._values[code] if self._has(code) else None

    @property
    def values(self) -> list[Any]:
        values = self._values[: self._known]
        for code in self._refills[self._n_refilled :]:
            values[code] = None
        return values

    def code_of(self, cell: Any) -> int | None:
        """The code of text that is spelled exactly as a category, quickly."""
        code = self._codes.get(cell) if type(cell) is str else None
        if code is None or (code < self._known and not self._refills):
            return code
        return code if self._has(code) else None

    def find(self, value: Any) -> int | None:
        code = self._codes.get(text := _key(value))
        if code is not None and self._has(code):
            return code
        if not isinstance(value, str):  # a frame's booleans arrive as numbers
            return self.find(AS_TRUTH[value]) if value in AS_TRUTH else None
        text = look(text)
        folded = text.casefold()
        codes = self._codes.get(text), self._codes.get(folded), self._folded.get(folded)
        return next((code for code in codes if code is not None and self._has(code)), None)

    def is_new(self, value: Any, fold_case: bool) -> bool:
        """Whether learning the value adds a category."""
        if (code := self.find(value)) is None:
            return True
        if not isinstance(value, str) or self._codes.get(_key(value)) == code:
            return False
        text = look(_key(value))
        folds = fold_case and len(text) > SYMBOL_LENGTH
        return not folds and text != look(_key(self._values[code]))

    def adding(self, value: Any) -> Categories:
        """These and one more, in a time that does not grow with their number."""
        value = value if type(value) in (str, int, float, bool) else spelling(value)
        refills = self._n_refilled < len(self._free)
        code = self._free[self._n_refilled] if refills else self._known
        taken = self._values[code] if code < len(self._values) else None
        # A batch that was only tried may have taken the code, most often for the same value.
        shared = taken is None or (type(taken), taken) == (type(value), value)
        grown = copy(self) if shared else Categories(self.values)
        if not shared or taken is None:
            grown._values[code : code + 1] = [value]
            grown._refills += [code] * refills
        grown._n_refilled += refills
        grown._known += not refills
        grown.capped = False
        grown._index(value, code)
        return grown

    def releasing(self, codes: Iterable[int]) -> Categories:
        gone = set(codes)
        return Categories(None if code in gone else value for code, value in enumerate(self.values))

    def _has(self, code: int) -> bool:
        later = self._n_refilled < len(self._refills) and code in self._refills[self._n_refilled :]
        return 0 <= code < self._known and not later

    def _index(self, value: Any, code: int) -> None:
        self._codes[text := _key(value)] = code
        if (folded := look(text).casefold()) != text:
            self._folded[folded] = min(code, self._folded.get(folded, code))
        self.n_bytes += size_of(value)


def size_of(value: Any) -> int:
    """About the bytes that a category takes. One with capitals is also listed without them."""
    capitals = isinstance(value, str) and value != value.lower()
    return text_bytes(value) + (FOLDED_BYTES + len(value) if capitals else 0)


def _key(value: Any) -> str:
    text = spelling(value)
    return TRUTH.get(text, text)
