"""The default learner: its parts, and the only code that decides what happens to them."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.kernels import online
from evergrow.kernels.scoring import FITTED, LONG, RECENT
from evergrow.learners.base import Learner
from evergrow.learners.base import Rows as Batches
from evergrow.learners.growing import fitting
from evergrow.learners.growing.answers import Answers
from evergrow.learners.growing.budget import Budget, confidences_for
from evergrow.learners.growing.change import Changes
from evergrow.learners.growing.ensemble import LEADING, SOME_SAY, Ensemble
from evergrow.learners.growing.explaining import Explanation
from evergrow.learners.growing.fitting import Fit, fit_layers
from evergrow.learners.growing.gaussians.metric import as_rows
from evergrow.learners.growing.history import History
from evergrow.learners.growing.layer import Effort
from evergrow.learners.growing.mixing import NEAR, Mixing
from evergrow.learners.growing.reserve import Reserve, Rows
from evergrow.learners.growing.schedule import Schedule
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.growing.similarity import Similar
from evergrow.learners.growing.steps import fresh_steps
from evergrow.learners.growing.streaming import Runner
from evergrow.learners.growing.weighing import ClassWeights, window_table
from evergrow.learners.growing.witness import Witnesses
from evergrow.learners.threads import one_blas_thread

SEGMENT = 2048  # rows between returns to Python, where Ctrl-C is heard


@dataclass(eq=False, kw_only=True)
class GrowingLearner(Learner):
    """Layers of Gaussians and trees, fitted at intervals and stepped on each row between."""

    method: ClassVar[str] = "growing"
    forgets_categories: ClassVar[bool] = True

    settings: GrowingSettings = field(default_factory=GrowingSettings)
    ensemble: Ensemble = field(default_factory=lambda: Ensemble(Mixing.fresh(0)))
    reserve: Reserve | None = field(default_factory=Reserve)  # None after a predict-only save
    schedule: Schedule = field(default_factory=Schedule)
    changes: Changes = field(default_factory=Changes)
    tallies: History = field(default_factory=History)
    class_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    given_weights: Floats = field(default_factory=lambda: np.zeros(0))
    overhead: int = 0  # bytes that the model keeps beside the learner

    def __post_init__(self) -> None:
        if not len(self.ensemble.mixing.lasting.confidences):
            self.ensemble.mixing = Mixing.fresh(confidences_for(self.settings))
        # Both follow from the state, and whatever replaces a part resets them.
        self._runner: Runner | None = None
        self._answers: dict[bool, Answers] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_runner": None, "_answers": {}}

    @property
    def n_neurons(self) -> int:
        return sum(layer.n_neurons for layer in self.ensemble.predictor.layers)

    @property
    def n_trees(self) -> int:
        return sum(layer.n_trees for layer in self.ensemble.predictor.layers)

    @property
    def n_bytes(self) -> int:
        rest = self.tallies.past.nbytes + self.changes.first_values.nbytes + self.n_columns
        return self.ensemble.n_bytes + (self.reserve.n_bytes if self.reserve else 0) + rest

    def answers(self, next_row: bool = False) -> Answers:
        """For the settings' delay; or where those name none, for the next row or any later one."""
        if (known := self._answers.get(next_row)) is None:
            delay, mixing = self.settings.label_delay, self.ensemble.mixing
            gains, mixer = mixing.steady, mixing.lasting
            if next_row or delay is not None:
                arrays = self._runner.mixing if self._runner else mixing.arrays(delay)
                gains, mixer = arrays.gains, mixing.next_row if arrays.nearness > 0.5 else mixer
            rest = self.tallies, self.reserve, self.categorical
            known = self._answers[next_row] = Answers(self.ensemble.predictor, gains, mixer, *rest)
        return known

    def for_next_row(self) -> Answers:
        return self.answers(next_row=True)

    def scores(self, X: Floats) -> Floats:
        return self.answers().scores(X)

    def probabilities(self, X: Floats) -> Floats:
        return self.answers().probabilities(X)

    def prediction_sets(self, X: Floats, coverage: float) -> Bools:
        return self.answers().prediction_sets(X, coverage)

    def novelty(self, X: Floats) -> Floats:
        return self.answers().novelty(X)

    def worth_labelling(self, X: Floats) -> Floats:
        return self.answers().worth_labelling(X)

    def explain(self, X: Floats, classes: Ints | None = None) -> Explanation:
        return self.answers().explain(X, classes)

    def similar_rows(self, X: Floats, count: int) -> Similar:
        return self.answers().similar_rows(X, count)

    def importances(self, owners: Ints) -> Floats:
        return self.answers().importances(owners)

    def neurons(self) -> tuple[Floats, Ints]:
        return self.ensemble.predictor.neurons(self.n_columns)

    def history(self) -> dict[str, Ints]:
        return self.tallies.table()

    def summary(self) -> dict[str, Any]:
        return {
            "strategies": self.tallies.strategies,
            "reserve_rows": len(self.reserve or ()),
            "rows_used": self.tallies.rows - self.tallies.strategies["deleted"],
            "predict_only": self.reserve is None,
        }

    def predict_only(self) -> Self:
        return replace(self, reserve=None, ensemble=replace(self.ensemble, witnesses=Witnesses()))

    def snapshot(self) -> Self:
        """It shares the fitted layers and the reserve's rows, and must not learn."""
        predictor, mixing = self.ensemble.predictor.snapshot(), deepcopy(self.ensemble.mixing)
        reserve = self.reserve and Reserve(self.reserve.rows, self.reserve.size.copy())
        ensemble, tallies = Ensemble(mixing, predictor), deepcopy(self.tallies)
        return replace(self, ensemble=ensemble, reserve=reserve, tallies=tallies)

    def weigh_classes(self, weights: Floats) -> None:
        self._about_to_change()
        self.given_weights = weights.copy()

    def set_overhead(self, n_bytes: int) -> None:
        self._about_to_change()
        self.overhead = n_bytes

    def set_columns(self, categorical: Bools) -> None:
        reserve = self._about_to_change()
        if added := len(categorical) - self.n_columns:
            self.budget(more_columns=added)
            self.changes.add_columns(added)
            reserve.add_columns(added)
        self.n_columns, self.categorical = len(categorical), categorical.copy()

    def drop_columns(self, keep: Bools) -> None:
        """Every layer may have read them, so all start again from the reserve."""
        reserve = self._about_to_change()
        reserve.hold(replace(reserve.rows, X=reserve.rows.X[:, keep]))
        self.n_columns, self.categorical = int(keep.sum()), self.categorical[keep]
        self.changes.first_values = self.changes.first_values[keep]
        self.ensemble.forget_layers(keep_recent_gain=self.schedule.anchored)
        self.schedule.settled = 0
        self.settle()

    def category_uses(self, column: int, n_codes: int) -> Floats:
        rows = self._about_to_change().rows
        codes = np.fmax(rows.X[:, column] + 1, 0).astype(np.int64)
        return np.bincount(codes, rows.weights, n_codes + 1)[1 : n_codes + 1].astype(np.float64)

    def forget_categories(self, column: int, codes: Ints) -> None:
        cells = self._about_to_change().rows.X[:, column]
        cells[np.isin(cells, codes)] = np.nan
        self.ensemble.change_layers(lambda layer: layer.without_categories(column, codes))

    def fit(self, rows: Batches) -> None:
        """Take in a table, whose rows are not answered one by one, and settle."""
        for X, y, weights in rows:
            self.take_in(Rows.of(X, y, weights, self.tallies.rows))
        self.settle()
        self.tallies.begin()

    def take_in(self, rows: Rows) -> None:
        """Only store rows. The reserve is thinned at the same rows, whatever the batches."""
        reserve = self._about_to_change()
        self.changes.note_table(rows.X)
        while len(rows):
            self.add_classes(rows.y.item(0))
            dropped = reserve.make_room(self.budget().rows, self._rng(), len(rows))
            known = np.append(rows.y[: reserve.free] < self.n_classes, False)
            taken, rows = rows.take(slice(known.argmin())), rows.take(slice(known.argmin(), None))
            reserve.extend(taken)
            self.class_counts += np.bincount(taken.y, minlength=self.n_classes)
            self.tallies.note_taken(len(taken))
            self.tallies.note_dropped(dropped)

    @one_blas_thread()
    def settle(self) -> None:
        """Fit thoroughly, unless the rows since the last time are too few to be worth it."""
        self._about_to_change()
        now, schedule, ensemble, rng = self.tallies.rows, self.schedule, self.ensemble, self._rng()
        self._review_columns()
        late = self._has_late_columns()
        if not (schedule.worth_settling(now) or (late and schedule.settled < now)):
            return
        # Rows that contradict the others may be an accident or a change: later ones will tell.
        spared = late or (
            schedule.anchored and ensemble.mixing.say(RECENT, next_row=True) > SOME_SAY
        )
        ensemble.make_way_for_settling(spared)
        fits = {RECENT: self._refit(RECENT, fitting.THOROUGH, rng)} if spared else {}
        if not (spared or ensemble.mixing.steady[RECENT]):
            ensemble.discard(RECENT)
            schedule.anchored = False
        fits[LONG] = self._refit(LONG, fitting.THOROUGH, rng)
        confidences = fits[max(fits, key=ensemble.mixing.say)].confidences
        ensemble.mixing.settle(confidences)
        self.changes.expect(confidences, now)
        schedule.note_settled(now)
        ensemble.shed(self.budget().layers)
        self.tallies.note_neurons(self.n_neurons)

    def learn(self, X: Floats, y: Ints, weights: Floats | None = None) -> None:
        self.test_then_train(X, y, weights)

    def test_then_train(self, X: Floats, y: Ints, weights: Floats | None = None) -> Ints:
        X, y = as_rows(X), np.ascontiguousarray(y, np.int64)
        answers, at = np.empty(len(y), np.int64), 0
        while at < len(y):
            runner, stop = self._runner, at + SEGMENT
            if runner is None or runner.awaits_columns or y.item(at) >= self.n_classes:
                stop = at + self._make_ready(X[at:stop], y.item(at))
                runner = self._runner
                assert runner is not None
            if not at and stop >= len(y):  # slicing costs as much as a small row's work
                done, reason = runner(X, y, weights, answers)
            else:
                part = slice(at, stop)
                given = None if weights is None else weights[part]
                done, reason = runner(X[part], y[part], given, answers[part])
            at += done
            if reason >= online.DUE:
                self._attend(reason)
        return answers

    def _about_to_change(self) -> Reserve:
        if self.reserve is None:
            raise UnsupportedError(
                "this model was saved for prediction only and cannot learn; use the full model"
            )
        self._runner, self._answers = None, {}
        return self.reserve

    def _rng(self) -> np.random.Generator:
        """Seeded by the row count, so there is no generator state to save."""
        return np.random.default_rng([self.settings.random_state, self.tallies.rows])

    def budget(self, more_columns: int = 0, more_classes: int = 0) -> Budget:
        """Raises `LimitError` if the cap is too small."""
        shape = self.n_columns + more_columns, self.n_classes + more_classes
        return Budget.of(self.settings, self.overhead + self.ensemble.mixing.n_bytes, *shape)

    def class_weights(self) -> ClassWeights:
        return ClassWeights(self.given_weights, self.settings.balanced, self.n_classes)

    def add_classes(self, label: int) -> None:
        """Up to this one."""
        now = self.tallies.rows
        while label >= self.n_classes:
            self._about_to_change()
            self.budget(more_classes=1)
            self.ensemble.add_class(prior=-np.log(now + 1))
            self.schedule.add_class(now)
            self.class_counts = np.append(self.class_counts, 0)
            self.n_classes += 1

    def _make_ready(self, X: Floats, label: int) -> int:
        """Have a runner for the first of these rows. Returns how many of them it can take."""
        self.add_classes(label)
        if self.changes.note_new_columns(X[0], self.tallies.rows) or self._runner is None:
            reserve, budget, ensemble = self._about_to_change(), self.budget(), self.ensemble
            if ensemble.room_left(budget.layers).overdrawn:  # by new classes, columns or names
                ensemble.shed(budget.layers)
                if not ensemble.predictor.slots[LONG]:
                    self.schedule.fit_long_at(self.tallies.rows + 1)
            self.tallies.note_dropped(reserve.make_room(budget.rows, self._rng()))
            if ensemble.steps is None:
                had_steps = any(ensemble.predictor.slots[FITTED:])
                self._restart_steps(self._rng(), replay=had_steps)
            self.tallies.note_neurons(self.n_neurons)
            self._runner = Runner(self, self.class_weights())
        return self.changes.rows_before_new_column(X)

    @one_blas_thread()
    def _attend(self, reason: int) -> None:
        """Do whatever the row kernel stopped for."""
        self._about_to_change()
        now, schedule, ensemble, rng = self.tallies.rows, self.schedule, self.ensemble, self._rng()
        mixing = ensemble.mixing
        if reason == online.CHANGE:
            self._start_recent(self.changes.rise_began(), new_columns=False)
            mixing.loosen()
        elif reason == online.BEHIND:
            schedule.bring_forward(now, now)
        if now >= self.changes.review_due():
            self._review_columns()
        if now >= schedule.long.due:
            ensemble.drop_steps()
            fit = self._refit(LONG, fitting.QUICK, rng)
            if mixing.say(LONG) > LEADING and not self.settings.label_delay:
                mixing.lasting.note(fit.confidences)
            ensemble.shed(self.budget().layers)
        if now >= schedule.recent.due:
            has_say = mixing.say(RECENT, next_row=True) > SOME_SAY
            schedule.advance_recent(now, has_say, (self.settings.label_delay or 0) >= NEAR)
            effort = fitting.NEW_COLUMNS if self._has_late_columns() else fitting.RECENT
            self._refit(RECENT, effort, rng)
            if self._recent_leads():
                ensemble.drop_steps()
        ensemble.shed(self.budget().layers)
        if ensemble.steps is None:
            self._restart_steps(rng, replay=True)
        self.tallies.note_neurons(self.n_neurons)

    def _has_late_columns(self) -> bool:
        """Whether the recent window began at columns that the long one may not read yet."""
        return self.schedule.anchored and not self.changes.usable(0, self.tallies.rows).all()

    def _recent_leads(self) -> bool:
        """Whether the recent window began at a change, and has the greater say."""
        return self.schedule.anchored and self.ensemble.mixing.say(RECENT) > LEADING

    def _review_columns(self) -> None:
        start = self.changes.late_start(self._about_to_change().rows, self.tallies.rows)
        if start is not None:
            self._start_recent(start, new_columns=True)

    def _start_recent(self, start: int, new_columns: bool) -> None:
        self.ensemble.make_way_for_recent(self.tallies.rows)
        self.schedule.anchor(start, self.tallies.rows, new_columns)
        if self.budget().crowds_out_recent(self.ensemble):
            self.schedule.fit_long_at(self.tallies.rows)

    def _refit(self, slot: int, effort: Effort, rng: np.random.Generator) -> Fit:
        """Fit the long or the recent window."""
        now, schedule, ensemble = self.tallies.rows, self.schedule, self.ensemble
        window = schedule.long if slot == LONG else schedule.recent
        columns = self.categorical, self.changes.usable(window.start, now)
        prior = None if slot == LONG else ensemble.predictor.prior
        rows, weights = self._about_to_change().rows, self.class_weights()
        table = window_table(rows, window.start, weights, *columns, prior, effort, rng)
        orders = window.orders(now, self.settings.units, effort.thorough)
        room = self.budget().room_for(slot, effort.thorough, ensemble)
        fit = fit_layers(table, effort, orders, room, rng)
        if slot == LONG:
            ensemble.make_way_for_long(effort.worth * len(table), schedule.anchored, now)
            ensemble.predictor = replace(ensemble.predictor, prior=table.prior)
            schedule.note_long(window.after(now, orders, fit), self.class_counts)
        else:
            schedule.note_recent(window.after(now, orders, fit), now)
            if self._has_late_columns() and fit.holdout.n_held:  # more columns contradict nothing
                outputs = ensemble.predictor.outputs(fit.holdout.judges.X, LONG)
                ensemble.mixing.grant(RECENT, fit.gain_beside(outputs))
        self.tallies.note_pruned(sum(x.n_neurons for x in ensemble.predictor.slots[slot]))
        ensemble.install(slot, fit.layers)
        return fit

    def _restart_steps(self, rng: np.random.Generator, replay: bool) -> None:
        """In the metric and on the questions of the window that knows the present best."""
        ensemble, rows = self.ensemble, self._about_to_change().rows
        ensemble.drop_steps()
        slots, window = ensemble.predictor.slots, self.schedule.long
        fitted = slots[LONG] + slots[RECENT]
        if self._recent_leads() and slots[RECENT]:
            fitted, window = slots[RECENT] + slots[LONG], self.schedule.recent
            rows = rows.since(min(window.start, rows.arrivals[-1]))
        room, coming = ensemble.room_left(self.budget().layers), window.due - self.tallies.rows
        ensemble.steps, layers = fresh_steps(fitted, ensemble.mixing, room, rows, coming, rng)
        ensemble.predictor = ensemble.predictor.with_slots(layers)
        if replay:
            weights = self.class_weights().by_row(rows)
            ensemble.steps.replay(ensemble.predictor, rows, weights, self.class_counts)
