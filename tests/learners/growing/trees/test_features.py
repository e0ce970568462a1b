import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels.binning import BINS
from evergrow.learners.growing.trees import features as module
from evergrow.learners.growing.trees.features import (
    COMMON,
    FEW_VALUES,
    MEANS,
    PRIOR_ROWS,
    Binned,
    chosen,
    values_of,
)
from tests.learners.growing.parts import any_forest, seeded, table_of, untidy_rows
from tests.reference import growing as reference


def binned_of(X, y=None, bins=BINS, **options):
    y = np.arange(len(X)) % 2 if y is None else y
    return Binned.of(table_of(np.reshape(X, (len(y), -1)), y, **options), bins, seeded())


def test_values_of_numbers_gaps_and_known_and_unknown_categories():
    X, features = untidy_rows(150), any_forest().features
    X[:3, 2] = 4, 1e18, -7
    expected, some = reference.feature_values(features, X), np.array([3, 0])
    assert_array_equal(values_of(X, features), expected)
    assert_array_equal(values_of(X, chosen(features, some)), expected[some])


@pytest.mark.parametrize("most", [16, BINS])
def test_bins_count_the_edges_below_and_are_evenly_filled(most):
    X = seeded().lognormal(size=(20 * BINS, 2))
    X[::10, 1] = np.nan
    binned = binned_of(X, bins=most)
    assert_array_equal(binned.bins, reference.bins(values_of(X, binned.features), binned.edges))
    assert_array_equal(binned.n_bins, binned.bins.max(axis=1).astype(int) + 1)
    assert (binned.n_bins > 0.85 * most).all() and (binned.n_bins <= most).all()
    assert np.bincount(binned.bins[0]).max() < 1.25 * len(X) / most
    assert_array_equal(binned.bins[1] == 0, np.isnan(X[:, 1]))


def test_few_values_each_get_a_bin_however_near_or_large():
    values = [np.nan, -1.7e308, 0, 5e-324, 1, np.nextafter(1, 2), 1 + 4e-16, 1.6e308, 1.7e308]
    assert binned_of(np.array(values)).bins.tolist() == [list(range(9))]
    assert binned_of(np.array([1.0, 2, 6])).edges[0, :3].tolist() == [1.5, 4, np.inf]


def test_a_column_of_mostly_zeros_keeps_its_detail():
    assert binned_of(np.append(np.zeros(9500), 1 + np.arange(500)), bins=32).n_bins > 20


def test_constant_and_unusable_columns_have_no_feature():
    X = np.column_stack([np.full((9, 3), [1, np.nan, 0]), np.arange(27).reshape(9, 3)])
    assert binned_of(X, categorical=[2, 5], unusable=[3, 5]).features.sources.tolist() == [4]


def test_a_gap_is_typical_unless_the_table_had_gaps():
    X = np.array([[0, 1], [1, 1], [2, np.nan], [5, 9], [90, 9]])
    # Between the median's neighbours, so that a model without rows shows no row's value.
    assert values_of(np.full((1, 2), np.nan), binned_of(X).features).tolist() == [[3], [-np.inf]]


@pytest.mark.parametrize("count", [2, FEW_VALUES])
def test_few_categories_get_indicators(count):
    codes = np.append(np.nan, np.arange(count - 1))
    features = binned_of(np.tile(codes, 5), categorical=[0]).features
    expected = np.eye(count, count + 1)[count == 2 :]  # of two values, one says all
    assert_array_equal(values_of(np.append(codes, 77)[:, None], features), expected)


def test_many_categories_get_a_shrunken_mean_and_a_count():
    rng, rows = seeded(), 20 * COMMON
    codes, weights = rng.integers(-1, FEW_VALUES + 2, size=rows), rng.uniform(0.5, 2, rows)
    y = 1 * (rng.random(rows) < (codes + 2) / (FEW_VALUES + 4))
    binned = binned_of(np.where(codes < 0, np.nan, codes), y, weights=weights, categorical=[0])
    prior, groups = np.average(y, weights=weights), codes + 1
    sums = np.bincount(groups, weights * y) + PRIOR_ROWS * prior
    means = sums / (np.bincount(groups, weights) + PRIOR_ROWS)
    asked = np.array([np.nan, *range(FEW_VALUES + 2), 77])[:, None]
    expected = [[*means, prior], [*np.bincount(groups), 0]]
    assert_allclose(values_of(asked, binned.features), expected, rtol=1e-5)


def test_a_rare_categorys_bins_do_not_show_a_rows_own_label():
    X, y = (np.arange(2000) // 2.0)[:, None], seeded().integers(2, size=2000)
    binned = binned_of(X, y, categorical=[0])
    assert np.corrcoef(values_of(X, binned.features)[0], y)[0, 1] > 0.5
    assert abs(np.corrcoef(binned.bins[0], y)[0, 1]) < 0.08
    y = np.repeat(y[::2], 2)  # now its twin's label does tell
    assert np.corrcoef(binned_of(X, y, categorical=[0]).bins[0], y)[0, 1] > 0.5


def test_many_classes_give_a_bounded_number_of_means():
    X, y = seeded().integers(20, size=1000), np.arange(1000) % (2 * MEANS)
    assert len(binned_of(X, y, categorical=[0]).bins) == MEANS + 1


def test_blocks_of_features_leave_no_trace(monkeypatch):
    X = untidy_rows(200)
    whole = binned_of(X, categorical=[2])
    monkeypatch.setattr(module, "BLOCK_CELLS", 1)
    assert_array_equal(binned_of(X, categorical=[2]).bins, whole.bins)
