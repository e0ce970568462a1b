"""A baseline that comparisons use: scikit-learn's SVC with a Gaussian kernel, searched."""

from itertools import product
from typing import Any

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, LimitError
from evergrow.evaluation.splits import Split, make_splits

PENALTIES = (1, 10, 100, 1000)  # C; a tie goes to the earlier
GAMMAS = (1, 0.3, 0.1, 0.03, 3)  # divided by the number of inputs
GRID_ROWS = 1000  # the whole grid is cross-validated on this many rows at most
FINALISTS, FINAL_ROWS = 5, 8000  # the best of a larger table then meet on this many
MAX_ROWS = 100_000  # the time of a fit grows with the square of the rows, or faster


def fit_svm(inputs: Floats, y: Ints, seed: int = 0) -> Any:
    """An SVC fitted to standardised rows, with C and gamma chosen on those rows alone."""
    from sklearn import config_context
    from sklearn.svm import SVC

    if len(y) > MAX_ROWS:
        raise LimitError(f"the SVM takes at most {MAX_ROWS:,} training rows, not {len(y):,}")
    if len(np.unique(y)) < 2:
        raise InputError("the SVM needs two classes among the training rows")

    def ranked(grid: list[Any], rows: Ints, splits: list[Split]) -> list[Any]:
        parts = [(rows[split.train], rows[split.test]) for split in splits]
        parts = [(train, test) for train, test in parts if np.ptp(y[train])]

        def mistakes(settings: dict[str, float]) -> int:
            return sum(
                int((SVC(**settings).fit(inputs[a], y[a]).predict(inputs[b]) != y[b]).sum())
                for a, b in parts
            )

        return sorted(grid, key=mistakes)

    grid = [{"C": c, "gamma": g / inputs.shape[1]} for c, g in product(PENALTIES, GAMMAS)]
    order = np.random.default_rng(seed).permutation(len(y))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        rows, folds = order[:GRID_ROWS], min(5, len(y)) if len(y) <= GRID_ROWS else 3
        grid = ranked(grid, rows, make_splits(y[rows], folds=folds, seed=seed))
        if len(y) > GRID_ROWS:
            # More rows bear a narrower kernel, so the winner's narrower neighbour runs as well.
            grid = [*grid[:FINALISTS], grid[0] | {"gamma": 3 * grid[0]["gamma"]}]
            rows = order[:FINAL_ROWS]
            grid = ranked(grid, rows, make_splits(y[rows], holdout=0.25, seed=seed))
    return SVC(**grid[0]).fit(inputs, y)
