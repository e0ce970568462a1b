import numpy as np
import pytest
from numpy.testing import assert_allclose

from evergrow.kernels.tiles import TILE
from evergrow.learners.growing.gaussians.projection import (
    Basis,
    Projection,
    factorise,
    solve,
    squared_distances,
)
from tests.learners.growing.parts import rings, seeded, table_of
from tests.reference import growing as reference


@pytest.mark.parametrize("neurons", [1, TILE - 1, TILE, 2 * TILE + 2])
@pytest.mark.parametrize("dimensions", [1, 17])
def test_responses_and_distances(neurons, dimensions):
    rng = seeded()
    Z, centres = (rng.normal(size=(n, dimensions)).astype("f4") for n in (21, neurons))
    sharpness = rng.uniform(0.01, 2)
    expected = reference.responses(Z, centres, sharpness)
    assert_allclose(Basis(centres, sharpness).responses(Z)[:, :-1], expected, rtol=2e-5, atol=1e-9)
    squares = reference.squared_distances(Z, centres)
    assert_allclose(squared_distances(Z, centres), squares, rtol=1e-5)


def problem(classes, neurons=30):
    table = table_of(*rings(200, classes), weights=seeded().uniform(0.5, 2, 200))
    basis = Basis(np.float32(table.X[:neurons]), 2.0)
    H, penalty = basis.responses(np.float32(table.X)), basis.penalty(0.3)
    return table, H, penalty, Projection(H, penalty, table.objective, table.y, table.start())


def test_a_basis_ends_in_the_bias_and_its_penalty_is_the_ridge_times_its_own_responses():
    table, H, penalty, _ = problem(2, TILE)
    expected = reference.responses(table.X, table.X[:TILE], 2.0)
    assert_allclose(H, np.column_stack([expected, np.ones(200)]), atol=1e-5)
    assert_allclose(penalty[:-1, :-1], 0.3 * expected[:TILE], atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_projection_reaches_the_penalised_optimum(classes):
    table, H, penalty, projection = problem(classes)
    best, least = reference.penalised_optimum(H, penalty, table.start(), table.y, table.weights)
    costs = []
    for _ in range(12):
        factor = projection.factor(table.weights, np.arange(30), seeded())
        projection.improve(factor, table.weights, steps=3)
        W, loss = projection.weights, reference.loss(projection.scores, table.y, table.weights)
        costs.append(loss + np.sum(W @ penalty * W) / 2)
    assert costs[1] < 1.01 * least and costs[-1] == pytest.approx(least, rel=1e-4)
    assert_allclose(reference.chances(projection.scores), reference.chances(best), atol=2e-3)
    assert_allclose(table.start() + projection.weights @ H.T, projection.scores, atol=1e-3)


def test_more_neurons_resume_from_the_scores_of_fewer():
    (table, *_, few), (*_, more) = problem(3, 10), problem(3, 30)
    few.improve(few.factor(table.weights, np.arange(10), seeded()), table.weights, steps=2)
    more.resume(few.weights)
    assert_allclose(more.scores, few.scores, atol=1e-4)


def test_freedom_is_the_trace_of_the_hat_matrix():
    table, H, penalty, projection = problem(2)
    gram = H.T * reference.derivatives(table.start(), table.y, table.weights)[1][0] @ H
    factor, rng = factorise(gram, penalty), seeded()
    found = np.mean([projection.freedom(table.weights, factor, rng) for _ in range(50)])
    assert found == pytest.approx(np.trace(np.linalg.solve(gram + penalty, gram)), rel=0.05)


def test_a_matrix_that_rounding_made_indefinite_still_has_a_factor():
    gram = np.ones((5, 5)) - 1e-3 * np.eye(5)
    solution = solve(factorise(gram, np.zeros((5, 5), "f4")), np.ones((1, 5), "f4"))
    assert_allclose(solution @ gram, 1, atol=0.01)
