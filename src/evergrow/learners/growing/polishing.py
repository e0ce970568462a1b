"""Better weights for fitted layers, from the gradient over more rows than the fit could take.

Scores are linear in the neurons' weights and the leaves' values. A few held rows stand in for the
table's curvature, so one gradient over all its rows is enough for nearly a Newton step.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from evergrow.arrays import Floats, Singles
from evergrow.kernels.leaf_sums import add_by_leaf
from evergrow.kernels.numbers import Scale, standardised
from evergrow.kernels.scoring import LONG, SLOTS
from evergrow.kernels.simd import FOUR
from evergrow.learners.growing.gaussians.network import Network
from evergrow.learners.growing.gaussians.projection import Basis, factorise, gram_of, solve
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.objective import LogLoss, Objective, SquaredError
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.trees.forest import Forest

STEPS = 8  # on the held rows, for each gradient: trees overlap, so one step gets little of the way
# What holds a move back where the held rows say little. Each is in units of one such row.
NEURON_DAMPING = 0.05
LEAF_DAMPING = 3.0  # times a leaf's own curvature and one more
BLOCK = 512  # rows, whose responses stay in the processor's cache

Linear = Callable[[Singles], Singles]  # on arrays of shape (outputs, a layer's weights)


@dataclass(frozen=True)
class _Weights:
    """A network's, with the bias last."""

    layer: Network

    def summed(self, X: Floats, values: Singles) -> Singles:
        """For each weight, the rows' values times its responses to them."""
        total: Singles = np.sum([values[:, at] @ H for at, H in self._responses(X)], axis=0)
        return total

    def added(self, move: Singles, own: float) -> Network:
        layer = self.layer
        neurons = replace(layer.neurons, weights=own * layer.neurons.weights + move[:-1])
        return Network.of(layer.metric, neurons, own * layer.bias + move[-1], layer.gain.item())

    def damping(self, X: Floats, curvatures: Singles, caution: float) -> tuple[Linear, Linear]:
        """The resistance to a move, and a first guess at the move for a gradient."""
        penalty = self._basis().penalty(caution * NEURON_DAMPING)
        gram = np.zeros_like(penalty, order="F")
        for at, H in self._responses(X):
            gram += gram_of(H, curvatures[at])
        factor = factorise(gram, penalty)
        return lambda move: move @ penalty, lambda pull: solve(factor, pull)

    def _basis(self) -> Basis:
        return Basis(self.layer.points, self.layer.sharpness.item(0))

    def _responses(self, X: Floats) -> Iterator[tuple[slice, Singles]]:
        basis, Z = self._basis(), self.layer.metric.embed(X)
        for at in (slice(start, start + BLOCK) for start in range(0, len(X), BLOCK)):
            yield at, basis.responses(Z[at])


@dataclass(frozen=True)
class _Leaves:
    """The same for a forest, whose leaves respond with 0 or 1."""

    layer: Forest

    def summed(self, X: Floats, values: Singles) -> Singles:
        padded = np.ascontiguousarray(np.pad(values, ((0, -len(values) % FOUR), (0, 0))).T)
        sums = np.zeros((self.layer.leaves[..., 0].size, padded.shape[1]), np.float32)
        add_by_leaf(X, self.layer.arrays(LONG), padded, sums)
        return sums.T[: len(values)]

    def added(self, move: Singles, own: float) -> Forest:
        leaves = self.layer.leaves
        return replace(self.layer, leaves=own * leaves + move.reshape(leaves.shape))

    def damping(self, X: Floats, curvatures: Singles, caution: float) -> tuple[Linear, Linear]:
        diagonal = np.float32(caution * LEAF_DAMPING) * (self.summed(X, curvatures[None]) + 1)
        return lambda move: move * diagonal, lambda pull: pull / diagonal


@dataclass(frozen=True)
class Surface:
    """The layers of one fit, as a function of their weights."""

    prior: Singles
    layers: Sequence[Layer]
    scale: Scale | None = None  # a regression's

    @property
    def objective(self) -> Objective:
        return LogLoss(len(self.prior)) if self.scale is None else SquaredError()

    def scores(self, X: Floats) -> Singles:
        scores = Predictor(self.prior).with_slots({LONG: self.layers}).scores(X, np.ones(SLOTS))
        return np.ascontiguousarray(self.objective.to_outputs(scores.astype(np.float32)).T)

    def loss(self, rows: Rows) -> float:
        return float(self.objective.loss(self.scores(rows.X), *self._aims(rows)))

    def pulls(self, rows: Rows) -> list[Singles]:
        """For each layer that has a gain, minus the gradient of the rows' loss."""
        residuals = self.objective.derivatives(self.scores(rows.X), *self._aims(rows))[0]
        return [part.summed(rows.X, residuals) for part in self._parts]

    def stepped(self, pulls: Sequence[Floats], held: Rows, caution: float) -> Surface:
        """Minimise the held rows' loss, tilted to have the table's `pulls` in place of its own.

        So the held rows' labels shape the step but do not steer it, and they can still judge it.
        `caution` multiplies the damping.
        """
        objective, parts, X, unit = self.objective, self._parts, held.X, held.weights.mean()
        (y, weights), scores = self._aims(held, unit), self.scores(X)
        residuals, curvatures = objective.derivatives(scores, y, weights)
        curvatures = curvatures.sum(axis=0) / max(len(curvatures) - 1, 1)
        resists, guesses = zip(*(p.damping(X, curvatures, caution) for p in parts), strict=True)
        tilts = [
            (pull / unit).astype(np.float32) - part.summed(X, residuals)
            for part, pull in zip(parts, pulls, strict=True)
        ]
        totals = [0 * tilt for tilt in tilts]
        # Each step is the best mix of each layer's guess and its step before.
        moves = [np.zeros((2, *tilt.shape), np.float32) for tilt in tilts]
        changes = np.zeros((len(parts), 2, *scores.shape), np.float32)
        for _ in range(STEPS):
            residuals, slopes, bends = objective.derivatives(scores, y, weights)[0], [], []
            for i, (part, pair) in enumerate(zip(parts, moves, strict=True)):
                tilt = tilts[i] - resists[i](totals[i])
                pair[0] = guesses[i](tilt + part.summed(X, residuals))
                alone = Surface(0 * self.prior, [self._added(part, pair[0], own=0)], self.scale)
                changes[i, 0] = alone.scores(X)
                slopes.append(-np.tensordot(pair, tilt))
                bends.append(np.tensordot(pair, resists[i](pair), ((1, 2), (1, 2))))
            penalty = np.concatenate(slopes, dtype=float), block_diag(*bends).astype(float)
            mix = objective.minimise_along(scores, np.concatenate(changes), y, weights, *penalty)[0]
            for i, shares in enumerate(mix.astype(np.float32).reshape(-1, 2)):
                for pair in (moves[i], changes[i]):
                    pair[1] = np.tensordot(shares, pair, 1)
                totals[i] += moves[i][1]
                scores += changes[i, 1]
        moved = map(self._added, parts, totals, strict=True)
        return replace(self, layers=[next(moved) if x.gain[0] else x for x in self.layers])

    def _aims(self, rows: Rows, unit: float = 1) -> tuple[NDArray[Any], Singles]:
        """The labels as the objective takes them, and the weights. A wild target has none."""
        weights = (rows.weights / unit).astype(np.float32)
        if self.scale is None:
            return rows.y, weights
        values = standardised(rows.targets.ravel(), self.scale)
        return np.nan_to_num(values), weights * ~np.isnan(values)

    @property
    def _parts(self) -> list[_Weights | _Leaves]:
        layers = cast(list[Network | Forest], [x for x in self.layers if x.gain[0]])
        return [_Weights(x) if isinstance(x, Network) else _Leaves(x) for x in layers]

    def _added(self, part: _Weights | _Leaves, move: Singles, own: float = 1) -> Layer:
        """A layer with so much of its `own` outputs, and those of the move."""
        return part.added(self.objective.to_classes(move.T) / part.layer.gain.item(), own)
