"""evergrow evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import Watched, note_weights, print_notes, skipped_facts, with_reasons
from evergrow.cli.method import Method, method_options_without_delay
from evergrow.cli.options import allow_absent_option, json_option, label_case_option
from evergrow.cli.paths import TABLE, is_table
from evergrow.cli.printing import listing, note, print_json, progress
from evergrow.cli.reading import Reading, reading_options, weight_option
from evergrow.cli.scores import print_scores, split_options

if TYPE_CHECKING:
    from evergrow.evaluation import Split
    from evergrow.evaluation.protocols import LabelledRows
    from evergrow.tables import Table


@click.command("evaluate")
@click.argument("files", metavar="[MODEL] DATA", type=TABLE, nargs=-1, required=True)
@split_options
@click.option("--no-group", is_flag=True, help="Split by row, even if ids are repeated.")
@click.option("--test-then-train", is_flag=True, help="Predict each row in turn, then learn it.")
@method_options_without_delay
@allow_absent_option
@weight_option
@reading_options
@label_case_option
@json_option
def command(
    files: tuple[str, ...],
    positive: str | None,
    test_then_train: bool,
    method: Method,
    allow_absent: bool,
    reading: Reading,
    label_case: Any,
    as_json: bool,
    **splitting: Any,
) -> None:
    """Cross-validate a method on DATA, or test a saved MODEL on it. No file is changed."""
    from evergrow.evaluation.protocols import score_model, score_splits, score_stream
    from evergrow.model import load

    saved = len(files) > 1 and not is_table(Path(files[0]))
    if len(files) == 1 and files[0].endswith(".evg"):
        raise click.UsageError("Missing argument 'DATA' after the model.")
    check_choices(saved, test_then_train, splitting)
    model = load(Path(files[0])) if saved else method.create()
    if saved:
        method.check_matches(model)
    model.label_case = label_case
    how: dict[str, Any]
    with reading.open(files[saved:]) as table, progress("Evaluating") as advance:
        if saved or test_then_train:
            layout = reading.layout_for(table, model) if saved else reading.layout(table)
            batches = Watched(table, table.batches(layout), advance)
            if test_then_train:
                scores, protocol = score_stream(model, batches), "test-then-train"
            else:
                scores, protocol = score_model(model, batches, allow_absent), "saved model"
            how = {
                "protocol": protocol,
                "target": layout.target,
                "weight": layout.weight,
                "ignored": layout.ignored,
            }
        else:
            rows, splits, how = split(table, reading, label_case, method.seed or 0, **splitting)
            scores = score_splits(model, rows, splits, advance)
    how = {"method": model.method, **how}
    result: dict[str, Any] = how | scores.summary(positive) | {"bad_rows": table.rows_skipped}
    print_notes(table)
    if saved:
        note_weights(model, layout, reading.weight)
    if saved and not test_then_train:
        known = set(map(str, model.classes))
        if strangers := [str(label) for label in result["classes"] if str(label) not in known]:
            note(f"Note: labels that the model has not learned: {listing(strangers)}")
    if as_json:
        print_json(result)
    else:
        facts = how | {"ignored": with_reasons(how["ignored"])}
        facts |= skipped_facts(scores.skipped, table.rows_skipped)
        print_scores(result, {name: value for name, value in facts.items() if value})


def check_choices(saved: bool, in_turn: bool, splitting: dict[str, Any]) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in splitting.items() if value]
    if given and (saved or in_turn):
        other = "a saved model" if saved else "--test-then-train"
        raise click.UsageError(f"{given[0]} is for splitting a table, and not for {other}.")
    for pair in ({"--folds", "--holdout"}, {"--group", "--no-group"}):
        if pair.issubset(given):
            raise click.UsageError(f"Choose one of {' and '.join(sorted(pair))}.")


def split(
    table: "Table",
    reading: Reading,
    label_case: Any,
    seed: int,
    *,
    folds: int | None,
    holdout: float | None,
    repeats: int | None,
    group: str | None,
    no_group: bool,
) -> tuple["LabelledRows", list["Split"], dict[str, Any]]:
    """The rows, their splits for a holdout or a cross-validation, and how those were made."""
    from evergrow.evaluation.protocols import LabelledRows
    from evergrow.evaluation.splits import FOLDS, make_splits
    from evergrow.tables.columns import ID

    group = group and table.column(group)
    ignore = (*reading.ignore, group) if group else reading.ignore
    layout = table.layout(reading.target, reading.keep, ignore, reading.text, reading.weight)
    ids = [name for name, reason in layout.ignored.items() if reason == ID and not no_group]
    columns = [group] if group else ids
    first_pass = table.batches_with(layout, columns)
    rows = LabelledRows(table.batches(layout), first_pass, label_case)
    folds, repeats = folds or FOLDS, repeats or 1
    group = group or rows.subject_column(folds)
    groups = rows.groups(group) if group else None
    splits = make_splits(
        rows.labels, groups, folds=folds, holdout=holdout, repeats=repeats, seed=seed
    )
    protocol = f"{holdout:.0%} holdout" if holdout else f"{folds}-fold cross-validation"
    how = {
        "protocol": protocol + (f", {repeats} times" if repeats > 1 else ""),
        "target": layout.target,
        "weight": layout.weight,
        "group": group,
        "ignored": layout.ignored | ({group: "group"} if group else {}),
    }
    return rows, splits, how
