"""Ways to measure a model on a table that is read in batches, and so may exceed memory.

Each decides only which rows are learned and answered, and when. The measures are in `scores`,
which is given where a positive class or a threshold was chosen.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from evergrow.errors import InputError
from evergrow.evaluation.regression import RegressionScores
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.scorer import Scorer, Turns
from evergrow.evaluation.scores import Scores
from evergrow.evaluation.splits import Split
from evergrow.evaluation.streams import Stream
from evergrow.model import Batch, Model


def score_model(
    model: Model, batches: Iterable[Batch], allow_absent: bool = False, scores: Scorer | None = None
) -> Scorer:
    """Test a model, which learns nothing."""
    scores = scores or _empty_scores(model)
    scores.add_model(model, batches, allow_absent)
    return scores


def score_splits(
    model: Model,
    rows: LabelledRows,
    splits: Sequence[Split],
    advance: Callable[[float], None] = lambda share: None,
    scores: Scorer | None = None,
) -> Scorer:
    """Fit a copy of the model afresh for each split, and test it on the rows held out."""
    scores = scores or _empty_scores(model)
    scores.skipped = rows.skipped
    for done, split in enumerate(splits, 1):
        fresh = model.empty_copy()
        fresh.fit(rows.picked(split.learned))
        scores.add_held_out(fresh, rows, split)
        advance(done / len(splits))
    return scores


def score_stream(
    model: Model, batches: Iterable[Batch], delay: int = 0, scores: Scorer | None = None
) -> Scorer:
    """Predict each row, and learn it `delay` rows later.

    An empty model is not scored on the first `delay` rows. Like the baseline, a classifier gets
    the next one wrong; a regression is not scored on that either.
    """
    scores, stream = scores or _empty_scores(model), Stream(model, delay)
    unscored = 0 if model.counts else delay + model.regression

    def turns() -> Iterator[Turns]:
        n_rows = 0
        for batch, truth in scores.labelled(model, batches):
            yield Turns(truth, stream.answer(batch), batch.weights, max(unscored - n_rows, 0))
            n_rows += len(batch)
        if 0 < n_rows <= unscored:
            raise InputError(
                f"with a delay of {delay:,} rows, none of {n_rows:,} labels arrives in time"
            )

    scores.add_stream(model, turns(), delay)
    return scores


def _empty_scores(model: Model) -> Scorer:
    return RegressionScores() if model.regression else Scores()
