"""How `max_memory` is shared out between the layers and the reserve."""

from collections.abc import Sequence
from dataclasses import dataclass

from evergrow.errors import LimitError
from evergrow.kernels.scoring import LONG, RECENT
from evergrow.kernels.tiles import TILE
from evergrow.learners.growing.calibration import CONFIDENCES
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.layer import Layer, Room
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.memory import room_for_updates

HISTORY_BYTES = 8192 + 768  # the tallies, and the changes noticed
FEWEST_ROWS = 16
FEWEST_NEURONS = 8
# Shares of the layers' room. Kept layers and steps have what these leave.
LONG_SHARE, RECENT_SHARE = 0.75, 0.2  # but a settled layer may have every neuron
SETTLED_BYTES, SETTLED_NEURONS = 0.2, 0.8  # shares for layers that stay until the next update


def confidences_for(settings: GrowingSettings) -> int:
    """Their two rings take at most a sixteenth of the memory."""
    return min(CONFIDENCES, max(settings.max_memory // 128, 1))


def class_confidences_for(settings: GrowingSettings) -> int:
    """For all the classes' own rings together."""
    return min(32 * CONFIDENCES, settings.max_memory // 1024)


@dataclass(frozen=True)
class Budget:
    layers: Room
    rows: int

    @classmethod
    def of(cls, settings: GrowingSettings, overhead: int, columns: int, classes: int) -> Budget:
        """Half for each. Raises `LimitError` unless a few rows and neurons fit."""
        planned = classes + -classes % 4  # in steps, or each new class would thin the reserve
        fixed = HISTORY_BYTES + room_for_updates(settings.max_memory) + 9 * columns + 40 * planned
        free, row = (
            settings.max_memory - overhead - fixed,
            Reserve.row_bytes(columns + settings.regression),
        )
        copies = 3 if settings.label_delay else 1  # late labels need two witnesses
        least = (
            2 * copies * (TILE * 4 * (columns + planned + 3) + (8 * FEWEST_NEURONS + 36) * columns)
        )
        if (lacking := least + FEWEST_ROWS * row - free) > 0:
            raise LimitError(
                f"max_memory is too small for {columns:,} columns and {classes:,} classes: "
                f"allow {2 * lacking:,} bytes more"
            )
        layers = min(max(free // 2, least), free - FEWEST_ROWS * row)
        return cls(Room(settings.max_neurons, layers // copies), (free - layers) // row)

    def can_keep_settled(self, layers: Sequence[Layer]) -> bool:
        """Whether these layers leave room for a stream's own, and for another tier."""
        neurons, n_bytes = self.layers.neurons, self.layers.n_bytes
        share = Room(int(SETTLED_NEURONS * neurons), int(SETTLED_BYTES * n_bytes))
        return not share.less(layers).overdrawn

    def crowds_out_recent(self, ensemble: Ensemble) -> bool:
        """Whether settled layers have the neurons that a recent window would need."""
        return (
            self.layers.less(ensemble.predictor.slots[LONG]).neurons
            < (self.layers * RECENT_SHARE).neurons
        )

    def room_for(self, slot: int, thorough: bool, ensemble: Ensemble) -> Room:
        """For a fit of the long or the recent window."""
        whole, slots = self.layers, ensemble.predictor.slots
        room = (whole * LONG_SHARE).at_least(Room(1, 0))
        if slot == RECENT:
            room = (whole * RECENT_SHARE).within(whole.less(slots[LONG]))
        elif thorough:
            settled = Room(whole.neurons, room.n_bytes)
            room = room.at_least(settled.within(whole.less(slots[RECENT])))
        if polished := ensemble.knowing_more_than(self.rows):  # no fit could make up for them
            other = slots[LONG if slot == RECENT else RECENT]
            room = room.within(whole.less(list({*polished, *other})))
        return room
