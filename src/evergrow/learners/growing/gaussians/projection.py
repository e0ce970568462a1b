"""Weights by projection: the least loss for fixed neurons, plus a ridge.

With responses H, row curvatures S and the neurons' responses to each other K, the Cholesky factor
of H'SH + ridge K turns a gradient into nearly a Newton step. It serves every class, for several
steps. The last neuron is the bias, which responds with 1 to every row.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.simd import LANES
from evergrow.kernels.tiles import TILE, fill_responses
from evergrow.learners.growing.objective import Objective
from evergrow.learners.growing.table import CERTAIN, draw
from evergrow.learners.threads import PIECE, share_out, side_by_side

GRAM_ROWS = 2.5  # for each neuron: the factor only has to point the way
FEWEST_ROWS = 2048  # in a piece that has sums of its own


def aligned(*shape: int) -> Singles:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + LANES, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def to_tiles(rows: Singles, places: int = 0) -> Singles:
    """One row a neuron, laid out as the kernels read it, with room for `places` neurons."""
    count, width = rows.shape
    full, rest = divmod(count, TILE)
    tiles = aligned(-(-max(count, places) // TILE), width, TILE)
    tiles[full:] = 0
    tiles[:full] = rows[: full * TILE].reshape(full, TILE, width).transpose(0, 2, 1)
    if rest:
        tiles[full, :, :rest] = rows[full * TILE :].T
    return tiles


def from_tiles(tiles: Singles, count: int) -> Singles:
    return tiles.transpose(0, 2, 1).reshape(len(tiles) * TILE, tiles.shape[1])[:count]


def squared_distances(Z: Singles, centres: Singles) -> Singles:
    return _filled(Z, to_tiles(centres), np.zeros(0, np.float32))[:, : len(centres)]


def _filled(Z: Singles, tiles: Singles, sharpness: Singles) -> Singles:
    H = aligned(len(Z), len(tiles) * TILE)
    cost = H.shape[1] * (Z.shape[1] + 16)
    share_out(len(Z), cost, lambda rows: fill_responses(Z[rows], tiles, sharpness, H[rows]))
    return H


class Basis:
    """Some neurons of one width, and the bias."""

    def __init__(self, centres: Singles, sharpness: float) -> None:
        self.size = len(centres) + 1
        self._centres, self._tiles = centres, to_tiles(centres, self.size)
        self._sharpness = np.full(len(self._tiles) * TILE, sharpness, np.float32)

    def responses(self, Z: Singles) -> Singles:
        H = _filled(Z, self._tiles, self._sharpness)[:, : self.size]
        H[:, -1] = 1
        return H

    def penalty(self, ridge: float) -> Singles:
        """The ridge times K, bordered for the bias."""
        penalty = np.zeros((self.size, self.size), np.float32)
        np.multiply(self.responses(self._centres)[:, :-1], ridge, out=penalty[:-1, :-1])
        # The diagonal keeps the weights of near twins from cancelling beyond float32's reach.
        penalty.flat[:: self.size + 1] += 1e-4 * ridge + 1e-5
        penalty[-1, -1] = ridge
        return penalty


def gram_of(H: Singles, weights: Singles | Floats) -> Singles:
    """The lower triangle of H'SH, in Fortran order."""
    scaled = H * np.sqrt(weights, dtype=np.float32)[:, None]
    if scaled.size * H.shape[1] < 8 * PIECE:
        gram: Singles = blas.ssyrk(1.0, scaled.T, lower=True)
        return gram
    first, second = np.array_split(scaled, 2)
    with side_by_side() as both:  # NumPy's product lets other threads run, and SciPy's does not
        gram, rest = both(lambda: first.T @ first, lambda: second.T @ second)
    return np.asarray(gram + rest).T


def factorise(gram: Singles | Floats, penalty: Singles) -> Singles:
    """The Cholesky factor of their sum.

    Its diagonal is raised to cover rounding. That slows the steps along the directions that
    matter least, and does not move the solution that they approach.
    """
    jitter = 1e-5 * np.trace(gram) / len(gram) + 1e-6
    while True:
        matrix = np.add(gram, penalty.T, dtype=np.float32, order="F")
        matrix.T.flat[:: len(matrix) + 1] += jitter
        factor: Singles
        factor, failed = lapack.spotrf(matrix, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return factor
        jitter *= 8


def solve(factor: Singles, moments: Singles | Floats) -> Singles:
    """Both `moments` and the result have shape (outputs, neurons)."""
    solution: Singles = lapack.spotrs(factor, moments.T, lower=True)[0].T
    return solution


class Projection:
    """The weights of a basis for some rows, improved a few steps at a time."""

    def __init__(
        self, H: Singles, penalty: Singles, objective: Objective, y: NDArray[Any], start: Singles
    ) -> None:
        self._H, self._penalty, self._objective, self._y = H, penalty, objective, y
        self.weights = np.zeros((len(start), len(penalty)), np.float32)  # (outputs, neurons + 1)
        self.scores = start.copy()

    def resume(self, weights: Singles) -> None:
        """Start from the weights of an earlier projection onto the first of these neurons."""
        self.weights[:, : weights.shape[1] - 1], self.weights[:, -1] = (
            weights[:, :-1],
            weights[:, -1],
        )
        self.scores += self._outputs_of(self.weights)

    def factor(self, row_weights: Singles, own: Ints, rng: np.random.Generator) -> Singles:
        """At the present curvatures, from the neurons' `own` rows and a sample of the others."""
        shares = self._curvatures(row_weights)
        priorities = shares.copy()
        priorities[own] = CERTAIN
        rows, chances = draw(priorities, int(GRAM_ROWS * len(own)) + 4 * TILE, rng)
        return factorise(gram_of(self._H[rows], shares[rows] / chances), self._penalty)

    def freedom(self, row_weights: Singles, factor: Singles, rng: np.random.Generator) -> float:
        """The degrees of freedom that the ridge leaves: the sum of the rows' leverages."""
        shares = self._curvatures(row_weights)
        rows, chances = draw(shares, TILE, rng)
        H = self._H[rows]
        return float(np.sum(solve(factor, H) * H, axis=1) @ (shares[rows] / chances))

    def improve(self, factor: Singles, row_weights: Singles, steps: int) -> None:
        """Each step is the best mix of the factor's direction and the step before."""
        moves, changes = self.weights[None][:0], self.scores[None][:0]
        for _ in range(steps):
            residuals = self._objective.derivatives(self.scores, self._y, row_weights)[0]
            resistance = self.weights @ self._penalty
            move = solve(factor, self._moments(residuals) - resistance)
            moves = np.concatenate([move[None], moves])
            changes = np.concatenate([self._outputs_of(move)[None], changes])
            flat = moves.reshape(len(moves), -1)
            stiffness = (moves @ self._penalty).reshape(flat.shape) @ flat.T
            penalty = (flat @ resistance.ravel()).astype(float), stiffness.astype(float)
            mix = self._objective.minimise_along(
                self.scores, changes, self._y, row_weights, *penalty
            )
            shares = mix[0].astype(np.float32)[None]
            moves = (shares @ flat).reshape(1, *move.shape)
            changes = (shares @ changes.reshape(len(flat), -1)).reshape(1, *self.scores.shape)
            self.weights += moves[0]
            self.scores += changes[0]

    def _curvatures(self, row_weights: Singles) -> Floats:
        """One for each row, which stands for all its outputs."""
        curvatures = self._objective.derivatives(self.scores, self._y, row_weights)[1]
        shares: Floats = curvatures.sum(axis=0, dtype=np.float64) / max(len(curvatures) - 1, 1)
        return shares

    def _moments(self, residuals: Singles) -> Singles:
        parts: dict[int, Singles] = {}

        def work(rows: slice) -> None:
            parts[rows.start] = residuals[:, rows] @ self._H[rows]

        share_out(len(self._H), min(self.weights.size, PIECE // FEWEST_ROWS), work)
        return reduce(np.add, (parts[start] for start in sorted(parts)))

    def _outputs_of(self, weights: Singles) -> Singles:
        outputs = np.empty((len(self._H), len(weights)), np.float32)

        def work(rows: slice) -> None:
            np.matmul(self._H[rows], weights.T, out=outputs[rows])

        share_out(len(outputs), weights.size, work)
        return np.ascontiguousarray(outputs.T)
