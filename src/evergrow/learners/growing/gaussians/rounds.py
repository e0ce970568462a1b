"""Growing a network in rounds, each with more neurons on the rows that are still hard."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Ints, Singles
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.gaussians.projection import Basis, Projection
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.tuning import Tuner
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Effort, Room
from evergrow.learners.growing.table import CERTAIN, Table, draw, hardness_of, unit_weights

# Neurons in each round. With the bias, each number fills whole tiles.
THOROUGH_SIZES = (191, 703, 1471)
QUICK_SIZES = (191, 703)
LONG_STREAM = 12_000  # rows, from which a quick fit may take a second round
SMALL_TABLE = 512  # rows, all of which are neurons from the start
NEURONS_A_CLASS = 16  # a round with fewer is too weak to be judged beside the trees
ROWS_A_NEURON = 8  # that a round draws, mostly the hard ones
FEWEST_ROWS = 8192  # that a thorough round draws
STEPS = 4
CROWDED = 0.25  # degrees of freedom for each neuron, below which the ridge leaves more no use
PAYS = 0.015  # the share of the held rows' loss that a round must save, for another to follow
ROUGH = 0.1  # of the prior's loss: with more left, another width may find detail
NARROWING = 1.15  # of the neurons, from one round to the next
CLIMBS = 3  # the most doublings or halvings of the width
CLEAR_GAIN = 0.005  # the share of the loss that each must save


@dataclass(frozen=True)
class Round:
    neurons: Ints  # rows of the table
    recipe: Recipe
    rows: Ints  # those that were drawn, with these weights
    weights: Singles
    projections: list[Projection]  # one for each fold that is held back
    factor: Singles
    held: Singles
    loss: float
    freedom: float  # under the prior, in a first round


class Rounds:
    """The `Grower` of a network. Unless told to `search`, it follows the given recipe."""

    least_say = 0.4

    def __init__(
        self,
        table: Table,
        holdout: Holdout,
        effort: Effort,
        room: Room,
        rng: np.random.Generator,
        recipe: Recipe,
        search: bool,
    ) -> None:
        self._table, self._holdout, self._effort, self._rng = table, holdout, effort, rng
        tuner = Tuner(table, holdout, effort, room.n_bytes, rng)
        self.recipe = tuner.search(recipe) if search and holdout.n_held else recipe
        self._metric, n_classes = tuner.metric(self.recipe), table.objective.n_classes
        self.most = Network.most_neurons(room, self._metric, table.X.shape[1], n_classes)
        sizes = QUICK_SIZES[: 1 + (len(table) >= LONG_STREAM)]
        if effort.thorough:
            sizes = THOROUGH_SIZES[-1:] if len(table) <= SMALL_TABLE else THOROUGH_SIZES
        # A class without a neuron could never be predicted.
        self._sizes = sorted({min(max(size, n_classes), self.most, len(table)) for size in sizes})
        self._hardness = table.hardness.copy()
        self._best: Round | None = None
        self._crowded, self._search = False, search

    @property
    def held(self) -> Singles:
        assert self._best is not None
        return self._best.held

    def grow(self) -> bool:
        more = self._next_round()
        assert self._best is not None
        few = len(self._best.neurons) < NEURONS_A_CLASS * self._table.objective.n_classes
        return self._next_round() if more and few else more

    def _next_round(self) -> bool:
        last, size = self._best, self._sizes.pop(0)
        neurons = self._nominate(last.neurons if last else np.arange(0), size)
        recipe = last.recipe if last else self.recipe
        if last:
            recipe = replace(recipe, sharpness=NARROWING * recipe.sharpness)
        best = self._play(neurons, recipe, last)
        if not last:
            self._crowded = best.freedom > CROWDED * size
        # Wider neurons may cover more where a cap keeps them few, and narrower ones find detail.
        rough = size == THOROUGH_SIZES[1] and best.loss > ROUGH * self._holdout.loss(0 * best.held)
        capped = size == self.most < min(len(self._table), THOROUGH_SIZES[-1])
        if self._effort.thorough and self._search and (rough or capped):
            best = self._climb(best)
        if last and best.loss >= last.loss:
            return False
        self._best, table = best, self._table
        confidences = table.objective.confidences(best.projections[0].scores, table.y[best.rows])
        self._hardness[best.rows] = hardness_of(1 - confidences)
        before = last.loss if last else np.inf
        if not last and table.offsets is not None:  # earlier layers may have left nothing to find
            before = self._holdout.loss(0 * best.held)
        pays = best.loss < (1 - PAYS) * before
        return bool(self._sizes) and self._crowded and pays

    def finish(self, gain: float) -> Network:
        best, table = self._best, self._table
        assert best is not None
        final = best.projections[0]
        if self._holdout.n_held and gain:
            final.weights = np.mean([each.weights for each in best.projections], axis=0)
            final.scores = np.mean([each.scores for each in best.projections], axis=0)
            # A large layer's factor dates from before its last steps, and from other curvatures.
            large = self._effort.thorough and len(best.neurons) > THOROUGH_SIZES[1]
            own = best.rows.searchsorted(best.neurons)
            factor = final.factor(best.weights, own, self._rng) if large else best.factor
            final.improve(factor, best.weights, STEPS if large else STEPS // 2)
        weights = table.objective.to_classes(final.weights.T)
        sharpness = np.full(len(best.neurons), best.recipe.sharpness, np.float32)
        classes = table.objective.classes(table.y[best.neurons])
        neurons = Neurons(table.X[best.neurons], classes, sharpness, weights[:-1])
        return Network.of(self._metric, neurons, weights[-1].copy(), gain)

    def _nominate(self, kept: Ints, size: int) -> Ints:
        """The neurons in `kept`, then one for each class without, then mostly hard rows."""
        y, priorities = self._table.strata, self._table.weights * self._hardness.astype(float) ** 2
        one_each = np.full(y.max() + 1, -1)
        one_each[y] = np.arange(len(y))
        one_each[y[kept]] = -1
        priorities[one_each[one_each >= 0]] = CERTAIN
        others = np.delete(np.arange(len(y)), kept)
        drawn = draw(priorities[others], size - len(kept), self._rng)[0]
        return np.concatenate([kept, others[drawn]])

    def _play(self, neurons: Ints, recipe: Recipe, start: Round | None = None) -> Round:
        """Project onto these neurons without each held fold, and judge the result."""
        table, holdout, rng = self._table, self._holdout, self._rng
        priorities = table.weights * self._hardness.astype(float)
        priorities[neurons] = priorities[holdout.rows] = CERTAIN
        wanted = ROWS_A_NEURON * (len(neurons) + 1)
        if self._effort.thorough:
            wanted = max(wanted, FEWEST_ROWS)
        rows, chances = draw(priorities, wanted + len(holdout.rows), rng)
        part = table.take(rows, chances)
        weights = unit_weights(part.weights, self._hardness[rows])
        Z, own = self._metric.embed(part.X), rows.searchsorted(neurons)
        basis = Basis(Z[own], recipe.sharpness)
        H, penalty = basis.responses(Z), basis.penalty(table.objective.ridge_share * recipe.ridge)
        projections, factors, freedom = [], [], 0.0
        for fold, training in enumerate(holdout.training_weights(weights, rows)):
            projections.append(
                each := Projection(H, penalty, table.objective, part.y, part.start())
            )
            if start:
                each.resume(start.projections[fold].weights)
            # From nothing, the curvatures change much in the first steps, so the factor is renewed.
            for stage, steps in enumerate((STEPS,) if start else (STEPS // 2,) * 2):
                if not fold:
                    factors.append(each.factor(weights, own, rng))
                if not (fold or stage or start) and self._sizes:
                    freedom = each.freedom(weights, factors[0], rng)
                each.improve(factors[stage], training, steps)
        held = holdout.gathered([p.scores for p in projections], rows.searchsorted(holdout.rows))
        loss = holdout.blend([held])[1] if self._effort.thorough or self._sizes or start else 0.0
        return Round(neurons, recipe, rows, weights, projections, factors[-1], held, loss, freedom)

    def _climb(self, best: Round) -> Round:
        """Tuning saw a small sample, so the whole table may want another width."""
        start = best
        for factor in (2, 0.5):
            for _ in range(CLIMBS if best is start else 0):
                recipe = replace(best.recipe, sharpness=factor * best.recipe.sharpness)
                other = self._play(best.neurons, recipe)
                if other.loss > (1 - CLEAR_GAIN) * best.loss:
                    break
                best = other
        return best
