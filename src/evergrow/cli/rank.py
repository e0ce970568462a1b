"""evergrow rank: a table's columns in order of how well they separate the classes."""

from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import print_notes
from evergrow.cli.options import json_option, label_case_option
from evergrow.cli.paths import TABLE
from evergrow.cli.printing import counted, note, percent, print_json, print_table, progress, say
from evergrow.cli.reading import Reading, reading_options
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.arrays import Bools, Floats, Ints
    from evergrow.learners.attribute.learner import IALLearner
    from evergrow.ordering import Score

SCORES = {
    "sd": "discriminability",
    "ad": "accumulated",
    "fisher": "Fisher",
    "entropy": "gain in bits",
    "correlation": "correlation",
    "mrmr": "mRMR",
}


@click.command("rank")
@click.argument("data", type=TABLE, nargs=-1, required=True)
@click.option(
    "--by",
    type=click.Choice(list(SCORES), case_sensitive=False),
    default="sd",
    show_default=True,
    help="The score: Single or accumulative discriminability, Fisher's, information gain, "
    "correlation or mRMR.",
)
@click.option(
    "--errors",
    is_flag=True,
    help="Also give the cross-validated error as each column is added, and suggest a subset.",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="List only the first N columns.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seed for --errors.  [default: 0]")
@click.option(
    "--group",
    metavar="COLUMN",
    help="For --errors, keep rows with the same value in one fold.  [default: a repeated id]",
)
@reading_options
@label_case_option
@json_option
def command(
    data: tuple[str, ...],
    by: Score,
    errors: bool,
    top: int | None,
    seed: int,
    group: str | None,
    reading: Reading,
    label_case: Any,
    as_json: bool,
) -> None:
    """Order the columns of DATA by how well each separates the classes."""
    import numpy as np

    from evergrow.evaluation.rows import LabelledRows
    from evergrow.learners.attribute.folds import N_FOLDS
    from evergrow.learners.base import gather
    from evergrow.model import Batch, Schema
    from evergrow.model.classes import Classes
    from evergrow.model.lesson import prepare
    from evergrow.ordering import rank_columns

    with reading.open(data) as table:
        group = group and table.column(group)
        ignore = (*reading.ignore, group) if group else reading.ignore
        layout = table.layout(reading.target, reading.keep, ignore, reading.text)
        layout.require_classes("a ranking")
        read = list(table.batches_with(layout, [group] if group else layout.ids if errors else []))
        print_notes(table)
    batches = [batch for batch, _ in read]
    if not batches:
        raise InputError(f"{table.name} has no rows")
    lesson = prepare(Batch.concatenate(batches), Schema(), Classes(), (), label_case, True)
    if len(lesson.classes) < 2:
        found = "only one class" if len(lesson.classes) else "no labels"
        raise InputError(f"{layout.target!r} has {found}, so there is nothing to separate")
    X, y = gather((X, y) for _, X, y, _ in lesson.pieces())
    schema, categorical = lesson.schema, lesson.schema.categorical
    names = [schema.names[j] for j in schema.owners]

    with progress("Ranking"):
        order, scores = rank_columns(X, y, categorical, by)
        if errors:
            rows = LabelledRows(batches, read, label_case)
            group = group or rows.subject_column(N_FOLDS)
            learner = add_one_by_one(
                X, y, categorical, by, rows.groups(group) if group else None, seed
            )
    columns = [
        {"name": names[j], "score": score, "text": categorical[j], "missing": gaps}
        for j, score, gaps in zip(order, scores, np.isnan(X).sum(0)[order], strict=True)
    ]
    # A date stands where the best of its parts does.
    firsts = np.sort(np.unique(schema.owners[order], return_index=True)[1])
    result: dict[str, Any] = {
        "target": layout.target,
        "rows": len(y),
        "skipped": lesson.changes.skipped,
        "ignored": layout.ignored,
        "by": by,
        "columns": [columns[i] for i in firsts[:top]],
    }
    if errors:
        for column, error in zip(columns, learner.errors, strict=True):
            column["error"] = error
        result["group"] = group
        result["baseline_error"] = 1 - np.bincount(y).max() / len(y)
        result["suggested"] = list(dict.fromkeys(names[j] for j in learner.order[learner.useful]))
    if as_json:
        print_json(result)
    else:
        print_ranking(result)


def add_one_by_one(
    X: Floats, y: Ints, categorical: Bools, by: Score, groups: list[str] | None, seed: int
) -> IALLearner:
    import numpy as np

    from evergrow.evaluation.splits import make_splits
    from evergrow.learners.attribute.folds import MIN_ROWS, N_FOLDS, rotations
    from evergrow.learners.attribute.learner import IALLearner
    from evergrow.learners.attribute.settings import IALSettings

    if len(y) < MIN_ROWS:
        raise InputError(f"--errors needs at least {MIN_ROWS} labelled rows, not {len(y)}")
    settings = IALSettings(
        architecture="ilia1", ordering=by, select_columns=False, random_state=seed
    )
    learner = IALLearner(settings=settings)
    learner.set_columns(categorical)
    splits = make_splits(y, groups, folds=N_FOLDS, seed=seed)
    learner.grow(X, y, rotations(np.argmax([split.held_out for split in splits], axis=0)))
    return learner


def print_ranking(result: dict[str, Any]) -> None:
    for name, reason in result["ignored"].items():
        note(f"ignored {name!r}: {reason}")
    if result["skipped"]:
        note(f"skipped {counted(result['skipped'], 'row')} without a label")
    columns = result["columns"]
    table = {
        "rank": range(1, len(columns) + 1),
        "column": [column["name"] + " (text)" * bool(column["text"]) for column in columns],
        SCORES[result["by"]]: [f"{column['score']:#.4g}" for column in columns],
    }
    if any(column["missing"] for column in columns):
        table["missing"] = [f"{column['missing']:,}" for column in columns]
    if "suggested" in result:
        table["error so far"] = [percent(column["error"]) for column in columns]
    say(f"Columns by how well they separate {result['target']!r}, on {result['rows']:,} rows")
    print_table(list(table), zip(*table.values(), strict=True), left=2)
    if "suggested" in result:
        say()
        if result["group"]:
            say(f"Rows with the same {result['group']!r} were held out together.")
        say(f"Always answering the commonest class errs on {percent(result['baseline_error'])}.")
        say(f"Suggested columns: {', '.join(result['suggested']) or 'none helps on its own'}")
