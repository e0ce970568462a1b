"""The top of a grid of cells: titles, the header and where the rows begin."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from evergrow.model.columns.missing import NO_NUMBER
from evergrow.model.columns.numbers import as_number

Row = list[str]

COMMENT = re.compile(r"#|;;|%|//")


def usual_width(rows: Iterable[Row]) -> int:
    """The row length that holds the most cells, so that a few titles cannot outvote the data."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (width * counts[width], width), default=0)


def filled_width(row: Row) -> int:
    """The length without the empty cells at the end."""
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def row_naming(rows: Iterable[Sequence[object]], name: str) -> int | None:
    """The one row that has a name. What several rows have is a value."""
    wanted = name.casefold()
    found = [i for i, row in enumerate(rows) if wanted in (str(c).strip().casefold() for c in row)]
    return found[0] if len(found) == 1 else None


def find_head(rows: Sequence[Row], header: bool | None, name: str | None) -> tuple[int, bool, Row]:
    """How many of the first rows are titles, whether a header follows, and the columns' names.

    The rows are stripped and not blank. A name is blank where the file gives none.
    """
    width = usual_width(rows)
    full = [row for row in rows if len(row) == width]
    used = sum(map(any, zip(*full, strict=True)))
    start = next((i for i, row in enumerate(rows) if not _is_title(row, width, used)), 0)
    if name and header is not False and (named := row_naming(rows[:-1], name)) is not None:
        start, header = named, True
    body = [row for row in rows[start + 1 :] if len(row) == width and row != rows[start]]
    # A header comes again where files were joined, so a copy of the first row proves nothing.
    names = _as_names(rows[start], width, body)
    if header or (header is None and _is_header(names, body)):
        return start, True, names
    # With no header below it, a thin row that holds a number is data.
    for titles, row in enumerate(rows[:start]):
        if not COMMENT.match(row[0]) and any(as_number(cell) is not None for cell in row):
            return titles, False, [""] * width
    return start, False, [""] * width


def _is_title(row: Row, width: int, used: int) -> bool:
    filled = sum(map(bool, row))
    if COMMENT.match(row[0]):
        return len(row) - (row[0] == "#" and len(row) > width) != width or filled * 2 <= used
    if used == 2 and not row[0]:
        return False
    return filled * 2 <= used or len(row) < min(width, used) - 1


def _as_names(row: Row, width: int, body: list[Row]) -> Row:
    if row[0] == "#" and len(row) > width:
        row = row[1:]
    row = [row[0].removeprefix("# "), *row[1:]]  # as NumPy writes a header
    if len(row) == width - 1 > 1 and any(cells[-1] for cells in body):
        return ["", *row]  # R leaves the column of row names out of the header
    return row[: max(filled_width(row), width)] + [""] * (width - len(row))


def _is_header(first: Row, body: list[Row]) -> bool:
    if not body:
        return all(as_number(cell) is None for cell in first)
    words_on_numbers = numbers_on_numbers = strangers = members = 0
    for cell, column in zip(first[:2000], zip(*body, strict=True), strict=False):
        present = [value for value in column if value.lower() not in NO_NUMBER]
        if not cell or cell == "?":
            members += cell == "?"
        elif not present:
            strangers += (
                cell.lower() not in NO_NUMBER and as_number(cell) is None and not any(column)
            )
        elif sum(as_number(value) is not None for value in present[:20]) * 2 > len(present[:20]):
            if as_number(cell) is not None:
                numbers_on_numbers += 1
            elif cell in present:
                members += 1
            elif cell.lower() not in NO_NUMBER:
                words_on_numbers += 1
        elif cell in column:
            members += 1
        elif len(present) >= 10 and min(Counter(present).values()) > 2:
            strangers += 1
    if words_on_numbers >= max(numbers_on_numbers, 1):
        return True
    if not numbers_on_numbers:
        return strangers >= members
    # Names may be numbers (years, wavelengths, pandas' 0, 1, 2), and a first row may have a typo.
    if members:
        return False
    names_label = any(cell.lower() in ("class", "label", "target", "id") for cell in first)
    return names_label or words_on_numbers + strangers > 1 or _is_scale(first, body)


def _is_scale(first: Row, body: list[Row]) -> bool:
    """Whether the numbers of the first row rise in even steps, as those of no other row do."""

    def even(row: Row) -> bool:
        values = [value for value in map(as_number, row[:50]) if value is not None]
        steps = {round(b - a, 6) for a, b in pairwise(values)}
        return len(values) > 2 and len(steps) == 1 and min(steps) > 0

    if not even(first) or any(map(even, body[:20])):
        return False
    cells = [cell for cell in first if cell]
    if cells == [str(position) for position in range(len(cells))] and len(cells) > 4:
        return True
    # A short run such as 1, 2, 3 can be chance, unless its cells are foreign to their columns.
    columns = zip(first[:50], zip(*body, strict=True), strict=False)
    foreign = sum(cell not in column for cell, column in columns)
    return len(cells) > 7 or (len(body) >= 10 and foreign * 2 > len(cells))
