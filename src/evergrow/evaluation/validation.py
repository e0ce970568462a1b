"""Scores over several splits, for any way to fit and predict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Ints
from evergrow.evaluation.measures import Confusion, confusion
from evergrow.evaluation.splits import Split
from evergrow.model.threshold import positive_place


@dataclass
class Validation:
    """One confusion matrix for each split."""

    splits: list[Confusion]

    @property
    def pooled(self) -> Confusion:
        return sum(self.splits, Confusion())

    @property
    def classes(self) -> list[Any]:
        return self.pooled.classes

    def positive_class(self, name: Any = None) -> Any:
        """The class named or, without a name, the rarer of two. Else None."""
        pooled, classes = self.pooled, self.classes
        weights = dict(zip(pooled.classes, pooled.class_weights, strict=True))
        place = positive_place(classes, [weights.get(label, 0) for label in classes], name)
        return None if place is None else classes[place]

    def summary(self, positive: Any = None) -> dict[str, Any]:
        """The measures over all tested rows, and under `spread` their deviation between splits.

        Sensitivity, specificity and precision are those of `positive`; with two classes it
        defaults to the rarer one.
        """
        pooled = self.pooled
        result = pooled.summary()
        measures: dict[str, Callable[[Confusion], float]] = {
            "accuracy": lambda counts: counts.accuracy,
            "balanced_accuracy": lambda counts: counts.balanced_accuracy,
        }
        if (positive := self.positive_class(positive)) is not None:
            result["positive"] = positive
            measures["sensitivity"] = lambda counts: counts.sensitivity(positive)
            measures["specificity"] = lambda counts: counts.specificity(positive)
            measures["precision"] = lambda counts: counts.precision(positive)
        result |= {name: measure(pooled) for name, measure in measures.items()}
        if len(self.splits) > 1:
            each = {name: list(map(measure, self.splits)) for name, measure in measures.items()}
            result["spread"] = {name: deviation(values) for name, values in each.items()}
            result["splits"] = each
        return result


def cross_validate(
    labels: ArrayLike, splits: Iterable[Split], fit_predict: Callable[[Ints, Ints], ArrayLike]
) -> Validation:
    """Score `fit_predict(train, test)`, which learns the first rows and labels the second.

    >>> from evergrow.evaluation import make_splits
    >>> labels = ["a", "a", "b", "b"]
    >>> always_a = lambda train, test: ["a"] * len(test)
    >>> cross_validate(labels, make_splits(labels, folds=2), always_a).pooled.accuracy
    0.5
    """
    truth = np.asarray(labels, object)
    return Validation(
        [confusion(truth[split.test], fit_predict(split.train, split.test)) for split in splits]
    )


def find_class(name: Any, classes: Sequence[Any]) -> Any:
    """The class that a user named, perhaps as text."""
    return classes[cast(int, positive_place(classes, (), name))]


def deviation(values: Sequence[float | None]) -> float:
    """The sample standard deviation of the values that are defined."""
    defined = [value for value in values if value is not None and not np.isnan(value)]
    return float(np.std(defined, ddof=1)) if len(defined) > 1 else np.nan
