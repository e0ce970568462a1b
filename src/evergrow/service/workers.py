"""The thread behind the service, which changes the model and publishes the one that answers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from evergrow.answering import Questions
from evergrow.answering.checkpoints import IDLE_SECONDS, Checkpoints
from evergrow.answering.following import FollowingSession
from evergrow.answering.joining import JoiningSession
from evergrow.answering.journal import Entry, Journal
from evergrow.answering.rows import RowParser
from evergrow.answering.session import Refusal, Reply, Session
from evergrow.answering.store import Store
from evergrow.model import Batch, Model
from evergrow.service.metrics import Metrics

GROUP_ROWS = 2_000  # waiting requests are learned and committed together, up to about this


class Published(NamedTuple):
    """A session whose model never learns."""

    session: Session
    n_bytes: int  # of the whole model, of which a snapshot is a part


class Worker(ABC):
    """`store` keeps answered rows for their labels, unless it is None."""

    store: Store | None = None
    _warmed = ""

    def __init__(self, questions: Questions, tell: Callable[[str], None]) -> None:
        self.questions, self.tell = questions, tell
        self.metrics = Metrics(lambda: self.published.session.model)
        self.stopping = threading.Event()
        watch = self.metrics.watch
        watch(
            "model_rows", "Rows learned, ever.", lambda: self.published.session.model.rows_learned
        )
        watch("model_bytes", "The model's memory.", lambda: self.published.n_bytes)

    @abstractmethod
    def run(self) -> None:
        """Work until `stopping` is set."""

    def session_for(self, questions: Questions, private: bool) -> Session:
        """To answer from the published model. Only the server's own thread may share one."""
        session = self.published.session
        if private or questions is not self.questions:
            return Session(session.parser.copy(), questions, in_turn=False)
        return session

    def answer(self, session: Session, values: list[Any]) -> tuple[list[Reply], dict[str, str]]:
        """The replies, and by id, the entries of the rows that are to wait for a label."""
        if (replies := session.answer_plain(values)) is not None:
            return replies, {}
        rows = [session.parser.parse(*each, labelled=False) for each in enumerate(values, 1)]
        replies = session.answer_rows(rows)
        return replies, {
            row.id: Entry.of(row, reply["prediction"]).text()
            for row, reply in zip(rows, replies, strict=True)
            if self.store and row.id is not None and type(reply) is not Refusal
        }

    def _publish(self, parser: RowParser, model: Model) -> None:
        # The first answer loads or compiles kernels, which no request should have to wait for.
        if model.rows_learned and self._warmed != model.method:
            parser.model.predict(Batch.from_row({model.schema.names[0]: None}))
            self._warmed = model.method
        self.published = Published(Session(parser, self.questions, in_turn=False), model.n_bytes)


class Follower(Worker):
    """Learns nothing, and picks up each model that replaces the file."""

    def __init__(self, session: FollowingSession, tell: Callable[[str], None]) -> None:
        super().__init__(session.questions, tell)
        self._session = session
        self._publish(session.parser, session.model)

    def run(self) -> None:
        while not self.stopping.wait(IDLE_SECONDS):
            if self._session.follow():
                self._publish(self._session.parser, self._session.model)


class Lesson(NamedTuple):
    values: list[Any]
    replies: Future[list[Reply]]


class Teacher(Worker):
    """Learns requests in the order of their arrival.

    A request is answered once its rows are in the journal and in the published model. A failure
    inside the model ends `run` without a save, and the journal then has all that was acknowledged.
    """

    def __init__(
        self,
        journal: Journal,
        new_parser: Callable[[Model], RowParser],
        questions: Questions,
        checkpoints: Callable[[Session, Callable[[], None]], Checkpoints],
        tell: Callable[[str], None],
    ) -> None:
        super().__init__(questions, tell)
        on_label = partial(self.metrics.note_label, journal.model)
        self.session = JoiningSession(journal, questions, in_turn=False, on_label=on_label)
        self.questions = self.session.questions
        self.store = journal.store if journal.store.limits.rows else None
        self._journal, self._new_parser = journal, new_parser
        self._checkpoints = checkpoints(self.session, journal.checkpoint)
        self._lessons: SimpleQueue[Lesson] = SimpleQueue()
        self._publish_snapshot()
        watch, session, saves = self.metrics.watch, self.session, self._checkpoints
        watch("waiting_rows", "Rows that wait for a label.", lambda: journal.store.n_waiting)
        watch(
            "unsaved_rows", "Rows only in the journal.", lambda: session.learned - saves.saved_rows
        )

    def teach(self, values: list[Any]) -> Future[list[Reply]]:
        self._lessons.put(lesson := Lesson(values, Future()))
        return lesson.replies

    def run(self) -> None:
        while not (self.stopping.is_set() and self._lessons.empty()):
            lessons = self._next_lessons()
            try:
                self._learn(lessons)
            except BaseException as error:
                _fail(lessons, error)
                raise
            self._checkpoints.if_due()
        self._checkpoints.now()

    def _next_lessons(self) -> list[Lesson]:
        lessons: list[Lesson] = []
        n_rows = 0
        with suppress(Empty):
            while n_rows < GROUP_ROWS:
                lesson = self._lessons.get(block=not lessons, timeout=IDLE_SECONDS)
                if lesson.replies.set_running_or_notify_cancel():
                    lessons.append(lesson)
                    n_rows += len(lesson.values)
        return lessons

    def _learn(self, lessons: list[Lesson]) -> None:
        """While the journal cannot be written, requests fail and nothing more is learned."""
        if not self._written(self._journal.commit, lessons) or not lessons:
            return
        if not self._written(self._journal.begin, lessons):
            return
        replies = iter(self.session.answer([v for x in lessons for v in enumerate(x.values, 1)]))
        self._publish_snapshot()
        if self._written(self._journal.commit, lessons):
            for lesson in lessons:
                lesson.replies.set_result(list(islice(replies, len(lesson.values))))

    def _written(self, write: Callable[[], None], lessons: list[Lesson]) -> bool:
        try:
            write()
        except OSError as error:
            _fail(lessons, error)
            return False
        return True

    def _publish_snapshot(self) -> None:
        model = self.session.model
        self._publish(self._new_parser(model.snapshot()), model)


def _fail(lessons: list[Lesson], error: BaseException) -> None:
    for lesson in lessons:
        if not lesson.replies.done():
            lesson.replies.set_exception(error)
