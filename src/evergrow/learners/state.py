"""The memory that a learner's dataclass fields take, and the default learner's way of saving them.

A saved field is a bool, int, float or str; an array annotated with a `Shape`; another such
dataclass; or any of them `| None`. Fields with `init=False` are derived in `__post_init__` and not
saved. A `check` method, where there is one, tests what shapes cannot say.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from evergrow.errors import ModelFileError

T = TypeVar("T")


class Shape:
    """An array's dimensions, as numbers or names, and what its values may be.

    A name takes its size from the int field of that name or from the first array that uses it,
    in this dataclass or earlier in an enclosing one. `below` names the size that indices stay
    under. Floats are finite; `missing` also allows NaN, or -1 among indices.
    """

    def __init__(self, *sizes: str | int, below: str | None = None, missing: bool = False) -> None:
        self.sizes, self.below, self.missing = sizes, below, missing


def require(condition: object, what: str) -> None:
    """Refuse a loaded state that fails a condition."""
    if not condition:
        raise ModelFileError(f"the model is damaged: {what}")


def flatten(value: Any, arrays: dict[str, NDArray[Any]], path: str = "learner") -> Any:
    """The state as JSON values. Each array goes into `arrays` and leaves its key behind."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.init)
        return {name: flatten(getattr(value, name), arrays, f"{path}.{name}") for name in names}
    return value.item() if isinstance(value, np.generic) else value


def restore(
    kind: type[T], saved: Any, arrays: Mapping[str, NDArray[Any]], path: str = "learner"
) -> T:
    """The inverse of `flatten`, checking every type, shape and index on the way."""
    restored: T = _restore(kind, saved, arrays, {}, path)
    return restored


def count_bytes(value: Any) -> int:
    """The memory that a state's arrays take, derived ones included."""
    sizes, pending = {}, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, np.ndarray):
            sizes[id(item)] = item.nbytes
        elif isinstance(item, list | tuple):
            pending += item
        elif names := getattr(item, "__dataclass_fields__", None):
            pending += [getattr(item, name) for name in names]
    return sum(sizes.values())


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _restore(
    kind: Any, saved: Any, arrays: Mapping[str, NDArray[Any]], sizes: dict[str, int], path: str
) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if saved is None and NoneType in arguments:
            return None
        return _restore(arguments[0], saved, arrays, sizes, path)
    if origin is Annotated:
        require(saved == path and path in arrays, f"{path} is absent")
        dtype = get_args(get_args(arguments[0])[1])[0]
        return _checked_array(arrays[path], dtype, arguments[1], sizes, path)
    if origin is Literal:
        require(saved in arguments, f"{path} has an unknown value")
        return saved
    if is_dataclass(kind):
        return _restore_fields(kind, saved, arrays, dict(sizes), path)
    if kind is float and type(saved) is int and abs(saved) < 2**63:
        return float(saved)
    require(type(saved) is kind, f"{path} is not of type {kind.__name__}")
    require(kind is not int or abs(saved) < 2**63, f"{path} is too large")
    require(kind is not float or not np.isnan(saved), f"{path} is not a number")
    return saved


def _restore_fields(
    kind: Any, saved: Any, arrays: Mapping[str, NDArray[Any]], sizes: dict[str, int], path: str
) -> Any:
    names = [field.name for field in fields(kind) if field.init]
    require(isinstance(saved, dict) and set(saved) == set(names), f"{path} has the wrong fields")
    hints = _hints(kind)
    values = {}
    for name in names:
        values[name] = _restore(hints[name], saved[name], arrays, sizes, f"{path}.{name}")
        if hints[name] is int:
            sizes[name] = values[name]
    restored = kind(**values)
    if hasattr(restored, "check"):
        restored.check()
    return restored


def _checked_array(
    array: NDArray[Any], dtype: type, shape: Shape, sizes: dict[str, int], path: str
) -> NDArray[Any]:
    require(array.dtype == dtype and array.ndim == len(shape.sizes), f"{path} has the wrong type")
    for size, actual in zip(shape.sizes, array.shape, strict=True):
        expected = size if isinstance(size, int) else sizes.setdefault(size, actual)
        require(actual == expected, f"{path} has the wrong shape")
    if shape.below is not None:
        inside = (array >= -shape.missing) & (array < sizes[shape.below])
        require(inside.all(), f"{path} holds an index out of range")
    elif array.dtype.kind == "f":
        bad = np.isinf(array) if shape.missing else ~np.isfinite(array)
        require(not bad.any(), f"{path} holds a value that is not finite")
    return np.require(array, requirements=("C", "W", "A"))
