"""The command line. Each command is a module with a Click object called `command`."""

import atexit
import gc
import sys
from difflib import get_close_matches
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from evergrow.cli.failures import one_line_errors
from evergrow.cli.interrupts import stop_promptly
from evergrow.cli.printing import note

COMPILING = "Compiling for this machine. It takes some seconds, and only the first time."

# The help lines live here so that `--help` imports no command, and so no NumPy or Numba.
COMMANDS = {
    "demo": "Train, update and predict on bundled data, to see it work.",
    "train": "Learn a new model from a table.",
    "update": "Teach a model more rows, classes or columns.",
    "forget": "Remove rows, or a whole update, from a model.",
    "predict": "Write a prediction for each row of a table.",
    "evaluate": "Measure a method or a saved model on a table.",
    "inspect": "Describe a saved model.",
    "rank": "Order a table's columns by how well they separate classes.",
    "compare": "Compare methods over several tables.",
    "stream": "Answer and learn JSON Lines through a pipe.",
    "serve": "Answer and learn over HTTP.",
    "report": "Write an HTML report about a model.",
    "mri": "Classify subjects from grey-matter maps.",
    "export": "Write a model as ONNX.",
}


class LazyGroup(click.Group):
    """Imports a command only to run it, and turns its failures into one line."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a process of its own, which is free to change the interpreter's settings."""
        stop_promptly()
        # Numba makes many lasting objects, and searching them for garbage slows start and exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # the locale's may lack a label's letters
        elif isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            close = get_close_matches(cmd_name, COMMANDS, n=1)
            hint = f" Did you mean '{close[0]}'?" if close else ""
            ctx.fail(f"No such command {cmd_name!r}.{hint}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with one_line_errors():
            if not set(ctx.args) & set(ctx.help_option_names):
                from evergrow.kernels.notice import on_first_compile

                ctx.with_resource(on_first_compile(lambda: note(COMPILING)))
            return super().invoke(ctx)


@click.group(
    "evergrow",
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evergrow")
def main() -> None:
    """Models that grow with new rows, new classes and new columns.

    \b
    evergrow train first.csv --target class -o model.evg
    evergrow update model.evg more.csv
    evergrow predict model.evg new.csv
    """
