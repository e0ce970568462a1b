"""What fitting minimises: the log loss of classes.

Scores have shape (outputs, rows). Two classes share one output, which halves the work.
"""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.softmax import fill_chances, fill_derivatives

UNSEEN = 0.5  # rows that the prior grants every class
LEAST_CHANCE = 1e-6  # so that one confident mistake cannot outweigh everything else
NEWTON_STEPS = 8
SETTLED = 0.05  # a Newton step that promises less than this share of the gain so far is the last


def softmax(scores: Floats) -> Floats:
    """For scores of shape (rows, classes)."""
    chances: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _newton_step(gradient: Floats, hessian: Floats, least: Floats) -> Floats:
    """A part that would pass its bound stops there, and the others are solved for again."""
    hessian = hessian + np.diag(1e-4 * np.abs(hessian.diagonal()) + 1e-9)  # directions may be alike
    step = -np.linalg.solve(hessian, gradient)
    if (stuck := step < least).any():
        step, free = np.where(stuck, least, 0), ~stuck
        step[free] = -np.linalg.solve(hessian[free][:, free], (gradient + hessian @ step)[free])
    bounded: Floats = np.maximum(step, least)
    return bounded


@dataclass(frozen=True)
class LogLoss:
    n_classes: int

    @property
    def outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def prior(self, y: Ints, weights: Singles) -> Singles:
        """The score of each class before any column is seen."""
        masses = np.bincount(y, weights, self.n_classes) + UNSEEN
        prior: Singles = np.log(masses / masses.sum()).astype(np.float32)
        return prior

    def start(self, prior: Singles, rows: int) -> Singles:
        """The prior as the scores of so many rows."""
        return np.tile(self.to_outputs(prior)[:, None], rows)

    def to_outputs(self, values: Singles) -> Singles:
        """From a last axis of classes to one of outputs."""
        return values if self.n_classes > 2 else values[..., -1:] - values[..., :1]

    def to_classes(self, values: Singles) -> Singles:
        """From a last axis of outputs to one of classes."""
        if self.n_classes > 2:
            return values
        return np.concatenate([-values, values], axis=-1)[..., : self.n_classes] * np.float32(0.5)

    def targets(self, y: Ints) -> Singles:
        """What each output's probability should be."""
        labels = np.arange(self.outputs) + (self.outputs == 1)
        targets: Singles = (y == labels[:, None]).astype(np.float32)
        return targets

    def derivatives(self, scores: Singles, y: Ints, weights: Singles) -> tuple[Singles, Singles]:
        """Weighted residuals, which are minus the gradient, and curvatures."""
        residuals, curvatures = np.empty_like(scores), np.empty_like(scores)
        fill_derivatives(scores, y, weights, residuals, curvatures)
        return residuals, curvatures

    def confidences(self, scores: Singles, y: Ints) -> Singles:
        """The probability of each row's own class."""
        return self._own(self._chances(scores), y)

    def loss(self, scores: Singles, y: Ints, weights: Singles) -> float:
        return float(-np.log(self.confidences(scores, y) + np.float32(LEAST_CHANCE)) @ weights)

    def minimise_along(
        self,
        scores: Singles,
        directions: Singles,
        y: Ints,
        weights: Singles,
        slopes: Floats,
        stiffness: Floats,
        least: float = -np.inf,
    ) -> tuple[Floats, float]:
        """How far to go along each of a few directions, by Newton's method, and the loss there.

        A quadratic penalty is added, with these `slopes` and this `stiffness` at the start.
        """
        flat = directions.reshape(len(directions), -1)
        own = flat @ (self.targets(y) * weights).ravel()
        best = steps = np.zeros(len(directions))
        first = lowest = np.inf
        for _ in range(NEWTON_STEPS):
            chances = self._chances(
                scores + (steps.astype(np.float32) @ flat).reshape(scores.shape)
            )
            loss = float(-np.log(self._own(chances, y) + np.float32(1e-30)) @ weights)
            loss += float(slopes @ steps + steps @ stiffness @ steps / 2)
            if not loss < lowest:
                steps = (best + steps) / 2
                continue
            best, lowest, first = steps, loss, loss if first == np.inf else first
            parts = directions * chances
            means = parts.sum(axis=1)
            gradient = means @ weights - own + slopes + stiffness @ steps
            hessian = (parts * weights).reshape(flat.shape) @ flat.T - (means * weights) @ means.T
            steps = steps + _newton_step(gradient, hessian + stiffness, least - steps)
            if gradient @ (best - steps) <= SETTLED * (first - lowest):
                return steps, float(lowest - gradient @ (best - steps) / 2)
        return best, float(lowest)

    def _chances(self, scores: Singles) -> Singles:
        chances = np.empty(scores.shape, np.float32)
        fill_chances(np.ascontiguousarray(scores), chances)
        return chances

    def _own(self, chances: Singles, y: Ints) -> Singles:
        if self.outputs == 1:
            chances = np.concatenate([1 - chances, chances])
        own: Singles = chances[y, np.arange(len(y))]
        return own
