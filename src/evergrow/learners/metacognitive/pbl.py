"""PBL-McRBFN: output weights by projection, through a recursively updated inverse."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from evergrow.arrays import Floats
from evergrow.kernels.projection import Overlaps, add_outer, border, record_overlaps
from evergrow.learners.metacognitive.learner import MetacognitiveLearner
from evergrow.learners.metacognitive.settings import PBLSettings
from evergrow.learners.metacognitive.symmetric import Symmetric

SINGULAR = 1e-5  # a Schur complement under this share of its corner of A counts as none


@dataclass(eq=False, kw_only=True)
class PBLLearner(MetacognitiveLearner):
    """The weights W solve AW = B. Only W and the inverse of A are kept, since B is AW."""

    method: ClassVar[str] = "pbl"

    settings: PBLSettings = field(default_factory=PBLSettings)
    inverse: Symmetric = field(default_factory=Symmetric)
    singular_steps: int = 0
    # See `kernels.projection`. Rebuilt at the first growth after loading.
    overlaps: Overlaps = field(init=False, default_factory=lambda: np.zeros((2, 0, 0), np.int32))

    @property
    def prune_after(self) -> int:
        return self.thresholds.prune_after

    def can_grow(self) -> bool:
        return self.network.size < self.settings.max_neurons

    def restart(self) -> None:
        super().restart()
        self.inverse, self.singular_steps = Symmetric(), 0

    def update(self, x: Floats, responses: Floats, errors: Floats) -> None:
        gain = self.inverse.times(responses, responses)[0]
        self._add_row(responses, gain, errors)

    def _add_row(self, responses: Floats, gain: Floats, errors: Floats) -> float:
        """A += hᵀh (eq. 36), then W += A⁻¹hᵀe (eq. 44). `gain` is the old inverse times h."""
        share = 1 / (1 + max(float(responses @ gain), 0))
        self.inverse.add_outer(-share, gain)
        add_outer(self.network.weights, share * errors, gain)
        return share

    def connect(self, responses: Floats, outputs: Floats, errors: Floats) -> None:
        net, new = self.network, self.network.size - 1
        at_centres, row = self._overlap(new), np.empty(new + 1)
        border(self.overlaps, at_centres, np.empty(new + 1, np.int64), row)
        edge, corner = row[:new], float(row[new])
        by_class = np.bincount(net.classes[: new + 1], at_centres, minlength=len(net.weights))
        moments = 2 * by_class - at_centres.sum()  # eq. 32

        # The row joins A and B with its plain error, not the hinge (eq. 28 and 31).
        gain, reach = self.inverse.times(responses, edge)
        plain_errors = -1 - outputs
        plain_errors[net.classes[new]] += 2
        reach -= self._add_row(responses, gain, plain_errors) * (gain @ edge) * gain

        # Then the block inverse (eq. 35) and the weights that it gives (eq. 37 and 38).
        schur = corner - float(edge @ reach)
        if schur <= SINGULAR * corner:
            # Raising A's new corner keeps A positive definite and the new weights small.
            schur, self.singular_steps = corner + abs(schur), self.singular_steps + 1
        steps = (net.weights[:, :new] @ edge - moments) / schur
        row[:new], row[new] = reach, -1
        self.inverse.extend(1)
        self.inverse.add_outer(1 / schur, row)
        add_outer(net.weights, steps, row)

    def _overlap(self, new: int) -> Floats:
        """Bring `overlaps` up to neuron `new`, and return its responses at all centres."""
        net, known = self.network, self.overlaps.shape[1]
        if known < net.capacity:
            old, self.overlaps = self.overlaps, np.zeros((2, net.capacity, net.capacity), np.int32)
            self.overlaps[:, :known, :known] = old
        at_centres = np.empty(new + 1)
        for k in range(new if known else 0, new + 1):
            centre = net.centres[:, k].copy()
            record_overlaps(k, net.centres, net.sharpness, self.overlaps, centre, at_centres)
        return at_centres

    def prune(self) -> None:
        net = self.network
        if self.prune_after:
            for k in np.flatnonzero(net.idle >= self.prune_after)[::-1]:
                self._remove(int(k))
        if net.size > self.settings.max_neurons:
            # A new class has taken a neuron; the class with the most gives one up, if it can.
            sizes = np.bincount(net.classes[: net.size])
            if sizes.max() > 1:
                own = np.flatnonzero(net.classes[: net.size] == sizes.argmax())
                self._remove(int(own[net.idle[own].argmax()]))

    def _remove(self, k: int) -> None:
        """Take a neuron's row and column out of A and B."""
        column, last = self.inverse.column(k), self.network.size - 1
        if column[k] > 0:  # always, but for rounding
            add_outer(self.network.weights, -self.network.weights[:, k] / column[k], column)
            self.inverse.add_outer(-1 / column[k], column)
        self.inverse.remove(k)
        self.network.remove(k)
        if self.overlaps.size:
            self.overlaps[:, k] = self.overlaps[:, last]
            self.overlaps[:, :, k] = self.overlaps[:, :, last]
        self.tally.pruned += 1

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"singular_steps": self.singular_steps}
