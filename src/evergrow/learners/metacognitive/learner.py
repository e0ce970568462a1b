"""What PBL-McRBFN and McNN share: presenting rows, acting on each strategy, and the reserve."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.gaussian import GROUP
from evergrow.kernels.strategies import BETA_A, BETA_U, GROW, RESERVE, UPDATE, place, scan
from evergrow.learners.base import NO_ANSWER, Rows, gather
from evergrow.learners.interrupts import held_interrupt
from evergrow.learners.metacognitive.network import Network
from evergrow.learners.metacognitive.order import grouped_by_class
from evergrow.learners.metacognitive.reserve import Reserve
from evergrow.learners.metacognitive.search import choose_thresholds
from evergrow.learners.metacognitive.settings import MetacognitiveSettings, Thresholds
from evergrow.learners.metacognitive.tally import PLACEMENTS, STRATEGIES, Tally
from evergrow.learners.scaled import SequentialLearner

SCAN_WORK = 10**8  # multiplications after which Python, and Ctrl-C, get a turn


@dataclass(eq=False, kw_only=True)
class MetacognitiveLearner(SequentialLearner):
    """A subclass says how weights change, given a row's responses, outputs and hinge errors."""

    settings: MetacognitiveSettings
    chosen: Thresholds | None = None  # by the search, in place of those in the settings
    shuffled: bool = False
    # The thresholds as `scan` reads them; two of them adapt.
    levels: Floats = field(default_factory=lambda: np.zeros(6))
    network: Network = field(default_factory=Network)
    reserve: Reserve = field(default_factory=Reserve)
    tally: Tally = field(default_factory=Tally)

    @abstractmethod
    def connect(self, responses: Floats, outputs: Floats, errors: Floats) -> None:
        """Give weights to the neuron that has just been placed, the last."""

    @abstractmethod
    def update(self, x: Floats, responses: Floats, errors: Floats) -> None: ...

    def can_grow(self) -> bool:
        return True

    def prune(self) -> None:
        """Remove the neurons that have been idle for `prune_after` rows."""

    @property
    def prune_after(self) -> int:
        return 0

    @property
    def thresholds(self) -> Thresholds:
        return self.chosen or self.settings.thresholds

    @property
    def n_neurons(self) -> int:
        return self.network.size

    def outputs(self, inputs: Floats) -> Floats:
        return self.network.outputs(inputs)

    def fit(self, rows: Rows) -> None:
        shuffle = self.settings.shuffle
        self.shuffled = grouped_by_class(rows) if shuffle is None else shuffle
        if self.shuffled or self.settings.search:
            X, y = gather(self.unweighted(rows))
            if self.shuffled:
                order = np.random.default_rng(self.settings.random_state).permutation(len(y))
                X, y = X[order], y[order]
            if self.settings.search:
                self.chosen = choose_thresholds(self._trained, X, y, self.settings)
            rows = [(X, y, None)]
        super().fit(rows)

    def _trained(self, thresholds: Thresholds, X: Floats, y: Ints) -> Self:
        settings = replace(self.settings, thresholds=thresholds, search=0, shuffle=False)
        trial = type(self)(settings=settings)
        trial.set_columns(self.categorical)
        trial.fit([(X, y, None)])
        return trial

    def restart(self) -> None:
        t, n_inputs = self.thresholds, self.scale.n_inputs
        betas = t.delete_confidence, t.grow_error, t.grow_significance, t.update_error
        self.levels = np.array([*betas, t.prune_response, t.slope])
        self.network = Network(centres=np.zeros((n_inputs, 0)))
        self.reserve = Reserve(inputs=np.zeros((0, n_inputs)))
        self.tally, self.n_classes = Tally(), 0

    def add_input(self) -> None:
        self.network.add_input()
        self.reserve.add_input()

    def add_class(self) -> None:
        self.network.add_class()
        self.n_classes += 1

    def learn_inputs(self, inputs: Floats, y: Ints, answers: Ints) -> None:
        start, limit = 0, self.settings.max_reserve
        while start < len(y):
            # End where the history is due, or where the reserve could become full.
            room = max(limit - self.reserve.size, 1) if limit else len(y)
            rows = slice(start, start + min(room, self.tally.next_entry - self.tally.rows))
            answers[rows] = self._present(inputs[rows], y[rows], self.prune_after)
            self.tally.add_rows(len(y[rows]), int(np.count_nonzero(answers[rows] == y[rows])))
            start = rows.stop
            if self.reserve.size >= limit > 0:
                self._replay()
                waiting, labels = self.reserve.take_all()
                oldest_kept = max(len(labels) - limit // 2, 0)
                self.reserve.push(waiting[oldest_kept:], labels[oldest_kept:])

    def settle(self, keep_copies: bool = False) -> None:
        while self.reserve.size and self._replay():
            pass

    def _replay(self) -> bool:
        """Present the reserve once, and say whether the network changed.

        If it did not, another pass would leave the reserve as it is.
        """
        inputs, y = self.reserve.take_all()
        self.tally.strategies[RESERVE] -= len(y)
        used = self.tally.rows_used
        # A few hard rows, seen again and again, would make most neurons look idle.
        self._present(inputs, y, prune_after=0)
        return self.tally.rows_used > used

    def _present(self, inputs: Floats, y: Ints, prune_after: int) -> Ints:
        """Act on each row in turn. Returns what was predicted for each."""
        decisions = np.empty((2, len(y)), np.int64)
        work = np.empty((GROUP, self.network.size + len(y)))
        done, was_empty = 0, self.network.size == 0
        with held_interrupt() as interrupted:
            while done < len(y) and not interrupted:
                done = self._advance(inputs, y, done, prune_after, work, decisions)
            self.tally.strategies += np.bincount(decisions[0, :done], minlength=len(STRATEGIES))
            waiting = np.flatnonzero(decisions[0, :done] == RESERVE)
            if self.settings.max_reserve and len(waiting):
                self.reserve.push(inputs[waiting], y[waiting])
        if was_empty:
            decisions[1, 0] = NO_ANSWER
        return decisions[1, :]

    def _advance(
        self, inputs: Floats, y: Ints, start: int, prune_after: int, work: Floats, decisions: Ints
    ) -> int:
        """Go on up to and through the next change to the network. Returns the next row."""
        while y[start] >= self.n_classes:
            self.add_class()
        net = self.network
        labels = y[: start + GROUP + SCAN_WORK // (net.centres.size + net.weights.size + 1)]
        outputs = np.empty((GROUP + 1, len(net.weights)))
        neurons = net.centres, net.sharpness, net.weights, net.classes, net.idle, net.size
        rules = self.levels, self.can_grow(), prune_after
        row, overdue = scan(inputs, labels, start, *neurons, *rules, work, outputs, decisions)
        member = (row - start) % GROUP
        responses, errors = work[member, : net.size], outputs[GROUP]
        if decisions[0, row] == GROW:
            self._place(inputs[row], int(y[row]))
            self.connect(responses, outputs[member], errors)
        elif decisions[0, row] == UPDATE:
            self.update(inputs[row], responses, errors)
        if overdue or not self.can_grow():
            self.prune()
        return row + 1

    def _place(self, x: Floats, label: int) -> None:
        net, t = self.network, self.thresholds
        net.make_room()
        neurons = net.centres, net.sharpness, net.classes, net.size
        case = place(x, label, np.empty(net.size), *neurons, t.overlap, t.shift)
        self.tally.placements[case] += 1
        net.size += 1

    @property
    def rows_held(self) -> int:
        """The first rows, while it has them, include all the others."""
        return max(super().rows_held, self.network.size + self.reserve.size)

    def without_reserve(self) -> Self:
        light = super().without_reserve()
        light.reserve = Reserve(inputs=self.reserve.inputs[:0])
        return light

    def neurons(self) -> tuple[Floats, Ints]:
        """The centres in raw values, shape (neurons, n_columns), and their classes."""
        net = self.network
        return self.scale.raw(net.centres[:, : net.size].T), net.classes[: net.size].copy()

    def history(self) -> dict[str, Ints]:
        return self.tally.history()

    def summary(self) -> dict[str, Any]:
        counts = dict(zip(STRATEGIES, self.tally.strategies.tolist(), strict=True))
        return super().summary() | {
            "strategies": counts | {"pruned": self.tally.pruned},
            "rows_used": self.tally.rows_used,
            "reserve_rows": self.reserve.size,
            "placements": dict(zip(PLACEMENTS, self.tally.placements.tolist(), strict=True)),
            "shuffled": self.shuffled,
            "thresholds": asdict(self.thresholds),
            "adapted": {
                "grow_error": float(self.levels[BETA_A]),
                "update_error": float(self.levels[BETA_U]),
            },
        }
