"""A schema, its classes and a learner: the core that every adapter and command calls."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats
from evergrow.errors import EvergrowError, InputError, UnsupportedError
from evergrow.learners import DEFAULT_METHOD
from evergrow.learners.base import Labels
from evergrow.model.batch import Batch
from evergrow.model.cells import shown
from evergrow.model.classes import Classes, LabelCase, distinct_labels
from evergrow.model.growth import Growth
from evergrow.model.history import History, Source, beside_expected
from evergrow.model.inputs import read_labels
from evergrow.model.lesson import Changes, Lesson, prepare, rounded_overhead
from evergrow.model.matching import Match
from evergrow.model.predictor import IMPORTANCES, Predictor
from evergrow.model.room import make_room
from evergrow.model.row_weights import read_weight
from evergrow.model.schema import Schema, renamed
from evergrow.model.settings import ClassWeight, is_regression, new_learner, read_weights
from evergrow.model.table import Encoded, Table, UnsettledError, surveyed
from evergrow.model.updating import CONTRADICTS, SEEN_BEFORE, Inspection, Outcome

if TYPE_CHECKING:
    from evergrow.model.forgetting import Found

ONE_ROW = Changes(rows=1)
WORTH_A_COPY = 64  # rows, beside which a copy of a published method costs little
CROWDED_ROWS = 4_096  # prepared at a time while categories run out of room


__all__ = ["Encoded", "Model"]


class Model(Predictor):
    """Checks and encodes rows for a learner. A batch that is refused changes nothing."""

    @classmethod
    def create(
        cls,
        method: str = DEFAULT_METHOD,
        *,
        class_weight: ClassWeight = None,
        label_case: LabelCase = "ask",
        **settings: Any,
    ) -> Model:
        """An empty model. `settings` are the fields of the method's settings class."""
        weights = read_weights(class_weight)
        learner = new_learner(method, weights is None and class_weight is not None, settings)
        if weights and is_regression(learner):
            raise InputError("a regression has no classes to weigh")
        return cls(learner, weights=weights, label_case=label_case)

    def empty_copy(self) -> Model:
        """A model with the same settings, target and notes that has learned nothing."""
        learner = type(self.learner)(settings=self.settings)  # type: ignore[call-arg]
        return replace(
            self,
            learner=learner,
            schema=Schema(),
            labels=Classes(),
            counts=[],
            rows_skipped=0,
            history=History(),
            ignored=dict(self.ignored),
            attachments={k: v for k, v in self.attachments.items() if k != IMPORTANCES},
            notes=dict(self.notes),
        )

    def snapshot(self) -> Model:
        """A cheap copy that only answers, and may do so in other threads while this one learns."""
        learner, ignored = self.learner.snapshot(), dict(self.ignored)
        return replace(self, learner=learner, counts=self.counts[:], ignored=ignored)

    def predict_only(self) -> Model:
        """A copy for sharing, with as few training rows as the method allows: by default, none."""
        learner, attachments = self.learner.predict_only(), dict(self.attachments)
        if learner is not self.learner and self.has_importances:
            attachments[IMPORTANCES] = self.importances()
        # A digest would let anyone test a guess at a table.
        updates = tuple(replace(u, source=Source(u.source.name)) for u in self.history.updates)
        history = replace(self.history, updates=updates)
        return replace(self, learner=learner, attachments=attachments, history=history)

    def fit(self, batches: Iterable[Batch], *, classes: Any = None) -> None:
        """Forget everything, learn a whole table and settle. The batches may be read again."""
        if isinstance(batches, Iterator):
            batches = list(batches)
        try:
            fresh = self._fitted(batches, classes, None)
        except UnsettledError:
            fresh = self._fitted(batches, classes, surveyed(self._expecting(classes), batches))
        fresh._check_weights()
        vars(self).update(vars(fresh))

    def learn(self, batch: Batch, *, classes: Any = None, confirm_columns: bool = False) -> Changes:
        """Learn more rows, in order. `classes` lists labels that may come later.

        `confirm_columns` accepts a new column whose name is like that of an absent one.
        """
        labels = self._declaring(classes)
        if row := self._familiar_row(batch, labels):
            self.learner.learn(*row)
            self._count(*row[:2])
            return ONE_ROW
        return reduce(Changes.then, self._in_turn(batch, labels, confirm_columns, self._learn))

    def learn_row(self, row: Mapping[Any, Any], label: Any, weight: Any = 1.0) -> None:
        """Learn one dict, whose keys match as in `predict_row`."""
        code = self.labels.code_of(label)
        weights = None
        if type(weight) is not float or weight != 1.0:
            weight = read_weight(weight)
            weights = np.array([weight])
        if (
            code is None
            or not (weight and self.counts)
            or (X := self.schema.encode_row(row)) is None
        ):
            batch = Batch.from_row(row, label, any_keys=True)
            batch.weights = weights
            self.learn(batch)
        else:
            self.learner.learn(X, y := self.labels.one_to_learn(label, code), weights)
            self._count(X, y)

    def test_then_train(
        self, batch: Batch, *, classes: Any = None, confirm_columns: bool = False
    ) -> NDArray[Any]:
        """Each row's prediction from before its label; None or NaN from an empty model."""
        labels = self._declaring(classes)
        if row := self._familiar_row(batch, labels):
            answers = self.learner.test_then_train(*row)
            self._count(*row[:2])
            return labels.answered(answers)
        parts = self._in_turn(batch, labels, confirm_columns, self._test_then_train, asks=True)
        return self.labels.answered(np.concatenate(parts))

    @contextmanager
    def answering_next_row(self) -> Iterator[None]:
        """Within the block, answer as `test_then_train` does for a row that has its label."""
        before, self.next_row = self.next_row, True
        try:
            yield
        finally:
            self.next_row = before

    def settle(self) -> None:
        """Finish the work that learning put off, as at the end of a file."""
        if self.counts:
            self.learner.settle()
            self.history = self.full_history

    def update(
        self,
        batches: Iterable[Batch],
        source: str | None = None,
        *,
        strict: bool = False,
        again: bool = False,
        confirm_columns: bool = False,
    ) -> Outcome:
        """Answer a table's new rows, then learn them and settle. The batches are read again.

        `strict` refuses rows that contradict the model. `again` also learns those learned before.
        """
        if isinstance(batches, Iterator):
            batches = list(batches)
        inspection = Inspection(self, batches, source, confirm_columns, again)
        outcome, earlier = inspection.outcome, self.full_history
        if strict and outcome.verdict == CONTRADICTS:
            scores = beside_expected(outcome.before, outcome.expected)
            raise InputError(f"the rows contradict the model, so none was learned: {scores}")
        if outcome.verdict == SEEN_BEFORE:
            # A method that can take no more rows says so, whichever they are.
            self.learner.learn(np.zeros((0, self.schema.width)), np.zeros(0, np.int64))
            return outcome
        lessons = [self.learn(b, confirm_columns=confirm_columns) for b in inspection.new_rows()]
        self.learner.settle(keep_copies=True)
        self.history = earlier
        self.history = self._history_closing(source=inspection.source, **outcome.facts)
        return replace(outcome, changes=reduce(Changes.then, lessons))

    def forget(self, batches: Iterable[Batch]) -> Found:
        """Rebuild the model without these rows. Those that it never learned change nothing."""
        from evergrow.model import forgetting

        found = forgetting.find(self, batches)
        if found.rows:
            vars(self).update(vars(forgetting.rebuilt(self, found.arrivals)))
        return found

    def forget_update(self, number: int) -> Found:
        """The same for the rows that an update brought. The first table is update 0."""
        from evergrow.model import forgetting

        forgetting.forgetful(self)
        rows = self.full_history.rows_of(number)
        found = forgetting.Found(np.arange(rows.start, rows.stop), len(rows), len(rows))
        if found.rows:
            vars(self).update(vars(forgetting.rebuilt(self, found.arrivals)))
        return found

    def retire_columns(self, names: Iterable[str]) -> None:
        """Stop using columns. Later frames and files may still have them."""
        retired = self._known_columns([names] if isinstance(names, str) else names)
        keep = np.array([name not in retired for name in self.schema.names], np.bool_)
        if not retired:
            return
        if not keep.any():
            raise InputError("a model must keep at least one column")
        self.learner.drop_columns(keep[self.schema.owners])
        self._change_schema(self.schema.keeping(keep))
        self.history = replace(self.history, columns=int(keep[: self.history.columns].sum()))
        self.ignored.update(dict.fromkeys(retired, "retired"))

    def rename_columns(self, mapping: Mapping[str, str]) -> None:
        """Give columns new names, as old name to new. What was learned stays."""
        self._known_columns(mapping)
        if self.weight_column in mapping.values():
            raise InputError(
                f"{shown(self.weight_column)} holds the weights, so no column can take its name"
            )
        self._change_schema(renamed(self.schema, mapping))
        for name in mapping.values():
            self.ignored.pop(name, None)

    def _declaring(self, classes: Any) -> Classes:
        return self.labels if classes is None else self.labels.declare(read_labels(classes))

    def _expecting(self, classes: Any) -> Model:
        fresh = self.empty_copy()
        fresh.labels = fresh._declaring(classes)
        return fresh

    def _fitted(self, batches: Iterable[Batch], classes: Any, schema: Schema | None) -> Model:
        """A fitted copy. Without a schema, it makes one as it reads."""
        fresh = self._expecting(classes)
        if schema is not None:
            fresh.learner.set_columns(schema.categorical)
            fresh._change_schema(schema)
        rows = Table(fresh, batches, settled=schema is not None)
        in_memory = isinstance(batches, list | tuple) and not any(b.sparse for b in batches)
        fresh.learner.fit(list(rows) if in_memory else rows)
        source = Source(None, rows.digest.item(), fresh.rows_learned)
        fresh.history = fresh._history_closing(source=source)
        return fresh

    def _in_turn[T](
        self,
        batch: Batch,
        labels: Classes,
        confirm_columns: bool,
        teach: Callable[[Batch, Lesson], T],
        asks: bool = False,
    ) -> list[T]:
        """Teach a batch, in parts where the learner must change between two rows.

        With `asks`, the rows that teach nothing will be answered, so they are checked too.
        """
        lesson = self._prepare(batch, labels, confirm_columns)
        if asks and lesson.schema.names and not lesson.labelled.all():
            match = lesson.schema.match(batch, self.ignored)
            for block in batch.take(~lesson.labelled).blocks():
                lesson.schema.encode(block, match)
        if self._stop(lesson) is None:
            return [teach(batch, lesson)]
        before = vars(self) | {"learner": deepcopy(self.learner), "counts": self.counts[:]}
        self.labels = labels
        try:
            return [teach(*part) for part in self._parts(batch, lesson)]
        except EvergrowError:
            vars(self).update(before)
            raise

    def _parts(self, rest: Batch, whole: Lesson) -> Iterator[tuple[Batch, Lesson]]:
        most = len(rest) if whole.crowded is None else CROWDED_ROWS
        while len(rest):
            part = rest.take(slice(most))
            lesson = self._prepare(part, self.labels, True)
            full: tuple[str, ...] = ()
            if (stop := self._stop(lesson)) == 0:
                self._change_schema(make_room(self.schema, self.learner))
                full, stop = lesson.changes.full_columns, 1
            while stop:
                part = part.take(slice(stop))
                lesson = self._prepare(part, self.labels, True)
                stop = self._stop(lesson)
            lesson.changes = lesson.changes.then(Changes(full_columns=full))
            yield part, lesson
            rest = rest.take(slice(len(part), None))

    def _stop(self, lesson: Lesson) -> int | None:
        """The first row that needs room for a category, or more columns for a date."""
        crowded = lesson.crowded if self.learner.forgets_categories else None
        dated = lesson.dated if self.method == DEFAULT_METHOD else None
        return min((row for row in (crowded, dated) if row is not None), default=None)

    def _learn(self, _batch: Batch, lesson: Lesson) -> Changes:
        with self._adopting(lesson):
            for start, X, y, weights in lesson.pieces(np.array(list(lesson.overheads))):
                self._set_overhead(lesson.overheads.get(start))
                self.learner.learn(X, y, weights)
                self.schema = self.schema.having_learned(X)
        return lesson.changes

    def _test_then_train(self, batch: Batch, lesson: Lesson) -> Labels:
        answers = self.labels.unanswered(len(batch))
        taught, asked = np.flatnonzero(lesson.labelled), np.flatnonzero(~lesson.labelled)
        questions = batch.take(asked)
        # A row that teaches nothing is answered once the rows before it are learned.
        due, weightless = np.searchsorted(taught, asked), _labelled_but_weightless(questions)

        def answer(n_taught: int) -> None:
            now = slice(*np.searchsorted(due, [n_taught, n_taught + 1]))
            if now.start < now.stop and self.learner.n_classes:
                answers[asked[now]] = self._codes_in_turn(questions.take(now), weightless[now])

        with self._adopting(lesson):
            cuts = np.append(due, list(lesson.overheads)).astype(int)
            for start, X, y, weights in lesson.pieces(cuts):
                answer(start)
                self._set_overhead(lesson.overheads.get(start))
                rows = taught[start : start + len(y)]
                answers[rows] = self.learner.test_then_train(X, y, weights)
                self.schema = self.schema.having_learned(X)
            answer(len(taught))
        return answers

    def _count(self, X: Floats, y: Labels) -> None:
        """Take note of one row that was learned."""
        self.counts[y.item() if len(self.counts) > 1 else 0] += 1
        if self.schema.cycles:
            self.schema = self.schema.having_learned(X)

    def _codes_in_turn(self, questions: Batch, labelled: Bools) -> Labels:
        """Predicted codes for rows that are not learned. Those with a label are next rows."""
        codes = self._ask("scores", questions, True, self.labels.decided)
        if labelled.any():
            with self.answering_next_row():
                next_rows = questions.take(labelled)
                codes[labelled] = self._ask("scores", next_rows, True, self.labels.decided)
        return codes

    def _familiar_row(self, batch: Batch, labels: Classes) -> Encoded | None:
        """A single row that brings nothing new, encoded without the cost of a `Lesson`."""
        given, schema = batch.labels, self.schema
        if given is None or len(given) != 1 or labels is not self.labels or batch.sparse:
            return None
        if (code := labels.code_of(given.item())) is None or not self.counts:
            return None
        if batch.weights is not None and not batch.weights.item():
            return None
        match = self.match_columns(batch)
        if match.new or match.case_matched or (match.absent and not batch.from_dict):
            return None
        if schema.categories or schema.undecided or schema.times:
            growth = Growth(schema, batch, match, in_turn=True)
            if growth.schema is not schema or growth.crowded:
                return None
        X = schema.encode(batch, match)
        if batch.names and (self._recent is None or self._recent[1] is not match):
            self._remember(batch.names, match)
        return X, labels.one_to_learn(given.item(), code), batch.weights

    def _prepare(
        self, batch: Batch, labels: Classes, confirm_columns: bool, in_turn: bool = True
    ) -> Lesson:
        case = self.label_case
        return prepare(batch, self.schema, labels, self.ignored, case, confirm_columns, in_turn)

    @contextmanager
    def _adopting(self, lesson: Lesson) -> Iterator[None]:
        """Take on a lesson's columns and classes, and give them up if the learner refuses it."""
        before = dict(vars(self))
        # More classes, columns or bytes may pass a limit after some rows were learned. Only
        # a stream of dicts adds columns too often to pay for a copy each time.
        streamed = lesson.batch.from_dict and len(lesson.codes) == 1
        widens = lesson.schema.width > self.schema.width and not streamed
        # After Ctrl-C, a learner that counts its rows says how many of these it has.
        uncounted = len(lesson.codes) >= WORTH_A_COPY and self.learner.n_rows is None
        if copied := bool(widens or uncounted or lesson.changes.new_classes or lesson.overheads):
            before["learner"] = deepcopy(self.learner)
        try:
            self._adopt(lesson)
            yield
        except BaseException as error:
            refused = isinstance(error, EvergrowError)
            if copied or (refused and self.learner.n_columns == before["schema"].width):
                vars(self).update(before)
                if not np.array_equal(self.learner.categorical, self.schema.categorical):
                    self.learner.set_columns(self.schema.categorical)
            elif (rows := self.learner.n_rows) is not None:  # those need the new schema
                learned = lesson.codes[: rows - sum(before["counts"])]
                counts = np.bincount(learned, minlength=len(self.counts)) + before["counts"]
                self.counts = counts.tolist()
            raise

    def _adopt(self, lesson: Lesson) -> None:
        schema, labels = lesson.schema, lesson.classes
        if (schema.width, len(schema.categories)) != (
            self.schema.width,
            len(self.schema.categories),
        ):
            self.learner.set_columns(schema.categorical)
        if self.weights is not None and len(labels) > len(self.labels):
            weights = self._weights_for(labels)
            self.learner.weigh_classes(np.array([weights.get(c, 1.0) for c in labels.learned]))
        counts = np.bincount(lesson.codes, minlength=len(self.counts))
        counts[: len(self.counts)] += np.array(self.counts, np.int64)
        self.schema, self.labels, self.counts = schema, labels, counts.tolist()
        self.rows_skipped += lesson.changes.skipped
        if lesson.changes.rows:
            self._remember(lesson.batch.names, lesson.match)

    def _remember(self, names: tuple[str, ...] | None, match: Match) -> None:
        n_matched = len(self.schema.names) - len(match.absent)
        exact = names and len(names) == n_matched and not match.case_matched
        self._recent = (names, match) if names and exact else None

    def _weights_for(self, labels: Classes) -> dict[Any, float]:
        weights = self.weights or {}
        return dict(
            zip(labels.resolve(list(weights), False, "keep"), weights.values(), strict=True)
        )

    def _check_weights(self) -> None:
        """As in scikit-learn: an unknown label beside a class without a weight is a slip."""
        weighted = self._weights_for(self.labels)
        unknown = [label for label in weighted if label not in self.labels.codes]
        if unknown and not weighted.keys() >= self.labels.codes.keys():
            raise InputError(
                f"class_weight names {shown(unknown)}, but the classes are "
                f"{shown(self.classes.tolist())}"
            )

    def _set_overhead(self, n_bytes: int | None) -> None:
        if n_bytes is not None:
            self.learner.set_overhead(n_bytes)

    def _change_schema(self, schema: Schema) -> None:
        self.schema, self._recent = schema, None
        with suppress(UnsupportedError):  # a model that only predicts has no memory to share out
            self._set_overhead(rounded_overhead(schema.n_bytes + self.labels.n_bytes))

    def _known_columns(self, names: Iterable[str]) -> dict[str, None]:
        chosen = dict.fromkeys(names)
        if unknown := chosen.keys() - self.schema.names:
            raise InputError(f"the model has no column called {shown(min(unknown, key=str))}")
        return chosen


def _labelled_but_weightless(batch: Batch) -> Bools:
    if batch.weights is None or batch.labels is None:
        return np.zeros(len(batch), np.bool_)
    found: Bools = (batch.weights == 0) & (distinct_labels(batch.labels)[1] >= 0)
    return found
