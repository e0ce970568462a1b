"""The rows that the benchmarks learn from: splits, streams and generated tables."""

from functools import cache
from itertools import chain, islice

import numpy as np
from sklearn.model_selection import train_test_split

from studies.data import SMALL_SETS, names_in, read_set, read_table

SHUFFLED_STREAMS = ("segment", "satimage", "letter", "pendigits", "magic", "spambase")
STREAMS = (*SHUFFLED_STREAMS, "elec2", "noaa_weather", "gas_drift", "outdoor")
STREAM_ROWS = 10_000
GENERATORS = ("SEA", "Agrawal", "Hyperplane", "RandomRBFDrift")
GENERATOR_ROWS = 100_000
LETTER_ROWS = 13_333
EVERYDAY_ROWS = 20_000, 10_000  # the most to train on, and to test
RAREST_CLASS = 10  # rows; an everyday table's rarer classes are left out
LARGE = ("flights_2013", "streams/covertype")
LARGE_TEST_ROWS = 20_000
REAL_ROWS = 30_000
DELAY = 500  # rows, by which a late label follows its answer

read = cache(read_set)


def split(name, seed, train_size=0.8):
    """X, X_test, y, y_test: stratified and shuffled."""
    X, y = read(name)
    return train_test_split(X, y, train_size=train_size, stratify=y, random_state=seed)


def small_split(name, seed):
    return split(name, seed, SMALL_SETS[name])


def letter_split():
    X, y = read("letter")
    return X[:LETTER_ROWS], X[LETTER_ROWS:], y[:LETTER_ROWS], y[LETTER_ROWS:]


def shortened(parts, options):
    return [part[: options.rows(len(part))] for part in parts]


def stream(name, rows=None):
    """The first rows, with integer labels. Sets without an order in time are shuffled first."""
    X, y = read(name)
    order = np.arange(len(y))
    if name in SHUFFLED_STREAMS:
        order = np.random.default_rng(0).permutation(len(y))
    return X[order[:rows]], np.unique(y[order[:rows]], return_inverse=True)[1]


def codes(labels):
    return np.unique(labels, return_inverse=True)[1]


def everyday_split(name):
    """X, X_test, y, y_test: stratified, with 30% to test."""
    X, labels = read_table(f"everyday/{name}")
    y = codes(labels.to_numpy(str))
    kept = np.bincount(y)[y] >= RAREST_CLASS
    X, y = X[kept], codes(y[kept])
    return _capped_split(X, y, stratify=y)


def regression_split(name):
    """The same for a number, without strata."""
    X, y = read_table(f"regression/{name}")
    return _capped_split(X, y.to_numpy(float))


def _capped_split(X, y, stratify=None):
    parts = train_test_split(X, y, test_size=0.3, stratify=stratify, random_state=0)
    return [part[:most] for part, most in zip(parts, 2 * EVERYDAY_ROWS, strict=True)]


def large_split(name):
    """X, X_test, y, y_test: shuffled. The flights' month only says which file a row came in."""
    X, labels = read_table(name)
    X = X.loc[:, X.columns != "month"]
    return train_test_split(X, codes(labels), test_size=LARGE_TEST_ROWS, random_state=0)


def real_streams(rows=REAL_ROWS, late=False, only=None):
    """Each one's name and first rows, in order. Only long streams are tried with late labels."""
    for name in only or names_in("streams"):
        X, labels = read_table(f"streams/{name}")
        if not late or len(X) >= STREAM_ROWS:
            yield name, X[:rows], codes(labels[:rows])


def generated(name, rows):
    """One of River's generators, set up so that its concept really moves."""
    from river.datasets import synth

    quarter = rows // 4
    if name == "SEA":  # three abrupt changes
        concepts = (synth.SEA(variant, noise=0.1, seed=variant) for variant in range(4))
        source = chain.from_iterable(concept.take(quarter) for concept in concepts)
    elif name == "Agrawal":  # three gradual changes, the last of them back to the first concept
        source = synth.Agrawal(0, seed=0, perturbation=0.05)
        for seed, function in enumerate((6, 3, 0), 1):
            earlier = synth.Agrawal(function, seed=seed, perturbation=0.05)
            source = synth.ConceptDriftStream(earlier, source, quarter, rows // 50, seed=seed)
    elif name == "Hyperplane":
        source = synth.Hyperplane(seed=0, n_drift_features=10, mag_change=0.001)
    else:
        source = synth.RandomRBFDrift(seed_model=0, seed_sample=0, n_classes=5, change_speed=1e-4)
    cells, labels = zip(*islice(source, rows), strict=True)
    return np.array([list(x.values()) for x in cells], float), np.array(labels, int)


def clouds(rows, columns=20, classes=5, seed=0):
    """Four overlapping clouds a class, in ten hidden dimensions that the columns mix.

    Every seed draws from the same clouds. Unlike `make_classification`, this takes any shape.
    """
    layout, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres, mixing = layout.normal(size=(4 * classes, 10)), layout.normal(size=(10, columns))
    cloud = rng.integers(len(centres), size=rows)
    X = (centres[cloud] + 0.7 * rng.normal(size=(rows, 10))) @ mixing
    for column in X.T:  # one at a time, so that the table is the only large array
        column += rng.normal(size=rows)
    return X, cloud % classes


def column_names(X):
    return [f"x{column}" for column in range(X.shape[1])]


def as_dicts(X):
    names = column_names(X)
    return [dict(zip(names, cells, strict=True)) for cells in X.tolist()]


def filled_dicts(frame):
    """Without the missing cells."""
    rows = frame.to_dict("records")
    return [{name: cell for name, cell in row.items() if cell == cell} for row in rows]


def as_frame(X, y=None):
    import pandas as pd

    frame = pd.DataFrame(X, columns=column_names(X))
    return frame if y is None else frame.assign(label=y)
