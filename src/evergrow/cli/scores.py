"""The printing of an evaluation's scores."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from evergrow.cli.printing import percent, print_facts, print_table, say

WIDEST_MATRIX = 30
OF_PROBABILITIES = ("roc_auc", "average_precision", "log_loss", "brier")


def decimal(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.3f}"


# Each measure's wording and form, in the order of printing.
MEASURES = {
    "accuracy": ("accuracy", percent),
    "majority_accuracy": ("guessing the commonest", percent),
    "baseline_accuracy": ("repeating the last label", percent),
    "balanced_accuracy": ("balanced accuracy", percent),
    "sensitivity": ("sensitivity", percent),
    "specificity": ("specificity", percent),
    "precision": ("precision", percent),
    "roc_auc": ("ROC AUC", decimal),
    "average_precision": ("average precision", decimal),
    "log_loss": ("log loss", decimal),
    "brier": ("Brier score", decimal),
    "calibration_error": ("calibration error", decimal),
}


def print_scores(scores: Mapping[str, Any], facts: Mapping[str, object] | None = None) -> None:
    """Print a `Validation.summary()`, after any facts about how it was made."""
    lines = {**(facts or {}), "rows tested": f"{scores['rows']:,}"}
    if "positive" in scores:
        lines["positive class"] = scores["positive"]
    if "threshold" in scores:
        lines["threshold"] = f"{scores['threshold']:g}"
    for name, (wording, form) in MEASURES.items():
        if name in scores:
            spread = form(scores.get("spread", {}).get(name))
            lines[wording] = form(scores[name]) + ("" if spread == "-" else f" +/- {spread}")
    lines["imbalance factor"] = f"{scores['imbalance_factor']:.2f}"
    print_facts(lines)
    print_classes(scores["classes"])
    if "thresholds" in scores:
        print_thresholds(scores["thresholds"], scores["positive"])
    print_confusion(**scores["confusion"])


def print_errors(scores: Mapping[str, Any], facts: Mapping[str, object]) -> None:
    """Print a `RegressionScores.summary()`, after the facts about how it was made."""
    from evergrow.model.residuals import LAST, MEAN, OWN, in_decimals, in_figures

    print_facts({**facts, "rows tested": f"{scores['rows']:,}"})
    forms = {"rmse": in_figures, "mae": in_figures, "r2": in_decimals}
    answers = {OWN: "the model", MEAN: "predicting the mean", LAST: "repeating the last value"}
    rows = [
        [wording, *(form(scores[prefix + name]) for name, form in forms.items())]
        for prefix, wording in answers.items()
        if f"{prefix}rmse" in scores
    ]
    if spread := scores.get("spread"):
        rows.insert(1, ["  +/- between splits", *(form(spread[n]) for n, form in forms.items())])
    say()
    print_table(["", "RMSE", "MAE", "R2"], rows)


def print_classes(classes: Mapping[Any, Mapping[str, Any]]) -> None:
    names = [name for name in MEASURES if name in next(iter(classes.values()))]
    rows = [[label, f"{of['rows']:,}", *cells(of, names)] for label, of in classes.items()]
    say()
    print_table(["class", "rows", *wordings(names)], rows)


def print_confusion(labels: Sequence[Any], matrix: Sequence[Sequence[float]]) -> None:
    say()
    if len(labels) > WIDEST_MATRIX:
        say("The confusion matrix is too wide to print; --json has it.")
    else:
        rows = [[label, *map(amount, row)] for label, row in zip(labels, matrix, strict=True)]
        print_table(["true \\ predicted", *labels], rows)


def print_thresholds(table: Sequence[Mapping[str, Any]], positive: Any) -> None:
    names = ("sensitivity", "specificity", "precision")
    rows = [
        [
            f"{of['threshold']:g}",
            amount(of["caught"]),
            amount(of["false_alarms"]),
            *cells(of, names),
        ]
        for of in table
    ]
    say()
    say(f"Answering {positive} whenever its probability reaches a --threshold:")
    print_table(["threshold", "caught", "false alarms", *wordings(names)], rows)


def wordings(names: Sequence[str]) -> list[str]:
    return [MEASURES[name][0] for name in names]


def cells(scores: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    return [MEASURES[name][1](scores[name]) for name in names]


def amount(cell: float) -> str:
    """A count in full, and a sum of weights without its rounding error."""
    return str(cell) if isinstance(cell, int) else f"{cell:.8g}"
