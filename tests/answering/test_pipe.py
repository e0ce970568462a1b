import errno
import os
import select
import signal
from io import BytesIO, StringIO

import pytest

from evergrow.answering import pipe
from evergrow.answering.checkpoints import Checkpoints
from evergrow.answering.pipe import arriving_lines, serve
from evergrow.tables.options import MAX_LINE

LINE = b'{"x": 1, "y": "a"}\n'


@pytest.fixture
def served(new_session, monkeypatch):
    """A session that gets five lines one at a time, and the rows that each save held."""
    monkeypatch.setattr(pipe, "READ_BYTES", len(LINE))
    session, saves = new_session(), []

    def run(sink=None, rows=None, before_save=lambda: None):
        def save():
            before_save()
            saves.append(session.model.rows_learned)

        serve(session, BytesIO(LINE * 5), sink or StringIO(), Checkpoints(session, save, 1e9, rows))

    return session, saves, run


def on_third_row(session, monkeypatch, action):
    """Run `action` in the middle of learning."""
    learner = session.model.learner
    learn = learner.test_then_train

    def interrupted(*rows):
        if session.learned == 2:
            action()
        return learn(*rows)

    monkeypatch.setattr(learner, "test_then_train", interrupted)


def test_it_saves_by_rows_and_at_the_end(served):
    _, saves, run = served
    run(rows=2)
    assert saves == [2, 4, 5]


def test_a_signal_waits_until_the_row_is_learned_and_answered(served, monkeypatch):
    session, saves, run = served
    on_third_row(session, monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    run(sink := StringIO())
    assert (saves, sink.getvalue().count("\n")) == ([3], 3)


def test_a_failure_while_learning_is_not_saved(served, monkeypatch):
    session, saves, run = served
    on_third_row(session, monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(rows=2)
    assert saves == [2]


def test_a_closed_pipe_still_saves(served):
    class Closed(StringIO):
        def flush(self):
            raise BrokenPipeError

    _, saves, run = served
    with pytest.raises(BrokenPipeError):
        run(Closed())
    assert saves == [1]


def test_a_full_disk_puts_off_a_checkpoint_and_loses_nothing(served):
    session, saves, run = served

    def full_at_first():
        if session.learned < 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    run(rows=2, before_save=full_at_first)
    assert saves == [4, 5]


def test_an_overlong_line_is_cut_and_refused(new_session):
    source = BytesIO(b" " * 2 * MAX_LINE + LINE + LINE.strip())
    lines = [line for arrived in arriving_lines(source) for line in arrived]
    assert len(lines[0]) < 1.1 * MAX_LINE
    refused, answered = new_session().reply(lines).splitlines()
    assert "longer than" in refused
    assert answered == '{"prediction": null}'


@pytest.mark.parametrize("blocking", [True, False])
def test_a_quiet_pipe_needs_no_select(monkeypatch, blocking):
    monkeypatch.delattr(select, "select")  # on Windows it takes only sockets
    monkeypatch.setattr(pipe, "IDLE_SECONDS", 0.01)
    reading, writing = os.pipe()
    os.set_blocking(reading, blocking)
    with os.fdopen(reading, "rb") as source:
        arrivals = arriving_lines(source)
        assert next(arrivals) == []
        os.write(writing, b"one\r\ntw")
        assert next(filter(None, arrivals)) == [b"one\r"]
        os.write(writing, b"o")
        os.close(writing)
        assert list(filter(None, arrivals)) == [[b"two"]]
