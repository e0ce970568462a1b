"""The centre and unit of a regression's targets, and which of them are too wild to learn."""

import numpy as np

from evergrow.arrays import Floats
from evergrow.kernels.numbers import Scale

GAP = 10.0  # times as far from the median as all the others, which makes a target wild
WILD_SHARE = 0.01  # the most that can be
FEWEST_ROWS = 8  # among which one can be; and as many in a row are a new level
STRAYED = 4.0  # a factor on the unit, or units from the centre, that calls for new ones


def scale_of(targets: Floats, weights: Floats, old: Scale) -> Scale:
    """The old centre and unit stay while they serve, since every layer is in them."""
    gaps = np.abs(targets - np.median(targets))
    count = int(WILD_SHARE * len(gaps)) + 2
    if len(gaps) >= FEWEST_ROWS:
        largest = np.sort(np.partition(gaps, -count)[-count:])
        tame = largest[:-1][(largest[1:] > GAP * largest[:-1]) & (largest[:-1] > 0)]
        if len(tame) and gaps[-FEWEST_ROWS:].min() <= tame[0]:
            targets, weights = targets[gaps <= tame[0]], weights[gaps <= tame[0]]
    # From the first, so that equal targets give exactly their value, whatever it is.
    centre = float(targets[0] + np.average(targets - targets[0], weights=weights))
    farthest = float(np.abs(targets - centre).max())
    unit = (
        farthest
        and farthest * np.average(((targets - centre) / farthest) ** 2, None, weights) ** 0.5
    )
    if old.unit / STRAYED < unit < STRAYED * old.unit and abs(centre - old.centre) < STRAYED * unit:
        centre, unit = old.centre, old.unit
    return Scale(centre, float(unit), GAP * float(np.abs(targets - centre).max()))
