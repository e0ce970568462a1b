"""Plots of a model, and a page that explains it. They need the `report` extra.

Each plot draws on `ax`, or on a new pyplot figure, and returns the axes. A `model` is a fitted
estimator, a `Model` or the path of a model file.
"""

from evergrow.errors import MissingExtraError

try:
    from evergrow.report.columns import plot_column_errors, plot_relevance
    from evergrow.report.curves import plot_precision_recall, plot_roc
    from evergrow.report.history import plot_accuracy, plot_neurons, plot_strategies
    from evergrow.report.numbers import plot_predictions, plot_residuals
    from evergrow.report.page import write_report
    from evergrow.report.quality import plot_confusion, plot_reliability
    from evergrow.report.ranks import plot_critical_difference
    from evergrow.report.regions import plot_regions
except ModuleNotFoundError as error:
    raise MissingExtraError("report") from error

__all__ = [
    "plot_accuracy",
    "plot_column_errors",
    "plot_confusion",
    "plot_critical_difference",
    "plot_neurons",
    "plot_precision_recall",
    "plot_predictions",
    "plot_regions",
    "plot_relevance",
    "plot_reliability",
    "plot_residuals",
    "plot_roc",
    "plot_strategies",
    "write_report",
]
