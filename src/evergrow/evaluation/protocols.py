"""Ways to measure a model on a table that is read in batches, and so may exceed memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Ints
from evergrow.errors import InputError
from evergrow.evaluation.calibration import Reliability
from evergrow.evaluation.measures import Confusion
from evergrow.evaluation.splits import Split
from evergrow.evaluation.validation import Validation
from evergrow.model import Batch, Model
from evergrow.model.cells import factorise, object_array, shown, spelling
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.lesson import encode_labels
from evergrow.model.row_weights import nothing_labelled

KEPT_BYTES = 256 * 2**20  # a larger table is read again for each split
PIECE_ROWS = 2**13
FEWEST_SUBJECTS = 10


@dataclass
class Scores(Validation):
    """Also the calibration of the probabilities or, in a stream, the baseline to beat."""

    calibration: Reliability = field(default_factory=Reliability)
    baseline: Confusion | None = None  # of repeating the last label
    skipped: int = 0  # rows without a label
    weighted: bool = False

    def summary(self, positive: Any = None) -> dict[str, Any]:
        if not self.pooled.rows:
            raise nothing_labelled(self.skipped, self.weighted)
        result = super().summary(positive) | {"skipped": self.skipped}
        if self.baseline is not None:
            return result | {"baseline_accuracy": self.baseline.accuracy}
        return result | {"calibration_error": self.calibration.error}

    def add_split(self, model: Model, batches: Iterable[Batch], allow_absent: bool) -> None:
        counts = Confusion()
        for batch, truth in self.labelled(model, batches):
            predicted = spelled(model.predict(batch, allow_absent))
            counts.add(truth, predicted, batch.weights)
            confidence = model.probabilities(batch, allow_absent).max(axis=1)
            self.calibration.add(confidence, truth == predicted, batch.weights)
        self.splits.append(counts)

    def labelled(
        self, model: Model, batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, NDArray[Any]]]:
        """The rows that have a label and do not weigh 0, in pieces, with their labels as text."""
        for whole in map(Batch.without_weightless, batches):
            self.weighted |= whole.weights is not None
            for start in range(0, len(whole), PIECE_ROWS):
                batch = whole.take(slice(start, start + PIECE_ROWS))
                truth = spelled(model.match_labels(batch))
                known = truth.astype(bool)
                self.skipped += int((~known).sum())
                if known.any():
                    yield batch.take(known), truth[known]


def score_model(model: Model, batches: Iterable[Batch], allow_absent: bool = False) -> Scores:
    """Test a model, which learns nothing."""
    scores = Scores([])
    scores.add_split(model, batches, allow_absent)
    return scores


def score_stream(model: Model, batches: Iterable[Batch]) -> Scores:
    """Predict each row, then learn it. An empty model, like the baseline, gets the first wrong."""
    counts, baseline, last = Confusion(), Confusion(), None
    scores = Scores([counts], baseline=baseline)
    for batch, truth in scores.labelled(model, batches):
        counts.add(truth, spelled(model.test_then_train(batch)), batch.weights)
        baseline.add(truth, object_array([last, *truth[:-1]]), batch.weights)
        last = truth[-1]
    return scores


class LabelledRows:
    """The labelled rows of a table that do not weigh 0. Any can be picked again and again.

    `first_pass` has the same rows as `batches`, each beside the text of some `columns`.
    """

    def __init__(
        self,
        batches: Iterable[Batch],
        first_pass: Iterable[tuple[Batch, Mapping[str, Sequence[str]]]],
        label_case: LabelCase = "ask",
    ) -> None:
        classes, size, n_rows, weighted = Classes(), 0, 0, False
        codes: list[Ints] = [np.zeros(0, np.int64)]
        kept: list[Batch] = []
        self.columns: dict[str, list[str]] = {}
        for batch, columns in first_pass:
            if batch.labels is None:
                raise InputError("the rows have no labels")
            classes, found, n_present = encode_labels(batch, classes, label_case)
            n_rows, weighted = n_rows + n_present, batch.weights is not None
            codes.append(found)
            for name, cells in columns.items():
                self.columns.setdefault(name, []).extend(np.array(cells, object)[found >= 0])
            size += batch.values.size * 8
            kept = [*kept, batch] if size <= KEPT_BYTES else []
        self._batches = kept or batches
        self._codes = np.concatenate(codes)
        self._names = object_array(classes.learned)
        self.labels = self._codes[self._codes >= 0]
        self.skipped = n_rows - len(self.labels)
        if weighted and not len(self.labels):
            raise nothing_labelled(self.skipped, weighted)

    def groups(self, column: str) -> list[str]:
        """A column as subjects. Spellings merge freely, since parting a subject would leak."""
        cells = self.columns.get(column, [])
        if blank := cells.count(""):
            raise InputError(f"the group column {shown(column)} is empty in {blank:,} of the rows")
        return [spelling(cell).casefold() for cell in cells]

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
        return _Picked(self._batches, mask, self._names[self._codes])


@dataclass
class _Picked:
    batches: Iterable[Batch]
    mask: Bools
    labels: NDArray[Any]

    def __iter__(self) -> Iterator[Batch]:
        stop = 0
        for batch in self.batches:
            start, stop = stop, stop + len(batch)
            if self.mask[start:stop].any():
                yield replace(batch, labels=self.labels[start:stop]).take(self.mask[start:stop])


def score_splits(
    model: Model,
    rows: LabelledRows,
    splits: Sequence[Split],
    advance: Callable[[float], None] = lambda share: None,
) -> Scores:
    """Fit a copy of the model afresh for each split, and test it on the rows held out."""
    scores = Scores([], skipped=rows.skipped)
    for split in splits:
        fresh = model.empty_copy()
        fresh.fit(rows.picked(~split.held_out))
        scores.add_split(fresh, rows.picked(split.held_out), allow_absent=False)
        advance(len(scores.splits) / len(splits))
    return scores


def spelled(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels as text, or None. A model's labels turn from numbers to text if a word joins them."""
    distinct, indices = factorise(labels)
    return object_array([*map(spelling, distinct), None])[indices]
