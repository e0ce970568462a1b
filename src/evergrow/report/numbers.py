"""Plots of how close a regression's answers are."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from evergrow.arrays import Floats
from evergrow.errors import UnsupportedError
from evergrow.model.unwrap import trained_model
from evergrow.report import style
from evergrow.report.assessment import RegressionAssessment, assess_numbers, batches_of

TAIL = 0.02  # of the values at each end, which may lie outside a plot
FAR = 1.5  # times the others' span: they do if they are farther than this from those
MARGIN = 0.04
CROWD = 500  # dots, which are drawn smaller and paler
TINY = 1e-13  # of a value; a smaller span is only rounding


def plot_predictions(
    source: object, X: object = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Predicted against actual, for up to 2,000 of the rows `X` with targets `y`.

    A row far from the others is a triangle on the edge.
    """
    test = _assessed(source, X, y)
    ax = style.prepared(ax, "actual", "predicted", (4.8, 4.5))
    limits = _limits(np.append(test.truth, test.predicted))
    ax.plot(limits, limits, color=style.MUTED, ls="--", lw=1.2)
    return _dots(ax, test.truth, test.predicted, limits, limits)


def plot_residuals(
    source: object, X: object = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Actual minus predicted, against predicted, for the rows that `plot_predictions` draws."""
    test = _assessed(source, X, y)
    ax = style.prepared(ax, "predicted", "actual minus predicted")
    ax.axhline(0, color=style.MUTED, ls="--", lw=1.2)
    residuals = test.truth - test.predicted
    limits = _limits(test.predicted), _limits(np.append(residuals, -residuals))
    return _dots(ax, test.predicted, residuals, *limits)


def _assessed(source: object, X: object, y: ArrayLike | None) -> RegressionAssessment:
    if isinstance(source, RegressionAssessment):
        return source
    model = trained_model(source)
    if not model.regression:
        raise UnsupportedError(
            "this plot is for numbers, and the model predicts classes; use plot_confusion"
        )
    return assess_numbers(model, batches_of(X, y))


def _limits(values: Floats) -> tuple[float, float]:
    """Without the few wild values that would squeeze all the others into one dot."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="nearest")
    if reach := FAR * (high - low):
        values = values[(low - reach <= values) & (values <= high + reach)]
    low, high = values.min(), values.max()
    margin = MARGIN * (high - low if high - low > TINY * abs(high) else abs(high) or 1)
    return low - margin, high + margin


def _dots(
    ax: Axes, x: Floats, y: Floats, across: tuple[float, float], up: tuple[float, float]
) -> Axes:
    far = (x != x.clip(*across)) | (y != y.clip(*up))
    size, alpha = (20, 0.8) if len(x) < CROWD else (8, 0.4)
    # As pixels, so that the page does not grow with the rows, nor hold their exact values.
    ax.scatter(x[~far], y[~far], size, style.ACCENT, alpha=alpha, lw=0, rasterized=True)
    x, y = x[far].clip(*across), y[far].clip(*up)
    ax.scatter(x, y, 24, style.WARNING, marker="^", lw=0, clip_on=False, rasterized=True)
    ax.set(xlim=across, ylim=up)
    for axis in (ax.xaxis, ax.yaxis):
        style.number_ticks(axis)
    return ax
