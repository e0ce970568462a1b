import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels.scoring import LONG, SLOTS
from evergrow.kernels.tiles import TILE
from evergrow.learners.growing.gaussians.network import Network
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.predictor import Predictor
from tests.learners.growing.parts import any_network, seeded, untidy_rows
from tests.reference import growing as reference

X = untidy_rows(21)


@pytest.mark.parametrize("neurons", [1, TILE, 2 * TILE + 2])
@pytest.mark.parametrize("rotated", [False, True])
def test_outputs(neurons, rotated):
    network = any_network(neurons, gain=0.5, places=neurons + TILE, rotated=rotated)
    expected = reference.network_outputs(network, X)
    predictor = Predictor(np.zeros(3, "f4")).with_slots({LONG: [network]})
    assert_allclose(predictor.scores(X, np.ones(SLOTS)), 0.5 * expected, atol=1e-4)


def test_neurons_come_back_from_their_tiles():
    network = any_network(TILE + 3)
    again = Network.of(network.metric, network.neurons, network.bias, 1.0, 3 * TILE)
    assert (again.n_neurons, again.places) == (TILE + 3, 3 * TILE)
    assert_array_equal(again.neurons.weights, network.neurons.weights)
    assert_array_equal(again.points, network.metric.embed(network.neurons.centres))


@pytest.mark.parametrize("n_bytes", [0, 3000, 4000, 4500, 7000, 20_000])
def test_the_most_neurons_fit_and_one_more_would_not(n_bytes):
    metric = any_network().metric
    most = Network.most_neurons(Room(10**6, n_bytes), metric, 3, 3)
    assert any_network(most + 1).n_bytes > n_bytes
    assert most == 0 or any_network(most).n_bytes <= n_bytes
    assert Network.most_neurons(Room(2, n_bytes), metric, 3, 3) == min(most, 2)


@pytest.mark.parametrize("neurons", [0, 20, TILE + 6])
@pytest.mark.parametrize("rotated", [False, True])
def test_effects_add_up_to_the_change_from_the_first_row(neurons, rotated):
    network = any_network(neurons, places=2 * TILE + 1, rotated=rotated)
    rows = np.vstack([[0.5, -1, 4], X, [0.5, -1, 4], [0.5001, -1, 4], [1e4, -1, 2]])
    outputs, leads = reference.network_outputs(network, rows), seeded().normal(size=(24, 3))
    effects, changes = network.effects(rows, leads), outputs[1:] - outputs[0]
    assert_allclose(effects.sum(axis=1), (changes * leads).sum(axis=1), atol=1e-4)
    assert not effects[rows[1:] == rows[0]].any()


def test_a_neurons_change_is_shared_as_the_change_in_its_squared_distance():
    network, rows = any_network(1), seeded().normal(size=(9, 3))
    squares = np.square(network.metric.embed(rows) - network.points)
    moves, effects = squares[1:] - squares[0], network.effects(rows, np.ones((8, 3)))
    shares = moves / moves.sum(axis=1, keepdims=True)
    assert_allclose(effects, shares * effects.sum(axis=1, keepdims=True), rtol=1e-3)
