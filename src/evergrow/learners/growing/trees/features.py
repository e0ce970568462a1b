"""The numbers that trees ask about, and their bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evergrow.arrays import Bytes, Floats, Ints, Singles
from evergrow.kernels.binning import BINS, fill_bins, fill_edges
from evergrow.kernels.leaves import Features, fill_features
from evergrow.learners.growing.table import Table, draw_with_floor

FEW_VALUES = 4  # a column with no more gets an indicator for each
MEANS = 8  # the commonest outputs, whose means describe a category
PRIOR_ROWS = 3.0  # that a category's mean starts from
COMMON = 50  # rows; in a rarer category, a row's own label would show in the mean
EDGE_ROWS = 16_384  # that place the edges of the bins
BLOCK_CELLS = 2**22  # binned at a time


@dataclass(frozen=True)
class Binned:
    """A table's features, of which each has at least two bins."""

    features: Features
    edges: Floats  # (features, 256)
    n_bins: Ints
    bins: Bytes  # (features, rows)
    typical: Floats  # each feature's median

    @classmethod
    def of(cls, table: Table, most_bins: int, rng: np.random.Generator) -> Self:
        features, unseen = _features(table, rng)
        count, rows = len(features.sources), len(table)
        sample = draw_with_floor(np.ones(rows), table.strata, EDGE_ROWS, rng)[0]
        edges, n_bins = np.full((count, BINS), np.inf), np.empty(count, np.int64)
        bins, typical = np.empty((count, rows), np.uint8), np.empty(count)
        gaps = np.empty(count, np.bool_)
        half = len(sample) // 2
        step = max(BLOCK_CELLS // rows, 1)
        for first in range(0, count, step):
            some = slice(first, first + step)
            values = values_of(table.X, chosen(features, some))
            for j in unseen.keys() & range(first, first + step):
                values[j - first, unseen[j][0]] = unseen[j][1]
            ordered = np.sort(values if len(sample) == rows else values.take(sample, axis=1))
            fill_edges(ordered, most_bins, edges[some], n_bins[some])
            fill_bins(values, edges[some], bins[some])
            gaps[some] = values.min(axis=1) == -np.inf
            typical[some] = ordered[:, [half - 1, -half]].mean(axis=1)  # and so no one row's value
        # No tree has a leaf for a gap that the table never had.
        whole = (features.sizes == 0) & ~gaps
        features.fills[whole] = typical[whole]
        kept = np.flatnonzero(n_bins > 1)
        return cls(chosen(features, kept), edges[kept], n_bins[kept], bins[kept], typical[kept])


def values_of(X: Floats, features: Features) -> Floats:
    """Shape (features, rows)."""
    values = np.empty((len(features.sources), len(X)))
    fill_features(X, 0, len(X), features, values)
    return values


def chosen(features: Features, which: Ints | slice) -> Features:
    """Some features, with their part of the table."""
    starts, sizes = features.starts[which], features.sizes[which]
    firsts = sizes.cumsum() - sizes
    table = features.table[np.repeat(starts - firsts, sizes) + np.arange(sizes.sum())]
    return Features(features.sources[which], firsts, sizes, features.fills[which], table)


def _features(
    table: Table, rng: np.random.Generator
) -> tuple[Features, dict[int, tuple[Ints, Floats]]]:
    """Also, for each mean, the rows of rare categories and the values that they must see."""
    sources = np.flatnonzero(table.usable & ~table.categorical).tolist()
    sizes, fills = [0] * len(sources), [-np.inf] * len(sources)
    statistics: list[Floats] = [np.zeros(0)]
    unseen: dict[int, tuple[Ints, Floats]] = {}

    def add(column: int, values: Floats, fill: float) -> None:
        sources.append(column)
        statistics.append(values)
        sizes.append(len(values))
        fills.append(float(np.float32(fill)))

    if (table.usable & table.categorical).any():
        targets = table.objective.targets(table.y)
        targets = targets[np.argsort(-targets @ table.weights, kind="stable")[:MEANS]]
    for column in np.flatnonzero(table.usable & table.categorical).tolist():
        codes = np.fmax(table.X[:, column] + 1, 0).astype(np.int64)  # missing is 0
        counts = np.bincount(codes)
        present = np.flatnonzero(counts)
        if len(present) <= FEW_VALUES:
            for code in present[len(present) <= 2 :]:
                add(column, np.arange(len(counts)) == code, 0.0)
            continue
        rare = rng.permutation(np.flatnonzero(counts[codes] < COMMON))
        rare = rare[np.argsort(codes[rare], kind="stable")]
        masses = np.bincount(codes, table.weights) + PRIOR_ROWS
        earlier = _sums_before(table.weights[rare], codes[rare]) + PRIOR_ROWS
        for weighted in targets * table.weights:
            prior = float(weighted.sum() / table.weights.sum())
            sums = _sums_before(weighted[rare], codes[rare]) + PRIOR_ROWS * prior
            unseen[len(sources)] = rare, sums / earlier
            add(column, (np.bincount(codes, weighted) + PRIOR_ROWS * prior) / masses, prior)
        add(column, counts.astype(np.float64), 0.0)
    lengths = np.array(sizes, np.int64)
    lookup = np.concatenate(statistics, dtype=np.float32)
    starts = lengths.cumsum() - lengths
    return Features(np.array(sources, np.int64), starts, lengths, np.array(fills), lookup), unseen


def _sums_before(values: Singles, groups: Ints) -> Floats:
    """For each value, the sum of those before it in its group. The groups are sorted."""
    before = values.cumsum(dtype=np.float64) - values
    sums: Floats = before - before[groups.searchsorted(groups)]
    return sums
