import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.learners.growing.holdout import (
    FEWEST_ROWS,
    FOLDS,
    LEAST_GAIN,
    Holdout,
)
from tests.learners.growing.parts import holdout_of, rings, seeded, table_of


def test_rows_are_held_back_in_stretches_that_include_the_last():
    holdout = holdout_of(table_of(*rings(1000)))
    assert len(holdout.rows) == pytest.approx(1000 / FOLDS, abs=2)
    assert holdout.rows[-1] == 999
    assert 1 <= np.count_nonzero(np.diff(holdout.rows) > 1) < 10


def test_no_more_rows_are_held_than_judging_needs():
    holdout = Holdout.of(table_of(*rings(4000)), 1, 100)
    assert 80 <= len(holdout.rows) <= 120


def test_each_class_of_a_sorted_table_is_in_every_fold_but_a_lone_row_in_none():
    y = np.repeat([0, 1, 2, 3], [460, 30, 9, 1])
    holdout = holdout_of(table_of(rings(500)[0], y), FOLDS)
    for label in range(3):
        assert set(holdout.folds[y == label]) == set(range(FOLDS))
    assert holdout.rows.tolist() == list(range(499))


@pytest.mark.parametrize("y", [np.arange(FEWEST_ROWS - 1) % 2, np.zeros(99, int)])
def test_a_table_that_cannot_be_judged_trains_on_every_row(y):
    table = table_of(rings(len(y))[0], y)
    holdout = holdout_of(table)
    assert (holdout.n_held, len(holdout.rows)) == (0, 0)
    assert_array_equal(holdout.training_weights(table.weights), [table.weights])


def test_nothing_is_held_back_where_every_class_has_one_row():
    holdout = holdout_of(table_of(rings(99)[0], np.arange(99)))
    assert (holdout.n_held, len(holdout.rows)) == (0, 0)


def test_a_held_row_is_judged_by_the_fit_that_gave_it_no_weight():
    table = table_of(*rings(200))
    holdout = holdout_of(table, 3)
    unseen = [weights == 0 for weights in holdout.training_weights(table.weights)]
    assert_array_equal(np.flatnonzero(np.sum(unseen, axis=0) == 1), holdout.rows)
    scores = [table.start() + np.where(each, np.arange(200), -1).astype("f4") for each in unseen]
    assert_allclose(holdout.gathered(scores, holdout.rows)[0], holdout.rows, atol=1e-4)


def judged_by(truth):
    y = (truth + seeded(5).gumbel(size=truth.shape)).argmax(axis=0)
    return holdout_of(table_of(rings(len(y))[0], y), FOLDS)


def test_blending_finds_the_gains_that_made_the_labels():
    first, second = seeded().normal(size=(2, 3, 4000)).astype("f4")
    holdout = judged_by(1.5 * first + 0.4 * second)
    gains, loss = holdout.blend([first, second])
    assert_allclose(gains, [1.5, 0.4], atol=0.1)
    assert loss == pytest.approx(holdout.loss(1.5 * first + 0.4 * second), rel=0.005)


def test_of_two_alike_layers_the_worse_gets_no_gain_and_the_better_its_own():
    truth, noise = 2 * seeded().normal(size=(2, 3, 1000)).astype("f4")
    holdout, better = judged_by(truth), 2 * truth + 0.5 * noise
    gains = holdout.blend([better, better + 0.3 * noise])[0]
    assert_allclose(gains, [holdout.blend([better])[0][0], 0], atol=0.03)


def test_a_misleading_layer_gets_no_gain_unless_it_is_alone():
    first, second = seeded().normal(size=(2, 3, 1000)).astype("f4")
    holdout = judged_by(first - second)
    assert holdout.blend([first, second])[0][1] == 0
    assert holdout.blend([second])[0] == pytest.approx([LEAST_GAIN])
