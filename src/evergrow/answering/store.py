"""The SQLite file beside a model: rows that wait for a label, and rows that were learned.

Many rows go in or out as one JSON value of one statement. Python gives up its interpreter lock
at each step of SQLite, and beside a busy thread every step would wait to get it back.
"""

import errno
import json
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evergrow.model.readers import ANYONE

FORMAT = 1
TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE waiting (position INTEGER PRIMARY KEY, id TEXT UNIQUE, at REAL, entry TEXT);
CREATE TABLE learned (position INTEGER PRIMARY KEY, id TEXT, at REAL, entry TEXT);
CREATE INDEX learned_by_id ON learned (id);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
FIND = """
SELECT '[' || group_concat('[' || coalesce(
    (SELECT entry FROM waiting WHERE id = ids.value AND at >= :since), 'null'
) || ',' || coalesce(
    (SELECT entry FROM learned WHERE id = ids.value AND at >= :since ORDER BY position DESC), 'null'
) || ',' || ids.key || ']') || ']' FROM json_each(:ids) AS ids
"""
FIRST, SECOND = "json_extract(value, '$[0]')", "json_extract(value, '$[1]')"

REMEMBERED = 100_000  # the last rows learned, whose ids show a label that is sent again
SLICE = 1_000  # rows read or deleted at a time, so that other threads get their turn
PAUSE_SECONDS = 0.001  # between slices
DAY = 86_400


@dataclass(frozen=True)
class Limits:
    """The most rows that wait for a label, and for how long."""

    rows: int = 1_000_000
    days: float = 30


DEFAULT_LIMITS = Limits()


class Store:
    """One process writes it, from any thread. The file is made by the first write.

    An entry is a row's JSON. Learned ones have rising positions, and need no id.
    """

    def __init__(self, model_path: Path, limits: Limits = DEFAULT_LIMITS) -> None:
        self.model_path, self.limits = model_path.resolve(), limits
        self.path = self.model_path.with_name(f"{self.model_path.name}.sqlite")
        self.exists, self.n_waiting = self.path.exists(), 0
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def facts(self) -> dict[str, Any]:
        with self._using() as database:
            return {name: json.loads(v) for name, v in database.execute("SELECT * FROM facts")}

    def note(self, **facts: Any) -> None:
        with self.transaction() as database:
            pairs = [(name, json.dumps(value)) for name, value in facts.items()]
            database.executemany("REPLACE INTO facts VALUES (?, ?)", pairs)

    def find(self, ids: Sequence[str]) -> dict[str, tuple[Any, Any]]:
        """For each id, its waiting entry and its last learned one, decoded, or else None."""
        if not (self.exists and ids):
            return dict.fromkeys(ids, (None, None))
        with self._using() as database:
            asked = {"ids": json.dumps(ids), "since": self._oldest()}
            [(found,)] = database.execute(FIND, asked).fetchall()
        return {ids[at]: (waiting, learned) for waiting, learned, at in json.loads(found)}

    def write(
        self,
        waiting: Mapping[str, str | None],
        learned: Sequence[tuple[str | None, str]] = (),
        first_position: int = 0,
    ) -> None:
        """All or nothing: replace waiting entries, or drop them for None, and add learned ones."""
        held = [pair for pair in waiting.items() if pair[1] is not None]
        with self._lock:
            with self.transaction() as database:
                count = self.n_waiting + len(held)
                if waiting:
                    count -= database.execute(
                        "DELETE FROM waiting WHERE id IN (SELECT value FROM json_each(?))",
                        [json.dumps(list(waiting))],
                    ).rowcount
                if held:
                    database.execute(
                        f"INSERT INTO waiting SELECT NULL, {FIRST}, ?, {SECOND} FROM json_each(?)",
                        [time.time(), json.dumps(held)],
                    )
                if count > self.limits.rows:
                    count -= database.execute(
                        "DELETE FROM waiting WHERE position IN "
                        "(SELECT position FROM waiting ORDER BY position LIMIT ?)",
                        [count - self.limits.rows],
                    ).rowcount
                if learned:
                    database.execute(
                        f"INSERT INTO learned SELECT ? + key, {FIRST}, ?, {SECOND} "
                        "FROM json_each(?)",
                        [first_position, time.time(), json.dumps(learned)],
                    )
            self.n_waiting = count

    def entries(self, table: str, after: int = 0) -> Iterator[dict[int, Any]]:
        """A table's decoded entries by position, in order, a slice at a time."""
        query = f"SELECT position, entry FROM {table} WHERE position > ? ORDER BY position LIMIT ?"
        while True:
            with self._using() as database:
                found = database.execute(query, [after, SLICE]).fetchall()
            if not found:
                return
            yield {position: json.loads(entry) for position, entry in found}
            after = found[-1][0]

    def change(self, changed: Callable[[list[Any]], list[Any]]) -> int:
        """Put every entry through a function, where None deletes it. Returns how many changed."""
        count = 0
        with self.transaction() as database:
            for table in ("waiting", "learned"):
                for old in self.entries(table):
                    for position, entry in zip(old, changed(list(old.values())), strict=True):
                        if entry is not old[position]:
                            count += 1
                            text = None if entry is None else json.dumps(entry)
                            query = f"UPDATE {table} SET entry = ? WHERE position = ?"
                            database.execute(query, [text, position])
                database.execute(f"DELETE FROM {table} WHERE entry IS NULL")
        return count

    def drop_learned(self, after: int) -> int:
        """Returns how many went."""
        with self._using() as database:
            return database.execute("DELETE FROM learned WHERE position > ?", [after]).rowcount

    def note_saved(self, position: int) -> None:
        """The model's file holds the entries up to here, so only those with an id are of use."""
        self.note(saved=position)
        self._delete("learned", "learned WHERE id IS NULL AND position <= ?", position)
        self._delete("learned", "learned WHERE position <= ?", position - REMEMBERED)

    def expire(self) -> None:
        """Drop what is too old, and follow any change to the model's permissions."""
        old = "(SELECT position, at FROM {} ORDER BY position LIMIT ?) WHERE at < ?"
        self._delete("waiting", old.format("waiting"), SLICE, self._oldest())
        saved, chosen = self.facts().get("saved", 0), f"{old.format('learned')} AND position <= ?"
        self._delete("learned", chosen, SLICE, self._oldest(), saved)
        self._restrict()

    def flush(self) -> None:
        """Put all on the disk itself. A commit only hands it to the system, which a kill spares."""
        with self._using() as database:
            database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def scrub(self) -> None:
        """Leave no byte of a deleted entry, in the file or in its log."""
        with self._using() as database:
            database.execute("VACUUM")
            [(busy, *_)] = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            if busy:
                raise sqlite3.OperationalError("another program is reading it")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The block sees one state of the file, and changes all that it asks or nothing."""
        with self._using() as database, database:
            database.execute("BEGIN")
            yield database

    def _oldest(self) -> float:
        return time.time() - DAY * self.limits.days

    def _delete(self, table: str, chosen: str, *values: float) -> None:
        query = f"DELETE FROM {table} WHERE position IN (SELECT position FROM {chosen} LIMIT ?)"
        while True:
            with self._using() as database:
                count = database.execute(query, [*values, SLICE]).rowcount
                self.n_waiting -= count * (table == "waiting")
            if count < SLICE:
                return
            time.sleep(PAUSE_SECONDS)

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.Error as error:
                raise OSError(errno.EIO, str(error), os.fspath(self.path)) from None

    def _connect(self) -> sqlite3.Connection:
        for path in self._files():  # SQLite would give them the umask's mode and the user's group
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
        self._restrict()
        database = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
            database.execute(f"PRAGMA {setting}").fetchall()
        [(version,)] = database.execute("PRAGMA user_version").fetchall()
        if version > FORMAT:
            raise sqlite3.DatabaseError("a newer evergrow wrote it, so upgrade evergrow")
        if not version:
            database.executescript(TABLES)
        [(self.n_waiting,)] = database.execute("SELECT count(*) FROM waiting").fetchall()
        self.exists = True
        return database

    def _files(self) -> Collection[Path]:
        return [self.path.with_name(self.path.name + end) for end in ("", "-wal", "-shm")]

    def _restrict(self) -> None:
        """Give the files the model's owner and readers. Without a model, they stay private."""
        with suppress(FileNotFoundError):
            model, readers = self.model_path.stat(), ANYONE.within([self.model_path])
            mode = stat.S_IMODE(model.st_mode) & 0o666 | 0o600
            for path in self._files():
                with suppress(PermissionError, AttributeError):  # only some users and systems may
                    os.chown(path, -1, model.st_gid, follow_symlinks=False)
                    os.chown(path, model.st_uid, -1, follow_symlinks=False)
                with suppress(PermissionError):
                    if not path.is_symlink():
                        path.chmod(readers.narrowed(mode, path.stat().st_gid))
