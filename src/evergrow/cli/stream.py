"""evergrow stream"""

import sys
from contextlib import nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from evergrow.cli.asking import question_options
from evergrow.cli.learning import turn_to_write
from evergrow.cli.method import Method, method_options
from evergrow.cli.options import label_case_option
from evergrow.cli.paths import check_output
from evergrow.cli.printing import counted, note
from evergrow.cli.reading import DATE_ORDER
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.model import Model


@click.command("stream")
@click.argument("path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--target", metavar="KEY", help="The key of the label.  [default: the model's]")
@click.option("--no-learn", is_flag=True, help="Only answer: MODEL is neither locked nor changed.")
@click.option("--carry", metavar="KEY", multiple=True, help="Copy a key into the reply.")
@click.option("--ignore", metavar="KEY", multiple=True, help="Do not learn a new key.")
@click.option("--keep", metavar="KEY", multiple=True, help="Learn a key that looks like an id.")
@click.option("--text", metavar="KEY", multiple=True, help="A new key's numbers are categories.")
@click.option("--date-order", **DATE_ORDER)
@click.option("--na-label", is_flag=True, help="The label NA is a class.")
@click.option(
    "--checkpoint-seconds",
    type=click.FloatRange(0),
    default=30,
    help="Save this often while there is something new.  [default: 30]",
)
@click.option("--checkpoint-rows", type=click.IntRange(1), help="Also save after this many rows.")
@question_options
@method_options
@label_case_option
def command(
    path: Path,
    target: str | None,
    no_learn: bool,
    carry: tuple[str, ...],
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    text: tuple[str, ...],
    date_order: str | None,
    na_label: bool,
    checkpoint_seconds: float,
    checkpoint_rows: int | None,
    method: Method,
    label_case: Any,
    **asked: Any,
) -> None:
    """Answer each JSON object on standard input, and learn those that have a label.

    MODEL is saved periodically, on SIGINT or SIGTERM, and at the end of the input. If it does not
    exist, --target starts it.
    """
    from evergrow.answering import Questions
    from evergrow.answering.pipe import Checkpoints, serve
    from evergrow.answering.rows import RowParser
    from evergrow.answering.session import Session
    from evergrow.model import save

    check_output(None if no_learn else path)
    with nullcontext() if no_learn else turn_to_write(path):
        model = open_model(path, method, target, no_learn)
        model.label_case = label_case
        if used := set(ignore) & set(model.schema.names):
            raise InputError(f"the model uses {min(used)!r}; 'evergrow update --retire' drops it")
        model.ignored |= dict.fromkeys(ignore, "on request")
        parser = RowParser(
            model,
            note,
            target=target,
            carry=carry,
            keep=keep,
            text=text,
            na_label=na_label,
            date_order=date_order,
            weighted=model.weight_column not in ignore,
        )
        session = Session(parser, Questions(**asked), learn=not no_learn)
        checkpoints = Checkpoints(
            session, lambda: save(model, path), checkpoint_seconds, checkpoint_rows
        )
        serve(session, cast(BufferedIOBase, sys.stdin.buffer), sys.stdout, checkpoints)
    refused = f", refused {session.refused:,}" if session.refused else ""
    saved = f"; saved to {path}" if session.learned else ""
    note(
        f"Answered {counted(session.answered, 'row')}, learned {session.learned:,}{refused}{saved}"
    )


def open_model(path: Path, method: Method, target: str | None, no_learn: bool) -> "Model":
    from evergrow.model import load

    if path.exists() or no_learn:
        model = load(path)
        method.check_matches(model)
    elif target:
        model = method.create()
    else:
        raise InputError(f"{path} does not exist; to start it, name the label's key with --target")
    if target in model.schema.names:
        raise InputError(f"{target!r} is one of the model's columns, so it cannot be the target")
    model.target = model.target or target
    if model.target is None and not no_learn:
        raise InputError("the model names no target: pass --target KEY, or --no-learn")
    return model
