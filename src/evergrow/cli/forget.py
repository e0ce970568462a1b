"""evergrow forget"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from evergrow.cli.learning import Watched, print_notes, size_facts, turn_to_write
from evergrow.cli.options import json_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output, spare_tables
from evergrow.cli.printing import counted, listing, note, print_facts, print_json, progress
from evergrow.cli.reading import Reading, reading_options


@click.command("forget")
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("data", type=TABLE, nargs=-1)
@click.option(
    "--update",
    "number",
    type=click.IntRange(0),
    metavar="N",
    help="Forget the rows of this update instead; 'evergrow inspect' lists them.",
)
@click.option("-o", "--output", type=OUTPUT, help="Save here, and leave MODEL as it is.")
@reading_options
@json_option
def command(
    path: Path,
    data: tuple[str, ...],
    number: int | None,
    output: Path | None,
    reading: Reading,
    as_json: bool,
) -> None:
    """Remove the rows of DATA from MODEL, and rebuild it so that nothing of them is left.

    To correct labels, forget the rows and then update with them.
    """
    from evergrow.answering.journal import catch_up
    from evergrow.answering.stored import forget_stored
    from evergrow.model import load, save
    from evergrow.model.forgetting import forgetful
    from evergrow.tables import expand

    if bool(data) == (number is not None):
        raise click.UsageError("Give either DATA or --update N.")
    check_output(output, path, *expand(data))
    spare_tables(output)
    destination = output or path
    with turn_to_write(destination), ExitStack() as stack:
        model = load(path)
        catch_up(model, path, note)
        forgetful(model)
        before, batches = model.summary(), None
        if number is None:
            table = stack.enter_context(reading.open(data))
            labelled = reading.target is not None or model.target in table.names
            batches = table.batches(reading.layout_for(table, model, labelled))
            with progress("Forgetting") as advance:
                found = model.forget(Watched(table, batches, advance))
            print_notes(table)
        else:
            found = model.forget_update(number)
        if found.rows or output:
            save(model, destination)
        if destination.resolve() == path.resolve():  # a service's rows wait beside it
            forget_stored(model, path, batches if model.counts else None)
    summary = model.summary()
    report: dict[str, Any] = summary | {
        "rows": found.given,
        "found": found.rows,
        "forgotten": before["rows"] - summary["rows"],
        "total_rows": summary["rows"],
        "gone_classes": [name for name in before["classes"] if name not in summary["classes"]],
        "gone_columns": [name for name in before["features"] if name not in summary["features"]],
        "model": str(destination),
    }
    if found.rows < found.given and before["reserve_rows"] < before["rows"]:
        note("Note: the model keeps only some of its rows, so others may have been learned too")
    if as_json:
        print_json(report)
        return
    facts = {
        "found": f"{found.rows:,} of {counted(found.given, 'row')}",
        "rows": f"{report['forgotten']:,} forgotten, {summary['rows']:,} left",
        "classes gone": listing(report["gone_classes"]),
        "columns gone": listing(report["gone_columns"]),
        **(size_facts(summary) if found.rows else {}),
        "saved to" if found.rows or output else "unchanged": destination,
    }
    print_facts({name: value for name, value in facts.items() if value})
