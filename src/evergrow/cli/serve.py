"""evergrow serve"""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.inspect import described
from evergrow.cli.live import Live, live_options
from evergrow.cli.printing import as_json, counted, note
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.model import Model

TOKEN_VARIABLE = "EVERGROW_TOKEN"


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. Any but loopback needs a token.  [default: 127.0.0.1]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="0 is any free one.  [default: 8000]",
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"Holds the token that callers must send.  [default: ${TOKEN_VARIABLE}]",
)
@live_options(checkpoint_seconds=60)
def command(live: Live, host: str, port: int, token_file: Path | None) -> None:
    """Answer rows at POST /predict, and learn rows or labels by id at POST /learn.

    /docs describes the endpoints. MODEL is saved periodically and on SIGINT or SIGTERM, and what
    was learned in between is kept in MODEL.sqlite. If MODEL does not exist, --target starts it.
    """
    from evergrow.service import Address, Follower, Teacher, run

    address = Address(host, port, read_token(token_file))
    worker: Follower | Teacher
    with ExitStack() as stack:
        listener = stack.enter_context(address.listen())
        if live.no_learn:
            worker = Follower(live.follow(unlogged), note)
        else:
            journal = stack.enter_context(live.journal(unlogged, serving=True))
            new_parser = partial(live.parser, tell=unlogged)
            worker = Teacher(journal, new_parser, live.questions, live.checkpoints, note)
            if not live.path.exists():
                journal.begin()
        run(worker, listener, address.token, partial(describe, live.path))
    if isinstance(worker, Teacher) and worker.session.learned:
        note(f"Learned {counted(worker.session.learned, 'row')}; saved to {live.path}")


def unlogged(_: str) -> None:
    """Remarks about rows quote their keys and labels, which must stay out of a service's log."""


def read_token(path: Path | None) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE) if path is None else path.read_bytes().decode("latin-1")
    if token is None:
        return None
    if not (token := token.strip()) or not (token.isascii() and token.isprintable()):
        raise InputError(f"{path or TOKEN_VARIABLE} must hold a token, as one line of ASCII text")
    return token


def describe(path: Path, model: Model) -> dict[str, Any]:
    summary: dict[str, Any] = as_json(described(model, path))
    return summary
