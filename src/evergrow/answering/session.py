"""Answers rows and learns the labelled ones, with the same result however they are bunched."""

from typing import Any

import numpy as np

from evergrow.answering.questions import Questions
from evergrow.answering.rows import Row, RowParser, encode
from evergrow.errors import InputError, UnsupportedError
from evergrow.model import Batch
from evergrow.model.cells import Declared, object_array, shown
from evergrow.model.columns.times import needs_order

TRUTH = {"True": True, "true": True, "False": False, "false": False}


class Session:
    """`learned`, `answered` and `refused` count rows. `tell` hears of new columns and classes."""

    def __init__(self, parser: RowParser, questions: Questions, learn: bool = True) -> None:
        self.parser, self.learn = parser, learn
        self.model, self.tell = parser.model, parser.tell
        self.questions = questions.check(self.model, learn)
        self.learned = self.answered = self.refused = 0
        self._labels_only = questions == Questions()
        self._seen_labels: set[str | None] = {None}
        self._note_columns()

    def reply(self, lines: list[bytes]) -> str:
        """A line of JSON for each row."""
        replies: list[dict[str, Any]] = []
        run: list[Row] = []
        run_keys = None
        for row in self.parser.parse(lines, labelled=self.learn):
            # Neighbours go to the model together, which is many times faster.
            keys = None if self.parser.columns.issuperset(row.cells) else row.cells.keys()
            alone = self._goes_alone(row, new_keys=keys is not None)
            if run and (alone or keys != run_keys):
                replies += self._reply_to_run(run)
                run = []
            if alone:
                replies += self._reply_to_run([row])
            else:
                run.append(row)
                run_keys = keys
        if run:
            replies += self._reply_to_run(run)
        return "".join(f"{encode(reply)}\n" for reply in replies)

    def _note_columns(self) -> None:
        schema = self.model.schema
        self._text_columns = schema.text_columns
        self._unordered = [name for name, times in schema.time_columns.items() if not times.order]

    def _goes_alone(self, row: Row, new_keys: bool) -> bool:
        # A new class or column changes how later lines are read, and a learner may refuse it.
        if row.error or row.label not in self._seen_labels or (row.label and new_keys):
            return True
        # Only test-then-train can answer between two rows of a batch.
        if row.label and not self._labels_only:
            return True
        # The first date that shows its order settles it for later lines, and not for earlier ones.
        if any(needs_order(row.cells.get(name)) for name in self._unordered):
            return True
        # Beside text, a stray number would pass for a category.
        return any(type(row.cells.get(name)) in (float, bool) for name in self._text_columns)

    def _reply_to_run(self, rows: list[Row]) -> list[dict[str, Any]]:
        problem = rows[0].error
        if problem is None:
            try:
                answers = self._answer(rows)
            except (InputError, UnsupportedError) as error:
                if isinstance(error, UnsupportedError) and self._cannot_learn(rows[0]):
                    raise UnsupportedError(f"{error} (--no-learn only answers)") from None
                # A refused batch has changed nothing, so halving finds the rows at fault.
                if half := len(rows) // 2:
                    return self._reply_to_run(rows[:half]) + self._reply_to_run(rows[half:])
                problem = str(error)
            else:
                self.answered += len(rows)
                return [row.carried | answer for row, answer in zip(rows, answers, strict=True)]
        self.refused += 1
        return [rows[0].carried | {"error": problem, "line": rows[0].line}]

    def _cannot_learn(self, refused: Row) -> bool:
        """Whether the model is at fault and not the row, so that every later label would fail."""
        columns = self.parser.columns
        familiar = not columns or columns.issuperset(refused.cells)
        return not self.learned and (familiar or self.model.method == "ial")

    def _answer(self, rows: list[Row]) -> list[dict[str, Any]]:
        model = self.model
        batch = Batch.from_data(rows[0].cells if len(rows) == 1 else [row.cells for row in rows])
        batch.from_file, batch.date_order = True, self.parser.date_order
        if self.parser.text and (names := batch.names):
            batch.categories = {
                j: Declared(values) if names[j] in self.parser.text else values
                for j, values in batch.categories.items()
            }
        batch.labels = object_array([row.label for row in rows])
        if self.parser.weight is not None and any(row.weight is not None for row in rows):
            batch.weights = np.array([1.0 if row.weight is None else row.weight for row in rows])
        classes = model.classes
        if not any(row.label for row in rows):
            pieces = self.questions.pieces(model, len(rows))
            answers = [a for p in pieces for a in self.questions.records(model, batch.take(p))]
        else:
            answers = self._answer_and_learn(batch)
        if len(classes) <= 2 and TRUTH.keys() >= set(model.classes.tolist()):
            for answer in answers:
                answer["prediction"] = TRUTH.get(answer["prediction"])
        return answers

    def _answer_and_learn(self, batch: Batch) -> list[dict[str, Any]]:
        model = self.model
        if model.method == "ial":  # it would queue rows with new keys for an end that never comes
            raise UnsupportedError(
                "method 'ial' cannot learn row by row; 'evergrow update' adds columns to it"
            )
        columns, classes, rows = model.schema.names, len(model.labels), model.rows_learned
        schema, skipped = model.schema, model.rows_skipped
        if self._labels_only:
            answers = [{"prediction": label} for label in model.test_then_train(batch).tolist()]
        else:
            with model.answering_next_row():
                answers = self.questions.records(model, batch)
            model.learn(batch)
        model.rows_skipped = skipped  # a row without a label is a question here, not a gap
        self.learned += model.rows_learned - rows
        taught = batch.without_weightless().labels
        self._seen_labels.update(() if taught is None else taught.tolist())
        if model.schema is not schema:
            self._note_columns()
            self.parser.refresh()
        if len(model.schema.names) > len(columns):
            self.tell(f"New columns: {shown(list(model.schema.names[len(columns) :]))}")
        for label in model.labels.learned[classes:]:
            self.tell(f"New class: {shown(label)}")
        return answers
