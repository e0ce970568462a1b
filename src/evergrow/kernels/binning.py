"""Features to bytes. A value's bin is the number of its feature's edges that lie below it."""

import numpy as np

from evergrow.arrays import Bytes, Floats, Ints
from evergrow.kernels.jit import kernel

BINS = 256
HALVINGS = (128, 64, 32, 16, 8, 4, 2, 1)


@kernel(reorder=False)
def fill_edges(ordered: Floats, most: int, edges: Floats, n_bins: Ints) -> None:
    """Up to `most` bins for each sorted line; `edges` is (features, 256) and starts infinite.

    A value's share of the bins is the root of its count, so that a column of mostly zeros keeps
    its detail. Minus infinity, the missing cell, always has a bin to itself.
    """
    ends, masses = np.empty(ordered.shape[1], np.int64), np.empty(ordered.shape[1])
    for j in range(len(ordered)):
        line, gaps, mass, start = ordered[j], 0, 0.0, 0
        for i in range(1, len(line)):
            if line[i] > line[i - 1]:
                mass += np.sqrt(i - start)
                ends[gaps], masses[gaps], start = i, mass, i
                gaps += 1
        step, used, reached = (mass / (most - 2) if gaps >= most else 0.0), 0, 0.0
        for gap in range(gaps):
            low, high = line[ends[gap] - 1], line[ends[gap]]
            if used < most - 1 and (masses[gap] >= reached + step or low == -np.inf):
                middle = low / 2 + high / 2
                edges[j, used], reached = middle if middle < high else low, masses[gap]
                used += 1
        n_bins[j] = used + 1


@kernel(reorder=False)
def fill_bins(values: Floats, edges: Floats, bins: Bytes) -> None:
    for j in range(len(values)):
        line = edges[j]
        for i in range(values.shape[1]):
            below = 0
            for half in HALVINGS:
                below += half * (line[np.uintp(below + half - 1)] < values[j, i])
            bins[j, i] = below
