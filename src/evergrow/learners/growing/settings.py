"""The default learner's options, and how its memory is shared out."""

from dataclasses import dataclass
from numbers import Integral

from evergrow.errors import InputError, LimitError
from evergrow.kernels.tiles import TILE
from evergrow.learners import UNITS

MAX_RESERVE = 24_576  # rows
MIN_RESERVE = 16


@dataclass(frozen=True)
class GrowingSettings:
    max_neurons: int = 4096
    max_memory: int = 512 * 2**20  # bytes
    balanced: bool = False
    random_state: int = 0
    units: str = "auto"
    label_delay: int | None = None  # rows; None for answers that hold for any later row

    def __post_init__(self) -> None:
        for name, least in (("max_neurons", 1), ("max_memory", 1), ("random_state", 0)):
            self._require_whole(name, least)
        if self.label_delay is not None:
            self._require_whole("label_delay", 0)
        if not (isinstance(self.units, str) and self.units in UNITS):
            choices = ", ".join(map(repr, UNITS))
            raise InputError(f"units must be one of {choices}, not {self.units!r}")

    def _require_whole(self, name: str, least: int) -> None:
        value = getattr(self, name)
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not (is_whole and least <= int(value) < 2**63):
            raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}")
        object.__setattr__(self, name, int(value))


@dataclass(frozen=True)
class Budget:
    """How many neurons and reserve rows fit. A layer takes whole tiles, used or not."""

    neurons: int
    tiles: int
    rows: int

    @property
    def projected(self) -> int:
        """The most neurons for the projected layer in a stream, where the others need room too."""
        return max(1, min(self.neurons - self.neurons // 4, max(self.tiles - 1, 1) * TILE))

    def beside(self, projected: int, local: int) -> tuple[int, int]:
        """Places for the local layer, up to `local`, and the recent one."""
        tiles, neurons = self.tiles - -(-projected // TILE), self.neurons - projected
        recent = min(TILE, neurons // 4) if tiles > 1 and neurons > 0 else 0
        return max(0, min(local, neurons - recent, (tiles - (recent > 0)) * TILE)), recent

    @classmethod
    def plan(cls, free: int, columns: int, dimensions: int, classes: int, neurons: int) -> "Budget":
        """Share out `free` bytes: at most half goes to neurons, of which `neurons` are wanted."""
        per_place = 8 * (columns + 1) + 4 * (dimensions + classes + 1)
        per_row = 8 * (columns + 2) + 12
        tiles = max(1, min(neurons // TILE + 3, free // 2 // (per_place * TILE)))
        rows = (free - tiles * TILE * per_place) // per_row
        if rows < MIN_RESERVE:
            raise LimitError(
                f"max_memory is too small for {columns:,} columns and {classes:,} classes: "
                f"allow {2 * (MIN_RESERVE - rows) * per_row:,} bytes more"
            )
        return cls(max(1, min(neurons, tiles * TILE)), tiles, min(rows, MAX_RESERVE))
