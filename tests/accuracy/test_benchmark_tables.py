"""The default learner's accuracy on the benchmark tables. These tests skip without them."""

from functools import cache

import pandas as pd
import pytest

from tests.accuracy.support import (
    accuracy,
    after_fit,
    after_late_columns,
    after_sorted_rows,
    along_stream,
    assert_mean_above,
    assert_mean_below,
    in_small_memory,
    learner,
    loss,
    shuffled,
    split,
)

ROWS = 5000  # of a larger table, to keep the tests quick


@pytest.fixture(scope="module")
def read(data_folder):
    @cache
    def read(name):
        if not (path := data_folder / f"{name}.csv.gz").exists():
            pytest.skip(f"the benchmark data has no {name}")
        X = pd.read_csv(path, dtype={"class": str})
        return X, X.pop("class").to_numpy(str)

    return read


def test_fit_on_small_tables(read):
    tables = map(read, ["pima", "breast_w", "heart", "ionosphere", "vehicle", "glass", "sonar"])
    figures = [after_fit(table, seed) for table in tables for seed in range(3)]
    assert_mean_above(82.9, figures)  # 84.0


def test_fit_on_wide_tables(read):
    assert_mean_above(91.1, [after_fit(read(name)) for name in ("gcm", "musk1", "semeion")])  # 92.2


def test_fit_on_measurements(read):
    names = "satimage", "pendigits", "spambase", "magic"
    assert_mean_above(92.0, [after_fit(read(name), rows=ROWS) for name in names])  # 93.1


def test_fit_on_the_whole_of_letter(read):
    assert_mean_above(96.9, [after_fit(read("letter"))])  # 98.0


def test_fit_on_everyday_tables(read):
    names = "adult", "credit_scoring", "german_credit", "hpc_jobs", "telco_churn"
    splits = [split(read(f"everyday/{name}"), rows=ROWS) for name in names]
    trials = [(learner().fit(*train), test) for train, test in splits]
    assert_mean_above(80.8, [accuracy(*trial) for trial in trials])  # 81.9
    assert_mean_below(0.451, [loss(*trial) for trial in trials])  # 0.426


def test_steady_streams(read):
    tables = map(read, ["letter", "satimage", "magic", "everyday/adult"])
    assert_mean_above(85.1, [along_stream(shuffled(table, rows=ROWS)) for table in tables])  # 86.1


def test_streams_in_their_own_order(read):
    tables = map(read, ["elec2", "noaa_weather", "outdoor", "streams/rialto"])
    assert_mean_above(85.0, [along_stream((X[:ROWS], y[:ROWS])) for X, y in tables])  # 86.1


def test_late_columns(read):
    tables = map(read, ["letter", "pendigits", "magic"])
    figures = [
        after_late_columns((X, y), X.columns[len(X.columns) // 2 :], before=1200, after=400)
        for X, y in tables
    ]
    assert_mean_above(84.3, figures)  # 85.5


def test_a_stream_sorted_by_class(read):
    tables = [shuffled(read(name), rows=ROWS) for name in ("satimage", "pendigits", "magic")]
    assert_mean_above(89.9, [after_sorted_rows(table, "partial_fit") for table in tables])  # 91.0


def test_a_memory_cap(read):
    names = "satimage", "pendigits", "magic"
    assert_mean_above(87.6, [in_small_memory(read(name), ROWS) for name in names])  # 89.2
