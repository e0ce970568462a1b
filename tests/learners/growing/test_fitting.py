import numpy as np
import pytest

from evergrow.learners.growing.fitting import (
    QUICK,
    THOROUGH,
    Orders,
    fit_layers,
)
from evergrow.learners.growing.gaussians.network import Network
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.trees.forest import Forest
from tests.learners.growing.parts import AMPLE, rings, seeded, table_of
from tests.reference import growing as reference


def fit(table, units="auto", effort=QUICK, room=AMPLE, search=True):
    return fit_layers(table, effort, Orders(units, Recipe(), search), room, seeded())


def chances(table, found, X):
    """Shape (classes, rows)."""
    predictor = Predictor(table.prior).with_slots({1: found.layers})
    return reference.chances(reference.slot_outputs(predictor, X).sum(axis=1).T)


@pytest.mark.parametrize(
    ("units", "kinds"), [("gaussians", [Network]), ("trees", [Forest]), ("auto", [Network, Forest])]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_each_kind_learns_and_its_held_rows_foretell_how_well(units, kinds, classes):
    table, (X, y) = table_of(*rings(1000, classes)), rings(500, classes, seed=1)
    found = fit(table, units)
    later = chances(table, found, X)
    assert [type(layer) for layer in found.layers] == kinds
    assert np.mean(later.argmax(axis=0) == y) > 0.9
    assert found.confidences[0].mean() == pytest.approx(later[y, np.arange(500)].mean(), abs=0.06)


def test_the_kind_that_suits_a_table_gets_the_say():
    X = seeded().normal(size=(1000, 8))
    slanted, stepped = X.sum(axis=1) > 0, (X > 1.4).any(axis=1)
    for y, winner in (slanted, 0), (stepped, 1):
        gains = np.ravel([layer.gain for layer in fit(table_of(X, 1 * y)).layers])
        assert gains[winner] > 0.75 * gains.sum()


def test_labels_of_pure_noise_give_no_confidence():
    X, y = seeded().normal(size=(1000, 5)), seeded(1).integers(2, size=500)
    table = table_of(X[:500], y)
    assert chances(table, fit(table, effort=THOROUGH), X[500:]).max(axis=0).mean() < 0.58


@pytest.mark.parametrize("units", ["gaussians", "trees"])
def test_weights_count_and_an_unusable_column_does_not(units):
    y = seeded().integers(2, size=1000)
    X = np.column_stack([seeded(1).normal(size=1000), y])
    table = table_of(X, y, np.where((X[:, 0] > 0) == y, 1.8, 0.2), unusable=[1])
    found = chances(table, fit(table, units), np.array([[-1.0, 1], [1, 0]]))
    assert found[1] == pytest.approx([0.1, 0.9], abs=0.1)


@pytest.mark.parametrize("room", [Room(0, 0), Room(2, 10**6), Room(999, 6000), Room(999, 30_000)])
@pytest.mark.parametrize("effort", [QUICK, THOROUGH], ids=["quick", "thorough"])
def test_layers_fit_their_room(room, effort):
    layers = fit(table_of(*rings(200, 3)), effort=effort, room=room).layers
    assert not room.less(layers).overdrawn
    assert bool(layers) == bool(room.n_bytes)


@pytest.mark.parametrize("units", ["auto", "gaussians", "trees"])
@pytest.mark.parametrize("cell", [1.0, np.nan])
def test_columns_that_say_nothing_leave_the_classes_shares(units, cell):
    table = table_of(np.full((80, 2), cell), 1 * (np.arange(80) % 4 == 0))
    found = chances(table, fit(table, units, THOROUGH), table.X[:1])
    assert found[1] == pytest.approx([0.25], abs=0.02)


def test_every_row_of_a_tiny_table_is_learned():
    table = table_of(np.eye(6), np.arange(6) % 3)
    assert chances(table, fit(table), table.X)[table.y, np.arange(6)].min() > 0.5


def test_a_fit_outweighs_layers_that_know_nothing_but_not_those_that_know_all():
    X, y = rings(600)
    found = fit(table_of(X, y, unusable=[1]))
    truth = np.eye(2)[found.holdout.judges.y]
    assert found.share_beside(3 * seeded(1).normal(size=truth.shape)) > 0.9
    assert found.share_beside(3 * truth) < 0.1


def test_the_recipe_changes_only_by_a_search():
    table = table_of(*rings(300, noise=4))
    assert fit(table, search=False).recipe == Recipe() != fit(table).recipe
