"""The confusion matrix and the measures that follow from it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.scoring import share


@dataclass
class Confusion:
    """Counts of (true, predicted) labels, which can be added a batch at a time.

    A prediction of None is no answer, and counts as wrong. Measures by class follow `classes`,
    and are NaN where no row defines them. Where rows have weights, the matrix and the measures
    go by those, while `rows` and `class_rows` still count rows.

    >>> counts = confusion(["ill", "ill", "well", "well"], ["ill", "well", "well", "well"])
    >>> counts.accuracy, counts.sensitivity("ill"), counts.specificity("ill")
    (0.75, 0.5, 1.0)
    """

    pairs: Counter[tuple[Any, Any]] = field(default_factory=Counter)
    # The summed weights of the same pairs. They stay whole numbers until rows come with weights.
    weights: dict[tuple[Any, Any], float] = field(default_factory=dict)

    def add(self, truth: ArrayLike, predicted: ArrayLike, weights: Floats | None = None) -> None:
        """`weights` has a positive number for each row."""
        truth, predicted = np.asarray(truth, object), np.asarray(predicted, object)
        if truth.ndim != 1 or truth.shape != predicted.shape:
            raise InputError(
                f"labels of shape {truth.shape} do not match predictions of shape {predicted.shape}"
            )
        pairs = list(zip(truth.tolist(), predicted.tolist(), strict=True))
        counts = Counter(pairs)
        self.pairs.update(counts)
        self._weigh(
            counts.items() if weights is None else zip(pairs, weights.tolist(), strict=True)
        )

    def _weigh(self, weighted: Iterable[tuple[tuple[Any, Any], float]]) -> None:
        for pair, weight in weighted:
            self.weights[pair] = self.weights.get(pair, 0) + weight

    def __add__(self, other: Confusion) -> Confusion:
        both = Confusion(self.pairs + other.pairs, dict(self.weights))
        both._weigh(other.weights.items())
        return both

    @property
    def classes(self) -> list[Any]:
        """Every true or predicted label: numbers in order, then the others."""
        labels = {label for pair in self.pairs for label in pair} - {None}
        return sorted(labels, key=sort_key)

    @property
    def matrix(self) -> NDArray[Any]:
        """True classes down, predicted classes across. Unanswered rows are left out."""
        position = {label: i for i, label in enumerate(self.classes)}
        matrix = np.zeros((len(position), len(position)), self.class_weights.dtype)
        for (truth, predicted), weight in self.weights.items():
            if predicted is not None:
                matrix[position[truth], position[predicted]] = weight
        return matrix

    @property
    def class_rows(self) -> Ints:
        return self._by_true_class(self.pairs)

    @property
    def class_weights(self) -> NDArray[Any]:
        """The summed weight of each class's rows."""
        return self._by_true_class(self.weights)

    def _by_true_class(self, amounts: Mapping[tuple[Any, Any], float]) -> NDArray[Any]:
        sums: dict[Any, float] = {}
        for (truth, _), amount in amounts.items():
            sums[truth] = sums.get(truth, 0) + amount
        return np.array([sums.get(label, 0) for label in self.classes], None if sums else np.int64)

    @property
    def rows(self) -> int:
        return self.pairs.total()

    @property
    def accuracy(self) -> float:
        return float(share(self.matrix.trace(), self.class_weights.sum()))

    @property
    def majority_accuracy(self) -> float:
        """The accuracy of always guessing the commonest class."""
        weights = self.class_weights
        return float(share(weights.max(initial=0), weights.sum()))

    @property
    def class_precision(self) -> Floats:
        """For each class, the share of the rows taken for it that were of it."""
        matrix = self.matrix
        return share(matrix.diagonal(), matrix.sum(0))

    @property
    def class_accuracy(self) -> Floats:
        """The share of each class's rows that were recognised: its recall or sensitivity."""
        return share(self.matrix.diagonal(), self.class_weights)

    @property
    def class_specificity(self) -> Floats:
        """For each class, the share of the other classes' rows that were not taken for it."""
        matrix, weights = self.matrix, self.class_weights
        others = weights.sum() - weights
        return share(others - (matrix.sum(0) - matrix.diagonal()), others)

    @property
    def balanced_accuracy(self) -> float:
        """The average per-class accuracy, over the classes that have rows."""
        present = self.class_accuracy[self.class_rows > 0]
        return float(share(present.sum(), len(present)))

    def sensitivity(self, positive: Any) -> float:
        return self.of_class(self.class_accuracy, positive)

    def precision(self, positive: Any) -> float:
        return self.of_class(self.class_precision, positive)

    def specificity(self, positive: Any) -> float:
        # A class that nothing was taken for raised no false alarm.
        return self.of_class(self.class_specificity, positive, 1.0 if self.rows else np.nan)

    def of_class(self, measures: Floats, label: Any, absent: float = np.nan) -> float:
        classes = self.classes
        return float(measures[classes.index(label)]) if label in classes else absent

    def summary(self) -> dict[str, Any]:
        """Every measure, as plain values."""
        classes = self.classes
        by_class = {
            "rows": self.class_rows.tolist(),
            "accuracy": self.class_accuracy.tolist(),
            "specificity": self.class_specificity.tolist(),
            "precision": self.class_precision.tolist(),
        }
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "majority_accuracy": self.majority_accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "imbalance_factor": imbalance_factor(self.class_weights),
            "classes": {
                label: {name: values[i] for name, values in by_class.items()}
                for i, label in enumerate(classes)
            },
            "confusion": {"labels": classes, "matrix": self.matrix.tolist()},
        }


def confusion(truth: ArrayLike, predicted: ArrayLike) -> Confusion:
    """Count predictions against true labels."""
    counts = Confusion()
    counts.add(truth, predicted)
    return counts


def imbalance_factor(class_rows: ArrayLike) -> float:
    """1 - classes * smallest class / rows: 0 when classes are even, towards 1 when one is rare.

    >>> round(imbalance_factor([90, 10]), 2)
    0.8
    """
    rows = np.asarray(class_rows)
    rows = rows[rows > 0]
    return float(1 - len(rows) * rows.min() / rows.sum()) if len(rows) else np.nan


def sort_key(label: Any) -> tuple[float, str]:
    """Puts 2 before 10, also where a file gave them as text."""
    try:
        number = float(label)
    except TypeError, ValueError:
        number = np.inf
    return (np.inf if np.isnan(number) else number, str(label))
