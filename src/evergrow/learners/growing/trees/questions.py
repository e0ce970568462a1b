"""Choosing trees' questions, each on a sample of the rows and of the features."""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import splitting
from evergrow.kernels.simd import FOUR, LANES
from evergrow.learners.growing.trees.features import Binned

SPLIT_RIDGE = 0.2
SAMPLED = 0.7  # the most rows that choose a tree's questions, as a share
# Deep levels look at the bins in groups, so that judging cuts costs less than counting rows.
CELLS_A_ROW, FEWEST_GROUPS = 0.25, 16
AT_ONCE = 16  # trees, whose random numbers are drawn together

Tree = tuple[Ints, Ints]  # each level's feature, and the last bin on its lower side


@dataclass(frozen=True)
class Plan:
    depth: int
    rate: float
    rows: int  # that choose a tree's questions
    # A level tries half the features up to the first number, then one in eight up to the second.
    candidates: tuple[int, int]
    bins: int
    rows_a_tree: float  # fewer rows get fewer trees, so that a row's cost stays flat
    first_stage: int  # trees; each later stage doubles their number


class Chooser:
    """For runs that weigh about so many of the binned `rows`."""

    def __init__(
        self, binned: Binned, plan: Plan, rows: int, outputs: int, rng: np.random.Generator
    ) -> None:
        self._binned, self._plan, self._outputs, self._rng = binned, plan, outputs, rng
        self._wanted, n = float(min(plan.rows, SAMPLED * rows)), binned.bins.shape[1]
        nodes = np.maximum(1 << np.arange(plan.depth), LANES // FOUR)
        groups: Ints = np.clip(int(CELLS_A_ROW * self._wanted) // nodes, FEWEST_GROUPS, plan.bins)
        self._groups = groups
        cells = FOUR * int(((self._groups + splitting.SPARE_GROUPS) * nodes).max())
        self._histogram = np.zeros(FOUR * cells, np.float32)
        self._chances, self._rows = np.empty(n, np.float32), np.empty(n + 1, np.int64)
        self._records = np.empty((n + FOUR, FOUR), np.float32)
        self._draws: list[tuple[Singles, Singles, Ints, Floats]] = []

    def tree(self, residuals: Singles, curvatures: Singles) -> Tree:
        self._draws = self._draws or self._drawn()
        sketch, luck, candidates, phases = self._draws.pop()
        rows, records, binned = self._rows, self._records, self._binned
        drawn = splitting.draw_rows(
            residuals, curvatures, sketch, luck, self._wanted, self._chances, rows, records
        )
        tree = np.empty(self._plan.depth, np.int64), np.empty(self._plan.depth, np.int64)
        splitting.choose_questions(
            binned.bins,
            binned.n_bins,
            rows[:drawn],
            records,
            candidates,
            phases,
            self._groups,
            SPLIT_RIDGE,
            self._histogram,
            *tree,
        )
        return tree

    def _drawn(self) -> list[tuple[Singles, Singles, Ints, Floats]]:
        rng, candidates = self._rng, self._candidates()
        luck = rng.random(len(self._chances) + AT_ONCE, np.float32)
        lucks = (luck[t:] for t in range(AT_ONCE))
        phases = rng.random(candidates.shape)
        return list(zip(self._sketches(), lucks, candidates, phases, strict=True))

    def _candidates(self) -> Ints:
        """Shape (trees, depth, fours of features), from one shuffle of them after another."""
        features, (few, most) = len(self._binned.bins), self._plan.candidates
        tried = min(-(-features // 2), few + features // 8, most)
        shape = AT_ONCE, self._plan.depth, FOUR * max((tried + FOUR // 2) // FOUR, 1)
        size = shape[0] * shape[1] * shape[2]
        shuffles = self._rng.random((size // features + 1, features)).argsort(axis=1)
        return shuffles.ravel()[:size].reshape(shape)

    def _sketches(self) -> Singles:
        """For each tree, random directions among the outputs, so that many cost no more."""
        outputs = self._outputs
        sketches = np.zeros((AT_ONCE, outputs, 2 * FOUR), np.float32)
        sketches[:, :, -1] = 1 / max(outputs - 1, 1)
        directions: Floats = np.ones((1, 1, 1))
        if outputs > 1:
            shape = AT_ONCE, outputs, min(splitting.SKETCH, outputs - 1)
            directions = self._rng.normal(size=shape)
            directions = np.linalg.qr(directions - directions.mean(axis=1, keepdims=True)).Q
        sketches[:, :, : directions.shape[2]] = directions
        return sketches
