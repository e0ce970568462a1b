"""The published methods as nodes: each is a network behind a `Scaling`."""

import numpy as np

from evergrow.errors import UnsupportedError
from evergrow.kernels.gaussian import FARTHEST
from evergrow.learners.attribute.learner import IALLearner
from evergrow.learners.attribute.network import Network
from evergrow.learners.elm import RandomNetwork
from evergrow.learners.metacognitive.learner import MetacognitiveLearner
from evergrow.learners.scaled import ScaledLearner
from evergrow.learners.scaling import MAX_INPUT, NUMBER, Scaling
from evergrow.onnx.gaussians import gaussian_sums
from evergrow.onnx.graph import Graph

ROUNDING = 40.0  # of the cut at zero, as in `ScaledLearner.probabilities`


def used_cells(learner: ScaledLearner) -> set[tuple[int, int]]:
    return set(zip(learner.scale.sources, learner.scale.codes, strict=True))


def scores(graph: Graph, X: str, learner: ScaledLearner) -> str:
    inputs, n_classes = scale(graph, X, learner.scale), learner.n_classes
    if isinstance(learner, IALLearner):
        return attribute_scores(graph, inputs, learner)
    if isinstance(learner, RandomNetwork):
        sums = graph.Add(graph.MatMul(inputs, learner.layer[1:]), learner.layer[0])
        return str(graph.MatMul(graph.Tanh(sums), learner.weights[:n_classes].T))
    if isinstance(learner, MetacognitiveLearner):
        net, size = learner.network, learner.n_neurons
        neurons = net.centres[:, :size].T, net.sharpness[:size], net.weights[:n_classes, :size].T
        return gaussian_sums(graph, inputs, *neurons, -FARTHEST)
    raise UnsupportedError(f"the method '{learner.method}' cannot be exported")


def probabilities(graph: Graph, scores: str, learner: ScaledLearner) -> str:
    if isinstance(learner, IALLearner):
        return str(graph.Softmax(graph.Mul(scores, float(learner.sharpness)), axis=1))
    return nearest_distribution(graph, scores, learner.n_classes)


def scale(graph: Graph, X: str, scaling: Scaling) -> str:
    cells = graph.Gather(X, scaling.sources, axis=1)
    inputs = graph.Mul(graph.Sub(cells, scaling.centres), scaling.factors)
    inputs = graph.Where(graph.IsNaN(inputs), scaling.fills, inputs)
    if (is_category := scaling.codes != NUMBER).any():
        matches = graph.Equal(cells, scaling.codes.astype(float))
        inputs = graph.Where(is_category, graph.cast(matches, float), inputs)
    return str(graph.Clip(inputs, -MAX_INPUT, MAX_INPUT))


def nearest_distribution(graph: Graph, scores: str, n_classes: int) -> str:
    estimates = graph.Mul(scores, 0.5)
    # With a spare row, since TopK of no rows kills onnxruntime 1.15 to 1.28.
    padded = graph.Concat(estimates, np.zeros((1, n_classes)), axis=0)
    ranked = graph.add("TopK", padded, [n_classes], axis=1, n_outputs=2)[0]
    descending = graph.Slice(ranked, [0], [-1], [0])
    excess = graph.Sub(graph.CumSum(descending, 1), 1.0)
    shift = graph.ReduceMax(graph.Div(excess, np.arange(1.0, n_classes + 1)), axes=[1])
    steep = graph.Mul(graph.Sub(estimates, shift), ROUNDING)
    shares = graph.Log(graph.Add(graph.Exp(steep), 1.0))  # `steep` is at most ROUNDING
    return str(graph.Div(shares, graph.ReduceSum(shares, [1])))


def attribute_scores(graph: Graph, inputs: str, learner: IALLearner) -> str:
    assert learner.subnetworks is not None
    if np.isfinite(learner.soft_limit):
        ratio = graph.Div(inputs, learner.soft_limit)
        inputs = graph.Div(inputs, graph.Sqrt(graph.Add(graph.Mul(ratio, ratio), 1.0)))
    sums = network_sums(graph, inputs, learner.subnetworks)
    if learner.top is None:
        return sums
    return network_sums(graph, graph.Concat(graph.Sigmoid(sums), inputs, axis=1), learner.top)


def network_sums(graph: Graph, inputs: str, network: Network) -> str:
    sums = graph.Add(graph.MatMul(inputs, network.direct), network.bias)
    if network.n_units:
        units = graph.Add(graph.MatMul(inputs, network.hidden), network.hidden_bias)
        units = graph.Relu(units) if network.rectified else graph.Sigmoid(units)
        sums = graph.Add(sums, graph.MatMul(units, network.outgoing))
    return str(sums)
