"""Which layers stand in which slot, with their gains and the witnesses that judge those.

Layers that a fit would replace are kept while they may know what it does not: an earlier concept,
or more rows than a quick fit can take.
"""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats
from evergrow.kernels.scoring import FITTED, KEPT, KEPT_TOO, LONG, RECENT, SLOTS
from evergrow.learners.growing.calibration import Calibration
from evergrow.learners.growing.layer import Layer, Room
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.settlement import Settlement
from evergrow.learners.growing.steps import Steps
from evergrow.learners.growing.witness import Witnesses

# Shares of the fitted slots' gains.
SOME_SAY = 0.2
LASTING_SAY = 1 / 3  # with less, a slot gives its gain up to a thorough fit
LEADING = 0.5
CLEARLY_MORE = 1.1  # times a new fit's support, for the old layers to be kept beside it


@dataclass(eq=False)
class Ensemble:
    mixing: Mixing
    predictor: Predictor = field(default_factory=Predictor)
    steps: Steps | None = None  # None until a row follows a thorough fit
    witnesses: Witnesses = field(default_factory=Witnesses)
    # For each fitted slot: the rows that its layers know, or 0 if those are of another concept;
    # and its lasting gain, summed over the rows up to `credited`.
    support: Floats = field(default_factory=lambda: np.zeros(FITTED))
    merit: Floats = field(default_factory=lambda: np.zeros(FITTED))
    credited: int = 0
    settlement: Settlement | None = None  # for as long as the rows since bring nothing new in kind

    @property
    def n_bytes(self) -> int:
        predictors = self.predictor, *(predictor for _, predictor in self.witnesses.turns)
        layers = {layer for each in predictors for layer in each.all_layers}
        own = sum(layer.n_bytes for layer in layers) + self._seen_bytes + self.mixing.n_bytes
        return own + self._settled_bytes(layers)

    @classmethod
    def resuming(cls, settlement: Settlement, calibration: Calibration, now: int) -> Self:
        """As just after settling."""
        mixing, support = Mixing.settled(settlement.gains, calibration), settlement.support.copy()
        return cls(
            mixing, settlement.predictor, support=support, credited=now, settlement=settlement
        )

    def room_left(self, room: Room) -> Room:
        layers = self.predictor.all_layers
        others = self._seen_bytes + self._settled_bytes(layers)
        return replace(room, n_bytes=room.n_bytes - others).less(layers)

    def knowing_more_than(self, rows: int) -> list[Layer]:
        slots = np.flatnonzero(self.support > CLEARLY_MORE * rows)
        return [layer for slot in slots for layer in self.predictor.slots[slot]]

    def add_class(self, prior: float, confidences: int) -> None:
        self.mixing.add_class(confidences)
        self.change_layers(lambda layer: layer.with_class())
        self._change_all(lambda each: replace(each, prior=np.append(each.prior, np.float32(prior))))
        np.minimum(self.support, 1, out=self.support)  # the next fit will know more

    def change_layers(self, change: Callable[[Layer], Layer]) -> None:
        once: Any = cache(change)  # a layer that slots or witnesses share stays shared
        self.settlement = None
        self._change_all(lambda predictor: predictor.mapped(once))

    def install(self, slot: int, layers: Iterable[Layer]) -> None:
        self.predictor = self.predictor.with_slots({slot: layers})

    def install_spread(self, spread: Predictor | None) -> None:
        if spread and (old := self.predictor.spread):
            self.mixing.rescale_errors(np.exp(old.prior.item() - spread.prior.item()))
            self.predictor = replace(self.predictor, spread=spread)

    def drop_steps(self) -> None:
        self.predictor = self.predictor.with_slots(dict.fromkeys(range(FITTED, SLOTS), ()))
        self.steps = None

    def make_way_for_long(self, support: float, after_change: bool, now: int) -> None:
        """Before the long slot gets layers with this support."""
        self._credit(now)
        for slot in (KEPT, KEPT_TOO):
            if 0 < self.support[slot] <= support:
                self.discard(slot)
        if after_change and self.mixing.say(RECENT) > LEADING:
            # The next fit will mix the concepts, and these layers may have known only the first.
            if self.merit[LONG] > self.merit[self._kept_by_worth()[0]]:
                self._keep(LONG, share=1.0, support=0.0)
        elif (known := self.support[LONG]) > CLEARLY_MORE * support:
            self._keep(LONG, known / (known + support), known)
        self.support[LONG] = support

    def make_way_for_recent(self, now: int) -> None:
        """Before the recent window starts again at a change."""
        self._credit(now)
        if self.mixing.say(RECENT) > SOME_SAY:
            self._keep(RECENT, share=1.0, support=0.0)
        self.discard(RECENT)

    def make_way_for_settling(self, spared: bool) -> None:
        """A thorough fit will know what the minor slots had to add. Recent may be `spared`."""
        self.drop_steps()
        self.settlement = None
        for slot in range(RECENT + spared, FITTED):
            if self.mixing.say(slot) < LASTING_SAY:
                self.mixing.hand_over(slot, LONG)

    def shed(self, room: Room) -> None:
        """Drop the least useful layers until the rest fit, the long ones last."""
        if not self.room_left(room).overdrawn:
            return
        self.drop_steps()
        self.witnesses = Witnesses()
        for slot in (*self._kept_by_worth(), RECENT):
            if self.room_left(room).overdrawn:
                self.discard(slot)
        if self.room_left(room).overdrawn:
            self.settlement = None
        if self.room_left(room).overdrawn:
            self.predictor = self.predictor.emptied()
            self.support[LONG] = 0

    def forget_layers(self, keep_recent_gain: bool) -> None:
        for slot in range(RECENT + keep_recent_gain, FITTED):
            self.discard(slot)
        self.predictor, self.witnesses = self.predictor.emptied(), Witnesses()
        self.steps, self.settlement, self.support[:] = None, None, 0

    def discard(self, slot: int, heir: int = LONG) -> None:
        """Empty a slot. Its gain goes to the `heir`."""
        self._change_all(lambda predictor: predictor.with_slots({slot: ()}))
        self.mixing.hand_over(slot, heir)
        self.mixing.clear(slot)
        self.support[slot] = self.merit[slot] = 0

    @property
    def _seen_bytes(self) -> int:
        return self.steps.seen.nbytes if self.steps else 0

    def _settled_bytes(self, counted: Container[Layer]) -> int:
        if self.settlement is None:
            return 0
        layers = (layer for layer in self.settlement.predictor.all_layers if layer not in counted)
        return sum(layer.n_bytes for layer in layers) + self.settlement.calibration.n_bytes

    def _credit(self, now: int) -> None:
        self.merit += (now - self.credited) * self.mixing.steady[:FITTED]
        self.credited = now

    def _kept_by_worth(self) -> list[int]:
        """Empty slots first, and then the least used."""
        slots = self.predictor.slots
        return sorted((KEPT, KEPT_TOO), key=lambda slot: self.merit[slot] if slots[slot] else -1)

    def _keep(self, slot: int, share: float, support: float) -> None:
        """Copy a slot's layers to one for kept layers, with a share of their gain."""
        target = self._kept_by_worth()[0]
        self.discard(target, heir=slot)
        self._change_all(lambda predictor: predictor.with_slots({target: predictor.slots[slot]}))
        self.support[target], self.merit[target], self.merit[slot] = support, self.merit[slot], 0
        self.mixing.hand_over(slot, target, share)
        if self.steps:
            gains = self.steps.base_gains
            gains[target], gains[slot] = share * gains[slot], (1 - share) * gains[slot]

    def _change_all(self, change: Callable[[Predictor], Predictor]) -> None:
        self.predictor = change(self.predictor)
        self.witnesses.follow(change)
