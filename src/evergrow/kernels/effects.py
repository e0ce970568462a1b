"""How each cell moves a layer's outputs away from those of a reference row.

The reference is the first row of the input, and has no row in `leads` or `effects`. Both kernels
add to `effects` amounts whose sum for a row is the change in `outputs @ leads[row]`.
"""

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import as_variable, kernel
from evergrow.kernels.leaves import Trees, find_leaves
from evergrow.kernels.simd import FOUR, LANES, add_four, load, load_four, subtract, wide_total
from evergrow.kernels.tiles import (
    TILE,
    Gaussians,
    add_weighted,
    respond,
    store_quad,
    tile_distances,
)

LOG_2 = np.float32(np.log(2))
CLOSE = np.float32(0.05)  # logarithms nearer than this would lose their digits in a quotient


@kernel(inline=True, reorder=False)
def logarithmic_mean(a: np.float32, b: np.float32, log_ratio: np.float32) -> np.float32:
    """(a - b) / log(a / b)."""
    series = (a + b) * (np.float32(0.5) - log_ratio * log_ratio * np.float32(1 / 24))
    return series if abs(log_ratio) < CLOSE else (a - b) / log_ratio


@kernel(reorder=False)
def add_neuron_effects(
    features: Singles, Z: Singles, layer: Gaussians, leads: Floats, effects: Floats
) -> None:
    """`features` are the points `Z` before their rotation.

    A response is a product over the features. Its change is the logarithmic mean of its two values
    times the change in its logarithm, and that change is a sum over the features.
    """
    tiles, weights, sharpness = layer.tiles, layer.weights, layer.sharpness
    sources, rotation = layer.embedding.sources, layer.embedding.rotation
    dimensions = tiles.shape[1]
    squares, responses = np.empty(2 * TILE, np.float32), np.empty(2 * TILE, np.float32)
    pulls, slopes = np.empty(TILE, np.float32), np.empty(dimensions)
    for first in range(0, len(leads), LANES):
        rows = min(LANES, len(leads) - first)
        # For each row, the sums of the neurons' pulls times their centres, and of the pulls alone.
        moments = np.zeros((rows, dimensions, LANES), np.float32)
        totals = np.zeros((rows, TILE))
        for tile in range(min(len(tiles), (layer.grown[0] + TILE - 1) // TILE)):
            for i in range(-1, rows):  # the reference goes first, into the second halves
                quad = tile_distances(Z, 0 if i < 0 else 1 + first + i, tiles, tile)
                store_quad(squares, TILE * (i < 0), quad)
                store_quad(responses, TILE * (i < 0), respond(quad, sharpness, tile))
                if i < 0:
                    continue
                for k in range(TILE):
                    pulls[k] = 0
                for c in range(weights.shape[1]):
                    lead = np.float32(leads[first + i, c])
                    for k in range(TILE):
                        pulls[k] += lead * weights[tile, c, k]
                for k in range(TILE):
                    rate = LOG_2 * sharpness[np.uintp(tile * TILE + k)]
                    log_ratio = rate * (squares[TILE + k] - squares[k])
                    pulls[k] *= rate * logarithmic_mean(
                        responses[k], responses[TILE + k], log_ratio
                    )
                    totals[i, k] += pulls[k]
                quad = (
                    load(pulls, 0),
                    load(pulls, LANES),
                    load(pulls, 2 * LANES),
                    load(pulls, 3 * LANES),
                )
                add_weighted(quad, tiles, tile, moments, i)
        for i in range(rows):
            row, total = 1 + first + i, 0.0
            for k in range(TILE):
                total += totals[i, k]
            for d in range(dimensions):
                moment = wide_total(load(moments, (i * dimensions + d) * LANES))
                slopes[d] = 2 * moment - total * (np.float64(Z[row, d]) + Z[0, d])
            for j in range(len(sources)):
                change = features[row, j] - features[0, j]
                if change != 0:
                    slope = 0.0 if len(rotation) else slopes[j]
                    for d in range(dimensions if len(rotation) else 0):
                        slope += rotation[j, d] * slopes[d]
                    effects[row - 1, sources[j]] += change * slope


@kernel(inline=True)
def switched_bits(questions: Ints, sources: Ints) -> Ints:
    """For each level of each tree, the bits of all levels on a column asked about by then."""
    trees, depth = questions.shape
    masks = np.empty((trees, depth), np.int64)
    for t in range(trees):
        mask = 0
        for level in range(depth):
            for other in range(level, depth):
                same = sources[questions[t, other]] == sources[questions[t, level]]
                mask |= same << (depth - 1 - other)
            masks[t, level] = mask
    return masks


@kernel(reorder=False)
def add_tree_effects(X: Floats, trees: Trees, leads: Floats, effects: Floats) -> None:
    """In each tree, the reference's cells give way to the row's, one column at a time.

    A column gets the mean of its steps in the tree's order and in the reverse order, so two columns
    that only act together share alike.
    """
    questions, leaves, sources = trees.questions, trees.leaves, trees.features.sources
    classes, masks = leaves.shape[2], switched_bits(questions, sources)
    starts = find_leaves(X, as_variable(0), as_variable(1), trees)
    for first in range(0, len(leads), LANES):
        rows = min(LANES, len(leads) - first)
        ends = find_leaves(X, 1 + first, rows, trees)
        for c in range(0, classes, FOUR):
            steps = np.zeros((len(sources), LANES, FOUR), np.float32)
            for t in range(np.uintp(len(questions))):
                start = starts[t, 0]
                for i in range(rows):
                    end = ends[t, np.uintp(i)]
                    # One walk leaves the reference's leaf as the other leaves the row's.
                    before = subtract(
                        load_four(leaves, end * classes + c), load_four(leaves, start * classes + c)
                    )
                    for level in range(np.uintp(questions.shape[1])):
                        bits = (start ^ end) & masks[t, level]
                        after = subtract(
                            load_four(leaves, (end ^ bits) * classes + c),
                            load_four(leaves, (start ^ bits) * classes + c),
                        )
                        at = (questions[t, level] * LANES + i) * FOUR
                        add_four(steps, at, subtract(before, after))
                        before = after
            for j in range(len(sources)):
                for i in range(rows):
                    effect = 0.0
                    for k in range(min(FOUR, classes - c)):
                        effect += steps[j, i, k] * leads[first + i, c + k]
                    effects[first + i, np.uintp(sources[j])] += effect / 2
