"""The record of a whole model: its columns, classes and notes, around its learner's record."""

import json
from typing import Any

import numpy as np

from evergrow.model.classes import Classes
from evergrow.model.columns.categories import Categories
from evergrow.model.columns.times import Times
from evergrow.model.format.description import (
    ANYTHING,
    COUNT,
    FLAG,
    TEXT,
    Instance,
    ListOf,
    Maybe,
    Number,
    Plain,
    Record,
    Whole,
    require,
)
from evergrow.model.format.history import HISTORY, read_history, write_history
from evergrow.model.format.labels import read_label, write_label
from evergrow.model.format.methods import METHOD, read_learner, write_learner
from evergrow.model.model import Model
from evergrow.model.schema import Schema
from evergrow.model.settings import is_regression, read_weights

# The format's own limits. They may rise with those in `model.limits`, but never fall.
MAX_COLUMNS = 1_000_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 524_288
N_CYCLES = 5  # the columns that a date adds to the learner's matrix
MAX_LABEL_BYTES = 16  # of the labels' dtype, which would otherwise size an array at will


def _check_facts(facts: Plain) -> None:
    names, special = facts["columns"], facts["text_columns"] + facts["undecided_columns"]
    special += [each["column"] for each in facts["time_columns"]]
    starts = sorted(each["cycles"] for each in facts["time_columns"] if each["kind"] == "date")
    ends = [*starts[1:], len(names) + N_CYCLES * len(starts)]
    apart = all(start + N_CYCLES <= end for start, end in zip(starts, ends, strict=False))
    require(apart, "the cycles of its dates overlap")
    require(len(set(names)) == len(names), "its column names repeat")
    require(len(set(special)) == len(special), "a column has two kinds")
    dtype = facts["label_dtype"]
    require(not dtype or np.dtype(dtype).itemsize <= MAX_LABEL_BYTES, "a bad label type")


def _check_times(times: Plain) -> None:
    require(times["kind"] in ("date", "time"), "a column is of an unknown kind")
    require(times["order"] in (None, "dmy", "mdy", "ymd"), "a date has an unknown order")
    dated = times["cycles"] is not None
    require(dated == (times["kind"] == "date"), "its dates and their cycles disagree")
    require(dated or times["latest"] is None, "a time has a latest date")


def _check_model(record: Plain) -> None:
    facts = record["model"]
    labels = [read_label(label) for label in record["classes"] + record["declared_classes"]]
    require(len(set(labels)) == len(labels) <= MAX_CLASSES, "its classes repeat")
    require(len(facts["text_columns"]) == len(record["categories"]), "its columns disagree")
    require(facts["columns"] or not facts["class_counts"], "it has classes but no columns")
    history = record["history"]
    end = max([history["start"], *(update["end"] for update in history["updates"])])
    require(end <= sum(facts["class_counts"]), "an update is yet to come")


TIMES = Record(
    {
        "column": Whole(least=0, below="n_columns"),
        "kind": TEXT,
        "order": Maybe(TEXT),
        "cycles": Maybe(COUNT),
        "latest": Maybe(Number()),
    },
    _check_times,
)
FACTS = Record(
    {
        "method": METHOD,
        "target": Maybe(TEXT),
        "columns": ListOf(TEXT, "n_columns", most=MAX_COLUMNS),
        "named": FLAG,
        "text_columns": ListOf(Whole(least=0, below="n_columns")),
        "undecided_columns": ListOf(Whole(least=0, below="n_columns")),
        "capped_columns": ListOf(Whole(least=0, below="n_columns")),
        "time_columns": ListOf(TIMES),
        "ignored": ListOf(ListOf(TEXT, 2)),  # name and reason
        "class_counts": ListOf(COUNT),
        "label_dtype": TEXT,
        "labels_from_file": FLAG,
        "rows_skipped": COUNT,
    },
    _check_facts,
)
MODEL = Record(
    {
        "model": FACTS,
        "categories": ListOf(ListOf(Maybe(Instance(str, int, float)), most=MAX_CATEGORIES)),
        "classes": ListOf(ANYTHING),
        "declared_classes": ListOf(ANYTHING),
        "class_weight": Maybe(ListOf(ListOf(ANYTHING, 2))),  # label and weight
        "history": HISTORY,
        "notes": Instance(dict),
        "attachments": ListOf(Record({"name": TEXT, "array": Instance(np.ndarray)})),
        "learner": ANYTHING,  # its method describes it
    },
    _check_model,
)


def write_model(model: Model) -> Plain:
    schema, labels, weights = model.schema, model.labels, model.weights or {}
    text_columns = sorted(schema.categories)
    return {
        "model": {
            "method": model.method,
            "target": model.target,
            "columns": list(schema.names),
            "named": schema.named,
            "text_columns": text_columns,
            "undecided_columns": sorted(schema.undecided),
            "capped_columns": [j for j in text_columns if schema.categories[j].capped],
            "time_columns": [
                {
                    "column": j,
                    "kind": times.kind,
                    "order": times.order,
                    "cycles": schema.cycles.get(j),
                    "latest": schema.latest.get(j),
                }
                for j, times in sorted(schema.times.items())
            ],
            "ignored": [list(pair) for pair in model.ignored.items()],
            "class_counts": model.counts,
            "label_dtype": labels.dtype,
            "labels_from_file": labels.from_file,
            "rows_skipped": model.rows_skipped,
        },
        "categories": [schema.categories[j].values for j in text_columns],
        "classes": [write_label(label) for label in labels.learned],
        "declared_classes": [write_label(label) for label in labels.declared],
        "class_weight": [[write_label(c), weight] for c, weight in weights.items()] or None,
        "history": write_history(model.history),
        "notes": json.loads(json.dumps(model.notes)),  # JSON only: arrays are attachments
        "attachments": [{"name": name, "array": a} for name, a in model.attachments.items()],
        "learner": write_learner(model.learner),
    }


def _read_schema(facts: Plain, categories: list[list[Any]]) -> Schema:
    capped, times = set(facts["capped_columns"]), facts["time_columns"]
    text = zip(facts["text_columns"], categories, strict=True)
    return Schema(
        tuple(facts["columns"]),
        facts["named"],
        {j: Categories(values, j in capped) for j, values in text},
        frozenset(facts["undecided_columns"]),
        times={each["column"]: Times(each["kind"], each["order"]) for each in times},
        cycles={each["column"]: each["cycles"] for each in times if each["cycles"] is not None},
        latest={each["column"]: each["latest"] for each in times if each["latest"] is not None},
    )


def read_model(record: Plain) -> Model:
    """Validate a record of today's format, and then build its model."""
    record = MODEL.validate(record, "file")
    facts, weights = record["model"], record["class_weight"]
    learner = read_learner(facts["method"], record["learner"])
    schema = _read_schema(facts, record["categories"])
    learned, declared = ([*map(read_label, record[key])] for key in ("classes", "declared_classes"))
    labels = Classes(learned, declared, facts["label_dtype"], facts["labels_from_file"])
    require(learner.n_classes == len(facts["class_counts"]), "its classes disagree")
    if is_regression(learner):
        require(not (learned or declared or weights), "a regression has classes")
    else:
        require(learner.n_classes == len(learned), "its classes disagree")
    require(np.array_equal(learner.categorical, schema.categorical), "its columns disagree")
    return Model(
        learner=learner,
        schema=schema,
        labels=labels,
        counts=facts["class_counts"],
        weights=read_weights({read_label(c): w for c, w in weights} if weights else None),
        rows_skipped=facts["rows_skipped"],
        target=facts["target"],
        ignored=dict(facts["ignored"]),
        attachments={each["name"]: each["array"] for each in record["attachments"]},
        history=read_history(record["history"]),
        notes=record["notes"],
    )
