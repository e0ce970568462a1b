"""Symmetric trees from standard operators, which unlike a tree ensemble's compare in float64."""

import numpy as np

from evergrow.kernels.leaves import Features
from evergrow.learners.growing.trees.forest import Forest
from evergrow.onnx.graph import Graph


def leaf_sums(graph: Graph, X: str, forest: Forest) -> str:
    """Shape (rows, classes). Rows lie along the last axis meanwhile, so that gathers copy runs."""
    (n_trees, depth), n_classes = forest.questions.shape, forest.leaves.shape[2]
    values = graph.Gather(graph.Transpose(_features(graph, X, forest.features)), forest.questions)
    above = graph.cast(graph.Greater(values, forest.thresholds[..., None]), np.float32)
    bits = (1 << np.arange(depth)[None, ::-1]).astype(np.float32)
    leaves = graph.cast(graph.MatMul(bits, above), np.int64)
    leaves = graph.Add(leaves, np.arange(n_trees)[:, None, None] << depth)
    found = graph.cast(graph.Gather(forest.leaves.reshape(-1, n_classes), leaves), float)
    return str(graph.ReduceSum(found, [0, 1], keepdims=0))


def _features(graph: Graph, X: str, features: Features) -> str:
    """`kernels.leaves.fill_features`."""
    sources, starts, sizes, fills, table = features
    cells = graph.Gather(X, sources, axis=1)
    missing = graph.IsNaN(cells)
    if not sizes.any():
        return str(graph.Where(missing, fills, cells))
    places = graph.Where(missing, 0.0, graph.Add(cells, 1.0))
    listed = graph.And(graph.Less(places, sizes.astype(float)), sizes > 0)
    at = graph.cast(graph.Where(listed, graph.Add(places, starts.astype(float)), 0.0), np.int64)
    numbers = graph.Where(graph.Or(missing, sizes > 0), fills, cells)
    return str(graph.Where(listed, graph.Gather(table.astype(float), at), numbers))
