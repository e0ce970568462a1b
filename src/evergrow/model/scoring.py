"""How good a model's probabilities were, tallied a batch at a time in bounded memory.

The measures are scikit-learn's, without its import time or its need to hold every row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.threshold import positive_place

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # what the log loss takes 0 for
# This many distinct pairs of class and probability are told apart, or more for very many classes.
# Past that, close probabilities count as tied.
MOST_LEVELS, LEVELS_PER_CLASS = 2**18, 2**8
# A level is one integer: the class, above the log odds as a fixed-point number.
FRACTION_BITS, ODDS_BITS = 32, 43
ODDS_LIMIT = 2.0 ** (ODDS_BITS - FRACTION_BITS - 1)  # beyond the log odds of any float


class Curve(NamedTuple):
    """The weight of rows rightly and wrongly taken for a class, as its threshold falls to 0."""

    hits: Floats
    false_alarms: Floats

    @property
    def recall(self) -> Floats:
        return share(self.hits, self.hits[-1:])

    @property
    def precision(self) -> Floats:
        return share(self.hits, self.hits + self.false_alarms)

    @property
    def false_positive_rate(self) -> Floats:
        return share(self.false_alarms, self.false_alarms[-1:])

    @property
    def defined(self) -> bool:
        """Whether there are rows both of the class and not of it."""
        return bool(len(self.hits) and self.hits[-1] and self.false_alarms[-1])

    @property
    def roc_auc(self) -> float:
        if not self.defined:
            return np.nan
        return float(np.trapezoid(np.r_[0, self.recall], np.r_[0, self.false_positive_rate]))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision) if self.defined else np.nan


class Tally:
    """Probabilities beside true classes. The order and the sizes of the batches do not matter.

    >>> tally = Tally()
    >>> tally.add([0, 0, 0, 1], [[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.3, 0.7]])
    >>> scores = tally.summary()
    >>> scores["accuracy"], scores["majority_accuracy"], scores["roc_auc"]
    (0.75, 0.75, 1.0)
    """

    def __init__(self) -> None:
        self.rows = 0
        self.class_weights = np.zeros(0)
        self._weight = self._right = self._squared_error = 0.0
        self._log_loss = self._known_weight = self._unnamed_weight = 0.0
        # Levels, each with the weight of the rows there that are and are not of its class.
        self._parts: list[tuple[Ints, Floats, Floats]] = [
            (np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        ]
        self._unsorted = 0  # levels in the parts after the first
        self._dropped_bits = 0

    def add(
        self,
        truth: ArrayLike,
        probabilities: ArrayLike,
        weights: ArrayLike | None = None,
        codes: ArrayLike | None = None,
    ) -> None:
        """`truth` has each row's class code, and `codes` each column's: by default 0, 1, ...

        Batches may have different columns. A class that the model does not know is -1 or, to tell
        several apart, any code without a column. Its rows count as wrong, and are left out of the
        log loss, which would be infinite.
        """
        truth, probabilities = np.asarray(truth, np.int64), np.asarray(probabilities, np.float64)
        weights = np.ones(len(truth)) if weights is None else np.asarray(weights, np.float64)
        if probabilities.ndim != 2 or not len(truth) == len(probabilities) == len(weights):
            raise InputError("each row needs one class, one row of probabilities and one weight")
        columns = np.asarray(range(probabilities.shape[1]) if codes is None else codes, np.int64)
        step = max(MOST_LEVELS // max(len(columns), 1), 1)
        counted = np.flatnonzero(weights > 0)
        for start in range(0, len(counted), step):
            rows = counted[start : start + step]
            self._add(truth[rows], probabilities[rows], weights[rows], columns)

    def _add(self, truth: Ints, probabilities: Floats, weights: Floats, columns: Ints) -> None:
        is_true = truth[:, None] == columns
        known, named = is_true.any(axis=1), truth >= 0
        self.rows += len(truth)
        self._weight += weights.sum()
        self._known_weight += weights[known].sum()
        self._unnamed_weight += weights[~named].sum()
        if known.any():
            self._right += weights @ (columns[probabilities.argmax(axis=1)] == truth)
        self._log_loss -= weights[known] @ np.log(probabilities[is_true].clip(LEAST_PROBABILITY))
        self._squared_error += weights @ (np.square(probabilities - is_true).sum(axis=1) + ~known)
        self._count_classes(np.bincount(truth[named], weights[named], columns.max(initial=-1) + 1))
        with np.errstate(divide="ignore"):
            odds = np.log(probabilities) - np.log1p(-np.minimum(probabilities, 1))
        odds = (odds.clip(-ODDS_LIMIT, ODDS_LIMIT - 1) + ODDS_LIMIT) * 2.0**FRACTION_BITS
        levels = (columns << ODDS_BITS) + odds.astype(np.int64)
        of_class, of_others = weights[:, None] * is_true, weights[:, None] * ~is_true
        self._keep(levels.ravel(), of_class.ravel(), of_others.ravel())

    def merge(self, other: Tally) -> None:
        """Add the rows of a tally whose classes have the same codes."""
        self.rows += other.rows
        self._weight += other._weight
        self._known_weight += other._known_weight
        self._unnamed_weight += other._unnamed_weight
        self._right += other._right
        self._log_loss += other._log_loss
        self._squared_error += other._squared_error
        self._count_classes(other.class_weights)
        part = other._sorted()
        self._dropped_bits = max(self._dropped_bits, other._dropped_bits)
        self._keep(*part)

    def _count_classes(self, weights: ArrayLike) -> None:
        fewer, more = sorted([self.class_weights, np.array(weights, np.float64)], key=len)
        more[: len(fewer)] += fewer
        self.class_weights = more

    def _keep(self, levels: Ints, of_class: Floats, of_others: Floats) -> None:
        self._parts.append((levels, of_class, of_others))
        self._unsorted += len(levels)
        if self._unsorted >= self._room:
            self._sorted()

    @property
    def _room(self) -> int:
        return max(MOST_LEVELS, LEVELS_PER_CLASS * len(self.class_weights))

    def _sorted(self) -> tuple[Ints, Floats, Floats]:
        """Join the parts, rounding the log odds as little as will make the levels fit."""
        if len(self._parts) > 1:
            levels, of_class, of_others = map(np.concatenate, zip(*self._parts, strict=True))
            order = np.argsort(levels)
            levels = levels[order]
            while True:
                first = np.flatnonzero(np.diff(levels >> self._dropped_bits, prepend=-1))
                if len(first) <= self._room:
                    break
                self._dropped_bits += 1
            of_class, of_others = (np.add.reduceat(w[order], first) for w in (of_class, of_others))
            self._parts, self._unsorted = [(levels[first], of_class, of_others)], 0
        return self._parts[0]

    def curve(self, code: int) -> Curve:
        """One class against the rest."""
        levels, of_class, of_others = self._sorted()
        start, stop = np.searchsorted(levels, [code << ODDS_BITS, (code + 1) << ODDS_BITS])
        # The last point takes every row, and so those at 0 and those from before the class came.
        start += np.count_nonzero(levels[start:stop] == code << ODDS_BITS)
        own = np.arange(len(self.class_weights)) == code
        weight = self.class_weights[own].sum()
        others = self.class_weights[~own].sum() + self._unnamed_weight
        return Curve(
            np.r_[of_class[start:stop][::-1].cumsum(), weight],
            np.r_[of_others[start:stop][::-1].cumsum(), others],
        )

    def curves(self, positive: int | None = None) -> dict[int, Curve]:
        """By code, those defined. Of two classes only `positive`'s, by default the rarer's."""
        codes = range(len(self.class_weights))
        of_two = positive_place(codes, self.class_weights, positive if len(codes) == 2 else None)
        curves = {code: self.curve(code) for code in (codes if of_two is None else [of_two])}
        return {code: curve for code, curve in curves.items() if curve.defined}

    def summary(self, positive: int | None = None) -> dict[str, Any]:
        """The measures as plain values, and None for any that is undefined.

        ROC AUC and average precision are means over `curves`.
        """
        weights = self.class_weights
        curves = list(self.curves(positive).values())
        measures = {
            "accuracy": share(self._right, self._weight),
            "majority_accuracy": share(weights.max(initial=0), self._weight),
            "log_loss": share(self._log_loss, self._known_weight),
            # For two classes the custom is to count the error of one of them only.
            "brier": share(self._squared_error / (2 if len(weights) == 2 else 1), self._weight),
            "roc_auc": share(sum(c.roc_auc for c in curves), len(curves)),
            "average_precision": share(sum(c.average_precision for c in curves), len(curves)),
        }
        plain = {name: None if np.isnan(v) else float(v) for name, v in measures.items()}
        return {"rows": self.rows, **plain}


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """part / whole, and NaN for 0 / 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)
