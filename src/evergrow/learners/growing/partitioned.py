"""Fitting a table that lies in partitions, wherever those are.

Two passes draw the reserve, from which a network is settled as on one machine. Each further pass
is a round: it nominates neurons and gives one Newton step on the hinge error of all the rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.kernels import monitoring
from evergrow.kernels.hinge import best_step
from evergrow.kernels.scoring import PROJECTED
from evergrow.learners.growing import settling
from evergrow.learners.growing.calibration import Trial
from evergrow.learners.growing.core import Core
from evergrow.learners.growing.growth import Problem, Solution, nominate
from evergrow.learners.growing.passes import Lottery, Pass, Sums, Surface
from evergrow.learners.growing.projection import factorise, solve, targets_of
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.threads import one_blas_thread

# Runs a pass on every partition and has it merge the answers, in the partitions' order.
Run = Callable[[Pass], Sums]

ROUNDS = 5
SCOUTS = 511  # neurons of the first network, which only tells hard rows from easy ones
MOST_NEURONS = 2047  # a round's matrices cost their square
GROWTH = 2  # in neurons, a round
GRAM_ROWS = 24  # for each neuron
HELD_ROWS = 32_768
HELD_SHARE = 1 / 16  # of a class, at most
FEW = 16  # rows that a sample has of even the rarest class
LONGEST_STEP = 32  # in Newton steps, for a class whose errors the reserve happens to miss
PAYS = 0.997  # a round's held-out loss, beside the best before it, for another to follow
CHANGED = "the table changed between passes; it must stay as it is until it is learned"


@one_blas_thread()
def fit(core: Core, class_counts: Ints, run: Run) -> None:
    """Teach an empty learner that knows its columns a table with these rows of each class."""
    for _ in class_counts:
        core.add_class()
    if class_counts.sum() > max(core.budget().rows, 256):
        _Fit(core, class_counts, run).complete()
        return
    ones = np.ones(len(class_counts))
    everything = Pass(0, 0, {"all": Lottery(ones)}, Lottery(0 * ones), ones.astype(np.float32))
    rows = run(everything).samples["all"]
    settling.fit(core, [(rows.rows, rows.labels, None)])


class _Fit:
    """The driver's side. It holds the latest reserve, and rows held back to judge rounds by."""

    def __init__(self, core: Core, counts: Ints, run: Run) -> None:
        self.core, self.counts, self.run, self.passes = core, counts, run, 0
        core.monitor.class_counts[:], core.monitor.counts[monitoring.ROWS] = counts, counts.sum()
        self.rng, self.size = core.random(), max(core.budget().rows, 256)
        # Until rows are drawn, one without cells stands for each class.
        census = Reserve.of(np.zeros((len(counts), 0)), np.arange(len(counts)), 0)
        self.class_weights = core.weigh(census)
        census.weights[:] = counts
        held = min(HELD_ROWS, max(2**23 // core.n_columns, 1024))
        rates = np.minimum(self.class_weights * held / counts.sum(), HELD_SHARE, dtype=np.float64)
        self.holding = Lottery(rates * (counts >= 4 * FEW))
        samples = self.ask(None, reserve=self.lottery(census, self.size, 0)).samples
        self.reserve, self.held = samples["reserve"], self.shuffled(samples["held"])

    def complete(self) -> None:
        core, settings = self.core, self.core.settings
        core.first_values[~np.isnan(self.reserve.rows).all(axis=0)] = 0
        core.settings = replace(settings, max_neurons=min(settings.max_neurons, SCOUTS))
        scouts = self.settled()
        core.settings = settings
        self.reserve = self.ask(scouts, reserve=self.reserve_lottery(scouts)).samples["reserve"]
        surface = self.settled()
        if core.n_classes > 1 and len(self.held) >= 128:
            self.install(self.refined(surface))
        settling.tally(core)

    def ask(self, surface: Surface | None, **lotteries: Lottery) -> Sums:
        seed, number = self.core.settings.random_state, self.passes
        self.passes += 1
        step = Pass(seed, number, lotteries, self.holding, self.class_weights, surface)
        sums = step.folded(self.run(step))
        if not len(sums.samples.get("reserve", ())):
            raise InputError(CHANGED)
        return sums

    def lottery(self, sample: Reserve, size: float, power: int) -> Lottery:
        """One that draws about `size` rows of the table, going by a sample of it."""
        n_classes, hardness = len(self.counts), sample.hardness()
        total = np.bincount(sample.labels, sample.priorities(self.core.weigh(sample)), n_classes)
        mass = np.bincount(sample.labels, sample.weights * hardness, n_classes)
        worth, least = total / np.maximum(mass, 1e-9), min(FEW, size / n_classes) / self.counts
        low, high = -80.0, 40.0
        for _ in range(16):  # bisection, since no chance goes past 1
            middle = (low + high) / 2
            lottery = Lottery(np.maximum(worth * 2**middle, least), power)
            too_many = lottery.chances(sample) @ sample.weights > size
            low, high = (low, middle) if too_many else (middle, high)
        return lottery

    def reserve_lottery(self, surface: Surface) -> Lottery:
        """Also brings the reserve's margins up to date."""
        self.reserve.margins[:] = surface.margins(self.reserve)
        return self.lottery(self.reserve, self.size, 1)

    def shuffled(self, rows: Reserve) -> Reserve:
        """In an order that says nothing of the partitions', and spread over the table's rows."""
        rows = rows.take(self.rng.permutation(len(rows)))
        rows.arrivals[:] = np.linspace(0, self.core.monitor.rows - 1, len(rows))
        return rows

    def settled(self) -> Surface:
        self.core.store(self.shuffled(self.reserve), 0)
        settling.settle(self.core)
        network = self.core.network
        layer = network.layer(PROJECTED)
        weights = np.ascontiguousarray(np.vstack([layer.weights, network.bias]).T)
        return Surface(
            network.metric, network.usual_sharpness, layer.centres, layer.classes, weights
        )

    def refined(self, surface: Surface) -> Surface:
        """The surface of the round that does best on the held rows, which may be the first."""
        most = min(MOST_NEURONS, self.core.budget(surface.metric).projected)
        best, least = surface, self.loss(surface)
        nominees = self.reserve.take(np.arange(0))
        for number in range(ROUNDS):
            surface = surface.with_neurons(nominees)
            neurons = len(surface.centres)
            wanted = min(GROWTH * neurons, most) - neurons if number < ROUNDS - 2 else 0
            lotteries = {"reserve": self.reserve_lottery(surface)}
            lotteries["gram"] = self.lottery(self.reserve, GRAM_ROWS * max(neurons, 1024), 1)
            lotteries["nominees"] = self.lottery(self.reserve, max(2 * wanted, 1), 3)
            sums = self.ask(surface, **lotteries)
            self.reserve, nominees = sums.samples["reserve"], sums.samples["nominees"]
            surface = self.stepped(surface, sums, lotteries["gram"])
            loss = self.loss(surface)
            pays = loss < PAYS * least
            if loss < least:
                best, least = surface, loss
            if number and not pays:
                break
            chosen = none = np.arange(0)
            if wanted > 0 and len(nominees):
                chosen = nominate(nominees, self.core.weigh(nominees), none, wanted, self.rng)
            nominees = nominees.take(chosen)
        return best

    def stepped(self, surface: Surface, sums: Sums, drawing: Lottery) -> Surface:
        """A Newton step. Each class's goes as far as the reserve says that its error falls."""
        basis, reserve, n_classes = surface.basis, self.reserve, len(self.counts)
        penalty, weights = basis.penalty(self.core.recipe.ridge), surface.weights.copy()
        pull = sums.pull - weights @ penalty
        # The rows near a neuron may all have missed the draw, so its own row stands for them.
        own = self.class_weights / np.minimum(drawing.rates, 1)
        gram = sums.gram + surface.gram(surface.centres, own.astype(np.float32)[surface.classes])
        moves = solve(factorise(gram, penalty), pull)
        both = replace(surface, weights=np.vstack([weights, moves])).outputs(reserve.rows)
        outputs, changes = both[:n_classes], both[n_classes:]
        targets, shares = targets_of(reserve.labels, n_classes), self.core.weigh(reserve)
        errors = np.maximum(1 - outputs * targets, 0) * targets
        # The reserve gives the error's bend along a move; its slope is known from all the rows.
        slopes = (errors * changes) @ shares - np.sum(pull * moves, axis=1)
        bends = np.sum(moves @ penalty * moves, axis=1)
        for c in range(n_classes):
            one = slice(c, c + 1)
            slope, bend = float(slopes[c]), float(bends[c])
            step = best_step(outputs[one], changes[one], targets[one], shares, slope, bend)
            weights[c] += min(step, LONGEST_STEP) * moves[c]
        return replace(surface, weights=weights)

    def trial(self, surface: Surface) -> Trial:
        held, weights = self.held, self.core.weigh(self.held)
        return Trial(held.rows, held.labels, weights / weights.mean(), surface.outputs(held.rows).T)

    def loss(self, surface: Surface) -> float:
        trial = self.trial(surface)
        return trial.loss(trial.best_gain())

    def install(self, surface: Surface) -> None:
        core, reserve = self.core, _with_neurons(self.reserve, surface)
        reserve.margins[:] = surface.margins(reserve)
        # Shuffling loses track of the neurons, so they carry their numbers through it.
        reserve.strengths[: len(surface.centres)] = 1 + np.arange(len(surface.centres))
        reserve = self.shuffled(reserve)
        neurons = np.argsort(reserve.strengths)[len(reserve) - len(surface.centres) :]
        core.store(reserve, 0)
        recipe = replace(core.recipe, sharpness=surface.sharpness)
        problem = Problem(
            core.stored(), core.weigh(reserve), surface.metric, recipe, core.n_classes
        )
        solution = Solution(neurons, surface.weights.T.copy())
        settling.adopt(core, problem, solution, self.trial(surface), self.rng)


def _with_neurons(reserve: Reserve, surface: Surface) -> Reserve:
    """The neurons' rows, then the reserve's others. A neuron that was not drawn weighs one row."""
    neurons = Reserve.of(surface.centres, surface.classes, 0)
    places = {key: place for place, key in enumerate(_keys(reserve.rows, reserve.labels))}
    twins = np.array([places.pop(key, -1) for key in _keys(neurons.rows, neurons.labels)])
    neurons.weights[twins >= 0] = reserve.weights[twins[twins >= 0]]
    return neurons.joined(reserve.take(np.setdiff1d(np.arange(len(reserve)), twins)))


def _keys(X: Floats, y: Ints) -> list[tuple[bytes, int]]:
    return list(zip(map(np.ndarray.tobytes, X), y.tolist(), strict=True))
