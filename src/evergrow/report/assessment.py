"""What a model does on labelled rows, gathered in one pass and bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.evaluation import Confusion, Reliability
from evergrow.evaluation.scores import Answered, Scores, ask, learned_rows
from evergrow.model import Batch, Model
from evergrow.model.cells import spelling
from evergrow.model.scoring import Curve
from evergrow.model.threshold import positive_place
from evergrow.model.unwrap import trained_model

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 2**22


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


def assess_data(model: object, X: object, y: object) -> Assessment:
    model = trained_model(model)
    if X is None or y is None:
        raise InputError("a model is measured on rows and their labels; pass both X and y")
    return assess(model, [Batch.from_data(X, y)])


def assess(model: Model, batches: Iterable[Batch], allow_absent: bool = False) -> Assessment:
    """Labels are text here, as in `evergrow evaluate`."""
    learned = learned_rows(model)
    rarer = positive_place(list(learned), list(learned.values()))
    scores = Scores(positive=None if rarer is None else list(learned)[rarer])
    n_columns, random = model.schema.width, np.random.default_rng(0)
    room = min(SAMPLE_ROWS, max(SAMPLE_CELLS // n_columns, 50))
    sample, labels, lots = np.zeros((0, n_columns)), np.zeros(0, object), np.zeros(0)

    def sampled() -> Iterator[Answered]:
        """Each row draws a lot, and the lowest lots so far are the sample."""
        nonlocal sample, labels, lots
        for rows, truth in scores.labelled(model, (b for batch in batches for b in batch.blocks())):
            yield ask(model, rows, truth, allow_absent)
            lots = np.append(lots, random.random(len(rows)))
            kept = np.sort(np.argsort(lots)[:room])
            old, new = kept[kept < len(sample)], kept[kept >= len(sample)] - len(sample)
            added = model.schema.encode(rows.take(new), model.match_columns(rows))
            sample, labels = np.vstack([sample[old], added]), np.append(labels[old], truth[new])
            lots = lots[kept]

    scores.add_split(sampled())
    if not len(sample):
        raise InputError("no row has a label, so there is nothing to measure")
    code_of = {label: code for code, label in enumerate(learned_classes(model))}
    codes = np.array([code_of.get(label, -1) for label in labels], np.int64)
    measured = scores.pooled, scores.calibration, scores.summary(), scores.curves()
    classes = list(dict.fromkeys([*map(spelling, model.classes.tolist()), *scores.classes]))
    return Assessment(*measured, classes, scores.skipped, sample, codes)


def learned_classes(model: Model) -> list[str]:
    """By code."""
    return [spelling(label) for label in model.labels.learned]
