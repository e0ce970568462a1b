"""The default classifier's importances and explanations, on the everyday tables.

python -m benchmarks.explaining [--only NAME ...]
"""

import numpy as np
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance

from benchmarks import sets
from benchmarks.everyday import loss_of
from benchmarks.harness import duration, header, row, run, targets, timed, typical_time
from evergrow import GrowingRBFClassifier
from studies.data import names_in

MATTERS = 0.01  # of the strongest column's permutation importance
SHUFFLES = 5
EXPLAINED_ROWS = 10_000


def warm_up(options):
    """Keeps compiling and loading out of the times."""
    X, y = sets.clouds(options.rows(3000))
    for units in ("gaussians", "trees"):
        GrowingRBFClassifier(units=units).fit(X, y).explain(X)


def agreement(model, importances, X, y):
    """The columns that matter, the rank correlation among them, and our rank of the strongest."""
    truth = permutation_importance(
        model,
        X,
        y,
        scoring=lambda model, X, y: -loss_of(model, model.predict_proba(X), y),
        n_repeats=SHUFFLES,
        random_state=0,
    ).importances_mean
    matter = truth >= MATTERS * truth.max()
    correlation = spearmanr(importances[matter], truth[matter]).statistic
    return int(matter.sum()), correlation, int(np.sum(importances >= importances[truth.argmax()]))


def tables(options):
    """Importances beside permutation importance on the test rows, and the cost of explaining."""
    agreeing = "Columns that matter", "Rank correlation", "Rank of the strongest"
    header("Table", *agreeing, "Importances", "`explain`", "Over `predict`", "Largest error")
    found = []
    for name in options.only or names_in("everyday"):
        X, X_test, y, y_test = sets.shortened(sets.everyday_split(name), options)
        model = GrowingRBFClassifier().fit(X, y)
        importances, seconds = timed(getattr, model, "feature_importances_")
        count, correlation, rank = agreement(model, importances, X_test, y_test)
        rows = X_test.iloc[np.arange(options.rows(EXPLAINED_ROWS)) % len(X_test)]
        explaining, predicting = (typical_time(ask, rows) for ask in (model.explain, model.predict))
        told, ratio = model.explain(rows), explaining / predicting
        error = np.abs(told.baseline + told.column_effects.sum(axis=1) - told.score).max()
        times = duration(seconds), duration(explaining), f"{ratio:.1f}"
        row(name, f"{count} of {X.shape[1]}", f"{correlation:.2f}", rank, *times, f"{error:.0e}")
        found.append((correlation, rank <= 2, ratio))
    correlations, near_top, ratios = np.array(found).T
    mean, share, worst = np.nanmean(correlations), near_top.mean(), ratios.max()
    targets(
        ("Mean rank correlation of at least 0.8", f"{mean:.2f}", None, mean >= 0.8),
        ("The strongest in the top two, on 90% of tables", f"{share:.0%}", None, share >= 0.9),
        ("Explaining within 10 times predicting", f"{worst:.1f} at worst", None, worst <= 10),
    )


if __name__ == "__main__":
    only = {"nargs": "+", "metavar": "NAME", "help": "some of the tables (default: all)"}
    run(__doc__, [tables], prepare=warm_up, threads=1, only=only)
