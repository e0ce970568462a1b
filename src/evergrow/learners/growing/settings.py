"""The default learner's options."""

from dataclasses import dataclass
from numbers import Integral

from evergrow.errors import InputError
from evergrow.learners import CLASSIFY, REGRESS, TASKS, UNITS


@dataclass(frozen=True)
class GrowingSettings:
    max_neurons: int = 4096
    max_memory: int = 512 * 2**20  # bytes
    balanced: bool = False
    random_state: int = 0
    units: str = "auto"
    label_delay: int | None = None  # rows; None for answers that hold for any later row
    task: str = CLASSIFY

    def __post_init__(self) -> None:
        for name, least in (("max_neurons", 1), ("max_memory", 1), ("random_state", 0)):
            self._require_whole(name, least)
        if self.label_delay is not None:
            self._require_whole("label_delay", 0)
        for name, choices in (("units", UNITS), ("task", TASKS)):
            if not (isinstance(value := getattr(self, name), str) and value in choices):
                listed = ", ".join(map(repr, choices))
                raise InputError(f"{name} must be one of {listed}, not {value!r}")
        if self.regression and self.balanced:
            raise InputError("a regression has no classes to balance")

    @property
    def regression(self) -> bool:
        return self.task == REGRESS

    def _require_whole(self, name: str, least: int) -> None:
        value = getattr(self, name)
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not (is_whole and least <= int(value) < 2**63):
            raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}")
        object.__setattr__(self, name, int(value))
