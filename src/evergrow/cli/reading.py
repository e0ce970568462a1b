"""The options for reading tables, shared by every command."""

import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from evergrow.model import Model
    from evergrow.tables import Layout, Table

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
}
_COLUMN = {"metavar": "COLUMN", "multiple": True}
DATE_ORDER: dict[str, Any] = {
    "type": click.Choice(["dmy", "mdy", "ymd"]),
    "help": "How to read a date such as 01/02/2024. [default: detected]",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--target": {
        "metavar": "COLUMN",
        "help": "The column to predict: a name, a position from 1, first or last.",
    },
    "--ignore": {**_COLUMN, "help": "Leave a column out. Repeat it, or list several with commas."},
    "--keep": {
        **_COLUMN,
        "help": "Use a column that looks like an id, the row order or free text.",
    },
    "--text": {**_COLUMN, "help": "Read a column as categories, even if it holds numbers."},
    "--format": {
        "type": click.Choice(["csv", "xlsx", "parquet", "jsonl", "arff", "libsvm"]),
        "metavar": "NAME",
        "help": "csv, xlsx, parquet, jsonl, arff or libsvm. [default: detected]",
    },
    "--encoding": {"metavar": "NAME", "help": "Such as utf-8 or cp1252. [default: detected]"},
    "--delimiter": {"metavar": "CHAR", "help": "A character, tab or space. [default: detected]"},
    "--decimal": {"metavar": "MARK", "help": "The decimal mark, . or , [default: detected]"},
    "--date-order": DATE_ORDER,
    "--header/--no-header": {
        "default": None,
        "help": "Whether the first row holds names. [default: detected]",
    },
    "--skip-rows": {
        "type": click.IntRange(min=0),
        "default": 0,
        "metavar": "N",
        "help": "Skip the first N lines of the file.",
    },
    "--sheet": {"metavar": "SHEET", "help": "A workbook's sheet, by name or position from 1."},
    "--missing": {"metavar": "TEXT", "multiple": True, "help": "Also means missing, such as -999."},
    "--na-label": {"is_flag": True, "help": "NA in the target column is a class."},
    "--pad-rows": {"is_flag": True, "help": "Cells absent from the end of a row are missing."},
    "--skip-bad-rows": {"is_flag": True, "help": "Skip and report rows that cannot be read."},
}


# Only for the commands that can use weights. It reaches them in their `reading`.
weight_option = click.option(
    "--weight", metavar="COLUMN", help="The column that says how much each row counts."
)


@dataclass(frozen=True, slots=True)
class Reading:
    """What the user said about the table."""

    target: str | None = None
    keep: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # the fields of ReadOptions
    weight: str | None = None

    def open(
        self, data: str | PathLike[str] | Iterable[str | PathLike[str]]
    ) -> AbstractContextManager[Table]:
        from evergrow.tables import ReadOptions, open_table

        return open_table(data, ReadOptions(**self.options))

    def layout(self, table: Table, task: str | None = None) -> Layout:
        return table.layout(self.target, self.keep, self.ignore, self.text, self.weight, task)

    def layout_for(self, table: Table, model: Model, labelled: bool = True) -> Layout:
        return table.layout_for(
            model, self.target, self.keep, self.ignore, self.text, labelled, self.weight
        )


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as one argument, `reading`."""

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        names = [flag.partition("/")[0][2:].replace("-", "_") for flag in _OPTIONS]
        options = {name: given.pop(name) for name in names}
        options["delimiter"] = _DELIMITER_NAMES.get(options["delimiter"], options["delimiter"])
        columns = {name: options.pop(name) for name in ("target", "keep", "ignore", "text")}
        reading = Reading(**columns, options=options, weight=given.pop("weight", None))
        return command(*args, reading=reading, **given)

    for flag, settings in reversed(_OPTIONS.items()):
        click.option(flag, **settings)(gather)
    return gather
