"""Every measure of a classifier's answers, gathered in bounded memory by any protocol."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints
from evergrow.evaluation.calibration import Reliability
from evergrow.evaluation.measures import Confusion, sort_key
from evergrow.evaluation.scorer import Scorer, Turns
from evergrow.evaluation.streams import Lagged
from evergrow.evaluation.thresholds import Thresholds
from evergrow.evaluation.validation import Validation, deviation
from evergrow.model import Batch, Model
from evergrow.model.cells import factorise, object_array, spelling
from evergrow.model.row_weights import nothing_labelled
from evergrow.model.scoring import Curve, Tally
from evergrow.model.threshold import Threshold


class Answered(NamedTuple):
    """Some rows' true labels and a model's answers. Labels are text, as from `spelled`."""

    truth: NDArray[Any]
    classes: NDArray[Any]  # those that the model knows, which may be none
    probabilities: Floats  # (rows, classes)
    weights: Floats | None = None
    predicted: NDArray[Any] | None = None  # where that is not the likeliest class


@dataclass
class Scores(Validation, Scorer):
    """A `threshold` needs a `positive` class, and changes the answers but not the probabilities."""

    splits: list[Confusion] = field(default_factory=list)
    positive: str | None = None
    threshold: float | None = None
    calibration: Reliability = field(default_factory=Reliability)
    baseline: Confusion | None = None  # of repeating the last label

    def __post_init__(self) -> None:
        self._tally = Tally()
        self._by_split: list[dict[str, Any]] = []
        self._codes: dict[str, int] = {}  # the same in every split, whatever its model knows
        self._thresholds: dict[str, Thresholds] = {}

    @property
    def classes(self) -> list[Any]:
        """Those of the rows, and those of the model."""
        return sorted(self._codes, key=sort_key)

    def _truth(self, labels: NDArray[Any]) -> tuple[NDArray[Any], Bools]:
        truth = spelled(labels)
        return truth, truth.astype(bool)

    def add_model(self, model: Model, batches: Iterable[Batch], allow_absent: bool = False) -> None:
        self.add_split(ask(model, *rows, allow_absent) for rows in self.labelled(model, batches))

    def add_stream(self, model: Model, turns: Iterable[Turns], delay: int) -> None:
        baseline = self.baseline = Confusion()
        lasts = Lagged(delay + 1, None)

        def answers() -> Iterator[Answered]:
            for truth, rows, all_weights, start in turns:
                last = lasts(truth)
                for n_classes, run in groupby(rows[start:], len):
                    probabilities = np.array(list(run))
                    part = slice(start, start := start + len(probabilities))
                    weights = None if all_weights is None else all_weights[part]
                    baseline.add(truth[part], last[part], weights)
                    classes = spelled(model.labels.by_code[:n_classes])
                    yield Answered(truth[part], classes, probabilities, weights)

        self.add_split(answers())

    def add_split(self, answers: Iterable[Answered]) -> None:
        counts, tally = Confusion(), Tally()
        for answered in answers:
            truth, classes, probabilities, weights, _ = answered
            columns, codes = self._coded(classes), self._coded(truth)
            counts.add(truth, self._predicted(answered), weights)
            if not len(classes):
                continue
            tally.add(codes, probabilities, weights, columns)
            right = columns[probabilities.argmax(axis=1)] == codes
            self.calibration.add(probabilities.max(axis=1), right, weights)
            for place, label in enumerate(classes):
                if label == self.positive or (self.positive is None and len(classes) <= 2):
                    thresholds = self._thresholds.setdefault(label, Thresholds(self.threshold))
                    thresholds.add(codes == columns[place], probabilities[:, place], weights)
        self.splits.append(counts)
        self._by_split.append(tally.summary(self._place(self.positive)))
        self._tally.merge(tally)

    def curves(self) -> dict[str, Curve]:
        """Those behind ROC AUC and average precision: of two classes, only the positive one's."""
        labels, positive = list(self._codes), self.positive_class(self.positive)
        return {labels[code]: of for code, of in self._tally.curves(self._place(positive)).items()}

    def summary(self, positive: Any = None) -> dict[str, Any]:
        pooled = self.pooled
        if not pooled.rows:
            raise nothing_labelled(self.skipped, self.weighted)
        result = super().summary(self.positive if positive is None else positive)
        positive = result.get("positive")
        measures = self._tally.summary(self._place(positive))
        for name in [name for name in measures if name not in result]:
            result[name] = measures[name]
            if "splits" in result:
                result["splits"][name] = [split[name] for split in self._by_split]
                result["spread"][name] = deviation(result["splits"][name])
        for label, of in result["classes"].items():
            curve = self._tally.curve(self._codes[label])
            of.update(roc_auc=curve.roc_auc, average_precision=curve.average_precision)
        if positive in self._thresholds:
            weights = dict(zip(pooled.classes, pooled.class_weights, strict=True))
            of_class = weights.pop(positive, 0)
            result["thresholds"] = self._thresholds[positive].table(of_class, sum(weights.values()))
        if self.threshold is not None:
            result["threshold"] = self.threshold
        if self.baseline is not None:
            result["baseline_accuracy"] = self.baseline.accuracy
        return result | {"calibration_error": self.calibration.error, "skipped": self.skipped}

    def _predicted(self, answered: Answered) -> NDArray[Any]:
        truth, classes, probabilities, _, predicted = answered
        if predicted is not None:
            return predicted
        if not len(classes):
            return np.full(len(truth), None)
        places: Ints = probabilities.argmax(axis=1)
        if self.threshold is not None and self.positive in (known := classes.tolist()):
            places = Threshold(self.threshold, known.index(self.positive)).apply(probabilities)
        return classes[places]

    def _coded(self, labels: NDArray[Any]) -> Ints:
        codes = self._codes
        return np.array([codes.setdefault(label, len(codes)) for label in labels], np.int64)

    def _place(self, positive: str | None) -> int | None:
        return self._codes.get(positive) if positive and len(self._codes) == 2 else None


def ask(model: Model, batch: Batch, truth: NDArray[Any], allow_absent: bool = False) -> Answered:
    probabilities, learned = model.probabilities(batch, allow_absent), model.class_counts > 0
    return Answered(
        truth, spelled(model.classes[learned]), probabilities[:, learned], batch.weights
    )


def learned_rows(model: Model) -> dict[str, float]:
    """The rows that a model has learned of each class that it has met, in the classes' order."""
    counts = zip(spelled(model.classes), model.class_counts.tolist(), strict=True)
    return {label: rows for label, rows in counts if rows}


def class_weights(model: Model, batches: Iterable[Batch]) -> dict[str, float]:
    """The summed weight of each class's rows, in the order of the classes."""
    counts = Confusion()
    for batch, truth in Scores().labelled(model, batches):
        counts.add(truth, truth, batch.weights)
    return dict(zip(counts.classes, counts.class_weights.tolist(), strict=True))


def spelled(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels as text, or None. A model's labels turn from numbers to text if a word joins them."""
    distinct, indices = factorise(labels)
    return object_array([*map(spelling, distinct), None])[indices]
