import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels.online import HEAVIEST, Layers, answer_and_step
from evergrow.kernels.scoring import (
    BLOCK,
    FAST_GAUSSIANS,
    FAST_TREES,
    FITTED,
    LONG,
    SLOW_GAUSSIANS,
    SLOW_TREES,
)
from evergrow.kernels.steps import FAINT, NEAREST, Truth
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.steps import (
    FAST_SHARPNESS,
    FITTED_TREES,
    PACES,
    REPLAY_ROWS,
    fresh_steps,
)
from tests.learners.growing.parts import AMPLE, any_forest, any_network, seeded, untidy_rows
from tests.reference import growing as reference

PRIOR = np.float32([0.3, -0.2, 0])
FITTED_LAYERS = [any_network(), any_forest(gain=0.3)]


def noisy_rows(count):
    X, rng = untidy_rows(count), seeded(1)
    y = np.where(rng.random(count) < 0.2, 2, X[:, 0] > 0)
    return Rows.of(X, y, rng.choice([0.01, 1, 2], count), 0)


def fresh(rows, room=AMPLE):
    steps, layers = fresh_steps(FITTED_LAYERS, Mixing.fresh(1), room, rows, 10, seeded())
    return steps, Predictor(PRIOR).with_slots({LONG: FITTED_LAYERS} | layers)


from_python = numba.njit(lambda *arguments: answer_and_step(*arguments))


def stepped(steps, predictor, rows, block=BLOCK):
    """Each row's outputs from before its step, and the scores of the fitted layers."""
    arrays, outputs = (Layers(*predictor.arrays), steps.arrays(predictor)), []
    for first in range(0, len(rows), block):
        weights = np.tile(np.float32(rows.weights[first : first + block]), (2, 1))
        truth = Truth(rows.y[first : first + block], np.zeros(0, np.float32), 1.0)
        outputs.append(from_python(rows.X, first, truth, weights, *arrays)[0][:, :, :3])
    base = reference.slot_outputs(predictor, rows.X)[:, :FITTED].sum(axis=1)
    return np.concatenate(outputs), base


@pytest.mark.parametrize("slot", [SLOW_TREES, FAST_TREES])
def test_leaf_steps(slot):
    rows = noisy_rows(150)
    steps, predictor = fresh(rows)
    (forest,) = predictor.slots[slot]
    if slot == FAST_TREES:
        forest.gain[0] = FAINT / PACES[slot].fading ** 40  # soon to be folded into the leaves
    outputs, base = stepped(steps, predictor, rows)
    leaves, expected = reference.stepped_leaves(
        forest, rows.X, rows.y, rows.weights, PRIOR, base, PACES[slot]
    )
    assert np.abs(expected).max() > 0.3 and forest.gain > 100 * FAINT
    assert_allclose(outputs[:, slot], expected, atol=1e-4)
    assert_allclose(forest.gain * forest.leaves, leaves, atol=1e-5)


@pytest.mark.parametrize("slot", [SLOW_GAUSSIANS, FAST_GAUSSIANS])
@pytest.mark.parametrize("places", [7, 70, 500])
def test_neuron_steps(slot, places):
    rows, network = noisy_rows(400), any_network(0, places=places)
    steps, predictor = fresh(rows)
    outputs, base = stepped(steps, predictor.with_slots({slot: [network]}), rows)
    least = max(PACES[slot].sharpness * steps.sharpness, FAST_SHARPNESS * (slot == FAST_GAUSSIANS))
    pace, Z = PACES[slot]._replace(sharpness=least), reference.embed(network.metric, rows.X)
    own, sharpness, weights, expected = reference.grown_neurons(
        Z, rows.y, rows.weights, PRIOR, base, pace, places, NEAREST
    )
    assert 70 < network.grown < len(rows)
    assert_allclose(outputs[:, slot], expected, atol=2e-3)
    neurons, order = network.neurons, np.roll(np.arange(len(own)), -network.grown.item())
    assert_array_equal(neurons.centres[order], rows.X[own])
    assert_array_equal(neurons.classes[order], rows.y[own])
    assert_allclose(neurons.sharpness[order], sharpness, rtol=1e-3)
    assert_allclose(network.gain * neurons.weights[order], weights, atol=2e-3)


def test_the_blocks_leave_no_trace():
    rows = noisy_rows(100)
    assert_array_equal(stepped(*fresh(rows), rows, 1)[0], stepped(*fresh(rows), rows)[0])


@pytest.mark.parametrize("room", [Room(0, 0), Room(9, 10**6), Room(999, 3000), Room(999, 20_000)])
def test_fresh_layers_are_silent_and_fit_their_room(room):
    rows = noisy_rows(300)
    steps, predictor = fresh(rows, room)
    left = room.less([layer for slot in PACES for layer in predictor.slots[slot]])
    assert left.neurons >= 0 and left.n_bytes >= steps.seen.nbytes
    assert (left == room) == (room == Room(0, 0))
    assert not reference.slot_outputs(predictor, rows.X)[:, FITTED:].any()


def test_the_first_trees_ask_the_fitted_questions():
    (forest,), fitted = fresh(noisy_rows(50))[1].slots[SLOW_TREES], FITTED_LAYERS[1]
    count = min(FITTED_TREES, fitted.n_trees)
    assert_array_equal(forest.thresholds[:count], fitted.thresholds[:count])
    asked = [each.features.sources[each.questions[:count]] for each in (forest, fitted)]
    assert_array_equal(*asked)


def test_a_replay_is_steps_on_the_newest_rows_with_bounded_weights():
    rows = noisy_rows(REPLAY_ROWS + 50)
    rows.weights[-5], counts = 100 * HEAVIEST, np.bincount(rows.y)
    (steps, replayed), (others, direct) = fresh(rows), fresh(rows)
    steps.replay(replayed, rows, rows.weights, counts)
    rows.weights[-5] = HEAVIEST
    stepped(others, direct, rows.since(50))
    assert_array_equal(replayed.slots[FAST_TREES][0].leaves, direct.slots[FAST_TREES][0].leaves)
    assert_array_equal(counts, np.bincount(rows.y))
    assert np.isin(rows.X[:50, 0], replayed.slots[SLOW_GAUSSIANS][0].centres).any()
