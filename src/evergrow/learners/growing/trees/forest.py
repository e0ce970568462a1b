"""A layer of symmetric trees."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.leaves import Features, Trees
from evergrow.kernels.simd import FOUR
from evergrow.learners.growing.trees.features import chosen, values_of


@dataclass(eq=False)
class Forest:
    """A row's leaf has a bit for each level, the first the highest: 1 if above the threshold."""

    features: Features
    typical: Floats  # each feature's value in a typical row
    questions: Ints  # (trees, depth): the feature that each level asks about
    thresholds: Floats
    leaves: Singles  # (trees, 2 ** depth, classes)
    gain: Floats = field(default_factory=lambda: np.ones(1))

    def __post_init__(self) -> None:
        self.questions = np.ascontiguousarray(self.questions)
        self.thresholds = np.ascontiguousarray(self.thresholds)
        padded = np.zeros(self.leaves.size + FOUR, np.float32)  # kernels read four at a time
        padded[:-FOUR] = self.leaves.ravel()
        self.leaves = padded[:-FOUR].reshape(self.leaves.shape)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @staticmethod
    def tree_bytes(depth: int, n_classes: int) -> int:
        return 16 * depth + (4 * n_classes << depth)

    @property
    def n_neurons(self) -> int:
        return 0

    places = n_neurons

    @property
    def n_trees(self) -> int:
        return len(self.questions) if self.gain[0] else 0

    @property
    def n_bytes(self) -> int:
        arrays = self.questions, self.thresholds, self.leaves
        return self.feature_bytes + sum(array.nbytes for array in arrays)

    @property
    def feature_bytes(self) -> int:
        return sum(array.nbytes for array in (*self.features, self.typical))

    def arrays(self, slot: int) -> Trees:
        return Trees(slot, self.gain, self.features, self.questions, self.thresholds, self.leaves)

    def with_class(self) -> Self:
        return replace(self, leaves=np.pad(self.leaves, ((0, 0), (0, 0), (0, 1))))

    def without_categories(self, column: int, codes: Ints) -> Self:
        sources, starts, sizes, fills, table = self.features
        table = table.copy()
        for j in np.flatnonzero(sources == column):
            table[starts[j] + 1 + codes[codes + 1 < sizes[j]]] = fills[j]
        return replace(self, features=self.features._replace(table=table))

    def snapshot(self) -> Self:
        return replace(self, gain=self.gain.copy())  # which copies the leaves

    def contributions(self, X: Floats, classes: Ints) -> Floats:
        return np.zeros((len(X), 0))

    def pruned(self) -> Self:
        """Without the features that no tree asks about."""
        used, questions = np.unique(self.questions, return_inverse=True)
        features, questions = chosen(self.features, used), questions.reshape(self.questions.shape)
        return replace(self, features=features, typical=self.typical[used], questions=questions)

    def effects(self, X: Floats, leads: Floats) -> Floats:
        """A typical row's answers give way to the row's own, a level at a time, in each tree."""
        values, effects = values_of(X, self.features), np.zeros(X.shape[::-1])
        rows, classes = np.nonzero(leads)
        bits = 1 << np.arange(self.questions.shape[1])[::-1]
        for questions, thresholds, leaves in zip(
            self.questions, self.thresholds, self.leaves, strict=True
        ):
            usual = self.typical[questions] > thresholds
            changes = (values[questions] > thresholds[:, None]).astype(int) - usual[:, None]
            path = usual @ bits + np.cumsum(np.vstack([0 * changes[0], changes * bits[:, None]]), 0)
            steps = np.diff(leaves[path[:, rows], classes], axis=0) * leads[rows, classes]
            for column, step in zip(self.features.sources[questions], steps, strict=True):
                effects[column] += np.bincount(rows, step, len(X))
        return effects.T

    def cells_read(self) -> set[tuple[int, int]]:
        sources, starts, sizes, fills, table = self.features
        owners = np.repeat(np.arange(len(sizes)), sizes)
        codes, told = np.arange(len(table)) - starts[owners] - 1, table != fills[owners]
        cells = set(zip(sources[owners[told]].tolist(), codes[told].tolist(), strict=True))
        return cells | {(source, -1) for source in sources.tolist()}

    def relevance(self, n_columns: int) -> Floats:
        """By how much the leaves differ across each question."""
        shares, (trees, _, classes) = np.zeros(n_columns), self.leaves.shape
        for level, questions in enumerate(self.questions.T):
            halves = self.leaves.reshape(trees, 1 << level, 2, -1, classes).mean(axis=3)
            gaps = np.square(np.diff(halves, axis=2)).mean(axis=(1, 2, 3))
            shares += np.bincount(self.features.sources[questions], gaps, n_columns)
        return shares / (shares.sum() or 1)
