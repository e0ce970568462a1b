"""Keeps what a model has learned since its last save, so that a kill loses and doubles nothing.

Learned rows go to the store at rising positions. The model's notes name the store's journal and
the last position that the model has learned. They are saved with it, so whatever else has
changed the file since, exactly the rows after that position are missing from it.
"""

import json
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from evergrow.answering.questions import Questions
from evergrow.answering.rows import Row, RowParser
from evergrow.answering.session import Session
from evergrow.answering.store import Store
from evergrow.model import Model, save

NOTE = "journal"
EXPIRY_SECONDS = 1  # between looks for entries that are too old


class Entry(NamedTuple):
    """A row in the store, as a JSON list. A waiting one has a prediction and no label."""

    cells: dict[str, Any]
    label: Any
    weight: float | None
    dated: Any
    prediction: Any

    @classmethod
    def of(cls, row: Row, prediction: Any) -> Entry:
        return cls(row.cells, row.label, row.weight, row.dated, prediction)

    def row(self, line: int = 0) -> Row:
        return Row(line, self.cells, self.label, {}, None, self.weight, None, self.dated)

    def text(self) -> str:
        return _encode(self)


_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


class Journal:
    """For the one process that holds the model's lock, once it has called `recover`."""

    def __init__(self, store: Store, parser: RowParser) -> None:
        self.store, self.parser, self.model = store, parser, parser.model
        self.waiting: dict[str, Entry | None] = {}  # these two are not yet committed
        self.learned: list[tuple[str | None, Entry]] = []
        self._begun, self._expired_at = False, time.monotonic()

    def begin(self) -> None:
        """Call before learning a row for the journal, so that the model's file names it."""
        if self._begun:
            return
        if position_in(self.model, self.store.facts()) is None:
            name = secrets.token_hex(16)
            self.model.notes[NOTE] = {"name": name, "position": 0}
            save(self.model, self.store.model_path)
            self.store.note(name=name, saved=0)
        parser = self.parser
        reading = {"text": sorted(parser.text), "date_order": parser.date_order}
        self.store.note(reading=reading, label_case=self.model.label_case)
        self._begun = True

    def commit(self) -> None:
        """Make the changes last. If that fails, they are kept for the next try."""
        if self.waiting or self.learned:
            waiting = {key: entry and entry.text() for key, entry in self.waiting.items()}
            learned = [(key, entry.text()) for key, entry in self.learned]
            position = self.model.notes[NOTE]["position"] if learned else 0
            self.store.write(waiting, learned, position + 1)
            if learned:
                _move(self.model, position + len(learned))
            self.waiting, self.learned = {}, []
        if self.store.exists and time.monotonic() - self._expired_at >= EXPIRY_SECONDS:
            self._expired_at = time.monotonic()
            self.store.expire()

    def checkpoint(self) -> None:
        """Save the model, and drop the entries that it no longer needs."""
        self.commit()
        if self._begun:
            self.store.flush()  # after a power cut, the model must not know ids that the store lost
        save(self.model, self.store.model_path)
        if self._begun:
            self.store.note_saved(self.model.notes[NOTE]["position"])


def recover(model: Model, store: Store, tell: Callable[[str], None]) -> None:
    """Bring a model that was just loaded, its file and its store into agreement."""
    if store.exists:
        if _replay(model, store, tell):
            save(model, store.model_path)
        if lost := align(model, store):
            tell(f"The model was replaced, and {lost:,} rows that it had not saved went with it.")


def catch_up(model: Model, path: Path, tell: Callable[[str], None] = lambda _: None) -> int:
    """Teach a model, just loaded from `path`, the acknowledged rows that its file lacks.

    Returns how many. The store keeps them until the model is saved to `path`, so it is safe to
    save it elsewhere or not at all.
    """
    with closing(Store(path)) as store:
        return _replay(model, store, tell) if store.exists else 0


def align(model: Model, store: Store) -> int:
    """Make a store agree with a model that has caught up and is saved.

    A model that was trained anew or restored from a copy has not learned what the store says.
    Returns how many of those rows no save ever held.
    """
    facts = store.facts()
    position, saved = position_in(model, facts) or 0, facts.get("saved", 0)
    lost = store.drop_learned(after=max(position, saved))
    store.drop_learned(after=position)
    store.note_saved(position)
    return lost


def position_in(model: Model, facts: dict[str, Any]) -> int | None:
    """How far the model has got in a store's journal, or None if it is not its journal."""
    match model.notes.get(NOTE):
        case {"name": str(name), "position": int(position)} if name == facts.get("name"):
            return position
    return None


def _move(model: Model, position: int) -> None:
    model.notes[NOTE] = model.notes[NOTE] | {"position": position}


def _replay(model: Model, store: Store, tell: Callable[[str], None]) -> int:
    label_case, count = model.label_case, 0
    with store.transaction():  # a service may be writing
        facts = store.facts()
        position = position_in(model, facts)
        if position is None or position < facts["saved"]:
            return 0
        # The rows must be read as they were, and need no answer.
        parser = RowParser(model, lambda _: None, **facts.get("reading", {}))
        session = Session(parser, Questions(), in_turn=False)
        model.label_case = facts.get("label_case", label_case)
        for entries in store.entries("learned", after=position):
            session.answer_rows(Entry(*entry).row() for entry in entries.values())
            _move(model, max(entries))
            count += len(entries)
    model.label_case = label_case
    if count:
        unfit = f"; {session.refused:,} no longer fit the model" if session.refused else ""
        tell(f"Recovered {session.answered:,} rows that were learned but not saved{unfit}.")
    return count
