"""Growing one symmetric tree: every level asks the same question of all its nodes.

`bins` is (features, rows), and residuals, curvatures and scores are (outputs, rows). A row's node
at a level is twice its node at the level before, plus 1 if its bin is above the question's.
"""

import numpy as np

from evergrow.arrays import Bytes, Floats, Ints, Singles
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

SKETCH = FOUR - 1  # directions of the residuals that choose a split; the curvature comes last
SKETCH_LANES = np.array([1, 1, 1, 0] * FOUR, np.float32)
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
) -> tuple[int, float]:
    """Minimal-variance sampling of about `wanted` rows, whose `records` are weighted back.

    `sketch` is (outputs, 8): what each output's residual, and then its curvature, adds to a record.
    Returns the number of rows, and the gain that a split shows by chance.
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
    squares = curvature = 0.0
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
        squares += (records[k, 0] ** 2 + records[k, 1] ** 2 + records[k, 2] ** 2) / back
        curvature += records[k, SKETCH]
    return count, squares / (curvature + 1e-9)


@kernel(reorder=False)
def best_bin(
    histogram: Singles, n_bins: int, width: int, ridge: float, sums: Singles
) -> tuple[float, int]:
    """The largest Newton gain over all nodes, and its bin. Leaves the histogram empty."""
    zero, prior, lanes = spread(np.float32(0)), spread(np.float32(ridge)), load(SKETCH_LANES, 0)
    for at in range(0, width, LANES):
        running = zero
        for cell in range(at, n_bins * width, width):
            running = add(running, load(histogram, cell))
            store(histogram, cell, running)
        store(sums, at, running)
    best, found = np.float32(-1), 0
    for b in range(n_bins):
        gains = zero
        for at in range(0, width, LANES):
            left = load(histogram, b * width + at)
            right = subtract(load(sums, at), left)
            store(histogram, b * width + at, zero)
            below, above = add(last_of_four(left), prior), add(last_of_four(right), prior)
            both = multiply_add(
                multiply(left, left), above, multiply(multiply(right, right), below)
            )
            gains = add(gains, divide(both, multiply(below, above)))
        gain = total(multiply(gains, lanes))
        if gain > best:
            best, found = gain, b
    return float(best), found


@kernel
def choose_questions(
    bins: Bytes,
    n_bins: Ints,
    rows: Ints,
    records: Singles,
    candidates: Ints,
    noise: Floats,
    ridge: float,
    histogram: Singles,
    sums: Singles,
    places: Ints,
    features: Ints,
    cuts: Ints,
) -> None:
    """For each level, the best of its `candidates`, with `noise` added to their gains."""
    for k in range(len(rows)):
        places[k] = 0
    for level in range(len(features)):
        width, best = max(FOUR << level, LANES), -np.inf
        for trial in range(candidates.shape[1]):
            feature = candidates[level, trial]
            column = bins[feature]
            for k in range(len(rows)):
                cell = column[np.uintp(rows[k])] * width + places[k]
                add_four(histogram, cell, load_four(records, FOUR * k))
            gain, cut = best_bin(histogram, n_bins[feature], width, ridge, sums)
            if gain + noise[level, trial] > best:
                best, features[level], cuts[level] = gain + noise[level, trial], feature, cut
        column, cut = bins[features[level]], cuts[level]
        for k in range(len(rows)):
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
    sums: Floats,
    values: Singles,
) -> None:
    """A Newton step for each node, shrunk toward a share of its parent's, down to the leaves.

    `sums` is scratch of shape (2 x leaves, 2), in which node n has children 2n and 2n + 1.
    """
    first = len(values)
    for c in range(len(residuals)):
        for node in range(2 * first):
            sums[node, 0] = sums[node, 1] = 0
        for i in range(residuals.shape[1]):
            at = np.uintp(first + leaves[i])
            sums[at, 0] += residuals[c, i]
            sums[at, 1] += curvatures[c, i]
        for node in range(first - 1, 0, -1):
            for k in range(2):
                sums[node, k] = sums[2 * node, k] + sums[2 * node + 1, k]
        for node in range(1, 2 * first):
            inherited = heredity * sums[node // 2, 0]
            sums[node, 0] = (sums[node, 0] + ridge * inherited) / (sums[node, 1] + ridge)
        for leaf in range(first):
            values[leaf, c] = rate * sums[first + leaf, 0]


@kernel
def add_values(leaves: Bytes, values: Singles, scores: Singles) -> None:
    for c in range(len(scores)):
        for i in range(len(leaves)):
            scores[c, i] += values[leaves[i], c]
