"""Speed of the command line, whose times include starting Python, and of the same in Python."""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import sets
from benchmarks.harness import EVERGROW, command, duration, header, row, timed
from evergrow import GrowingRBFClassifier, GrowingRBFRegressor

SIZES = 500, 50_000  # rows
FORGOTTEN = 100
EVERY_ANSWER = "--probabilities --coverage 0.9 --novelty --worth-labelling --explain"


def seconds(line, **variables):
    return command(*EVERGROW, *line.split(), **variables).seconds


def feature_times(rows):
    """For each kind of work, its time in Python and on the command line."""
    X, y = sets.clouds(rows)
    X, amounts = sets.as_frame(X.round(5)), (y + np.sin(X[:, 0])).round(5)
    hours = pd.to_timedelta(np.random.default_rng(0).integers(10_000, size=rows), "h")
    dated = X.assign(seen=pd.Timestamp("2024-01-01") + hours)
    files = {
        "classes": X.assign(label=y),
        "few": X.assign(label=y)[:FORGOTTEN],
        "amounts": X.assign(label=amounts),
        "dated": dated.assign(label=y),
    }
    for name, frame in files.items():
        frame.to_csv(f"{name}.csv", index=False)
    model, regressor, train = GrowingRBFClassifier(), GrowingRBFRegressor(), "train --target label"
    work = {
        "Fit": (lambda: model.fit(X, y), f"{train} classes.csv -o c.evg"),
        "Predict": (lambda: model.predict(X), "predict c.evg classes.csv"),
        "Explain": (lambda: model.explain(X), "predict c.evg classes.csv --explain"),
        "Importances": (lambda: model.feature_importances_, "inspect c.evg"),
        f"Forget {FORGOTTEN} rows": (lambda: model.forget(X[:FORGOTTEN]), "forget c.evg few.csv"),
        "Fit with dates": (lambda: model.fit(dated, y), f"{train} dated.csv -o d.evg"),
        "Predict with dates": (lambda: model.predict(dated), "predict d.evg dated.csv"),
        "Fit a number": (lambda: regressor.fit(X, amounts), f"{train} amounts.csv -o a.evg"),
        "Predict a number": (lambda: regressor.predict(X), "predict a.evg amounts.csv"),
        "Intervals": (
            lambda: regressor.predict_interval(X),
            "predict a.evg amounts.csv --coverage 0.9",
        ),
    }
    return {name: (timed(call)[1], seconds(line)) for name, (call, line) in work.items()}


def features(options):
    """Each feature on a generated table of 20 columns, as a pandas frame and as a CSV file."""
    sizes = [options.rows(rows) for rows in SIZES]
    with TemporaryDirectory() as folder, chdir(folder):
        feature_times(sizes[0])  # loads the kernels that only these use
        small, large = map(feature_times, sizes)
    header("Work", *(f"{way}, {n:,} rows" for n in sizes for way in ("Python", "Command")))
    for name in small:
        row(name, *map(duration, (*small[name], *large[name])))


def startup(options):
    """Starting up: the median of 5 runs, and one run with an empty compile cache."""
    header("Command", "Time")
    with TemporaryDirectory() as folder, chdir(folder):
        sets.as_frame(*sets.clouds(200, 10)).to_csv("small.csv", index=False)
        seconds("train small.csv --target label -o small.evg")
        lines = {"`--help`": "--help", "`predict`, 200 rows": "predict small.evg small.csv"}
        for name, line in lines.items():
            row(name, duration(np.median([seconds(line) for _ in options.seeds(5)])))
        for seed, name in enumerate(("first", "more")):
            X, y = sets.clouds(options.rows(5000), seed=seed)
            sets.as_frame(X, y).to_csv(f"{name}.csv", index=False)
        lines = {
            "The first `train`, which compiles": "train first.csv --target label -o model.evg",
            "Then the first `update`": "update model.evg more.csv",
            "Then `predict` with every answer": f"predict model.evg more.csv {EVERY_ANSWER}",
        }
        for name, line in lines.items():
            row(name, duration(seconds(line, NUMBA_CACHE_DIR=f"{folder}/cache")))
