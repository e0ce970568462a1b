"""Looking at a table before it is learned: which rows are new, and whether they suit the model."""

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
from evergrow.model.row_weights import nothing_labelled
from evergrow.model.scoring import LEAST_PROBABILITY, Tally

if TYPE_CHECKING:
    from evergrow.model.model import Model

AS_EXPECTED, CONTRADICTS, SEEN_BEFORE = "as expected", "contradicts", "seen before"
FEWEST_LEADING = 16  # rows of an earlier table, with which another does not begin by chance
ANSWER_CELLS = 2**21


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

    def __init__(self, model: "Model") -> None:
        self._model, self._tally = model, Tally()
        self._misses, self._promised = Misses(model.learner.usual_misses()), np.zeros(2)

    def add(self, batch: Batch, codes: Ints) -> None:
        model = self._model
        known = np.flatnonzero(codes < len(model.labels))
        step = ANSWER_CELLS // max(len(model.labels), 1) + 1
        for rows in (known[start : start + step] for start in range(0, len(known), step)):
            part = batch if len(rows) == len(batch) else batch.take(rows)
            chances: Floats = model._ask("probabilities", part, True)
            weights = np.ones(len(rows)) if part.weights is None else part.weights
            self._tally.add(codes[rows], chances, weights)
            self._misses.add(*class_misses(chances, codes[rows]), codes[rows], weights)
            entropies = -(chances * np.log(chances + LEAST_PROBABILITY)).sum(axis=1)
            self._promised += np.stack([chances.max(axis=1), entropies]) @ weights

    def outcome(self, number: int, repeated: int) -> Outcome:
        if not self._tally.rows:
            return Outcome(number, AS_EXPECTED, None, None, repeated)
        accuracy, log_loss = (self._promised / self._misses.weight).tolist()
        verdict = CONTRADICTS if self._misses.contradict else AS_EXPECTED
        expected: Scores = {"accuracy": accuracy, "log_loss": max(log_loss, 0.0)}
        return Outcome(number, verdict, self._tally.summary(), expected, repeated)


class Inspection:
    """Checks every batch and changes nothing. Unless told to take them `again`, finds repeats."""

    def __init__(
        self, model: "Model", batches: Iterable[Batch], name: str | None, confirm: bool, again: bool
    ) -> None:
        self._model, self._batches, self._confirm = model, batches, confirm
        trial, parts, skipped, weighted = Trial(model), [], 0, False
        for lesson in self._lessons(batches):
            pieces = [(row_hashes(X), y) for _, X, y, _ in lesson.pieces()]
            parts.append((lesson.labelled, pieces))
            skipped += lesson.changes.skipped
            weighted |= lesson.batch.weights is not None
            trial.add(lesson.batch, lesson.codes)
        if not any(pieces for _, pieces in parts):
            raise nothing_labelled(skipped, weighted)
        hashes, y = map(np.concatenate, zip(*(x for _, some in parts for x in some), strict=True))
        digests = with_labels(hashes, y).cumsum()
        self.source = Source(name, digests.item(-1), len(y))

        repeats, earlier = np.zeros(len(y), np.bool_), None
        if not again and model.counts:
            earlier = _longest_beginning(model.history, digests)
            rest = slice(earlier.source.length if earlier else 0, None)
            repeats[:], repeats[rest] = True, model.learner.copies(hashes[rest], y[rest])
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
                trial.add(lesson.batch, lesson.codes)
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
