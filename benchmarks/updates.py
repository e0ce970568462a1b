"""Updating beside retraining: ordinary months, accidents, a real change, forgetting and sharing.

python -m benchmarks.updates [SECTION ...] [--only NAME ...] [--picture PATH]

An update is `partial_fit` and then `settle`. Only `forgetting` goes through `update`.
"""

from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import evergrow
from benchmarks import monthly_picture, peers, sets
from benchmarks.everyday import loss_of, warm_up
from benchmarks.harness import accuracy, duration, header, row, run, score, targets, timed
from evergrow import GrowingRBFClassifier
from studies.data import read_table

TABLES = ("satimage", "magic", "spambase", "noaa_weather")
MOST_ROWS = 9000
SEEDS = 5
CHANGED_FILES = 4  # in which a real change arrives


def update(model, X, y):
    return model.partial_fit(X, y).settle()


def monthly(options):
    """Each month of flights is learned and the next predicted, beside LightGBM retrained on all."""
    X, labels = read_table("flights_2013")
    X, y = (part[:: 100 if options.quick else 1] for part in (X, sets.codes(labels)))
    months, X = X["month"].to_numpy(int), peers.numbered(X.drop(columns="month"))
    header("Month", "AUC", "LightGBM's", "Log loss", "LightGBM's", "Time", "LightGBM's")
    model, results, learned = GrowingRBFClassifier(), [], np.unique(months)[:-1]
    for month in learned.tolist():
        new, past, coming = months == month, months <= month, months == month + 1
        learn = update if results else GrowingRBFClassifier.fit
        peer = peers.lightgbm(options)
        times = timed(learn, model, X[new], y[new])[1], timed(peer.fit, X[past], y[past])[1]
        answers = [(each, each.predict_proba(X[coming])) for each in (model, peer)]
        aucs = [roc_auc_score(y[coming], chances[:, 1]) for _, chances in answers]
        losses = [loss_of(*each, y[coming]) for each in answers]
        results.append((*aucs, *losses, *times))
        row(month + 1, *(f"{each:.3f}" for each in aucs + losses), *map(duration, times))
    auc, peer_auc, loss, peer_loss, time, peer_time = np.transpose(results)
    row("Mean", *(f"{each.mean():.3f}" for each in (auc, peer_auc, loss, peer_loss)), None, None)
    ratio, gap, cost = loss.sum() / peer_loss.sum(), max(peer_auc - auc), sum(time) / sum(peer_time)
    targets(
        ("At most LightGBM's log loss", f"{ratio:.3f}", None, ratio <= 1),
        ("No month's AUC more than 0.03 behind", f"{gap:.3f}", None, gap <= 0.03),
        ("At most half of its time", f"{cost:.3f}", None, cost <= 0.5),
    )
    if options.picture:
        monthly_picture.draw(options.picture, learned, (loss, peer_loss), (time, peer_time), len(y))


class Case(NamedTuple):
    """Shuffled rows: four ninths that a model has learned, half as many to come, and a test."""

    X: pd.DataFrame
    y: np.ndarray
    learned: np.ndarray
    coming: np.ndarray
    test: np.ndarray
    model: GrowingRBFClassifier

    @property
    def wrong(self):
        """Each row's next class."""
        return (self.y + 1) % (self.y.max() + 1)

    def accuracy(self, model, labels=None):
        return score(
            model, self.X.iloc[self.test], (self.y if labels is None else labels)[self.test]
        )

    def after(self, labels, *files):
        model = deepcopy(self.model)
        for rows in files:
            update(model, self.X.iloc[rows], labels[rows])
        return model


def cases(options, name):
    table, labels = read_table(name)
    for seed in options.seeds(SEEDS):
        order = np.random.default_rng(seed).permutation(len(labels))[: options.rows(MOST_ROWS)]
        X, y, n = table.iloc[order], sets.codes(labels)[order], len(order) * 4 // 9
        parts = np.split(np.arange(len(y)), [n, n + n // 2])
        yield Case(X, y, *parts, GrowingRBFClassifier().fit(X[:n], y[:n]))


def over_tables(options, measure, *names):
    """Print each table's means over the seeds. Returns every result, as (measures, cases)."""
    header("Table", *names)
    results = []
    for name in options.only or TABLES:
        found = [measure(case) for case in cases(options, name)]
        row(name, *np.mean(found, axis=0))
        results += found
    return np.transpose(results)


def points_lost(case):
    X, y, learned, coming, _, model = case
    hardest = coming[np.argsort(-model.worth_labelling(X.iloc[coming]))[:100]]
    files = (case.wrong, coming[:30]), (np.roll(y, 1), coming[:100]), (y, hardest), (y, learned)
    lost = [case.accuracy(model) - case.accuracy(case.after(*file)) for file in files]
    fresh = GrowingRBFClassifier().fit(X.iloc[coming], case.wrong[coming])
    followed = case.after(case.wrong, *np.array_split(coming, CHANGED_FILES))
    return *lost, case.accuracy(fresh, case.wrong) - case.accuracy(followed, case.wrong)


def accidents(options):
    """Points of accuracy lost to one awkward update, and behind a fresh model after a change."""
    names = "30 wrong labels", "100 labels a row off", "100 hardest rows", "The same rows again"
    *lost, behind = over_tables(options, points_lost, *names, "A real change")
    mean, worst = np.mean(lost, axis=1).max(), np.max(lost)
    targets(
        ("No accident costs over 0.5 on average", mean, None, mean <= 0.5),
        ("Nor over 2 at worst", worst, None, worst <= 2),
        ("At most 3 behind after a real change", behind.mean(), None, behind.mean() <= 3),
    )


def undone(case):
    model, before = case.model, case.accuracy(case.model)
    outcome = model.update(case.X.iloc[case.coming], case.wrong[case.coming])
    misled, seconds = case.accuracy(model), timed(lambda: model.forget(update=outcome["update"]))[1]
    return (
        before,
        misled,
        case.accuracy(model),
        100 * (outcome["verdict"] == "contradicts"),
        seconds,
    )


def forgetting(options):
    """Accuracy around an update of wrong labels, half as many as the model's rows."""
    names = (
        "Before %",
        "After it %",
        "Once forgotten %",
        "Said to contradict %",
        "Seconds to forget",
    )
    before, _, after, *_ = over_tables(options, undone, *names)
    worst = max(before - after)
    targets(("Never more than 1 point below before", worst, None, worst <= 1))


def agreement(case):
    with TemporaryDirectory() as folder:
        case.model.save(Path(folder, "copy.evg"), predict_only=True)
        copy = evergrow.load(Path(folder, "copy.evg"))
    X, stated = case.X.iloc[case.test], copy.summary()["agreement"]["same_prediction"]
    same = accuracy(copy.predict(X), case.model.predict(X))
    return case.accuracy(case.model), case.accuracy(copy), same, 100 * stated


def sharing(options):
    """A predict-only copy beside the full model, on new rows."""
    names = "Full model right %", "Copy right %", "Same prediction %", "Agreement that it states %"
    over_tables(options, agreement, *names)


if __name__ == "__main__":
    only = {"nargs": "+", "metavar": "NAME", "help": f"default: {', '.join(TABLES)}"}
    picture = {"type": Path, "metavar": "PATH", "help": "draw `monthly` as this PNG"}
    sections = [monthly, accidents, forgetting, sharing]
    run(__doc__, sections, prepare=warm_up, threads=1, only=only, picture=picture)
