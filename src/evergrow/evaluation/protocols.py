"""Ways to measure a model on a table that is read in batches, and so may exceed memory.

Each decides only which rows are learned and answered, and when. The measures are in `scores`,
which is given where a positive class or a threshold was chosen.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from evergrow.errors import InputError
from evergrow.evaluation.measures import Confusion
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.scores import Answered, Scores, ask, spelled
from evergrow.evaluation.splits import Split
from evergrow.evaluation.streams import Stream
from evergrow.model import Batch, Model
from evergrow.model.cells import object_array


def score_model(
    model: Model, batches: Iterable[Batch], allow_absent: bool = False, scores: Scores | None = None
) -> Scores:
    """Test a model, which learns nothing."""
    scores = scores or Scores()
    scores.add_split(ask(model, *rows, allow_absent) for rows in scores.labelled(model, batches))
    return scores


def score_splits(
    model: Model,
    rows: LabelledRows,
    splits: Sequence[Split],
    advance: Callable[[float], None] = lambda share: None,
    scores: Scores | None = None,
) -> Scores:
    """Fit a copy of the model afresh for each split, and test it on the rows held out."""
    scores = scores or Scores()
    scores.skipped = rows.skipped
    for split in splits:
        fresh = model.empty_copy()
        fresh.fit(rows.picked(split.learned))
        score_model(fresh, rows.picked(split.held_out), scores=scores)
        advance(len(scores.splits) / len(splits))
    return scores


def score_stream(
    model: Model, batches: Iterable[Batch], delay: int = 0, scores: Scores | None = None
) -> Scores:
    """Predict each row, and learn it `delay` rows later.

    An empty model is not scored on the first `delay` rows. Like the baseline, it gets the next
    one wrong.
    """
    scores, stream = scores or Scores(), Stream(model, delay)
    baseline = scores.baseline = Confusion()

    def answers() -> Iterator[Answered]:
        unscored, n_rows = 0 if model.counts else delay, 0
        labels: deque[str] = deque()  # the last one that came, and those still to come
        for batch, truth in scores.labelled(model, batches):
            rows, last = stream.answer(batch), []
            for label in truth:
                last.append(labels.popleft() if len(labels) > delay else None)
                labels.append(label)
            start, n_rows = max(unscored - n_rows, 0), n_rows + len(batch)
            for n_classes, run in groupby(rows[start:], len):
                probabilities = np.array(list(run))
                part = slice(start, start := start + len(probabilities))
                weights = batch.take(part).weights
                baseline.add(truth[part], object_array(last[part]), weights)
                classes = spelled(model.labels.by_code[:n_classes])
                yield Answered(truth[part], classes, probabilities, weights)
        if 0 < n_rows <= unscored:
            raise InputError(f"with a delay of {delay:,} rows, none of {n_rows:,} labels arrives")

    scores.add_split(answers())
    return scores
