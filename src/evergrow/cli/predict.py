"""evergrow predict"""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.asking import question_options
from evergrow.cli.learning import print_notes
from evergrow.cli.options import allow_absent_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output, spare_models
from evergrow.cli.printing import counted, listing, note, progress
from evergrow.cli.reading import Reading, reading_options
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.tables import Table


@click.command("predict")
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("data", type=TABLE, nargs=-1, required=True)
@click.option(
    "-o", "--output", type=OUTPUT, help="Write a .csv, .tsv, .jsonl, .parquet or .xlsx file."
)
@question_options
@click.option("--carry", metavar="COLUMN", multiple=True, help="Copy a column into the output.")
@click.option("--carry-all", is_flag=True, help="Copy every column into the output.")
@click.option("--no-ids", is_flag=True, help="Do not copy ids and row numbers.")
@allow_absent_option
@reading_options
def command(
    path: Path,
    data: tuple[str, ...],
    output: Path | None,
    carry: tuple[str, ...],
    carry_all: bool,
    no_ids: bool,
    reading: Reading,
    **asked: Any,
) -> None:
    """Write MODEL's prediction for each row of DATA, as CSV on standard output."""
    import numpy as np

    from evergrow.answering import Questions
    from evergrow.model import load
    from evergrow.tables import open_writer
    from evergrow.tables.columns import EMPTY

    model, questions, rows, blank = load(path), Questions(**asked), 0, 0
    if not model.rows_learned:
        raise InputError(f"{path} has learned no rows yet")
    questions = questions.check(model)
    with reading.open(data) as table:
        check_output(output, path, *table.paths)
        spare_models(output)
        layout = reading.layout_for(table, model, labelled=False)
        carried = list(table.names) if carry_all else find_columns(table, carry)
        carried = list(dict.fromkeys([*([] if no_ids or carry_all else layout.ids), *carried]))
        if set(carried).isdisjoint(layout.ids):
            table.keep_gaps()  # only its place says which row an answer is for
        writing = open_writer(output, readers=model.readers.within(table.paths))
        with writing as writer, progress("Predicting", output is None) as advance:
            for batch, columns in table.batches_with(layout, carried):
                for piece in questions.pieces(model, len(batch)):
                    answers = questions.columns(model, batch.take(piece))
                    writer.write(beside(columns, piece, answers) | answers)
                rows += len(batch)
                blank += int(np.isnan(batch.values).all(axis=1).sum())
                advance(table.progress)
            if not rows:
                raise InputError(f"{table.name} has no rows")
    print_notes(table)
    if blank:
        note(f"Note: {counted(blank, 'row')} had no value to go by, so the answer is only a guess")
    match = model.match_columns(batch)
    expected = {*model.ignored, *carried}
    unused = [n for n, why in layout.ignored.items() if why != EMPTY and n not in expected]
    for remark, names in {
        "treated as missing": match.absent,
        "matched by case": [f"{name} as {ours}" for name, ours in match.case_matched.items()],
        "not used": [*unused, *match.new],
    }.items():
        if names:
            note(f"Note: columns {remark}: {listing(names)}")
    if output is not None and str(output) != "-":
        note(f"Wrote {counted(rows, 'prediction')} to {output}")


def find_columns(table: Table, wanted: tuple[str, ...]) -> list[str]:
    parts = (
        part for text in wanted for part in ([text] if text in table.names else text.split(","))
    )
    return list(map(table.column, parts))


def beside(columns: Mapping[str, list[str]], rows: slice, taken: Container[str]) -> dict[str, Any]:
    """Some rows of the carried columns, renamed where an answer has the same name."""
    carried = {}
    for name, cells in columns.items():
        free = name
        while free in taken or (free != name and free in columns):
            free = f"input_{free}"
        carried[free] = cells[rows]
    return carried
