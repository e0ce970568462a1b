"""The default learner's record, for now by reflection over its live fields, as in format 1."""

from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.state import flatten, restore
from evergrow.model.format.description import ANYTHING, Plain
from evergrow.model.format.members import Members, attach, detach
from evergrow.model.format.methods import Form


def _write(learner: GrowingLearner) -> Plain:
    members: Members = {}
    record: Plain = attach(flatten(learner, members), members, "learner")
    return record


def _read(record: Plain) -> GrowingLearner:
    return restore(GrowingLearner, *detach(record, "learner"))  # which validates as it builds


FORMS = {"growing": Form(ANYTHING, _write, _read)}
