"""A learner made anew from some of another's rows, as though the rest had never come."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Bools, Ints
from evergrow.learners.growing.learner import GrowingLearner


@dataclass(frozen=True)
class Rebuilt:
    """It lacks the `columns` and `classes` that only the other rows had."""

    learner: GrowingLearner
    columns: Bools
    classes: Bools
    old_arrivals: Ints  # of the rows that it was given
    arrivals: Ints

    def rows_before(self, old_count: int) -> int:
        """Where a place in the old order of rows now lies."""
        at = self.old_arrivals.searchsorted(old_count)
        return self.arrivals.item(at) if at < len(self.arrivals) else self.learner.n_rows


def without(old: GrowingLearner, gone: Ints) -> Rebuilt:
    """`gone` has the arrivals to leave out, of which some may have left the reserve already.

    The rows before the first change or late column are fitted as a table, and the others follow
    as an update. So a change that the learner had followed is followed again.
    """
    held = old.held()
    rows = held.take(np.flatnonzero(~np.isin(held.arrivals, gone)))
    classes = np.bincount(rows.y, minlength=old.n_classes) > 0
    columns = np.asarray(~np.isnan(rows.X).all(axis=0) | np.isnan(held.X).all(axis=0))
    learner = GrowingLearner(settings=old.settings)
    if not len(rows):
        return Rebuilt(learner, columns & False, classes, rows.arrivals, rows.arrivals)
    learner.set_columns(old.categorical[columns])
    learner.weigh_classes(old.given_weights[classes[: len(old.given_weights)]])
    learner.set_overhead(old.overhead)
    X = rows.X if columns.all() else np.ascontiguousarray(rows.X[:, columns])
    rows = replace(rows, X=X, y=classes.cumsum()[rows.y] - 1)

    split = max(int(rows.arrivals.searchsorted(_first_event(old, gone))), 1)
    table, later = rows.take(slice(split)), rows.take(slice(split, None))
    unheld = (old.class_counts - np.bincount(held.y, minlength=old.n_classes))[classes]
    counts = np.bincount(table.y, minlength=len(unheld))
    counts += _shared_out(old.n_rows - len(gone) - len(rows), unheld)
    learner.fit_sample(table, counts, int(table.arrivals.searchsorted(old.changes.tabled)))
    arrivals = np.append(learner.held().arrivals, learner.n_rows + np.arange(len(later)))
    learner.learn(later.X, later.labels, later.weights)
    learner.settle(keep_copies=True)
    return Rebuilt(learner, columns, classes, rows.arrivals, arrivals)


def _first_event(learner: GrowingLearner, gone: Ints) -> int:
    """Where the earliest change began that other rows than these showed, or a late column."""
    changes, now = learner.changes, learner.n_rows
    began = changes.noticed[~np.isin(changes.noticed[:, 1] - 1, gone), 0]
    return int(np.append(began, changes.first_values[~changes.usable(0, now)]).min(initial=now))


def _shared_out(rows: int, shares: Ints) -> Ints:
    """Whole numbers in proportion, which are the shares themselves if those add up to `rows`."""
    shares = shares if shares.any() else shares + 1
    ends = np.rint(shares.cumsum() / shares.sum() * rows).astype(np.int64)
    counts: Ints = np.diff(ends, prepend=0)
    return counts
