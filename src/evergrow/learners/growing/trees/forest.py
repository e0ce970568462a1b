"""A layer of symmetric trees."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.effects import add_tree_effects
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.leaves import Features, Trees
from evergrow.kernels.simd import FOUR
from evergrow.learners.growing.trees.features import chosen

TINY = 1e-30  # keeps 0 / 0 away

_add_tree_effects = without_dispatch(add_tree_effects)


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

    def shifted(self, amount: float) -> Self:
        return replace(self, leaves=self.leaves + np.float32(amount / len(self.leaves)))

    def without_categories(self, column: int, codes: Ints) -> Self:
        sources, starts, sizes, fills, table = self.features
        table = table.copy()
        for j in np.flatnonzero(sources == column):
            table[starts[j] + 1 + codes[codes + 1 < sizes[j]]] = fills[j]
        return replace(self, features=self.features._replace(table=table))

    def snapshot(self) -> Self:
        return replace(self, gain=self.gain.copy())  # which copies the leaves

    def pruned(self) -> Self:
        """Without the features that no tree asks about."""
        used, questions = np.unique(self.questions, return_inverse=True)
        features, questions = chosen(self.features, used), questions.reshape(self.questions.shape)
        return replace(self, features=features, typical=self.typical[used], questions=questions)

    def effects(self, X: Floats, leads: Floats) -> Floats:
        effects = np.zeros((len(leads), X.shape[1]))
        _add_tree_effects(X, self.arrays(0), leads, effects)
        return effects

    def typical_cells(self) -> dict[int, float]:
        """A column's typical category is the one whose statistics lie nearest to their medians."""
        sources, starts, sizes, _, table = self.features
        numbers = (sizes == 0) & np.isfinite(self.typical)  # else most cells were missing
        cells = dict(zip(sources[numbers].tolist(), self.typical[numbers].tolist(), strict=True))
        for column in np.unique(sources[sizes > 1]).tolist():
            own = np.flatnonzero(sources == column)
            statistics = table[starts[own, None] + np.arange(1, sizes[own].min())]
            gaps = np.abs(statistics - self.typical[own, None])
            cells[column] = (gaps / (gaps.max(axis=1, keepdims=True) + TINY)).sum(axis=0).argmin()
        return cells

    def cells_read(self) -> set[tuple[int, int]]:
        sources, starts, sizes, fills, table = self.features
        owners = np.repeat(np.arange(len(sizes)), sizes)
        codes, told = np.arange(len(table)) - starts[owners] - 1, table != fills[owners]
        cells = set(zip(sources[owners[told]].tolist(), codes[told].tolist(), strict=True))
        return cells | {(source, -1) for source in sources.tolist()}
