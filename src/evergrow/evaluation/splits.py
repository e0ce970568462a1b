"""Splits of a table's rows, stratified or in time order, which never part a subject's rows."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evergrow.arrays import Bools, Ints
from evergrow.errors import InputError

FOLDS = 5
LATER_SHARE = 0.2  # what a split in time order tests on


class Split(NamedTuple):
    """Which rows are held out. `train` and `test` give row numbers, in table order."""

    held_out: Bools
    unused: Bools | None = None  # neither learned nor tested
    latest: int | None = None  # in time order, the last row that is learned

    @property
    def learned(self) -> Bools:
        return ~self.held_out if self.unused is None else ~(self.held_out | self.unused)

    @property
    def train(self) -> Ints:
        return np.flatnonzero(self.learned)

    @property
    def test(self) -> Ints:
        return np.flatnonzero(self.held_out)


def make_splits(
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    folds: int = FOLDS,
    holdout: float | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> list[Split]:
    """`folds` splits a repeat or, with `holdout`, one that holds out that share.

    Subjects (rows, without `groups`) are shuffled, put in order of class and dealt out like
    cards, so each part gets its share of every class, however few rows a class has.

    >>> subjects = ["ann", "ann", "bo", "cy", "cy", "di"]
    >>> [split.test.tolist() for split in make_splits([0, 0, 0, 1, 1, 1], subjects, folds=2)]
    [[2, 5], [0, 1, 3, 4]]
    """
    classes = codes(labels)
    subjects = np.arange(len(classes)) if groups is None else codes(groups)
    if subjects.shape != classes.shape:
        raise InputError(f"there are {len(classes)} labels but {len(subjects)} groups")
    if folds < 2 or repeats < 1 or not (holdout is None or 0 < holdout < 1):
        raise InputError("splitting needs 2 or more folds, or a holdout between 0 and 1")
    strata = classes if groups is None else commonest_class(classes, subjects)
    count, needed = len(strata), folds if holdout is None else 2
    if count < needed:
        unit = "labelled rows" if groups is None else "groups"
        raise InputError(f"splitting into {needed} parts needs {needed} {unit}; there are {count}")
    random = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        place = np.empty(count, np.int64)
        place[np.lexsort((random.random(count), strata))] = np.arange(count)
        if holdout is None:
            parts = [place % folds == fold for fold in range(folds)]
        else:
            size = min(max(round(holdout * count), 1), count - 1)
            parts = [(place * size + random.integers(count)) % count < size]
        splits += [Split(part[subjects]) for part in parts]
    return splits


def splits_in_order(
    times: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    folds: int | None = None,
    holdout: float = LATER_SHARE,
) -> list[Split]:
    """Learn the earlier rows, and test on the last `holdout` of them.

    With `folds`, cut the rows into one part more, and test each but the first after learning
    those before it. Rows of the same time stay together. A group counts once, at its first row,
    and is never tested if that was learned.

    >>> [(s.train.tolist(), s.test.tolist()) for s in splits_in_order([3, 1, 2], folds=2)]
    [([1], [2]), ([1, 2], [0])]
    """
    when = np.asarray(times, np.float64)
    subjects = np.arange(len(when)) if groups is None else codes(groups)
    if subjects.shape != when.shape:
        raise InputError(f"there are {len(when)} times but {len(subjects)} groups")
    if np.isnan(when).any() or not 0 < holdout < 1 or (folds is not None and folds < 1):
        raise InputError("splitting in order needs a time for each row, and a holdout below 1")
    firsts = np.full(subjects.max(initial=-1) + 1, np.inf)
    np.minimum.at(firsts, subjects, when)
    moments, counts = np.unique(firsts, return_counts=True)
    if len(moments) < (parts := (folds or 1) + 1):
        raise InputError(
            f"splitting in order into {parts} parts needs {parts} different times; "
            f"there are {len(moments)}"
        )
    shares_before = (counts.cumsum() - counts) / len(firsts)
    cuts = [0]
    for part in range(1, parts):
        nearest = np.abs(shares_before - (part / parts if folds else 1 - holdout)).argmin()
        cuts.append(int(np.clip(nearest, cuts[-1] + 1, len(moments) - parts + part)))
    splits = []
    for start, stop in pairwise([*moments[cuts[1:]], np.inf]):
        held_out = (firsts[subjects] >= start) & (when < stop)
        latest = np.flatnonzero(when == when[when < start].max()).item(-1)
        splits.append(Split(held_out, (when >= start) & ~held_out, latest))
    return splits


def codes(values: ArrayLike) -> Ints:
    """Numbers from 0 that stand for the values, in order of first appearance."""
    items: NDArray[Any] = np.asarray(values)
    seen: dict[Any, int] = {}
    return np.fromiter((seen.setdefault(item, len(seen)) for item in items.tolist()), np.int64)


def commonest_class(classes: Ints, subjects: Ints) -> Ints:
    """Each subject's most frequent class: a diagnosis can change between visits."""
    pairs, counts = np.unique(np.stack([subjects, classes]), axis=1, return_counts=True)
    pairs = pairs[:, np.lexsort((-counts, pairs[0]))]
    first = np.unique(pairs[0], return_index=True)[1]
    return np.asarray(pairs[1, first])
