"""How far apart two rows are: which features a row has, on what scale, and how much each counts."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.kernels.embedding import ABSENCE, NUMBER, Embedding, embed_rows
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.simd import LANES

MAX_CATEGORIES = 256  # of a column; each gets a feature
LONE_CATEGORIES = 64  # past so many, a category must have come twice
EXTRA_FEATURES = 256  # for categories and gaps, beyond one a column
RARE = 0.03  # a share of the rows; where more cells are missing, being missing is a feature

_embed_rows = without_dispatch(embed_rows)


@dataclass(eq=False)
class Metric:
    """Maps raw rows to float32 points: centre, scale, squash, weigh, then rotate."""

    sources: Ints
    codes: Ints
    centres: Floats
    scales: Floats
    weights: Singles
    squash: float = 0.0
    rotation: Singles | None = None  # (features, dimensions)
    dimensions: int = field(init=False)
    embedding: Embedding = field(init=False)

    def __post_init__(self) -> None:
        self.dimensions, padded = len(self.sources), np.zeros((0, 0), np.float32)
        if self.rotation is not None:
            self.dimensions = self.rotation.shape[1]
            padded = np.zeros((len(self.sources), -(-self.dimensions // LANES) * LANES), np.float32)
            padded[:, : self.dimensions] = self.rotation
        self.embedding = Embedding(
            self.sources, self.codes, self.centres, self.scales, self.weights, padded, self.squash
        )

    @property
    def n_bytes(self) -> int:
        rotations = (
            0 if self.rotation is None else self.rotation.nbytes + self.embedding.rotation.nbytes
        )
        return 36 * len(self.sources) + rotations

    def embed(self, X: Floats) -> Singles:
        Z = np.empty((len(X), self.dimensions), np.float32)
        _embed_rows(as_rows(X), 0, self.embedding, Z)
        return Z

    def unrotated(self) -> Self:
        return replace(self, rotation=None)


def as_rows(X: Floats) -> Floats:
    """What the kernels take on trust. It is no copy where the learner's protocol is kept."""
    return np.ascontiguousarray(X, np.float64)


def plain_metric(X: Floats, categorical: Bools, usable: Bools, most: int | None = None) -> Metric:
    """A feature for everything that varies in a sample, on a scale that outliers do not move."""
    columns = np.array(X.T, order="C")
    columns[~usable] = np.nan
    columns.sort(axis=1)  # NaN sorts last
    present = len(X) - np.isnan(columns).sum(axis=1)
    index = np.arange(len(columns))
    medians = columns[index, np.maximum(present - 1, 0) // 2]
    gaps = np.abs(columns - medians[:, None])
    gaps.sort(axis=1)
    # The median of the gaps that are not zero, so that a sparse column has a scale too.
    ties = (gaps == 0).sum(axis=1)
    typical = gaps[index, np.minimum((ties + present) // 2, len(X) - 1)]
    numbers = np.flatnonzero((typical > 1e-300) & ~categorical)
    gappy = np.flatnonzero((present > 0) & (present < (1 - RARE) * len(X)))
    sources = [numbers, gappy]
    codes = [np.full(len(numbers), NUMBER), np.full(len(gappy), ABSENCE)]
    for column in np.flatnonzero(categorical & (ties < present)):
        seen, counts = np.unique(columns[column, : present[column]], return_counts=True)
        wanted = min(max(np.sum(counts > 1), LONE_CATEGORIES), MAX_CATEGORIES)
        common = seen[np.argsort(-counts, kind="stable")[:wanted]]
        sources.append(np.full(len(common), column))
        codes.append(common.astype(np.int64))
    # Where there are too many features, each column keeps its first ones.
    ranks = np.concatenate([0 * numbers, 0 * gappy + 2, *(np.arange(len(s)) for s in sources[2:])])
    kept = np.sort(np.argsort(ranks, kind="stable")[:most])
    features = len(kept)
    centres, scales = np.zeros(features), np.ones(features)
    centres[: len(numbers)], scales[: len(numbers)] = medians[numbers], 1 / typical[numbers]
    weights = np.ones(features, np.float32)
    return Metric(
        np.concatenate(sources)[kept], np.concatenate(codes)[kept], centres, scales, weights
    )
