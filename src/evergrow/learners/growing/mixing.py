"""The slots' gains: one set for the next row, and a lasting one for any later row."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import mixing as kernels
from evergrow.kernels.scoring import FITTED, LASTING, LONG, PRIOR, SLOTS
from evergrow.learners.growing.calibration import Calibration

# Rows over which evidence fades, and the curvature that holds a gain back without any.
NEXT_ROW_MEMORY, NEXT_ROW_INERTIA = 400, 2.0
LASTING_MEMORY, LASTING_INERTIA = 2000, 4.0
NEXT_ROW_ERRORS, LASTING_ERRORS = 32, 256  # that the width of an interval follows
NEAR = 16  # rows of delay, within which the next row's gains still count
HELD_ROW_CURVATURE = 0.2  # about what a row's answer adds to the evidence on a gain
MUCH = 0.1  # a rise in a say
AFTER_CHANGE = 0.1  # the share of the evidence that outlives a change


def _first_gains() -> Floats:
    return np.isin(np.arange(SLOTS), (PRIOR, LONG)).astype(np.float64)


@dataclass(eq=False)
class Mixer:
    """The arrays of `kernels.mixing.Mixer`."""

    calibration: Calibration
    gains: Floats = field(default_factory=_first_gains)
    curvature: Floats = field(default_factory=lambda: np.zeros((SLOTS, SLOTS)))

    def arrays(self, slots: int, memory: float, inertia: float, errors: int) -> kernels.Mixer:
        arrays = self.gains, self.curvature, self.calibration.arrays
        return kernels.Mixer(*arrays, slots, 1 - 1 / memory, inertia, 1 / errors)


@dataclass(eq=False)
class Mixing:
    """`steady` holds the lasting gains in use, which follow their mixer's at a bounded speed."""

    next_row: Mixer
    lasting: Mixer
    steady: Floats = field(default_factory=_first_gains)

    @classmethod
    def fresh(cls, confidences: int) -> Self:
        next_row = Mixer(Calibration.of_size(confidences))
        return cls(next_row, deepcopy(next_row))

    @classmethod
    def settled(cls, gains: Floats, calibration: Calibration) -> Self:
        next_row = Mixer(deepcopy(calibration), gains.copy())
        mixing = cls(next_row, deepcopy(next_row), gains.copy())
        mixing._trust_held_rows()
        return mixing

    @property
    def n_bytes(self) -> int:
        return sum(
            x.gains.nbytes + x.curvature.nbytes + x.calibration.n_bytes for x in self._mixers
        )

    def add_class(self, confidences: int) -> None:
        for mixer in self._mixers:
            mixer.calibration.add_class(confidences)

    def arrays(self, delay: int | None) -> kernels.Mixing:
        """Late labels may give the fast steps a lasting say, and come in larger lumps of luck."""
        late, nearness = delay or 0, max(1 - (delay or 0) / NEAR, 0.0)
        slots = SLOTS if late else LASTING
        return kernels.Mixing(
            self.next_row.arrays(SLOTS, NEXT_ROW_MEMORY, NEXT_ROW_INERTIA, NEXT_ROW_ERRORS),
            self.lasting.arrays(
                slots, LASTING_MEMORY + 2 * late, LASTING_INERTIA + late, LASTING_ERRORS
            ),
            self.steady,
            self.steady + nearness * (self.next_row.gains - self.steady),
            nearness,
        )

    def say(self, slot: int, next_row: bool = False) -> float:
        """A fitted slot's share of the lasting gains, or if asked and more, of the next row's."""
        sets = (self.steady, self.next_row.gains)[: 1 + next_row]
        return max(float(gains[slot] / (gains[LONG:FITTED].sum() + 1e-9)) for gains in sets)

    def fitted_gains(self, without: int = PRIOR) -> Floats:
        """The lasting gains without the steps, which leave their share to the fitted slots."""
        gains, kept = _first_gains(), (self.steady * (np.arange(SLOTS) != without))[LONG:FITTED]
        if (total := kept.sum()) > 0:
            gains[LONG:FITTED] = kept / total
        return gains

    def hand_over(self, source: int, target: int, share: float = 1.0) -> None:
        """A slot takes over a share of another's gain, and the evidence on it."""
        for gains in (self.steady, self.next_row.gains, self.lasting.gains):
            moved = share * gains[source]
            gains[source] -= moved
            gains[target] += moved
        for mixer in self._mixers:
            if not mixer.curvature[target, target]:
                mixer.curvature[target, :] = mixer.curvature[source, :]
                mixer.curvature[:, target] = mixer.curvature[:, source]

    def limit(self, slot: int, most: float) -> None:
        """Hand what a slot's say has above this to the long one."""
        if (say := self.say(slot)) > most:
            self.hand_over(slot, LONG, 1 - most / say)

    def clear(self, slot: int) -> None:
        self.steady[slot] = 0
        for mixer in self._mixers:
            mixer.gains[slot] = mixer.curvature[slot, :] = mixer.curvature[:, slot] = 0

    def entrust(self, slot: int, share: float) -> bool:
        """Raise a slot's say to this share, and say whether that was much."""
        before = self.say(slot)
        for gains in (self.steady, self.next_row.gains, self.lasting.gains):
            fitted = gains[LONG:FITTED]
            if gains[slot] < share * fitted.sum():
                gains[slot] = 0
                fitted *= (1 - share) / fitted.sum()
                gains[slot] = share
        return share > before + MUCH

    def rescale_errors(self, factor: float) -> None:
        """A regression's spread has become so many times smaller, but its errors have not."""
        for mixer in self._mixers:
            mixer.calibration.errors[0] *= factor

    def forget_errors(self) -> None:
        """They, and the evidence from them, were in other units."""
        for mixer in self._mixers:
            mixer.calibration.errors[:], mixer.curvature[:] = (1, 0), 0

    def loosen(self) -> None:
        """After a change, earlier evidence should not hold the gains back."""
        for mixer in self._mixers:
            mixer.curvature *= AFTER_CHANGE

    def settle(self, confidences: Singles, y: Ints) -> None:
        """Start from the fitted layers alone, and from what they gave the rows held back."""
        self.steady[:] = self.lasting.gains[:] = self.fitted_gains()
        self.next_row.gains[:LASTING] = self.steady[:LASTING]
        for mixer in self._mixers:
            mixer.calibration.clear()
            mixer.calibration.note(confidences, y)
        self._trust_held_rows()

    def _trust_held_rows(self) -> None:
        rows = min(self.lasting.calibration.judged.item(), LASTING_MEMORY)
        self.lasting.curvature[:] = HELD_ROW_CURVATURE * rows * np.eye(SLOTS)

    @property
    def _mixers(self) -> tuple[Mixer, Mixer]:
        return self.next_row, self.lasting
