"""Growing one symmetric tree: every level asks the same question of all its nodes.

`bins` is (features, rows), and residuals, curvatures and scores are (outputs, rows). A row's node
at a level is twice its node at the level before, plus 1 if its bin is above the question's.
"""

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bytes, Floats, Ints, Singles
from evergrow.kernels.binning import BINS
from evergrow.kernels.jit import kernel
from evergrow.kernels.simd import (
    FOUR,
    LANES,
    add,
    add_four,
    divide,
    last_of_four,
    load,
    load_four,
    multiply,
    multiply_add,
    spread,
    store,
    subtract,
    total,
)

Cells = NDArray[np.uint32]

SKETCH = FOUR - 1  # directions of the residuals that choose a split; the curvature comes last
SKETCH_LANES = np.array([1, 1, 1, 0] * FOUR, np.float32)
BLOCK = 256  # rows, whose records stay in the first-level cache
SINGLE_SUM = 32 * BLOCK  # rows, which float32 can add up
SPARE_GROUPS = 2  # the first bin, and the group that a phase cuts in two
EVENNESS = 0.3  # the chance that a row with no residual keeps, as a share of the mean's square


@kernel
def draw_rows(
    residuals: Singles,
    curvatures: Singles,
    sketch: Singles,
    luck: Singles,
    wanted: float,
    chances: Singles,
    rows: Ints,
    records: Singles,
) -> int:
    """Minimal-variance sampling of about `wanted` rows, whose `records` are weighted back.

    `sketch` is (outputs, 8): what each output's residual, and then its curvature, adds to a record.
    Returns the number of rows.
    """
    outputs, n = residuals.shape
    for i in range(n):
        chances[i] = 0
    for c in range(outputs):
        for i in range(n):
            chances[i] += residuals[c, i] * residuals[c, i]
    mean = whole = np.float32(1e-20)
    for i in range(n):
        mean += np.sqrt(chances[i])
    floor = np.float32(EVENNESS * (mean / n) ** 2)
    for i in range(n):  # a row without weight is never drawn
        chances[i] = np.sqrt(chances[i] + floor) if chances[i] > 0 else np.float32(0)
        whole += chances[i]
    rate, count = np.float32(wanted / whole), 0
    for i in range(n):
        rows[np.uintp(count)] = i
        count += luck[i] < chances[i] * rate
    for k in range(count):
        row = np.uintp(rows[k])
        sums = spread(np.float32(0))
        for c in range(outputs):
            sums = multiply_add(spread(residuals[c, row]), load_four(sketch, 2 * FOUR * c), sums)
            sums = multiply_add(
                spread(curvatures[c, row]), load_four(sketch, 2 * FOUR * c + FOUR), sums
            )
        back = max(np.float32(1) / (chances[row] * rate), np.float32(1))
        store(records, FOUR * k, multiply(sums, spread(back)))
    return count


@kernel(inline=True, reorder=False)
def best_group(
    histogram: Singles, start: int, groups: int, width: int, ridge: float, sums: Singles
) -> tuple[float, int]:
    """The largest Newton gain over all nodes, and its group. Leaves the histogram empty."""
    zero, prior, lanes = spread(np.float32(0)), spread(np.float32(ridge)), load(SKETCH_LANES, 0)
    for at in range(0, width, LANES):
        running = zero
        for cell in range(start + at, start + groups * width, width):
            running = add(running, load(histogram, cell))
            store(histogram, cell, running)
        store(sums, at, running)
    best, found = np.float32(-1), 0
    for group in range(groups):
        gains, first = zero, start + group * width
        for at in range(0, width, LANES):
            left = load(histogram, first + at)
            right = subtract(load(sums, at), left)
            store(histogram, first + at, zero)
            below, above = add(last_of_four(left), prior), add(last_of_four(right), prior)
            both = multiply_add(
                multiply(left, left), above, multiply(multiply(right, right), below)
            )
            gains = add(gains, divide(both, multiply(below, above)))
        gain = total(multiply(gains, lanes))
        if gain > best:
            best, found = gain, group
    return float(best), found


@kernel(inline=True)
def place_bins(
    n_bins: int, most: int, phase: float, start: int, width: int, cells: Cells
) -> tuple[int, int]:
    """Where each bin's cells begin. Group g ends with bin `g * size - lead`; both are returned.

    The first bin, which has any missing cells, is a group by itself.
    """
    shift = 0
    while n_bins > most << shift:
        shift += 1
    size = 1 << shift
    lead = int(phase * size)
    for b in range(n_bins):
        cells[b] = start + ((b + lead + size - 1) >> shift) * width
    cells[0] = start
    return size, lead


@kernel
def choose_questions(
    bins: Bytes,
    n_bins: Ints,
    rows: Ints,
    records: Singles,
    candidates: Ints,
    phases: Floats,
    most_groups: Ints,
    ridge: float,
    histogram: Singles,
    features: Ints,
    cuts: Ints,
) -> None:
    """For each level, the best of its `candidates`.

    A level looks at the bins in about `most_groups` groups, whose edges move with the `phases`.
    Four candidates share each pass over the rows.
    """
    places, cells = np.empty(len(rows), np.uint32), np.empty((FOUR, BINS), np.uint32)
    sums, grouping = np.empty(FOUR * BINS, np.float32), np.empty((FOUR, 2), np.int64)
    for k in range(len(rows)):
        places[k] = 0
    for level in range(len(features)):
        width, most, best = max(FOUR << level, LANES), most_groups[level], -np.inf
        room = (most + SPARE_GROUPS) * width
        for first in range(0, candidates.shape[1], FOUR):
            tried = candidates[level, first:]
            for j in range(FOUR):
                grouping[j, 0], grouping[j, 1] = place_bins(
                    n_bins[tried[j]], most, phases[level, first + j], j * room, width, cells[j]
                )
            a, b, c, d = bins[tried[0]], bins[tried[1]], bins[tried[2]], bins[tried[3]]
            cell = cells.reshape(FOUR * BINS)
            for k in range(np.uintp(len(rows))):
                row, place, record = np.uintp(rows[k]), places[k], load_four(records, FOUR * k)
                add_four(histogram, cell[a[row]] + place, record)
                add_four(histogram, cell[np.uintp(BINS + b[row])] + place, record)
                add_four(histogram, cell[np.uintp(2 * BINS + c[row])] + place, record)
                add_four(histogram, cell[np.uintp(3 * BINS + d[row])] + place, record)
            for j in range(FOUR):
                last = n_bins[tried[j]] - 1
                groups = (cells[j, last] - j * room) // width + 1
                gain, group = best_group(histogram, j * room, groups, width, ridge, sums)
                if gain > best:
                    best, features[level] = gain, tried[j]
                    cuts[level] = min(max(group * grouping[j, 0] - grouping[j, 1], 0), last)
        column, cut = bins[features[level]], cuts[level]
        for k in range(np.uintp(len(rows))):
            places[k] = 2 * places[k] + FOUR * (column[np.uintp(rows[k])] > cut)


@kernel
def sort_into_leaves(bins: Bytes, features: Ints, cuts: Ints, leaves: Bytes) -> None:
    for i in range(len(leaves)):
        leaves[i] = 0
    for level in range(len(features)):
        column, cut = bins[features[level]], np.uint8(cuts[level])
        for i in range(len(leaves)):
            leaves[i] += leaves[i] + (column[i] > cut)


@kernel
def solve_leaves(
    leaves: Bytes,
    residuals: Singles,
    curvatures: Singles,
    ridge: float,
    heredity: float,
    rate: float,
    values: Singles,
) -> None:
    """A Newton step for each node, shrunk toward a share of its parent's, down to the leaves."""
    first, n = len(values), len(leaves)
    sums = np.empty((2 * first, FOUR))  # node k has children 2k and 2k + 1
    records, part = np.empty((BLOCK, FOUR), np.float32), np.empty((first, FOUR), np.float32)
    for c in range(0, len(residuals), 2):  # two outputs make a record
        d = min(c + 1, len(residuals) - 1)
        for node in range(2 * first):
            for k in range(FOUR):
                sums[node, k] = part[node % first, k] = 0
        for start in range(0, n, BLOCK):
            rows = np.uintp(min(BLOCK, n - start))
            for k in range(rows):
                i = np.uintp(start) + k
                records[k, 0], records[k, 1] = residuals[c, i], curvatures[c, i]
                records[k, 2], records[k, 3] = residuals[d, i], curvatures[d, i]
            for k in range(rows):
                add_four(part, FOUR * leaves[np.uintp(start) + k], load_four(records, FOUR * k))
            if (start + BLOCK) % SINGLE_SUM == 0 or start + BLOCK >= n:
                for leaf in range(first):
                    for k in range(FOUR):
                        sums[first + leaf, k] += part[leaf, k]
                        part[leaf, k] = 0
        for node in range(first - 1, 0, -1):
            for k in range(FOUR):
                sums[node, k] = sums[2 * node, k] + sums[2 * node + 1, k]
        for node in range(1, 2 * first):
            for k in (0, 2):
                inherited = heredity * sums[node // 2, k]
                sums[node, k] = (sums[node, k] + ridge * inherited) / (sums[node, k + 1] + ridge)
        for leaf in range(first):
            values[leaf, c] = rate * sums[first + leaf, 0]
            values[leaf, d] = rate * sums[first + leaf, 2]


@kernel
def add_values(leaves: Bytes, values: Singles, scores: Singles) -> None:
    for c in range(len(scores)):
        for i in range(len(leaves)):
            scores[c, i] += values[leaves[i], c]
