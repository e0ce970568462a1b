"""From the options that a user gives to an empty learner."""

import math
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from numbers import Real
from typing import Any, Literal, get_type_hints

from evergrow.errors import InputError, UnsupportedError
from evergrow.learners import CLASSIFY, REGRESS, learner_class
from evergrow.learners.base import Learner
from evergrow.model.cells import plain, shown

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


@cache
def settings_class(learner: type[Learner]) -> Any:
    return get_type_hints(learner)["settings"]


def is_regression(learner: Any) -> bool:
    return getattr(learner.settings, "task", CLASSIFY) == REGRESS


def new_learner(method: str, balanced: bool, settings: Mapping[str, Any]) -> Learner:
    learner: Any = learner_class(method)
    known = [field.name for field in fields(settings_class(learner))]
    if "task" not in known:
        if settings.get("task", CLASSIFY) != CLASSIFY:
            raise UnsupportedError(
                f"the method '{method}' only classifies; the default method, 'growing', also "
                "predicts numbers"
            )
        settings = {name: value for name, value in settings.items() if name != "task"}
    for name in settings:
        if name not in known:
            raise InputError(
                f"the method '{method}' has no setting {name!r}; it has {', '.join(known)}"
            )
    options = {name: plain(value) for name, value in settings.items()}
    for field in fields(settings_class(learner)):
        value = options.get(field.name)
        if field.type in (int, int | None) and isinstance(value, float) and value.is_integer():
            options[field.name] = int(value)  # as in max_memory=1e6
    if balanced and "balanced" in known:
        options["balanced"] = True
    created: Learner = learner(settings=settings_class(learner)(**options))
    if balanced and "balanced" not in known:
        raise created.unsupported("balance classes")
    return created


def read_weights(class_weight: ClassWeight) -> dict[Any, float] | None:
    """The weight of each label, if `class_weight` lists them."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return None
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"class_weight must be None, 'balanced' or a dict, not {shown(class_weight)}"
        )
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(
                f"the weight of class {shown(label)} must be a positive number, not {shown(weight)}"
            )
    return {plain(label): float(weight) for label, weight in class_weight.items()}
