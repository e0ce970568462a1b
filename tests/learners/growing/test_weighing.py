from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.learners.growing.absences import Columns
from evergrow.learners.growing.fitting import THOROUGH
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.weighing import ABSENT, FADED, ClassWeights, window_table
from tests.learners.growing.parts import seeded


def numbered(y, weights=None):
    return Rows.of(np.arange(len(y), dtype=float)[:, None], y, weights, 0)


def table_from(rows, start=0, most=10**6, prior=None):
    weights = ClassWeights(np.zeros(0), False, rows.y.max() + 1)
    columns = Columns(np.array([False]), np.array([True]), np.array([0]))
    effort = replace(THOROUGH, rows=most)
    return window_table(rows, start, weights, columns, prior, None, effort, seeded())


def test_class_weights_keep_their_ratios_and_average_one_a_row():
    masses = np.array([10, 30, 60])
    weights = ClassWeights(np.array([4.0, 2.0]), False, 3).for_masses(masses)
    assert_allclose(weights / weights[2], [4, 2, 1])
    assert weights @ masses == pytest.approx(100)


def test_balanced_classes_weigh_the_same_in_all_and_an_unseen_one_is_as_the_rarest():
    weights = ClassWeights(np.zeros(0), True, 3)
    rows = numbered(np.repeat([0, 1], [90, 10]), 1e9 * seeded().random(100))
    assert_allclose(np.bincount(rows.y, weights.by_row(rows)), [50, 50])
    assert_allclose(weights.for_masses(np.array([90, 10, 0])), [50 / 90, 5, 5])
    assert_allclose(weights.for_masses(np.zeros(3)), 1)


def test_a_window_of_everything_is_the_rows_with_their_weights():
    rows = numbered(np.arange(100) % 2, np.tile([1e-5, 3e-5], 50))
    table = table_from(rows)
    assert_array_equal(table.X, rows.X)
    assert_allclose(table.weights, np.tile([0.5, 1.5], 50))
    assert_allclose(np.exp(table.prior), [0.25, 0.75], atol=0.01)
    assert table_from(rows, prior=np.float32([1, 2])).prior.tolist() == [1, 2]


def test_rows_before_a_window_fade():
    table = table_from(numbered(np.arange(6000) % 2), start=5000)
    inside = table.X[:, 0] >= 5000
    assert inside.sum() == 1000 and len(table) < 2000
    ratio = table.weights[~inside].sum() / table.weights[inside].sum()
    assert ratio == pytest.approx(FADED, rel=0.2)


def test_a_class_that_stops_appearing_keeps_a_share():
    table = table_from(numbered(np.append(np.arange(3000) % 3, np.arange(900) % 2)), start=3000)
    ratio = table.weights[table.y == 2].sum() / table.weights[table.X[:, 0] >= 3000].sum()
    assert ratio == pytest.approx(ABSENT / 3, rel=0.2)


def test_a_sample_favours_hard_rows_and_weighs_them_back():
    rows = replace(numbered(np.arange(10_000) % 2), misses=np.float32(np.arange(10_000) % 5 == 0))
    table = table_from(rows, most=1000)
    hard = table.X[:, 0] % 5 == 0
    assert len(table) == 1000 and hard.mean() > 0.4
    assert np.average(hard, weights=table.weights) == pytest.approx(0.2, abs=0.03)
