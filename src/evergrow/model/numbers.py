"""A regression's targets. To the rest of a model they are one class, whose rows have a number."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, UnsupportedError
from evergrow.model.cells import factorise, shown
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.columns.numbers import read_number
from evergrow.model.limits import MAX_MAGNITUDE


class Numbers(Classes):
    def __len__(self) -> int:
        return 1

    def for_python(self) -> Numbers:
        return self

    def code_of(self, label: Any) -> int | None:
        return 0 if isinstance(label, float | int) and abs(label) <= MAX_MAGNITUDE else None

    def encode(
        self, labels: NDArray[Any], from_file: bool, label_case: LabelCase
    ) -> tuple[Numbers, Ints]:
        return self, -np.isnan(read_targets(labels)).astype(np.int64)

    def declare(self, labels: NDArray[Any]) -> Numbers:
        raise UnsupportedError("a regression has no classes to declare")

    def match(self, labels: NDArray[Any], from_file: bool, label_case: LabelCase) -> Floats:
        return read_targets(labels)

    def to_learn(self, labels: NDArray[Any], codes: Ints) -> Floats:
        return read_targets(labels)

    def one_to_learn(self, label: Any, code: int) -> Floats:
        return np.array([label], np.float64)

    def decided(self, scores: Floats) -> Floats:
        return scores[:, 0]

    def answered(self, decisions: NDArray[Any]) -> Floats:
        return decisions

    def unanswered(self, rows: int) -> Floats:
        return np.full(rows, np.nan)


def read_targets(labels: NDArray[Any]) -> Floats:
    """With NaN for a missing one. Text means what it does in a cell."""
    if labels.dtype.kind in "biuf":
        targets = np.ascontiguousarray(labels, np.float64)
    else:
        try:
            distinct, indices = factorise(labels)
        except TypeError:
            raise InputError("a target is a list or a dict; each row takes one number") from None
        targets = np.array([*map(_number_or_infinity, distinct), math.nan])[indices]
    if (refused := np.abs(targets) > MAX_MAGNITUDE).any():
        row = int(refused.argmax())
        where = f" in row {row}, counting from 0," if len(labels) > 1 else ""
        raise InputError(
            f"the target {shown(labels.item(row))}{where} is not a finite number of at most "
            f"{MAX_MAGNITUDE:g}; correct it, or make it a missing value"
        )
    return targets


def _number_or_infinity(label: Any) -> float:
    try:
        return read_number(label)
    except ValueError, TypeError:
        return math.inf
