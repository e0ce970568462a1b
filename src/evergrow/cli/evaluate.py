"""evergrow evaluate"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import Watched, note_weights, print_notes, skipped_facts, with_reasons
from evergrow.cli.method import Method, method_options_without_delay, task_option
from evergrow.cli.options import allow_absent_option, json_option, label_case_option
from evergrow.cli.paths import TABLE, is_table
from evergrow.cli.printing import listing, note, print_json, progress
from evergrow.cli.reading import Reading, reading_options, weight_option
from evergrow.cli.scores import print_errors, print_scores
from evergrow.cli.splitting import (
    check_choices,
    layout_to_split,
    split,
    table_split_options,
    twins_fact,
)
from evergrow.errors import InputError

if TYPE_CHECKING:
    from evergrow.evaluation.scores import Scores
    from evergrow.model import Batch, Model


@click.command("evaluate")
@click.argument("files", metavar="[MODEL] DATA", type=TABLE, nargs=-1, required=True)
@table_split_options
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="Answer the positive class whenever its probability is at least this.",
)
@click.option("--test-then-train", is_flag=True, help="Predict each row in turn, then learn it.")
@click.option(
    "--label-delay",
    "delay",
    type=click.IntRange(0, 2**31),
    metavar="ROWS",
    help="With --test-then-train, hold each label back for this many rows.",
)
@task_option
@method_options_without_delay
@allow_absent_option
@weight_option
@reading_options
@label_case_option
@json_option
def command(
    files: tuple[str, ...],
    positive: str | None,
    threshold: float | None,
    test_then_train: bool,
    delay: int | None,
    method: Method,
    allow_absent: bool,
    reading: Reading,
    label_case: Any,
    as_json: bool,
    **splitting: Any,
) -> None:
    """Cross-validate a method on DATA, or test a saved MODEL on it. No file is changed."""
    from evergrow.evaluation.protocols import score_model, score_splits, score_stream
    from evergrow.evaluation.regression import RegressionScores
    from evergrow.evaluation.streams import tell_delay
    from evergrow.model import load
    from evergrow.model.threshold import check_threshold

    saved = len(files) > 1 and not is_table(Path(files[0]))
    if len(files) == 1 and files[0].endswith(".evg"):
        raise click.UsageError("Missing argument 'DATA' after the model.")
    check_choices(saved, test_then_train, splitting)
    if delay is not None and not test_then_train:
        raise click.UsageError("--label-delay is for --test-then-train; or split with --in-order.")
    if threshold is not None:
        check_threshold(threshold)
    model = load(Path(files[0])) if saved else method.create()
    if saved:
        method.check_matches(model)
    with reading.open(files[saved:]) as table, progress("Evaluating") as advance:
        if saved:
            layout = reading.layout_for(table, model)
        else:
            layout = layout_to_split(table, reading, splitting["group"], method.task)
            model = method.create_for(layout)
        model.label_case = label_case
        numbers = RegressionScores() if model.regression else None
        if numbers and (positive is not None or threshold is not None):
            option = "--positive" if threshold is None else "--threshold"
            raise InputError(
                f"{option} is for classes, but {layout.target!r} is a number to predict"
            )
        how: dict[str, Any]
        if saved or test_then_train:
            batches = Watched(table, table.batches(layout), advance)
            scores = numbers or scores_for_model(model, batches, positive, threshold)
            if test_then_train:
                if delay is not None:
                    tell_delay(model, delay)
                delay = delay or getattr(model.settings, "label_delay", None) or 0
                score_stream(model, batches, delay, scores)
                how = {"protocol": "test-then-train", "label_delay": delay}
            else:
                score_model(model, batches, allow_absent, scores)
                how = {"protocol": "saved model"}
            how |= {"target": layout.target, "weight": layout.weight, "ignored": layout.ignored}
        else:
            seed = method.seed or 0
            rows, splits, how = split(table, layout, reading, label_case, seed, **splitting)
            scores = numbers or scores_for(rows.class_weights, positive, threshold)
            score_splits(model, rows, splits, advance, scores)
    how = {"method": model.method, "task": model.task, **how}
    result: dict[str, Any] = how | scores.summary() | {"bad_rows": table.rows_skipped}
    print_notes(table)
    if saved:
        note_weights(model, layout, reading.weight)
    if saved and not (test_then_train or model.regression):
        known = set(map(str, model.classes))
        if strangers := [str(label) for label in result["classes"] if str(label) not in known]:
            note(f"Note: labels that the model has not learned: {listing(strangers)}")
    if as_json:
        print_json(result)
    else:
        facts = {name.replace("_", " "): value for name, value in how.items()}
        facts |= {"ignored": with_reasons(how["ignored"]), "twins": twins_fact(how.get("twins", 0))}
        facts |= skipped_facts(scores.skipped, table.rows_skipped)
        show = print_errors if model.regression else print_scores
        show(result, {name: value for name, value in facts.items() if value})


def scores_for(
    classes: Mapping[str, float], positive: str | None, threshold: float | None
) -> Scores:
    """Empty scores, with the class to look for settled before the work. `classes` has amounts."""
    from evergrow.evaluation.scores import Scores
    from evergrow.model.threshold import Threshold, positive_place

    labels, amounts = list(classes), list(classes.values())
    if threshold is None:
        place = positive_place(labels, amounts, positive)
    else:
        place = Threshold.of(threshold, labels, amounts, positive).positive
    return Scores(positive=None if place is None else labels[place], threshold=threshold)


def scores_for_model(
    model: Model, batches: Iterable[Batch], positive: str | None, threshold: float | None
) -> Scores:
    """As in predict, the rarer class is the one of which a saved model has learned fewer rows."""
    from evergrow.evaluation.scores import Scores, class_weights, learned_rows
    from evergrow.model.cells import spelling

    classes = learned_rows(model)
    if len(classes) < 2 or (positive is not None and spelling(positive) not in classes):
        if threshold is None:  # it can wait until the rows have been read
            return Scores(positive=positive and spelling(positive))
        classes = classes | class_weights(model, batches)
    return scores_for(classes, positive, threshold)
