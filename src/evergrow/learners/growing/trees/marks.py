"""Trees of one question, for rare classes that one column marks.

A few rows weigh too little to steer a fit, and deep trees scatter them over leaves of their own.
"""

import numpy as np

from evergrow.arrays import Bools, Ints, Singles
from evergrow.kernels.leaves import Features
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.features import values_of
from evergrow.learners.growing.trees.forest import Forest

FEWEST_ROWS = 5  # of a class, which no column sets apart by chance
RARE = 0.01  # a class's share of the rows
STRAYS = 0.1  # rows of other classes that may have the mark, for each of its own
GLANCE = 256  # rows, which rule out most columns
OUTSCORED, LEAD = 0.99, 4.0  # the share of rows that the mark would win for its class, and by what


def marks(table: Table, scores: Singles) -> Forest | None:
    """`scores`, of shape (rows, classes), are what the other layers gave some rows held back."""
    counts, found = np.bincount(table.objective.classes(table.y)), []
    for label in np.flatnonzero((counts >= FEWEST_ROWS) & (counts < RARE * len(table))).tolist():
        if mark := _mark_of(table, table.y == label):
            leaves = np.zeros((2, scores.shape[1]), np.float32)
            deficit = np.quantile(scores.max(axis=1) - scores[:, label], OUTSCORED)
            leaves[mark[-1], label] = deficit + LEAD
            found.append((*mark[:-1], leaves))
    if not found:
        return None
    columns, codes, thresholds, values = map(np.array, zip(*found, strict=True))
    features = _features(columns, codes)
    typical = np.median(values_of(table.X[:: len(table) // GLANCE + 1].copy(), features), axis=1)
    return Forest(features, typical, np.arange(len(found))[:, None], thresholds[:, None], values)


def _mark_of(table: Table, own: Bools) -> tuple[int, int, float, int] | None:
    """A column, a category or -1, a threshold, and the side of it on which the class lies."""
    cells, step = table.X[own], len(table) // GLANCE + 1
    low, high, most = cells.min(axis=0), cells.max(axis=0), STRAYS * len(cells)
    glance = table.X[::step][~own[::step]]
    alike = np.where(table.categorical, glance == low, glance >= low), glance <= high
    possible = table.usable & (low <= high), table.usable & ~table.categorical & (low <= high)
    for side, like, allowed in zip((1, 0), alike, possible, strict=True):
        allowed &= (like.sum(axis=0) <= most) & (~table.categorical | (low == high))
        for j in np.flatnonzero(allowed).tolist():
            others, sign = table.X[~own, j], 2 * side - 1
            if table.categorical[j]:
                if np.sum(others == low[j]) <= most:
                    return j, int(low[j]), 0.5, 1
                continue
            edge = low[j] if side else high[j]
            # A missing cell lies below every threshold.
            apart = sign * np.fmax(others, -np.inf) < sign * edge
            if np.sum(~apart) <= most and np.isfinite(
                nearest := np.fmax.reduce(sign * others[apart])
            ):
                return j, -1, edge / 2 + sign * nearest / 2, side
    return None


def _features(columns: Ints, codes: Ints) -> Features:
    """Each column's number, or whether it is the category with that code."""
    sizes = np.where(codes < 0, 0, codes + 2)
    indicators = np.zeros(sizes.sum(), np.float32)
    indicators[sizes.cumsum()[codes >= 0] - 1] = 1
    return Features(
        columns, sizes.cumsum() - sizes, sizes, np.where(codes < 0, -np.inf, 0), indicators
    )
