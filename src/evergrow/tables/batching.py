"""Blocks of cells to batches: categories coded, labels cleaned."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.batch import Batch
from evergrow.model.cells import spelling
from evergrow.tables.cells import MAYBE_LABEL, NO_LABEL, NO_TEXT, as_number
from evergrow.tables.layout import Layout
from evergrow.tables.reader import Block, Cells, Reader
from evergrow.tables.spellings import Spellings
from evergrow.tables.weights import weighed
from evergrow.tables.wording import listing, quote

_MOST_NAMED = 5


def read_batches(
    reader: Reader, positions: Mapping[str, int], layout: Layout, carried: Sequence[str]
) -> Iterator[tuple[Batch, dict[str, list[str]]]]:
    """One pass over one file, whose columns stand at `positions`."""
    present = [(i, name) for i, name in enumerate(layout.features) if name in positions]
    numbers = {i: positions[name] for i, name in present if name not in layout.text_columns}
    texts = {i: positions[name] for i, name in present if name in layout.text_columns}
    wanted = [*texts.values(), *(positions[name] for name in carried)]
    weight_at = len(wanted)
    if layout.weight is not None:
        wanted.append(positions[layout.weight])
    if layout.target is not None:
        wanted.append(positions[layout.target])
    missing = {marker.strip().lower() for marker in reader.options.missing}
    coders = {i: _Coder(reader, at, layout.features[i], layout, missing) for i, at in texts.items()}
    classes = Spellings(layout.known_texts.get(layout.target or "", ()), reader)
    for block in reader.blocks(list(numbers.values()), wanted):
        weights = None
        if layout.weight is not None:
            block, weights = weighed(reader, wanted[weight_at], block, block.texts[:, weight_at])
            if not len(weights):
                continue
        values = block.numbers
        if len(numbers) < len(layout.features):
            values = np.zeros((len(values), len(layout.features)))
            values[:, list(numbers)] = block.numbers
        categories = {}
        for cells, (index, coder) in zip(block.texts.T, coders.items(), strict=False):
            values[:, index], categories[index] = coder.code(cells)
        labels = None
        if layout.target is not None:
            labels = _labels(reader, wanted[-1], block, layout, missing, classes)
        columns = {
            name: [cell.strip() for cell in cells]
            for name, cells in zip(carried, block.texts.T[len(texts) :], strict=False)
        }
        names = layout.features if layout.named else None
        yield Batch(values, names, categories, labels, from_file=True, weights=weights), columns


def _clean(cell: str) -> str:
    return cell.strip().replace("\xa0", " ")


def _distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The different cells, stripped, and which of them each row has."""
    rows = cells.tolist()
    index = {cell: i for i, cell in enumerate(dict.fromkeys(rows))}
    codes = np.fromiter(map(index.__getitem__, rows), np.int64, len(rows))
    return [_clean(cell) for cell in index], codes


class _Coder:
    """Codes one column of categories, and remarks on those that differ from the known ones."""

    def __init__(
        self, reader: Reader, position: int, name: str, layout: Layout, missing: set[str]
    ) -> None:
        self._reader, self._name = reader, name
        self._spellings = Spellings(layout.known_texts.get(name, ()), reader)
        # A model that learned from a data frame may know NA as a category.
        self._missing = NO_TEXT.difference(map(str.lower, self._spellings.known)) | missing
        self._by_case: dict[str, str] = {}
        self._unknown: dict[str, None] | None = None
        if self._spellings.known:
            self._by_case = self._spellings.by_case({row[position] for row in reader.sample})
            self._unknown = {} if layout.known_labels else None  # new to a model, not to a file
        if self._by_case:
            text, known = min(self._by_case.items())
            reader.findings[f"case {name}"] = (
                f"matched categories of {quote(name)} by case, as {quote(text)} to {quote(known)}"
            )

    def code(self, cells: Cells) -> tuple[Floats, list[str]]:
        texts, codes = _distinct(cells)
        index: dict[str, int] = {}
        recoded = [
            np.nan if t.lower() in self._missing else index.setdefault(self._adopt(t), len(index))
            for t in texts
        ]
        return np.array(recoded, dtype=float)[codes], list(index)

    def _adopt(self, text: str) -> str:
        known, unknown = self._spellings.known, self._unknown
        if not known or spelling(text) in known:
            return text
        text = self._by_case.get(text) or self._spellings.adopt(text)
        if unknown is not None and text not in known and len(unknown) <= _MOST_NAMED:
            unknown[text] = None
            more = " and more" * (len(unknown) > _MOST_NAMED)
            self._reader.findings[f"new {self._name}"] = (
                f"{quote(self._name)} has categories that are new to the model: "
                f"{listing(list(unknown)[:_MOST_NAMED])}{more}"
            )
        return text


def _labels(
    reader: Reader, position: int, block: Block, layout: Layout, missing: set[str], known: Spellings
) -> Cells:
    (texts, codes), lines = _distinct(block.texts[:, -1]), block.lines
    labels: list[str | None] = []
    for code, text in enumerate(texts):
        lower = text.lower()
        if lower in NO_LABEL or lower in missing:
            labels.append(None)
        elif lower in MAYBE_LABEL and not (reader.options.na_label or text in layout.known_labels):
            seen = {*texts, *layout.known_labels, *(row[position].strip() for row in reader.sample)}
            if any(as_number(other) is None and other.lower() not in NO_TEXT for other in seen):
                raise InputError(
                    f"{reader.where(lines[np.argmax(codes == code)], position)}: {quote(text)} may "
                    f"be a class or a missing label; pass --na-label to learn it as a class, or "
                    f"--missing={quote(text)} to skip such rows"
                )
            labels.append(None)  # among numbers it can only mean missing
        elif reader.parse.decimal == "," and re.fullmatch(r"[-+]?\d+,\d+", text):
            labels.append(text.replace(",", "."))
        else:
            labels.append(known.adopt(text))
    return np.array(labels, dtype=object)[codes]
