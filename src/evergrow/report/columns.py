"""Plots of what each column contributes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.attribute.learner import IALLearner
from evergrow.model.unwrap import trained_model
from evergrow.report import style

MOST_NAMED = 20


def plot_relevance(
    source: object,
    names: Sequence[object] | None = None,
    *,
    top: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """The `top` columns that count most, from a model or from one score for each column."""
    if isinstance(source, np.ndarray | list | tuple):
        scores = np.asarray(source, float)
        names = [f"x{j}" for j in range(scores.size)] if names is None else list(names)
    else:
        model = trained_model(source)
        if not model.has_importances:
            raise model.learner.unsupported("say which columns matter")
        scores = model.importances()
        names = model.schema.names if names is None else list(names)
    if scores.shape != (len(names),) or top < 1:
        raise InputError(
            f"cannot show the top {top} of {scores.size} scores and {len(names)} names"
        )
    order = np.argsort(-scores, kind="stable")[:top]
    rest = f" (the top {top:,} of {len(names):,} columns)" if len(names) > top else ""
    ax = style.prepared(ax, f"importance{rest}", size=(6, 1.2 + 0.25 * len(order)))
    ax.barh(range(len(order)), scores[order], 0.7, color=style.ACCENT)
    ax.set_yticks(range(len(order)), [style.literal(names[j]) for j in order])
    ax.set_ylim(len(order) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color=style.FAINT)
    return ax


def plot_column_errors(model: object, *, ax: Axes | None = None) -> Axes:
    """An `IALClassifier`'s validation error as each column was added; a filled dot helped."""
    model = trained_model(model)
    learner = model.learner
    if not isinstance(learner, IALLearner):
        raise UnsupportedError(
            f"the method '{model.method}' does not add columns one by one; the method 'ial' does"
        )
    steps, errors = np.arange(1, len(learner.order) + 1), learner.errors
    named = len(steps) <= MOST_NAMED
    ax = style.prepared(ax, "" if named else "columns added", "error on held-out rows")
    ax.plot(steps, errors, color=style.ACCENT, lw=1.5)
    faces = np.where(learner.useful, style.ACCENT, "white")
    shown = learner.useful | named
    ax.scatter(steps[shown], errors[shown], 24, faces[shown], ec=style.ACCENT, zorder=3)
    if named:
        names = [
            style.literal(model.schema.names[j], 18) for j in model.schema.owners[learner.order]
        ]
        ax.set_xticks(steps, names, rotation=50, ha="right", rotation_mode="anchor", size="small")
    else:
        style.count_ticks(ax.xaxis)
    ax.set_ylim(0, max(1.1 * np.nanmax(errors, initial=0), 0.01))
    style.percent_ticks(ax.yaxis)
    return ax
