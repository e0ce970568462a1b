"""evergrow report: a page about a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evergrow.cli.learning import Watched, print_notes
from evergrow.cli.options import allow_absent_option, json_option, label_case_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output, spare_models, spare_tables
from evergrow.cli.printing import print_json, progress, say
from evergrow.cli.reading import Reading, reading_options
from evergrow.cli.scores import OF_PROBABILITIES

if TYPE_CHECKING:
    from evergrow.model.classes import LabelCase

OF_CLASSES = ("rows", "accuracy", "majority_accuracy", *OF_PROBABILITIES)


@click.command("report")
@click.argument("model_path", metavar="MODEL", type=MODEL)
@click.argument("data", type=TABLE, nargs=-1)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The HTML file to write.")
@click.option("--title", help="The page's heading.  [default: from the target's name]")
@allow_absent_option
@label_case_option
@json_option
@reading_options
def command(
    model_path: Path,
    data: tuple[str, ...],
    output: Path,
    title: str | None,
    allow_absent: bool,
    label_case: LabelCase,
    as_json: bool,
    reading: Reading,
) -> None:
    """Write one self-contained page that explains MODEL to someone outside the field.

    With DATA, labelled rows that the model has not learned from, it also says how good it is.
    """
    from evergrow.tables import expand

    check_output(output, model_path, *expand(data))
    spare_models(output)
    spare_tables(output)
    from evergrow.model.unwrap import trained_model
    from evergrow.report.assessment import assess
    from evergrow.report.page import write_page

    model, test, data_name = trained_model(model_path), None, None
    model.label_case = label_case
    if data:
        with reading.open(data) as table, progress("Testing") as advance:
            # The page speaks of so many rows in so many, so each counts as one.
            layout = replace(reading.layout_for(table, model), weight=None)
            batches = Watched(table, table.batches(layout), advance)
            test = assess(model, batches, allow_absent)
        print_notes(table)
        # The page is for passing on, so it does not name the folders.
        data_name = Path(table.name).name if len(table.paths) == 1 else f"{len(table.paths)} files"
    write_page(model, output, test, title, data_name)
    if as_json:
        scores = test.measures if test else {}
        if scores and not model.regression:
            scores = {name: scores[name] for name in OF_CLASSES}
        print_json({"output": output, **scores})
    else:
        say(f"Wrote {output}")
