"""All that the pipe and the service know about labels: that they are classes."""

from collections.abc import Callable
from typing import Any

from evergrow.errors import InputError
from evergrow.model import Batch, Model
from evergrow.model.cells import look, shown, spelling
from evergrow.model.columns.missing import NO_LABEL, NO_TEXT

TRUTH = {"True": True, "true": True, "False": False, "false": False}
SCORE = "accuracy"  # the mean of `score`


def read_label(label: Any, model: Model, na_label: bool) -> str | None:
    """A JSON value as a file would spell it, or None if it marks a missing label."""
    if type(label) in (dict, list):
        raise InputError("a label is a list or an object; each row takes one label")
    text = spelling(label).strip()
    if type(label) is float and not label.is_integer() and text not in model.labels.codes:
        raise InputError(f"the label {text} looks continuous; if it is a class, quote it")
    if text.lower() in NO_TEXT and text not in model.labels.codes:
        if text.lower() in NO_LABEL:
            return None
        if not na_label:
            raise InputError(
                f"the label {shown(text)} may be a class or a missing label; send null for "
                "no label, or pass --na-label to learn it as a class"
            )
    return text


def score(prediction: Any, label: Any, model: Model) -> float:
    """1 if an answer was right about a label from `read_label`, and otherwise 0."""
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
        """Whether learning it may add a class."""
        return label not in self._seen

    def note_learned(self, batch: Batch, tell: Callable[[str], None]) -> None:
        taught = batch.without_weightless().labels
        self._seen.update(() if taught is None else taught.tolist())
        for label in self._model.labels.learned[self._n_classes :]:
            tell(f"New class: {shown(label)}")
        self._n_classes = len(self._model.labels)

    def in_kind(self, answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The answers, with JSON's true and false where the classes spell those."""
        classes = self._model.classes
        if len(classes) <= 2 and TRUTH.keys() >= set(classes.tolist()):
            for answer in answers:
                answer["prediction"] = TRUTH.get(answer["prediction"])
        return answers
