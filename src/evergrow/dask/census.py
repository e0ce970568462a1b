"""The first pass: which classes, columns and categories the partitions hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from evergrow.arrays import Ints
from evergrow.model import Batch
from evergrow.model.cells import Declared, first_rows
from evergrow.model.classes import distinct_labels
from evergrow.model.columns.kinds import FIRST_VALUES
from evergrow.model.inputs import as_codes, look_up
from evergrow.model.limits import MAX_CATEGORIES, MAX_CLASSES
from evergrow.model.numbers import read_targets

MOST_NOTES = 50


@dataclass
class Census:
    """Counts of labels, and each row that was the first with some label, category or column.

    Those rows teach a model the schema and classes that the whole table would, in the same order.
    """

    firsts: list[Batch] = field(default_factory=list)
    counts: Counter[Any] = field(default_factory=Counter)
    masses: dict[Any, float] = field(default_factory=dict)  # the weight of each label's rows
    unlabelled: int = 0
    weighted: bool = False
    # What the reader of a file has to report
    bad_rows: int = 0
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, batches: Iterable[Batch], regression: bool = False) -> Census:
        census, seen = cls(), _Seen()
        for block in (block for batch in batches for block in batch.without_weightless().blocks()):
            census.weighted |= block.weights is not None
            assert block.labels is not None
            if regression:  # one class; NaN stays NaN
                block = replace(block, labels=np.abs(0 * read_targets(block.labels)))
            assert block.labels is not None
            labels, codes = distinct_labels(block.labels)
            labelled = codes >= 0
            census.unlabelled += int(np.sum(~labelled))
            weights = None if block.weights is None else block.weights[labelled]
            counts, masses = np.bincount(codes[labelled]), np.bincount(codes[labelled], weights)
            census._count(zip(labels, counts.tolist(), masses.tolist(), strict=True))
            census.firsts += seen.news(block if labelled.all() else block.take(labelled))
        return census

    @classmethod
    def merged(cls, parts: Sequence[Census]) -> Census:
        census, seen = cls(), _Seen()
        for part in parts:
            census.firsts += [news for batch in part.firsts for news in seen.news(batch)]
            census._count((label, n, part.masses[label]) for label, n in part.counts.items())
            census.unlabelled += part.unlabelled
            census.weighted |= part.weighted
            census.bad_rows += part.bad_rows
            census.notes = [*census.notes, *part.notes][:MOST_NOTES]
        return census

    def _count(self, tallies: Iterable[tuple[Any, int, float]]) -> None:
        if len(self.counts) <= MAX_CLASSES:  # past that, the model refuses the table
            for label, rows, mass in islice(tallies, MAX_CLASSES + 1):
                self.counts[label] += rows
                self.masses[label] = self.masses.get(label, 0.0) + mass


class _Seen:
    """The values met so far, up to a little past what a model would keep."""

    def __init__(self) -> None:
        self._labels: set[Any] = set()
        self._categories: defaultdict[int, set[Any]] = defaultdict(set)
        self._numbers: set[int] = set()  # columns that have had one

    def news(self, batch: Batch) -> list[Batch]:
        """The rows that bring something new, if there are any."""
        if not len(batch):
            return []
        assert batch.labels is not None
        rows = _new_rows(*distinct_labels(batch.labels), self._labels, MAX_CLASSES + 1)
        for j, values in batch.categories.items():
            codes = as_codes(batch.values[:, j])
            if not (self._categories[j] or isinstance(values, Declared)):  # these decide its kind
                rows += np.flatnonzero(codes >= 0)[:FIRST_VALUES].tolist()
            rows += _new_rows(values, codes, self._categories[j], MAX_CATEGORIES)
        for j in batch.times:  # a model notes its latest date
            rows.append(int(np.nan_to_num(batch.values[:, j], nan=-np.inf).argmax()))
        for j in set(range(batch.values.shape[1])) - self._numbers - batch.categories.keys():
            filled = ~np.isnan(batch.values[:, j])
            if filled.any():
                self._numbers.add(j)
                rows.append(int(filled.argmax()))
        return [_compact(batch.take(np.unique(rows)))] if rows else []


def _new_rows(values: Sequence[Any], codes: Ints, seen: set[Any], most: int) -> list[int]:
    rows = []
    for code, row in zip(*first_rows(codes, len(values)), strict=True):
        if len(seen) >= most:
            break
        if values[code] not in seen:
            seen.add(values[code])
            rows.append(int(row))
    return rows


def _compact(batch: Batch) -> Batch:
    """Without the categories that only other rows had, of which there may be millions."""
    categories = {}
    for j, values in batch.categories.items():
        used = first_rows(as_codes(batch.values[:, j]), len(values))[0]
        places = np.zeros(len(values))
        places[used] = np.arange(len(used))
        batch.values[:, j] = look_up(places, batch.values[:, j])
        categories[j] = type(values)(values[i] for i in used)  # type: ignore[call-arg]
    return replace(batch, categories=categories)
