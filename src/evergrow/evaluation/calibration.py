"""Whether a classifier is right as often as it says."""

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Floats
from evergrow.model.scoring import share

BINS = 10


class Reliability:
    """Rows counted in equal bins of confidence, which is the predicted class's probability.

    `edges` has one more entry than `rows`, `confidence` and `accuracy`. An empty bin has NaN.
    `rows` counts rows, and the measures go by their weights if they have any.
    """

    def __init__(self, bins: int = BINS) -> None:
        self.edges = np.linspace(0, 1, bins + 1)
        self.rows = np.zeros(bins, np.int64)
        self._weights = np.zeros(bins)
        self._confidence = np.zeros(bins)
        self._correct = np.zeros(bins)

    def add(self, confidence: ArrayLike, correct: ArrayLike, weights: Floats | None = None) -> None:
        confidence, bins = np.asarray(confidence, np.float64), len(self.rows)
        where = np.searchsorted(self.edges[1:-1], confidence)
        self.rows += np.bincount(where, minlength=bins)
        weights = np.ones(len(confidence)) if weights is None else weights
        self._weights += np.bincount(where, weights, bins)
        self._confidence += np.bincount(where, weights * confidence, bins)
        self._correct += np.bincount(where, weights * np.asarray(correct, np.float64), bins)

    @property
    def confidence(self) -> Floats:
        return share(self._confidence, self._weights)

    @property
    def accuracy(self) -> Floats:
        return share(self._correct, self._weights)

    @property
    def error(self) -> float:
        """The expected calibration error: each bin's gap, weighted by its rows."""
        return float(share(np.abs(self._confidence - self._correct).sum(), self._weights.sum()))


def reliability(confidence: ArrayLike, correct: ArrayLike, bins: int = BINS) -> Reliability:
    """Bin each row's confidence with whether its prediction was correct."""
    counts = Reliability(bins)
    counts.add(confidence, correct)
    return counts


def expected_calibration_error(
    confidence: ArrayLike, correct: ArrayLike, bins: int = BINS
) -> float:
    """The mean gap between confidence and accuracy.

    >>> expected_calibration_error([0.75] * 4, [True, True, False, False])
    0.25
    """
    return reliability(confidence, correct, bins).error
