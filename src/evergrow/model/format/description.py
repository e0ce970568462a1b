"""The terms in which a record is described, and its validation. Kernels trust what passes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evergrow.errors import ModelFileError

Plain = dict[str, Any]  # a record
Sizes = dict[str, int]

INT64_LIMIT = 2**63
NO_INDEX = -1


def require(condition: object, what: str) -> None:
    """Refuse a file that fails a condition."""
    if not condition:
        raise ModelFileError(f"the model is damaged: {what}")


class Kind(ABC):
    """What a value may be."""

    def validate(self, value: Any, path: str) -> Any:
        """The value as kernels need it, or a `ModelFileError` that names its part at fault."""
        return self.checked(value, path, {})

    @abstractmethod
    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        """The same, given the sizes that have a name so far. It may name more."""


class Instance(Kind):
    """Any value of these types."""

    def __init__(self, *types: type) -> None:
        self.types = types

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, self.types), f"{path} has the wrong type")
        return value


class OneOf(Kind):
    """One of a few words."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, str) and value in self.words, f"{path} has an unknown value")
        return value


@dataclass(frozen=True)
class Whole(Kind):
    """A whole number. `below` is a number, or the name of a size."""

    least: int = 1 - INT64_LIMIT
    below: int | str = INT64_LIMIT

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(type(value) is int, f"{path} is not a whole number")
        require(self.least <= value < _bound(self.below, sizes), f"{path} is out of range")
        return value


@dataclass(frozen=True)
class Number(Kind):
    """A float, never NaN. Its bounds are inclusive, but for `above`."""

    least: float = -math.inf
    most: float = math.inf
    above: float | None = None
    infinite: bool = False

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        if type(value) is int and abs(value) < INT64_LIMIT:
            value = float(value)
        require(type(value) is float, f"{path} is not a number")
        inside = self.least <= value <= self.most and (self.above is None or value > self.above)
        require(inside and (self.infinite or math.isfinite(value)), f"{path} is out of range")
        return value


class Array(Kind):
    """An array of exactly this dtype. Each of its dimensions is a number or the name of a size.

    Values are finite, unless `infinite` allows infinities or `missing` allows NaN. They are at
    least `least`. With `below` they are indices under that size, and `missing` allows -1.
    """

    def __init__(
        self,
        dtype: type[np.generic],
        *shape: int | str,
        least: float | None = None,
        below: int | str | None = None,
        missing: bool = False,
        infinite: bool = False,
    ) -> None:
        self.dtype, self.shape, self.least, self.below = dtype, shape, least, below
        self.missing, self.infinite = missing, infinite

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, np.ndarray), f"{path} is absent")
        require(value.dtype == self.dtype, f"{path} has the wrong type")
        fits = value.ndim == len(self.shape) and all(
            _fits(actual, size, sizes) for actual, size in zip(value.shape, self.shape, strict=True)
        )
        require(fits, f"{path} has the wrong shape")
        if value.dtype.kind == "f" and not (finite := np.isfinite(value)).all():
            others = value[~finite]
            allowed = np.where(np.isnan(others), self.missing, self.infinite)
            require(allowed.all(), f"{path} holds a value that is not finite")
        if self.least is not None:
            require(not (value < self.least).any(), f"{path} holds a value out of range")
        if self.below is not None:
            first = NO_INDEX if self.missing else 0
            inside = (value >= first) & (value < _bound(self.below, sizes))
            require(inside.all(), f"{path} holds an index out of range")
        return np.require(value, requirements=("C", "W", "A"))


@dataclass(frozen=True)
class Maybe(Kind):
    """None, or a value of this kind."""

    kind: Kind

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        return None if value is None else self.kind.checked(value, path, sizes)


@dataclass(frozen=True)
class ListOf(Kind):
    """A list. `length` is a number or the name of a size; `most` is the longest allowed."""

    kind: Kind
    length: int | str | None = None
    most: float = math.inf

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, list), f"{path} is not a list")
        fits = self.length is None or _fits(len(value), self.length, sizes)
        require(fits and len(value) <= self.most, f"{path} has the wrong length")
        return [self.kind.checked(item, f"{path}.{i}", dict(sizes)) for i, item in enumerate(value)]


class Record(Kind):
    """A dict with exactly these keys. Once they have passed, `rules` test what kinds cannot say.

    A size gets its name from a `SIZE` under that key, or else from the first array or list that
    uses the name. The name holds for the rest of that record, with the records inside it.
    """

    def __init__(self, keys: Mapping[str, Kind], *rules: Callable[[Plain], None]) -> None:
        self.keys, self.rules = keys, rules

    def extended(self, keys: Mapping[str, Kind], *rules: Callable[[Plain], None]) -> Record:
        return Record({**self.keys, **keys}, *self.rules, *rules)

    def take(self, source: object, /, **given: Any) -> Plain:
        """The record of an object. A key that is not `given` is its attribute of that name."""
        taken = {key: getattr(source, key) for key in self.keys if key not in given}
        values = taken | given
        return {key: _plain(values[key]) for key in self.keys}

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, dict), f"{path} is not a record")
        require(value.keys() == self.keys.keys(), f"{path} has the wrong fields")
        record, sizes = {}, dict(sizes)
        for key, kind in self.keys.items():
            record[key] = kind.checked(value[key], f"{path}.{key}", sizes)
            if kind is SIZE:
                sizes[key] = record[key]
        for rule in self.rules:
            rule(record)
        return record


class Either(Kind):
    """One of several records, with one more key, "kind", that says which."""

    def __init__(self, **records: Record) -> None:
        self.records = {
            name: record.extended({"kind": OneOf(name)}) for name, record in records.items()
        }

    def checked(self, value: Any, path: str, sizes: Sizes) -> Any:
        require(isinstance(value, dict), f"{path} is not a record")
        name = OneOf(*self.records).validate(value.get("kind"), f"{path}.kind")
        return self.records[name].checked(value, path, sizes)


ANYTHING = Instance(object)
FLAG = Instance(bool)
TEXT = Instance(str)
NUMBER = Number()
WHOLE = Whole()
COUNT = Whole(least=0)
SIZE = Whole(least=0)  # a count whose key names a size


def _bound(size: int | str, sizes: Sizes) -> int:
    return sizes[size] if isinstance(size, str) else size


def _fits(actual: int, size: int | str, sizes: Sizes) -> bool:
    return actual == (sizes.setdefault(size, actual) if isinstance(size, str) else size)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
