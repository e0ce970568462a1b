import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.learners.growing.table import (
    CERTAIN,
    CLASS_FLOOR,
    EASY,
    HARD,
    draw,
    draw_with_floor,
    hardness_of,
    unit_weights,
)
from tests.learners.growing.parts import rings, seeded, table_of


def test_rows_that_fit_are_all_drawn():
    rows, chances = draw(np.array([0, 1.0, 5]), 3, seeded())
    assert (rows.tolist(), chances.tolist()) == ([0, 1, 2], [1, 1, 1])


def test_a_sample_weighted_back_stands_for_every_row():
    priorities, rng, totals = np.geomspace(1, 20, 30), seeded(), np.zeros(30)
    for _ in range(4000):
        rows, chances = draw(priorities, 12, rng)
        assert len(rows) == 12 and (np.diff(rows) > 0).all()
        totals[rows] += 1 / chances
    assert_allclose(totals / 4000, 1, atol=0.15)
    assert totals.mean() / 4000 == pytest.approx(1, abs=0.015)


def test_certain_rows_are_drawn_and_those_without_priority_come_last():
    priorities = np.repeat([0, 1, CERTAIN], [50, 50, 5])
    rows, chances = draw(priorities, 20, seeded())
    assert rows.min() >= 50
    assert (rows[-5:].tolist(), chances[-5:].tolist()) == ([*range(100, 105)], [1] * 5)
    rows, chances = draw(priorities, 70, seeded())
    assert len(rows) == 70 and chances.min() > 0


def test_a_rare_class_keeps_its_floor_and_its_true_weight():
    y, rng = np.repeat([0, 2], [1000 * CLASS_FLOOR, 3 * CLASS_FLOOR]), seeded()
    samples = [draw_with_floor(np.ones(len(y)), y, 20 * CLASS_FLOOR, rng) for _ in range(20)]
    counts = np.mean([np.bincount(y[rows]) for rows, _ in samples], axis=0)
    masses = np.mean([np.bincount(y[rows], 1 / chances) for rows, chances in samples], axis=0)
    assert counts[2] == pytest.approx(CLASS_FLOOR, rel=0.15)
    assert_allclose(masses, np.bincount(y), rtol=0.1)


def test_hardness_rises_with_the_miss_between_its_limits():
    middle = (1 + EASY) / 2
    assert_allclose(hardness_of(np.float32([0, middle * HARD, 1])), [EASY, middle, 1], rtol=1e-6)


def test_taken_rows_are_weighted_back():
    table = table_of(*rings(10), weights=np.arange(10))
    part = table.take(np.array([2, 7]), np.array([0.5, 1]))
    assert part.weights.tolist() == [4, 7]
    assert_array_equal(part.X, table.X[[2, 7]])
    assert_array_equal(part.y, table.y[[2, 7]])


def test_unit_weights_keep_their_ratios_and_count_a_hard_row_as_one():
    weights, hardness = np.array([1e9, 1e9, 4e9]), np.float32([1, 1, 1e-6])
    assert_allclose(unit_weights(weights, hardness), [1, 1, 4], rtol=1e-4)
