"""Looking at a table before it is learned: which rows are new, and whether they suit the model."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.learners.copies import row_hashes, with_labels
from evergrow.learners.verdict import Misses, class_misses
from evergrow.model.batch import Batch
from evergrow.model.history import History, Scores, Source, Update
from evergrow.model.lesson import Changes, Lesson, prepare
from evergrow.model.residuals import ErrorTally
from evergrow.model.row_weights import nothing_labelled
from evergrow.model.scoring import LEAST_PROBABILITY, Tally

if TYPE_CHECKING:
    from evergrow.model.model import Model

AS_EXPECTED, CONTRADICTS, SEEN_BEFORE = "as expected", "contradicts", "seen before"
FEWEST_LEADING = 16  # rows of an earlier table, with which another does not begin by chance
ANSWER_CELLS = 2**21

# The answers; how far each missed, and was foreseen to; and the scores that each promised.
Answered = tuple[Floats, tuple[Floats, Floats], dict[str, Floats]]


@dataclass(frozen=True)
class Outcome:
    """What `Model.update` found and did."""

    number: int | None = None  # for a table seen before, of the update that it repeats, if any
    verdict: str | None = None
    before: Scores | None = None  # of the answers to the new rows of known classes
    expected: Scores | None = None  # what those answers' own probabilities promised
    repeated: int = 0
    changes: Changes = field(default_factory=Changes)

    @property
    def facts(self) -> dict[str, Any]:
        """Those that the history keeps."""
        return {name: vars(self)[name] for name in ("verdict", "before", "expected", "repeated")}

    def summary(self) -> dict[str, Any]:
        return {"update": self.number, "rows": self.changes.rows, **self.facts}


class Trial:
    """A model's answers to labelled rows that it has not learned."""

    def __init__(self, model: Model) -> None:
        self._model, self._tally = model, ErrorTally() if model.regression else Tally()
        self._misses = Misses(model.learner.usual_misses())
        self._promised: Counter[str] = Counter()

    def add(self, lesson: Lesson) -> None:
        model, labels, batch = self._model, lesson.y, lesson.batch
        known = np.flatnonzero(lesson.codes < len(model.counts))
        step = ANSWER_CELLS // max(len(model.counts), 1) + 1
        for rows in (known[start : start + step] for start in range(0, len(known), step)):
            part, y = batch if len(rows) == len(batch) else batch.take(rows), labels[rows]
            weights = np.ones(len(rows)) if part.weights is None else part.weights
            answers, misses, promised = (_numbers if model.regression else _classes)(model, part, y)
            self._tally.add(y, answers, weights)
            self._misses.add(*misses, lesson.codes[rows], weights)
            self._promised.update({name: float(each @ weights) for name, each in promised.items()})

    def outcome(self, number: int, repeated: int) -> Outcome:
        if not self._tally.rows:
            return Outcome(number, AS_EXPECTED, None, None, repeated)
        expected: Scores = {name: x / self._misses.weight for name, x in self._promised.items()}
        verdict = CONTRADICTS if self._misses.contradict else AS_EXPECTED
        return Outcome(number, verdict, self._tally.summary(), expected, repeated)


def _classes(model: Model, batch: Batch, y: Ints) -> Answered:
    chances: Floats = model._ask("probabilities", batch, True)
    entropies = -(chances * np.log(np.maximum(chances, LEAST_PROBABILITY))).sum(axis=1)
    return chances, class_misses(chances, y), {"accuracy": chances.max(1), "log_loss": entropies}


def _numbers(model: Model, batch: Batch, y: Floats) -> Answered:
    learner: Any = model.learner
    match = model.match_columns(batch)
    X = np.vstack([model._to_answer(block, match) for block in batch.blocks()])
    answers = learner.answers()
    return answers.scores(X)[:, 0], answers.misses(X, y), {"mae": answers.usual_errors(X)}


class Inspection:
    """Checks every batch and changes nothing. Unless told to take them `again`, finds repeats."""

    def __init__(
        self, model: Model, batches: Iterable[Batch], name: str | None, confirm: bool, again: bool
    ) -> None:
        self._model, self._batches, self._confirm = model, batches, confirm
        trial, parts, skipped, weighted = Trial(model), [], 0, False
        for lesson in self._lessons(batches):
            pieces = [(row_hashes(X), y) for _, X, y, _ in lesson.pieces()]
            parts.append((lesson.labelled, pieces))
            skipped += lesson.changes.skipped
            weighted |= lesson.batch.weights is not None
            trial.add(lesson)
        if not any(pieces for _, pieces in parts):
            raise nothing_labelled(skipped, weighted)
        hashes, y = map(np.concatenate, zip(*(x for _, some in parts for x in some), strict=True))
        digests = with_labels(hashes, y).cumsum()
        self.source = Source(name, digests.item(-1), len(y))

        repeats, earlier = np.zeros(len(y), np.bool_), None
        if not again and model.counts:
            earlier = _longest_beginning(model.history, digests)
            rest = slice(earlier.source.length if earlier else 0, None)
            ends = np.array([update.end for update in model.history.updates], np.int64)
            repeats[:], repeats[rest] = True, model.learner.copies(hashes[rest], y[rest], ends)
        labelled = np.concatenate([flags for flags, _ in parts])
        self._repeats: Bools = np.zeros(len(labelled), np.bool_)
        self._repeats[labelled] = repeats
        if repeats.all():
            number = earlier.number if earlier and earlier.source.length == len(y) else None
            self.outcome = Outcome(number, SEEN_BEFORE, None, None, len(y))
            return
        if repeats.any():  # the answers to those would flatter the model
            trial = Trial(model)
            for lesson in self._lessons(self.new_rows()):
                trial.add(lesson)
        self.outcome = trial.outcome(model.full_history.number, int(repeats.sum()))

    def new_rows(self) -> Iterator[Batch]:
        done = 0
        for batch in self._batches:
            repeats, done = self._repeats[done : done + len(batch)], done + len(batch)
            if not repeats.all():
                yield batch.take(~repeats) if repeats.any() else batch

    def _lessons(self, batches: Iterable[Batch]) -> Iterator[Lesson]:
        model = self._model
        schema, labels, ignored, case = model.schema, model.labels, model.ignored, model.label_case
        for batch in batches:
            lesson = prepare(batch, schema, labels, ignored, case, self._confirm, in_turn=True)
            schema, labels = lesson.schema, lesson.classes
            yield lesson


def _longest_beginning(history: History, digests: Ints) -> Update | None:
    """The update whose whole table this one begins with, as a cumulative export does."""
    found = [
        update
        for update in history.updates
        if min(FEWEST_LEADING, len(digests)) <= update.source.length <= len(digests)
        and digests[update.source.length - 1] == update.source.digest
    ]
    return max(found, key=lambda update: update.source.length, default=None)
