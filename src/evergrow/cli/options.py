"""Options that several commands share."""

from collections.abc import Callable, Sequence

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")


def with_options(options: Sequence[Decorator]) -> Decorator:
    """One decorator that adds several options, in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


label_case_option = click.option(
    "--label-case",
    type=click.Choice(["ask", "merge", "keep"]),
    default="ask",
    help="Labels that differ only by case: refuse (ask), merge them or keep both.",
)
allow_absent_option = click.option(
    "--allow-absent",
    is_flag=True,
    help="Treat the model's columns that the table lacks as missing.",
)
predict_only_option = click.option(
    "--predict-only", is_flag=True, help="Save a copy to share, which cannot learn more."
)
