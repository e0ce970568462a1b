import numpy as np
import pytest
from numpy.testing import assert_allclose

from evergrow.kernels.embedding import ABSENCE, NUMBER
from evergrow.learners.growing.gaussians.metric import LONE_CATEGORIES, Metric, plain_metric
from tests.learners.growing.parts import seeded, untidy_rows
from tests.reference import growing as reference


def metric_of(X, categorical=(), unusable=(), most=None):
    columns = np.arange(X.shape[1])
    return plain_metric(X, np.isin(columns, categorical), ~np.isin(columns, unusable), most)


def features(metric):
    return set(zip(metric.sources.tolist(), metric.codes.tolist(), strict=True))


@pytest.mark.parametrize(("copies", "dimensions"), [(1, None), (1, 3), (4, 17)])
def test_embedding_of_numbers_gaps_and_categories(copies, dimensions):
    X, rng, count = untidy_rows(40) + np.array([1e6, 0, 0]), seeded(), 5 * copies
    X[3, 1] = 1e90
    sources, codes = np.tile([[0, 1, 1, 2, 2], [NUMBER, NUMBER, ABSENCE, 0, 2]], copies)
    centres, scales = np.tile([[1e6, 0.5, 0, 0, 0], [2.0, 3, 1, 1, 1]], copies)
    rotation = dimensions and rng.normal(size=(count, dimensions)).astype("f4")
    metric = Metric(sources, codes, centres, scales, rng.random(count, "f4"), 1.5, rotation)
    assert_allclose(metric.embed(X), reference.embed(metric, X), rtol=1e-5, atol=1e-5)


def test_whatever_varies_and_may_be_read_gets_a_feature():
    X = np.column_stack([untidy_rows(300), np.full((300, 3), [7, np.nan, 0]), np.arange(300)])
    X[0, 5] = 1
    found = features(metric_of(X, categorical=[2], unusable=[1, 6]))
    categories = {(2, code) for code in range(6)}
    assert found == {(0, NUMBER), (0, ABSENCE), (2, ABSENCE), (5, NUMBER), *categories}


def test_units_offsets_and_outliers_do_not_move_the_points():
    X = seeded().normal(size=(101, 2))
    other = X * [1e-9, 1e3] + [0, 1e6]
    other[outlier := X[:, 0].argmax(), 0] = 1e30
    points = [np.delete(metric_of(each).embed(each), outlier, axis=0) for each in (X, other)]
    assert_allclose(*points, atol=1e-5)


def test_of_many_categories_the_common_ones_are_kept_and_every_column_has_some():
    many = np.append(np.arange(3 * LONE_CATEGORIES), [999] * 8)
    X = np.column_stack([many, np.arange(len(many)) % 3, np.arange(len(many))]).astype(float)
    assert np.bincount(metric_of(X, [0, 1]).sources).tolist() == [LONE_CATEGORIES, 3, 1]
    assert features(metric_of(X, [0, 1], most=3)) == {(0, 999), (1, 0), (2, NUMBER)}
