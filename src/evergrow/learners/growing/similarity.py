"""The reserve's rows that lie nearest to a row, in the columns that move the answers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.errors import UnsupportedError
from evergrow.learners.base import Labels
from evergrow.learners.growing.explaining import effect_sizes
from evergrow.learners.growing.gaussians.metric import EXTRA_FEATURES, Metric, plain_metric
from evergrow.learners.growing.gaussians.projection import squared_distances
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Reserve

SAMPLE = 1024  # rows of the reserve that make the metric
SQUASH = 1.0  # so that one far cell does not outweigh all the others
QUERIES, CANDIDATES = 256, 8192  # rows compared at a time, to bound the matrix of distances


class Similar(NamedTuple):
    """Nearest first."""

    X: Floats  # (rows, count, columns)
    y: Labels  # (rows, count)
    distances: Floats


def similar_rows(
    predictor: Predictor,
    gains: Floats,
    reserve: Reserve | None,
    categorical: Bools,
    X: Floats,
    count: int,
) -> Similar:
    """`count` for each row, or all if there are fewer."""
    if reserve is None:
        raise UnsupportedError(
            "this model was saved for prediction only and has no rows to show; use the full model"
        )
    rows = reserve.rows
    metric, count = _metric(predictor, gains, categorical, rows.X), min(count, len(rows))
    Z = metric.embed(X)
    squares, places = np.full((len(X), count), np.inf, "f4"), np.zeros((len(X), count), np.int64)
    for first in range(0, len(rows), CANDIDATES):
        points = metric.embed(rows.X[first : first + CANDIDATES])
        for start in range(0, len(X), QUERIES):
            some = slice(start, start + QUERIES)
            _keep_nearest(squares[some], places[some], squared_distances(Z[some], points), first)
    return Similar(rows.X[places], rows.labels[places], np.sqrt(squares, dtype=np.float64))


def _keep_nearest(squares: Singles, places: Ints, new: Singles, first: int) -> None:
    """Merge the distances to the rows from `first` on into the nearest so far, in place."""
    count = min(squares.shape[1], new.shape[1])
    best = np.argpartition(new, count - 1, axis=1)[:, :count]
    both = np.hstack([squares, np.take_along_axis(new, best, axis=1)])
    order = np.argsort(both, axis=1, kind="stable")[:, : squares.shape[1]]
    squares[:] = np.take_along_axis(both, order, axis=1)
    places[:] = np.take_along_axis(np.hstack([places, first + best]), order, axis=1)


def _metric(predictor: Predictor, gains: Floats, categorical: Bools, X: Floats) -> Metric:
    """Columns weigh by their effects. The Gaussians' metric would ignore what the trees know."""
    sample, n_columns = X[:: len(X) // SAMPLE + 1], X.shape[1]
    metric = plain_metric(sample, categorical, np.ones(n_columns, bool), n_columns + EXTRA_FEATURES)
    sizes = effect_sizes(predictor, gains, sample)[metric.sources]
    if not sizes.any():
        return metric
    return replace(metric, squash=SQUASH, weights=np.sqrt(sizes / sizes.sum()).astype(np.float32))
