"""What the estimators of the sequential published methods share."""

from typing import Any

from evergrow.errors import InputError
from evergrow.model import Model
from evergrow.sklearn.base import Classifier


class BoundedClassifier(Classifier):
    """Its parameter `bounds` is the pair of settings `low` and `high`."""

    def _model_arguments(self) -> dict[str, Any]:
        arguments = super()._model_arguments()
        if (bounds := arguments.pop("bounds")) is not None:
            try:
                arguments["low"], arguments["high"] = bounds
            except TypeError, ValueError:
                raise InputError(f"bounds must be a pair (low, high), not {bounds!r}") from None
        return arguments

    @classmethod
    def _parameters_of(cls, model: Model) -> dict[str, Any]:
        low, high = model.settings.low, model.settings.high
        bounds = low and ((low[0], high[0]) if len(low) == 1 else (low, high))
        return super()._parameters_of(model) | {"bounds": bounds}
