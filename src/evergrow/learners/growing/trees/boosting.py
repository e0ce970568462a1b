"""Growing a forest by gradient boosting, with one run for each fold that is held back."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evergrow.arrays import Bytes, Singles
from evergrow.kernels import splitting
from evergrow.kernels.binning import BINS
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Effort, Room
from evergrow.learners.growing.objective import SquaredError
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.features import Binned
from evergrow.learners.growing.trees.forest import Forest
from evergrow.learners.growing.trees.questions import Chooser, Plan, Tree
from evergrow.learners.threads import side_by_side

LOOK = 8  # trees between looks at the held rows
PATIENCE = 1.25  # times the best number of trees: how many are tried, and kept for all the rows
PROGRESS = 2e-4  # the share of the first loss by which a look must beat the best so far
LEAF_RIDGE = 1.0
HEREDITY = 0.7  # a node's value is shrunk toward this share of its parent's
ROWS_A_LEAF = 8  # on average, at least, which makes a small table's trees shallower
SHALLOWEST = 4
MANY_OUTPUTS = 8  # past which a forest has fewer trees, for the same work
PAUSE = 2**26  # trees times their scores, in a quick fit: a stream waits for it
LARGE = 50_000  # rows, from which longer steps on larger samples pay
# Scores, from which each tree's questions are chosen while the one before gets its leaves. They
# then go by residuals that are one tree old, and two threads can share the work.
OVERLAPPED = 100_000

THOROUGH = Plan(
    depth=8, rate=0.08, rows=8000, candidates=(4, 24), bins=BINS, rows_a_tree=2, first_stage=48
)
THOROUGH_AND_LARGE = replace(THOROUGH, rate=0.2, rows=16_000)
THOROUGH_FOR_NUMBERS = replace(THOROUGH, depth=6, rate=0.15)
QUICK = Plan(
    depth=6, rate=0.2, rows=2000, candidates=(8, 12), bins=128, rows_a_tree=16, first_stage=16
)


class Run:
    """Trees in turn, each with a Newton step on the rows that have these weights."""

    def __init__(self, table: Table, weights: Singles, bins: Bytes, rate: float) -> None:
        self._table, self._weights, self._bins, self._rate = table, weights, bins, rate
        self._leaves = np.empty(len(table), np.uint8)
        self.trees: list[Tree] = []
        self.solved: list[Singles] = []  # the first trees' leaves, for all the rows
        self.scores = table.start()
        self.derivatives: tuple[Singles, Singles]
        self.derivatives = table.objective.derivatives(self.scores, table.y, weights)

    def add(self, tree: Tree) -> Singles:
        table, leaves = self._table, self._leaves
        values = np.empty((1 << len(tree[0]), len(self.scores)), np.float32)
        splitting.sort_into_leaves(self._bins, *tree, leaves)
        splitting.solve_leaves(leaves, *self.derivatives, LEAF_RIDGE, HEREDITY, self._rate, values)
        splitting.add_values(leaves, values, self.scores)
        self.derivatives = table.objective.derivatives(self.scores, table.y, self._weights)
        self.trees.append(tree)
        return values

    def solve_up_to(self, count: int) -> None:
        self.solved += map(self._on_all_rows.add, self.trees[len(self.solved) : count])

    @cached_property
    def _on_all_rows(self) -> Run:
        return Run(self._table, self._table.weights, self._bins, self._rate)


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
        self._table, self._holdout = table, holdout
        self._binned = binned = Binned.of(table, plan.bins, rng)
        weights, outputs = holdout.training_weights(table.weights), table.objective.outputs
        self._runs = [Run(table, each, binned.bins, plan.rate) for each in weights]
        self._chooser = Chooser(binned, plan, int(np.count_nonzero(weights[0])), outputs, rng)
        self._overlapped = effort.thorough and len(table) * outputs >= OVERLAPPED
        self._coming: dict[Run, Tree] = {}
        free = room.n_bytes - sum(a.nbytes for a in (*binned.features, binned.typical))
        each = Forest.tree_bytes(plan.depth, table.objective.n_classes) * len(weights)
        afforded = 2 * LOOK + int(len(table) / plan.rows_a_tree * min(MANY_OUTPUTS / outputs, 1))
        if not effort.thorough:
            afforded = min(afforded, max(PAUSE // (len(table) * outputs), LOOK))
        self.most = min(effort.trees, afforded, free // each) if len(binned.bins) else 0
        self.held = self._held_now()
        self._best, self._lowest, self._progress = 0, np.inf, PROGRESS * holdout.loss(self.held)

    def grow(self) -> bool:
        done = len(self._runs[0].trees)
        stop = min(max(2 * done, self._plan.first_stage), self.most)
        while done < stop:
            count = min(LOOK, stop - done)
            for run in self._runs:
                self._add_trees(run, count)
            done += count
            held = self._held_now()
            if (loss := self._holdout.loss(held)) <= self._lowest - self._progress:
                self.held, self._best, self._lowest = held, done, loss
            if done >= PATIENCE * self._best + 2 * LOOK:
                return False
        return done < self.most

    def finish(self, gain: float) -> Forest:
        """The runs' mean. Their questions stay, and their leaves are solved again."""
        binned, runs = self._binned, self._runs[: None if gain else 1]
        count = int(PATIENCE * self._best) if gain else LOOK  # steps still need its questions
        for run in runs:
            run.solve_up_to(count)
        trees = [tree for run in runs for tree in run.trees[:count]]
        values = np.array([values for run in runs for values in run.solved[:count]])
        questions, cuts = np.array(trees).transpose(1, 0, 2)
        values = self._table.objective.to_classes(values / len(runs))
        asked = binned.features, binned.typical, questions, binned.edges[questions, cuts]
        return Forest(*asked, values, np.array([gain])).pruned()

    def _held_now(self) -> Singles:
        return self._holdout.gathered([run.scores for run in self._runs], self._holdout.rows)

    def _add_trees(self, run: Run, count: int) -> None:
        choose = self._chooser.tree
        if not self._overlapped:
            for _ in range(count):
                run.add(choose(*run.derivatives))
            return

        def add(tree: Tree) -> None:
            run.add(tree)
            run.solve_up_to(len(run.trees))  # now, while the other thread is busy

        tree = self._coming.get(run) or choose(*run.derivatives)
        with side_by_side() as both:
            for _ in range(count):
                tree = both(partial(choose, *run.derivatives), partial(add, tree))[0]
        self._coming[run] = tree
