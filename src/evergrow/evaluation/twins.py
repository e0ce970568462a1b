"""Which identical rows are copies, and so must stay on one side of a split.

A copy in the test rows rewards remembering. But where a few coarse columns make identical rows by
themselves, later rows will be twins too, and parting them is the fair test.
"""

from math import gcd

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.learners.copies import COPIED, RECURRING, row_hashes
from evergrow.model import Batch
from evergrow.model.inputs import look_up

FEWEST_KINDS = 16  # of row; fewer are too few to split by
# The share of kinds that keep recurring, past which twins come by themselves. Columns that depend
# on each other make far more twins than shuffling them would suggest.
RECURRING_KINDS = 0.02


class Twins:
    """A hash of each row, and one of a row made by shuffling each column apart."""

    def __init__(self) -> None:
        self._real, self._shuffled = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        self._random = np.random.default_rng(0)

    def add(self, batch: Batch) -> None:
        for X in map(_comparable, batch.blocks() if len(batch) else ()):
            self._real.append(row_hashes(X))
            self._shuffled.append(row_hashes(X, self._random))

    def groups(self, labels: Ints, targets: Floats | None = None) -> Ints | None:
        """A number for each row, shared by its copies. None if there are no copies.

        A regression's rows are of one class, and have `targets`.
        """
        _, firsts, kinds, sizes = np.unique(np.concatenate(self._real), True, True, True)
        if not FEWEST_KINDS <= len(sizes) < len(kinds):
            return None
        # A table that was given several times over is judged as if given once.
        answers = labels if targets is None else np.unique(targets, return_inverse=True)[1]
        with_label = kinds * (answers.max() + 1) + answers
        times = gcd(*np.unique(np.unique(with_label, return_counts=True)[1]).tolist())
        order, originals = np.argsort(with_label, kind="stable"), np.empty_like(kinds)
        originals[order] = np.arange(len(kinds)) // times
        shuffled = np.concatenate(self._shuffled)[order[::times]]
        by_chance, found = len(shuffled) - len(np.unique(shuffled)), len(shuffled) - len(sizes)
        recurring, classes = sizes > RECURRING * times, labels[firsts]
        # Judged in the most varied class, since a rare one may have been copied to even them out.
        varied = classes == np.bincount(classes).argmax()
        natural = by_chance > COPIED * found or recurring[varied].mean() > RECURRING_KINDS
        bulky = recurring & (sizes * FEWEST_KINDS > np.bincount(labels)[classes])
        groups = np.where(natural | bulky[kinds], originals, -1 - kinds)
        return groups if len(np.unique(groups)) < len(groups) else None


def _comparable(batch: Batch) -> Floats:
    """The cells, with the same number for a category in every batch."""
    X = np.array(batch.values, np.float64, order="C")
    for j, values in batch.categories.items():
        X[:, j] = look_up([hash(str(value)) for value in values], X[:, j])
    return X
