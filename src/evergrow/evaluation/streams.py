"""Answering each row of a stream before it is learned, while its label may be some rows late."""

from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.learners.base import Labels, Learner
from evergrow.model import Batch, Model
from evergrow.model.settings import is_regression


def tell_delay(model: Model, delay: int) -> None:
    """Set `label_delay`, in a method that has that setting."""
    if getattr(model.settings, "label_delay", delay) != delay:
        settings: dict[str, Any] = {"settings": replace(model.settings, label_delay=delay)}
        model.learner = replace(model.learner, **settings)


class Lagged:
    """Gives each row the value of the one `lag` rows before it, and `fill` where there is none.

    >>> lagged = Lagged(2, 0)
    >>> lagged(np.array([1, 2, 3])).tolist(), lagged(np.array([4])).tolist()
    ([0, 0, 1], [2])
    """

    def __init__(self, lag: int, fill: object) -> None:
        self._lag, self._fill = lag, fill
        self._held: NDArray[Any] = np.full(0, fill)

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        held = np.concatenate([self._held, values])
        due, self._held = np.split(held, [max(len(held) - self._lag, 0)])
        return np.concatenate([np.full(len(values) - len(due), self._fill), due])


class Stream:
    """Row `i` is answered, and then row `i - delay` is learned. Every row must have a label."""

    def __init__(self, model: Model, delay: int) -> None:
        self._model, self._delay = model, delay
        self._waiting: deque[Batch] = deque()
        self._n_waiting = 0

    def answer(self, batch: Batch) -> list[Floats] | Floats:
        """Each row's number, or its probabilities, by code, of the classes known at its turn."""
        if not self._model.regression:
            return self._in_turn(batch)
        if self._delay:
            return np.concatenate(self._in_turn(batch))
        return self._model.test_then_train(batch)

    def _in_turn(self, batch: Batch) -> list[Floats]:
        model = self._model
        answers: list[Floats] = []
        for block in batch.blocks():
            early = min(self._delay - self._n_waiting, len(block))
            self._waiting.append(block)
            self._n_waiting += early
            if early:
                answers.extend(_ask(model.learner, _encoded(model, block.take(slice(early)))))
            for due in self._release(len(block) - early):
                answers.extend(_teach(model, due, block.take(slice(early, early + len(due)))))
                early += len(due)
        return answers

    def _release(self, rows: int) -> Iterator[Batch]:
        while rows:
            oldest = self._waiting.popleft()
            if len(oldest) > rows:
                self._waiting.appendleft(oldest.take(slice(rows, None)))
                oldest = oldest.take(slice(rows))
            rows -= len(oldest)
            yield oldest


def _teach(model: Model, lesson: Batch, questions: Batch) -> list[Floats]:
    """Learn a batch, answering one question before each of its rows."""
    learner = model.learner
    questioned = _Questioned(model, questions)
    model.learner = cast(Learner, questioned)
    try:
        model.learn(lesson)
    finally:
        model.learner = learner
    return questioned.answers


class _Questioned:
    """Stands in for a model's learner, so that the model checks and encodes whole batches.

    That is several times quicker than handing the model one row at a time.
    """

    def __init__(self, model: Model, questions: Batch) -> None:
        self._model, self._learner, self._questions = model, model.learner, questions
        self.answers: list[Floats] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner, name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Learner:
        return deepcopy(self._learner, memo)

    def learn(self, X: Floats, y: Labels, weights: Floats | None = None) -> None:
        # Encoded only now, because the model's columns and categories change along the batch.
        done = len(self.answers)
        asked = _encoded(self._model, self._questions.take(slice(done, done + len(y))))
        for i in range(len(y)):
            row = slice(i, i + 1)
            self.answers.extend(_ask(self._learner, asked[row]))
            self._learner.learn(X[row], y[row], None if weights is None else weights[row])


def _encoded(model: Model, batch: Batch) -> Floats:
    if not model.schema.names:
        return np.zeros((len(batch), 0))
    return model.schema.encode(batch, model.match_columns(batch))


def _ask(learner: Learner, X: Floats) -> Iterable[Floats]:
    regression = is_regression(learner)
    if not learner.n_classes:
        return np.full((len(X), int(regression)), np.nan)
    answerer = learner.for_next_row()
    return answerer.scores(X) if regression else answerer.probabilities(X)
