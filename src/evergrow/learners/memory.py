"""The memory that a learner's dataclass fields take."""

from typing import Any

import numpy as np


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
