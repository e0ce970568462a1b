"""Cells that are missing only because their rows came without the column.

Where those rows are most of a class, as when it came in a file of its own, layers would take the
gap for a mark of the class. So for a fit, such cells take the values of similar rows.
"""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.learners.growing.gaussians.metric import EXTRA_FEATURES, plain_metric
from evergrow.learners.growing.gaussians.projection import squared_distances
from evergrow.learners.growing.reserve import Rows

UNLIKELY = 1e-3  # the runs of gaps as long that rows in any order would have
LACKING = 0.5  # of the share of values in the best filled class
DONORS, CHUNK = 1024, 4096  # rows
NEAREST = 8  # donors, of which each row takes one; a class with so many uses only its own
OTHER_CLASS = 1e9  # a squared distance


@dataclass(frozen=True)
class Columns:
    """What a window's layers must know of them."""

    categorical: Bools
    usable: Bools
    tabled: Ints  # for each, the first rows, which came as a table that had it


def filled(rows: Rows, columns: Columns, rng: np.random.Generator) -> Floats:
    """The rows' cells. In a table, a gap is what it seems, whatever the order of the rows."""
    if rows.arrivals[-1] < columns.tabled.min():
        return rows.X
    gaps = np.isnan(rows.X)
    groups: dict[bytes, list[int]] = {}
    for j in np.flatnonzero(columns.usable & gaps.any(axis=0)).tolist():
        absent = _of_lacking_classes(gaps[:, j], rows.y) & (rows.arrivals >= columns.tabled[j])
        if absent.any() and (absent := absent & _in_runs(gaps[:, j])).any():
            groups.setdefault(absent.tobytes(), []).append(j)
    X = rows.X.copy() if groups else rows.X
    for key, listed in groups.items():
        group = np.array(listed)
        takers = np.flatnonzero(np.frombuffer(key, np.bool_))
        donors = rng.permutation(np.flatnonzero(~gaps[:, group].all(axis=1)))[:DONORS]
        shared = columns.usable & ~gaps[takers].all(axis=0)
        chosen = _near(rows.take(takers), rows.take(donors), columns.categorical, shared, rng)
        X[np.ix_(takers, group)] = rows.X[np.ix_(donors[chosen], group)]
    return X


def _of_lacking_classes(gaps: Bools, y: Ints) -> Bools:
    shares = np.bincount(y, ~gaps) / np.maximum(np.bincount(y), 1)
    lacking: Bools = gaps & (shares < LACKING * shares.max())[y]
    return lacking


def _in_runs(gaps: Bools) -> Bools:
    """The gaps in runs too long for chance."""
    runs = np.cumsum(~gaps)
    lengths = np.bincount(runs, gaps)[runs]
    long: Bools = gaps & (runs[-1] * np.mean(gaps) ** lengths < UNLIKELY)
    return long


def _near(
    takers: Rows, donors: Rows, categorical: Bools, shared: Bools, rng: np.random.Generator
) -> Ints:
    """For each taker, one of the donors nearest to it in the `shared` columns."""
    sample = np.vstack([donors.X, takers.X[:: len(takers) // DONORS + 1]])
    metric = plain_metric(sample, categorical, shared, len(shared) + EXTRA_FEATURES)
    points, count, chosen = metric.embed(donors.X), min(NEAREST, len(donors)), []
    has_own = np.bincount(donors.y, minlength=takers.y.max() + 1) >= NEAREST
    for start in range(0, len(takers), CHUNK):
        X, y = takers.X[start : start + CHUNK], takers.y[start : start + CHUNK, None]
        distances = squared_distances(metric.embed(X), points)
        distances += np.float32(OTHER_CLASS) * (has_own[y] & (y != donors.y))
        nearest = np.argpartition(distances, count - 1, axis=1)
        chosen.append(nearest[np.arange(len(X)), rng.integers(count, size=len(X))])
    return np.concatenate(chosen)
