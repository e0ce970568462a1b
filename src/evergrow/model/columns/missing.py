"""The spellings of a missing cell, in lower case.

The fewer things a spelling can mean, the more places it counts as missing.
"""

from typing import Any

NO_LABEL = frozenset({"", "?", "nan", "#n/a", "<na>", "\\n"})
MAYBE_LABEL = frozenset({"na", "n/a", "null"})  # NA may be North America
NO_TEXT = NO_LABEL | MAYBE_LABEL
NO_NUMBER = NO_TEXT | {"none", "missing", "n.a.", "nat", ".", "-", "--", "\u2013", "\u2014"}


def is_marker(cell: Any, markers: frozenset[str] = NO_NUMBER) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in markers
