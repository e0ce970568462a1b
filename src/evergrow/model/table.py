"""A whole table as the rows that a learner fits."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from evergrow.arrays import Floats
from evergrow.errors import InputError, LimitError
from evergrow.learners.base import Labels
from evergrow.learners.copies import row_hashes, with_labels
from evergrow.model.batch import Batch
from evergrow.model.lesson import Lesson
from evergrow.model.limits import LEAST_FILLED
from evergrow.model.room import Uses
from evergrow.model.row_weights import nothing_labelled
from evergrow.model.schema import Schema

if TYPE_CHECKING:
    from evergrow.model.model import Model

Encoded = tuple[Floats, Labels, Floats | None]  # a learner's X, y and weights


class UnsettledError(Exception):
    """The table needs a pass of its own for its schema, before the learner starts."""


class Table:
    """Unless the model's schema is `settled`, the first reading also builds it."""

    def __init__(self, model: Model, batches: Iterable[Batch], settled: bool) -> None:
        self.model, self.batches, self.settled = model, batches, settled
        self.n_read, self.weighted, self.digest = 0, False, np.zeros(1, np.int64)
        self.cells = self.filled = 0
        # The learner must know the columns before it starts.
        reading = self._read()
        first = next(reading, None)
        if first is None:
            raise nothing_labelled(model.rows_skipped, self.weighted)
        self.begun: Iterator[Encoded] | None = chain([first], reading)

    def __iter__(self) -> Iterator[Encoded]:
        reading, self.begun = self.begun or self._read(), None
        return reading

    def _read(self) -> Iterator[Encoded]:
        model = self.model
        for i, batch in enumerate(self.batches):
            lesson = _prepared(model, batch)
            if first := i == self.n_read:
                widens = 0 < model.schema.width < lesson.schema.width
                if not self.settled and (widens or lesson.crowded is not None):
                    raise UnsettledError
                self.n_read += 1
                self.weighted |= batch.weights is not None
                model._adopt(lesson)
                model._set_overhead(max(lesson.overheads.values(), default=None))
            for _, X, y, weights in lesson.pieces():
                model.schema = model.schema.having_learned(X)
                if first:
                    self.digest += with_labels(row_hashes(X), y).sum()
                    self._check_proportion(X)
                yield X, y, weights

    def _check_proportion(self, X: Floats) -> None:
        """Rows are kept dense, so zeros could crowd out most of a small file's rows."""
        room, columns = getattr(self.model.settings, "max_memory", np.inf) / 2, X.shape[1]
        if X.itemsize * columns**2 > room:  # fewer rows fit than there are columns
            self.cells, self.filled = self.cells + X.size, self.filled + int(np.count_nonzero(X))
            if X.itemsize * self.cells > room and self.filled < LEAST_FILLED * self.cells:
                raise LimitError(
                    f"over {1 - LEAST_FILLED:.0%} of the cells in these {columns:,} columns are 0, "
                    f"but rows are kept whole and only {int(room / X.itemsize / columns):,} fit in "
                    "max_memory; use fewer columns, as with TruncatedSVD, or raise max_memory"
                )


def surveyed(empty: Model, batches: Iterable[Batch]) -> Schema:
    """A schema with the kind of every column, and the commonest categories that fit."""
    uses = Uses()
    for batch in batches:
        lesson = _prepared(empty, batch)
        empty.schema, empty.labels = lesson.schema, lesson.classes
        if lesson.changes.rows:
            uses.count(lesson.schema, lesson.batch, lesson.match)
    return uses.filling(empty.schema)


def _prepared(model: Model, batch: Batch) -> Lesson:
    lesson = model._prepare(batch, model.labels, confirm_columns=True, in_turn=False)
    if lesson.changes.new_columns:
        raise InputError("the batches of one table must have the same columns")
    return lesson
