"""The default learner as nodes."""

from typing import Any

import numpy as np

from evergrow.kernels.embedding import ABSENCE, FARTHEST, NUMBER
from evergrow.kernels.scoring import PRIOR
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.network import Network
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.trees.forest import Forest
from evergrow.onnx import trees
from evergrow.onnx.gaussians import gaussian_sums
from evergrow.onnx.graph import Graph, Value

LN2 = np.log(2)
FLOOR = -30 * LN2  # as in the kernels, to stay clear of slow subnormal numbers


def used_cells(learner: GrowingLearner) -> set[tuple[int, int]]:
    return {cell for _, layer in _layers(learner) for cell in layer.cells_read()}


def scores(graph: Graph, X: str, learner: GrowingLearner) -> str:
    answers = learner.answers()
    prior = answers.gains[PRIOR] * answers.predictor.prior.astype(float)
    shape = graph.Concat(graph.Shape(X, end=1), [len(prior)], axis=0)
    terms = [graph.Mul(_outputs(graph, X, layer), factor) for factor, layer in _layers(learner)]
    return str(graph.Sum(graph.Expand(prior, shape), *terms))


def probabilities(graph: Graph, scores: str, learner: GrowingLearner) -> str:
    return str(graph.Softmax(scores, axis=1))


def predictions(graph: Graph, scores: str, learner: GrowingLearner) -> str:
    """A regression's, in the target's own units."""
    scores_as_array: Any = Value(graph, graph.Gather(scores, 0, axis=1))
    found: Any = learner.answers().predictor.in_own_units(scores_as_array)
    return str(found.name)


def _layers(learner: GrowingLearner) -> list[tuple[float, Layer]]:
    """Those with a say, each after its factor."""
    answers = learner.answers()
    return [(factor, x) for factor, x in answers.predictor.weighted(answers.gains) if factor]


def _outputs(graph: Graph, X: str, layer: Layer) -> str:
    if isinstance(layer, Forest):
        return trees.leaf_sums(graph, X, layer)
    assert isinstance(layer, Network)
    neurons, bias = layer.neurons, layer.bias.astype(float)
    weights = neurons.weights.astype(float)
    if not (layer.n_neurons and layer.metric.dimensions):  # with no feature, all respond fully
        return graph.constant(bias + weights.sum(axis=0))
    arrays = layer.points.astype(float), LN2 * neurons.sharpness.astype(float), weights
    return str(
        graph.Add(gaussian_sums(graph, _embed(graph, X, layer.metric), *arrays, FLOOR), bias)
    )


def _embed(graph: Graph, X: str, metric: Metric) -> str:
    """`kernels.embedding`, with the same roundings: a row on a centre must land on it exactly."""
    cells = graph.Gather(X, metric.sources, axis=1)
    missing = graph.IsNaN(cells)
    scaled = graph.Mul(graph.Sub(cells, metric.centres), metric.scales)
    features = graph.Where(missing, 0.0, scaled)
    if (metric.codes != NUMBER).any():
        matches = graph.Equal(cells, np.where(metric.codes >= 0, metric.codes, np.nan))
        flags = graph.Or(matches, graph.And(missing, metric.codes == ABSENCE))
        features = graph.Where(metric.codes == NUMBER, features, graph.cast(flags, float))
    features = graph.cast(graph.Clip(features, -FARTHEST, FARTHEST), np.float32)
    stretch = graph.Mul(graph.Abs(features), np.float32(metric.squash))
    root = graph.Sqrt(graph.Add(stretch, np.float32(1)))
    points = graph.Mul(features, graph.Div(metric.weights, graph.Mul(root, graph.Sqrt(root))))
    if metric.rotation is not None:
        points = graph.MatMul(points, metric.rotation)
    return graph.cast(points, float)
