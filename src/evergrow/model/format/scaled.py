"""What the records of the published methods share: the scale, and the rows kept to measure it."""

import numpy as np

from evergrow.learners.scaling import Scaling
from evergrow.model.format.description import (
    NUMBER,
    SIZE,
    Array,
    ListOf,
    Maybe,
    Plain,
    Record,
    require,
)
from evergrow.model.format.methods import LEARNER


def count_inputs(record: Plain) -> int:
    return len(record["scaling"]["sources"]) if record["scaling"] else 0


def check_scale(record: Plain) -> None:
    has_scale = record["scaling"] and record["scaling"]["n_columns"] == record["n_columns"]
    require(has_scale or not record["n_classes"], "it has no scale")


def check_first_rows(record: Plain) -> None:
    complete = record["first_rows"] is not None or not len(record["first_labels"])
    require(complete, "its first rows are incomplete")


BOUNDS = Record({"low": Maybe(ListOf(NUMBER)), "high": Maybe(ListOf(NUMBER))})
SCALING = Record(
    {
        "n_columns": SIZE,
        "sources": Array(np.int64, "n_inputs", below="n_columns"),
        "codes": Array(np.int64, "n_inputs", least=-1),  # a category's, or -1 for a number
        "centres": Array(np.float64, "n_inputs"),
        "factors": Array(np.float64, "n_inputs", least=0),
        "fills": Array(np.float64, "n_inputs"),
    }
)
SCALED = LEARNER.extended({"scaling": Maybe(SCALING)})
FIRST_ROWS = {
    "first_rows": Maybe(Array(np.float64, "n_first", "n_columns", missing=True)),
    "first_labels": Array(np.int64, "n_first", below="n_classes"),
}


def write_scaling(scaling: Scaling | None) -> Plain | None:
    return SCALING.take(scaling) if scaling else None


def read_scaling(record: Plain) -> Scaling | None:
    return Scaling(**record["scaling"]) if record["scaling"] else None
