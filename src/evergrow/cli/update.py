"""evergrow update"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import (
    Watched,
    note_weights,
    print_notes,
    privacy_facts,
    size_facts,
    skipped_facts,
    source_name,
    turn_to_write,
    with_reasons,
)
from evergrow.cli.options import json_option, label_case_option, predict_only_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output, spare_tables
from evergrow.cli.printing import counted, listing, note, print_facts, print_json, progress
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
@click.option("--strict", is_flag=True, help="Refuse rows that contradict the model.")
@click.option("--again", is_flag=True, help="Also learn rows that were learned before.")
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
    strict: bool,
    again: bool,
    predict_only: bool,
    reading: Reading,
    label_case: Any,
    as_json: bool,
) -> None:
    """Teach MODEL the rows of DATA, with any new classes and columns that they bring.

    New rows are answered first, and rows learned before are skipped. Without DATA, only
    rename or retire columns, or save a predict-only copy.
    """
    from evergrow.answering.journal import catch_up
    from evergrow.answering.stored import rename_stored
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
        catch_up(model, path, note)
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
        asked = {"strict": strict, "again": again, "confirm_columns": confirm_columns}
        changes |= learn(model, data, reading, asked)
        model = model.predict_only() if predict_only else model
        if changed := bool(output or changes["rows"] or renamed or retired):
            save(model, destination)
        if destination.resolve() == path.resolve():
            rename_stored(path, renamed)
    summary = model.summary()
    report = summary | changes | {"total_rows": summary["rows"], "model": str(destination)}
    if as_json:
        print_json(report)
    else:
        print_changes(report, changed)
    if report["verdict"] == "contradicts":
        note(
            "Warning: these rows contradict the model. If they are wrong, undo them with "
            f"'evergrow forget {shlex.quote(str(destination))} --update {report['update']}'"
        )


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


def learn(
    model: Model, data: tuple[str, ...], reading: Reading, asked: Mapping[str, bool]
) -> dict[str, Any]:
    """Learn the table, if there is one, and say what changed."""
    from evergrow.model.cells import spelling
    from evergrow.model.updating import Outcome

    outcome, ignored, weight, bad_rows = Outcome(), {}, None, 0
    if data:
        with reading.open(data) as table, progress("Learning") as advance:
            layout = reading.layout_for(table, model)
            layout.record(model)
            batches = Watched(table, table.batches(layout), advance)
            outcome = model.update(batches, source_name(table), **asked)
        print_notes(table)
        note_weights(model, layout, reading.weight)
        ignored, weight, bad_rows = layout.ignored, layout.weight, table.rows_skipped
    changes = outcome.changes
    return outcome.summary() | {
        "skipped": changes.skipped,
        "bad_rows": bad_rows,
        "ignored": ignored,
        "weight": weight,
        "new_classes": list(map(spelling, changes.new_classes)),
        "new_columns": list(changes.new_columns),
        "absent_columns": list(changes.absent_columns),
        "full_columns": list(changes.full_columns),
        "case_matched": dict(changes.case_matched),
    }


def print_changes(report: Mapping[str, Any], saved: bool) -> None:
    from evergrow.model.history import beside_expected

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
        "update": report["update"] is not None and report["rows"] and str(report["update"]),
        "verdict": report["verdict"],
        "before learning": beside_expected(report["before"], report["expected"]),
        "target": report["target"],
        "weight": report["weight"],
        "rows": f"{report['rows']:,} new, {report['total_rows']:,} in all",
        "learned before": report["repeated"] and f"{counted(report['repeated'], 'row')}, skipped",
        **skipped_facts(report["skipped"], report["bad_rows"]),
        **{name: listing(items, MOST_LISTED) for name, items in lists.items()},
        "ignored": with_reasons(report["ignored"]),
        **size_facts(report),
        **privacy_facts(report),
        "saved to" if saved else "unchanged": report["model"],
    }
    print_facts({name: value for name, value in facts.items() if value})
