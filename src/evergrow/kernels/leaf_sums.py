"""Sums over the rows that reach each leaf of a forest."""

import numpy as np

from evergrow.arrays import Floats, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.leaves import Trees, find_leaves
from evergrow.kernels.simd import FOUR, LANES, add_four, load_four


@kernel(reorder=False)
def add_by_leaf(X: Floats, trees: Trees, values: Singles, sums: Singles) -> None:
    """Add each row of `values` to the row of `sums` for its leaf in every tree, four at a time."""
    width = values.shape[1]
    for first in range(0, len(X), LANES):
        rows = min(LANES, len(X) - first)
        places = find_leaves(X, first, rows, trees)
        for t in range(np.uintp(len(places))):
            for c in range(0, width, FOUR):
                for i in range(rows):
                    four = load_four(values, (first + i) * width + c)
                    add_four(sums, places[t, np.uintp(i)] * width + c, four)
