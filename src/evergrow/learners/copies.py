"""Telling rows that were given again from rows that merely look alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints

RECURRING = 8  # twins; a row that comes more often comes by itself, and will come again
COPIED = 0.5  # the share of a class's rows that have twins, past which those are taken for copies
SHUFFLED_CELLS, FEWEST_SHUFFLED = 2**20, 16  # and rows, that show how many twins come by chance
ROUNDED_BITS = 16  # of a number's 52, since parsers of one text may differ in the last few
BLOCK_CELLS = 2**15
SIEVE = 16  # places for each wanted hash
# Of the rows that chance would leave without a twin, the least share with one that shows copying.
REPEATED, DEVIATIONS = 0.02, 4
RELABELLED = 0.1  # of the labels that chance would change: copies differ in no more


def row_hashes(X: Floats, shuffler: np.random.Generator | None = None) -> Ints:
    """Equal for equal rows, also once columns without a value are appended.

    With a `shuffler`, they are of the rows after shuffling each column apart.
    """
    salts = 2 * np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) + 1
    hashes = np.empty(len(X), np.uint64)
    step = len(X) if shuffler else max(BLOCK_CELLS // max(X.shape[1], 1), 1)
    for start in range(0, len(X), step):
        bits = _bits(X[start : start + step])
        hashes[start : start + step] = (
            shuffler.permuted(bits, axis=0) if shuffler else bits
        ) @ salts
    return _scrambled(hashes - _bits(np.full(X.shape[1], np.nan)) @ salts)


def with_labels(hashes: Ints, y: NDArray[Any]) -> Ints:
    y = row_hashes(y[:, None]) if y.dtype.kind == "f" else y
    return _scrambled(hashes.view(np.uint64) + y.astype(np.uint64))


def among(hashes: Ints, wanted: Ints) -> Bools:
    """As `np.isin`, but much quicker where few of many are wanted."""
    mask = (1 << (SIEVE * len(wanted)).bit_length()) - 1
    sieve = np.zeros(mask + 1, np.bool_)
    sieve[wanted & mask] = True
    found: Bools = sieve[hashes & mask]
    found[found] = np.isin(hashes[found], wanted)
    return found


def count_in(hashes: Ints, others: Ints) -> Ints:
    """How often each hash is among the others."""
    others = np.sort(others)
    return others.searchsorted(hashes, "right") - others.searchsorted(hashes)


def occurrence(hashes: Ints) -> Ints:
    """How many equal ones come before each."""
    order, before = np.argsort(hashes, kind="stable"), np.empty(len(hashes), np.int64)
    before[order] = np.arange(len(hashes)) - hashes[order].searchsorted(hashes[order])
    return before


def first_copies(X: Floats, labels: NDArray[Any], y: Ints) -> Ints | None:
    """For each row of a table, the first of which it is a copy, or itself. None if none is one.

    Where twins come by themselves, they are no copies: later rows will be twins too. That is
    judged in each class of `y`.
    """
    hashes = row_hashes(X)
    if (np.diff(np.sort(hashes)) != 0).all():
        return None
    _, firsts, groups, sizes = np.unique(with_labels(hashes, labels), True, True, True)
    twinned = (sizes[groups] > 1) & (sizes[groups] <= RECURRING)
    twinned &= (np.bincount(y, twinned) > COPIED * np.bincount(y))[y]
    if not twinned.any():
        return None
    some = slice(max(SHUFFLED_CELLS // max(X.shape[1], 1), FEWEST_SHUFFLED))
    distinct = (row_hashes(X[some], np.random.default_rng(0)), hashes[some])
    by_chance, found = (len(each) - len(np.unique(each)) for each in distinct)
    return (
        np.where(twinned, firsts[groups], np.arange(len(y)))
        if by_chance <= COPIED * found
        else None
    )


def copies_among(
    hashes: Ints, y: NDArray[Any], old_hashes: Ints, old_y: NDArray[Any], parts: Ints | None = None
) -> Bools:
    """Which of some new rows repeat old ones, each old row once.

    None does if the twins are about as many as those among the old rows themselves. Nor do those
    whose labels vary: then the same cells were observed again. That is judged apart for each of
    the old rows' `parts`, since one may have had wrong labels.
    """
    copies, alike = np.zeros(len(y), np.bool_), np.flatnonzero(among(old_hashes, hashes))
    twins = np.flatnonzero(among(hashes, old_hashes[alike]))
    if len(twins) <= REPEATED * len(y):
        return copies
    new, old = with_labels(hashes[twins], y[twins]), with_labels(old_hashes, old_y)
    parts = 0 * alike if parts is None else parts[alike]
    relabelled = np.bincount(parts, ~among(old[alike], new)) / np.maximum(np.bincount(parts), 1)
    shares = np.unique_counts(old_y).counts / len(old_y)
    faithful = alike[(relabelled <= RELABELLED * (1 - shares @ shares))[parts]]
    copies[twins] = occurrence(new) < count_in(new, old[faithful])
    alone = np.sum(np.unique_counts(old).counts == 1) / len(old)  # and so of new rows, by chance
    deviation = np.sqrt(alone * (1 - alone) / len(y))
    copies &= np.mean(~copies) < (1 - REPEATED) * alone - DEVIATIONS * deviation
    return copies


def _bits(X: Floats) -> NDArray[np.uint64]:
    bits: NDArray[np.uint64] = np.fmax(X + 0.0, -np.inf).view(np.uint64)
    bits += 1 << ROUNDED_BITS - 1
    bits >>= ROUNDED_BITS
    bits ^= bits >> 24
    return bits


def _scrambled(hashes: NDArray[np.uint64]) -> Ints:
    """So that sums of hashes tell tables apart, even with the same cells in other rows."""
    for shift in (32, 29):
        hashes = (hashes ^ hashes >> shift) * np.uint64(0xBF58476D1CE4E5B9)
    return (hashes ^ hashes >> 32).view(np.int64)
