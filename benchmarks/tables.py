"""The default classifier's accuracy on tables, with defaults and raw columns, beside its peers.

python -m benchmarks.tables [SECTION ...]
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import peers, sets
from benchmarks.harness import (
    EVERGROW,
    accuracy,
    command,
    duration,
    header,
    in_fresh_process,
    megabytes,
    row,
    run,
    score,
    targets,
    timed,
    verdict,
)
from benchmarks.untuned import untuned
from evergrow import GrowingRBFClassifier, load
from studies.data import SMALL_SETS

WIDE_SETS = {"gcm": 144, "semeion": 0.75, "musk1": 0.75}  # rows to train on


def beside_svcs(training_rows, seeds):
    """Print a row a set, and return shape (sets, 3): evergrow, the SVC and the wider search."""
    header("Set", "evergrow %", "Searched SVC %", "Wider search %", "Within 2 points of the SVC")
    means = []
    for name, size in training_rows.items():
        scores = []
        for seed in seeds:
            X, X_test, y, y_test = sets.split(name, seed, size)
            models = (
                GrowingRBFClassifier().fit(X, y),
                peers.searched_svc(X.shape[1]).fit(X, y),
                peers.widely_searched_svc(X, y),
            )
            scores.append([score(model, X_test, y_test) for model in models])
        ours, theirs, wider = np.mean(scores, 0)
        row(name, ours, theirs, wider, verdict(ours >= theirs - 2))
        means.append((ours, theirs, wider))
    row("mean", *np.mean(means, 0), None)
    return np.array(means)


def small(options):
    """Ten small sets, 20 stratified splits."""
    means = beside_svcs(SMALL_SETS, options.seeds(20))
    ours, theirs, _ = means.mean(0)
    gaps = means[:, 0] - means[:, 1]
    worst = f"{gaps.min():+.2f} on {list(SMALL_SETS)[gaps.argmin()]}"
    targets(
        ("Mean at or above the searched SVC", ours, theirs, ours >= theirs),
        ("No set more than 2 points behind", worst, None, gaps.min() >= -2),
    )


def wide(options):
    """Wide sets, 5 stratified splits."""
    beside_svcs(WIDE_SETS, options.seeds(5))


def peak_memory(X, X_test, y):
    GrowingRBFClassifier().fit(X, y).predict(X_test)
    return megabytes()


def units_in(model):
    return f"{model.n_neurons_:,} neurons, {model.n_trees_:,} trees"


def letter(options):
    """Letter: the first 13,333 rows to train, the other 6,667 to test."""
    X, X_test, y, y_test = sets.shortened(sets.letter_split(), options)
    peak = in_fresh_process(peak_memory, X, X_test, y)  # first, since it also compiles
    GrowingRBFClassifier().fit(X[:2000], y[:2000]).predict(X_test)

    def trial(name, model, size):
        fitting = timed(model.fit, X, y)[1]
        answers, predicting = timed(model.predict, X_test)
        right = accuracy(answers, y_test)
        row(name, right, size(model), duration(fitting), duration(predicting))
        return right, fitting, predicting

    header("Classifier", "Accuracy %", "Neurons, vectors or trees", "Fit", "Predict")
    ours, fitting, predicting = trial("evergrow", GrowingRBFClassifier(), units_in)
    full = GrowingRBFClassifier(units="gaussians")
    capped = GrowingRBFClassifier(units="gaussians", max_neurons=550)
    alone = trial('evergrow, units="gaussians"', full, units_in)[0]
    fewer = trial('evergrow, units="gaussians", max_neurons=550', capped, units_in)[0]
    svc = trial("SVC, best settings", peers.letter_svc(), lambda svc: len(svc[-1].support_))
    trial("LightGBM", peers.lightgbm(options), lambda model: model.booster_.num_trees())
    targets(
        ("At least 97.3%", ours, svc[0], ours >= 97.3),
        ("Gaussians alone: at least 97.3%", alone, svc[0], alone >= 97.3),
        ("Gaussians alone: at most 1,654 neurons", full.n_neurons_, None, full.n_neurons_ <= 1654),
        (
            "Gaussians alone: 95.42% with 550 neurons",
            fewer,
            None,
            fewer >= 95.42 and capped.n_neurons_ <= 550,
        ),
        ("Fit no slower than one SVC", duration(fitting), duration(svc[1]), fitting <= svc[1]),
        (
            "Predict 30 times faster",
            *map(duration, (predicting, svc[2])),
            30 * predicting <= svc[2],
        ),
        ("Peak memory under 600 MB", f"{peak:.0f} MB", None, peak < 600),
    )


def units(options):
    """Every column in another unit (a thousandth to a thousand times), or with 1e6 added."""
    header("Set", "Accuracy %", "Change with other units", "Change with 1e6 added")
    changes = []
    for name in ("pima", "vehicle", "glass", "segment", "satimage", "spambase"):
        scores = []
        for seed in options.seeds(3):
            X, X_test, y, y_test = sets.shortened(sets.split(name, seed, 0.5), options)
            factors = 10 ** np.random.default_rng(seed).uniform(-3, 3, X.shape[1])
            scores.append(
                [
                    score(GrowingRBFClassifier().fit(X * a + b, y), X_test * a + b, y_test)
                    for a, b in ((1, 0), (factors, 0), (1, 1e6))
                ]
            )
        plain, *others = np.mean(scores, 0)
        changes.append(others - plain)
        row(name, plain, *changes[-1])
    unit, offset = np.abs(changes).max(0)
    targets(
        ("Units move accuracy by under 0.5 point", unit, None, unit < 0.5),
        ("An offset moves it by under 0.5 point", offset, None, offset < 0.5),
    )


def through_each_interface(X, X_test, y, y_test):
    """Accuracy after `fit`, `partial_fit` and `evergrow train`."""
    with TemporaryDirectory() as folder:
        table, saved = Path(folder, "table.csv"), Path(folder, "model.evg")
        sets.as_frame(X, y).to_csv(table, index=False)
        command(*EVERGROW, "train", table, "--target", "label", "-o", saved)
        answers = load(saved).predict(sets.as_frame(X_test)).astype(str)
    return np.array(
        [
            score(GrowingRBFClassifier().fit(X, y), X_test, y_test),
            score(GrowingRBFClassifier().partial_fit(X, y), X_test, y_test),
            accuracy(answers, y_test),
        ]
    )


def order(options):
    """Accuracy from shuffled rows, and from the same rows sorted by class."""
    allowed = {"`fit`": 1, "`partial_fit`": 3, "`evergrow train`": 3}
    names = ("segment", "satimage", "pendigits", "spambase", "magic", "letter")
    header("Set", *(f"{way} %" for way in allowed))
    costs = []
    for name in names[: 1 if options.quick else None]:
        X, X_test, y, y_test = sets.shortened(sets.split(name, seed=0), options)
        by_class = np.argsort(y, kind="stable")
        mixed = through_each_interface(X, X_test, y, y_test)
        in_order = through_each_interface(X[by_class], X_test, y[by_class], y_test)
        row(name, *(f"{a:.2f} to {b:.2f}" for a, b in zip(mixed, in_order, strict=True)))
        costs.append(mixed - in_order)
    targets(
        *(
            (f"Sorting costs {way} at most {most} on any set", cost, None, cost <= most)
            for (way, most), cost in zip(allowed.items(), np.max(costs, 0), strict=True)
        )
    )


if __name__ == "__main__":
    run(__doc__, [small, wide, letter, units, order, untuned])
