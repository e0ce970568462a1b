"""The row kernel with its arguments, which stay valid until a part of the learner is replaced."""

from typing import TYPE_CHECKING

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels import online
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.lists import ListMaker
from evergrow.kernels.watching import Runs, Tallies
from evergrow.learners.growing.weighing import ClassWeights

if TYPE_CHECKING:
    from evergrow.learners.growing.learner import GrowingLearner

UNWEIGHTED = np.zeros(0)

_learn_rows, _boxed = without_dispatch(online.learn_rows), ListMaker()


class Runner:
    def __init__(self, learner: GrowingLearner, class_weights: ClassWeights) -> None:
        ensemble, reserve, steps = learner.ensemble, learner.reserve, learner.ensemble.steps
        assert reserve is not None and steps is not None
        schedule, changes, delay = learner.schedule, learner.changes, learner.settings.label_delay
        now, predictor = learner.tallies.rows, ensemble.predictor
        dues = [schedule.long.due, schedule.recent.due, changes.review_due(), now + reserve.free]
        evidence, until = changes.evidence(delay, now)
        witness_from, witness = -1, predictor
        if delay:
            dues.append(ensemble.witnesses.advance(predictor, now, delay))
            witness_from, witness = ensemble.witnesses.turns[0]
        self.mixing, self.awaits_columns = ensemble.mixing.arrays(delay), changes.awaits_columns
        stream = online.Stream(
            layers=online.Layers(*predictor.arrays),
            steppers=steps.arrays(predictor),
            numbers=predictor.numbers,
            witness=online.Layers(*witness.arrays),
            witness_from=witness_from,
            mixing=self.mixing,
            class_weights=class_weights.for_masses(schedule.fitted_counts),
            runs=Runs(changes.run, learner.class_counts),
            watched=changes.watched,
            evidence=evidence,
            tallies=Tallies(learner.tallies.counts, learner.tallies.past),
            store=reserve.store,
            patience=schedule.patience(),
            due=max(min(*dues, until), now + 1),
        )
        self._stream = _boxed(stream, [stream])

    def __call__(
        self, X: Floats, y: Ints, targets: Floats, weights: Floats | None, answers: Floats
    ) -> tuple[int, int]:
        """The kernel takes it on trust that the arrays are C-ordered and of these types."""
        given = UNWEIGHTED if weights is None else weights
        return _learn_rows(X, y, targets, given, self._stream, answers)
