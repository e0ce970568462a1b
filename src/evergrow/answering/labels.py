"""All that the pipe and the service know about labels: a class is text, and a target a float."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from evergrow.errors import EvergrowError, InputError
from evergrow.learners import CLASSIFY, REGRESS
from evergrow.model import Batch, Model
from evergrow.model.cells import look, object_array, shown, spelling
from evergrow.model.columns.missing import NO_LABEL, NO_TEXT
from evergrow.model.numbers import read_targets

TRUTH = {"True": True, "true": True, "False": False, "false": False}
SCORES = {CLASSIFY: "accuracy", REGRESS: "mae"}  # the mean of `score`


def read_label(label: Any, model: Model, na_label: bool, any_task: bool) -> str | float | None:
    """A JSON value as a file would bring it, or None if it marks a missing label.

    With `any_task`, a fraction is a target to a model that has no class yet: see `first_lesson`.
    """
    if type(label) in (dict, list):
        raise InputError("a label is a list or an object; each row takes one label")
    fraction = type(label) is float and not label.is_integer()
    if model.regression or (fraction and any_task and not len(model.classes)):
        if model.labels.code_of(label) is not None:  # a plain number, at a fraction of the cost
            return float(label)
        target = read_targets(object_array([label])).item()
        return None if math.isnan(target) else target
    text = spelling(label).strip()
    if fraction and text not in model.labels.codes:
        raise InputError(
            f"the label {text} looks continuous; if it is a class, quote it, and to predict "
            f"numbers start a new model with --task {REGRESS}"
        )
    if text.lower() in NO_TEXT and text not in model.labels.codes:
        if text.lower() in NO_LABEL:
            return None
        if not na_label:
            raise InputError(
                f"the label {shown(text)} may be a class or a missing label; send null for "
                "no label, or pass --na-label to learn it as a class"
            )
    return text


@contextmanager
def first_lesson(model: Model, label: Any) -> Iterator[None]:
    """A target makes an empty model a regression, unless the block then refuses its row."""
    before = dict(vars(model))
    if type(label) is float and not model.regression:
        settings: dict[str, Any] = asdict(model.settings) | {"task": REGRESS}
        try:
            fresh = Model.create(model.method, class_weight=model.class_weight, **settings)
        except EvergrowError as error:
            raise InputError(
                f"the label {label} looks continuous, but {error}; if it is a class, quote it"
            ) from None
        vars(model).update(vars(replace(model, learner=fresh.learner)))
    try:
        yield
    except EvergrowError:
        vars(model).update(before)
        raise


def score(prediction: Any, label: Any, model: Model) -> float | None:
    """For a label from `read_label`: 1 or 0 for a right or wrong class, or the size of the error.

    None if the row got no answer, or got a class from a model that this one has replaced.
    """
    if model.regression:
        return abs(prediction - label) if type(prediction) is float else None
    if prediction is None:
        return None
    if (text := spelling(prediction)) == label:
        return 1.0
    if model.label_case == "merge" or isinstance(prediction, bool):
        text, label = text.casefold(), label.casefold()
    return float(look(text) == look(label))


class LabelWatch:
    """The labels that a session has taught its model."""

    def __init__(self, model: Model) -> None:
        self._model, self._n_classes = model, len(model.labels)
        self._seen: set[Any] = set()

    def is_new(self, label: Any) -> bool:
        """Whether learning it may add a class, or is the first lesson."""
        model = self._model
        return not model.counts if model.regression else label not in self._seen

    def note_learned(self, batch: Batch, tell: Callable[[str], None]) -> None:
        if self._model.regression:
            return
        taught = batch.without_weightless().labels
        self._seen.update(() if taught is None else taught.tolist())
        for label in self._model.labels.learned[self._n_classes :]:
            tell(f"New class: {shown(label)}")
        self._n_classes = len(self._model.labels)

    def in_kind(self, answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The answers, with JSON's true and false where the classes spell those, and no NaN."""
        classes = self._model.classes
        if self._model.regression:
            for answer in answers:
                if answer["prediction"] != answer["prediction"]:
                    answer["prediction"] = None
        elif len(classes) <= 2 and TRUTH.keys() >= set(classes.tolist()):
            for answer in answers:
                answer["prediction"] = TRUTH.get(answer["prediction"])
        return answers
