"""evergrow stream"""

import sys
from contextlib import ExitStack
from io import BufferedIOBase
from typing import cast

import click

from evergrow.cli.live import Live, live_options
from evergrow.cli.printing import counted, note


@click.command("stream")
@live_options(checkpoint_seconds=30)
def command(live: Live) -> None:
    """Answer each JSON object on standard input, and learn those that have a label.

    A row with an id waits for its label, which may come later with only that id. MODEL is saved
    periodically, on SIGINT or SIGTERM, and at the end of the input. If it does not exist, --target
    starts it: as a regression with --task regress, or if its first label is a fraction.
    """
    from evergrow.answering.joining import JoiningSession
    from evergrow.answering.pipe import serve
    from evergrow.answering.session import Session

    session: Session
    with ExitStack() as stack:
        if live.no_learn:
            session = live.follow(note)
            checkpoints = live.checkpoints(session, lambda: None)
        else:
            journal = stack.enter_context(live.journal(note))
            session = JoiningSession(journal, live.questions)
            checkpoints = live.checkpoints(session, journal.checkpoint)
        serve(session, cast(BufferedIOBase, sys.stdin.buffer), sys.stdout, checkpoints)
    refused = f", refused {session.refused:,}" if session.refused else ""
    saved = f"; saved to {live.path}" if session.learned else ""
    note(
        f"Answered {counted(session.answered, 'row')}, learned {session.learned:,}{refused}{saved}"
    )
