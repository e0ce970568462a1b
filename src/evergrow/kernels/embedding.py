"""Raw rows to points in the space where the default learner measures distance."""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.simd import LANES, load, multiply_add, spread, store

# What a feature reads from its column, where that is not the presence of a category's code.
NUMBER, ABSENCE = -1, -2
# Scaled values stop here, so that a stand-in such as 1e9 does not drown the real ones.
FARTHEST = 1e5


class Embedding(NamedTuple):
    """One entry a feature; `rotation` is (features, dimensions padded to 16), or has no rows."""

    sources: Ints
    codes: Ints
    centres: Floats
    scales: Floats
    weights: Singles
    rotation: Singles
    squash: float


@kernel(reorder=False)
def embed_rows(X: Floats, first: int, embedding: Embedding, Z: Singles) -> None:
    """As many rows as `Z` has, from `X[first]` on."""
    sources, codes, centres, scales, weights, rotation, squash = embedding
    features, strength, one = len(sources), np.float32(squash), np.float32(1)
    scratch = np.empty(2 * features + LANES, np.float32)
    for row in range(len(Z)):
        for j in range(features):
            x = X[first + row, np.uintp(sources[j])]
            if codes[j] == NUMBER:
                scaled = min(max((x - centres[j]) * scales[j], -FARTHEST), FARTHEST)
                scratch[j] = scaled if x == x else 0.0
            else:
                scratch[j] = x != x if codes[j] == ABSENCE else x == codes[j]
        for j in range(features):
            # u / (1 + strength |u|) ** 0.75 is straight near zero and much like a logarithm beyond.
            root = np.sqrt(one + strength * abs(scratch[j]))
            scratch[j] *= weights[j] / (root * np.sqrt(root))
        start = 0
        if len(rotation):
            start, width = features, rotation.shape[1]
            for k in range(0, width, LANES):
                # Two running sums, so that each addition need not wait for the one before.
                even = odd = spread(np.float32(0))
                for j in range(np.uintp(features)):
                    column = load(rotation, np.intp(j) * width + k)
                    even, odd = odd, multiply_add(spread(scratch[j]), column, even)
                store(scratch, start + k, multiply_add(spread(one), even, odd))
        for j in range(Z.shape[1]):
            Z[row, j] = scratch[np.uintp(start + j)]
