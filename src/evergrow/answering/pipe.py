"""Runs a session between two files, with checkpoints, until the input ends or a signal comes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from queue import Empty, SimpleQueue
from typing import TextIO

from evergrow.answering.checkpoints import IDLE_SECONDS, Checkpoints
from evergrow.answering.session import Session
from evergrow.answering.signals import Stopped, StopSignals
from evergrow.tables.options import MAX_LINE

READ_BYTES = 2**18
RETRY_SECONDS = 0.001


def serve(session: Session, source: BufferedIOBase, sink: TextIO, checkpoints: Checkpoints) -> None:
    """Reply to each line as it arrives. A failure inside the model leaves the last checkpoint."""
    signals, arrivals = StopSignals(), arriving_lines(source)
    with signals.installed():
        with suppress(Stopped):
            while not signals.received:
                with saving_on_failure(checkpoints), signals.waiting():
                    lines = next(arrivals, None)
                if lines is None:
                    break
                replies = session.reply(lines)
                if signals.received:  # a reader that has stalled must not hold up the save
                    checkpoints.now()
                with saving_on_failure(checkpoints), signals.waiting():
                    sink.write(replies)
                    sink.flush()
                checkpoints.if_due()
        checkpoints.now()


@contextmanager
def saving_on_failure(checkpoints: Checkpoints) -> Iterator[None]:
    """A closed or failing pipe is no reason to lose what was learned."""
    try:
        yield
    except OSError:
        checkpoints.now()
        raise


def arriving_lines(source: BufferedIOBase) -> Iterator[list[bytes]]:
    """The whole lines that have arrived, which are none while the source is quiet.

    Of an overlong line, only enough is kept to show that it is.
    """
    unfinished = bytearray()
    chunks: SimpleQueue[bytes | Exception] = SimpleQueue()
    taken = threading.Lock()  # keeps the reader just one chunk ahead; a bounded queue is slower
    # Only a thread can wait for a pipe with a time limit on every system: Windows has no `select`
    # for one.
    threading.Thread(target=read_chunks, args=(source, chunks, taken), daemon=True).start()
    while True:
        try:
            chunk = chunks.get(timeout=IDLE_SECONDS)
        except Empty:
            yield []
            continue
        if isinstance(chunk, Exception):
            raise chunk
        if not chunk:
            break
        taken.release()
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
        if len(unfinished) <= MAX_LINE:
            unfinished += rest
        yield lines
    yield [bytes(unfinished)]


def read_chunks(
    source: BufferedIOBase, chunks: SimpleQueue[bytes | Exception], taken: threading.Lock
) -> None:
    # Python aborts at exit if a thread is waiting inside a buffered read.
    read = getattr(source, "raw", source).read
    try:
        while (chunk := read(READ_BYTES)) != b"":
            if chunk is None:  # the writer made the pipe non-blocking, and it is empty
                time.sleep(RETRY_SECONDS)
            else:
                taken.acquire()
                chunks.put(chunk)
        chunks.put(b"")
    except Exception as error:
        chunks.put(error)
