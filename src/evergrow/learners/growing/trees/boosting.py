"""Growing a forest by gradient boosting, with one run for each fold that is held back."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import splitting
from evergrow.kernels.binning import BINS
from evergrow.kernels.simd import FOUR, LANES
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Effort, Room
from evergrow.learners.growing.objective import SquaredError
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.features import Binned
from evergrow.learners.growing.trees.forest import Forest

LOOK = 8  # trees between looks at the held rows
PATIENCE = 1.25  # times the best number of trees: how many are tried, and kept for all the rows
PROGRESS = 2e-4  # the share of the first loss by which a look must beat the best so far
SPLIT_RIDGE = 0.2
LEAF_RIDGE = 1.0
HEREDITY = 0.7  # a node's value is shrunk toward this share of its parent's
SAMPLED = 0.7  # the most rows that choose a tree's questions, as a share
ROWS_A_TREE = 12  # a quick forest of fewer rows has fewer trees, so that a row's cost stays flat
FEW_FEATURES = 8  # a level tries half the features up to so many, and one in eight beyond
ROWS_A_LEAF = 8  # on average, at least, which makes a small table's trees shallower
SHALLOWEST = 4
MANY_OUTPUTS = 8  # past which a quick forest has fewer trees, for the same work
LARGE = 50_000  # rows, from which longer steps on larger samples pay


@dataclass(frozen=True)
class Plan:
    depth: int
    rate: float
    rows: int  # that choose a tree's questions
    candidates: int  # the most features that a level tries
    bins: int
    first_stage: int  # trees; each later stage doubles their number


THOROUGH = Plan(depth=8, rate=0.1, rows=8000, candidates=24, bins=BINS, first_stage=32)
THOROUGH_AND_LARGE = replace(THOROUGH, rate=0.2, rows=16_000)
THOROUGH_FOR_NUMBERS = replace(THOROUGH, depth=6, rate=0.15)
QUICK = Plan(depth=6, rate=0.2, rows=2000, candidates=12, bins=128, first_stage=16)


class Booster:
    """The `Grower` of a forest."""

    least_say = 0.3

    def __init__(
        self, table: Table, holdout: Holdout, effort: Effort, room: Room, rng: np.random.Generator
    ) -> None:
        plan = THOROUGH_FOR_NUMBERS if isinstance(table.objective, SquaredError) else THOROUGH
        plan = THOROUGH_AND_LARGE if len(table) >= LARGE else plan
        plan = plan if effort.thorough else QUICK
        depth = max(int(np.log2(len(table) / ROWS_A_LEAF)), SHALLOWEST)
        self._plan = plan = replace(plan, depth=min(plan.depth, depth))
        self._table, self._holdout, self._rng = table, holdout, rng
        self._binned = binned = Binned.of(table, plan.bins, rng)
        self._weights = holdout.training_weights(table.weights)
        self._scores = [table.start() for _ in self._weights]
        self._trees: list[list[tuple[Ints, Ints]]] = [[] for _ in self._weights]
        free = room.n_bytes - sum(a.nbytes for a in (*binned.features, binned.typical))
        each = Forest.tree_bytes(plan.depth, table.objective.n_classes) * len(self._weights)
        most = effort.trees
        if not effort.thorough:
            afforded = len(table) / ROWS_A_TREE * min(MANY_OUTPUTS / table.objective.outputs, 1)
            most = min(most, max(int(afforded), 2 * LOOK))
        self.most = min(most, free // each) if len(binned.bins) else 0
        self.held = holdout.gathered(self._scores, holdout.rows)
        self._best, self._lowest, self._progress = 0, np.inf, PROGRESS * holdout.loss(self.held)
        self._leaves, self._sums = np.empty(len(table), np.uint8), np.empty((2 << plan.depth, 2))

    def grow(self) -> bool:
        done, holdout = len(self._trees[0]), self._holdout
        stop = min(max(2 * done, self._plan.first_stage), self.most)
        while done < stop:
            count = min(LOOK, stop - done)
            for run in zip(self._scores, self._weights, self._trees, strict=True):
                self._add_trees(*run, count)
            done += count
            held = holdout.gathered(self._scores, holdout.rows)
            if (loss := holdout.loss(held)) <= self._lowest - self._progress:
                self.held, self._best, self._lowest = held, done, loss
            if done >= PATIENCE * self._best + 2 * LOOK:
                return False
        return done < self.most

    def finish(self, gain: float) -> Forest:
        """The runs' mean. Their questions stay, and their leaves are solved again."""
        table, binned = self._table, self._binned
        count = int(PATIENCE * self._best) if gain else LOOK  # steps still need its questions
        runs = [trees[:count] for trees in self._trees[: None if gain else 1]]
        leaves = []
        for trees in runs:
            scores = table.start()
            for tree in trees:
                derivatives = self._derivatives(scores, table.weights)
                leaves.append(self._solve(*tree, *derivatives, scores) / len(runs))
        questions, cuts = np.array([tree for trees in runs for tree in trees]).transpose(1, 0, 2)
        thresholds, values = binned.edges[questions, cuts], np.array(leaves, np.float32)
        values, gains = table.objective.to_classes(values), np.array([gain])
        return Forest(
            binned.features, binned.typical, questions, thresholds, values, gains
        ).pruned()

    def _add_trees(
        self, scores: Singles, weights: Singles, trees: list[tuple[Ints, Ints]], count: int
    ) -> None:
        table, binned, plan, rng = self._table, self._binned, self._plan, self._rng
        n, candidates = len(table), self._candidates(count)
        noise, luck = rng.normal(size=candidates.shape), rng.random(n + count, np.float32)
        wanted = min(plan.rows, SAMPLED * np.count_nonzero(weights))
        rows, places = np.empty((2, n + 1), np.int64)
        chances, records = np.empty(n, np.float32), np.empty((n + FOUR, FOUR), np.float32)
        width = max(FOUR << plan.depth - 1, LANES)
        histogram, sums = np.zeros(plan.bins * width, np.float32), np.empty(width, np.float32)
        for t, sketch in enumerate(self._sketches(count)):
            derivatives = self._derivatives(scores, weights)
            drawn, by_chance = splitting.draw_rows(
                *derivatives, sketch, luck[t:], float(wanted), chances, rows, records
            )
            tree = np.empty(plan.depth, np.int64), np.empty(plan.depth, np.int64)
            sample = binned.bins, binned.n_bins, rows[:drawn], records
            splitting.choose_questions(
                *sample,
                candidates[t],
                noise[t] * by_chance,
                SPLIT_RIDGE,
                histogram,
                sums,
                places,
                *tree,
            )
            self._solve(*tree, *derivatives, scores)
            trees.append(tree)

    def _derivatives(self, scores: Singles, weights: Singles) -> tuple[Singles, Singles]:
        residuals, curvatures = self._table.objective.derivatives(scores, self._table.y, weights)
        return residuals, curvatures

    def _solve(
        self, questions: Ints, cuts: Ints, residuals: Singles, curvatures: Singles, scores: Singles
    ) -> Singles:
        """A tree's leaves, which are also added to the scores."""
        leaves, values = self._leaves, np.empty((1 << len(questions), len(scores)), np.float32)
        splitting.sort_into_leaves(self._binned.bins, questions, cuts, leaves)
        splitting.solve_leaves(
            leaves, residuals, curvatures, LEAF_RIDGE, HEREDITY, self._plan.rate, self._sums, values
        )
        splitting.add_values(leaves, values, scores)
        return values

    def _candidates(self, count: int) -> Ints:
        """Shape (trees, depth, some features), from one shuffle of the features after another."""
        features = len(self._binned.bins)
        tried = min(max(-(-features // 2), min(features, 3)), FEW_FEATURES + features // 8)
        shape = count, self._plan.depth, min(tried, self._plan.candidates)
        size = int(np.prod(shape))
        shuffles = self._rng.permuted(
            np.tile(np.arange(features), (size // features + 1, 1)), axis=1
        )
        return shuffles.ravel()[:size].reshape(shape)

    def _sketches(self, count: int) -> Singles:
        """For each tree, random directions among the outputs, so that many cost no more."""
        outputs = self._table.objective.outputs
        sketches = np.zeros((count, outputs, 2 * FOUR), np.float32)
        sketches[:, :, -1] = 1 / max(outputs - 1, 1)
        directions: Floats = np.ones((1, 1, 1))
        if outputs > 1:
            directions = self._rng.normal(size=(count, outputs, min(splitting.SKETCH, outputs - 1)))
            directions = np.linalg.qr(directions - directions.mean(axis=1, keepdims=True)).Q
        sketches[:, :, : directions.shape[2]] = directions
        return sketches
