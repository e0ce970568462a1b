"""The default learner: the only code that decides what happens to its parts."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.kernels import online
from evergrow.kernels.scoring import FITTED, LONG, RECENT
from evergrow.learners.base import Labels
from evergrow.learners.base import Rows as Batches
from evergrow.learners.copies import copies_among, row_hashes
from evergrow.learners.growing import fitting
from evergrow.learners.growing.budget import class_confidences_for
from evergrow.learners.growing.ensemble import LEADING, SOME_SAY, Ensemble
from evergrow.learners.growing.fitting import Fit, Orders, fit_layers
from evergrow.learners.growing.gaussians.metric import as_rows
from evergrow.learners.growing.layer import Effort, Room
from evergrow.learners.growing.mixing import NEAR
from evergrow.learners.growing.regression import fit_numbers
from evergrow.learners.growing.reserve import Reserve, Rows, split_labels
from evergrow.learners.growing.scale import scale_of
from evergrow.learners.growing.settlement import Settlement, Tier
from evergrow.learners.growing.state import GrowingState
from evergrow.learners.growing.steps import fresh_steps
from evergrow.learners.growing.streaming import Runner
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.weighing import covered, tier_table, window_table
from evergrow.learners.threads import one_blas_thread

SEGMENT = 2048  # rows between returns to Python, where Ctrl-C is heard
WORTH_WAITING = 64  # rows, which a backlog begins with at least


@dataclass(eq=False, kw_only=True)
class GrowingLearner(GrowingState):
    """Layers of Gaussians and trees, fitted at intervals and stepped on each row between."""

    def weigh_classes(self, weights: Floats) -> None:
        self._about_to_change()
        self.given_weights = weights.copy()

    def set_overhead(self, n_bytes: int) -> None:
        if self.backlog.parts:
            self.backlog.overheads[self.n_rows] = n_bytes
        else:
            self._use_overhead(n_bytes)

    def _use_overhead(self, n_bytes: int) -> None:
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
        self._settle_first(self.tallies.rows)

    def fit_sample(self, sample: Rows, counts: Ints, tabled: int) -> None:
        """The same for a sample of so many rows a class. Only its first `tabled` were a table."""
        total, size = int(counts.sum()), len(sample)
        self.add_classes(len(counts) - 1)
        self.take_in(replace(sample, arrivals=np.arange(size) * total // size))
        self.tallies.note_taken(total - size)
        self.tallies.note_dropped(total - size)
        self.class_counts = counts.copy()
        self._settle_first(tabled * total // size)

    def _settle_first(self, tabled: int) -> None:
        self.changes.tabled = tabled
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
    def settle(self, keep_copies: bool = False) -> None:
        """End an update. One that brings no surprise is a table, and any other a stream."""
        settlement, now = self.ensemble.settlement, self.n_rows
        copies = np.zeros(0, np.int64) if keep_copies else self._copies_in_update()
        if settlement is None or settlement.rows < now:
            rows = self._rows_since(settlement.rows if settlement else now)
            rows = rows.take(np.flatnonzero(~np.isin(rows.arrivals, copies)))
            if settlement and settlement.takes(rows, now, bool(len(copies))):
                self._settle_table(settlement, rows, copies)
            else:
                self._settle_stream(copies)
        self.update_began = now

    def keep_settlement(self, below: tuple[Tier, ...] = ()) -> None:
        """Let the next update start from here, where one window leads and memory allows."""
        ensemble, budget, mixing = self.ensemble, self.budget(), self.ensemble.mixing
        slot, predictor = max((LONG, RECENT), key=mixing.say), ensemble.predictor
        ensemble.settlement = None
        ensemble.shed(budget.layers)
        if mixing.say(slot) > LEADING and budget.can_keep_settled(predictor.all_layers):
            parts = mixing.steady, ensemble.support, mixing.lasting.calibration, self.schedule
            start = self.schedule.recent.start * (slot == RECENT or self._has_late_columns())
            tiers = (*below, Tier(self.tallies.rows, len(predictor.slots[slot])))
            ensemble.settlement = Settlement(predictor, *deepcopy(parts), slot, start, tiers)
            if ensemble.room_left(budget.layers).overdrawn:
                ensemble.settlement = None
        self.tallies.note_neurons(self.n_neurons)

    def learn(self, X: Floats, y: Labels, weights: Floats | None = None) -> None:
        """After settling, rows wait: streaming them would be wasted if they prove a table."""
        if (len(y) >= WORTH_WAITING or self.backlog.parts) and self._can_wait(X, y):
            given = None if weights is None else weights.copy()
            self.backlog.parts.append(Rows.of(as_rows(X).copy(), y.copy(), given, self.n_rows))
        else:
            self.catch_up()._stream(X, y, weights)

    def test_then_train(self, X: Floats, y: Labels, weights: Floats | None = None) -> Labels:
        answers = self.catch_up()._stream(X, y, weights)
        return answers if self.settings.regression else answers.astype(np.int64)

    def catch_up(self) -> Self:
        def stream(rows: Rows) -> None:
            rows = rows.since(self.tallies.rows)
            self._stream(rows.X, rows.labels, rows.weights)

        if self.backlog.parts:
            self.backlog.drain(stream, self._use_overhead)
        return self

    def _can_wait(self, X: Floats, y: Labels) -> bool:
        """Unless they bring a class or a column, or the reserve would be thinned for them."""
        if self.ensemble.settlement is None or not len(y):
            return False
        if split_labels(y)[0].max() >= self.n_classes:
            return False
        rows = len(self.require_reserve()) + self.n_rows - self.tallies.rows + len(y)
        most = max(self.backlog.overheads.values(), default=self.overhead)
        room = self.budget(more_overhead=max(most - self.overhead, 0)).rows
        return rows < room and self.changes.rows_before_new_column(X) == len(X)

    def _stream(self, X: Floats, labels: Labels, weights: Floats | None) -> Floats:
        X, (y, targets) = as_rows(X), split_labels(labels)
        answers, at = np.empty(len(y)), 0
        while at < len(y):
            runner, stop = self._runner, at + SEGMENT
            if runner is None or runner.awaits_columns or y.item(at) >= self.n_classes:
                stop = at + self._make_ready(X[at:stop], y.item(at))
                runner = self._runner
                assert runner is not None
            if not at and stop >= len(y):  # slicing costs as much as a small row's work
                done, reason = runner(X, y, targets, weights, answers)
            else:
                part = slice(at, stop)
                given = None if weights is None else weights[part]
                done, reason = runner(X[part], y[part], targets[part], given, answers[part])
            at += done
            if reason >= online.DUE:
                self._attend(reason)
            elif reason == online.NEW_CLASS:  # or Ctrl-C fell just before a pause, which is overdue
                self._runner = None
        return answers

    @property
    def _fit(self) -> Callable[[Table, Effort, Orders, Room, np.random.Generator], Fit]:
        return fit_numbers if self.settings.regression else fit_layers

    def _about_to_change(self) -> Reserve:
        reserve = self.catch_up().require_reserve()
        self._runner, self._answers = None, {}
        return reserve

    def _rng(self) -> np.random.Generator:
        """Seeded by the row count, so there is no generator state to save."""
        return np.random.default_rng([self.settings.random_state, self.tallies.rows])

    def _rows_since(self, start: int) -> Rows:
        """Those in the reserve, and those that wait."""
        waiting = (part.since(self.tallies.rows) for part in self.backlog.parts)
        return Rows.joined([self.require_reserve().rows.since(start), *waiting])

    def _copies_in_update(self) -> Ints:
        """The arrivals of the rows since the last settling that repeat earlier ones."""
        if not 0 < self.update_began < self.n_rows:
            return np.zeros(0, np.int64)
        new, held = self._rows_since(self.update_began), self.require_reserve().rows
        old = held.take(slice(held.arrivals.searchsorted(self.update_began)))
        copies = copies_among(row_hashes(new.X), new.labels, row_hashes(old.X), old.labels)
        return new.arrivals[copies]

    def _settle_table(self, settlement: Settlement, rows: Rows, copies: Ints) -> None:
        """Go on from the settlement, whatever a stream has made of the `rows` since."""
        self.backlog.drain(lambda x: self.take_in(x.since(self.tallies.rows)), self._use_overhead)
        reserve, now = self._about_to_change(), self.tallies.rows
        self.tallies.note_dropped(reserve.drop(copies))
        reserve.rows.since(settlement.rows).misses[:] = 1
        self.ensemble = Ensemble.resuming(settlement, settlement.calibrated_on(rows), now)
        self.schedule = deepcopy(settlement.schedule)
        self.changes.pass_over(settlement.rows, now)
        below = settlement.without_outgrown_tiers(now)
        if len(rows) and not below.tiers:
            for slot in range(RECENT, FITTED):
                self.ensemble.discard(slot)
            self._fit_thoroughly(spared=False)
        else:
            if len(rows):
                self._add_tier(below)
            self._note_settled(self.ensemble.mixing.lasting.calibration.known)
            self.keep_settlement(below.tiers if len(rows) else settlement.tiers[:-1])
        self.tallies.restart(len(reserve), self.n_neurons)

    def _add_tier(self, below: Settlement) -> None:
        ensemble, schedule, rng, slot = self.ensemble, self.schedule, self._rng(), below.slot
        columns = self.changes.columns(self.categorical, self.tallies.rows, self.tallies.rows)
        drawn = fitting.bounded(fitting.TIER, self.n_classes, self.settings.units)
        table = tier_table(self.held(), below, self.class_weights(), columns, drawn, rng)
        recipe = (schedule.long if slot == LONG else schedule.recent).recipe
        orders = Orders(self.settings.units, recipe, search=False)
        room = self.budget().layers.less(below.predictor.all_layers)
        layers = [x for x in self._fit(table, fitting.TIER, orders, room, rng).layers if x.gain[0]]
        for layer in layers:
            layer.gain /= below.gains[slot]
        ensemble.install(slot, (*below.predictor.slots[slot], *layers))
        ensemble.support[LONG] += (slot == LONG) * (self.tallies.rows - schedule.settled)
        window = schedule.long.postponed(self.tallies.rows, self.settings.regression)
        schedule.note_long(window, self.class_counts)

    def _settle_stream(self, copies: Ints) -> None:
        """Fit thoroughly, unless the rows since the last time are too few to be worth it."""
        dropped = self._about_to_change().drop(copies)
        now, schedule, mixing = self.tallies.rows, self.schedule, self.ensemble.mixing
        self.tallies.note_dropped(dropped)
        self._review_columns()
        late = self._has_late_columns()
        unread = late and schedule.settled <= schedule.recent.start
        if dropped or unread or schedule.worth_settling(now):
            # Rows that contradict the others may be an accident or a change: later ones will tell.
            began = self.changes.latest(since=schedule.settled)
            if began is not None and not schedule.anchored:
                self._start_recent(began, new_columns=False)
            has_say = began is not None or mixing.say(RECENT, next_row=True) > SOME_SAY
            self._fit_thoroughly(spared=late or (schedule.anchored and has_say))

    def _fit_thoroughly(self, spared: bool) -> None:
        """The long window, and the recent one too if it is `spared`."""
        ensemble, rng = self.ensemble, self._rng()
        ensemble.make_way_for_settling(spared)
        self._review_scale()
        fits = {RECENT: self._refit(RECENT, fitting.THOROUGH, rng)} if spared else {}
        if not (spared or ensemble.mixing.steady[RECENT]):
            ensemble.discard(RECENT)
            self.schedule.anchored = False
        fits[LONG] = self._refit(LONG, fitting.THOROUGH, rng)
        if spared and (self.settings.regression or fits[RECENT].is_informative):
            self._entrust_recent(fits[RECENT])
        elif spared:  # labels that follow no rule are no new concept
            ensemble.mixing.limit(RECENT, 0)
        if self._has_late_columns():  # rows of a few classes cannot speak for the others
            since = self.held().since(self.schedule.recent.start)
            ensemble.mixing.limit(RECENT, covered(since.y, self.class_counts) ** 2)
        leader = fits[max(fits, key=ensemble.mixing.say)]
        ensemble.install_spread(leader.spread)
        confidences, y = leader.confidences
        ensemble.mixing.settle(confidences, y)
        self._note_settled(confidences)
        self.keep_settlement()

    def _note_settled(self, confidences: Singles) -> None:
        self.changes.expect(confidences, self.tallies.rows)
        self.schedule.note_settled(self.tallies.rows)

    def add_classes(self, label: int) -> None:
        """Up to this one."""
        now = self.tallies.rows
        while label >= self.n_classes:
            self._about_to_change()
            self.budget(more_classes=1)
            self.ensemble.add_class(-np.log(now + 1), class_confidences_for(self.settings))
            self.schedule.add_class(now)
            self.class_counts = np.append(self.class_counts, 0)
            self.n_classes += 1

    def _make_ready(self, X: Floats, label: int) -> int:
        """Have a runner for the first of these rows. Returns how many of them it can take."""
        self.add_classes(label)
        if self.changes.note_new_columns(X[0], self.tallies.rows):
            self.ensemble.settlement = self._runner = None
        if self._runner is None:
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
            self._start_recent(self.changes.rise_began(now), new_columns=False)
            mixing.loosen()
        elif reason == online.BEHIND:
            schedule.bring_forward(now, now)
        if now >= self.changes.review_due():
            self._review_columns()
        if now >= schedule.long.due:
            ensemble.drop_steps()
            self._review_scale()
            fit = self._refit(LONG, fitting.QUICK, rng)
            if mixing.say(LONG) > LEADING and not self.settings.label_delay:
                mixing.lasting.calibration.note(*fit.confidences)
            ensemble.shed(self.budget().layers)
        if now >= schedule.recent.due:
            has_say = mixing.say(RECENT, next_row=True) > SOME_SAY
            schedule.advance_recent(now, has_say, (self.settings.label_delay or 0) >= NEAR)
            late = self._has_late_columns()
            fit = self._refit(RECENT, fitting.NEW_COLUMNS if late else fitting.RECENT, rng)
            # New columns are no accident, and a mean of two concepts' numbers suits neither.
            at_once = late or self.settings.regression
            if (at_once and self._entrust_recent(fit)) or self._recent_leads():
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

    def _entrust_recent(self, fit: Fit) -> bool:
        """Raise the say of a change to what its held rows ask for. Returns whether that is much.

        Steps may have made up for the change, and so kept the gains from following it.
        """
        ensemble, schedule = self.ensemble, self.schedule
        if not (schedule.anchored and fit.holdout.n_held):
            return False
        others = ensemble.mixing.fitted_gains(without=RECENT)
        share = fit.share_beside(ensemble.predictor.scores(fit.holdout.judges.X, others))
        trust = 1 if self._has_late_columns() else schedule.trust_in_recent(self.tallies.rows)
        return ensemble.mixing.entrust(RECENT, trust * share)

    def _review_scale(self) -> None:
        """Before the long window's fit. In new units, every layer must start again."""
        ensemble, rows = self.ensemble, self.held()
        if (old := ensemble.predictor.scale) is not None:
            scale = scale_of(rows.targets.ravel(), rows.weights, old)
            if scale[:2] != old[:2]:
                ensemble.forget_layers(keep_recent_gain=self.schedule.anchored)
                ensemble.mixing.forget_errors()
                self.schedule.fit_recent_if_anchored(self.tallies.rows)
            ensemble.predictor = replace(ensemble.predictor, scale=scale)

    def _review_columns(self) -> None:
        start = self.changes.late_start(self._about_to_change().rows, self.tallies.rows)
        if start is not None:
            self._start_recent(start, new_columns=True)

    def _start_recent(self, start: int, new_columns: bool) -> None:
        self.ensemble.make_way_for_recent(self.tallies.rows)
        self.schedule.anchor(start, self.tallies.rows, new_columns, self.settings.regression)
        if self.budget().crowds_out_recent(self.ensemble):
            self.schedule.fit_long_at(self.tallies.rows)

    def _refit(self, slot: int, effort: Effort, rng: np.random.Generator) -> Fit:
        """Fit the long or the recent window."""
        now, schedule, ensemble = self.tallies.rows, self.schedule, self.ensemble
        window = schedule.long if slot == LONG else schedule.recent
        columns = self.changes.columns(self.categorical, window.start, now)
        scale = ensemble.predictor.scale
        prior = None if slot == LONG or scale else ensemble.predictor.prior
        rows, weights = self._about_to_change().rows, self.class_weights()
        drawn = fitting.bounded(effort, self.n_classes, self.settings.units)
        table = window_table(rows, window.start, weights, columns, prior, scale, drawn, rng)
        orders = window.orders(now, self.settings.units, effort.thorough)
        room = self.budget().room_for(slot, effort.thorough, ensemble)
        fit = self._fit(table, effort, orders, room, rng)
        fitted = window.after(now, orders, fit, self.settings.regression)
        if slot == LONG:
            ensemble.make_way_for_long(effort.worth * len(table), schedule.anchored, now)
            if scale is None:
                ensemble.predictor = replace(ensemble.predictor, prior=table.prior)
            ensemble.install_spread(fit.spread)
            schedule.note_long(fitted, self.class_counts)
        else:
            schedule.note_recent(fitted, now)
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
