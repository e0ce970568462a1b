"""What the protocols ask of a set of measures, whether of classes or of numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.splits import Split
from evergrow.model import Batch, Model

PIECE_ROWS, PIECE_CELLS = 2**13, 2**22  # the most rows, and probabilities, to answer at once


class Turns(NamedTuple):
    """A piece of a stream, with the answers of `Stream`. Only its rows from `first` on count."""

    truth: NDArray[Any]
    answers: Any
    weights: Floats | None
    first: int


class Scorer(ABC):
    skipped = 0  # rows without a label
    weighted = False

    def labelled(
        self, model: Model, batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, NDArray[Any]]]:
        """The rows that have a label and do not weigh 0, in pieces, with their labels."""
        for whole in map(Batch.without_weightless, batches):
            self.weighted |= whole.weights is not None
            step = min(PIECE_ROWS, PIECE_CELLS // max(len(model.classes), 1))
            for start in range(0, len(whole), step):
                batch = whole.take(slice(start, start + step))
                truth, known = self._truth(model.match_labels(batch))
                self.skipped += int((~known).sum())
                if known.any():
                    yield batch.take(known), truth[known]

    @abstractmethod
    def _truth(self, labels: NDArray[Any]) -> tuple[NDArray[Any], Bools]:
        """The labels as the measures take them, and which are there."""

    @abstractmethod
    def add_model(self, model: Model, batches: Iterable[Batch], allow_absent: bool = False) -> None:
        """A model's answers to some rows, as one split."""

    def add_held_out(self, model: Model, rows: LabelledRows, split: Split) -> None:
        """The same for a model that has learned the rest of a split."""
        self.add_model(model, rows.picked(split.held_out))

    @abstractmethod
    def add_stream(self, model: Model, turns: Iterable[Turns], delay: int) -> None:
        """As one split. The model learns as the turns are read."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Every measure, as plain values."""
