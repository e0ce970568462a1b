"""The numbers on the page, as plain values for its template."""

import math
from typing import Any

import numpy as np

from evergrow.model import Model
from evergrow.model.cells import spelling
from evergrow.model.history import beside_expected, remarks
from evergrow.model.residuals import in_decimals
from evergrow.model.updating import CONTRADICTS
from evergrow.ordering import rank_columns
from evergrow.report.assessment import COVERAGE, Assessment, RegressionAssessment, learned_classes
from evergrow.report.curves import MOST_CURVES
from evergrow.report.history import FEWEST_ROWS, STRATEGIES, history_of
from evergrow.report.style import class_colour

Facts = dict[str, Any]

WIDEST_MATRIX = 40
MISTAKES = 6
LOPSIDED = 0.7  # the commonest class's share of rows, from which accuracy says little
Z = 1.96  # for 95% intervals

_EXAMPLES = (
    "It keeps examples, called neurons, and answers by how much a new row resembles each of them."
)
_TREES = "It asks series of yes-or-no questions, called trees, and adds up what they say."
_BOTH = (
    " It also asks series of yes-or-no questions, called trees, and trusts each way as far as that "
    "was right on rows that it had not learned."
)
_RANDOM = (
    "It mixes the columns in many random ways, called neurons, and has learned how much each "
    "mixture speaks for each class."
)
# Each method's name, and how it works.
METHODS = {
    "growing": ("Growing RBF network", _EXAMPLES + _BOTH),
    "pbl": ("PBL-McRBFN", _EXAMPLES),
    "mcnn": ("McNN", _EXAMPLES),
    "elm": ("Extreme learning machine", _RANDOM),
    "oselm": ("Online extreme learning machine", _RANDOM),
    "ial": (
        "Incremental attribute learning",
        "It learned the columns one after another, with a few small units, called neurons, "
        "for those that helped.",
    ),
}


def method(model: Model) -> tuple[str, str]:
    """The method's name, and how this model works."""
    name, works = METHODS[model.method]
    if model.method == "growing":
        grown = bool(model.learner.n_neurons), bool(model.learner.n_trees)
        works = {(True, True): works, (True, False): _EXAMPLES, (False, True): _TREES}.get(
            grown, ""
        )
    return name, works


def percent(share: float) -> str:
    """Never rounded to all or nothing.

    >>> [percent(share) for share in (0, 0.0001, 0.5, 0.9999, 1)]
    ['0%', '<0.1%', '50.0%', '>99.9%', '100%']
    """
    if math.isnan(share):
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def decimal(value: float | None) -> str:
    """Never rounded up to 1."""
    return ">0.999" if value and 0.999 < value < 1 else in_decimals(value)


def size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 1e6 else f"{math.ceil(n_bytes / 1e3)} kB"


def classes(model: Model, test: Assessment | None) -> list[Facts]:
    """The model's classes in order, then any that only the test rows have."""
    blank = {"colour": None, "rows": 0, "tested": 0, "found": math.nan, "trusted": math.nan}
    found = {
        label: blank | {"label": label, "colour": class_colour(i), "rows": int(rows)}
        for i, (label, rows) in enumerate(
            zip(map(spelling, model.classes.tolist()), model.class_counts, strict=True)
        )
    }
    if test:
        matrix = test.confusion.matrix
        totals = matrix.diagonal().tolist(), matrix.sum(1).tolist(), matrix.sum(0).tolist()
        for label, right, rows, answers in zip(test.confusion.classes, *totals, strict=True):
            found.setdefault(label, blank | {"label": label}).update(
                tested=rows,
                found=right / rows if rows else math.nan,
                trusted=right / answers if answers else math.nan,
            )
    return list(found.values())


def columns(model: Model, test: Assessment | None) -> Facts | None:
    """The columns by the model's own importances or, failing those, by the test rows."""
    if model.has_importances:
        scores = model.importances()
    elif test:
        codes = np.unique(test.codes, return_inverse=True)[1]
        order, ranked = rank_columns(test.sample, codes, model.schema.categorical)
        scores = model.schema.by_column(np.nan_to_num(ranked[np.argsort(order)], posinf=1e100))
    else:
        return None
    if not scores.max() > 0:
        return None
    order = np.argsort(-scores, kind="stable")
    return {
        "own": model.method == "growing",
        "ranked": [(model.schema.names[j], scores[j] / scores.max()) for j in order],
    }


def streamed_rows(model: Model) -> int:
    """The last rows, which were learned one at a time; 0 if they are too few to tell of."""
    if not hasattr(model.learner, "history"):
        return 0
    rows = int(np.ptp(history_of(model)["rows"]))
    return rows if rows >= FEWEST_ROWS else 0


def record(model: Model) -> Facts | None:
    """How often a classifier was right on those rows, each just before it was learned."""
    if model.regression or not (rows := streamed_rows(model)):
        return None
    baseline, first = max(model.counts) / model.rows_learned, model.rows_learned - rows
    disputed = [
        update.number
        for update in model.history.updates
        if update.verdict == CONTRADICTS and update.rows and update.end > first
    ]
    return {
        "accuracy": np.ptp(history_of(model)["correct"]) / rows,
        "commonest": spelling(model.classes.item(model.class_counts.argmax())),
        "baseline": baseline,
        "disputed": disputed,
        # A few last rows, or rows at odds with the others, do not say how good the model is.
        "leads": baseline < LOPSIDED and rows >= first and not disputed,
    }


def updates(summary: Facts) -> list[Facts]:
    """Newest first."""
    return [
        update
        | {
            "scores": beside_expected(update["before"], update["expected"]),
            "notes": remarks(update | {"verdict": None}),
            "disputed": update["verdict"] == CONTRADICTS,
        }
        for update in reversed(summary["history"])
    ]


def strategies(model: Model) -> list[Facts]:
    """What was done with the rows, where the model has a true record of that."""
    totals = model.learner.summary().get("strategies")
    if totals and model.method == "growing":
        # It decides nothing about a table's single rows, and dropping rows rewrites its counts.
        counts = {name: int(of[-1] - of[0]) for name, of in history_of(model).items()}
        totals = counts if streamed_rows(model) and not counts["deleted"] else None
    return [
        {"wording": wording, "colour": colour, "rows": totals[name]}
        for name, (wording, colour) in STRATEGIES.items()
        if totals and totals[name]
    ]


def ranking(test: Assessment) -> Facts | None:
    """How well the probabilities single out each class, beside picking rows at random."""
    if not test.curves:
        return None
    return {
        "positive": next(iter(test.curves)) if len(test.curves) == 1 else None,
        "classes": len(test.curves),
        "drawn": min(len(test.curves), MOST_CURVES),
        "roc_auc": test.measures["roc_auc"],
        "average_precision": test.measures["average_precision"],
        "chance": np.mean([curve.precision[-1] for curve in test.curves.values()]),
        "leads": test.confusion.majority_accuracy >= LOPSIDED,
    }


def errors(model: Model, test: RegressionAssessment) -> Facts:
    return test.measures | {
        "unlabelled": test.measures["skipped"],
        "seen": test.measures["rows"] == model.rows_learned,
        "mean": test.mean,
        "promised": COVERAGE,
        "width": test.width,
        "drawn": len(test.truth),
    }


def results(model: Model, test: Assessment) -> Facts:
    counts = test.confusion
    labels, matrix, n, accuracy = counts.classes, counts.matrix, counts.rows, counts.accuracy
    rows, known = matrix.sum(axis=1), dict(zip(learned_classes(model), model.counts, strict=True))
    # Wilson's interval, which stays inside 0 to 1.
    middle = (accuracy * n + Z**2 / 2) / (n + Z**2)
    reach = Z * math.sqrt(accuracy * (1 - accuracy) * n + Z**2 / 4) / (n + Z**2)
    wrong = [(pair, count) for pair, count in counts.pairs.most_common() if pair[0] != pair[1]]
    shades = np.sqrt(matrix / rows.clip(1)[:, None]) if len(labels) <= WIDEST_MATRIX else None
    return {
        "rows": n,
        "unlabelled": test.unlabelled,
        "seen": {label: count for label, count in zip(labels, rows, strict=True) if count} == known,
        "right": int(matrix.trace()),
        "accuracy": accuracy,
        "range": (max(round(middle - reach, 12), 0), min(round(middle + reach, 12), 1)),
        "balanced": counts.balanced_accuracy,
        "commonest": labels[rows.argmax()],
        "baseline": counts.majority_accuracy,
        "ranking": ranking(test),
        "log_loss": test.measures["log_loss"],
        "brier": test.measures["brier"],
        "confidence": np.nansum(test.reliability.confidence * test.reliability.rows) / n,
        "gap": test.reliability.error,
        "unknown": [label for label in labels if label not in known],
        "mistakes": [(*pair, count) for pair, count in wrong[:MISTAKES]],
        "labels": labels,
        "matrix": matrix,
        "shades": shades,
    }
