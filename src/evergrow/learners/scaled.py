"""What the published networks share: they learn targets of +1 and -1 from inputs in [-1, 1]."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.learners.base import NO_ANSWER, Learner, Rows
from evergrow.learners.interrupts import held_interrupt
from evergrow.learners.scaling import Scaling
from evergrow.learners.threads import one_blas_thread, share_out

SCALE_ROWS = 1024  # `learn` takes its scale from this many first rows; a power of two
BLOCK_CELLS = 2**20  # hidden responses held at once while predicting


def check_number(
    settings: object, name: str, low: float, high: float, *, whole: bool = False
) -> None:
    """Refuse a setting outside [low, high]; store it as the plain type that a file can hold."""
    value = getattr(settings, name)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}")
    object.__setattr__(settings, name, int(value) if whole else float(value))


def row_blocks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Slices short enough to bound memory and to let Ctrl-C through."""
    step = max(BLOCK_CELLS // max(cells_per_row, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


@dataclass(frozen=True, kw_only=True)
class BoundedSettings:
    """`low` and `high` fix the scale in advance: one number for all columns, or one for each."""

    low: tuple[float, ...] | None = None
    high: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            return
        try:
            pair = [np.asarray(side, np.float64).ravel() for side in (self.low, self.high)]
            bounds = np.array(np.broadcast_arrays(*pair))
        except TypeError, ValueError:
            raise InputError("bounds must be two numbers, or two lists of one length") from None
        if not (np.isfinite(bounds).all() and (bounds[0] <= bounds[1]).all()):
            raise InputError("bounds must be finite, and each low one at most its high one")
        object.__setattr__(self, "low", tuple(bounds[0].tolist()))
        object.__setattr__(self, "high", tuple(bounds[1].tolist()))


@dataclass(eq=False, kw_only=True)
class ScaledLearner(Learner):
    """A network behind a `Scaling`."""

    scaling: Scaling | None = None

    @abstractmethod
    def outputs(self, inputs: Floats) -> Floats:
        """Shape (rows, at least n_classes)."""

    @property
    def scale(self) -> Scaling:
        assert self.scaling is not None
        return self.scaling

    def scores(self, X: Floats) -> Floats:
        scores = np.empty((len(X), self.n_classes))
        n_neurons, n_inputs = self.n_neurons, self.scale.n_inputs

        def work(piece: slice) -> None:
            part, out = X[piece], scores[piece]
            for rows in row_blocks(len(part), n_neurons + n_inputs):
                out[rows] = self.outputs(self.scale.transform(part[rows]))[:, : self.n_classes]

        if len(X) == 1:  # where setting the threads would be much of the cost
            work(slice(None))
        else:
            with one_blas_thread():
                share_out(len(X), n_neurons * (n_inputs + self.n_classes + 16), work)
        return scores

    def probabilities(self, X: Floats) -> Floats:
        """(output + 1) / 2 estimates a posterior. Move it to the nearest true distribution.

        The cut at zero is rounded off, so that the classes keep their order.
        """
        scores = self.scores(X)
        estimates = scores / 2
        sums = np.sort(estimates)[:, ::-1].cumsum(axis=1)
        shift = ((sums - 1) / np.arange(1, self.n_classes + 1)).max(axis=1, keepdims=True)
        shares: Floats = np.logaddexp(0, 40 * (estimates - shift))
        shares /= shares.sum(axis=1, keepdims=True)
        # Far from all neurons the scores differ by less than rounding keeps.
        winners = np.arange(len(X)), scores.argmax(axis=1)
        shares[winners] = np.nextafter(shares.max(axis=1), 1)
        return shares


@dataclass(eq=False, kw_only=True)
class SequentialLearner(ScaledLearner):
    """A network that learns row by row on a fixed scale.

    With no bounds and no whole table to measure, it keeps its first `SCALE_ROWS` rows. After 1, 2,
    4, ... of them it measures the scale anew and learns them again. So it answers from the first
    row on, and how the rows were cut into batches makes no difference.
    """

    settings: BoundedSettings
    first_rows: Floats | None = None  # (n_first, n_columns)
    first_labels: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (n_first,)

    @abstractmethod
    def restart(self) -> None:
        """Become an empty network on the present scale, with `n_classes` 0."""

    @abstractmethod
    def add_input(self) -> None:
        """Take the scale's newest input, which was 0 in all rows so far."""

    @abstractmethod
    def learn_inputs(self, inputs: Floats, y: Ints, answers: Ints) -> None:
        """Learn scaled rows, and write to `answers` what was predicted just before each."""

    def set_columns(self, categorical: Bools) -> None:
        low = self.settings.low
        if low is not None and len(low) not in (1, len(categorical)):
            raise InputError(f"the bounds are for {len(low)} columns, not {len(categorical)}")
        super().set_columns(categorical)

    def fit(self, rows: Rows) -> None:
        self.scaling = self.given_scale() or Scaling.by_range(
            (X for X, _ in self.unweighted(rows)), self.categorical
        )
        self.restart()
        for X, y in self.unweighted(rows):
            self.learn(X, y)
        self.settle()

    def learn(self, X: Floats, y: Ints, weights: Floats | None = None) -> None:
        self.test_then_train(X, y, weights)

    def test_then_train(self, X: Floats, y: Ints, weights: Floats | None = None) -> Ints:
        self.refuse_weights(weights)
        answers = np.full(len(y), NO_ANSWER)
        if self.scaling is None and len(y):
            self.scaling = self.given_scale()
            if self.scaling is None:
                self.scaling, self.first_rows = Scaling.by_range([X[:1]], self.categorical), X[:0]
            self.restart()
        start = 0
        while self.first_rows is not None and start < len(y):
            n_kept = len(self.first_rows)
            due = 1 << n_kept.bit_length()
            part = slice(start, start + due - n_kept)
            self._learn_rows(X[part], y[part], answers[part])
            self.first_rows = np.concatenate([self.first_rows, X[part]])
            self.first_labels = np.concatenate([self.first_labels, y[part]])
            if len(self.first_rows) == due:
                with held_interrupt():
                    self._rescale(self.first_rows, self.first_labels)
            start = part.stop
        self._learn_rows(X[start:], y[start:], answers[start:])
        return answers

    def given_scale(self) -> Scaling | None:
        if self.settings.low is None:
            return None
        low, high = (np.full(self.n_columns, b) for b in (self.settings.low, self.settings.high))
        return Scaling.from_bounds(low, high, self.categorical)

    @property
    def rows_held(self) -> int:
        return len(self.first_labels)

    def without_reserve(self) -> Self:
        light = copy(self)
        light.first_rows, light.first_labels = None, self.first_labels[:0]
        return light

    def summary(self) -> dict[str, Any]:
        return {"scale_fixed": self.scaling is not None and self.first_rows is None}

    def _rescale(self, X: Floats, y: Ints) -> None:
        if len(y) >= SCALE_ROWS:
            self.first_rows, self.first_labels = None, y[:0].copy()
        self.scaling = Scaling.by_range([X], self.categorical)
        self.restart()
        self._learn_rows(X, y, np.empty_like(y))

    def _learn_rows(self, X: Floats, y: Ints, answers: Ints) -> None:
        start = 0
        for row, column, code in self.scale.new_categories(X, self.categorical):
            self._learn_blocks(X[start:row], y[start:row], answers[start:row])
            self.scaling, start = self.scale.with_category(column, code), row
            self.add_input()
        self._learn_blocks(X[start:], y[start:], answers[start:])

    def _learn_blocks(self, X: Floats, y: Ints, answers: Ints) -> None:
        for rows in row_blocks(len(y), self.scale.n_inputs):
            self.learn_inputs(self.scale.transform(X[rows]), y[rows], answers[rows])
