"""A record as JSON and an archive's members. A member is named by its path in the record."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Members = dict[str, NDArray[Any]]


def detach(record: Any, path: str = "") -> tuple[Any, Members]:
    """The record with each array's name in its place, and the arrays.

    >>> detach({"layers": [{"bias": np.zeros(2)}]})
    ({'layers': [{'bias': 'layers.0.bias'}]}, {'layers.0.bias': array([0., 0.])})
    """
    members: Members = {}

    def named(value: Any, name: str) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        members[name] = value
        return name

    return _mapped(record, path, named), members


def attach(saved: Any, members: Mapping[str, NDArray[Any]], path: str = "") -> Any:
    """The inverse of `detach`. Where a member is absent its name stays, which is not valid."""

    def placed(value: Any, name: str) -> Any:
        return members.get(name, value) if value == name else value

    return _mapped(saved, path, placed)


def _mapped(value: Any, path: str, change: Callable[[Any, str], Any]) -> Any:
    prefix = path and f"{path}."
    if isinstance(value, dict):
        return {key: _mapped(item, f"{prefix}{key}", change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, f"{prefix}{i}", change) for i, item in enumerate(value)]
    return change(value, path)
