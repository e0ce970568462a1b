"""evergrow train"""

from pathlib import Path
from typing import Any

import click

from evergrow.cli.learning import Watched, model_facts, source_name, turn_to_write
from evergrow.cli.method import Method, method_options, task_option
from evergrow.cli.options import json_option, label_case_option, predict_only_option
from evergrow.cli.paths import OUTPUT, TABLE, check_output, spare_tables
from evergrow.cli.printing import note, print_facts, print_json, progress
from evergrow.cli.reading import Reading, reading_options, weight_option


@click.command("train")
@click.argument("data", type=TABLE, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write.")
@task_option
@method_options
@predict_only_option
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Train on a Dask cluster, a file to a task: tcp://host:8786, or local for this machine.",
)
@weight_option
@reading_options
@label_case_option
@json_option
def command(
    data: tuple[str, ...],
    output: Path,
    method: Method,
    predict_only: bool,
    scheduler: str | None,
    reading: Reading,
    label_case: Any,
    as_json: bool,
) -> None:
    """Learn a new model from DATA: a table, several with the same columns, or - for a pipe."""
    from evergrow.model import save

    method.create()  # a bad setting is refused before a pipe is read
    with reading.open(data) as table:
        check_output(output, *table.paths)
        spare_tables(output)
        layout = reading.layout(table, method.task)
        model = method.create_for(layout)
        model.label_case = label_case
        layout.record(model)
        model.readers = model.readers.within(table.paths)
        with progress("Learning") as advance:
            if scheduler is None:
                model.fit(Watched(table, table.batches(layout), advance))
                notes, bad_rows = table.notes, table.rows_skipped
            else:
                from evergrow.dask import fit_files

                census = fit_files(model, table.paths, table.options, layout, scheduler, advance)
                notes = list(dict.fromkeys(table.notes + census.notes))
                bad_rows = census.bad_rows
        model.history = model.history.named(source_name(table))
    model = model.predict_only() if predict_only else model
    with turn_to_write(output):
        save(model, output)
    for remark in notes:
        note(f"Note: {remark}")
    if len(model.classes) == 1:
        note("Note: there is one class so far, so it is the prediction for every row")
    summary = model.summary() | {"bad_rows": bad_rows, "model": str(output)}
    if as_json:
        print_json(summary)
    else:
        print_facts(model_facts(summary) | {"saved to": output})
