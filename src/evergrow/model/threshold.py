"""Answering one class whenever its probability is high enough, though another may be likelier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model.cells import spelling

CLASSES_LISTED = 12  # in an error


@dataclass(frozen=True)
class Threshold:
    """`positive` is a place among the classes, and `least` the probability from which it wins.

    >>> threshold = Threshold.of(0.2, ["late", "on time"], class_rows=[7, 93])
    >>> threshold.apply(np.array([[0.3, 0.7], [0.1, 0.9]])).tolist()
    [0, 1]
    """

    least: float
    positive: int

    def __post_init__(self) -> None:
        check_threshold(self.least)

    @classmethod
    def of(
        cls, least: float, classes: Sequence[Any], class_rows: ArrayLike, positive: Any = None
    ) -> Self:
        """For the class that `positive` names or, if it is None, the rarer of two."""
        place = positive_place(classes, class_rows, positive)
        if place is None:
            raise InputError(
                f"a threshold needs --positive CLASS unless there are two classes, "
                f"and here there are {len(classes):,}"
            )
        return cls(least, place)

    def apply(self, probabilities: Floats) -> Ints:
        """Each row's place among the classes. Under the threshold, it is the likeliest other."""
        ranked = probabilities.copy()
        ranked[:, self.positive] = np.where(ranked[:, self.positive] >= self.least, np.inf, -np.inf)
        places: Ints = ranked.argmax(axis=1)
        return places


def check_threshold(least: float) -> None:
    if not 0 <= least <= 1:
        raise InputError(f"the threshold must be a probability from 0 to 1, not {least}")


def positive_place(classes: Sequence[Any], class_rows: ArrayLike, name: Any = None) -> int | None:
    """The place of the class named or, without a name, of the rarer of two. Else None."""
    if name is None:
        rows = np.asarray(class_rows)
        return int(rows[0] >= rows[1]) if len(classes) == 2 else None
    place = place_of(name, classes)
    if place is None:
        known = ", ".join(map(repr, classes[:CLASSES_LISTED]))
        raise InputError(f"the positive class {name!r} is not among the classes: {known}")
    return place


def place_of(name: Any, classes: Sequence[Any]) -> int | None:
    """The place of the class that a user named, perhaps as text."""
    found = (i for i, label in enumerate(classes) if name in (label, str(label), spelling(label)))
    return next(found, None)
