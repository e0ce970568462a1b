"""Every measure of a regression's answers, beside those of the mean and of the last value."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.scorer import Scorer, Turns
from evergrow.evaluation.splits import Split
from evergrow.evaluation.streams import Lagged
from evergrow.evaluation.validation import deviation
from evergrow.model import Batch, Model
from evergrow.model.residuals import LAST, MEAN, MEASURES, OWN, ErrorTally, RunningMean
from evergrow.model.row_weights import nothing_labelled


class Predicted(NamedTuple):
    """Some rows' targets, and what the model and each baseline said: for each row, or for all."""

    truth: Floats
    answers: Mapping[str, Floats | float]
    weights: Floats | None = None


class RegressionScores(Scorer):
    def __init__(self) -> None:
        self._pooled: defaultdict[str, ErrorTally] = defaultdict(ErrorTally)
        self._by_split: list[dict[str, Any]] = []

    def _truth(self, labels: NDArray[Any]) -> tuple[Floats, Bools]:
        return labels, ~np.isnan(labels)

    def add_model(self, model: Model, batches: Iterable[Batch], allow_absent: bool = False) -> None:
        baselines = {MEAN: baseline_mean(model, batches)}
        self.add_split(self._asked(model, batches, allow_absent, baselines))

    def add_held_out(self, model: Model, rows: LabelledRows, split: Split) -> None:
        mean = RunningMean()
        mean.add(rows.targets[split.learned], rows.weights[split.learned])
        baselines = {MEAN: mean.value}
        if split.latest is not None:
            baselines[LAST] = rows.targets[split.latest]
        self.add_split(self._asked(model, rows.picked(split.held_out), False, baselines))

    def add_stream(self, model: Model, turns: Iterable[Turns], delay: int) -> None:
        mean = _learned_mean(model)
        # A saved model's mean stands in for both, until a label has come.
        means, lasts = Lagged(delay + 1, mean.value), Lagged(delay + 1, mean.value)

        def predicted() -> Iterator[Predicted]:
            for truth, answers, weights, first in turns:
                so_far = mean.add(truth, weights)
                said = {OWN: answers, MEAN: means(so_far), LAST: lasts(truth)}
                scored = {name: of[first:] for name, of in said.items()}
                yield Predicted(truth[first:], scored, None if weights is None else weights[first:])

        self.add_split(predicted())

    def _asked(
        self,
        model: Model,
        batches: Iterable[Batch],
        allow_absent: bool,
        baselines: Mapping[str, float],
    ) -> Iterator[Predicted]:
        for batch, truth in self.labelled(model, batches):
            answers = model.predict(batch, allow_absent)
            yield Predicted(truth, {OWN: answers, **baselines}, batch.weights)

    def add_split(self, parts: Iterable[Predicted]) -> None:
        tallies: defaultdict[str, ErrorTally] = defaultdict(ErrorTally)
        for truth, answers, weights in parts:
            for name, said in answers.items():
                tallies[name].add(truth, said, weights)
        self._by_split.append(tallies[OWN].summary())
        for name, tally in tallies.items():
            self._pooled[name].merge(tally)

    def summary(self) -> dict[str, Any]:
        """A baseline's keys begin with its name. A measure that is undefined is None."""
        if not (rows := self._pooled[OWN].rows):
            raise nothing_labelled(self.skipped, self.weighted)
        result: dict[str, Any] = {"rows": rows}
        for prefix, tally in self._pooled.items():
            result |= {prefix + name: tally.summary()[name] for name in MEASURES}
        if len(self._by_split) > 1:
            each = {name: [split[name] for split in self._by_split] for name in MEASURES}
            result["spread"] = {name: deviation(values) for name, values in each.items()}
            result["splits"] = each
        return result | {"skipped": self.skipped}


def baseline_mean(model: Model, batches: Iterable[Batch]) -> float:
    """Of the targets that a model holds. A predict-only copy has none, so these stand in."""
    if not model.learner.summary()["predict_only"]:
        return _learned_mean(model).value
    mean = RunningMean()
    for batch, truth in RegressionScores().labelled(model, batches):
        mean.add(truth, batch.weights)
    return mean.value


def _learned_mean(model: Model) -> RunningMean:
    learner: Any = model.learner
    mean, rows = RunningMean(), learner.held()
    mean.add(rows.labels, rows.weights)
    return mean
