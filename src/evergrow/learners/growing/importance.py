"""What each column does to the answers: how far they move when it takes other rows' values."""

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.learners.growing.explaining import effect_sizes
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Reserve, Rows

DRAWS = 2000  # rows, with replacement, so that each row of a small table meets several others
MOST_CELLS = 2**20  # in the rows drawn from a wide table, or in their scores
SHUFFLED = 64  # columns; each costs a prediction of every row drawn


def importances(
    predictor: Predictor, gains: Floats, reserve: Reserve | None, owners: Ints
) -> Floats:
    """For each group of columns in `owners`, the log loss that the model expects from shuffling it.

    That needs no labels, and on the training rows those would credit a column for its overfitting.
    """
    found = np.zeros(owners.max() + 1)
    if not predictor.layers:
        return found
    rows = _neurons_as_rows(predictor, len(owners)) if reserve is None else reserve.rows
    width = max(len(owners), len(predictor.prior))
    rng, draws = np.random.default_rng(0), min(DRAWS, MOST_CELLS // width + 1)
    # Rare classes are drawn more often and count less, or a few rows would stand for each.
    rarity = np.bincount(rows.y, rows.weights)[rows.y] ** -0.5
    drawn, donors = (
        rng.choice(len(rows), draws, p=odds / odds.sum())
        for odds in (rows.weights * rarity, rows.weights)
    )
    X, others, weights = rows.X[drawn], rows.X[donors], 1 / rarity[drawn]
    scores, sizes = predictor.scores(X, gains), np.ones(len(found))
    if len(found) > SHUFFLED:
        sizes[:] = np.bincount(owners, effect_sizes(predictor, gains, others))
    shuffled, rest = np.split(np.argsort(-sizes, kind="stable"), [SHUFFLED])
    for group in shuffled:
        moved = predictor.scores(np.where(owners == group, others, X), gains)
        found[group] = np.average(_divergences(scores, moved), weights=weights)
    # The columns of smaller effects are taken to lose as much for their size as the others.
    found[rest] = sizes[rest] * found.sum() / (sizes[shuffled].sum() or 1)
    return np.maximum(found, 0)


def _neurons_as_rows(predictor: Predictor, n_columns: int) -> Rows:
    """For a file of format 1 without its reserve. A later one has its importances with it."""
    centres, classes = predictor.neurons(n_columns)
    if not len(centres):
        raise UnsupportedError("this model has kept neither its importances nor rows to find them")
    return Rows.of(centres, classes, None, 0)


def _divergences(scores: Floats, moved: Floats) -> Floats:
    """Each row's Kullback-Leibler divergence. A lone output is the mean of a unit Gaussian."""
    if scores.shape[1] == 1:
        return np.square(scores - moved)[:, 0] / 2
    before, after = (x - np.logaddexp.reduce(x, axis=1, keepdims=True) for x in (scores, moved))
    divergences: Floats = (np.exp(before) * (before - after)).sum(axis=1)
    return divergences
