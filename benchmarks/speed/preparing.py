"""Compiling and loading kernels is kept out of the times, except where it is the subject."""

import os

from benchmarks import sets
from evergrow import GrowingRBFClassifier, GrowingRBFRegressor

CORES = sorted(os.sched_getaffinity(0))


def use_cores(count):
    """DuckDB does not follow the thread variables, so take the other cores away."""
    os.sched_setaffinity(0, CORES[:count])


def warm_up(rows):
    X, y = sets.clouds(rows)
    X = sets.as_frame(X).assign(colour=(y % 3).astype(str)).astype({"colour": "category"})
    for kind in GrowingRBFClassifier, GrowingRBFRegressor:
        kind().test_then_train(X, y)
        kind().fit(X, y).partial_fit(X, y).explain(X[:200])
