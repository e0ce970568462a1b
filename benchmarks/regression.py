"""The default regressor beside boosted trees on tables, and beside a Mondrian forest on streams.

python -m benchmarks.regression [SECTION ...] [--tables NAME ...] [--streams NAME ...] [--limit N]

Every model runs on its defaults. An error is the RMSE over the target's standard deviation.
"""

from importlib.util import find_spec

import numpy as np
from river import forest
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import StandardScaler

from benchmarks import peers, sets
from benchmarks.everyday import Trial
from benchmarks.harness import ABSENT, duration, geometric_mean, header, row, run, targets, timed
from evergrow import GrowingRBFRegressor, river
from studies.data import names_in, read_table

COVERAGE = 0.9
UNSCORED = 100  # a stream's first rows


def trial(model, X, X_test, y, y_test):
    fitting = timed(model.fit, X, y)[1]
    answers, predicting = timed(model.predict, X_test)
    return Trial(root_mean_squared_error(y_test, answers) / y.std(), fitting, predicting)


def peer_trials(options, X, X_test, y, y_test):
    """By name. CatBoost is left out if it is not installed."""
    models = {}
    if find_spec("catboost"):
        models["CatBoost"] = peers.catboost(options, X, regression=True), peers.as_words
    models["LightGBM"] = peers.lightgbm(options, regression=True), peers.numbered
    return {
        name: trial(model, form(X), form(X_test), y, y_test)
        for name, (model, form) in models.items()
    }


def limited(options, *parts):
    return sets.shortened([part[: options.limit] for part in parts], options)


def warm_up(options):
    """Keeps compiling and loading out of the times."""
    cells = sets.clouds(options.rows(3000), columns=5)[0]
    X, y = sets.as_frame(cells[:, 1:]), cells[:, 0].copy()
    GrowingRBFRegressor().fit(X, y).predict(X)
    GrowingRBFRegressor().test_then_train(X, y)
    peers.one_by_one(river.GrowingRBFRegressor(), sets.filled_dicts(X[:100]), y.tolist())
    peer_trials(options, X[:100], X, y[:100], y)


def tables(options):
    """Tables, with 30% of the rows held out."""
    names = "evergrow", "CatBoost", "LightGBM"
    print("\nThe error, and the percentage of rows within their 90% interval.")
    header("Table", *names, "Over CatBoost", "Covered %")
    trials, covered = {}, []
    for name in options.tables or names_in("regression"):
        _, X_test, _, y_test = parts = limited(options, *sets.regression_split(name))
        model = GrowingRBFRegressor()
        found = trials[name] = {"evergrow": trial(model, *parts)} | peer_trials(options, *parts)
        low, high = model.predict_interval(X_test, COVERAGE).T
        covered.append(100 * np.mean((low <= y_test) & (y_test <= high)))
        errors = (f"{found[each].loss:.4f}" if each in found else ABSENT for each in names)
        catboost = found.get("CatBoost")
        row(
            name,
            *errors,
            catboost and f"{found['evergrow'].loss / catboost.loss:.3f}",
            covered[-1],
        )

    print("\nTime to fit, and to predict the held rows.")
    header("Table", *found)
    for name, each in trials.items():
        row(name, *(", ".join(map(duration, one[1:])) for one in each.values()))

    header("evergrow over the peer, geometric mean", "Error", "Fit", "Predict")
    ratios = {
        peer: np.array([np.divide(each["evergrow"], each[peer]) for each in trials.values()]).T
        for peer in list(found)[1:]
    }
    for peer, by_field in ratios.items():
        row(peer, *(f"{geometric_mean(each):.3f}" for each in by_field))

    least, most = min(covered), max(covered)
    goals = [
        ("Intervals cover 87 to 93%", f"{least:.1f} to {most:.1f}", None, 87 <= least <= most <= 93)
    ]
    if "CatBoost" in ratios:
        errors, fits, _ = ratios["CatBoost"]
        mean, worst, time = geometric_mean(errors), errors.max(), geometric_mean(fits)
        where = list(trials)[errors.argmax()]
        goals += [
            ("At most 0.98 of CatBoost's error", f"{mean:.3f}", None, mean <= 0.98),
            ("No table over 1.05", f"{worst:.3f} on {where}", None, worst <= 1.05),
            ("At most 0.1 of its time to fit", f"{time:.3f}", None, time <= 0.1),
        ]
    targets(*goals)


def stream_error(answers, y):
    return root_mean_squared_error(y[UNSCORED:], answers[UNSCORED:]) / y.std()


def streams(options):
    """Streams, each row predicted and then learned."""
    print("\nThe forest gets indicators for text, and columns standardised over the whole stream.")
    errors = "evergrow", "River AMF", "Last value", "Over AMF"
    header("Stream", "Rows", *errors, "Rows/s, a frame", "Rows/s, dicts", "AMF's rows/s")
    ratios, speeds = [], []
    for name in options.streams or names_in("regression-streams"):
        X, y = limited(options, *read_table(f"regression-streams/{name}"))
        y = y.to_numpy(float)
        scaled = sets.as_dicts(StandardScaler().fit_transform(peers.as_numbers(X)))
        answers, frame = timed(GrowingRBFRegressor().test_then_train, X, y)
        _, dicts = timed(
            peers.one_by_one, river.GrowingRBFRegressor(), sets.filled_dicts(X), y.tolist()
        )
        theirs, seconds = timed(peers.one_by_one, forest.AMFRegressor(seed=0), scaled, y.tolist())
        ours, amf, last = (stream_error(each, y) for each in (answers, theirs, np.roll(y, 1)))
        ratios.append(ours / amf)
        speeds.append((seconds / frame, seconds / dicts))
        shown = (f"{error:.3f}" for error in (ours, amf, last, ratios[-1]))
        row(name, len(y), *shown, *(round(len(y) / each) for each in (frame, dicts, seconds)))

    mean, (frame, dicts) = geometric_mean(ratios), map(geometric_mean, np.transpose(speeds))
    targets(
        ("At most 0.7 of the forest's error", f"{mean:.3f}", None, mean <= 0.7),
        ("5 times its speed, through a frame", frame, None, frame >= 5),
        ("5 times its speed, through dicts", dicts, None, dicts >= 5),
    )


if __name__ == "__main__":
    chosen = {"nargs": "+", "metavar": "NAME", "help": "default: all"}
    limit = {"type": int, "metavar": "N", "help": "the most rows to learn, and to test"}
    more = {"tables": chosen, "streams": chosen, "limit": limit}
    run(__doc__, [tables, streams], prepare=warm_up, threads=1, **more)
