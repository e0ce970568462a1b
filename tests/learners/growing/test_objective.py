import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from evergrow.kernels.softmax import to_chances
from evergrow.learners.growing.objective import LEAST_CHANCE, UNSEEN, LogLoss, softmax
from tests.learners.growing.parts import seeded
from tests.reference import growing as reference


def problem(classes, rows=300, seed=0):
    """An objective, scores, labels drawn by those scores, and weights."""
    rng, objective = seeded(seed), LogLoss(classes)
    scores = 2 * rng.normal(size=(rows, classes)).astype("f4")
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return objective, objective.to_outputs(scores).T.copy(), y, 0.5 + rng.random(rows, "f4")


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_loss_and_its_derivatives(classes):
    objective, *rows = problem(classes)
    assert_allclose(objective.derivatives(*rows), reference.derivatives(*rows), atol=2e-6)
    assert objective.loss(*rows) == pytest.approx(reference.loss(*rows), rel=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_confident_mistake_has_a_bounded_loss(classes):
    objective, y, weights = LogLoss(classes), np.array([0, 1]), np.ones(2, "f4")
    scores = objective.to_outputs(1e30 * np.eye(classes, dtype="f4")[1 - y]).T.copy()
    assert objective.loss(scores, y, weights) == pytest.approx(-2 * np.log(LEAST_CHANCE), rel=1e-4)
    assert_allclose(
        objective.derivatives(scores, y, weights)[0][-1 if classes == 2 else 1], [-1, 1]
    )


def test_one_rows_chances_and_likeliest_class():
    for scores in 1000 + 5 * seeded().normal(size=(20, 6)).astype("f4"):
        expected = softmax(scores[None].astype(float))[0]
        assert to_chances(scores) == expected.argmax()
        assert_allclose(scores, expected, atol=1e-6)


def test_the_prior_goes_by_weight_and_leaves_a_chance_to_an_unseen_class():
    prior = LogLoss(3).prior(np.array([0, 0, 1]), np.float32([1, 2, 5]))
    assert_allclose(np.exp(prior), (np.array([3, 5, 0]) + UNSEEN) / (8 + 3 * UNSEEN), rtol=1e-6)


def test_two_classes_share_one_output_and_lose_nothing():
    objective, values = LogLoss(2), seeded().normal(size=(9, 2)).astype("f4")
    outputs = objective.to_outputs(values)
    assert outputs.shape == (9, 1)
    assert_allclose(softmax(objective.to_classes(outputs)), softmax(values), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_a_search_finds_the_least_loss_however_its_directions_are_scaled(classes, scale):
    objective, truth, y, weights = problem(classes)
    directions = np.stack([truth, seeded(1).normal(size=truth.shape).astype("f4")])
    slopes, stiffness = np.array([3.0, -2.0]), np.array([[20.0, 5], [5, 10]])

    def cost(steps):
        penalty = slopes @ steps + steps @ stiffness @ steps / 2
        return reference.loss(np.tensordot(steps, directions, 1), y, weights) + penalty

    penalty = scale * slopes, scale**2 * stiffness
    steps, loss = objective.minimise_along(0 * truth, scale * directions, y, weights, *penalty)
    least = minimize(cost, np.zeros(2)).fun
    assert cost(scale * steps) - least < 0.01 * (cost(np.zeros(2)) - least)
    assert loss == pytest.approx(least, rel=0.01)


def test_a_search_stops_at_its_bound():
    objective, truth, y, weights = problem(3)
    none = np.zeros(1), np.zeros((1, 1))
    steps, _ = objective.minimise_along(0 * truth, -truth[None], y, weights, *none, least=-0.2)
    assert steps == pytest.approx([-0.2])
