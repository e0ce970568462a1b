"""What answering one class from a threshold of probability would catch, and cost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats
from evergrow.model.scoring import share

ROUND = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
USUAL = 0.5
LOWEST = 0.2  # times the class's share; a lower threshold takes nearly every row


class Thresholds:
    """Exact counts for one class, at some round thresholds and at the `chosen` one."""

    def __init__(self, chosen: float | None = None) -> None:
        self._always = {USUAL, USUAL if chosen is None else chosen}
        self._thresholds = sorted({*ROUND, *self._always})
        # Integers, until rows come with weights.
        self._caught: NDArray[Any] = np.zeros(len(self._thresholds), np.int64)
        self._false_alarms = self._caught.copy()

    def add(self, of_class: Bools, probability: Floats, weights: Floats | None) -> None:
        taken = probability[:, None] >= self._thresholds
        amounts = np.ones(len(taken), np.int64) if weights is None else weights
        self._caught = self._caught + amounts[of_class] @ taken[of_class]
        self._false_alarms = self._false_alarms + amounts[~of_class] @ taken[~of_class]

    def table(self, of_class: float, others: float) -> list[dict[str, Any]]:
        """The thresholds worth a look, given the weight of all rows of the class and not of it."""
        lowest = LOWEST * of_class / (of_class + others)
        counts = zip(self._caught.tolist(), self._false_alarms.tolist(), strict=True)
        return [
            {
                "threshold": threshold,
                "caught": caught,
                "false_alarms": false_alarms,
                "sensitivity": float(share(caught, of_class)),
                "specificity": 1 - float(share(false_alarms, others)),
                "precision": float(share(caught, caught + false_alarms)),
            }
            for threshold, (caught, false_alarms) in zip(self._thresholds, counts, strict=True)
            if threshold in self._always or (threshold >= lowest and caught + false_alarms)
        ]
