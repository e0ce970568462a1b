"""What the estimators share: each translates between scikit-learn's calls and a `Model`."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import check_random_state

from evergrow.arrays import Floats
from evergrow.errors import InputError, UnsupportedError
from evergrow.model import Batch, Model, save
from evergrow.model.atomic import PathLike


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass names its `method` and stores its parameters in `__init__`.

    Parameters go to `Model.create` under their own names. Where they differ from the method's
    settings, override `_model_arguments` and its inverse, `_parameters_of`.
    """

    method: ClassVar[str]
    model_: Model

    def _model_arguments(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    @classmethod
    def _parameters_of(cls, model: Model) -> dict[str, Any]:
        known = vars(model.settings) | {"class_weight": model.class_weight}
        return {name: known[name] for name in cls._get_param_names() if name in known}

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """An estimator around an existing model."""
        estimator = cls(**cls._parameters_of(model))
        estimator.model_, model.labels = model, model.labels.for_python()
        return estimator

    def fit(self, X: Any, y: Any, **unsupported: Any) -> Self:
        """Forget everything and learn a whole table.

        `X` has shape (rows, columns): an array, a sparse matrix, a pandas or Polars frame or a list
        of dicts, with numbers, text and missing cells. Rows whose label is missing are skipped.
        """
        # scikit-learn takes a parameter called sample_weight for a promise. Without one in the
        # signature, weights still reach the method, which says who can use them.
        weights = unsupported.pop("sample_weight", None)
        if unsupported:
            raise TypeError(f"fit() got an unexpected keyword argument {min(unsupported)!r}")
        model = self._new_model()
        model.fit([_labelled(X, y, weights)])
        self.model_ = model
        self.__dict__.pop("_made_with", None)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        confirm_columns: bool = False,
    ) -> Self:
        """Learn more rows, which may bring new classes and, if they have names, new columns.

        `classes` is optional: the labels listed get a column in `predict_proba` from now on.
        `sample_weight` says how much each row counts beside the others, earlier ones included.
        `confirm_columns` accepts a new column whose name is like that of an absent one.
        """
        model, batch = self._model_to_teach(), _labelled(X, y, sample_weight)
        model.learn(batch, classes=classes, confirm_columns=confirm_columns)
        self.model_ = model
        _warn_of_loose_match(model, batch)
        return self

    def test_then_train(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        confirm_columns: bool = False,
    ) -> NDArray[Any]:
        """Learn as `partial_fit` does, and return each row's prediction from just before.

        The result has the dtype of `classes_`, or is an object array with None where the model
        was still empty.
        """
        model, batch = self._model_to_teach(), _labelled(X, y, sample_weight)
        answers = model.test_then_train(batch, classes=classes, confirm_columns=confirm_columns)
        self.model_ = model
        _warn_of_loose_match(model, batch)
        return answers

    def update(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        source: str | None = None,
        strict: bool = False,
        again: bool = False,
        confirm_columns: bool = False,
    ) -> dict[str, Any]:
        """Do what `evergrow update` does: answer the new rows, learn them and settle.

        The result has the update's number, its `verdict`, and the scores `before` and `expected`.
        `strict` refuses rows that contradict the model. Rows learned before are skipped, unless
        `again`. `source` names them in the history.
        """
        model, batch = self._model_to_teach(), _labelled(X, y, sample_weight)
        asked = {"strict": strict, "again": again, "confirm_columns": confirm_columns}
        outcome = model.update([batch], None if source is None else str(source), **asked)
        self.model_ = model
        _warn_of_loose_match(model, batch)
        return outcome.summary()

    def forget(self, X: Any = None, y: Any = None, *, update: int | None = None) -> int:
        """Rebuild the model without some rows, or an update's, and return how many were found.

        Rows match by their cells; `y` only chooses between twins. `summary()` lists the updates.
        """
        if (X is None) == (update is None):
            raise InputError("give forget either rows or update=N")
        model = self._fitted()
        found = (
            model.forget([Batch.from_data(X, y)]) if update is None else model.forget_update(update)
        )
        return found.rows

    def settle(self) -> Self:
        """Finish the work that `partial_fit` put off, as `fit` and `evergrow update` do last."""
        self._fitted().settle()
        return self

    def predict(self, X: Any, *, allow_absent: bool = False) -> NDArray[Any]:
        """Each row's label or number. With `allow_absent`, a column that is lacking is missing."""
        model, batch = self._question(X)
        return model.predict(batch, allow_absent)

    def rename_columns(self, mapping: Mapping[str, str]) -> Self:
        """Give columns new names, as old name to new. What was learned stays."""
        self._fitted().rename_columns(mapping)
        return self

    def summary(self) -> dict[str, Any]:
        """What the model has learned: rows, classes, columns, neurons, memory and more."""
        return self._fitted().summary()

    def save(self, path: PathLike, *, predict_only: bool = False) -> None:
        """Write the model to exactly `path`. `predict_only` writes a copy for sharing."""
        save(self._current_model(), path, predict_only)

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().schema.names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        schema = self._fitted().schema
        if not schema.named:
            raise AttributeError("the model was fitted on columns without names")
        return np.array(schema.names, object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        # SHAP assigns None before it passes arrays, whose columns match by position in any case.
        if names is not None:
            raise AttributeError("feature_names_in_ cannot be set; call rename_columns")

    @property
    def n_neurons_(self) -> int:
        return self._fitted().learner.n_neurons

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters for the next `fit`. A model that has begun learning keeps its own."""
        if hasattr(self, "model_"):
            self.__dict__.setdefault("_made_with", repr(self.get_params()))
        super().set_params(**parameters)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_") and bool(self.model_.counts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes = tags.input_tags
        takes.allow_nan = takes.sparse = takes.string = takes.categorical = takes.dict = True
        return tags

    def _new_model(self) -> Model:
        arguments = self._model_arguments()
        seed = arguments.get("random_state", 0)
        if seed is None or isinstance(seed, np.random.RandomState):
            arguments["random_state"] = check_random_state(seed).randint(2**31 - 1)
        elif isinstance(seed, np.random.Generator):
            arguments["random_state"] = seed.integers(2**31 - 1)
        return Model.create(self.method, **arguments)

    def _model_to_teach(self) -> Model:
        # Going on would quietly ignore the new values, a memory cap among them.
        if "_made_with" in vars(self) and self._made_with != repr(self.get_params()):
            raise InputError("parameters changed after learning began; set them back, or call fit")
        return self._current_model()

    def _current_model(self) -> Model:
        return getattr(self, "model_", None) or self._new_model()

    def _fitted(self) -> Model:
        model: Model | None = getattr(self, "model_", None)
        if model is None or not model.counts:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return model

    def _question(self, X: Any) -> tuple[Model, Batch]:
        model, batch = self._fitted(), Batch.from_data(X)
        _warn_of_loose_match(model, batch)
        return model, batch


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def predict_proba(self, X: Any, *, allow_absent: bool = False) -> Floats:
        """Shape (rows, classes), with columns as in `classes_`."""
        model, batch = self._question(X)
        return model.probabilities(batch, allow_absent)

    def predict_log_proba(self, X: Any, *, allow_absent: bool = False) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, allow_absent=allow_absent))

    def decision_function(self, X: Any, *, allow_absent: bool = False) -> Floats:
        """Shape (rows, classes), or with two classes (rows,), positive for the second."""
        model, batch = self._question(X)
        scores = model.scores(batch, allow_absent)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @property
    def classes_(self) -> NDArray[Any]:
        model = getattr(self, "model_", None)
        return (model if model and len(model.classes) else self._fitted()).classes


class NotOnlineError(UnsupportedError, AttributeError):
    """An AttributeError too, because scikit-learn asks `hasattr(estimator, "partial_fit")`."""


class BatchClassifier(Classifier):
    """For a method that learns a whole table at once and takes no more rows."""

    @property
    def partial_fit(self) -> NoReturn:
        raise NotOnlineError(
            f"{type(self).__name__} cannot learn more rows; fit it again on all of them, or use "
            "GrowingRBFClassifier or OSELMClassifier"
        )

    test_then_train = partial_fit


def _labelled(X: Any, y: Any, weights: Any) -> Batch:
    batch = Batch.from_data(X, y, weights)
    if batch.labels is not y and not isinstance(y, list | tuple) and np.asarray(y).ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected; it was flattened"
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    return batch


def _warn_of_loose_match(model: Model, batch: Batch) -> None:
    if batch.names is None or batch.names == model.schema.names or not model.counts:
        return
    match = model.match_columns(batch)
    if match.case_matched:
        pairs = (f"{theirs!r} as {ours!r}" for theirs, ours in match.case_matched.items())
        warnings.warn(f"columns matched by ignoring case: {', '.join(pairs)}", stacklevel=3)
    elif match.source is None:
        warnings.warn(
            "the model was fitted without names, so columns match by position", stacklevel=3
        )
