"""The whole graph: inputs, the method's network, and the classes in the user's order."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from evergrow.learners import CLASSIFY, REGRESS
from evergrow.learners.scaled import ScaledLearner
from evergrow.model import Model, atomic_write
from evergrow.model.atomic import PathLike
from evergrow.model.unwrap import trained_model
from evergrow.onnx import growing, scaled
from evergrow.onnx.graph import Graph, as_text, described
from evergrow.onnx.inputs import ML_DOMAIN, OUTPUTS, input_names, read_inputs

# Well behind the newest, so that older runtimes open the file.
IR_VERSION, OPSET, ML_OPSET = 8, 17, 2
BLOCK_CELLS = 2**16  # responses held at once, so that they stay in the processor's cache

Outputs = list[onnx.ValueInfoProto]


def to_onnx(model: object, *, float32: bool = False) -> onnx.ModelProto:
    """The graph of a fitted estimator, a `Model` or a model file. It holds no reserve rows.

    A model of numbers alone takes one matrix, `X`. One with text or dates takes an input of shape
    (rows, 1) for each column, under the column's name. Numbers are float64 unless `float32`, dates
    are seconds since 1970, and a missing cell is NaN or empty text. The outputs are `label` and
    `probabilities`, or a regression's float64 `prediction`.

    >>> from evergrow import ELMClassifier
    >>> graph = to_onnx(ELMClassifier().fit([[0.0], [1.0]], ["low", "high"])).graph
    >>> [value.name for value in (*graph.input, *graph.output)]
    ['X', 'label', 'probabilities']
    """
    model = trained_model(model)
    family: Any = scaled if isinstance(model.learner, ScaledLearner) else growing
    graph = Graph(taken=set(input_names(model)))
    used = family.used_cells(model.learner)
    inputs, X = read_inputs(graph, model, used, np.float32 if float32 else float)
    height = max(
        BLOCK_CELLS // (model.learner.n_neurons + model.learner.n_trees + len(used) + 1), 16
    )
    scores = graph.in_blocks(X, lambda rows: family.scores(graph, rows, model.learner), height)
    outputs = (_number_outputs if model.regression else _class_outputs)(
        graph, scores, family, model
    )

    opsets = [helper.make_opsetid("", OPSET)]
    if model.schema.categories:
        opsets.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
    result = helper.make_model(
        helper.make_graph(
            graph.nodes, f"evergrow {model.method}", inputs, outputs, graph.constants
        ),
        ir_version=IR_VERSION,
        opset_imports=opsets,
        producer_name="evergrow",
        producer_version=version("evergrow"),
    )
    facts = {
        "method": model.method,
        "task": model.task,
        "target": model.target,
        "columns": model.schema.names,
        "time_columns": {name: times.kind for name, times in model.schema.time_columns.items()},
        "classes": _labels(model)[model.labels.order].tolist(),
    }
    helper.set_model_props(result, {name: json.dumps(fact) for name, fact in facts.items()})
    return result


def export(model: object, path: PathLike, *, float32: bool = False) -> onnx.ModelProto:
    """Write the graph of `to_onnx` to exactly `path`, whole or not at all, and return it."""
    model = trained_model(model)
    result = to_onnx(model, float32=float32)
    with atomic_write(path, model.readers) as file:
        file.write(result.SerializeToString())
    return result


def _class_outputs(graph: Graph, scores: str, family: Any, model: Model) -> Outputs:
    probabilities = family.probabilities(graph, scores, model.learner)
    labels, names = _labels(model), OUTPUTS[CLASSIFY]
    graph.rename(graph.Gather(labels, graph.ArgMax(scores, axis=1, keepdims=0)), names[0])
    if n_declared := len(model.labels.declared):
        probabilities = graph.Pad(probabilities, [0, 0, 0, n_declared])
    probabilities = graph.Gather(probabilities, model.labels.order, axis=1)
    graph.rename(graph.cast(probabilities, np.float32), names[1])
    return [
        described(names[0], labels.dtype, "rows"),
        described(names[1], np.float32, "rows", len(labels)),
    ]


def _number_outputs(graph: Graph, scores: str, family: Any, model: Model) -> Outputs:
    [name] = OUTPUTS[REGRESS]
    graph.rename(family.predictions(graph, scores, model.learner), name)
    return [described(name, float, "rows")]


def _labels(model: Model) -> NDArray[Any]:
    """By code. Numbers and booleans keep their kind; any other label becomes text."""
    labels = model.labels.by_code
    for dtype in (np.bool_, np.int64):
        if np.can_cast(labels.dtype, dtype):
            return labels.astype(dtype)
    if labels.dtype.kind == "f":
        return labels.astype(float)
    if labels.dtype.kind == "u" and labels.max() < 2**63:
        return labels.astype(np.int64)
    return np.array([as_text(label) for label in labels.tolist()], object)
