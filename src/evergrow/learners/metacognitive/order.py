"""A deleted row is gone for good, so a table that comes class by class is learned badly."""

from collections import Counter

import numpy as np

from evergrow.learners.base import Rows


def grouped_by_class(rows: Rows) -> bool:
    """Whether the label changes from row to row far less often than in a shuffled table."""
    counts, changes, last = Counter[int](), 0, np.zeros(0, np.int64)
    for _, y, _ in rows:
        labels = np.concatenate([last, y])
        changes, last = changes + int(np.count_nonzero(np.diff(labels))), labels[-1:]
        counts.update(y.tolist())
    n_rows = counts.total()
    expected = n_rows - sum(count**2 for count in counts.values()) / max(n_rows, 1)
    return changes < min(expected / 2, expected - 3 * expected**0.5)
