"""A number to predict, in the learner's own units."""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Singles
from evergrow.kernels.jit import kernel

# Steps in a unit. Rounding hides the last digits, which a change of the user's unit would move.
GRID = 512.0
TOLERANCE = 5.0  # an error of so many usual ones leaves a confidence of 1 / e


class Scale(NamedTuple):
    """A target farther than `reach` from the centre is wild. While all are equal, `unit` is 0."""

    centre: float = 0.0
    unit: float = 0.0
    reach: float = 0.0


@kernel(reorder=False)
def standardised(targets: Floats, scale: Scale) -> Singles:
    """NaN for a wild one."""
    values = np.empty(len(targets), np.float32)
    for i in range(len(targets)):
        gap = targets[i] - scale.centre
        values[i] = np.rint(gap / scale.unit * GRID) / GRID if gap else 0.0
        if abs(gap) > scale.reach:
            values[i] = np.nan
    return values
