from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels import splitting
from evergrow.kernels.simd import FOUR, LANES
from evergrow.learners.growing.fitting import QUICK, THOROUGH
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.trees import boosting
from evergrow.learners.growing.trees.boosting import HEREDITY, LEAF_RIDGE, LOOK, Booster
from evergrow.learners.growing.trees.questions import SPLIT_RIDGE
from tests.learners.growing.parts import AMPLE, holdout_of, rings, seeded, table_of, untidy_rows
from tests.reference import growing as reference


def derivatives(outputs, rows):
    """A fifth of the rows have no weight."""
    rng = seeded()
    scores, y = 2 * rng.normal(size=(outputs, rows)), rng.integers(max(outputs, 2), size=rows)
    return np.float32(reference.derivatives(scores, y, np.arange(rows) % 5))


@pytest.mark.parametrize("outputs", [1, 3, 6])
@pytest.mark.parametrize("wanted", [60.0, 1e6])
def test_rows_are_drawn_by_their_residuals_and_weighted_back(outputs, wanted):
    (residuals, curvatures), rng, n = derivatives(outputs, 203), seeded(1), 203
    sketch, luck = np.zeros((outputs, 2 * FOUR), "f4"), rng.random(n, "f4")
    sketch[:, :3], sketch[:, -1] = rng.normal(size=(outputs, 3)), 0.5
    rows, records = np.empty(n + 1, int), np.empty((n + FOUR, FOUR), "f4")
    count = splitting.draw_rows(
        residuals, curvatures, sketch, luck, wanted, np.empty(n, "f4"), rows, records
    )
    chances = reference.sampling_chances(residuals, wanted, splitting.EVENNESS)
    drawn = np.flatnonzero(luck < chances)
    assert_array_equal(rows[:count], drawn)
    assert (drawn % 5).all()
    whole = np.column_stack([residuals.T @ sketch[:, :3], curvatures.sum(axis=0) / 2])[drawn]
    assert_allclose(records[:count], whole / chances[drawn, None], rtol=1e-4, atol=1e-5)


def open_cuts(n_bins, most, phase):
    """The first bin, the last, and between them every second, fourth or so."""
    size = next(size for size in 2 ** np.arange(9) if size * most >= n_bins)
    return [b for b in range(n_bins) if b in (0, n_bins - 1) or (b + int(phase * size)) % size == 0]


def assert_best_questions(bins, n_bins, rows, records, candidates, phases, groups, *tree):
    """Each level's question has the greatest gain of those open to it, given those before."""
    bins, records = bins[:, rows], records[: len(rows)].T.astype(float)
    nodes = np.zeros(len(rows), int)
    for *trials, most, feature, cut in zip(candidates, phases, groups, *tree, strict=True):
        gains = {}
        for j, phase in zip(*trials, strict=True):
            own = reference.cut_gains(
                nodes, bins[j], n_bins[j], records[:3], records[3], SPLIT_RIDGE
            )
            for b in open_cuts(n_bins[j], most, phase):
                gains[j, b] = own[b]
        assert gains[feature, cut] == pytest.approx(max(gains.values()), rel=1e-4, abs=1e-4)
        nodes = 2 * nodes + (bins[feature] > cut)


@pytest.mark.parametrize(("depth", "most"), [(1, 256), (3, 256), (7, 256), (3, 8), (7, 37)])
@pytest.mark.parametrize("tried", [4, 8])
def test_the_split_search_finds_the_greatest_gain_at_every_level(depth, most, tried):
    rng, n_bins = seeded(depth), np.array([2, 3, 17, 40, 256])
    bins = rng.integers(n_bins[:, None], size=(5, 500)).astype(np.uint8)
    rows = np.flatnonzero(rng.random(500) < 0.7)
    records = np.float32([*rng.normal(size=(3, 500)), rng.random(500)]).T.copy()
    shape, groups = (depth, tried), np.full(depth, most)
    trials = rng.integers(5, size=shape), rng.random(shape)
    search, tree = (bins, n_bins, rows, records, *trials, groups), np.empty((2, depth), int)
    histogram = np.zeros(FOUR * (most + 2) * max(FOUR << depth - 1, LANES), "f4")
    splitting.choose_questions(*search, SPLIT_RIDGE, histogram, *tree)
    assert_best_questions(*search, *tree)
    assert not histogram.any()  # the next tree counts on it


@pytest.mark.parametrize(("depth", "outputs", "n"), [(1, 1, 203), (3, 4, 9000), (8, 3, 600)])
def test_leaves_get_newton_steps_shrunk_toward_their_parents(depth, outputs, n):
    (residuals, curvatures), rng = derivatives(outputs, n), seeded(1)
    bins = rng.integers(256, size=(9, n)).astype(np.uint8)
    tree, leaves = (rng.permutation(9)[:depth], rng.integers(60, 200, depth)), np.empty(n, "u1")
    splitting.sort_into_leaves(bins, *tree, leaves)
    assert_array_equal(leaves, reference.leaves_of(bins, *tree))

    values = np.empty((1 << depth, outputs), "f4")
    splitting.solve_leaves(leaves, residuals, curvatures, 2.0, 0.8, 0.3, values)
    expected = 0.3 * reference.leaf_values(leaves, depth, residuals, curvatures, 2.0, 0.8)
    assert_allclose(values, expected, atol=1e-5)
    scores = np.ones((outputs, n), "f4")
    splitting.add_values(leaves, values, scores)
    assert_allclose(scores, 1 + expected[leaves].T, atol=1e-5)


def untidy_table(classes, rows=600):
    X, rng = untidy_rows(rows), seeded(1)
    lead = np.nan_to_num(X[:, 0], nan=2) + (X[:, 2] % 2 == 1) + 0.3 * rng.normal(size=rows)
    y = np.digitize(lead, np.quantile(lead, np.arange(1, classes) / classes))
    return table_of(X, y, rng.uniform(0.5, 2, rows), categorical=[2])


def grown(table, holdout, effort=THOROUGH, room=AMPLE):
    booster = Booster(table, holdout, effort, room, seeded())
    while booster.grow():
        pass
    return booster


def boosted(table, forest, trees, weights):
    """Plain boosting on raw rows, with the questions of these trees: its leaves and its scores."""
    values, scores, found = reference.feature_values(forest.features, table.X), table.start(), []
    for t in trees:
        leaves = reference.leaves_of(values, forest.questions[t], forest.thresholds[t])
        slopes, depth = reference.derivatives(scores, table.y, weights), forest.questions.shape[1]
        step = reference.leaf_values(leaves, depth, *slopes, LEAF_RIDGE, HEREDITY)
        found.append(boosting.THOROUGH.rate * step)
        scores = scores + found[-1][leaves].T
    return np.array(found), scores


@pytest.mark.parametrize(("classes", "folds"), [(2, 1), (3, 1), (6, 3)])
@pytest.mark.parametrize("overlapped", [0, boosting.OVERLAPPED])
def test_a_whole_run_is_plain_boosting_on_the_raw_rows(classes, folds, overlapped, monkeypatch):
    monkeypatch.setattr(boosting, "OVERLAPPED", overlapped)
    table, effort = untidy_table(classes, 1000), replace(THOROUGH, trees=LOOK)
    holdout = holdout_of(table, folds)
    booster = grown(table, holdout, effort)
    forest = booster.finish(1.0)
    assert forest.n_trees == folds * LOOK
    for fold, trees in enumerate(np.split(np.arange(forest.n_trees), folds)):
        held = holdout.folds == fold
        outputs = boosted(table, forest, trees, table.weights * ~held)[1] - table.start()
        assert_allclose(booster.held[:, held[holdout.rows]], outputs[:, held], atol=1e-4)
        leaves = boosted(table, forest, trees, table.weights)[0] / folds
        assert_allclose(forest.leaves[trees], table.objective.to_classes(leaves), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_a_runs_searches_see_the_true_gains_of_training_rows_only(classes, monkeypatch):
    table, real, searches = untidy_table(classes, 200), splitting.choose_questions, []

    def checked(*arguments):
        real(*arguments)
        assert_best_questions(*arguments[:7], *arguments[-2:])
        searches.append([array.copy() for array in arguments[2:4]])

    monkeypatch.setattr(splitting, "choose_questions", checked)
    holdout = holdout_of(table)
    grown(table, holdout, replace(THOROUGH, trees=2))
    assert len(searches) == 2 and not any(np.isin(x, holdout.rows).any() for x, _ in searches)
    # With so few classes the sketch loses nothing: a record has its row's length, over its chance.
    rows, records = searches[0][0], searches[0][1][: len(searches[0][0])]
    residuals, curvatures = reference.derivatives(table.start(), table.y, table.weights)
    expected = np.linalg.norm(residuals, axis=0) / curvatures.sum(axis=0) * (classes - 1)
    assert_allclose(np.linalg.norm(records[:, :3], axis=1) / records[:, 3], expected[rows], 1e-4)


def test_growth_goes_on_while_the_held_rows_gain():
    X, y = rings(600)
    counts = []
    for labels in (y, seeded().permutation(y)):
        table = table_of(X, labels)
        counts.append(grown(table, holdout_of(table)).finish(1.0).n_trees)
    assert counts[0] > 4 * LOOK and counts[1] <= 3 * LOOK


def test_a_forest_fits_its_room_and_one_without_a_gain_keeps_only_a_few_questions():
    table = untidy_table(3)
    booster = grown(table, holdout_of(table), QUICK, Room(0, 12_000))
    assert 8000 < booster.finish(1.0).n_bytes <= 12_000
    idle = booster.finish(0.0)
    assert (idle.n_trees, len(idle.questions)) == (0, LOOK)


def test_a_stream_waits_for_fewer_trees_where_there_are_many_scores():
    table = untidy_table(classes=50, rows=20_000)
    quick, thorough = (
        Booster(table, holdout_of(table, 1), effort, AMPLE, seeded()).most
        for effort in (QUICK, THOROUGH)
    )
    assert LOOK <= quick <= boosting.PAUSE / (50 * 20_000) < QUICK.trees <= thorough
