"""Steps on single rows. Each layer corrects the same base scores by itself.

`outputs` gets what a layer gave each row of a block just before stepping on it.
"""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.leaves import Trees, add_leaves, find_leaves
from evergrow.kernels.scoring import PRIOR, SLOTS, points_of
from evergrow.kernels.softmax import to_chances
from evergrow.kernels.tiles import TILE, Gaussians, add_neurons, store_quad, tile_distances

FAINT = 1e-6  # a faded gain is then multiplied into the weights, and starts again from 1
NEAREST = 1e-4  # a squared distance, which bounds how narrow a neuron may be
CURVATURE = 0.25  # the log loss's at most, which a number's error is scaled by to step alike
LARGEST_GAP = 16.0  # usual errors

# What the steps did with a row, as flags.
STEPPED, GREW_SLOW, GREW_FAST, REPLACED_SLOW = 1, 2, 4, 8


class Pace(NamedTuple):
    """How a layer steps."""

    rate: float
    fading: float  # what is left of a step one row later
    lean: float  # the share of the base scores that the layer builds on
    surprise: float  # the least residual that is worth a step
    # Trees: how quickly a leaf's steps shrink with the curvature that it has seen.
    # Gaussians: how often a response halves on the way to the nearest neuron of another class.
    focus: float
    sharpness: float = 0.0  # the least, for Gaussians


class Truth(NamedTuple):
    """Of a block's rows. Only a regression has `targets`, and `noise`: the usual error."""

    y: Ints
    targets: Singles
    noise: float


@kernel(inline=True, inner=True, reorder=False)
def fill_residuals(
    outputs: Singles,
    i: int,
    slot: int,
    base: Singles,
    truth: Truth,
    weight: float,
    pace: Pace,
    out: Singles,
) -> float:
    """Returns the size of the row's residuals, between 0 and 1."""
    for c in range(len(out)):
        prior = outputs[i, PRIOR, c]
        out[c] = prior + np.float32(pace.lean) * (base[i, c] - prior) + outputs[i, slot, c]
    if len(truth.targets):
        gap, most = truth.targets[i] - out[0], LARGEST_GAP * truth.noise
        # Unlike a probability's, this residual has no bound, so a heavy row could overshoot.
        out[0] = min(max(gap, -most), most) * min(CURVATURE, 1 / (pace.rate * weight))
        return float(1 - np.exp(-abs(gap) / (2 * truth.noise))) if weight else 0.0
    label = truth.y[i]
    to_chances(out)
    for c in range(len(out)):
        out[c] = -out[c]
    out[label] += 1
    return float(out[label])


@kernel(reorder=False)
def fade(gain: Floats, weights: Singles, fading: float) -> None:
    gain[0] *= fading
    if gain[0] < FAINT:
        flat = weights.reshape(weights.size)
        for k in range(len(flat)):
            faded = flat[k] * gain[0]
            flat[k] = faded if abs(faded) > FAINT else 0.0
        gain[0] = 1


@kernel(inner=True, reorder=False)
def step_leaves(
    X: Floats,
    first: int,
    truth: Truth,
    weights: Singles,
    base: Singles,
    stepper: tuple[Trees, Pace, Singles],
    outputs: Singles,
    actions: Ints,
) -> None:
    """Add each row's residuals to its leaf in every tree. `seen` is each leaf's curvature."""
    trees, pace, seen = stepper
    leaves, classes = trees.leaves.reshape(trees.leaves.size), base.shape[1]
    places, residuals = find_leaves(X, first, len(outputs), trees), np.empty(classes, np.float32)
    for i in range(len(outputs)):
        add_leaves(places, i, trees, outputs, (i * SLOTS + trees.slot) * outputs.shape[2])
        size = fill_residuals(outputs, i, trees.slot, base, truth, weights[i], pace, residuals)
        if pace.fading < 1:
            fade(trees.gain, trees.leaves, pace.fading)
        if size * weights[i] < pace.surprise:
            continue
        actions[i] |= STEPPED
        rate = np.float32(pace.rate * weights[i] / (len(places) * trees.gain[0]))
        for t in range(len(places)):
            leaf, step = np.uintp(places[t, i]), rate
            if pace.focus:
                seen[leaf] += weights[i] * size * (1 - size)
                step /= np.sqrt(np.float32(1 + pace.focus * seen[leaf]))
            for c in range(np.uintp(classes)):
                leaves[leaf * np.uintp(classes) + c] += step * residuals[c]


@kernel(inner=True)
def nearest_rival(Z: Singles, i: int, label: int, layer: Gaussians) -> float:
    """The squared distance to the nearest neuron of another class."""
    squares, used = np.empty(TILE, np.float32), min(layer.grown[0], len(layer.centres))
    # Positive floats sort like their bits, and a minimum of integers vectorises.
    nearest = far = np.int32(0x7F000000)
    bits, classes = squares.view(np.int32), layer.classes
    for start in range(0, used, TILE):
        store_quad(squares, 0, tile_distances(Z, i, layer.tiles, start // TILE))
        for lane in range(min(TILE, used - start)):
            other = classes[np.uintp(start + lane)] != label
            nearest = np.int32(min(nearest, bits[lane] if other else far))
    bits[0] = nearest
    return float(squares[0])


@kernel(inner=True, reorder=False)
def grow_neurons(
    X: Floats,
    first: int,
    truth: Truth,
    weights: Singles,
    base: Singles,
    stepper: tuple[Gaussians, Pace],
    outputs: Singles,
    actions: Ints,
) -> None:
    """Put a neuron on each surprising row, with its residuals as weights.

    As in PBL-McRBFN, it reaches about as far as the nearest neuron of another class. In a
    regression, that is any neuron.
    """
    layer, pace = stepper
    Z, sums = points_of(X, first, len(outputs), layer)
    residuals, room = np.empty(base.shape[1], np.float32), len(layer.centres)
    for i in range(len(outputs)):
        label = truth.y[i]
        add_neurons(Z, i, i + 1, layer, sums, outputs)
        size = fill_residuals(outputs, i, layer.slot, base, truth, weights[i], pace, residuals)
        if pace.fading < 1:
            fade(layer.gain, layer.weights, pace.fading)
        if size * weights[i] < pace.surprise:
            continue
        place, sharpness = layer.grown[0] % room, pace.sharpness
        if pace.focus:
            rival = nearest_rival(Z, i, -1 if len(truth.targets) else label, layer)
            sharpness = max(pace.focus / (rival + NEAREST), sharpness)
        tile, lane, rate = place // TILE, place % TILE, pace.rate * weights[i] / layer.gain[0]
        for j in range(layer.centres.shape[1]):
            layer.centres[place, j] = X[first + i, j]
        for j in range(Z.shape[1]):
            layer.tiles[tile, j, lane] = Z[i, j]
        for c in range(base.shape[1]):
            layer.weights[tile, c, lane] = rate * residuals[c]
        layer.classes[place], layer.sharpness[place] = label, sharpness
        if pace.fading == 1:
            actions[i] |= GREW_SLOW if layer.grown[0] < room else REPLACED_SLOW
        else:
            actions[i] |= STEPPED | GREW_FAST * (layer.grown[0] < room)
        layer.grown[0] += 1
