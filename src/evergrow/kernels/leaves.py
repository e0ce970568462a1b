"""Raw rows through symmetric trees, sixteen rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.simd import (
    FOUR,
    LANES,
    add,
    add_four,
    descend,
    load_four,
    multiply,
    spread,
    store_whole,
)


class Features(NamedTuple):
    """A feature is a number, or where `sizes` is above 0, a statistic of a category.

    Its statistics lie in `table` from `starts` on: a missing cell's, and then each code's.
    `fills` stands for a missing number, or for a code past the last.
    """

    sources: Ints
    starts: Ints
    sizes: Ints
    fills: Floats
    table: Singles


class Trees(NamedTuple):
    slot: int
    gain: Floats  # one number, which steps may fade
    features: Features
    questions: Ints  # (trees, depth): the feature that each level asks about
    thresholds: Floats
    leaves: Singles  # (trees, 2 ** depth, classes), with three readable numbers after its end


@kernel(reorder=False)
def fill_features(X: Floats, first: int, rows: int, features: Features, out: Floats) -> None:
    """`X[first : first + rows]` into `out`, of shape (features, at least rows)."""
    sources, starts, sizes, fills, table = features
    for block in range(0, rows, 4 * LANES):  # so that the rows stay in the cache
        for j in range(len(sources)):
            source, fill, size = np.uintp(sources[j]), fills[j], sizes[j]
            for i in range(np.uintp(block), np.uintp(min(block + 4 * LANES, rows))):
                x = X[np.uintp(first) + i, source]
                if size:
                    place = x + 1 if x == x else 0.0
                    out[j, i] = table[starts[j] + int(place)] if 0 <= place < size else fill
                else:
                    out[j, i] = x if x == x else fill


@kernel(inner=True, reorder=False)
def find_leaves(X: Floats, first: int, rows: int, trees: Trees) -> Any:
    """For up to sixteen rows, where each leaf begins in `leaves`: int32 of shape (trees, 16)."""
    questions, thresholds = trees.questions, trees.thresholds
    values = np.empty((len(trees.features.sources), LANES))
    places = np.empty((len(questions), LANES), np.int32)
    fill_features(X, first, rows, trees.features, values)
    for t in range(len(questions)):
        nodes = spread(np.float32(t))
        for level in range(questions.shape[1]):
            nodes = descend(nodes, values, questions[t, level] * LANES, thresholds[t, level])
        store_whole(places, t * LANES, nodes)
    return places


@kernel(inline=True, inner=True, reorder=False)
def add_leaves(places: Any, row: int, trees: Trees, out: Singles, at: int) -> None:
    """Add a row's leaves to `out` from `at` on, and anything to the three numbers after them."""
    leaves, classes = trees.leaves, trees.leaves.shape[2]
    for c in range(0, classes, FOUR):
        even = odd = spread(np.float32(0))  # two sums, so that each need not wait for the last
        for t in range(np.uintp(len(places))):
            even, odd = odd, add(even, load_four(leaves, places[t, np.uintp(row)] * classes + c))
        add_four(out, at + c, multiply(add(even, odd), spread(np.float32(trees.gain[0]))))
