"""Several methods on the same splits of a table."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.evaluation.baselines import BASELINES, Task, run_baseline
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.scores import Answered, Scores, spelled
from evergrow.evaluation.splits import Split
from evergrow.evaluation.validation import deviation
from evergrow.model import Batch, Model, Schema
from evergrow.model.classes import Classes
from evergrow.model.lesson import prepare


class Answers(NamedTuple):
    predicted: NDArray[Any]
    neurons: int  # for the SVM, support vectors
    rows_used: int  # all of them, unless the method leaves some out
    trees: int = 0
    classes: NDArray[Any] = np.zeros(0)
    probabilities: Floats | None = None  # (rows, classes)
    only_ranks: bool = False  # they put rows in order, and mean no more


# Learns the first batches, and answers the second, which have no labels.
Contender = Callable[[list[Batch], list[Batch]], Answers]


class Trial(NamedTuple):
    accuracy: float
    majority_accuracy: float
    balanced_accuracy: float
    log_loss: float | None
    brier: float | None
    roc_auc: float | None
    average_precision: float | None
    neurons: int
    trees: int
    rows_used: int
    seconds: float  # to learn, any search included, and to predict


@dataclass
class Result:
    """A trial for each split, or none and the reason why the method refused the table."""

    trials: list[Trial]
    refusal: str | None = None

    def mean(self, measure: str) -> float:
        """Over the splits in which it is defined."""
        return float(np.mean(values)) if (values := self._values(measure)) else np.nan

    def spread(self, measure: str) -> float:
        return deviation(self._values(measure))

    def summary(self) -> dict[str, Any]:
        means: dict[str, Any] = {measure: self.mean(measure) for measure in Trial._fields}
        spreads = {measure: self.spread(measure) for measure in Trial._fields}
        return means | {"spread": spreads, "refused": self.refusal}

    def _values(self, measure: str) -> list[float]:
        values = (getattr(trial, measure) for trial in self.trials)
        return [value for value in values if value is not None]


def contender(method: str, seed: int = 0, **settings: Any) -> Contender:
    """One of evergrow's methods, or of `BASELINES`."""
    if method in BASELINES:
        return lambda train, test: _baseline_answers(method, train, test, seed)
    empty = Model.create(method, random_state=seed, label_case="keep", **settings)

    def answers(train: list[Batch], test: list[Batch]) -> Answers:
        model = empty.empty_copy()
        model.fit(train)
        used = model.learner.summary().get("rows_used", model.rows_learned)
        probabilities = np.concatenate([model.probabilities(batch) for batch in test])
        predicted, learner = model.classes[probabilities.argmax(axis=1)], model.learner
        size = learner.n_neurons, used, learner.n_trees
        return Answers(predicted, *size, model.classes, probabilities)

    return answers


def _baseline_answers(name: str, train: list[Batch], test: list[Batch], seed: int) -> Answers:
    """A baseline gets the matrix that evergrow's learners get, with the cycles of each date."""
    lesson = prepare(Batch.concatenate(train), Schema(), Classes(), (), "keep", True)
    X = np.concatenate([piece[1] for piece in lesson.pieces()])
    schema, classes = lesson.schema.having_learned(X), lesson.classes.by_code
    blocks = (block for batch in test for block in batch.blocks())
    asked = schema.hold_dates(np.concatenate([schema.encode(b, schema.match(b)) for b in blocks]))
    found = run_baseline(name, Task(X, lesson.codes, asked, schema.categorical, seed))
    size = found.neurons, len(X), found.trees
    return Answers(classes[found.predicted], *size, classes, found.probabilities, found.only_ranks)


def _labels(batches: Iterable[Batch]) -> NDArray[Any]:
    return np.concatenate([batch.labels for batch in batches if batch.labels is not None])


def _unlabelled(batches: Iterable[Batch]) -> list[Batch]:
    return [replace(batch, labels=None) for batch in batches]


def run_trial(
    method: Contender, train: list[Batch], test: list[Batch], positive: str | None = None
) -> Trial:
    started = time.perf_counter()
    answers = method(train, _unlabelled(test))
    seconds = time.perf_counter() - started
    truth, scores = spelled(_labels(test)), Scores(positive=positive)
    chances = np.zeros((len(truth), 0)) if answers.probabilities is None else answers.probabilities
    predicted = spelled(answers.predicted)
    scores.add_split([Answered(truth, spelled(answers.classes), chances, predicted=predicted)])
    if positive not in scores.classes:  # neither learned nor tested in this split
        scores.positive = None
    measures: dict[str, Any] = scores.summary() | answers._asdict() | {"seconds": seconds}
    if answers.only_ranks:
        measures |= {"log_loss": None, "brier": None}
    return Trial(*(measures[name] for name in Trial._fields))


def compare(
    contenders: Mapping[str, Contender],
    parts: Iterable[tuple[list[Batch], list[Batch]]],
    advance: Callable[[], None] = lambda: None,
    positive: str | None = None,
) -> dict[str, Result]:
    """Try each contender on each pair of training and test rows.

    One that refuses any split gets no score: the splits that it took may be the easier ones.
    """
    results = {name: Result([]) for name in contenders}
    for train, test in parts:
        for name, method in contenders.items():
            if results[name].refusal is None:
                try:
                    results[name].trials.append(run_trial(method, train, test, positive))
                except InputError as error:
                    results[name] = Result([], str(error))
            advance()
    return results


def parts_of(
    rows: LabelledRows, splits: Sequence[Split]
) -> Iterable[tuple[list[Batch], list[Batch]]]:
    return ((list(rows.picked(s.learned)), list(rows.picked(s.held_out))) for s in splits)


def warm_up(contenders: Mapping[str, Contender]) -> None:
    """Load each method's code, so that its first trial is not charged for that."""
    X = np.random.default_rng(0).normal(size=(60, 2))
    table = [Batch.from_data(X, X[:, 0] > X[:, 1] ** 2)]
    compare(contenders, [(table, table)])
