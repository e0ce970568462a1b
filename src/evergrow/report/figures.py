"""The page's plots, each an SVG picture in a data URL, where nothing can run."""

import base64
import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evergrow.errors import UnsupportedError
from evergrow.model import Model
from evergrow.report import facts, regions, style
from evergrow.report.assessment import Assessment, RegressionAssessment
from evergrow.report.columns import plot_column_errors
from evergrow.report.curves import plot_precision_recall, plot_roc
from evergrow.report.history import plot_accuracy, plot_neurons, plot_strategies
from evergrow.report.numbers import plot_predictions, plot_residuals
from evergrow.report.quality import plot_reliability

# Small, so that the lettering is still readable on a phone.
SIZE = (4.5, 3.3)
MAP_SIZE = (4.7, 3.9)
WIDEST_MAP = 5000  # columns; two of more say next to nothing
LOOK: dict[str, Any] = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "evergrow",  # the same model gives the same page
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": style.INK,
    "axes.labelcolor": style.MUTED,
    "axes.formatter.useoffset": False,
}


def figures(model: Model, test: Assessment | RegressionAssessment | None) -> dict[str, str]:
    """Those that the model and the data allow."""
    plots: dict[str, Callable[..., Axes]] = {}
    if isinstance(test, RegressionAssessment):
        plots["predictions"] = partial(plot_predictions, test)
        plots["residuals"] = partial(plot_residuals, test)
        test = None
    if test:
        plots["reliability"] = partial(plot_reliability, test.reliability)
    if test and test.curves:
        plots["roc"] = partial(plot_roc, test)
        plots["precision_recall"] = partial(plot_precision_recall, test)
    if facts.record(model):
        plots["accuracy"] = partial(plot_accuracy, model)
    if facts.streamed_rows(model):
        plots["neurons"] = partial(plot_neurons, model)
    if facts.streamed_rows(model) and facts.strategies(model):
        plots["strategies"] = partial(plot_strategies, model)
    if model.method == "ial":
        plots["errors"] = partial(plot_column_errors, model)
    pictures = {name: _picture(plot, SIZE) for name, plot in plots.items()}
    if not model.regression and len(model.schema.names) <= WIDEST_MAP:
        with suppress(UnsupportedError):  # no two number columns, or nothing to place
            anchors = regions.anchors_of(model, (test.sample, test.codes) if test else None)
            pair = regions.best_pair(model, *anchors)
            draw = partial(regions.draw_regions, model, *anchors, pair)
            pictures["regions"] = _picture(draw, MAP_SIZE)
    return pictures


def _picture(plot: Callable[..., Axes], size: tuple[float, float]) -> str:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        plot(ax=figure.add_subplot())
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
