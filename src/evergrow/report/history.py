"""Plots of how learning went, row by row."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.model import Model
from evergrow.model.unwrap import trained_model
from evergrow.report import style
from evergrow.report.assessment import classifier

STRETCHES = 30
FEWEST_ROWS = 20  # in a stretch, so that its share is more than noise
# What a metacognitive learner does with a row: its wording and colour.
STRATEGIES = {
    "grown": ("grew a neuron", "#d55e00"),
    "updated": ("adjusted weights", "#e69f00"),
    "reserved": ("kept for later", "#56b4e9"),
    "deleted": ("already known", "#c5d1ce"),
}


def plot_accuracy(
    source: object, predicted: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Accuracy over the stream, each row being predicted before it was learned.

    Give a model, which remembers its own record, or the true labels and what `test_then_train`
    predicted. A model's record begins after the last table that `fit` or an update took in whole.
    """
    if predicted is None:
        history = history_of(classifier(source))
        rows, correct = history["rows"], history["correct"]
    else:
        truth, answers = np.asarray(source, object), np.asarray(predicted, object)
        if truth.ndim != 1 or truth.shape != answers.shape:
            raise InputError(f"{truth.shape} labels do not match {answers.shape} predictions")
        rows, correct = np.arange(len(truth) + 1), np.append(0, np.cumsum(truth == answers))
    edges = _edges(rows)
    rows, correct = rows[edges], correct[edges]
    ax = style.prepared(ax, "rows learned", "predicted correctly")
    recent, so_far = _shares(correct, rows), (correct[1:] - correct[0]) / (rows[1:] - rows[0])
    ax.stairs(recent, rows, baseline=None, color=style.ACCENT, lw=1.8, label="in each stretch")
    ax.plot(rows[1:], so_far, color=style.MUTED, ls="--", lw=1.2, label="so far")
    ax.set_ylim(max(min(recent.min(), 0.95) - 0.1, -0.01), 1.01)
    style.count_ticks(ax.xaxis)
    style.percent_ticks(ax.yaxis)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    return ax


def plot_neurons(model: object, *, ax: Axes | None = None) -> Axes:
    """The number of neurons as rows were learned, since the last table that was taken in whole."""
    history = history_of(trained_model(model))
    rows, neurons = history["rows"], history["neurons"]
    ax = style.prepared(ax, "rows learned", "neurons")
    ax.plot(rows, neurons, color=style.ACCENT, lw=1.8, marker="o" if len(rows) == 1 else "")
    ax.fill_between(rows, neurons, color=style.ACCENT, alpha=0.1, lw=0)
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", color=style.FAINT)
    style.count_ticks(ax.xaxis)
    style.count_ticks(ax.yaxis)
    return ax


def plot_strategies(model: object, *, ax: Axes | None = None) -> Axes:
    """The share of rows that took each learning strategy, along the stream.

    It begins after the last table that was taken in whole, whose rows took none.
    """
    history = history_of(trained_model(model))
    edges = _edges(history["rows"])
    rows = history["rows"][edges]
    ax = style.prepared(ax, "rows learned", "share of rows")
    # A row may leave the reserve for another strategy, which takes the reserve's count down.
    shares = np.array([_shares(history[name][edges], rows) for name in STRATEGIES]).clip(0)
    tops = np.cumsum(shares / shares.sum(axis=0).clip(1e-12), axis=0)
    bottoms = np.vstack([0 * tops[0], tops[:-1]])
    for top, bottom, (wording, colour) in zip(tops, bottoms, STRATEGIES.values(), strict=True):
        label = wording if (top > bottom).any() else None
        ax.stairs(top, rows, baseline=bottom, fill=True, color=colour, label=label)
    ax.set(xlim=(rows[0], rows[-1]), ylim=(0, 1))
    style.count_ticks(ax.xaxis)
    style.percent_ticks(ax.yaxis)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, borderaxespad=0)
    return ax


def history_of(model: Model) -> dict[str, Ints]:
    history: dict[str, Ints] = style.ask(model.learner, "history", "show its history")
    return history


def _edges(rows: Ints) -> Ints:
    """The entries that cut the rows into stretches of about one length."""
    if rows[-1] == rows[0]:
        raise InputError(
            "no row was predicted before it was learned since the model last took in a whole "
            "table; that happens in test_then_train and partial_fit"
        )
    n_stretches = min(STRETCHES, max(int(rows[-1] - rows[0]) // FEWEST_ROWS, 1))
    edges = np.unique(rows.searchsorted(np.linspace(rows[0], rows[-1], n_stretches + 1)))
    if len(edges) > 2 and rows[edges[-1]] - rows[edges[-2]] < FEWEST_ROWS:
        edges = np.delete(edges, -2)
    return edges


def _shares(counts: Ints, rows: Ints) -> Floats:
    return np.diff(counts) / np.diff(rows)
