import json

import pytest

from evergrow.answering import Questions
from evergrow.answering.joining import JoiningSession
from evergrow.answering.journal import Journal, recover
from evergrow.answering.rows import RowParser
from evergrow.answering.session import Session
from evergrow.answering.store import DEFAULT_LIMITS, Store
from evergrow.model import Model, load


@pytest.fixture(scope="session")
def new_session():
    """Makes a session with an empty model, whose labels are under the key `y`."""

    def make(**asked):
        return Session(RowParser(Model.create(), lambda _: None, target="y"), Questions(**asked))

    return make


class Run:
    """What `stream` does with a model's file. Closing it without a `save` is as good as a kill."""

    def __init__(self, path, limits=DEFAULT_LIMITS, **reading):
        self.model = load(path) if path.exists() else Model.create()
        self.model.target = "y"
        self.store, self.told = Store(path, limits), []
        recover(self.model, self.store, self.told.append)
        journal = Journal(self.store, RowParser(self.model, lambda _: None, **reading))
        self.session, self.save = JoiningSession(journal, Questions()), journal.checkpoint

    def __call__(self, *rows):
        replies = self.session.reply([json.dumps(row).encode() for row in rows])
        return list(map(json.loads, replies.splitlines()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.evg"


@pytest.fixture
def start(path):
    """Starts a run on `path`, which ends the one before."""
    runs = []

    def start(*arguments, **reading):
        while runs:
            runs.pop().store.close()
        runs.append(Run(path, *arguments, **reading))
        return runs[0]

    yield start
    for run in runs:
        run.store.close()
