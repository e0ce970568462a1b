"""The graph's inputs, and the nodes that make them the matrix that a learner reads."""

import math
from collections.abc import Container
from typing import Any

import numpy as np
import onnx

from evergrow.learners import CLASSIFY, REGRESS
from evergrow.model import Batch, Model
from evergrow.model.cells import spelling
from evergrow.model.columns.categories import TRUTH, Categories
from evergrow.model.columns.cycles import N_CYCLES, cycles_of
from evergrow.model.columns.missing import NO_TEXT
from evergrow.onnx.graph import Graph, Value, as_text, described

MATRIX = "X"
OUTPUTS = {CLASSIFY: ("label", "probabilities"), REGRESS: ("prediction",)}
ML_DOMAIN = "ai.onnx.ml"
CASES = (str, str.lower, str.upper, str.title, str.capitalize)  # a graph cannot fold letter case
# None is what onnxruntime makes of a missing cell in a frame's text column, as are nan and <NA>.
MISSING = dict.fromkeys(
    ["None", "NaN", *(case(text) for text in sorted(NO_TEXT) for case in CASES)]
)


def input_names(model: Model) -> list[str]:
    """One matrix or, with text or dates, each column's own name where ONNX allows it."""
    schema, outputs = model.schema, OUTPUTS[model.task]
    if not (schema.categories or schema.times):
        return [MATRIX]
    names, taken = [], {"", *outputs, *schema.names}
    for column in schema.names:
        name = as_text(column)
        if name != column or name in ("", *outputs):
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def read_inputs(
    graph: Graph, model: Model, used: Container[tuple[int, int]], dtype: Any
) -> tuple[list[onnx.ValueInfoProto], str]:
    """The inputs, and the float64 matrix. `used` has the (column, code) pairs that are read."""
    schema = model.schema
    if not (schema.categories or schema.times):
        return [described(MATRIX, dtype, "rows", len(schema.names))], graph.cast(MATRIX, float)
    strangers = Batch.from_row(dict.fromkeys(schema.text_columns, "\0"))
    unknown = schema.encode(strangers, schema.match(strangers))[0].tolist()
    inputs, columns = [], [""] * schema.width
    for j, name in enumerate(input_names(model)):
        # A date in float32 would be off by minutes.
        kind = object if j in schema.categories else float if j in schema.times else dtype
        inputs.append(described(name, kind, "rows", 1))
        slot = schema.slots.item(j)
        if j in schema.categories:
            # A category that no neuron reads acts as an unknown one, so its text stays private.
            codes = {
                text: code
                for text, code in _codes(schema.categories[j]).items()
                if (slot, code) in used or text in MISSING or math.isnan(unknown[slot])
            }
            name = graph.LabelEncoder(
                name,
                domain=ML_DOMAIN,
                keys_strings=list(codes),
                values_floats=np.array(list(codes.values()), float).tolist(),
                default_float=unknown[slot],
            )
        columns[slot] = value = graph.cast(name, float)
        if (start := schema.cycles.get(j)) is not None:
            columns[start : start + N_CYCLES] = [
                part.name for part in cycles_of(Value(graph, value))
            ]
        if j in schema.latest:  # not Min, whose answer to NaN differs between runtimes
            latest = schema.latest[j]
            columns[slot] = graph.Where(graph.Greater(value, latest), latest, value)
    return inputs, graph.Concat(*columns, axis=1)


def _codes(known: Categories) -> dict[str, float]:
    """Every way to write each category, such as 3 and 3.0, with its code."""
    codes = dict.fromkeys(MISSING, math.nan)
    texts = [case(spelling(value)) for value in known for case in CASES]
    texts += [f"{spelling(value)}.0" for value in known]
    for text in dict.fromkeys((*texts, *TRUTH, *TRUTH.values())):
        if (code := known.find(text)) is not None:
            codes[as_text(text)] = code
    return codes
