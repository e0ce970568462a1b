"""What the default learner can say about a row: its class, its doubts, and its reasons."""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.kernels.numbers import GRID, TOLERANCE, Scale
from evergrow.kernels.scoring import FITTED, LONG, SLOTS
from evergrow.learners.base import Labels
from evergrow.learners.copies import row_hashes
from evergrow.learners.growing.calibration import Calibration
from evergrow.learners.growing.explaining import Explanation, explain
from evergrow.learners.growing.gaussians.metric import plain_metric
from evergrow.learners.growing.gaussians.novelty import relative_distances
from evergrow.learners.growing.history import History
from evergrow.learners.growing.importance import importances
from evergrow.learners.growing.objective import softmax
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.growing.similarity import Similar, similar_rows

CLAIM = 2.0  # half the fitted output from which a class fully claims a row
UNCLAIMED = 0.3  # what the lack of half that claim adds to the logarithm of a squared distance
LANDMARKS = 1024  # rows of the reserve that stand in for neurons, where there are none
YOUTH = 200  # rows, after which doubt counts for more than exploring
EXPLORING, OUTLYING = 0.4, 0.25  # what novelty adds to doubt in youth, and always


@dataclass(frozen=True)
class Answers:
    """A predictor under one set of gains, with how its answers have fared."""

    predictor: Predictor
    gains: Floats
    calibration: Calibration
    history: History
    reserve: Reserve | None
    categorical: Bools

    def scores(self, X: Floats) -> Floats:
        return self.predictor.in_own_units(self.predictor.scores(X, self.gains))

    def probabilities(self, X: Floats) -> Floats:
        if self.predictor.scale is not None:
            raise UnsupportedError("a regression predicts numbers, which have no probabilities")
        return softmax(self.predictor.scores(X, self.gains))

    def intervals(self, X: Floats, coverage: float) -> Floats:
        """Shape (rows, 2). With too few answers to promise the coverage, they have no ends."""
        if (scale := self.predictor.scale) is None:
            raise UnsupportedError(
                "intervals are for a regression; a classifier has prediction sets"
            )
        least, reach = self.calibration.threshold(coverage), np.full(len(X), np.inf)
        if least > 0 or not scale.unit:
            reach = -np.log(least or 1) * TOLERANCE * self.usual_errors(X) + scale.unit / 2 / GRID
        return self.scores(X) + np.outer(reach, (-1, 1))

    def usual_errors(self, X: Floats) -> Floats:
        """The mean size to expect of each row's error."""
        unit = (self.predictor.scale or Scale()).unit
        return unit * self.calibration.level * self.predictor.usual_errors(X)

    def misses(self, X: Floats, y: Labels) -> tuple[Floats, Floats]:
        return self.predictor.misses(X, y, self.gains, self.calibration.level)

    def prediction_sets(self, X: Floats, coverage: float) -> Bools:
        chances = self.probabilities(X)
        least = self.calibration.thresholds(coverage)
        sets: Bools = chances >= np.minimum(least, chances.max(axis=1, keepdims=True))
        return sets

    def novelty(self, X: Floats) -> Floats:
        """The distance to the nearest neurons, allowing for how widely spaced those are.

        It is mostly below 1 for rows like those learned, and larger where no class claims the row.
        """
        if networks := self.predictor.networks:
            metric, long = networks[0].metric, self.predictor.slots[LONG]
            alike = [layer for layer in networks if layer.metric is metric or layer in long]
            centres = self.predictor.neurons(X.shape[1], alike.__contains__)[0]
        elif self.reserve is not None:
            centres = self.reserve.rows.X[:: len(self.reserve) // LANDMARKS + 1]
            metric = plain_metric(centres, self.categorical, np.ones(X.shape[1], np.bool_))
        else:
            raise UnsupportedError(
                "trees alone, saved for prediction only, cannot tell what is novel"
            )
        if not metric.dimensions:
            return np.ones(len(X))
        gains = np.zeros(SLOTS)
        gains[LONG:FITTED] = self.gains[LONG:FITTED] / (self.gains[LONG:FITTED].max() or 1)
        claim = np.clip(self.predictor.scores(X, gains).max(axis=1) / CLAIM, 0, 2)
        claim = claim if self.predictor.scale is None else np.ones(len(X))
        distances = relative_distances(metric.embed(X), metric.embed(centres))
        novel: Floats = np.sqrt(distances * np.exp(UNCLAIMED * (2 - claim)))
        return novel

    def worth_labelling(self, X: Floats) -> Floats:
        """Doubt between the two likeliest classes, or a wide spread; and novelty in youth.

        A fixed jitter, drawn from each row's values, keeps the top few from being near copies.
        """
        jitter = (row_hashes(X).view(np.uint64) >> 40) / 2**24
        youth = YOUTH / (YOUTH + self.history.rows)
        doubt, novel = np.ones(len(X)), self.novelty(X)
        if len(self.predictor.prior) > 1:
            chances = np.sort(self.probabilities(X), axis=1)
            doubt = 1 - chances[:, -1] + chances[:, -2]
        elif self.predictor.spread is not None:
            doubt = 1 / (1 + np.exp(self.predictor.spread.prior) / self.predictor.usual_errors(X))
        doubt += EXPLORING * youth * novel / (1 + novel)
        # A far row beats a sure one, but not a doubtful one: it may be an outlier.
        worth: Floats = doubt * (1 - youth * jitter) + OUTLYING * np.clip(novel - 1, 0, 1)
        return worth

    def explain(self, X: Floats, classes: Ints | None = None) -> Explanation:
        return explain(self.predictor, self.gains, X, classes)

    def similar_rows(self, X: Floats, count: int) -> Similar:
        return similar_rows(self.predictor, self.gains, self.reserve, self.categorical, X, count)

    def importances(self, owners: Ints) -> Floats:
        return importances(self.predictor, self.gains, self.reserve, owners)
