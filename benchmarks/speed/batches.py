"""Speed of `fit` and `predict` on real tables."""

import numpy as np

from benchmarks import peers, sets
from benchmarks.harness import duration, header, row, score, speed_up, targets, timed, typical_time
from evergrow import GrowingRBFClassifier
from studies.data import SMALL_SETS


def fit(options):
    """Fitting."""
    header("Set", "Classifier", "Fit", "Accuracy %")
    goals = []
    for name, parts in ("letter", sets.letter_split()), ("magic", sets.split("magic", 0, 2 / 3)):
        X, X_test, y, y_test = sets.shortened(parts, options)
        models = {
            "evergrow": GrowingRBFClassifier(),
            "one SVC": peers.best_svc(name),
            "LightGBM": peers.lightgbm(options),
        }
        seconds, right = {}, {}
        for who, model in models.items():
            seconds[who] = typical_time(model.fit, X, y, budget=0 if options.quick else 2)
            right[who] = score(model, X_test, y_test)
            row(name, who, duration(seconds[who]), right[who])
        for peer in ("one SVC", "LightGBM") if name == "letter" else ("one SVC",):
            goal = f"{name}: twice as fast as {peer}, and as accurate"
            *cells, met = speed_up(goal, seconds["evergrow"], seconds[peer], 2)
            goals.append((*cells, met and right["evergrow"] >= right[peer]))

    totals = np.zeros(2)
    for name in SMALL_SETS:
        X, _, y, _ = sets.small_split(name, seed=0)
        models = GrowingRBFClassifier(), peers.searched_svc(X.shape[1])
        totals += [typical_time(model.fit, X, y) for model in models]
    targets(*goals, speed_up("The ten small sets in all: 5 times the searched SVC", *totals, 5))


def predict(options):
    """Predicting letter's 6,667 test rows.

    A neuron counts as one multiplication and one addition for each column and each class. Its
    exponential does not count. That rate is measured with Gaussians alone.
    """
    X, X_test, y, _ = sets.shortened(sets.letter_split(), options)
    model = GrowingRBFClassifier().fit(X, y)
    ours = typical_time(model.predict, X_test)
    svc, trees = (
        timed(peer.fit(X, y).predict, X_test)[1]
        for peer in (peers.best_svc("letter"), peers.lightgbm(options))
    )
    network = GrowingRBFClassifier(units="gaussians").fit(X, y)
    work = 2 * len(X_test) * network.n_neurons_ * (X.shape[1] + len(network.classes_))
    rate = work / typical_time(network.predict, X_test)
    square = np.random.default_rng(0).random((options.rows(2048),) * 2, np.float32)
    machine = 2 * len(square) ** 3 / typical_time(np.matmul, square, square, budget=1)
    rates = (f"{value / 1e9:.0f} GFLOP/s" for value in (rate, machine))
    targets(
        speed_up("100 times the SVC", ours, svc, 100),
        speed_up("Twice LightGBM", ours, trees, 2),
        ("Half the rate of a large float32 matrix product", *rates, 2 * rate >= machine),
    )
