"""Gaussian neurons, 2 ** (-sharpness * |z - centre|^2), in tiles of sixty-four.

A tile stays in the first-level cache while rows pass over it.
"""

from typing import Any, NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.embedding import Embedding
from evergrow.kernels.jit import kernel
from evergrow.kernels.simd import (
    LANES,
    add_wide,
    halve,
    load,
    multiply,
    multiply_add,
    spread,
    store,
    subtract,
    wide_total,
)

TILE = 4 * LANES

# Four vectors: one number for each neuron of a tile.
Quad = tuple[Any, Any, Any, Any]


class Gaussians(NamedTuple):
    """Unused places have zero weights."""

    slot: int
    gain: Floats  # one number, which steps may fade
    embedding: Embedding
    tiles: Singles  # (tiles, dimensions, 64)
    weights: Singles  # (tiles, classes, 64)
    sharpness: Singles  # (places,)
    bias: Singles
    centres: Floats  # (room, columns), raw values
    classes: Ints  # (places,)
    grown: Ints  # one number; once it passes the room, each neuron replaces the oldest


@kernel(inline=True, reorder=False)
def tile_distances(Z: Singles, row: int, tiles: Singles, tile: int) -> Quad:
    a = b = c = d = spread(np.float32(0))
    at = tile * tiles.shape[1] * TILE
    for j in range(np.uintp(tiles.shape[1])):
        z = spread(Z[np.uintp(row), j])
        gap = subtract(load(tiles, at), z)
        a = multiply_add(gap, gap, a)
        gap = subtract(load(tiles, at + LANES), z)
        b = multiply_add(gap, gap, b)
        gap = subtract(load(tiles, at + 2 * LANES), z)
        c = multiply_add(gap, gap, c)
        gap = subtract(load(tiles, at + 3 * LANES), z)
        d = multiply_add(gap, gap, d)
        at += TILE
    return a, b, c, d


@kernel(inline=True, reorder=False)
def respond(squares: Quad, sharpness: Singles, tile: int) -> Quad:
    at = tile * TILE
    return (
        halve(multiply(squares[0], load(sharpness, at))),
        halve(multiply(squares[1], load(sharpness, at + LANES))),
        halve(multiply(squares[2], load(sharpness, at + 2 * LANES))),
        halve(multiply(squares[3], load(sharpness, at + 3 * LANES))),
    )


@kernel(inline=True, reorder=False)
def store_quad(out: Singles, at: int, quad: Quad) -> None:
    store(out, at, quad[0])
    store(out, at + LANES, quad[1])
    store(out, at + 2 * LANES, quad[2])
    store(out, at + 3 * LANES, quad[3])


@kernel(inline=True, reorder=False)
def add_weighted(h: Quad, weights: Singles, tile: int, sums: Singles, row: int) -> None:
    """Add a tile's weighted responses to `sums[row]`, of shape (classes, 16).

    Large weights of both signs cancel, so the running sums are float64: see `add_wide`.
    """
    at, to = tile * weights.shape[1] * TILE, row * sums.shape[1] * LANES
    for _ in range(weights.shape[1]):
        value = multiply(h[0], load(weights, at))
        value = multiply_add(h[1], load(weights, at + LANES), value)
        value = multiply_add(h[2], load(weights, at + 2 * LANES), value)
        add_wide(sums, to, multiply_add(h[3], load(weights, at + 3 * LANES), value))
        at += TILE
        to += LANES


@kernel(reorder=False)
def fill_responses(Z: Singles, tiles: Singles, sharpness: Singles, out: Singles) -> None:
    """Every neuron's response to every row; with no sharpness given, the squared distance."""
    for first in range(0, len(Z), 8):
        for tile in range(len(tiles)):
            for row in range(first, min(first + 8, len(Z))):
                quad = tile_distances(Z, row, tiles, tile)
                if len(sharpness):
                    quad = respond(quad, sharpness, tile)
                store_quad(out, row * out.shape[1] + tile * TILE, quad)


@kernel(inner=True, reorder=False)
def add_neurons(
    Z: Singles, first: int, last: int, layer: Gaussians, sums: Singles, out: Singles
) -> None:
    """Add a layer's outputs for `Z[first:last]` to `out[first:last, slot]`.

    `sums` is scratch of shape (rows, classes, 16).
    """
    tiles, weights, sharpness = layer.tiles, layer.weights, layer.sharpness
    classes = weights.shape[1]
    for i in range(first * classes, last * classes):
        store(sums, i * LANES, spread(np.float32(0)))
    for tile in range(min(len(tiles), (layer.grown[0] + TILE - 1) // TILE)):
        for row in range(first, last):
            h = respond(tile_distances(Z, row, tiles, tile), sharpness, tile)
            add_weighted(h, weights, tile, sums, row)
    for row in range(first, last):
        for c in range(classes):
            output = wide_total(load(sums, (row * classes + c) * LANES)) + layer.bias[c]
            out[row, layer.slot, c] += layer.gain[0] * output
