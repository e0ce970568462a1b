import copy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels.scoring import BLOCK, LONG, SLOTS
from evergrow.kernels.simd import FOUR
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.trees.forest import Forest
from tests.learners.growing.parts import any_forest, seeded, untidy_rows
from tests.reference import growing as reference

X = untidy_rows(4 * BLOCK + 3)


def scores(forest, X):
    predictor = Predictor(np.zeros(forest.leaves.shape[2], "f4")).with_slots({LONG: [forest]})
    return predictor.scores(X, np.ones(SLOTS))


@pytest.mark.parametrize(
    ("trees", "classes", "depth"), [(1, 1, 1), (2, 2, 3), (7, 4, 6), (30, 5, 8), (3, 9, 2)]
)
def test_scores_of_raw_rows_with_gaps_and_unknown_categories(trees, classes, depth):
    forest = any_forest(trees, classes, depth, gain=0.5)
    assert np.isnan(X).any(axis=0).all() and np.nanmax(X[:, 2]) >= forest.features.sizes.max()
    assert_allclose(scores(forest, X), 0.5 * reference.forest_outputs(forest, X), atol=1e-5)


def stump(threshold):
    questions, leaves = np.array([[0]]), np.float32([[[0], [1]]])
    return replace(
        any_forest(), questions=questions, thresholds=np.array([[threshold]]), leaves=leaves
    )


@pytest.mark.parametrize("threshold", [1e9 + 0.5, 1e-300, -np.inf])
def test_only_a_value_above_the_threshold_goes_right_in_full_precision(threshold):
    cells = np.array([np.nan, threshold, np.nextafter(threshold, np.inf)])
    assert scores(stump(threshold), np.tile(cells[:, None], 3)).ravel().tolist() == [0, 0, 1]


def test_pruning_drops_unused_features_and_changes_no_score():
    forest = any_forest()
    forest.questions[:] = np.where(forest.questions % 2, 3, 1)
    pruned = forest.pruned()
    assert pruned.features.sources.tolist() == [1, 2] and len(pruned.features.table) == 5
    assert_array_equal(scores(pruned, X), scores(forest, X))
    assert pruned.n_bytes == pruned.feature_bytes + 5 * Forest.tree_bytes(3, 3)


def test_every_copy_has_room_for_the_kernels_to_read_past_its_last_leaf():
    forest = any_forest()
    for each in (forest, copy.deepcopy(forest), forest.snapshot(), forest.with_class()):
        assert each.leaves.base.size >= each.leaves.size + FOUR - 1


@pytest.mark.parametrize(("classes", "depth"), [(1, 1), (3, 3), (9, 8)])
def test_effects_add_up_to_the_change_from_the_first_row(classes, depth):
    forest, leads = any_forest(9, classes, depth), seeded().normal(size=(len(X) - 1, classes))
    outputs = reference.forest_outputs(forest, X)
    expected = ((outputs[1:] - outputs[0]) * leads).sum(axis=1)
    assert_allclose(forest.effects(X, leads).sum(axis=1), expected, atol=1e-5)


def test_with_two_columns_effects_are_shapley_values_however_often_each_is_asked_about():
    forest, (usual, row) = any_forest(9, 1, 6), np.array([[-1.0, 0.8, 0], [0.7, -0.9, 3]])
    forest.questions[:] %= 2
    corners = np.array([usual, [row[0], usual[1], 0], [usual[0], row[1], 0], row])
    neither, first, second, both = reference.forest_outputs(forest, corners).ravel()
    shapley = (first - neither + both - second) / 2, (second - neither + both - first) / 2, 0
    assert_allclose(forest.effects(corners[[0, 3]], np.ones((1, 1)))[0], shapley, atol=1e-5)


def test_the_typical_category_has_the_typical_statistics():
    forest = any_forest()
    forest.typical[:] = -np.inf, 0.5, *forest.features.table[[3, 8]]
    assert forest.typical_cells() == {1: 0.5, 2: 2}
