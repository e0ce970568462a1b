"""The default classifier's log loss on business and medical tables, beside boosted trees.

python -m benchmarks.everyday [SECTION ...] [--peers FILE] [--only NAME ...]

Every classifier runs on its defaults. CatBoost takes a long time, so the --peers file keeps its
results, with the times of the run that made them.
"""

from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from benchmarks import peers, sets
from benchmarks.harness import (
    ABSENT,
    duration,
    geometric_mean,
    header,
    log_loss,
    row,
    run,
    targets,
    timed,
)
from evergrow import GrowingRBFClassifier
from studies.data import names_in

CLASSIFIERS = ("evergrow", "CatBoost", "LightGBM", "Logistic regression")
UPDATE_ROWS = 100


class Trial(NamedTuple):
    loss: float
    fitting: float  # seconds
    predicting: float


def trial(model, X, X_test, y, y_test):
    fitting = timed(model.fit, X, y)[1]
    chances, predicting = timed(model.predict_proba, X_test)
    return Trial(loss_of(model, chances, y_test), fitting, predicting)


def loss_of(model, chances, y):
    """A class that the training rows lacked has no chance."""
    by_code = np.zeros((len(y), max(y.max(), model.classes_.max()) + 1))
    by_code[:, model.classes_] = chances
    return log_loss(by_code, y)


def lightgbm_trial(options, X, X_test, y, y_test):
    return trial(peers.lightgbm(options), peers.numbered(X), peers.numbered(X_test), y, y_test)


def catboost_trial(options, X, X_test, y, y_test):
    """None if it is not installed, and the file has no result."""

    def work():
        if not find_spec("catboost"):
            return None
        return trial(peers.catboost(options, X), *map(peers.as_words, (X, X_test)), y, y_test)

    digest = peers.digest_of(X, X_test, y, y_test)
    key = f"CatBoost on {len(X)} x {X.shape[1]}, {digest}, {options.threads} threads"
    return peers.kept_or_new(options.peers, key + ", quick" * options.quick, Trial, work)


def warm_up(options):
    """Keeps compiling and loading out of the times."""
    X, y = sets.clouds(options.rows(3000))
    X = sets.as_frame(X)
    GrowingRBFClassifier().fit(X, y).partial_fit(X[:200], y[:200]).predict_proba(X)
    lightgbm_trial(options, X, X, y, y)


def over(trials, field, peer):
    """Each table's figure, ours over the peer's. None if the peer lacks any."""
    pairs = [(each[0], each[CLASSIFIERS.index(peer)]) for each in trials.values()]
    if all(theirs for _, theirs in pairs):
        return [getattr(ours, field) / getattr(theirs, field) for ours, theirs in pairs]
    return None


def tables(options):
    """Everyday tables, with 30% of the rows held out."""
    print("\nLog loss.")
    header("Table", *CLASSIFIERS, "Over CatBoost")
    trials = {}
    for name in options.only or names_in("everyday"):
        parts = sets.shortened(sets.everyday_split(name), options)
        trials[name] = ours, catboost, *_ = (
            trial(GrowingRBFClassifier(), *parts),
            catboost_trial(options, *parts),
            lightgbm_trial(options, *parts),
            trial(peers.logistic_regression(), *parts),
        )
        losses = (f"{each.loss:.4f}" if each else ABSENT for each in trials[name])
        row(name, *losses, catboost and f"{ours.loss / catboost.loss:.3f}")

    print("\nTime to fit, and to predict the held rows.")
    header("Table", *CLASSIFIERS)
    for name, found in trials.items():
        row(name, *(", ".join(map(duration, each[1:])) if each else ABSENT for each in found))

    header("evergrow over the peer, geometric mean", "Log loss", "Fit", "Predict")
    for peer in CLASSIFIERS[1:]:
        ratios = (over(trials, field, peer) for field in Trial._fields)
        row(peer, *(f"{geometric_mean(each):.3f}" if each else ABSENT for each in ratios))

    if ratios := over(trials, "loss", "CatBoost"):
        mean, worst = geometric_mean(ratios), max(ratios)
        where = list(trials)[ratios.index(worst)]
        targets(
            ("At most 0.99 of CatBoost's log loss", f"{mean:.3f}", None, mean <= 0.99),
            ("No table over 1.08", f"{worst:.3f} on {where}", None, worst <= 1.08),
        )


def large(options):
    """Large tables, with 20,000 rows held out, and then an update of 100 rows."""
    losses = "Log loss", "LightGBM's", "After the update"
    header("Table", "Rows", *losses, "Fit", "LightGBM's fit", "Update")
    goals = []
    for name in options.only or sets.LARGE:
        X, X_test, y, y_test = sets.shortened(sets.large_split(name), options)
        model, new, old = GrowingRBFClassifier(), slice(UPDATE_ROWS), slice(UPDATE_ROWS, None)
        ours = trial(model, X[old], X_test, y[old], y_test)
        updating = timed(model.partial_fit, X[new], y[new])[1] + timed(model.settle)[1]
        after = loss_of(model, model.predict_proba(X_test), y_test)
        theirs = lightgbm_trial(options, X, X_test, y, y_test)
        shown = [f"{loss:.4f}" for loss in (ours.loss, theirs.loss, after)]
        row(name, len(y), *shown, *map(duration, (ours.fitting, theirs.fitting, updating)))
        goals.append((f"{name}: under LightGBM's log loss", *shown[:2], ours.loss < theirs.loss))
    targets(*goals)


if __name__ == "__main__":
    only = {"nargs": "+", "metavar": "NAME", "help": "the tables of one section (default: all)"}
    run(__doc__, [tables, large], peers=True, prepare=warm_up, threads=1, only=only)
