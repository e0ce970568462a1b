"""What every learner offers to the model.

`X` is a C-ordered float64 matrix of raw values. NaN is a missing cell and nothing is infinite. A
categorical column holds codes 0, 1, ... in order of first appearance; an unknown category is a
code that no learned row had. `y` holds int64 class codes 0, 1, ... in order of first appearance.
Learners do not write to either.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.learners.state import Shape

# Batches of (X, y) that can be iterated more than once, such as a list or a file on disk.
Rows = Iterable[tuple[Floats, Ints]]

NO_ANSWER = -1


@dataclass(eq=False, kw_only=True)
class Learner(ABC):
    """A learner's dataclass fields are its whole state; `model.format` says how it is saved.

    Each has a field `settings`: a frozen dataclass of the method's options, which holds their
    defaults and refuses bad values. `Learner(settings=...)` is an empty learner.
    """

    method: ClassVar[str]

    n_columns: int = 0
    n_classes: int = 0
    categorical: Annotated[Bools, Shape("n_columns")] = field(
        default_factory=lambda: np.zeros(0, np.bool_)
    )

    @property
    @abstractmethod
    def n_neurons(self) -> int: ...

    @abstractmethod
    def fit(self, rows: Rows) -> None:
        """Learn a whole table, starting empty, and settle."""

    @abstractmethod
    def learn(self, X: Floats, y: Ints) -> None:
        """Learn more rows, in order. A batch method raises `UnsupportedError`."""

    @abstractmethod
    def scores(self, X: Floats) -> Floats:
        """Shape (rows, n_classes); the largest in a row is the prediction."""

    @abstractmethod
    def probabilities(self, X: Floats) -> Floats:
        """Shape (rows, n_classes), in the same order within a row as the scores."""

    def test_then_train(self, X: Floats, y: Ints) -> Ints:
        """Each row's predicted code before it is learned; `NO_ANSWER` while the model is empty."""
        answers = np.full(len(y), NO_ANSWER)
        for i in range(len(y)):
            if self.n_classes:
                answers[i] = self.scores(X[i : i + 1]).argmax()
            self.learn(X[i : i + 1], y[i : i + 1])
        return answers

    def settle(self) -> None:  # noqa: B027 - optional
        """Finish the work that `learn` put off, as at the end of a file."""

    def set_columns(self, categorical: Bools) -> None:
        """Describe the columns before rows with them arrive.

        Columns are only appended, and a flag changes only while its column has had no value.
        """
        if self.n_classes and len(categorical) != self.n_columns:
            raise self.unsupported("take new columns")
        self.n_columns, self.categorical = len(categorical), categorical.copy()

    def drop_columns(self, keep: Bools) -> None:
        """Retire the columns where `keep` is false; later matrices come without them."""
        raise self.unsupported("retire columns")

    def weigh_classes(self, weights: Floats) -> None:
        """Give each class code its weight, before the class's first row arrives."""
        raise self.unsupported("weigh classes")

    def predict_only(self) -> Self:
        """A learner that answers the same but holds no reserve of training rows."""
        return self

    def summary(self) -> dict[str, Any]:
        """Facts particular to the method, as JSON values."""
        return {}

    def unsupported(self, action: str) -> UnsupportedError:
        return UnsupportedError(
            f"the method '{self.method}' cannot {action}; the default method, 'growing', can"
        )


def gather(rows: Rows) -> tuple[Floats, Ints]:
    """All batches as one table, for the methods that hold it in memory."""
    matrices, labels = zip(*rows, strict=True)
    if len(labels) == 1:
        return matrices[0], labels[0]
    return np.concatenate(matrices), np.concatenate(labels)
