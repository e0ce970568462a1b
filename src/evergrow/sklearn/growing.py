"""The default classifier and regressor."""

from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import RegressorMixin

from evergrow.arrays import Bools, Floats
from evergrow.learners import REGRESS
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.model import Batch, Explanation
from evergrow.model.settings import ClassWeight
from evergrow.sklearn.base import Classifier, Estimator


class Growing(Estimator):
    """What the classifier and the regressor share."""

    method = "growing"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Forget everything and learn a whole table.

        `X` has shape (rows, columns) and may be an array, a sparse matrix, a frame or a list of
        dicts. `sample_weight`, of shape (rows,), says how much each row counts beside the others.
        Rows without a label are skipped, and one of weight 0 is as if absent.
        """
        return super().fit(X, y, sample_weight=sample_weight)

    @property
    def n_trees_(self) -> int:
        return self._fitted().learner.n_trees

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the loss that the model expects from shuffling one column.

        It is worked out on each use, so that `fit` does not wait for it.
        """
        return self._fitted().importances()

    def novelty(self, X: Any, *, allow_absent: bool = False) -> Floats:
        """One score a row, higher for a row unlike those learned."""
        model, batch = self._question(X)
        return model.novelty(batch, allow_absent)

    def worth_labelling(self, X: Any, *, allow_absent: bool = False) -> Floats:
        """One score a row, higher where a label would teach more. Works before any `fit`."""
        if not self.__sklearn_is_fitted__():
            return self._current_model().worth_labelling(Batch.from_data(X))
        model, batch = self._question(X)
        return model.worth_labelling(batch, allow_absent)

    def explain(self, X: Any, *, allow_absent: bool = False) -> Explanation:
        """What each column adds to each prediction; `explain(X)[i]` is row i as a dict."""
        model, batch = self._question(X)
        return model.explain(batch, allow_absent)

    def similar_rows(
        self, X: Any, count: int = 3, *, allow_absent: bool = False
    ) -> list[list[dict[str, Any]]]:
        """For each row, the nearest training rows, as dicts of `label`, `distance` and `row`."""
        model, batch = self._question(X)
        return model.similar_rows(batch, count, allow_absent)

    def retire_columns(self, names: Iterable[str]) -> Self:
        """Stop using the named columns. Later frames may have them or not."""
        self._fitted().retire_columns(names)
        return self


class GrowingRBFClassifier(Growing, Classifier):
    """Gaussian neurons and trees that start empty and grow with new rows, classes and columns.

    It needs no scaling, encoding or tuning. Any chunking of `partial_fit` gives the same model.

    Parameters
    ----------
    max_neurons
        The most neurons that the network may hold.
    max_memory
        The most bytes that the model may keep, after any row.
    class_weight
        None, "balanced", or a dict of label to weight.
    random_state
        The seed of the few random choices.
    units
        What the model may grow: "gaussians", "trees", or with "auto" whichever earn a say.
    label_delay
        The rows that pass between an answer and its label. With None, answers hold for any later
        row, and `test_then_train` answers as for 0.

    Examples
    --------
    >>> model = GrowingRBFClassifier().fit([[0, 0], [0, 1], [9, 0], [9, 1]], ["a", "a", "b", "b"])
    >>> model.partial_fit([[5, 9]], ["c"]).predict([[1, 0], [8, 1], [5, 9]]).tolist()
    ['a', 'b', 'c']
    """

    def __init__(
        self,
        *,
        max_neurons: int = GrowingSettings.max_neurons,
        max_memory: int = GrowingSettings.max_memory,
        class_weight: ClassWeight = None,
        random_state: Any = GrowingSettings.random_state,
        units: str = GrowingSettings.units,
        label_delay: int | None = GrowingSettings.label_delay,
    ) -> None:
        self.max_neurons = max_neurons
        self.max_memory = max_memory
        self.class_weight = class_weight
        self.random_state = random_state
        self.units = units
        self.label_delay = label_delay

    def predict_set(self, X: Any, coverage: float = 0.9, *, allow_absent: bool = False) -> Bools:
        """Shape (rows, classes): sets that hold the true class for about `coverage` of rows."""
        model, batch = self._question(X)
        return model.prediction_sets(batch, coverage, allow_absent)


class GrowingRBFRegressor(RegressorMixin, Growing):  # type: ignore[misc]
    """The same learner for a number. Its parameters are the classifier's, but for `class_weight`.

    Examples
    --------
    >>> X = [[hour] for hour in range(100)]
    >>> model = GrowingRBFRegressor().fit(X, [3 * hour for hour in range(100)])
    >>> round(model.predict([[50.5]]).item(), -1)
    150.0
    """

    def __init__(
        self,
        *,
        max_neurons: int = GrowingSettings.max_neurons,
        max_memory: int = GrowingSettings.max_memory,
        random_state: Any = GrowingSettings.random_state,
        units: str = GrowingSettings.units,
        label_delay: int | None = GrowingSettings.label_delay,
    ) -> None:
        self.max_neurons = max_neurons
        self.max_memory = max_memory
        self.random_state = random_state
        self.units = units
        self.label_delay = label_delay

    def _model_arguments(self) -> dict[str, Any]:
        return super()._model_arguments() | {"task": REGRESS}

    def partial_fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, *, confirm_columns: bool = False
    ) -> Self:
        """Learn more rows, which may bring new columns if they have names."""
        return super().partial_fit(X, y, None, sample_weight, confirm_columns=confirm_columns)

    def test_then_train(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, *, confirm_columns: bool = False
    ) -> Floats:
        """Learn likewise, and return each row's prediction from just before; at first NaN."""
        return super().test_then_train(X, y, None, sample_weight, confirm_columns=confirm_columns)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, allow_absent: bool = False
    ) -> Floats:
        """Shape (rows, 2): ranges that hold the target for about `coverage` of rows."""
        model, batch = self._question(X)
        return model.intervals(batch, coverage, allow_absent)
