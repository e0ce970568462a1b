"""Models that grow with new rows, new classes and new columns.

Names are imported on first use, so that the command line starts without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evergrow.errors import EvergrowError, InputError, ModelFileError
    from evergrow.model import locked
    from evergrow.sklearn import load
    from evergrow.sklearn.attribute import IALClassifier
    from evergrow.sklearn.elm import ELMClassifier, OSELMClassifier
    from evergrow.sklearn.growing import GrowingRBFClassifier, GrowingRBFRegressor
    from evergrow.sklearn.metacognitive import McNNClassifier, PBLMcRBFNClassifier, Thresholds

__all__ = [
    "ELMClassifier",
    "EvergrowError",
    "GrowingRBFClassifier",
    "GrowingRBFRegressor",
    "IALClassifier",
    "InputError",
    "McNNClassifier",
    "ModelFileError",
    "OSELMClassifier",
    "PBLMcRBFNClassifier",
    "Thresholds",
    "load",
    "locked",
]

_HOMES = {
    "ELMClassifier": "sklearn.elm",
    "EvergrowError": "errors",
    "GrowingRBFClassifier": "sklearn.growing",
    "GrowingRBFRegressor": "sklearn.growing",
    "IALClassifier": "sklearn.attribute",
    "InputError": "errors",
    "McNNClassifier": "sklearn.metacognitive",
    "ModelFileError": "errors",
    "OSELMClassifier": "sklearn.elm",
    "PBLMcRBFNClassifier": "sklearn.metacognitive",
    "Thresholds": "sklearn.metacognitive",
    "load": "sklearn",
    "locked": "model",
}
_MODULES = ("errors", "evaluation", "model", "ordering", "tables")
_EXTRAS = ("dask", "mri", "onnx", "report", "river")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES or name in _EXTRAS:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    # Without the extras: tools that fetch every listed name would fail on a missing one.
    return sorted({*globals(), *__all__, *_MODULES})
