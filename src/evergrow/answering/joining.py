"""Joins a label to the row that was answered under its id, and learns it once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from evergrow.answering.journal import Entry, Journal
from evergrow.answering.questions import Questions
from evergrow.answering.rows import NO_CELL, Row, is_null
from evergrow.answering.session import Numbered, Refusal, Reply, Session

UNKNOWN_ID = "unknown id: no row was answered under it, or it has waited too long"
RELABELLED = "this id was learned with another label; 'evergrow forget' takes a row back"


@dataclass(slots=True)
class Known:
    """What an id stands for: a row that waits for its label, and the last that was learned."""

    waiting: Entry | None
    learned: Entry | None


class Joined(NamedTuple):
    row: Row  # as the model gets it
    earlier: Entry | None = None  # whose cells it has, if it came without any
    duplicate: bool = False


class JoiningSession(Session):
    """Rows with an id go to the journal, whose `commit` must come before their replies are sent.

    A session that is not `in_turn` is a service's: every row must have a label, and goes to the
    journal. `on_label` hears of each row that does: its prediction, its label, and whether it
    had waited.
    """

    def __init__(
        self,
        journal: Journal,
        questions: Questions,
        in_turn: bool = True,
        on_label: Callable[[Any, Any, bool], None] = lambda *_: None,
    ) -> None:
        super().__init__(journal.parser, questions, in_turn=in_turn)
        self.journal, self._on_label = journal, on_label
        self._uses_ids = journal.store.limits.rows > 0
        self._known: dict[str, Known] = {}  # the store's, with the changes not yet committed

    def reply(self, lines: list[bytes]) -> str:
        replies = super().reply(lines)
        self.journal.commit()
        return replies

    def _parse_and_answer(self, values: Numbered) -> list[Reply]:
        parser, self._known = self.parser, {}
        if self._uses_ids and parser.carry:  # one look-up for all is far quicker than one each
            labelled = (v for _, v in values if type(v) is dict and parser.target in v)
            self._look_up(list(filter(None, map(parser.id_of, labelled))))
        rows = (parser.parse(*each, labelled=True) for each in values)
        replies: list[Reply] = []
        held: list[Row] = []
        while len(replies) < len(values):
            joined: list[Joined] = []
            answers = self.answer_rows(self._until_id_repeats(rows, held, joined))
            replies += map(self._record, joined, answers, strict=True)
        return replies

    def _until_id_repeats(
        self, rows: Iterator[Row], held: list[Row], joined: list[Joined]
    ) -> Iterator[Row]:
        """What an id means depends on how its last row fared, so a repeat is `held` till then."""
        ids = set()
        while row := held.pop() if held else next(rows, None):
            if row.id is not None and not self._uses_ids:
                row = row._replace(id=None, error=None if row.cells else NO_CELL)
            if row.id in ids:
                held.append(row)
                return
            if row.id is not None:
                ids.add(row.id)
            joined.append(self._join(row))
            yield joined[-1].row

    def _join(self, row: Row) -> Joined:
        if row.error or (self.in_turn and (row.id is None or row.label is None)):
            return Joined(row)
        if row.label is None:
            return Joined(row._replace(error=f"the row has no label under {self.parser.target!r}"))
        self.journal.begin()
        if row.id is None:
            return Joined(row)
        if row.id not in self._known:
            self._look_up([row.id])
        known, earlier = self._known[row.id], None
        if not row.cells:
            if (earlier := known.waiting or known.learned) is None:
                return Joined(row._replace(error=UNKNOWN_ID))
            if earlier is known.learned and earlier.label != row.label:
                return Joined(row._replace(error=RELABELLED))
            weight = earlier.weight if row.weight is None else row.weight
            row = row._replace(cells=earlier.cells, weight=weight, dated=earlier.dated)
        if known.learned and _is_same(known.learned, row):
            return Joined(row._replace(label=None), earlier, duplicate=True)
        return Joined(row, earlier)

    def _record(self, joined: Joined, reply: Reply) -> Reply:
        """Note what became of a row, and give its reply."""
        row, earlier, duplicate = joined
        if type(reply) is Refusal or (self.in_turn and row.id is None):
            return reply
        known = self._known.get(row.id or "") or Known(None, None)
        waited, prediction = known.waiting, reply["prediction"]
        waits = row.label is None and not duplicate
        known.waiting = Entry.of(row, prediction) if waits else None
        if row.id is not None and (waits or waited):
            self.journal.waiting[row.id] = known.waiting
        if row.label is not None:
            known.learned = Entry.of(row, waited.prediction if waited else prediction)
            self.journal.learned.append((row.id, known.learned))
            self._on_label(known.learned.prediction, row.label, waited is not None)
        if earlier:
            reply = row.carried | {"prediction": earlier.prediction, "learned": True}
        return reply | {"learned": False, "duplicate": True} if duplicate else reply

    def _look_up(self, ids: list[str]) -> None:
        for key, (waiting, learned) in self.journal.store.find(ids).items():
            waiting = self.journal.waiting.get(key, waiting and Entry(*waiting))
            self._known[key] = Known(waiting, learned and Entry(*learned))


def _is_same(entry: Entry, row: Row) -> bool:
    one, other = ({k: v for k, v in x.cells.items() if not is_null(v)} for x in (entry, row))
    return bool(entry.label == row.label and one == other)
