from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.learners.growing.reserve import KEPT, NEWEST, Reserve, Rows
from tests.learners.growing.parts import seeded


def numbered(count, y=None, weights=None):
    """Each row's first cell is its arrival."""
    y = np.arange(count) % 2 if y is None else y
    return Rows.of(np.arange(count)[:, None] * np.ones(2), y, weights, 0)


def filled(rows, most, batch=10**6, seed=0):
    reserve, rng, dropped = (
        Reserve(Rows.of(np.zeros((0, 2)), np.zeros(0, int), None, 0)),
        seeded(seed),
        0,
    )
    while len(rows):
        dropped += reserve.make_room(most, rng, min(batch, len(rows)))
        assert reserve.free > 0 and len(reserve.places) <= most
        count = min(batch, reserve.free)
        reserve.extend(rows.take(slice(count)))
        rows = rows.take(slice(count, None))
    return reserve, dropped


def test_every_row_is_kept_while_there_is_room():
    reserve, dropped = filled(numbered(300), 300, batch=7)
    assert dropped == 0
    assert_array_equal(reserve.rows.X, numbered(300).X)
    assert reserve.n_bytes == sum(array.nbytes for array in vars(reserve.rows).values())
    assert reserve.rows.since(297).arrivals.tolist() == [297, 298, 299]


def test_thinning_keeps_the_order_and_leaves_the_newest_rows_whole():
    reserve, size = filled(numbered(400), 400)[0], int(KEPT * 400)
    assert reserve.make_room(400, seeded()) == 400 - size
    rows, newest = reserve.rows, int(NEWEST * size)
    assert (np.diff(rows.arrivals) > 0).all()
    assert_array_equal(rows.X[:, 0], rows.arrivals)
    assert rows.since(400 - newest).weights.tolist() == [1] * newest


def test_a_thinned_reserve_favours_hard_rows_and_still_stands_for_all():
    hard = np.arange(6000) % 4 == 0
    rows = replace(numbered(6000, weights=1.0 + np.arange(6000) % 3), misses=np.float32(hard))
    samples = [filled(rows, 1000, seed=seed)[0].rows for seed in range(10)]
    assert np.mean([each.misses.mean() for each in samples]) > 0.5
    strata = [2 * (each.arrivals // 3000) + hard[each.arrivals] for each in (rows, *samples)]
    true, *found = map(
        np.bincount, strata, [each.weights for each in (rows, *samples)], strict=True
    )
    assert_allclose(np.mean(found, axis=0), true, rtol=0.12)


def test_an_early_rare_class_outlasts_many_thinnings():
    reserve, dropped = filled(numbered(20_000, y=1 * (np.arange(20_000) >= 5)), 400)
    assert np.count_nonzero(reserve.rows.y == 0) == 5
    assert dropped + len(reserve) == 20_000 == reserve.total_weight


@pytest.mark.parametrize("batch", [1, 37])
def test_the_batches_leave_no_trace(batch):
    rows = numbered(500, weights=seeded().random(500))
    whole, parts = filled(rows, 100)[0], filled(rows, 100, batch)[0]
    assert parts.total_weight == whole.total_weight
    for name, array in vars(whole.rows).items():
        assert_array_equal(getattr(parts.rows, name), array)


def test_earlier_rows_lack_a_later_column():
    reserve = filled(numbered(3), 100)[0]
    reserve.add_columns(1)
    assert_array_equal(reserve.rows.X, [[0, 0, np.nan], [1, 1, np.nan], [2, 2, np.nan]])
