"""What fitting minimises: the log loss of classes, or the squared error of a number.

Scores have shape (outputs, rows). Two classes share one output, which halves the work.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import lapack

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.softmax import add_bends, fill_chances, fill_derivatives

UNSEEN = 0.5  # rows that the prior grants every class
LEAST_CHANCE = 1e-6  # so that one confident mistake cannot outweigh everything else
NEWTON_STEPS = 8
# The squared error's curvature, with which a ridge holds it back about as it does the log loss.
CURVATURE = 0.4
STRATA = 8  # bands of a target, where a method needs classes
WORST_MARGIN = 8  # in a score, past which a mistake costs a search no more
SETTLED = 0.05  # a Newton step that promises less than this share of the gain so far is the last


def softmax(scores: Floats) -> Floats:
    """For scores of shape (rows, classes)."""
    if len(scores) == 1:
        chances: Floats = np.exp(scores - scores.item(scores.argmax()))
        chances /= np.add.reduce(chances, None)
        return chances
    # NumPy is slow along short rows. So few classes are added up in the same order either way.
    scores = np.asfortranarray(scores) if scores.shape[1] < 8 else scores
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(chances)


def _newton_step(gradient: Floats, hessian: Floats, least: Floats) -> Floats:
    """A part that would pass its bound stops there, and the others are solved for again."""
    hessian.flat[:: len(hessian) + 1] = (
        1.0001 * np.abs(hessian.diagonal()) + 1e-9
    )  # if they are alike
    step = -lapack.dgesv(hessian, gradient)[2]
    if (stuck := step < least).any():
        step, free = np.where(stuck, least, 0), ~stuck
        step[free] = -np.linalg.solve(hessian[free][:, free], (gradient + hessian @ step)[free])
    bounded: Floats = np.maximum(step, least)
    return bounded


@dataclass(frozen=True)
class LogLoss:
    n_classes: int
    variance: ClassVar[float] = 1.0  # what a loss is divided by to be a log loss
    # For neurons. A search on few of the rows would settle for a width that cannot use the rest,
    # and its ridge suits the squared error of a few hundred.
    least_sharpness: ClassVar[float] = 1.5
    ridge_share: ClassVar[float] = 0.4

    @property
    def n_strata(self) -> int:
        return self.n_classes

    def classes(self, y: Ints) -> Ints:
        return y

    strata = classes

    def columns(self, y: Ints) -> Singles:
        """Shape (rows, classes): what a regression on the labels aims for."""
        return np.equal.outer(y, np.arange(self.n_classes)).astype(np.float32)

    def column_losses(self, outputs: Singles, y: Ints) -> Singles:
        """Each row's, from such a regression. Fitting its gain would add to a search's luck."""
        scores = outputs * np.float32(3 + 1.2 * np.log(max(self.n_classes, 2) / 2))
        scores -= scores[np.arange(len(y)), y][:, None]
        losses: Singles = np.log(np.exp(np.minimum(scores, WORST_MARGIN)).sum(axis=1))
        return losses

    def leads(self, outputs: Singles, y: Ints) -> Singles:
        """The mix of such columns that decides each row: its class's lead over the best other."""
        own = self.columns(y)
        return own - self.columns(np.where(own, -np.inf, outputs).argmax(axis=1))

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
        return self.to_outputs(prior)[:, None].repeat(rows, axis=1)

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
        chances = np.empty(scores.shape, np.float32)
        fill_chances(np.ascontiguousarray(scores), chances)
        if self.outputs == 1:
            chances = np.concatenate([1 - chances, chances])
        own: Singles = chances[y, np.arange(len(y))]
        return own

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
        arrays = np.ascontiguousarray(scores), np.ascontiguousarray(directions)
        best = steps = np.zeros(len(directions))
        first = lowest = np.inf
        confidences = np.empty(len(y), np.float32)
        for _ in range(NEWTON_STEPS):
            gradient, hessian = slopes + stiffness @ steps, stiffness.copy()
            loss = float((slopes + gradient) @ steps / 2)
            add_bends(*arrays, steps.astype(np.float32), y, weights, confidences, gradient, hessian)
            loss -= float(np.log(confidences + np.float32(1e-30)) @ weights)
            if not loss < lowest:
                steps = (best + steps) / 2
                continue
            best, lowest, first = steps, loss, loss if first == np.inf else first
            steps = steps + _newton_step(gradient, hessian, least - steps)
            if gradient @ (best - steps) <= SETTLED * (first - lowest):
                return steps, float(lowest - gradient @ (best - steps) / 2)
        return best, float(lowest)


@dataclass(frozen=True)
class SquaredError:
    """The same for targets in the learner's units, which have this `variance` about the start."""

    variance: float = 1.0
    n_classes: ClassVar[int] = 1
    outputs: ClassVar[int] = 1
    n_strata: ClassVar[int] = STRATA
    least_sharpness: ClassVar[float] = 0.2  # a smooth trend wants wide neurons at any size
    ridge_share: ClassVar[float] = 0.1

    def classes(self, y: Singles) -> Ints:
        return np.zeros(len(y), np.int64)

    def strata(self, y: Singles) -> Ints:
        return np.sort(y)[np.arange(1, STRATA) * len(y) // STRATA].searchsorted(y)

    def columns(self, y: Singles) -> Singles:
        return y[:, None].copy()

    def column_losses(self, outputs: Singles, y: Singles) -> Singles:
        losses: Singles = np.minimum(np.square(outputs[:, 0] - y), WORST_MARGIN * self.variance)
        return losses

    def leads(self, outputs: Singles, y: Singles) -> Singles:
        return np.ones_like(outputs)

    def prior(self, y: Singles, weights: Singles) -> Singles:
        return np.array([np.average(y, weights=weights)], np.float32)

    def start(self, prior: Singles, rows: int) -> Singles:
        return prior[:, None].repeat(rows, axis=1)

    def to_outputs(self, values: Singles) -> Singles:
        return values

    to_classes = to_outputs

    def targets(self, y: Singles) -> Singles:
        return y[None]

    def derivatives(self, scores: Singles, y: Singles, weights: Singles) -> tuple[Singles, Singles]:
        curvatures = np.float32(CURVATURE) * weights[None]
        return curvatures * (y - scores), curvatures

    def confidences(self, scores: Singles, y: Singles) -> Singles:
        """None is sure: every row adds as much to the curvature as another."""
        return np.zeros(len(y), np.float32)

    def loss(self, scores: Singles, y: Singles, weights: Singles) -> float:
        return CURVATURE / 2 * float(np.square(y - scores[0]) @ weights)

    def minimise_along(
        self,
        scores: Singles,
        directions: Singles,
        y: Singles,
        weights: Singles,
        slopes: Floats,
        stiffness: Floats,
        least: float = -np.inf,
    ) -> tuple[Floats, float]:
        flat = directions[:, 0].astype(np.float64)
        residuals, curvatures = self.derivatives(scores, y, weights)
        gradient, hessian = slopes - flat @ residuals[0], (flat * curvatures) @ flat.T + stiffness
        steps = _newton_step(gradient, hessian, np.full(len(flat), least))
        return steps, float(
            self.loss(scores, y, weights) + steps @ (gradient + hessian @ steps / 2)
        )


Objective = Any  # either of the two, whose labels differ in type
