"""Typed lists, which cost far less to pass to a kernel than the arrays in them would."""

from collections.abc import Iterable
from typing import Any

from numba import typeof
from numba.extending import overload
from numba.typed import List

from evergrow.kernels.jit import kernel, without_dispatch
from evergrow.kernels.online import Stream

# A cache holds the types of the items, so the import above must key it by every module of those.
Item = Stream | tuple[Any, ...]


# Made by kernels, a list's code is cached; made in Python, each process would compile it.
@kernel
def _empty_like(item: Item) -> Any:
    return _list_for(item)


def _list_for(item: Item) -> Any:
    return List.empty_list(typeof(item))


@overload(_list_for, strict=False)  # type: ignore[untyped-decorator]
def _compiled_list_for(item: Any) -> Any:
    kind = item  # here, its type
    return lambda item: List.empty_list(kind)


@kernel
def _append(items: Any, item: Item) -> None:
    items.append(item)


class ListMaker:
    """Makes lists of one type. As with `without_dispatch`, only the first sample's is looked at."""

    def __init__(self) -> None:
        self._empty_like, self._append = without_dispatch(_empty_like), without_dispatch(_append)

    def __call__(self, sample: Item, items: Iterable[Item]) -> Any:
        result = self._empty_like(sample)
        for item in items:
            self._append(result, item)
        return result
