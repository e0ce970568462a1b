"""How close a regression's answers were, tallied a batch at a time."""

import numpy as np
from numpy.typing import ArrayLike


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

    def merge(self, other: "ErrorTally") -> None:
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
