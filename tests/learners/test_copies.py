import numpy as np
import pytest
from numpy.testing import assert_array_equal

from evergrow.learners.copies import (
    RECURRING,
    among,
    copies_among,
    first_copies,
    occurrence,
    row_hashes,
    with_labels,
)


def rows(count, values=None, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 4)) if values is None else rng.integers(values, size=(count, 4))
    return X.astype(float), rng.integers(2, size=count)


def found(new, old):
    return copies_among(row_hashes(new[0]), new[1], row_hashes(old[0]), old[1])


def test_hashes_tell_rows_apart_by_value_only():
    X = np.array([[0.0, np.nan], [-0.0, -np.nan], [np.nan, 0], [1, 2], [2, 1], [-1, -2], [0, 0]])
    hashes = row_hashes(X)
    assert hashes[0] == hashes[1] and len(set(hashes)) == 6


def test_hashes_outlast_a_parsers_last_bit_and_empty_columns():
    X = rows(200)[0].round(3)
    assert_array_equal(row_hashes(np.nextafter(X, X * 2)), row_hashes(X))
    assert_array_equal(row_hashes(np.c_[X, np.full(200, np.nan)]), row_hashes(X))


def test_a_sum_of_hashes_notices_labels_that_change_places():
    X, y = rows(50)
    assert with_labels(row_hashes(X), y).sum() != with_labels(row_hashes(X), np.roll(y, 1)).sum()


def test_looking_hashes_up():
    hashes, wanted = row_hashes(rows(500, 4)[0]), row_hashes(rows(40, 4, seed=1)[0])
    assert_array_equal(among(hashes, wanted), np.isin(hashes, wanted))
    assert not among(hashes, wanted[:0]).any()
    assert occurrence(np.array([5, 3, 5, 5, 3])).tolist() == [0, 0, 1, 2, 1]


def test_copies_in_a_table_point_to_their_first_unless_they_recur():
    X, y = rows(300)
    X[200:], y[200:] = X[:100], y[:100]
    often = np.linspace(100, 199, RECURRING + 1).astype(int)
    X[often], y[often] = 7, 0
    assert_array_equal(first_copies(X, y, y), np.r_[:200, :100])


def test_twins_by_chance_are_no_copies():
    X, y = rows(400, 4)
    assert first_copies(X, y, y) is None


def test_each_old_row_accounts_for_one_new_row_in_any_order():
    X, y = rows(600)
    again = np.r_[np.random.default_rng(1).permutation(600), 0]
    copies = found((X[again], y[again]), (X[:400], y[:400]))
    assert_array_equal(copies, np.r_[again[:-1] < 400, False])


@pytest.mark.parametrize("values", [2, 6, 12])
def test_fresh_rows_of_coarse_columns_are_no_copies(values):
    assert not found(rows(1000, values, seed=1), rows(3000, values)).any()


def test_the_same_cells_with_labels_of_their_own_are_new_observations():
    X, rng = rows(2000)[0], np.random.default_rng(1)
    first, second = (rng.random((2, 2000)) < 0.03).astype(int)
    assert not found((X, second), (X, first)).any()
