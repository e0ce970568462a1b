"""Blocks of cells to batches: categories coded, dates and weights read, labels cleaned."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count
from unicodedata import normalize

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.learners import REGRESS
from evergrow.model.batch import Batch
from evergrow.model.cells import Declared, look, shown, spelling
from evergrow.model.columns.categories import Categories
from evergrow.model.columns.missing import MAYBE_LABEL, NO_LABEL, NO_TEXT
from evergrow.model.columns.numbers import BadCellError, NumberParser, as_number
from evergrow.model.columns.stamps import read_many
from evergrow.model.columns.times import Times
from evergrow.model.limits import MAX_MAGNITUDE, MAX_WEIGHT
from evergrow.model.row_weights import USABLE
from evergrow.tables.layout import Layout
from evergrow.tables.reader import Block, Cells, Reader
from evergrow.tables.spellings import Spellings
from evergrow.tables.wording import listing

_MOST_NAMED = 5
_INFINITE = "the value is infinite; correct it, or pass --missing=inf, --missing=-inf"
_TOO_LARGE = f"a target may be at most {MAX_MAGNITUDE:g} in size; correct it, or pass --missing"


def read_batches(
    reader: Reader, positions: Mapping[str, int], layout: Layout, carried: Sequence[str]
) -> Iterator[tuple[Batch, dict[str, list[str]]]]:
    """One pass over one file, whose columns stand at `positions`."""
    missing = {marker.strip().lower() for marker in reader.options.missing}
    target, weight, features = layout.target, layout.weight, layout.features
    # A regression's target is read as one more column of numbers.
    measured, target = (target, None) if layout.task == REGRESS else (None, target)
    places = {name: at for at, name in enumerate((*features, measured) if measured else features)}
    coders = {n: _Coder(reader, n, layout, missing) for n in features if n in layout.text_columns}
    times = {places[name]: layout.times[name] for name in features if name in layout.times}
    labeller = _Labeller(reader, positions[target], layout, missing) if target else None
    rest = {positions[n]: places[n] for n in places if n in positions and n not in coders}
    written = {i: at for i, at in rest.items() if at in times or i in reader.column_parsers}
    numbers = sorted(rest.keys() - written.keys())
    order = [rest[i] for i in numbers]
    others = (positions[name] for name in (*coders, *carried, target, weight) if name)
    texts = sorted({*written, *others})
    for block in reader.blocks(numbers, texts):
        cells, lines = dict(zip(texts, block.texts.T, strict=True)), block.lines
        values = _finite(reader, block, numbers)
        if order != list(range(len(places))):
            values = np.zeros((len(lines), len(places)))
            values[:, order] = block.numbers
        for i, place in written.items():
            values[:, place] = (
                _times(reader, times[place], missing, cells[i], i, lines)
                if place in times
                else reader.parse_cells(reader.column_parsers[i].read, cells[i], [i], lines)
            )
        batch = Batch(values, features if layout.named else None, from_file=True, times=times)
        if measured:
            batch.values, batch.labels = values[:, :-1].copy(), values[:, -1].copy()
            for line in lines[np.abs(batch.labels) > MAX_MAGNITUDE].tolist():
                reader.bad_row(line, _TOO_LARGE, positions[measured])
        if weight is not None:
            at = positions[weight]
            read = partial(_weight, reader.column_parsers.get(at, reader.parse))
            batch.weights = reader.parse_cells(cache(read), cells[at], [at], lines)
        if reader.bad_lines:
            good = np.isin(lines, list(reader.bad_lines), invert=True)
            batch, lines = batch.take(good), lines[good]
            cells = {i: column[good] for i, column in cells.items()}
        batch.categories = categories = {}
        for name, coder in coders.items():
            at = places[name]
            batch.values[:, at], categories[at] = coder.code(cells[positions[name]])
        if target and labeller:
            batch.labels = labeller.labels(cells[positions[target]], lines)
        if len(lines):
            yield batch, {name: [c.strip() for c in cells[positions[name]]] for name in carried}


def _finite(reader: Reader, block: Block, positions: list[int]) -> Floats:
    """What `NumberParser.read` would have done to numbers that did not pass through it."""
    values = block.numbers
    if reader.parse.missing_values:
        values[np.isin(values, reader.parse.missing_values)] = np.nan
    for cell in np.flatnonzero(np.isinf(values)).tolist():
        row, column = divmod(cell, len(positions))
        reader.bad_row(int(block.lines[row]), _INFINITE, positions[column])
    return values


def _distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The different cells, stripped, and which of them each row has."""
    index: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(index.__getitem__, cells.tolist()), np.int64, len(cells))
    return [normalize("NFC", cell.strip().replace("\xa0", " ")) for cell in index], codes


def _times(
    reader: Reader, times: Times, missing: set[str], cells: Cells, position: int, lines: Ints
) -> Floats:
    values = read_many(times, cells.tolist())
    declared = read_many(times, [marker.upper() for marker in missing])  # such as 1900-01-01
    rest = np.flatnonzero(np.isnan(values) | np.isin(values, declared))
    read = cache(lambda cell: np.nan if cell.strip().lower() in missing else times.read(cell))
    values[rest] = reader.parse_cells(read, cells[rest], [position], lines[rest])
    return values


class _BadWeightError(BadCellError):
    def problem(self, cell: str) -> str:
        found = shown(cell.strip()) if cell.strip() else "missing"
        return f"the weight must be {USABLE}, not {found}; correct it, or pass another --weight"


def _weight(parser: NumberParser, text: str) -> float:
    """The ways out of a bad number, such as --missing, do not suit a weight."""
    with suppress(BadCellError):
        if 0 <= (weight := parser.read(text)) <= MAX_WEIGHT:
            return weight
    raise _BadWeightError("", "")


class _Coder:
    """Codes one column of categories, and remarks on those that differ from the known ones."""

    def __init__(self, reader: Reader, name: str, layout: Layout, missing: set[str]) -> None:
        known = layout.known_texts.get(name, ())
        self._remark, self._name = reader.remark, shown(name)
        self._spellings, self._known = Spellings(known, reader), Categories(known)
        self._has_na = name in layout.na_columns
        # A model that learned from a data frame may know any marker as a category.
        markers = NO_LABEL if self._has_na else NO_TEXT
        self._missing = markers.difference(map(str.lower, known)) | missing
        self._markers_seen: set[str] = set()
        self._for_model = bool(known and layout.known_labels)  # and not for a further file

    def code(self, cells: Cells) -> tuple[Floats, list[str]]:
        texts, codes = _distinct(cells)
        index: dict[str, int] = {}
        recoded = [
            np.nan if t.lower() in self._missing else index.setdefault(t, len(index)) for t in texts
        ]
        self._markers_seen |= {"", *MAYBE_LABEL}.intersection(map(str.lower, texts))
        if "" in self._markers_seen and (self._markers_seen - {""}) & self._missing & MAYBE_LABEL:
            remark = f"both NA and empty cells in {self._name} are missing"
            self._remark(f"{remark}; --keep makes NA a category")
        if self._known:
            self._compare(index)
        return np.array(recoded, dtype=float)[codes], Declared(index)

    def _compare(self, texts: Iterable[str]) -> None:
        name, new = self._name, []
        for text in texts:
            if (code := self._known.find(text)) is None:
                self._spellings.refuse_misreading(text)
                new.append(text)
            elif self._for_model and look(known := self._known[code]) != look(spelling(text)):
                remark = f"{name} differs from the model by case, as {shown(text)} from {known!r}"
                self._remark(remark, f"case {name}")
        if new and self._for_model:
            some = listing(new[:_MOST_NAMED])
            self._remark(f"{name} has categories that are new to the model, such as {some}", name)


class _Labeller:
    def __init__(self, reader: Reader, position: int, layout: Layout, missing: set[str]) -> None:
        self._reader, self._position, self._missing = reader, position, missing | NO_LABEL
        self._known = layout.known_labels
        self._unclear = () if reader.options.na_label else MAYBE_LABEL
        self._spellings = Spellings(layout.known_texts.get(layout.target or "", ()), reader)
        self._by_letters = {label.rstrip(".,;:"): label for label in self._known}

    def labels(self, cells: Cells, lines: Ints) -> Cells:
        reader, (texts, codes) = self._reader, _distinct(cells)
        labels: list[str | None] = []
        for code, text in enumerate(texts):
            if text.lower() in self._missing:
                labels.append(None)
            elif text.lower() in self._unclear and text not in self._known:
                self._refuse_among_words(text, texts, lines[np.argmax(codes == code)])
                labels.append(None)
            elif reader.parse.decimal == "," and re.fullmatch(r"[-+]?\d+,\d+", text):
                labels.append(text.replace(",", "."))
            else:
                labels.append(self._checked(text))
        return np.array(labels, dtype=object)[codes]

    def _checked(self, text: str) -> str:
        if (twin := self._by_letters.setdefault(text.rstrip(".,;:"), text)) != text:
            remark = f"the labels {shown(twin)} and {shown(text)} are two classes"
            self._reader.remark(f"{remark}, though they differ only in punctuation", "punctuation")
        self._spellings.refuse_misreading(text)
        return text

    def _refuse_among_words(self, text: str, others: list[str], line: int) -> None:
        """Among numbers, NA can only mean missing."""
        reader = self._reader
        seen = {*others, *self._known, *(row[self._position].strip() for row in reader.sample)}
        if any(as_number(other) is None and other.lower() not in NO_TEXT for other in seen):
            raise InputError(
                f"{reader.where(line, self._position)}: {shown(text)} may be a class or a missing "
                f"label; pass --na-label to learn it as a class, or --missing={shown(text)} to "
                "skip such rows"
            )
