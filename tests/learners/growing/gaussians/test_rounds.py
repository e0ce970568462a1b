from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evergrow.learners.growing.fitting import QUICK, THOROUGH
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.rounds import THOROUGH_SIZES, Rounds
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.table import EASY
from tests.learners.growing.parts import AMPLE, holdout_of, rings, seeded, table_of
from tests.reference import growing as reference

PLAIN = Recipe(weighting="equal", sharpness=2.0)


def grown(table, effort=QUICK, room=AMPLE, recipe=PLAIN, holdout=None):
    """The grower, and the held rows' loss after each round."""
    holdout = holdout or holdout_of(table)
    rounds, losses, more = Rounds(table, holdout, effort, room, seeded(), recipe, False), [], True
    while more:
        more = rounds.grow()
        losses.append(holdout.blend([rounds.held])[1])
    return rounds, losses


def test_a_table_with_much_detail_gets_more_neurons_than_a_smooth_one():
    X = seeded().uniform(-1, 1, (2500, 3))
    detailed = table_of(X, 1 * (np.sin(6 * X).prod(axis=1) > 0))
    room = replace(AMPLE, neurons=THOROUGH_SIZES[1])
    rounds, losses = grown(detailed, THOROUGH, room, replace(PLAIN, sharpness=30.0))
    assert losses[-1] < 0.8 * losses[0]
    assert rounds.finish(1.0).n_neurons == THOROUGH_SIZES[1]
    smooth = table_of(X, 1 * (X[:, 0] > seeded(1).normal(size=2500)))
    rounds, losses = grown(smooth, THOROUGH, room, replace(PLAIN, ridge=1.0))
    assert len(losses) == 1 and rounds.finish(1.0).n_neurons == THOROUGH_SIZES[0]


def test_under_a_cap_neurons_sit_on_hard_rows_and_on_one_of_each_class():
    X, y = rings(600)
    y[0], hard = 2, np.arange(600) % 5 == 1
    table = replace(table_of(X, y), hardness=np.where(hard, 1, EASY).astype("f4"))
    neurons = grown(table, room=Room(30, 10**6))[0].finish(1.0).neurons
    rows = np.array([np.flatnonzero((centre == X).all(axis=1))[0] for centre in neurons.centres])
    assert len(set(rows)) == 30 and hard[rows].mean() > 0.7
    assert neurons.classes.tolist() == y[rows].tolist() and set(neurons.classes) == {0, 1, 2}


def test_held_labels_reach_the_finished_network_but_not_the_held_outputs():
    X, y = seeded().normal(size=(150, 6)), np.arange(150) % 2
    table = table_of(X, seeded(1).permutation(y))
    holdout = holdout_of(table)
    rounds = grown(table, recipe=replace(PLAIN, sharpness=8.0), holdout=holdout)[0]
    judges = holdout.judges
    assert np.mean((rounds.held[0] > 0) == judges.y) < 0.7
    finished = reference.network_outputs(rounds.finish(1.0), judges.X)
    assert np.mean(finished.argmax(axis=1) == judges.y) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_a_network_without_a_gain_is_the_one_that_was_judged(classes):
    table = table_of(*rings(400, classes))
    rounds = grown(table)[0]
    outputs = reference.network_outputs(rounds.finish(0.0), holdout_of(table).judges.X)
    assert_allclose(table.objective.to_outputs(outputs).T, rounds.held, atol=5e-3)
