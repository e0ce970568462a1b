"""What a user asks about each row, besides its label."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from evergrow.arrays import Ints
from evergrow.errors import InputError
from evergrow.model import Batch, Model
from evergrow.model.cells import spelling
from evergrow.model.predictor import check_similar
from evergrow.model.threshold import Threshold, check_threshold, place_of

# Answers hold a number for each class or column of each row, so rows go a piece at a time.
PIECE_CELLS = 2**21
MOST_ROWS = 2**15
FOR_CLASSES = ("probabilities", "abstain", "threshold", "positive")

as_json = json.JSONEncoder(default=str).encode


@dataclass(frozen=True)
class Questions:
    """`coverage` asks for prediction sets, or a regression's intervals.

    Under the confidence `abstain` there is no label. From the probability `threshold` on, the label
    is `positive`. `similar` counts training rows.
    """

    probabilities: bool = False
    coverage: float | None = None
    novelty: bool = False
    worth_labelling: bool = False
    explain: bool = False
    abstain: float | None = None
    allow_absent: bool = False
    threshold: float | None = None
    positive: Any = None
    similar: int | None = None

    def check(self, model: Model, learning: bool = False) -> Self:
        """Refuse at once what the model can never answer.

        The result names its positive class, since the rarer one may change while a model learns.
        """
        for name in FOR_CLASSES if model.regression else ():
            if getattr(self, name) is not getattr(Questions, name):
                raise InputError(
                    f"--{name} is for classes, but this model predicts a number; --coverage says "
                    "how sure it is"
                )
        for ability, asked in {
            "prediction_sets": self.coverage,
            "novelty": self.novelty,
            "worth_labelling": self.worth_labelling,
            "explain": self.explain,
            "similar_rows": self.similar,
        }.items():
            if asked and not hasattr(model.learner, ability):
                raise model.learner.unsupported(f"answer '{ability}'")
        if self.similar is not None:
            check_similar(self.similar)
            if model.rows_learned:  # one that has no rows to show says so now
                model.similar_rows(Batch.from_row({}, any_keys=True))
        if self.threshold is None:
            if self.positive is not None:
                raise InputError("--positive names the class for --threshold, which is not given")
            return self
        check_threshold(self.threshold)
        classes = model.classes.tolist()
        if learning and len(classes) < 2 and self.positive is not None:
            return self  # the class may be yet to come
        threshold = Threshold.of(self.threshold, classes, model.class_counts, self.positive)
        return replace(self, positive=spelling(classes[threshold.positive]))

    def pieces(self, model: Model, n_rows: int) -> Iterator[slice]:
        """Runs of rows whose answers take bounded memory."""
        width = len(model.classes) + model.schema.width * (self.explain + (self.similar or 0))
        step = min(MOST_ROWS, PIECE_CELLS // max(width, 1) + 1)
        return (slice(start, start + step) for start in range(0, n_rows, step))

    def columns(self, model: Model, batch: Batch) -> dict[str, Any]:
        """The answers for a table: one number or text in each cell."""
        columns: dict[str, Any] = {}
        for name, answers in self._answers(model, batch).items():
            if name == "probabilities":
                names = (f"probability_{label}" for label in class_names(model))
                columns.update(zip(names, answers.T, strict=True))
            elif name == "prediction_set":
                columns[name] = ["|".join(map(spelling, labels)) for labels in answers]
            elif name == "explanation":
                columns["top_columns"] = ["|".join(parts["columns"]) for parts in answers]
                columns[name] = list(map(as_json, answers))
            elif name == "similar_rows":
                columns[name] = list(map(as_json, answers))
            else:
                columns[name] = answers
        return columns

    def records(self, model: Model, batch: Batch) -> list[dict[str, Any]]:
        """The answers as a dict for each row. An empty model gives those that it can."""
        answers = self._answers(model, batch)
        lists = {name: a if isinstance(a, list) else a.tolist() for name, a in answers.items()}
        if "probabilities" in lists:
            names = class_names(model)
            lists["probabilities"] = [
                dict(zip(names, row, strict=True)) for row in lists["probabilities"]
            ]
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]

    def _answers(self, model: Model, batch: Batch) -> dict[str, Any]:
        answers: dict[str, Any] = {"prediction": [None] * len(batch)}
        absent = self.allow_absent
        places = None
        if model.rows_learned:
            answers, places = self._label_answers(model, batch)
        if self.novelty:
            answers["novelty"] = model.novelty(batch, absent)
        if self.worth_labelling:
            answers["worth_labelling"] = model.worth_labelling(batch, absent)
        if self.explain and model.rows_learned:
            answers["explanation"] = model.explain(batch, absent, places).rows()
        if self.similar and model.rows_learned:
            answers["similar_rows"] = model.similar_rows(batch, self.similar, absent)
        return answers

    def _threshold(self, model: Model) -> Threshold | None:
        """None without one, and until a model that is learning has met the positive class."""
        if self.threshold is None:
            return None
        classes = model.classes.tolist()
        if self.positive is not None and place_of(self.positive, classes) is None:
            return None
        return Threshold.of(self.threshold, classes, model.class_counts, self.positive)

    def _label_answers(self, model: Model, batch: Batch) -> tuple[dict[str, Any], Ints | None]:
        """Also each prediction's place among the classes, unless only labels were needed."""
        threshold, places = self._threshold(model), None
        answers: dict[str, Any] = {}
        if threshold or self.probabilities or self.abstain:
            probabilities = model.probabilities(batch, self.allow_absent)
            places = threshold.apply(probabilities) if threshold else probabilities.argmax(axis=1)
            answers["prediction"] = model.classes[places]
            if self.probabilities or self.abstain:
                answers["confidence"] = probabilities[np.arange(len(places)), places]
            if self.probabilities:
                answers["probabilities"] = probabilities
        else:
            answers["prediction"] = model.predict(batch, self.allow_absent)
        if self.abstain:
            sure = answers["confidence"] >= self.abstain
            answers["prediction"] = np.where(sure, answers["prediction"], np.array(None))
        if self.coverage and model.regression:
            ends = model.intervals(batch, self.coverage, self.allow_absent)
            answers["lower"], answers["upper"] = np.where(np.isinf(ends), np.array(None), ends).T
        elif self.coverage:
            sets = model.prediction_sets(batch, self.coverage, self.allow_absent)
            classes = model.classes.tolist()
            answers["prediction_set"] = [list(compress(classes, row)) for row in sets.tolist()]
        return answers, places


def class_names(model: Model) -> list[str]:
    return list(map(spelling, model.classes.tolist()))
