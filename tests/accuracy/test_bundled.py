"""The default learner's accuracy on the tables and generators of scikit-learn and River."""

import numpy as np
import pandas as pd
import pytest
from river import datasets as river
from river.datasets import synth
from sklearn import datasets

from tests.accuracy.support import (
    accuracy,
    after_fit,
    after_late_columns,
    after_sorted_rows,
    along_stream,
    as_frame,
    assert_mean_above,
    assert_mean_below,
    from_river,
    in_small_memory,
    learner,
    loss,
    shuffled,
    split,
)


@pytest.fixture(scope="module")
def digits():
    return as_frame(*datasets.load_digits(return_X_y=True))


@pytest.fixture(scope="module")
def segments():
    return from_river(river.ImageSegments())


@pytest.fixture(scope="module")
def bananas():
    return from_river(river.Bananas())


@pytest.fixture(scope="module")
def phishing():
    return from_river(river.Phishing())


def clusters(rows, **shape):
    return as_frame(*datasets.make_classification(rows, random_state=0, **shape))


def joined(*tables):
    frames, labels = zip(*tables, strict=True)
    return pd.concat(frames, ignore_index=True), np.concatenate(labels)


def test_fit_on_small_tables():
    loaders = datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer
    tables = [as_frame(*load(return_X_y=True)) for load in loaders]
    figures = [after_fit(table, seed) for table in tables for seed in range(4)]
    assert_mean_above(95.5, figures)  # 96.6


def test_fit_on_larger_tables(digits, segments, bananas, phishing):
    splits = [split(table) for table in (digits, segments, bananas, phishing)]
    trials = [(learner().fit(*train), test) for train, test in splits]
    assert_mean_above(93.7, [accuracy(*trial) for trial in trials])  # 94.8
    assert_mean_below(0.165, [loss(*trial) for trial in trials])  # 0.148


def test_fit_among_useless_skewed_or_noisy_columns():
    few_matter = clusters(2000, n_features=100, n_informative=5, n_redundant=0)
    X, y = clusters(2000, n_informative=8, n_classes=3)
    wrong_labels = clusters(2000, n_informative=6, flip_y=0.2)
    figures = [after_fit(t) for t in (few_matter, (np.exp(X), y), wrong_labels)]
    assert_mean_above(84.7, figures)  # 86.6


def test_fit_with_text_and_gaps():
    figures = []
    for function in (2, 4, 6):
        X, y = from_river(synth.Agrawal(function, seed=0), 2000)
        X = X.astype(dict.fromkeys(["elevel", "car", "zipcode"], str))
        gaps = np.random.default_rng(0).random(X.shape) < 0.05
        figures.append(after_fit((X.mask(gaps), y)))
    assert_mean_above(91.8, figures)  # 93.3


def test_fit_with_few_neurons(digits, segments):
    figures = [after_fit(table, max_neurons=60) for table in (digits, segments)]
    assert_mean_above(95.5, figures)  # 96.6


def test_steady_streams(digits, segments, bananas, phishing):
    tables = digits, segments, bananas, phishing
    assert_mean_above(91.6, [along_stream(shuffled(table)) for table in tables])  # 92.7


def test_the_rows_after_a_sudden_drift(segments):
    X, y = shuffled(segments)
    classes, codes = np.unique(y, return_inverse=True)
    swapped = X, np.append(y[:1500], classes[codes[1500:] - 1])
    sine = joined(*(from_river(synth.Sine(f, seed=f), 1500) for f in (0, 2)))
    agrawal = joined(*(from_river(synth.Agrawal(f, seed=f), 1500) for f in (0, 2)))
    figures = [along_stream(table, 1500) for table in (swapped, sine, agrawal)]
    assert_mean_above(91.1, figures)  # 92.2


def test_gradual_drift():
    plane = synth.Hyperplane(seed=0, n_drift_features=5, mag_change=0.005)
    blobs = synth.RandomRBFDrift(
        0, 0, n_classes=4, n_centroids=20, change_speed=0.001, n_drift_centroids=20
    )
    figures = [along_stream(from_river(drift, 5000)) for drift in (plane, blobs)]
    assert_mean_above(85.7, figures)  # 86.9


def test_late_columns(digits, segments):
    figures = [
        after_late_columns((X, y), X.columns[len(X.columns) // 3 :], before=600, after=after)
        for X, y in (digits, segments)
        for after in (150, 600)
    ]
    assert_mean_above(93.8, figures)  # 94.9


def test_a_late_column_of_noise(digits, segments):
    noise = np.random.default_rng(0).normal
    tables = [(X.assign(noise=noise(size=len(y))), y) for X, y in (digits, segments)]
    assert_mean_above(96.8, [after_late_columns(t, ["noise"], 1000, 150) for t in tables])  # 97.9


def test_fit_on_rows_sorted_by_class(digits, segments, phishing):
    figures = [after_sorted_rows(t, "fit") for t in (digits, segments, phishing)]
    assert_mean_above(94.7, figures)  # 95.8


def test_a_stream_sorted_by_class(digits, segments, phishing):
    tables = digits, segments, phishing
    assert_mean_above(94.4, [after_sorted_rows(table, "partial_fit") for table in tables])  # 95.5


def test_a_memory_cap(digits, segments, bananas):
    figures = [in_small_memory(table) for table in (digits, segments, bananas)]
    assert_mean_above(87.3, figures)  # 89.6
