"""Counting memory."""

from typing import Any

import numpy as np

UPDATES_BYTES = 2**17


def room_for_updates(max_memory: int | None) -> int:
    """The bytes that a model's history of updates may take: a few hundred, where memory allows."""
    return UPDATES_BYTES if max_memory is None else min(UPDATES_BYTES, max_memory // 64)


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
