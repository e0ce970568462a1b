"""The default learner for River: one dict at a time, with keys that come and go."""

from functools import partial
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np

from evergrow.errors import MissingExtraError, UnsupportedError
from evergrow.learners import CLASSIFY, REGRESS
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.model import Batch, Model, load, save
from evergrow.model.atomic import PathLike
from evergrow.model.settings import ClassWeight

try:
    from river import base
    from river.utils.dataframe import to_native_frame, to_native_series
except ModuleNotFoundError as error:
    raise MissingExtraError("river") from error


class _Growing:
    """What the classifier and the regressor share."""

    task: ClassVar[str] = CLASSIFY
    no_answer: ClassVar[Any] = None  # of an empty model
    max_neurons: int
    max_memory: int
    seed: int | None
    units: str
    label_delay: int | None

    def _start(self, **others: Any) -> None:
        create = partial(
            Model.create,
            max_neurons=self.max_neurons,
            max_memory=self.max_memory,
            random_state=np.random.default_rng().integers(2**31)
            if self.seed is None
            else self.seed,
            units=self.units,
            task=self.task,
            **others,
        )
        self.model = create(label_delay=self.label_delay)
        if self.model.settings.label_delay == 0:  # once checked, since False equals 0 too
            self.model = create(label_delay=None)
            self.model.next_row = True

    @property
    def n_neurons(self) -> int:
        return self.model.learner.n_neurons

    @property
    def n_trees(self) -> int:
        return self.model.learner.n_trees

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """`w` says how much the row counts beside the others; at 0 it is as if absent."""
        self.model.learn_row(x, y, w)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """The label or number. An empty model gives None or 0, as River's do."""
        return self.model.predict_row(x) if self.model.counts else self.no_answer

    def novelty_one(self, x: dict[Any, Any]) -> float:
        """Higher for a row unlike those learned."""
        return float(self.model.novelty(_row(x))[0])

    def worth_labelling_one(self, x: dict[Any, Any]) -> float:
        """Higher where a label would teach more."""
        return float(self.model.worth_labelling(_row(x))[0])

    def explain_one(self, x: dict[Any, Any], top: int = 3) -> dict[str, Any]:
        """What the `top` keys add to the prediction; nothing while the model is empty."""
        return self.model.explain(_row(x)).row(0, top) if self.model.counts else {}

    def similar_rows_one(self, x: dict[Any, Any], count: int = 3) -> list[dict[str, Any]]:
        """The nearest rows learned, as dicts of `label`, `distance` and `row`."""
        return self.model.similar_rows(_row(x), count)[0] if self.model.counts else []

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """The same as `learn_one` on each row of a pandas or Polars frame, but quicker."""
        self.model.learn(_rows(X, y, w))

    def predict_many(self, X: Any) -> Any:
        """A series of predictions, of the same library as `X` and with its index."""
        frame = nw.from_native(X, eager_only=True)
        labels = (
            self.model.predict(_rows(X)).tolist()
            if self.model.counts
            else [self.no_answer] * len(frame)
        )
        return to_native_series(labels, name=None, like=frame)

    def forget_many(self, X: Any, y: Any = None) -> int:
        """Rebuild the model without these rows, a frame or dicts. Returns how many were found."""
        return self.model.forget([_rows(X, y)]).rows if self.model.counts else 0

    def save(self, path: PathLike, *, predict_only: bool = False) -> None:
        """Write the model file that `evergrow.load` and the command line also read."""
        save(self.model, path, predict_only)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Go on from a model file of the default method, whichever interface wrote it."""
        model = load(path)
        if not isinstance(settings := model.settings, GrowingSettings):
            raise UnsupportedError(f"{path} holds a '{model.method}' model; use evergrow.load")
        if model.task != cls.task:
            other = "GrowingRBFRegressor" if model.regression else "GrowingRBFClassifier"
            raise UnsupportedError(f"{path} holds another kind of model; use {other}.load")
        given = {name: getattr(settings, name) for name in ("max_neurons", "max_memory", "units")}
        given |= {} if model.regression else {"class_weight": model.class_weight}
        given |= {"seed": settings.random_state, "label_delay": settings.label_delay or 0}
        loaded = cls(**given)
        model.next_row, model.labels = True, model.labels.for_python()
        loaded.model = model
        return loaded


class GrowingRBFClassifier(_Growing, base.Classifier):
    """Gaussian neurons and trees that start empty and grow with new rows, classes and keys.

    It needs no scaler or encoder in front of it. An absent key is a missing value. The
    parameters are those of `evergrow.GrowingRBFClassifier`, with `seed` for `random_state`.
    `label_delay` is 0 here, as in progressive validation. That default is not saved, so the model
    file gives other interfaces answers that hold for any later row.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = GrowingRBFClassifier()
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get() > 0.88
    True
    """

    def __init__(
        self,
        max_neurons: int = GrowingSettings.max_neurons,
        max_memory: int = GrowingSettings.max_memory,
        class_weight: ClassWeight = None,
        seed: int | None = GrowingSettings.random_state,
        units: str = GrowingSettings.units,
        label_delay: int | None = 0,
    ) -> None:
        self.max_neurons = max_neurons
        self.max_memory = max_memory
        self.class_weight = class_weight
        self.seed = seed
        self.units = units
        self.label_delay = label_delay
        self._start(class_weight=class_weight)

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each label's probability; nothing while the model is empty."""
        return self.model.row_probabilities(x) if self.model.counts else {}

    def predict_set_one(self, x: dict[Any, Any], coverage: float = 0.9) -> set[Any]:
        """Labels that include the true one for about `coverage` of rows."""
        if not self.model.counts:
            return set()
        return set(self.model.classes[self.model.prediction_sets(_row(x), coverage)[0]].tolist())

    def predict_proba_many(self, X: Any) -> Any:
        """A frame with a column for each label."""
        frame = nw.from_native(X, eager_only=True)
        model = self.model
        chances = model.probabilities(_rows(X)) if model.counts else np.empty((len(frame), 0))
        return to_native_frame(chances, like=frame, columns=model.classes.tolist())


class GrowingRBFRegressor(_Growing, base.Regressor):
    """The same learner for a number, with the same parameters but for `class_weight`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = GrowingRBFRegressor()
    >>> evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE()).get() < 0.4
    True
    """

    task = REGRESS
    no_answer = 0.0

    def __init__(
        self,
        max_neurons: int = GrowingSettings.max_neurons,
        max_memory: int = GrowingSettings.max_memory,
        seed: int | None = GrowingSettings.random_state,
        units: str = GrowingSettings.units,
        label_delay: int | None = 0,
    ) -> None:
        self.max_neurons = max_neurons
        self.max_memory = max_memory
        self.seed = seed
        self.units = units
        self.label_delay = label_delay
        self._start()

    def predict_interval_one(self, x: dict[Any, Any], coverage: float = 0.9) -> tuple[float, float]:
        """A range that holds the target for about `coverage` of rows; at first it has no ends."""
        if not self.model.counts:
            return -np.inf, np.inf
        low, high = self.model.intervals(_row(x), coverage)[0].tolist()
        return low, high


def _row(x: dict[Any, Any]) -> Batch:
    return Batch.from_row(x, any_keys=True)


def _rows(X: Any, y: Any = None, w: Any = None) -> Batch:
    batch = Batch.from_data(X, y, w)
    batch.from_dict = batch.any_keys = True
    return batch
