"""How much a model accepts. Each limit is far above real use."""

import numpy as np

from evergrow.arrays import Floats

MAX_COLUMNS = 1_000_000
LEAST_FILLED = 0.01  # the share of cells that are not 0, in a table too wide for its memory
MAX_CLASSES = 10_000
MAX_LABEL_LENGTH = 1_000
MAX_SIMILAR_ROWS = 100  # in one row's answer

# Past this the least used categories count as missing, so that an endless stream never stops.
MAX_CATEGORY_BYTES = 64 * 2**20  # in all columns, and at most a quarter of `max_memory`
MAX_CATEGORIES = MAX_CATEGORY_BYTES // 128  # no more fit, however short they are

# Learners add up squares, which must stay finite.
MAX_MAGNITUDE = 1e100
MAX_WEIGHT = 1e100  # of a row; those squares times their weights must be finite too

# A sparse matrix is made dense, and scores are made into labels, this many cells at a time.
BLOCK_CELLS = 2**22


def within_range(values: Floats) -> bool:
    """Whether every cell is missing or a number of a usable size."""
    # The quickest test, but NaN fails it. On more cells it would wake BLAS's threads, which then
    # spin on the cores that the learner wants.
    if values.size <= 4096 and np.vdot(values, values) <= MAX_MAGNITUDE:
        return True
    highest, lowest = np.fmax.reduce(values, axis=None), np.fmin.reduce(values, axis=None)
    return not (highest > MAX_MAGNITUDE or lowest < -MAX_MAGNITUDE)
