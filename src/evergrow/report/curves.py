"""ROC and precision-recall curves: what each threshold of probability would catch, and cost."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model.scoring import Curve
from evergrow.report import style
from evergrow.report.assessment import Assessment, assess_data

MOST_CURVES = 8
DOTS = 400  # across a plot; a curve is drawn no finer


def plot_roc(
    source: object, X: object = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The share of a class's rows found against the share of other rows mistaken for it.

    Give a model with rows `X` and labels `y`. Of two classes the rarer is drawn, and of more the
    eight with the lowest average precision.
    """
    curves = _curves(source, X, y)
    ax = style.prepared(ax, "other rows wrongly picked", "rows of the class found", (4.8, 4.5))
    ax.plot([0, 1], [0, 1], color=style.MUTED, ls="--", lw=1.2)
    for _, colour, curve in curves:
        points = _thinned(np.r_[0, curve.false_positive_rate], np.r_[0, curve.recall])
        ax.plot(*points, color=colour, lw=1.8)
    return _finished(ax, [label for label, _, _ in curves])


def plot_precision_recall(
    source: object, X: object = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The share of picked rows that are of a class against the share of its rows found.

    The arguments and the classes drawn are those of `plot_roc`.
    """
    curves = _curves(source, X, y)
    ax = style.prepared(ax, "rows of the class found", "picked rows that were right", (4.8, 4.5))
    if len(curves) == 1:
        ax.axhline(curves[0][2].precision[-1], color=style.MUTED, ls="--", lw=1.2)
    for _, colour, curve in curves:
        points = _thinned(np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision])
        ax.plot(*points, color=colour, lw=1.8, drawstyle="steps-pre")
    return _finished(ax, [label for label, _, _ in curves])


def _curves(source: object, X: object, y: ArrayLike | None) -> list[tuple[str, str, Curve]]:
    """Each one's class, colour and points."""
    test = source if isinstance(source, Assessment) else assess_data(source, X, y)
    if not test.curves:
        raise InputError("a curve needs rows of two or more classes")
    hardest = sorted(test.curves, key=lambda label: test.curves[label].average_precision)
    colours = {label: style.class_colour(i) for i, label in enumerate(test.classes)}
    return [
        (label, colour, test.curves[label])
        for label, colour in colours.items()
        if label in hardest[:MOST_CURVES]
    ]


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Without the points that fall on the same dot as the next."""
    moves = np.diff(np.round(DOTS * np.c_[x, y]), axis=0).any(axis=1)
    kept = np.r_[True, moves[1:], True]
    return x[kept], y[kept]


def _finished(ax: Axes, labels: list[str]) -> Axes:
    ax.set(xlim=(-0.01, 1.03), ylim=(-0.01, 1.03))
    style.percent_ticks(ax.xaxis)
    style.percent_ticks(ax.yaxis)
    names = [style.literal(label, 16) for label in labels]
    ax.legend(
        ax.lines[-len(names) :],
        names,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=4 if max(map(len, names)) <= 7 else 3,
        frameon=False,
        borderaxespad=0,
        fontsize="small",
        handlelength=1.2,
    )
    return ax
