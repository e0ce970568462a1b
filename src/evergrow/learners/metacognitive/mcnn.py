"""McNN: the same metacognition, with an extended Kalman filter over all parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import LimitError
from evergrow.kernels.strategies import MIN_WIDTH
from evergrow.learners.metacognitive.learner import MetacognitiveLearner
from evergrow.learners.metacognitive.network import Network
from evergrow.learners.metacognitive.settings import McNNSettings
from evergrow.learners.metacognitive.symmetric import Symmetric, packed_length


def jacobian(net: Network, x: Floats, responses: Floats) -> Floats:
    """Shape (classes, 1 + inputs + classes, neurons): by width, by centre, by weight."""
    n_classes, sharpness = len(net.weights) - 1, net.sharpness[: net.size]
    offsets = x[:, None] - net.centres[:, : net.size]
    by_width = np.square(offsets).sum(axis=0) * np.sqrt(sharpness)
    slopes = 2 * sharpness * responses * np.vstack([by_width, offsets])
    by_weight = np.eye(n_classes)[:, :, None] * responses
    return np.concatenate([net.weights[:-1, None, : net.size] * slopes, by_weight], axis=1)


@dataclass(eq=False, kw_only=True)
class McNNLearner(MetacognitiveLearner):
    method: ClassVar[str] = "mcnn"

    settings: McNNSettings = field(default_factory=McNNSettings)
    covariance: Symmetric = field(default_factory=Symmetric)
    # Each parameter's row in the covariance, laid out as in `jacobian`.
    slots: Ints = field(default_factory=lambda: np.zeros((1, 0), np.int64))  # (n_kinds, n_slots)

    def restart(self) -> None:
        super().restart()
        self.covariance = Symmetric()
        self.slots = np.zeros((1 + self.scale.n_inputs, 0), np.int64)

    def add_input(self) -> None:
        super().add_input()
        self.slots = np.insert(self.slots, self.scale.n_inputs, self._claim(self.n_neurons), axis=0)

    def add_class(self) -> None:
        super().add_class()
        self.slots = np.vstack([self.slots, self._claim(self.n_neurons)])

    def connect(self, responses: Floats, outputs: Floats, errors: Floats) -> None:
        self.slots = np.column_stack([self.slots, self._claim(len(self.slots))])
        self.network.weights[:, self.n_neurons - 1] = errors

    def _claim(self, count: int) -> Ints:
        """Rows of the covariance for new parameters."""
        start = self.covariance.size
        if not self._fits(start + count):
            raise LimitError(
                f"McNN's covariance outgrew max_memory ({self.settings.max_memory:,} bytes) at "
                f"{self.n_neurons:,} neurons of {len(self.slots):,} parameters each; "
                "the methods 'growing' and 'pbl' need far less"
            )
        self.covariance.extend(count)
        self.covariance.add_diagonal(self.settings.uncertainty, start)
        return np.arange(start, start + count)

    def _fits(self, n_parameters: int) -> bool:
        return 8 * packed_length(n_parameters) <= self.settings.max_memory

    def update(self, x: Floats, responses: Floats, errors: Floats) -> None:
        net, n_classes = self.network, self.n_classes
        slopes = np.zeros((n_classes + n_classes % 2, self.covariance.size))
        slopes[:n_classes, self.slots] = jacobian(net, x, responses)
        pairs = (self.covariance.times(*slopes[c : c + 2]) for c in range(0, n_classes, 2))
        spread = np.concatenate(list(pairs))[:n_classes]
        innovation = slopes[:n_classes] @ spread.T
        variances, axes = np.linalg.eigh(innovation)
        variances = variances.clip(0) + self.settings.noise
        gains = axes.T @ spread
        for variance, gain in zip(variances, gains, strict=True):
            self.covariance.add_outer(-1 / variance, gain)
        self.covariance.add_diagonal(self.settings.drift)

        steps = ((errors[:n_classes] @ axes / variances) @ gains)[self.slots]
        widths = net.sharpness[: net.size] ** -0.5 + steps[0]
        net.sharpness[: net.size] = np.maximum(np.abs(widths), MIN_WIDTH) ** -2
        net.centres[:, : net.size] += steps[1:-n_classes]
        net.weights[:-1, : net.size] += steps[-n_classes:]

    def test_then_train(self, X: Floats, y: Ints, weights: Floats | None = None) -> Ints:
        n_first, n_rows = len(self.first_labels), len(y)
        if (n_first + len(y)).bit_length() > n_first.bit_length():
            n_rows += n_first  # they are learned again on a new scale
        if self.reserve.size + len(y) >= self.settings.max_reserve:
            n_rows += self.reserve.size
        new_inputs = len(y) * int(self.categorical.sum())
        new_kinds = new_inputs + max(int(y.max(initial=0)) + 1 - self.n_classes, 0)
        with self._undone_if_refused(n_rows, new_kinds):
            return super().test_then_train(X, y, weights)

    def settle(self, keep_copies: bool = False) -> None:
        with self._undone_if_refused(self.reserve.size, 0):
            super().settle()

    @contextmanager
    def _undone_if_refused(self, new_neurons: int, new_kinds: int) -> Iterator[None]:
        """Keep a copy to return to, unless even the most growth possible would fit."""
        safe = self._fits((self.n_neurons + new_neurons) * (len(self.slots) + new_kinds))
        before = {} if safe and self.scaling else deepcopy(vars(self))
        try:
            yield
        except LimitError:
            vars(self).update(before)
            raise
