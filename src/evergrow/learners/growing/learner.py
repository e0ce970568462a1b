"""The default learner."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.kernels import monitoring
from evergrow.learners.base import Rows
from evergrow.learners.growing import columns, doubt, explain, settling, streaming
from evergrow.learners.growing.calibration import softmax
from evergrow.learners.growing.core import NEVER, SAFE_SHARE, Core
from evergrow.learners.growing.metric import as_rows
from evergrow.learners.growing.monitor import STRATEGIES, TALLIES
from evergrow.learners.growing.network import Network, widen

SEGMENT = 2048  # rows between returns to Python, where Ctrl-C is heard


@dataclass(eq=False, kw_only=True)
class GrowingLearner(Core):
    """A Gaussian network that steps locally on each surprising row and projects at intervals."""

    method: ClassVar[str] = "growing"

    # Both follow from the state; whatever replaces its arrays resets the runner.
    _runner: streaming.Runner | None = field(default=None, init=False)
    _has_unused_columns: bool = field(default=True, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_runner": None}

    def fit(self, rows: Rows) -> None:
        self._about_to_change()
        settling.fit(self, rows)

    def settle(self) -> None:
        self._about_to_change()
        if self.monitor.rows:
            settling.settle(self)

    def learn(self, X: Floats, y: Ints, weights: Floats | None = None) -> None:
        self.test_then_train(X, y, weights)

    def test_then_train(self, X: Floats, y: Ints, weights: Floats | None = None) -> Ints:
        X, y = as_rows(X), np.ascontiguousarray(y, np.int64)
        answers, at = np.empty(len(y), np.int64), 0
        while at < len(y):
            if self._runner is None or y.item(at) >= self.n_classes:
                self._make_ready(y.item(at))
                assert self._runner is not None
            stop = at + SEGMENT
            if self._has_unused_columns:
                stop = at + self._rows_before_new_value(X[at:stop])
            whole = not at and stop >= len(y)  # slicing costs as much as a small row's work
            piece = (X, y, answers) if whole else (X[at:stop], y[at:stop], answers[at:stop])
            done, due = self._runner(*piece)
            at += done
            if due:
                self._about_to_change()
                streaming.project(self)
        return answers

    def scores(self, X: Floats) -> Floats:
        return self.outputs(X, self.monitor.gains)

    def probabilities(self, X: Floats) -> Floats:
        return softmax(self.scores(X))

    def prediction_sets(self, X: Floats, coverage: float) -> Bools:
        chances = self.probabilities(X)
        least = np.minimum(self.monitor.threshold(coverage), chances.max(axis=1, keepdims=True))
        sets: Bools = chances >= least
        return sets

    def novelty(self, X: Floats) -> Floats:
        return doubt.novelty(self, X)

    def worth_labelling(self, X: Floats) -> Floats:
        return doubt.worth_labelling(self, X)

    def explain(self, X: Floats) -> explain.Explanation:
        return explain.explain(self, X)

    def relevance(self) -> Floats:
        return explain.relevance(self)

    def neurons(self) -> tuple[Floats, Ints]:
        return explain.neurons(self)

    def history(self) -> dict[str, Ints]:
        return self.monitor.history()

    def summary(self) -> dict[str, Any]:
        tallies = dict(zip(TALLIES, self.monitor.counts.tolist(), strict=False))
        return {
            "strategies": {name: tallies[name] for name in STRATEGIES},
            "reserve_rows": int(self.monitor.counts[monitoring.STORED]),
            "rows_used": tallies["rows"] - tallies["deleted"],
            "predict_only": self.reserve is None,
        }

    def predict_only(self) -> Self:
        monitor = replace(self.monitor, counts=self.monitor.counts.copy())
        monitor.counts[monitoring.STORED] = 0
        return replace(self, reserve=None, monitor=monitor)

    def weigh_classes(self, weights: Floats) -> None:
        self.given_weights = weights.copy()

    def set_overhead(self, n_bytes: int) -> None:
        """Count bytes that the model keeps beside the learner against `max_memory`."""
        self._about_to_change()
        self.overhead = n_bytes

    def set_columns(self, categorical: Bools) -> None:
        self._about_to_change()
        n_columns, added = len(categorical), len(categorical) - self.n_columns
        if added:
            assert self.reserve is not None
            self._require_memory(n_columns)
            self.first_values = np.append(self.first_values, np.full(added, NEVER))
            self.reserve.rows = widen(self.reserve.rows, n_columns)
            for network in [self.network] + ([self.older.network] if self.older else []):
                network.add_columns(n_columns)
        self.n_columns, self.categorical = n_columns, categorical.copy()
        self._has_unused_columns = True

    def drop_columns(self, keep: Bools) -> None:
        self._about_to_change()
        assert self.reserve is not None
        self.reserve.rows = np.ascontiguousarray(self.reserve.rows[:, keep])
        self.n_columns, self.categorical = int(keep.sum()), self.categorical[keep]
        self.first_values = self.first_values[keep]
        self.network = Network.empty(self.n_columns, self.n_classes)  # settling builds the next
        since, self.older = self.since, None
        if since and (self.first_values >= since).any():
            settling.rebuild_older(self, since, self.random())
        elif self.times.cut == since:
            self.times.cut = 0
        self.settle()

    def _about_to_change(self) -> None:
        if self.reserve is None:
            raise UnsupportedError(
                "this model was saved for prediction only and cannot learn; use the full model"
            )
        self._runner = None

    def _require_memory(self, n_columns: int) -> None:
        """Raise `LimitError` unless one network of this width fits; an older one can be folded."""
        replace(self, n_columns=n_columns, older=None).budget(share=SAFE_SHARE)

    def _make_ready(self, label: int) -> None:
        self._about_to_change()
        while label >= self.n_classes:
            self.add_class()
        if not self.monitor.rows:
            self.store(self.stored(), 1)
        elif self.over_budget():
            self._require_memory(self.n_columns)
            streaming.project(self)
        self._runner = streaming.Runner(self)

    def _rows_before_new_value(self, X: Floats) -> int:
        """Note any column that begins in the first row; count the rows until the next does."""
        if columns.first_new_value(self, X[:1]) == 0:
            columns.note_new_values(self, X[0])
        self._has_unused_columns = bool((self.first_values == NEVER).any())
        return columns.first_new_value(self, X)
