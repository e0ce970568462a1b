"""The ways of teaching and scoring that the accuracy tests share. Accuracies are in percent.

Each floor is the mean that release 0.1.0 measured over five seeds of the learner, less a point, or
less three standard deviations where that is more. A ceiling on log loss has 0.01 for the point.
The mean stands beside each.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from evergrow import GrowingRBFClassifier

SEED = 0  # of the learner; the rows and splits have their own
HELD_OUT = 0.3  # of the rows
SMALL_MEMORY = 128 * 2**10  # bytes; a few hundred rows of these tables


def learner(**settings):
    return GrowingRBFClassifier(random_state=SEED, **settings)


def from_river(dataset, rows=None):
    features, labels = zip(*(dataset.take(rows) if rows else dataset), strict=True)
    return pd.DataFrame(features).rename(columns=str), np.array(labels)


def as_frame(X, y):
    return pd.DataFrame(X).add_prefix("x"), np.asarray(y)


def shuffled(table, seed=0, rows=None):
    X, y = table
    order = np.random.default_rng(seed).permutation(len(y))[:rows]
    return X.iloc[order], y[order]


def split(table, seed=0, rows=None):
    """Rows to learn and rows held out, of at most `rows` in all."""
    X, y = shuffled(table, seed, rows)
    cut = int(HELD_OUT * len(y))
    return (X[cut:], y[cut:]), (X[:cut], y[:cut])


def by_class(table):
    X, y = table
    order = np.argsort(y, kind="stable")
    return X.iloc[order], y[order]


def accuracy(model, table):
    return 100 * model.score(*table)


def loss(model, table):
    X, y = table
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def after_fit(table, seed=0, rows=None, **settings):
    train, test = split(table, seed, rows)
    return accuracy(learner(**settings).fit(*train), test)


def along_stream(table, first=0):
    """Each row is predicted and then learned. Only the rows from `first` on count."""
    X, y = table
    return 100 * np.mean(learner().test_then_train(X, y)[first:] == y[first:])


def after_sorted_rows(table, method):
    train, test = split(table)
    return accuracy(getattr(learner(), method)(*by_class(train)), test)


def after_late_columns(table, late, before, after):
    """The `late` columns come after `before` rows, and `after` rows have them."""
    (X, y), test = split(table)
    model = learner().partial_fit(X[:before].drop(columns=late), y[:before])
    return accuracy(model.partial_fit(X[before:][:after], y[before:][:after]), test)


def in_small_memory(table, rows=None):
    train, test = split(table, rows=rows)
    model = learner(max_memory=SMALL_MEMORY).partial_fit(*train)
    assert model.summary()["memory"] <= SMALL_MEMORY
    return accuracy(model, test)


def assert_mean_above(floor, figures):
    assert np.mean(figures) > floor, np.round(figures, 3)


def assert_mean_below(ceiling, figures):
    assert np.mean(figures) < ceiling, np.round(figures, 3)
