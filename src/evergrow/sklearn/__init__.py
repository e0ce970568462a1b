"""The scikit-learn estimators, one module a family. Import them from `evergrow`."""

from importlib import import_module
from typing import Any

from evergrow.model import load as load_model
from evergrow.model.atomic import PathLike
from evergrow.model.model import Model

ESTIMATORS = {
    "growing": "GrowingRBFClassifier",
    "pbl": "PBLMcRBFNClassifier",
    "mcnn": "McNNClassifier",
    "elm": "ELMClassifier",
    "oselm": "OSELMClassifier",
    "ial": "IALClassifier",
}


def load(path: PathLike) -> Any:
    """The estimator that a model file holds, ready to predict and to go on learning.

    Loading runs no code from the file. A damaged or foreign one raises `ModelFileError`.
    """
    return as_estimator(load_model(path))


def as_estimator(model: Model) -> Any:
    """The estimator of a model's method, wrapped around that model."""
    name = "GrowingRBFRegressor" if model.regression else ESTIMATORS[model.method]
    return getattr(import_module("evergrow"), name).from_model(model)
