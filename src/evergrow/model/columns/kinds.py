"""What a column holds, judged by its first values."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from evergrow.model.columns.numbers import as_number
from evergrow.model.columns.times import kind_of

NUMBER, CATEGORY = "number", "category"

FIRST_VALUES = 1_000  # how many decide
FEW_GRADES = 10  # different numbers that may be grades, such as 2, 3, 4 beside 5more
WORDS_AMONG_GRADES = 3, 0.05  # the least count and share of cells that are no accident
WORDS_AMONG_MANY = 5, 0.2  # the same, of the different values

_CODE = re.compile(r"0\d+")


def judge(values: Sequence[Any]) -> str:
    """A kind of `times`, NUMBER or CATEGORY. A few stray cells do not make categories.

    No value may be missing.

    >>> judge(["20", "45%", "2x"]), judge(["2", "3", "more"] * 3), judge(["2024-03-01"])
    ('number', 'category', 'date')
    """
    counts = Counter(values)
    kinds = {value: kind_of_cell(value) for value in counts}
    votes = Counter(kinds[value] for value in values if kinds[value] != CATEGORY)
    if not votes:
        return CATEGORY if values else NUMBER
    kind, cells = votes.most_common(1)[0]
    if kind != NUMBER and cells * 2 < len(values):
        return CATEGORY
    others = {value: count for value, count in counts.items() if kinds[value] != kind}
    return kind if _are_strays(others, len(counts), len(values)) else CATEGORY


def kind_of_cell(cell: Any) -> str:
    if isinstance(cell, str):
        if (number := as_number(cell)) is None:
            return kind_of(cell) or CATEGORY
        return NUMBER if math.isfinite(number) else CATEGORY  # inf may stand beside sup
    return kind_of(cell) or NUMBER


def is_code(cell: Any) -> bool:
    """Text such as 007, which would not be the same as a number."""
    return isinstance(cell, str) and _CODE.fullmatch(cell) is not None


def _are_strays(words: Mapping[Any, int], n_distinct: int, n_cells: int) -> bool:
    total, n_proper = sum(words.values()), n_distinct - len(words)
    if total <= 1 or all(str(word).startswith("#") for word in words):  # failed formulas
        return True
    if n_proper <= FEW_GRADES:
        least, share = WORDS_AMONG_GRADES
        return total < max(least, share * n_cells) and len(words) <= n_proper
    least, share = WORDS_AMONG_MANY
    return len(words) < max(least, share * n_distinct)
