"""What a model does on labelled rows, gathered in one pass and bounded memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, UnsupportedError
from evergrow.evaluation import Confusion, Reliability
from evergrow.evaluation.regression import Predicted, RegressionScores, baseline_mean
from evergrow.evaluation.scores import Answered, Scores, ask, learned_rows
from evergrow.model import Batch, Model
from evergrow.model.cells import spelling
from evergrow.model.residuals import MEAN, OWN
from evergrow.model.scoring import Curve
from evergrow.model.threshold import positive_place
from evergrow.model.unwrap import trained_model

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 2**22
COVERAGE = 0.9


@dataclass(frozen=True)
class Assessment:
    confusion: Confusion
    reliability: Reliability
    measures: dict[str, Any]  # as `evergrow evaluate --json` has them
    curves: dict[str, Curve]
    classes: list[str]  # the model's in order, then any that only the rows have
    unlabelled: int
    # A random sample, as the learner's matrix and class codes (-1 for a class that it lacks).
    sample: Floats
    codes: Ints


@dataclass(frozen=True)
class RegressionAssessment:
    measures: dict[str, Any]  # as `evergrow evaluate --json` has them, and the `coverage`
    mean: float  # that the baseline answers
    width: float  # of its intervals on average; infinite if it has too few rows for any
    # A random sample.
    truth: Floats
    predicted: Floats


class Sample:
    """Each row draws a lot, and the lowest lots so far are the sample."""

    def __init__(self, room: int) -> None:
        self._room, self._lots, self._random = room, np.zeros(0), np.random.default_rng(0)
        self._parts: list[NDArray[Any]] = []

    def add(self, rows: int, parts_of: Callable[[Ints], list[NDArray[Any]]]) -> None:
        """`parts_of` gives the arrays to keep, for those of the rows that are drawn."""
        held, lots = len(self._lots), np.append(self._lots, self._random.random(rows))
        kept = np.sort(np.argsort(lots)[: self._room])
        added = parts_of(kept[kept >= held] - held)
        if held:
            pairs = zip(self._parts, added, strict=True)
            added = [np.concatenate([old[kept[kept < held]], new]) for old, new in pairs]
        self._parts, self._lots = added, lots[kept]

    def parts(self) -> list[NDArray[Any]]:
        if not self._parts:
            raise InputError("no row has a label, so there is nothing to measure")
        return self._parts


def batches_of(X: object, y: object) -> list[Batch]:
    if X is None or y is None:
        raise InputError("a model is measured on rows and their labels; pass both X and y")
    return [Batch.from_data(X, y)]


def classifier(source: object) -> Model:
    """The model, for a plot that needs classes."""
    model = trained_model(source)
    if model.regression:
        raise UnsupportedError(
            "this plot is for classes, and the model predicts numbers; "
            "use plot_predictions or plot_residuals"
        )
    return model


def assess_data(model: object, X: object, y: object) -> Assessment:
    return assess_classes(classifier(model), batches_of(X, y))


def assess(
    model: Model, batches: Iterable[Batch], allow_absent: bool = False
) -> Assessment | RegressionAssessment:
    return (assess_numbers if model.regression else assess_classes)(model, batches, allow_absent)


def assess_numbers(
    model: Model, batches: Iterable[Batch], allow_absent: bool = False
) -> RegressionAssessment:
    scores, drawn, mean = RegressionScores(), Sample(SAMPLE_ROWS), baseline_mean(model, batches)
    sums = np.zeros(2)  # the rows within their interval, and the intervals' widths

    def answered(rows: Batch, truth: Floats) -> Predicted:
        predicted = model.predict(rows, allow_absent)
        low, high = model.intervals(rows, COVERAGE, allow_absent).T
        sums[:] += np.sum((low <= truth) & (truth <= high)), np.sum(high - low)
        drawn.add(len(rows), lambda new: [truth[new], predicted[new]])
        return Predicted(truth, {OWN: predicted, MEAN: mean})

    scores.add_split(starmap(answered, scores.labelled(model, batches)))
    (truth, predicted), measures = drawn.parts(), scores.summary()
    covered, width = (sums / measures["rows"]).tolist()
    measures["coverage"] = covered if np.isfinite(width) else None
    return RegressionAssessment(measures, mean, width, truth, predicted)


def assess_classes(
    model: Model, batches: Iterable[Batch], allow_absent: bool = False
) -> Assessment:
    """Labels are text here, as in `evergrow evaluate`."""
    learned = learned_rows(model)
    rarer = positive_place(list(learned), list(learned.values()))
    scores = Scores(positive=None if rarer is None else list(learned)[rarer])
    drawn = Sample(min(SAMPLE_ROWS, max(SAMPLE_CELLS // model.schema.width, 50)))

    def answered(rows: Batch, truth: NDArray[Any]) -> Answered:
        answers, match = ask(model, rows, truth, allow_absent), model.match_columns(rows)
        drawn.add(len(rows), lambda new: [model.schema.encode(rows.take(new), match), truth[new]])
        return answers

    blocks = (block for batch in batches for block in batch.blocks())
    scores.add_split(starmap(answered, scores.labelled(model, blocks)))
    sample, labels = drawn.parts()
    code_of = {label: code for code, label in enumerate(learned_classes(model))}
    codes = np.array([code_of.get(label, -1) for label in labels], np.int64)
    measured = scores.pooled, scores.calibration, scores.summary(), scores.curves()
    classes = list(dict.fromkeys([*map(spelling, model.classes.tolist()), *scores.classes]))
    return Assessment(*measured, classes, scores.skipped, sample, codes)


def learned_classes(model: Model) -> list[str]:
    """By code."""
    return [spelling(label) for label in model.labels.learned]
