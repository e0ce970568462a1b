"""Whether classifiers differ over many data sets, as recommended by Demšar (2006)."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evergrow.arrays import Floats
from evergrow.errors import InputError


@dataclass(frozen=True)
class RankTest:
    """Rank 1 is the best. `f_statistic` is Iman and Davenport's, and `p_value` is its p-value.

    A classifier differs from a control, chosen in advance, if their mean ranks are further apart
    than the Bonferroni-Dunn `critical_difference`.
    """

    mean_ranks: Floats
    chi_square: float
    f_statistic: float
    p_value: float
    critical_difference: float
    n_sets: int


def friedman(scores: ArrayLike, *, alpha: float = 0.05, tie_correction: bool = False) -> RankTest:
    """Friedman's test on scores of shape (data sets, classifiers), where higher is better.

    Equal scores share their ranks. A data set with a NaN, as when a classifier refused it, is
    left out. The statistic allows for ties only with `tie_correction`. If all sets give the same
    order, F is infinite and `p_value` is the exact chance of that.

    >>> test = friedman([[0.9, 0.8, 0.7], [0.6, 0.7, 0.5], [0.9, 0.8, 0.8]])
    >>> test.mean_ranks.round(2).tolist(), round(test.f_statistic, 2)
    ([1.33, 1.83, 2.83], 2.8)
    """
    from scipy import stats  # slow to import, and `train` loads this package

    try:
        table = np.asarray(scores, np.float64)
    except TypeError, ValueError:
        raise InputError("scores must be a table of numbers, one row for each data set") from None
    if table.ndim != 2 or table.shape[1] < 2:
        raise InputError(f"scores need a column for each of 2 or more classifiers: {table.shape}")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be above 0 and below 1, not {alpha}")
    table = table[~np.isnan(table).any(axis=1)]
    n, k = table.shape
    if n < 2:
        raise InputError(f"the rank test needs 2 data sets that every classifier scored, not {n}")

    # Means of the same scores, summed in another order, can differ in the last digit.
    unit = np.abs(table).max(axis=1, keepdims=True, initial=1e-300, where=np.isfinite(table))
    ranks = stats.rankdata(-np.round(table / unit, 12), axis=1)
    mean_ranks = ranks.mean(axis=0)
    chi_square = 12 * n / (k * (k + 1)) * float(np.square(mean_ranks - (k + 1) / 2).sum())
    if tie_correction and chi_square:
        chi_square /= float(np.mean([stats.tiecorrect(row) for row in ranks]))
    slack = n * (k - 1) - chi_square  # 0 when every data set gives the same order
    f_statistic = (n - 1) * chi_square / slack if slack > 1e-9 else np.inf
    p_value = float(stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1)))
    if np.isinf(f_statistic):
        # F would call two agreeing data sets certain; this is the chance that all agree.
        orders = math.lgamma(k + 1) - sum(math.lgamma(t + 1) for t in Counter(ranks[0]).values())
        p_value = math.exp((1 - n) * orders)
    q = stats.norm.isf(alpha / (2 * (k - 1)))
    difference = float(q * np.sqrt(k * (k + 1) / (6 * n)))
    return RankTest(mean_ranks, chi_square, f_statistic, p_value, difference, n)
