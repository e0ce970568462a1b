"""The options that split a table for evaluation, and the printing of its scores."""

from collections.abc import Mapping
from typing import Any

import click

from evergrow.cli.options import with_options
from evergrow.cli.printing import percent, print_facts, print_table, say

WIDEST_MATRIX = 30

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
        help="The class for sensitivity and specificity.  [default: the rarer of two]",
    ),
]
# Gives the arguments `folds`, `holdout`, `repeats`, `group` and `positive`, each None if unset.
split_options = with_options(SPLIT_OPTIONS)


def print_scores(scores: Mapping[str, Any], facts: Mapping[str, object] | None = None) -> None:
    """Print a `Validation.summary()`, after any facts about how it was made."""
    lines = {**(facts or {}), "rows tested": f"{scores['rows']:,}"}
    if "positive" in scores:
        lines["positive class"] = scores["positive"]
    for name in ("accuracy", "balanced_accuracy", "sensitivity", "specificity"):
        if name in scores:
            spread = f" +/- {percent(scores['spread'][name])}" if "spread" in scores else ""
            lines[name.replace("_", " ")] = percent(scores[name]) + spread
    if "baseline_accuracy" in scores:
        lines["repeating the last label"] = percent(scores["baseline_accuracy"])
    if "calibration_error" in scores:
        lines["calibration error"] = f"{scores['calibration_error']:.3f}"
    lines["imbalance factor"] = f"{scores['imbalance_factor']:.2f}"
    print_facts(lines)
    say()
    print_table(
        ["class", "rows", "accuracy", "specificity"],
        [
            [label, f"{of['rows']:,}", percent(of["accuracy"]), percent(of["specificity"])]
            for label, of in scores["classes"].items()
        ],
    )
    say()
    labels, matrix = scores["confusion"]["labels"], scores["confusion"]["matrix"]
    if len(labels) > WIDEST_MATRIX:
        say("The confusion matrix is too wide to print; --json has it.")
    else:
        rows = [[label, *map(amount, row)] for label, row in zip(labels, matrix, strict=True)]
        print_table(["true \\ predicted", *labels], rows)


def amount(cell: float) -> str:
    """A count in full, and a sum of weights without its rounding error."""
    return str(cell) if isinstance(cell, int) else f"{cell:.8g}"
