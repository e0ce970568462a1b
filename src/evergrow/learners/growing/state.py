"""The default learner's parts, and all that can be asked of them."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import UnsupportedError
from evergrow.kernels.numbers import Scale
from evergrow.kernels.scoring import LONG, PRIOR, SLOTS
from evergrow.learners.base import Labels, Learner
from evergrow.learners.copies import among, copies_among, row_hashes
from evergrow.learners.growing.anonymous import anonymous
from evergrow.learners.growing.answers import Answers
from evergrow.learners.growing.backlog import Backlog
from evergrow.learners.growing.budget import Budget, confidences_for
from evergrow.learners.growing.change import Changes
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.explaining import Explanation
from evergrow.learners.growing.history import History
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import EVEN_SPREAD, Predictor
from evergrow.learners.growing.reserve import Reserve, Rows
from evergrow.learners.growing.schedule import Schedule
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.growing.similarity import Similar
from evergrow.learners.growing.weighing import ClassWeights
from evergrow.learners.threads import one_blas_thread
from evergrow.learners.verdict import Usual

if TYPE_CHECKING:
    from evergrow.learners.growing.streaming import Runner


@dataclass(eq=False, kw_only=True)
class GrowingState(Learner):
    """Whatever reads the parts first has the learner `catch_up` on its backlog."""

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
    update_began: int = 0  # the row count at the last call to settle
    agreement: dict[str, float] | None = None  # with the full model, if its neurons are on means
    backlog: Backlog = field(default_factory=Backlog)

    def __post_init__(self) -> None:
        if not len(self.ensemble.mixing.lasting.calibration.confidences):
            self.ensemble.mixing = Mixing.fresh(confidences_for(self.settings))
        if self.settings.regression and self.ensemble.predictor.scale is None:
            self.ensemble.predictor = Predictor(scale=Scale(), spread=EVEN_SPREAD)
            self.reserve = Reserve(Rows.none(regression=True))
        # Both follow from the state, and whatever replaces a part resets them.
        self._runner: Runner | None = None
        self._answers: dict[bool, Answers] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_runner": None, "_answers": {}}

    @abstractmethod
    def catch_up(self) -> Self:
        """Learn the backlog as a stream. No answer, now or later, depends on when this happens."""

    @property
    def n_rows(self) -> int:
        waiting = self.backlog.parts
        return waiting[-1].arrivals.item(-1) + 1 if waiting else self.tallies.rows

    @property
    def n_neurons(self) -> int:
        return sum(layer.n_neurons for layer in self.catch_up().ensemble.predictor.layers)

    @property
    def n_trees(self) -> int:
        return sum(layer.n_trees for layer in self.catch_up().ensemble.predictor.layers)

    @property
    def n_bytes(self) -> int:
        layers, changes = self.catch_up().ensemble.n_bytes, self.changes
        rest = self.tallies.past.nbytes + changes.first_values.nbytes + changes.noticed.nbytes
        return layers + (self.reserve.n_bytes if self.reserve else 0) + rest + self.n_columns

    @property
    def rows_held(self) -> int:
        if self.agreement:
            return 0
        centres = np.unique(row_hashes(self.neurons()[0]))
        if self.reserve is None:
            return len(centres)
        if len(self.reserve) == self.n_rows:
            return self.n_rows
        return len(self.reserve) + int(np.sum(~among(centres, row_hashes(self.reserve.rows.X))))

    def held(self) -> Rows:
        """The reserve's rows. Raises `UnsupportedError` if it has none."""
        return self.catch_up().require_reserve().rows

    def require_reserve(self) -> Reserve:
        if self.reserve is None:
            raise UnsupportedError(
                "this model was saved for prediction only, and cannot learn or forget; use the "
                "full model"
            )
        return self.reserve

    def budget(
        self, more_columns: int = 0, more_classes: int = 0, more_overhead: int = 0
    ) -> Budget:
        """Raises `LimitError` if the cap is too small."""
        shape = self.n_columns + more_columns, self.n_classes + more_classes
        overhead = self.overhead + more_overhead + self.ensemble.mixing.n_bytes
        return Budget.of(self.settings, overhead, *shape)

    def class_weights(self) -> ClassWeights:
        return ClassWeights(self.given_weights, self.settings.balanced, self.n_classes)

    def answers(self, next_row: bool = False) -> Answers:
        """For the settings' delay; or where those name none, for the next row or any later one."""
        if self.backlog.parts:
            self.catch_up()
        if (known := self._answers.get(next_row)) is None:
            delay, mixing = self.settings.label_delay, self.ensemble.mixing
            gains, mixer = mixing.steady, mixing.lasting
            if next_row or delay is not None:
                arrays = self._runner.mixing if self._runner else mixing.arrays(delay)
                gains, mixer = arrays.gains, mixing.next_row if arrays.nearness > 0.5 else mixer
            rest = mixer.calibration, self.tallies, self.reserve, self.categorical
            known = self._answers[next_row] = Answers(self.ensemble.predictor, gains, *rest)
        return known

    def for_next_row(self) -> Answers:
        return self.answers(next_row=True)

    def scores(self, X: Floats) -> Floats:
        return self.answers().scores(X)

    def probabilities(self, X: Floats) -> Floats:
        return self.answers().probabilities(X)

    def prediction_sets(self, X: Floats, coverage: float) -> Bools:
        return self.answers().prediction_sets(X, coverage)

    def intervals(self, X: Floats, coverage: float) -> Floats:
        return self.answers().intervals(X, coverage)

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

    def usual_misses(self) -> Usual:
        return self.answers().calibration.usual

    def copies(self, hashes: Ints, y: Labels, ends: Ints) -> Bools:
        held = self.held()
        updates = ends.searchsorted(held.arrivals, "right")
        return copies_among(hashes, y, row_hashes(held.X), held.labels, updates)

    def neurons(self) -> tuple[Floats, Ints]:
        return self.catch_up().ensemble.predictor.neurons(self.n_columns)

    def history(self) -> dict[str, Ints]:
        return self.catch_up().tallies.table()

    def summary(self) -> dict[str, Any]:
        tallies, noticed = self.catch_up().tallies, self.changes.noticed.tolist()
        return {
            "strategies": tallies.strategies,
            "reserve_rows": len(self.reserve or ()),
            "rows_used": tallies.rows - tallies.strategies["deleted"],
            "predict_only": self.reserve is None,
            "agreement": self.agreement and dict(self.agreement),
            "changes": [{"row": began + 1, "noticed": row} for began, row in noticed],
        }

    def snapshot(self) -> Self:
        """It shares the fitted layers and the reserve's rows, and must not learn."""
        ensemble = self.catch_up().ensemble
        return replace(
            self,
            ensemble=Ensemble(deepcopy(ensemble.mixing), ensemble.predictor.snapshot()),
            reserve=self.reserve and Reserve(self.reserve.rows, self.reserve.size.copy()),
            tallies=deepcopy(self.tallies),
            changes=replace(self.changes),
            backlog=Backlog(),
        )

    def without_reserve(self) -> Self:
        """And without the layers that have no say."""
        answers = self.answers()
        slots = {
            slot: [layer for layer in layers if answers.gains[slot] * layer.gain[0]]
            for slot, layers in enumerate(answers.predictor.slots)
        }
        return self._answering_with(answers.predictor.with_slots(slots), answers.gains)

    @one_blas_thread()
    def predict_only(self) -> Self:
        answers = self.answers()
        # Format 1 kept its neurons, which are training rows, when it left out the reserve.
        rows = self.reserve.rows if self.reserve else Rows.of(*self.neurons(), None, 0)
        if self.agreement or not len(rows):
            return self._answering_with(answers.predictor, answers.gains)
        predictor, agreement = anonymous(
            answers.predictor, answers.gains, rows, self.categorical, self.settings.max_neurons
        )
        gains = np.isin(np.arange(SLOTS), (PRIOR, LONG)).astype(np.float64)
        return replace(self._answering_with(predictor, gains), agreement=agreement)

    def _answering_with(self, predictor: Predictor, gains: Floats) -> Self:
        mixing = Mixing.settled(gains, self.answers().calibration)
        return replace(self, ensemble=Ensemble(mixing, predictor), reserve=None, backlog=Backlog())
