"""Answers rows and learns the labelled ones, with the same result however they are bunched."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from evergrow.answering.labels import LabelWatch, first_lesson
from evergrow.answering.questions import Questions
from evergrow.answering.rows import Row, RowParser, batch_of, decoded, encode
from evergrow.errors import InputError, UnsupportedError
from evergrow.model import Batch
from evergrow.model.cells import shown
from evergrow.model.columns.times import needs_order
from evergrow.tables.options import MAX_LINE

Reply = dict[str, Any]
Numbered = Sequence[tuple[int, Any]]  # each line's number, and its bytes or decoded value

LABELS_ONLY = Questions()


class Refusal(Reply):
    """The reply to a bad row. Its keys cannot tell, as a carried one may be called `error`."""


class Session:
    """`learned`, `answered` and `refused` count rows. `tell` hears of new columns and classes.

    With `in_turn`, a labelled row is answered as the next one, after those before it are learned.
    Otherwise its answer is that of `predict`, made before it and its neighbours are.
    """

    def __init__(
        self, parser: RowParser, questions: Questions, learn: bool = True, in_turn: bool = True
    ) -> None:
        self.questions, self.learn, self.in_turn = questions, learn, in_turn
        self.lines = self.learned = self.answered = self.refused = 0
        self._labels_only = questions == LABELS_ONLY
        self.use(parser)

    def use(self, parser: RowParser) -> None:
        """Go on with this parser's model."""
        self.questions = self.questions.check(parser.model, self.learn)
        self.parser, self.model, self.tell = parser, parser.model, parser.tell
        self._labels = LabelWatch(self.model)
        self._note_columns()

    def reply(self, lines: list[bytes]) -> str:
        """A line of JSON for each line that is not blank."""
        numbered = enumerate(lines, self.lines + 1)
        self.lines += len(lines)
        filled = [(n, line) for n, line in numbered if line.strip() or len(line) > MAX_LINE]
        return "".join(f"{encode(reply)}\n" for reply in self.answer(filled))

    def answer(self, values: Numbered) -> list[Reply]:
        values = [(line, decoded(value)) for line, value in values]
        replies = self.answer_plain([value for _, value in values]) if self.in_turn else None
        return self._parse_and_answer(values) if replies is None else replies

    def _parse_and_answer(self, values: Numbered) -> list[Reply]:
        return self.answer_rows(self.parser.parse(*each, self.learn) for each in values)

    def answer_plain(self, values: list[Any]) -> list[Reply] | None:
        """The replies, if each value is a good row of the model's columns and nothing else.

        Such rows need no parsing one by one, which would be most of their cost.
        """
        parser = self.parser
        if parser.text or self._unordered or not parser.columns.isdisjoint(parser.carry):
            return None
        if (
            not (values and self.model.rows_learned)
            or set(map(type, values)) != {dict}
            or not all(values)
        ):
            return None
        if not parser.columns.issuperset(values[0]):
            return None
        if self._text_columns and any(map(self._has_stray_number, values)):
            return None
        if len(values) == 1 and len(row := values[0]) == len(parser.columns):
            values = [{name: row[name] for name in self.model.schema.names}]  # nothing to match
        elif not parser.columns.issuperset(set().union(*values)):
            return None
        with suppress(InputError, UnsupportedError):
            answers = self._labels.in_kind(self._ask(batch_of(values, (), parser.date_order)))
            self.answered += len(answers)
            return answers
        return None

    def answer_rows(self, rows: Iterable[Row]) -> list[Reply]:
        """Rows are taken one at a time, since learning one may change how the next is read."""
        replies: list[Reply] = []
        run: list[Row] = []
        run_keys = None
        for row in rows:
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
        return replies

    def _note_columns(self) -> None:
        schema = self.model.schema
        self._text_columns = schema.text_columns
        self._unordered = [name for name, times in schema.time_columns.items() if not times.order]

    def _goes_alone(self, row: Row, new_keys: bool) -> bool:
        if row.error:
            return True
        if row.label is not None:
            # A new class or column changes how later lines are read, and a learner may refuse it.
            if new_keys or self._labels.is_new(row.label):
                return True
            # Only test-then-train can answer between two rows of a batch.
            if self.in_turn and not self._labels_only:
                return True
        # The first date that shows its order settles it for later lines, and not for earlier ones.
        if self._unordered and any(needs_order(row.cells.get(name)) for name in self._unordered):
            return True
        return bool(self._text_columns) and self._has_stray_number(row.cells)

    def _has_stray_number(self, cells: dict[str, Any]) -> bool:
        """Beside text, it would pass for a category."""
        return not {float, bool}.isdisjoint(map(type, map(cells.get, self._text_columns)))

    def _reply_to_run(self, rows: list[Row]) -> list[Reply]:
        problem = rows[0].error
        if problem is None:
            try:
                answers = self._answer(rows)
            except (InputError, UnsupportedError) as error:
                stops = self.in_turn and isinstance(error, UnsupportedError)
                if stops and self._cannot_learn(rows[0]):
                    raise UnsupportedError(f"{error} (--no-learn only answers)") from None
                # A refused batch has changed nothing, so halving finds the rows at fault.
                if half := len(rows) // 2:
                    return self._reply_to_run(rows[:half]) + self._reply_to_run(rows[half:])
                problem = str(error)
            else:
                self.answered += len(rows)
                return [row.carried | answer for row, answer in zip(rows, answers, strict=True)]
        self.refused += 1
        return [Refusal(rows[0].carried, error=problem, line=rows[0].line)]

    def _cannot_learn(self, refused: Row) -> bool:
        """Whether the model is at fault and not the row, so that every later label would fail."""
        columns = self.parser.columns
        familiar = not columns or columns.issuperset(refused.cells)
        return not self.learned and (familiar or self.model.method == "ial")

    def _answer(self, rows: list[Row]) -> list[Reply]:
        batch = self.parser.batch(rows)
        if all(row.label is None for row in rows):
            answers = self._ask(batch)
        elif self.model.counts:
            answers = self._answer_and_learn(batch)
        else:
            with first_lesson(self.model, rows[0].label):
                self.questions.check(self.model, learning=True)
                answers = self._answer_and_learn(batch)
        return self._labels.in_kind(answers)

    def _ask(self, batch: Batch) -> list[Reply]:
        pieces = list(self.questions.pieces(self.model, len(batch)))
        parts = [batch] if len(pieces) == 1 else map(batch.take, pieces)
        return [answer for part in parts for answer in self.questions.records(self.model, part)]

    def _answer_and_learn(self, batch: Batch) -> list[Reply]:
        model = self.model
        if model.method == "ial":  # it would queue rows with new keys for an end that never comes
            raise UnsupportedError(
                "method 'ial' cannot learn row by row; 'evergrow update' adds columns to it"
            )
        columns, rows = model.schema.names, model.rows_learned
        schema, skipped = model.schema, model.rows_skipped
        if not self.in_turn:
            answers = self._ask(batch)
            model.learn(batch)
        elif self._labels_only:
            answers = [{"prediction": label} for label in model.test_then_train(batch).tolist()]
        else:
            with model.answering_next_row():
                answers = self.questions.records(model, batch)
            model.learn(batch)
        model.rows_skipped = skipped  # a row without a label is a question here, not a gap
        self.learned += model.rows_learned - rows
        if model.schema is not schema:
            self._note_columns()
            self.parser.refresh()
        if len(model.schema.names) > len(columns):
            self.tell(f"New columns: {shown(list(model.schema.names[len(columns) :]))}")
        self._labels.note_learned(batch, self.tell)
        return answers
