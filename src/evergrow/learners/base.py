"""What every learner offers to the model.

`X` is a C-ordered float64 matrix of raw values. NaN is a missing cell and nothing is infinite. A
categorical column holds codes 0, 1, ... in any order; an unknown category is a
code that no learned row had. `y` holds int64 class codes 0, 1, ... in order of first appearance.
For a regression it holds finite float64 targets, and the scores are one column of predictions.
`weights` is None, which stands for 1 in each row, or a C-ordered float64 vector of positive numbers
small enough that sums stay finite. Only their ratios matter. Learners write to none of the three.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.learners.memory import count_bytes
from evergrow.learners.verdict import Usual

Labels = NDArray[Any]
# Batches of (X, y, weights) that can be iterated more than once, such as a list or a file on disk.
Rows = Iterable[tuple[Floats, Labels, Floats | None]]

NO_ANSWER = -1


class Answerer(Protocol):
    def scores(self, X: Floats) -> Floats: ...

    def probabilities(self, X: Floats) -> Floats: ...


@dataclass(eq=False, kw_only=True)
class Learner(ABC):
    """A learner's dataclass fields are its whole state; `model.format` says how it is saved.

    Each has a field `settings`: a frozen dataclass of the method's options, which holds their
    defaults and refuses bad values. `Learner(settings=...)` is an empty learner.
    """

    method: ClassVar[str]
    forgets_categories: ClassVar[bool] = False  # has `category_uses` and `forget_categories`

    n_columns: int = 0
    n_classes: int = 0
    categorical: Bools = field(default_factory=lambda: np.zeros(0, np.bool_))

    @property
    @abstractmethod
    def n_neurons(self) -> int: ...

    @property
    def n_trees(self) -> int:
        return 0

    @property
    def n_rows(self) -> int | None:
        """The rows learned, if it has their true count even after an interruption."""
        return None

    @property
    def rows_held(self) -> int:
        """The training rows that its state holds, in a reserve or as neurons' centres."""
        return 0

    @property
    def n_bytes(self) -> int:
        return count_bytes(self)

    @abstractmethod
    def fit(self, rows: Rows) -> None:
        """Learn a whole table, starting empty, and settle."""

    @abstractmethod
    def learn(self, X: Floats, y: Labels, weights: Floats | None = None) -> None:
        """Learn more rows, in order. A batch method raises `UnsupportedError`."""

    @abstractmethod
    def scores(self, X: Floats) -> Floats:
        """Shape (rows, n_classes); the largest in a row is the prediction."""

    @abstractmethod
    def probabilities(self, X: Floats) -> Floats:
        """Shape (rows, n_classes), in the same order within a row as the scores."""

    def test_then_train(self, X: Floats, y: Labels, weights: Floats | None = None) -> Labels:
        """Each row's predicted code before it is learned; `NO_ANSWER` while the model is empty."""
        answers = np.full(len(y), NO_ANSWER)
        for i in range(len(y)):
            row = slice(i, i + 1)
            if self.n_classes:
                answers[i] = self.for_next_row().scores(X[row]).argmax()
            self.learn(X[row], y[row], None if weights is None else weights[row])
        return answers

    def for_next_row(self) -> Answerer:
        """A view that answers as for a delay of 0, unless the settings name a `label_delay`.

        It is cheap to ask for, and must be asked for again after any learning.
        """
        return self

    def settle(self, keep_copies: bool = False) -> None:  # noqa: B027 - optional
        """Finish the work that `learn` put off, as at the end of a file.

        Rows since the last time that repeat earlier ones may be dropped, unless `keep_copies`.
        """

    def copies(self, hashes: Ints, y: Labels, ends: Ints) -> Bools:
        """Which rows it can tell that it has learned, in the updates that have these `ends`."""
        return np.zeros(len(y), np.bool_)

    def usual_misses(self) -> Usual | None:
        """How far its answers to new rows miss, if it keeps track of that."""
        return None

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

    def category_uses(self, column: int, n_codes: int) -> Floats:
        """Shape (n_codes,): how much the rows learned, or a fair sample of them, use each code."""
        raise self.unsupported("count categories")

    def forget_categories(self, column: int, codes: Ints) -> None:
        """Cells learned with these codes now count as missing, and each code is unknown again.

        Later rows may bring the codes back, for other categories.
        """
        raise self.unsupported("forget categories")

    def weigh_classes(self, weights: Floats) -> None:
        """Give each class code its weight, before the class's first row arrives."""
        raise self.unsupported("weigh classes")

    def set_overhead(self, n_bytes: int) -> None:  # noqa: B027 - optional
        """Count bytes that the model keeps beside the learner against its `max_memory`."""

    def without_reserve(self) -> Self:
        """A learner that gives the same probabilities but holds no reserve of training rows."""
        return self

    def predict_only(self) -> Self:
        """A learner that answers much the same, with as few training rows as the method allows."""
        return self.without_reserve()

    def snapshot(self) -> Self:
        """A learner that goes on answering as this one does now, while this one learns."""
        return deepcopy(self)

    def summary(self) -> dict[str, Any]:
        """Facts particular to the method, as JSON values."""
        return {}

    def refuse_weights(self, weights: Floats | None) -> None:
        """For a method whose equations have no place for them."""
        if weights is not None:
            raise self.unsupported("weigh rows (sample_weight, --weight)")

    def unweighted(self, rows: Rows) -> Iterator[tuple[Floats, Ints]]:
        """One pass over the batches, refusing any that has weights."""
        for X, y, weights in rows:
            self.refuse_weights(weights)
            yield X, y

    def unsupported(self, action: str) -> UnsupportedError:
        return UnsupportedError(
            f"the method '{self.method}' cannot {action}; the default method, 'growing', can"
        )


def gather(rows: Iterable[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    """All batches as one table, for the methods that hold it in memory."""
    matrices, labels = zip(*rows, strict=True)
    if len(labels) == 1:
        return matrices[0], labels[0]
    return np.concatenate(matrices), np.concatenate(labels)
