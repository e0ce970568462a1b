"""A learner to its record and back, for a file or a pickle."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from evergrow.learners.base import Learner
from evergrow.model.format.description import SIZE, Array, Kind, OneOf, Plain, Record

# The module whose `FORMS` has each method. Imported on first use, as the learners are.
FAMILIES = {
    "growing": "growing",
    "pbl": "metacognitive",
    "mcnn": "metacognitive",
    "elm": "elm",
    "oselm": "elm",
    "ial": "attribute",
}
METHOD = OneOf(*FAMILIES)

LEARNER = Record(
    {"n_columns": SIZE, "n_classes": SIZE, "categorical": Array(np.bool_, "n_columns")}
)


@dataclass(frozen=True)
class Form:
    """How a method is saved. `read` gets only records that have passed the `description`.

    `migrations[n]` takes a record of format n, not yet validated, and returns that of format
    n + 1. A format that left the method's record alone has no entry.
    """

    description: Kind
    write: Callable[[Any], Plain]
    read: Callable[[Plain], Learner]
    migrations: Mapping[int, Callable[[Plain], Plain]] = field(default_factory=dict)


def form_of(method: str) -> Form:
    family = FAMILIES[METHOD.validate(method, "its method")]
    form: Form = import_module(f"{__package__}.{family}").FORMS[method]
    return form


def write_learner(learner: Learner) -> Plain:
    """The record shares its arrays with the learner."""
    return form_of(learner.method).write(learner)


def read_learner(method: str, record: Plain) -> Learner:
    """Validate a record of today's format, and then build its learner."""
    form = form_of(method)
    return form.read(form.description.validate(record, "learner"))
