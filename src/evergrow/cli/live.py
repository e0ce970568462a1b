"""What `stream` and `serve` share: their options, and opening the model that they keep."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.asking import question_options
from evergrow.cli.learning import turn_to_write
from evergrow.cli.method import Method, method_options, task_option
from evergrow.cli.options import Command, Decorator, label_case_option, with_options
from evergrow.cli.paths import check_output
from evergrow.cli.printing import note
from evergrow.cli.reading import DATE_ORDER
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.answering import Questions
    from evergrow.answering.checkpoints import Checkpoints
    from evergrow.answering.following import FollowingSession
    from evergrow.answering.journal import Journal
    from evergrow.answering.rows import RowParser
    from evergrow.answering.session import Session
    from evergrow.model import Model

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Live:
    """A `tell` hears remarks about rows, which may quote their keys and labels."""

    path: Path
    target: str | None
    no_learn: bool
    id_key: str | None
    max_waiting: int
    wait_days: float
    carry: tuple[str, ...]
    ignore: tuple[str, ...]
    keep: tuple[str, ...]
    text: tuple[str, ...]
    date_order: str | None
    na_label: bool
    checkpoint_seconds: float
    checkpoint_rows: int | None
    method: Method
    label_case: Any
    questions: Questions

    def follow(self, tell: Tell) -> FollowingSession:
        from evergrow.answering.following import FollowingSession

        def read() -> RowParser:
            return self.parser(self._open(), tell)

        return FollowingSession(self.path, read, self.questions, note)

    @contextmanager
    def journal(self, tell: Tell, serving: bool = False) -> Iterator[Journal]:
        """The model and its store, under the lock."""
        from evergrow.answering.journal import Journal, recover
        from evergrow.answering.store import Limits, Store

        check_output(self.path)
        limits = Limits(self.max_waiting, self.wait_days)
        with turn_to_write(self.path, serving), closing(Store(self.path, limits)) as store:
            model = self._open(lambda model: recover(model, store, note))
            yield Journal(store, self.parser(model, tell))

    def parser(self, model: Model, tell: Tell) -> RowParser:
        from evergrow.answering.rows import RowParser

        return RowParser(
            model,
            tell,
            target=self.target,
            carry=self.carry,
            keep=self.keep,
            text=self.text,
            na_label=self.na_label,
            date_order=self.date_order,
            weighted=model.weight_column not in self.ignore,
            id_key=self.id_key,
            any_task=self.method.task is None,
        )

    def checkpoints(self, session: Session, save: Callable[[], None]) -> Checkpoints:
        from evergrow.answering.checkpoints import Checkpoints

        return Checkpoints(session, save, self.checkpoint_seconds, self.checkpoint_rows, note)

    def _open(self, recover: Callable[[Model], None] = lambda _: None) -> Model:
        from evergrow.model import load

        path, target = self.path, self.target
        if path.exists() or self.no_learn:
            model = load(path)
        elif target:
            model = self.method.create()
        else:
            raise InputError(
                f"{path} does not exist; to start it, name the label's key with --target"
            )
        recover(model)  # before this run's options have a say in how the last one's rows are read
        self.method.check_matches(model)  # only now, as a recovered label may settle the task
        if target in model.schema.names:
            raise InputError(
                f"{target!r} is one of the model's columns, so it cannot be the target"
            )
        model.target = model.target or target
        if model.target is None and not self.no_learn:
            raise InputError("the model names no target: pass --target KEY, or --no-learn")
        if used := set(self.ignore) & set(model.schema.names):
            raise InputError(f"the model uses {min(used)!r}; 'evergrow update --retire' drops it")
        model.ignored |= dict.fromkeys(self.ignore, "on request")
        model.label_case = self.label_case
        return model


def live_options(checkpoint_seconds: int) -> Decorator:
    """Adds MODEL and the options as one argument, `live: Live`."""
    keys: dict[str, Any] = {"metavar": "KEY", "multiple": True}
    options = [
        click.argument("path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path)),
        click.option("--target", metavar="KEY", help="The label's key.  [default: the model's]"),
        click.option(
            "--no-learn", is_flag=True, help="Only answer, and pick up MODEL when it is replaced."
        ),
        click.option(
            "--id",
            "id_key",
            metavar="KEY",
            help="The key that joins a label to its row.  [default: id, or the ids found]",
        ),
        click.option(
            "--max-waiting",
            type=click.IntRange(0),
            default=1_000_000,
            metavar="ROWS",
            help="The most rows that wait for a label; 0 only carries ids.  [default: 1000000]",
        ),
        click.option(
            "--wait-days",
            type=click.FloatRange(0, min_open=True),
            default=30,
            metavar="DAYS",
            help="How long a row waits for its label.  [default: 30]",
        ),
        click.option("--carry", **keys, help="Copy a key into the reply."),
        click.option("--ignore", **keys, help="Do not learn a new key."),
        click.option("--keep", **keys, help="Learn a key that looks like an id."),
        click.option("--text", **keys, help="A new key's numbers are categories."),
        click.option("--date-order", **DATE_ORDER),
        click.option("--na-label", is_flag=True, help="The label NA is a class."),
        click.option(
            "--checkpoint-seconds",
            type=click.FloatRange(0),
            default=checkpoint_seconds,
            help=f"Save this often while there is something new.  [default: {checkpoint_seconds}]",
        ),
        click.option(
            "--checkpoint-rows", type=click.IntRange(1), help="Also save after this many rows."
        ),
        question_options,
        task_option,
        method_options,
        label_case_option,
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            from evergrow.answering import Questions

            def taken(kind: Any) -> dict[str, Any]:
                return {f.name: given.pop(f.name) for f in fields(kind) if f.name in given}

            live = Live(**taken(Live), questions=Questions(**taken(Questions)))
            command(live=live, **given)

        return with_options(options)(gathered)

    return decorate
