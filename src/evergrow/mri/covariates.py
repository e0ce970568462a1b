"""Age, sex, head size and the like, as the columns of a linear model."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model import cells
from evergrow.model.columns.kinds import NUMBER, judge
from evergrow.model.columns.missing import NO_LABEL, is_marker
from evergrow.model.columns.numbers import BadCellError, read_number

# Each covariate's name and its value for every scan.
Columns = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Covariate:
    """A number, or text with the given `levels`, each but the first of which gets a column."""

    name: str
    levels: list[str] | None

    @classmethod
    def learn(cls, name: str, values: Sequence[Any]) -> Self:
        present = [value for value in values if not is_missing(value)]
        present = [value for value in present if not is_marker(value)] or present
        if judge(present) != NUMBER:
            return cls(name, sorted({_level(value) for value in values if not is_missing(value)}))
        for odd in (value for value in present if _number(value) is None):
            raise InputError(f"the covariate {name!r} holds numbers, and also {odd!r}")
        return cls(name, None)

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels) - 1

    def encode(self, value: Any, scan: str) -> list[float]:
        if is_missing(value):
            raise InputError(f"{scan} has no value for the covariate {self.name!r}")
        if self.levels is None:
            if (number := _number(value)) is not None:
                return [number]
            expected = "a number"
        elif _level(value) in (levels := list(map(_level, self.levels))):
            return [float(_level(value) == level) for level in levels[1:]]
        else:
            expected = f"among the training values ({', '.join(self.levels)})"
        raise InputError(f"{scan} has {value!r} as its {self.name!r}, which is not {expected}")


def design_matrix(
    covariates: Sequence[Covariate], columns: Columns, scans: Sequence[str]
) -> Floats:
    """Shape (scans, total width). `scans` are the names to use in a refusal."""
    parts = [np.zeros((len(scans), 0))]
    for covariate in covariates:
        values = columns.get(covariate.name)
        if values is None or len(values) != len(scans):
            raise InputError(f"the covariate {covariate.name!r} is needed, one value an image")
        parts.append(np.array(list(map(covariate.encode, values, scans, strict=True))))
    return np.hstack(parts)


def is_missing(value: Any) -> bool:
    return cells.is_missing(cells.plain(value)) or is_marker(value, NO_LABEL)


def _number(value: Any) -> float | None:
    with suppress(BadCellError, TypeError):
        return number if math.isfinite(number := read_number(value)) else None
    return None


def _level(value: Any) -> str:
    return cells.look(str(value)).casefold()
