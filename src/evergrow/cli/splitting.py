"""The options that split a table for evaluation, and the splits that they ask for."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.options import with_options
from evergrow.cli.printing import counted
from evergrow.cli.reading import Reading
from evergrow.learners import REGRESS

if TYPE_CHECKING:
    from evergrow.evaluation import Split
    from evergrow.evaluation.rows import LabelledRows
    from evergrow.tables import Layout, Table

SPLIT_OPTIONS = [
    click.option(
        "--folds", type=click.IntRange(2), help="Cross-validate in this many folds.  [default: 5]"
    ),
    click.option(
        "--holdout",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="SHARE",
        help="Test on this share of the rows instead, such as 0.2.",
    ),
    click.option("--repeats", type=click.IntRange(1), help="Split this many times over."),
    click.option("--group", metavar="COLUMN", help="Keep rows with the same value in one part."),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The class to look for, as in sensitivity.  [default: the rarer of two]",
    ),
]
# Gives the arguments `folds`, `holdout`, `repeats`, `group` and `positive`, each None if unset.
split_options = with_options(SPLIT_OPTIONS)
# Gives `no_group`, `in_order` and `order_by` as well.
table_split_options = with_options(
    [
        *SPLIT_OPTIONS,
        click.option(
            "--no-group", is_flag=True, help="Split by row, even if ids or whole rows are repeated."
        ),
        click.option(
            "--in-order", is_flag=True, help="Learn the earlier rows, and test on the later."
        ),
        click.option(
            "--order-by", metavar="COLUMN", help="As --in-order, by these dates or numbers."
        ),
    ]
)
RIVALS = [
    ("--folds", "--holdout"),
    ("--group", "--no-group"),
    ("--in-order", "--repeats"),
    ("--order-by", "--repeats"),
]


def check_choices(saved: bool, in_turn: bool, splitting: dict[str, Any]) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in splitting.items() if value]
    if given and (saved or in_turn):
        other = "a saved model" if saved else "--test-then-train"
        raise click.UsageError(f"{given[0]} is for splitting a table, and not for {other}.")
    for pair in RIVALS:
        if set(pair).issubset(given):
            raise click.UsageError(f"Choose one of {' and '.join(pair)}.")


def layout_to_split(
    table: Table, reading: Reading, group: str | None, task: str | None = None
) -> Layout:
    ignore = (*reading.ignore, table.column(group)) if group else reading.ignore
    return replace(reading, ignore=ignore).layout(table, task)


def split(
    table: Table,
    layout: Layout,
    reading: Reading,
    label_case: Any,
    seed: int,
    *,
    folds: int | None,
    holdout: float | None,
    repeats: int | None,
    group: str | None,
    no_group: bool,
    in_order: bool,
    order_by: str | None,
) -> tuple[LabelledRows, list[Split], dict[str, Any]]:
    """The rows, their splits, and how those were made."""
    from evergrow.evaluation.rows import LabelledRows
    from evergrow.evaluation.splits import FOLDS, LATER_SHARE, make_splits, splits_in_order
    from evergrow.tables.columns import ID

    group, order_by = group and table.column(group), order_by and table.column(order_by)
    in_order = in_order or bool(order_by)
    # Subjects who come back later will do so in use as well, so time order needs no group.
    ids = [name for name, why in layout.ignored.items() if why == ID and not (no_group or in_order)]
    first_pass = table.batches_with(layout, [group] if group else ids)
    rows = LabelledRows(table.batches(layout), first_pass, label_case, layout.task == REGRESS)
    group = group or rows.subject_column(folds or FOLDS)
    twins = None if group or no_group else rows.twins()
    groups = rows.groups(group) if group else twins
    distinct = len(rows.labels) if twins is None else len(set(twins.tolist()))
    if in_order:
        times = times_of(rows, table, reading, layout.task, order_by)
        splits = splits_in_order(times, groups, folds=folds, holdout=holdout or LATER_SHARE)
        part = f"{folds} later parts" if folds else f"last {holdout or LATER_SHARE:.0%}"
        protocol = f"{part}, in order of {order_by or 'the rows'}"
    else:
        folds, repeats = folds or FOLDS, repeats or 1
        if distinct < folds <= len(rows.labels):  # leaving one row out leaves its copies out too
            folds = distinct
        splits = make_splits(
            rows.labels, groups, folds=folds, holdout=holdout, repeats=repeats, seed=seed
        )
        protocol = f"{holdout:.0%} holdout" if holdout else f"{folds}-fold cross-validation"
        protocol += f", {repeats} times" if repeats > 1 else ""
    how = {
        "protocol": protocol,
        "target": layout.target,
        "weight": layout.weight,
        "group": group,
        "twins": len(rows.labels) - distinct,
        "ignored": layout.ignored | ({group: "group"} if group else {}),
    }
    return rows, splits, how


def times_of(
    rows: LabelledRows, table: Table, reading: Reading, task: str, column: str | None
) -> Any:
    """The column is read even where the model will leave it out."""
    if not column:
        return range(len(rows.labels))
    ignore = tuple(name for name in reading.ignore if table.column(name) != column)
    layout = replace(reading, keep=(*reading.keep, column), ignore=ignore).layout(table, task)
    return rows.times(column, table.batches(layout))


def twins_fact(count: int) -> str:
    return f"{counted(count, 'repeated row')}, never parted from the first" if count else ""
