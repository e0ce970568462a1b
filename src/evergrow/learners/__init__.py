"""Learners work on float matrices and integer labels; they know no names and no files."""

from importlib import import_module

from evergrow.errors import InputError
from evergrow.learners.base import Learner

DEFAULT_METHOD = "growing"

# What the default learner may grow. They are here so that --help can list them without Numba.
CLASSIFY, REGRESS = TASKS = ("classify", "regress")
UNITS = ("auto", "gaussians", "trees")

# Imported on first use, so that a command pays only for the method that it runs.
METHODS = {
    "growing": ("growing.learner", "GrowingLearner"),
    "pbl": ("metacognitive.pbl", "PBLLearner"),
    "mcnn": ("metacognitive.mcnn", "McNNLearner"),
    "elm": ("elm", "ELMLearner"),
    "oselm": ("elm", "OSELMLearner"),
    "ial": ("attribute.learner", "IALLearner"),
}


def learner_class(method: str) -> type[Learner]:
    """The learner that a method's name stands for."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    module, name = METHODS[method]
    found: type[Learner] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
