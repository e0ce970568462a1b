"""A table's labelled rows, for splitting. Only a few numbers a row need fit in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.evaluation.measures import sort_key
from evergrow.evaluation.twins import Twins
from evergrow.model import Batch
from evergrow.model.cells import object_array, shown, spelling
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.lesson import encode_labels
from evergrow.model.numbers import Numbers, read_targets
from evergrow.model.row_weights import nothing_labelled

KEPT_BYTES = 256 * 2**20  # a larger table is read again for each split
FEWEST_SUBJECTS = 10


class LabelledRows:
    """The labelled rows of a table that do not weigh 0. Any can be picked again and again.

    `first_pass` has the same rows as `batches`, each beside the text of some `columns`. In a
    `regression` all `labels` are 0, and the rows have `targets` and `weights`.
    """

    def __init__(
        self,
        batches: Iterable[Batch],
        first_pass: Iterable[tuple[Batch, Mapping[str, Sequence[str]]]],
        label_case: LabelCase = "ask",
        regression: bool = False,
    ) -> None:
        classes, size, n_rows, weighted = Numbers() if regression else Classes(), 0, 0, False
        targets, weights = [np.zeros(0)], [np.zeros(0)]
        codes: list[Ints] = [np.zeros(0, np.int64)]
        kept: list[Batch] = []
        self.columns: dict[str, list[str]] = {}
        self._twins, amounts = Twins(), np.zeros(0)
        for batch, columns in first_pass:
            if batch.labels is None:
                raise InputError("the rows have no labels")
            classes, found, n_present = encode_labels(batch, classes, label_case)
            n_rows, weighted = n_rows + n_present, batch.weights is not None
            codes.append(found)
            self._twins.add(labelled := batch.take(found >= 0))
            amounts = np.pad(amounts, (0, len(classes) - len(amounts)))
            amounts += np.bincount(found[found >= 0], labelled.weights, len(classes))
            if regression:
                targets.append(read_targets(batch.labels[found >= 0]))
                weights.append(
                    (np.ones(len(batch)) if batch.weights is None else batch.weights)[found >= 0]
                )
            for name, cells in columns.items():
                self.columns.setdefault(name, []).extend(np.array(cells, object)[found >= 0])
            size += batch.values.size * 8
            kept = [*kept, batch] if size <= KEPT_BYTES else []
        self._batches = kept or batches
        self._codes = np.concatenate(codes)
        self.labels, self._regression = self._codes[self._codes >= 0], regression
        self.targets, self.weights = np.concatenate(targets), np.concatenate(weights)
        self._given = self.targets if regression else object_array(classes.learned)[self.labels]
        by_label = {spelling(c): amounts.item(i) for i, c in enumerate(classes.by_code.tolist())}
        self.class_weights = {label: by_label[label] for label in sorted(by_label, key=sort_key)}
        self.skipped = n_rows - len(self.labels)
        if weighted and not len(self.labels):
            raise nothing_labelled(self.skipped, weighted)

    def groups(self, column: str) -> list[str]:
        """A column as subjects. Spellings merge freely, since parting a subject would leak."""
        cells = self.columns.get(column, [])
        if blank := cells.count(""):
            raise InputError(f"the group column {shown(column)} is empty in {blank:,} of the rows")
        return [spelling(cell).casefold() for cell in cells]

    def twins(self) -> Ints | None:
        """Groups that keep the copies of a row together, or None if no row was copied."""
        return self._twins.groups(self.labels, self.targets if self._regression else None)

    def times(self, column: str, batches: Iterable[Batch]) -> Floats:
        """A column of dates or numbers, from another reading of the same rows."""
        parts = [np.zeros(0)]
        for block in (block for batch in batches for block in batch.blocks()):
            names = block.names or ()
            if column not in names or names.index(column) in block.categories:
                raise InputError(f"{shown(column)} must hold dates or numbers to put rows in order")
            parts.append(block.values[:, names.index(column)].copy())
        cells = np.concatenate(parts)
        if len(cells) != len(self._codes) or np.isnan(times := cells[self._codes >= 0]).any():
            raise InputError(f"{shown(column)} needs a date or a number in every labelled row")
        return times

    def subject_column(self, folds: int) -> str | None:
        """Among columns of ids, the one that names the fewest subjects, if any has repeats."""
        counts = {name: len(set(cells)) for name, cells in self.columns.items() if "" not in cells}
        repeated = [
            name
            for name, count in counts.items()
            if max(FEWEST_SUBJECTS, folds) <= count < len(self.labels)
        ]
        return min(repeated, key=counts.__getitem__, default=None)

    def picked(self, chosen: Bools) -> Iterable[Batch]:
        """The chosen ones of the labelled rows, as batches that can be read more than once."""
        mask = self._codes >= 0
        mask[mask] = chosen
        return _Picked(self._batches, mask, self._given[chosen])


@dataclass
class _Picked:
    batches: Iterable[Batch]
    mask: Bools
    labels: NDArray[Any]  # of the rows in the mask

    def __iter__(self) -> Iterator[Batch]:
        stop = done = 0
        for batch in self.batches:
            start, stop = stop, stop + len(batch)
            if self.mask[start:stop].any():
                part = batch.take(self.mask[start:stop])
                yield replace(part, labels=self.labels[done : (done := done + len(part))])
