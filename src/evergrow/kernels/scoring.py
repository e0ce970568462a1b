"""Raw rows to class scores, through every layer of a predictor. Layers come in typed lists."""

from typing import Any

import numpy as np

from evergrow.arrays import Floats, Singles
from evergrow.kernels.embedding import embed_rows
from evergrow.kernels.jit import as_variable, kernel
from evergrow.kernels.leaves import add_leaves, find_leaves
from evergrow.kernels.simd import FOUR, LANES
from evergrow.kernels.tiles import Gaussians, add_neurons

# The layers in a slot share a gain. The first five slots are fitted, and the others take steps.
SLOTS = 9
PRIOR, LONG, RECENT, KEPT, KEPT_TOO = range(5)
SLOW_GAUSSIANS, SLOW_TREES, FAST_GAUSSIANS, FAST_TREES = range(5, SLOTS)
FITTED, LASTING = SLOW_GAUSSIANS, FAST_GAUSSIANS  # how many of the first slots are so
BLOCK = LANES  # rows that pass through a layer together


@kernel(inline=True)
def new_outputs(rows: int, prior: Singles) -> Singles:
    """Shape (rows, slots, classes and some padding)."""
    outputs = np.zeros((rows, SLOTS, -(-len(prior) // FOUR) * FOUR), np.float32)
    for i in range(rows):
        for c in range(len(prior)):
            outputs[i, PRIOR, c] = prior[c]
    return outputs


@kernel(inline=True, inner=True, reorder=False)
def points_of(X: Floats, first: int, rows: int, layer: Gaussians) -> tuple[Singles, Singles]:
    """The rows under a layer's metric, and scratch for `add_neurons`."""
    Z = np.empty((rows, layer.tiles.shape[1]), np.float32)
    embed_rows(X, first, layer.embedding, Z)
    return Z, np.empty((rows, layer.weights.shape[1], LANES), np.float32)


@kernel(inner=True, reorder=False)
def add_outputs(
    X: Floats, first: int, gaussians: Any, forests: Any, wanted: Floats, outputs: Singles
) -> None:
    """For a block from `X[first]` on, the outputs of the slots where `wanted` is not zero."""
    rows = len(outputs)
    for layer in gaussians:
        if wanted[layer.slot]:
            Z, sums = points_of(X, first, rows, layer)
            add_neurons(Z, as_variable(0), rows, layer, sums, outputs)
    for trees in forests:
        if wanted[trees.slot]:
            places = find_leaves(X, first, rows, trees)
            for i in range(rows):
                add_leaves(places, i, trees, outputs, (i * SLOTS + trees.slot) * outputs.shape[2])


@kernel(inline=True, reorder=False)
def mix(outputs: Singles, i: int, gains: Floats, scores: Singles) -> None:
    """One row's scores: the sum of each slot's outputs times its gain."""
    for c in range(len(scores)):
        scores[c] = 0
    for slot in range(SLOTS):
        gain = np.float32(gains[slot])
        if gain != 0:
            for c in range(len(scores)):
                scores[c] += gain * outputs[i, slot, c]


@kernel(reorder=False)
def fill_scores(
    X: Floats, gaussians: Any, forests: Any, prior: Singles, gains: Floats, scores: Floats
) -> None:
    row = np.empty(len(prior), np.float32)
    for first in range(0, len(X), BLOCK):
        outputs = new_outputs(min(BLOCK, len(X) - first), prior)
        add_outputs(X, first, gaussians, forests, gains, outputs)
        for i in range(len(outputs)):
            mix(outputs, i, gains, row)
            for c in range(len(prior)):
                scores[first + i, c] = row[c]
