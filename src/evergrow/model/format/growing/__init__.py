"""The default learner's record."""

from evergrow.model.format.description import Plain
from evergrow.model.format.growing.learner import GROWING, read, write
from evergrow.model.format.methods import Form


def _from_format_1(record: Plain) -> Plain:
    from evergrow.model.format.growing.format_1 import convert

    return convert(record)


FORMS = {"growing": Form(GROWING, write, read, {1: _from_format_1})}
