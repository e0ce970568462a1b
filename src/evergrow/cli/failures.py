"""How a command ends when it cannot go on: one line on standard error and no traceback."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click
from click.exceptions import NoArgsIsHelpError

from evergrow.cli import interrupts
from evergrow.cli.printing import note, plain
from evergrow.errors import EvergrowError


class Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(plain(message))
        self.exit_code = exit_code  # type: ignore[misc]


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Shorten the failures that a user can cause. Any other is a bug and keeps its traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"Warning: {message}")
            yield
        sys.stdout.flush()  # a full disk must fail here, not while Python shuts down
    except BrokenPipeError, NoArgsIsHelpError:
        raise  # Click ends quietly on the first and prints the help for the second
    except click.UsageError as error:
        hint = f" (see '{error.ctx.command_path} --help')" if error.ctx else ""
        raise Failure(" ".join(error.format_message().split()) + hint, error.exit_code) from error
    except EvergrowError as error:
        raise Failure(str(error)) from error
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise Failure(f"{where}{error.strerror or error}") from error
    except MemoryError as error:
        raise Failure("out of memory") from error
    except (KeyboardInterrupt, Exception) as error:
        # Numba and DuckDB can turn an interrupt into an error of their own.
        if isinstance(error, KeyboardInterrupt) or interrupts.received:
            raise Failure("interrupted", interrupts.exit_code()) from error
        raise
