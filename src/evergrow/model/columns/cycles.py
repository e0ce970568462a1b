"""What recurs in a date. A learner reads these beside the date itself.

Saved models have learned exactly these columns, so a change needs a new file format.
"""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats
from evergrow.model.columns.times import DAY, HOUR


class Cycle(NamedTuple):
    """The `unit`s, whole ones if `whole`, since the last of the periods that run from `start`."""

    period: float
    unit: float
    start: float = 0.0
    whole: bool = False


CYCLES = (
    Cycle(DAY, HOUR),  # the hour
    Cycle(7 * DAY, DAY, start=4 * DAY, whole=True),  # the weekday; 1970 began on a Thursday
    Cycle(365.2425 * DAY, DAY),  # the place in a year of average length
)
PERIODS, UNITS, STARTS, WHOLE = map(np.array, zip(*CYCLES, strict=True))


def cycles_of(seconds: Floats) -> Floats:
    """Shape (rows, cycles).

    >>> cycles_of(np.array([5.25 * DAY])).tolist()
    [[6.0, 1.0, 5.25]]
    """
    since = seconds[:, None] - STARTS
    places: Floats = (since - np.floor(since / PERIODS) * PERIODS) / UNITS
    return np.floor(places, out=places, where=WHOLE)
