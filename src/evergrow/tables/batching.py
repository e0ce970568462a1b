"""Blocks of cells to batches: categories coded, dates and weights read, labels cleaned."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from unicodedata import normalize

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.batch import Batch
from evergrow.model.cells import Declared, look, spelling
from evergrow.model.columns.categories import Categories
from evergrow.model.columns.missing import MAYBE_LABEL, NO_LABEL, NO_TEXT
from evergrow.model.columns.numbers import BadCellError, as_number
from evergrow.model.columns.stamps import read_many
from evergrow.model.columns.times import Times
from evergrow.model.limits import MAX_WEIGHT
from evergrow.model.row_weights import USABLE
from evergrow.tables.layout import Layout
from evergrow.tables.reader import Block, Cells, Reader
from evergrow.tables.spellings import Spellings
from evergrow.tables.wording import listing, quote

Parsed = tuple[Floats, dict[int, str]]  # a column, and what is wrong in which of its rows

_MOST_NAMED = 5


def read_batches(
    reader: Reader, positions: Mapping[str, int], layout: Layout, carried: Sequence[str]
) -> Iterator[tuple[Batch, dict[str, list[str]]]]:
    """One pass over one file, whose columns stand at `positions`."""
    missing = {marker.strip().lower() for marker in reader.options.missing}
    present = {i: name for i, name in enumerate(layout.features) if name in positions}
    texts = {i: name for i, name in present.items() if name in layout.text_columns}
    times = {i: name for i, name in present.items() if name in layout.times}
    numbers = {i: positions[n] for i, n in present.items() if i not in texts and i not in times}
    coders = {i: _Coder(reader, name, layout, missing) for i, name in texts.items()}
    parsers = {name: partial(_times, layout.times[name], missing) for name in times.values()}
    if layout.weight is not None:
        parsers[layout.weight] = partial(
            _singly, partial(_weight, reader, positions[layout.weight])
        )
    target = layout.target
    labeller = _Labeller(reader, positions[target], layout, missing) if target else None
    wanted = [*parsers, *texts.values(), *carried, *filter(None, [target])]
    places = {name: place for place, name in enumerate(dict.fromkeys(wanted))}
    for block in reader.blocks(list(numbers.values()), [positions[name] for name in places]):
        block, parsed = _parse(reader, block, {positions[n]: read for n, read in parsers.items()})
        if not len(block.lines):
            continue
        values = block.numbers
        if len(numbers) < len(layout.features):
            values = np.zeros((len(values), len(layout.features)))
            values[:, list(numbers)] = block.numbers
            values[:, list(times)] = parsed[:, : len(times)]
        categories = {}
        for i, coder in coders.items():
            values[:, i], categories[i] = coder.code(block.texts[:, places[texts[i]]])
        batch = Batch(values, layout.features if layout.named else None, categories, from_file=True)
        batch.times = {i: layout.times[name] for i, name in times.items()}
        batch.weights = None if layout.weight is None else parsed[:, -1].copy()
        if labeller is not None:
            batch.labels = labeller.labels(block.texts[:, places[target or ""]], block.lines)
        yield batch, {name: [c.strip() for c in block.texts[:, places[name]]] for name in carried}


def _distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The different cells, stripped, and which of them each row has."""
    rows = cells.tolist()
    index = {cell: i for i, cell in enumerate(dict.fromkeys(rows))}
    codes = np.fromiter(map(index.__getitem__, rows), np.int64, len(rows))
    return [normalize("NFC", cell.strip().replace("\xa0", " ")) for cell in index], codes


def _parse(
    reader: Reader, block: Block, parsers: Mapping[int, Callable[[Cells], Parsed]]
) -> tuple[Block, Floats]:
    """The block without its bad rows, and its first text columns as numbers."""
    parsed = np.empty((len(block.lines), len(parsers)))
    bad: dict[int, tuple[str, int]] = {}
    for place, (position, read) in enumerate(parsers.items()):
        parsed[:, place], problems = read(block.texts[:, place])
        bad |= {row: (problem, position) for row, problem in problems.items()}
    for row in sorted(bad):
        reader.bad_row(int(block.lines[row]), *bad[row])
    good = np.delete(np.arange(len(parsed)), list(bad))
    return (block.take(good), parsed[good]) if bad else (block, parsed)


def _singly(read: Callable[[str], float], cells: Cells) -> Parsed:
    texts, codes = _distinct(cells)
    table, problems = np.zeros(len(texts)), {}
    for code, text in enumerate(texts):
        try:
            table[code] = read(text)
        except BadCellError as error:
            problems[code] = error.problem(text)
    rows = np.flatnonzero(np.isin(codes, list(problems))).tolist()
    return table[codes], {row: problems[codes[row]] for row in rows}


def _times(times: Times, missing: set[str], cells: Cells) -> Parsed:
    values = read_many(times, cells.tolist())
    declared = read_many(times, [marker.upper() for marker in missing])  # such as 1900-01-01
    rest = np.flatnonzero(np.isnan(values) | np.isin(values, declared))
    values[rest], problems = _singly(
        lambda text: np.nan if text.lower() in missing else times.read(text), cells[rest]
    )
    return values, {rest[row]: problem for row, problem in problems.items()}


class _BadWeightError(BadCellError):
    def problem(self, cell: str) -> str:
        found = quote(cell) if cell else "missing"
        return f"the weight must be {USABLE}, not {found}; correct it, or pass another --weight"


def _weight(reader: Reader, position: int, text: str) -> float:
    """The ways out of a bad number, such as --missing, do not suit a weight."""
    parser = reader.column_parsers.get(position, reader.parse)
    with suppress(BadCellError):
        if 0 <= (weight := parser.read(text)) <= MAX_WEIGHT:
            return weight
    raise _BadWeightError("", "")


class _Coder:
    """Codes one column of categories, and remarks on those that differ from the known ones."""

    def __init__(self, reader: Reader, name: str, layout: Layout, missing: set[str]) -> None:
        known = layout.known_texts.get(name, ())
        self._findings, self._name = reader.findings, quote(name)
        self._spellings, self._known = Spellings(known, reader), Categories(known)
        self._has_na = name in layout.na_columns
        # A model that learned from a data frame may know any marker as a category.
        markers = NO_LABEL if self._has_na else NO_TEXT
        self._missing = markers.difference(map(str.lower, known)) | missing
        self._markers_seen: set[str] = set()
        self._unknown: list[str] = []
        self._for_model = bool(known and layout.known_labels)  # and not for a further file

    def code(self, cells: Cells) -> tuple[Floats, list[str]]:
        texts, codes = _distinct(cells)
        index: dict[str, int] = {}
        recoded = [
            np.nan if t.lower() in self._missing else index.setdefault(t, len(index)) for t in texts
        ]
        self._markers_seen |= {"", *MAYBE_LABEL}.intersection(map(str.lower, texts))
        if "" in self._markers_seen and (self._markers_seen - {""}) & self._missing & MAYBE_LABEL:
            self._findings[f"na {self._name}"] = (
                f"both NA and empty cells in {self._name} are missing; --keep makes NA a category"
            )
        for text in index if self._known else ():
            self._remark(text)
        return np.array(recoded, dtype=float)[codes], Declared(index)

    def _remark(self, text: str) -> None:
        if (code := self._known.find(text)) is None:
            self._spellings.refuse_misreading(text)
            if self._for_model and len(self._unknown) <= _MOST_NAMED and text not in self._unknown:
                self._unknown.append(text)
                more = " and more" * (len(self._unknown) > _MOST_NAMED)
                self._findings[f"new {self._name}"] = (
                    f"{self._name} has categories that are new to the model: "
                    f"{listing(self._unknown[:_MOST_NAMED])}{more}"
                )
        elif self._for_model and look(known := self._known[code]) != look(spelling(text)):
            remark = f"{self._name} differs from the model by case, as {quote(text)} from {known!r}"
            self._findings.setdefault(f"case {self._name}", remark)


class _Labeller:
    def __init__(self, reader: Reader, position: int, layout: Layout, missing: set[str]) -> None:
        self._reader, self._position, self._missing = reader, position, missing | NO_LABEL
        self._known = layout.known_labels
        self._spellings = Spellings(layout.known_texts.get(layout.target or "", ()), reader)
        self._by_letters = {label.rstrip(".,;:"): label for label in self._known}

    def labels(self, cells: Cells, lines: Ints) -> Cells:
        reader, (texts, codes) = self._reader, _distinct(cells)
        labels: list[str | None] = []
        for code, text in enumerate(texts):
            maybe = text.lower() in MAYBE_LABEL and not (
                reader.options.na_label or text in self._known
            )
            if text.lower() in self._missing:
                labels.append(None)
            elif maybe:
                self._refuse_among_words(text, texts, lines[np.argmax(codes == code)])
                labels.append(None)
            elif reader.parse.decimal == "," and re.fullmatch(r"[-+]?\d+,\d+", text):
                labels.append(text.replace(",", "."))
            else:
                labels.append(self._checked(text))
        return np.array(labels, dtype=object)[codes]

    def _checked(self, text: str) -> str:
        if (twin := self._by_letters.setdefault(text.rstrip(".,;:"), text)) != text:
            self._reader.findings["punctuation"] = (
                f"the labels {quote(twin)} and {quote(text)} are two classes, though they differ "
                "only in punctuation"
            )
        return self._spellings.adopt(text)

    def _refuse_among_words(self, text: str, others: list[str], line: int) -> None:
        """Among numbers, NA can only mean missing."""
        reader = self._reader
        seen = {*others, *self._known, *(row[self._position].strip() for row in reader.sample)}
        if any(as_number(other) is None and other.lower() not in NO_TEXT for other in seen):
            raise InputError(
                f"{reader.where(line, self._position)}: {quote(text)} may be a class or a missing "
                f"label; pass --na-label to learn it as a class, or --missing={quote(text)} to "
                "skip such rows"
            )
