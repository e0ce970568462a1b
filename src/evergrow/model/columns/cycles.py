"""What recurs in a date. A learner reads these beside the date itself.

Saved models have learned exactly these columns, so a change needs a new file format.
"""

import math
from typing import Any

import numpy as np

from evergrow.model.columns.times import DAY, HOUR

N_CYCLES = 5

_FIRST_WEEKDAY = 3  # 1970 began on a Thursday
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0, so that a leap day ends its year
_DAYS_IN_4_YEARS, _DAYS_IN_100_YEARS, _DAYS_IN_400_YEARS = 1_461, 36_524, 146_097
_DAYS_IN_5_MONTHS = 153  # from March on, the lengths of months repeat after five
_TURN_A_DAY = 2 * math.pi / 365.25


def cycles_of(seconds: Any) -> tuple[Any, ...]:
    """The hour, the weekday, the day of the month, and the year as a circle.

    Only arithmetic is used, so that `seconds` may be a number, an array or a value of an ONNX
    graph. The calendar is Howard Hinnant's `civil_from_days`.

    >>> [float(part) for part in cycles_of(59.25 * DAY)]
    [6.0, 6.0, 1.0, 0.0, 1.0]
    """
    days = seconds // DAY
    in_era = (days + _DAYS_BEFORE_1970) % _DAYS_IN_400_YEARS
    leap_days = in_era // (_DAYS_IN_4_YEARS - 1) - in_era // _DAYS_IN_100_YEARS
    years = (in_era - leap_days - in_era // (_DAYS_IN_400_YEARS - 1)) // 365
    in_year = in_era - (years * 365 + years // 4 - years // 100)
    months = (in_year * 5 + 2) // _DAYS_IN_5_MONTHS
    angle = in_year * _TURN_A_DAY
    return (
        (seconds - days * DAY) / HOUR,
        (days + _FIRST_WEEKDAY) % 7,
        in_year - (months * _DAYS_IN_5_MONTHS + 2) // 5 + 1,
        np.sin(angle),
        np.sin(angle + math.pi / 2),  # older ONNX runtimes have no cosine in float64
    )
