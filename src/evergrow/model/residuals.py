"""How close a regression's answers were, tallied a batch at a time."""

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Floats

MEASURES = ("rmse", "mae", "r2")
# What a measure's key begins with: for the model, and for predicting the mean or the last value.
OWN, MEAN, LAST = "", "mean_", "last_"


class ErrorTally:
    """Predictions beside targets. The order and the sizes of the batches do not matter.

    >>> tally = ErrorTally()
    >>> tally.add([1, 3], [2, 3])
    >>> tally.summary()["mae"], tally.summary()["r2"], tally.summary()["mean_rmse"]
    (0.5, 0.5, 1.0)
    """

    def __init__(self) -> None:
        self.rows = 0
        self._weight = self._absolute = self._squared = self._mean = self._scatter = 0.0

    def add(
        self, truth: ArrayLike, predictions: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        y, given = np.asarray(truth, np.float64), np.asarray(predictions, np.float64)
        w = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
        if weight := float(w.sum()):
            part, mean = ErrorTally(), float(w @ y) / weight
            part.rows, part._weight, part._mean = int(np.count_nonzero(w)), weight, mean
            part._absolute, part._squared = (
                float(w @ np.abs(y - given)),
                float(w @ (y - given) ** 2),
            )
            part._scatter = float(w @ (y - mean) ** 2)
            self.merge(part)

    def merge(self, other: ErrorTally) -> None:
        if other._weight:
            gap, share = other._mean - self._mean, other._weight / (self._weight + other._weight)
            self._scatter += other._scatter + gap**2 * self._weight * share
            self._mean += gap * share
            self.rows += other.rows
            self._weight += other._weight
            self._absolute += other._absolute
            self._squared += other._squared

    def summary(self) -> dict[str, float | None]:
        """`mean_rmse` is that of predicting these rows' mean. An undefined measure is None."""
        if not self._weight:
            return {"rows": 0, **dict.fromkeys(("rmse", "mae", "r2", "mean_rmse"))}
        return {
            "rows": self.rows,
            "rmse": (self._squared / self._weight) ** 0.5,
            "mae": self._absolute / self._weight,
            "r2": 1 - self._squared / self._scatter if self._scatter else None,
            "mean_rmse": (self._scatter / self._weight) ** 0.5,
        }


class RunningMean:
    """The weighted mean of the targets so far.

    >>> RunningMean().add(np.array([1.0, 3.0, 8.0])).tolist()
    [1.0, 2.0, 4.0]
    """

    def __init__(self) -> None:
        self.value, self._weight = np.nan, 0.0

    def add(self, targets: Floats, weights: Floats | None = None) -> Floats:
        """The mean after each of these. Their weights must be above 0."""
        if not len(targets):
            return targets
        weights = np.ones(len(targets)) if weights is None else weights
        # Summing only the gaps keeps the digits of targets that lie far from 0.
        start, totals = self.value if self._weight else targets[0], self._weight + weights.cumsum()
        means: Floats = start + (weights * (targets - start)).cumsum() / totals
        self.value, self._weight = means.item(-1), totals.item(-1)
        return means


def in_figures(value: float | None) -> str:
    """A number in a target's unit, whatever that is.

    >>> [in_figures(value) for value in (1.23456e-7, 2.34567, 12345.6, None)]
    ['1.235e-07', '2.346', '12,346', '-']
    """
    if value is None or np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def in_decimals(value: float | None) -> str:
    """A measure that is mostly between 0 and 1. R² has no lower bound.

    >>> [in_decimals(value) for value in (0.5, -0.0001, -2.5e20, None)]
    ['0.500', '0.000', '-2.5e+20', '-']
    """
    return f"{value:z.3f}" if value is not None and abs(value) < 1e3 else in_figures(value)
