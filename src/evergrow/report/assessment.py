"""What a model does on labelled rows, gathered in one pass and bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.evaluation import Confusion, Reliability
from evergrow.evaluation.protocols import Scores
from evergrow.model import Batch, Model
from evergrow.model.cells import spelling
from evergrow.model.unwrap import trained_model

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 2**22


@dataclass(frozen=True)
class Assessment:
    confusion: Confusion
    reliability: Reliability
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
    scores, n_columns, random = Scores([]), model.schema.width, np.random.default_rng(0)
    room = min(SAMPLE_ROWS, max(SAMPLE_CELLS // n_columns, 50))
    sample, labels, lots = np.zeros((0, n_columns)), np.zeros(0, object), np.zeros(0)

    def sampled() -> Iterator[Batch]:
        """Each row draws a lot, and the lowest lots so far are the sample."""
        nonlocal sample, labels, lots
        for rows, truth in scores.labelled(model, (b for batch in batches for b in batch.blocks())):
            yield rows
            lots = np.append(lots, random.random(len(rows)))
            kept = np.sort(np.argsort(lots)[:room])
            old, new = kept[kept < len(sample)], kept[kept >= len(sample)] - len(sample)
            added = model.schema.encode(rows.take(new), model.match_columns(rows))
            sample, labels = np.vstack([sample[old], added]), np.append(labels[old], truth[new])
            lots = lots[kept]

    scores.add_split(model, sampled(), allow_absent)
    if not len(sample):
        raise InputError("no row has a label, so there is nothing to measure")
    code_of = {label: code for code, label in enumerate(learned_classes(model))}
    codes = np.array([code_of.get(label, -1) for label in labels], np.int64)
    return Assessment(scores.pooled, scores.calibration, scores.skipped, sample, codes)


def learned_classes(model: Model) -> list[str]:
    """By code."""
    return [spelling(label) for label in model.labels.learned]
