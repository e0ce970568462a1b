"""evergrow update"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import (
    Watched,
    note_weights,
    print_notes,
    size_facts,
    skipped_facts,
    turn_to_write,
    with_reasons,
)
from evergrow.cli.options import json_option, label_case_option, predict_only_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output, spare_tables
from evergrow.cli.printing import listing, print_facts, print_json, progress
from evergrow.cli.reading import Reading, reading_options, weight_option
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.model import Model

MOST_LISTED = 100


@click.command("update")
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("data", type=TABLE, nargs=-1)
@click.option("-o", "--output", type=OUTPUT, help="Save here, and leave MODEL as it is.")
@click.option("--rename", metavar="OLD=NEW", multiple=True, help="A column has a new name.")
@click.option("--retire", metavar="COLUMN", multiple=True, help="Stop using a column for good.")
@click.option(
    "--confirm-columns", is_flag=True, help="A new column is new, though named like an absent one."
)
@predict_only_option
@weight_option
@reading_options
@label_case_option
@json_option
def command(
    path: Path,
    data: tuple[str, ...],
    output: Path | None,
    rename: tuple[str, ...],
    retire: tuple[str, ...],
    confirm_columns: bool,
    predict_only: bool,
    reading: Reading,
    label_case: Any,
    as_json: bool,
) -> None:
    """Teach MODEL the rows of DATA, with any new classes and columns that they bring.

    Without DATA, only rename or retire columns, or save a predict-only copy.
    """
    from evergrow.model import load, save
    from evergrow.tables import expand

    if not (data or rename or retire or predict_only):
        raise click.UsageError("Missing argument 'DATA'.")
    if predict_only and output is None:
        raise click.UsageError("--predict-only would drop MODEL's reserve; save a copy with -o.")
    check_output(output, path, *expand(data))
    spare_tables(output)
    destination = output or path
    with turn_to_write(destination):
        model = load(path)
        model.label_case = label_case
        if output:  # in place, the owner has chosen who reads the model
            model.readers = model.readers.within(expand(data))
        names = model.schema.names
        renamed = dict(split_rename(text, names) for text in rename)
        parts = (part for text in retire for part in ([text] if text in names else text.split(",")))
        retired = [in_any_case(part, names) for part in parts]
        if model.target in renamed.values():
            raise InputError(f"{model.target!r} is the target, so no column can take its name")
        model.retire_columns(retired)
        if renamed:
            model.rename_columns(renamed)
        changes: dict[str, Any] = {"renamed_columns": renamed, "retired_columns": retired}
        changes |= learn(model, data, reading, confirm_columns)
        save(model, destination, predict_only)
    summary = model.summary()
    totals = {"total_rows": summary["rows"], "model": str(destination)}
    if as_json:
        print_json(summary | changes | totals)
    else:
        print_changes(summary | changes | totals)


def split_rename(text: str, names: Sequence[str]) -> tuple[str, str]:
    """OLD and NEW, where either may have an equals sign of its own."""
    known = [name for name in names if text.startswith(f"{name}=")]
    old = max(known, key=len, default=text.partition("=")[0])
    if not (new := text[len(old) + 1 :].strip()):
        raise InputError(f"--rename takes OLD=NEW, not {text!r}")
    return in_any_case(old, names), new


def in_any_case(wanted: str, names: Sequence[str]) -> str:
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    return alike[0] if len(alike) == 1 else wanted


def learn(model: "Model", data: tuple[str, ...], reading: Reading, confirm: bool) -> dict[str, Any]:
    """Learn the table, if there is one, and say what changed."""
    from evergrow.model.cells import spelling

    lessons, ignored, weight, bad_rows = [], {}, None, 0
    if data:
        with reading.open(data) as table, progress("Learning") as advance:
            layout = reading.layout_for(table, model)
            layout.record(model)
            batches = Watched(table, table.batches(layout), advance)
            lessons = [model.learn(batch, confirm_columns=confirm) for batch in batches]
            if not any(lesson.rows for lesson in lessons):
                and_weight = " and a weight above zero" if layout.weight else ""
                raise InputError(f"{table.name} has no rows with a label{and_weight}")
            model.settle()
        print_notes(table)
        note_weights(model, layout, reading.weight)
        ignored, weight, bad_rows = layout.ignored, layout.weight, table.rows_skipped

    def gathered(field: str) -> list[Any]:
        return list(dict.fromkeys(item for each in lessons for item in getattr(each, field)))

    return {
        "rows": sum(lesson.rows for lesson in lessons),
        "skipped": sum(lesson.skipped for lesson in lessons),
        "bad_rows": bad_rows,
        "ignored": ignored,
        "weight": weight,
        "new_classes": list(map(spelling, gathered("new_classes"))),
        "new_columns": gathered("new_columns"),
        "absent_columns": gathered("absent_columns"),
        "full_columns": gathered("full_columns"),
        "case_matched": {a: b for lesson in lessons for a, b in lesson.case_matched.items()},
    }


def print_changes(report: Mapping[str, Any]) -> None:
    lists = {
        "new classes": report["new_classes"],
        "new columns": report["new_columns"],
        "renamed": [f"{old} to {new}" for old, new in report["renamed_columns"].items()],
        "retired": report["retired_columns"],
        "absent, so missing": report["absent_columns"],
        "matched by case": [f"{name} as {ours}" for name, ours in report["case_matched"].items()],
        "full of categories": report["full_columns"],
    }
    facts = {
        "target": report["target"],
        "weight": report["weight"],
        "rows": f"{report['rows']:,} new, {report['total_rows']:,} in all",
        **skipped_facts(report["skipped"], report["bad_rows"]),
        **{name: listing(items, MOST_LISTED) for name, items in lists.items()},
        "ignored": with_reasons(report["ignored"]),
        **size_facts(report),
        "saved to": report["model"],
    }
    print_facts({name: value for name, value in facts.items() if value})
