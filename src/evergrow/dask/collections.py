"""Fitting and predicting Dask arrays and data frames."""

import pickle
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
from numpy.typing import NDArray

from evergrow.dask.training import sealed, train
from evergrow.errors import InputError
from evergrow.learners import CLASSIFY, REGRESS, TASKS
from evergrow.model import Batch, Model
from evergrow.model.cells import shown


class Role(NamedTuple):
    """Something that comes with each row of `X`, in one of its columns or apart from it."""

    argument: str
    noun: str

    def misaligned(self) -> InputError:
        return InputError(
            f"X and {self.argument} are not partitioned alike; "
            f"put the {self.noun}s in X and give that column's name"
        )


LABELS, WEIGHTS = Role("y", "label"), Role("sample_weight", "weight")


def fit(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    task: str = CLASSIFY,
    client: Any = None,
    **parameters: Any,
) -> Any:
    """A `GrowingRBFClassifier(**parameters)`, fitted to a Dask array or data frame.

    With `task="regress"` it is a `GrowingRBFRegressor`.
    `y` is a Dask array or series with a label for each row, or the name of a column of `X`, and
    `sample_weight` gives the rows' weights in the same ways. The work runs on `client`, or else
    wherever Dask would run it. The table is computed once for each of up to eight passes, so
    persist one that is costly to make.

    >>> import dask.array as da
    >>> X = da.from_array([[0, 0], [0, 1], [9, 0], [9, 1]], chunks=2)
    >>> model = fit(X, X[:, 0] > 5)
    >>> predict(model, X).compute().tolist()
    [False, False, True, True]
    """
    from evergrow.sklearn.growing import GrowingRBFClassifier, GrowingRBFRegressor

    if task not in TASKS:
        raise InputError(f"task must be {CLASSIFY!r} or {REGRESS!r}, not {shown(task)}")
    estimator = (GrowingRBFRegressor if task == REGRESS else GrowingRBFClassifier)(**parameters)
    model = estimator._new_model()
    X = _in_whole_rows(X)
    given = {LABELS: y} if sample_weight is None else {LABELS: y, WEIGHTS: sample_weight}
    named = {role: name for role, name in given.items() if _names_a_column(X, name)}
    for name in named.values():
        if name not in X.columns:
            raise InputError(f"X has no column {shown(name)}; it has {shown(list(X.columns))}")
    if len(set(named.values())) < len(named):
        raise InputError(f"{shown(y)} cannot be both the target and the weights")
    if LABELS in named:
        model.target = str(y)
    if WEIGHTS in named:
        model.weight_column = str(sample_weight)
    apart = {role: values for role, values in given.items() if role not in named}
    train(model, _partitions(X, apart, named), client)
    estimator.model_ = model
    return estimator


def predict(model: Any, X: Any, *, allow_absent: bool = False) -> Any:
    """Each row's label or number, lazily: a Dask array for an array, and a series for a data frame.

    `model` is any fitted evergrow estimator.
    """
    return _mapped(model, X, "predict", allow_absent)


def predict_proba(model: Any, X: Any, *, allow_absent: bool = False) -> Any:
    """Lazy probabilities, as a Dask array or data frame with the columns of `model.classes_`."""
    return _mapped(model, X, "probabilities", allow_absent)


def _is_frame(X: Any) -> bool:
    return dask.is_dask_collection(X) and hasattr(X, "columns")


def _in_whole_rows(X: Any) -> Any:
    if not (dask.is_dask_collection(X) and getattr(X, "ndim", 0) == 2):
        raise InputError(
            "X must be a Dask array or data frame with rows and columns; "
            "for a table in memory, use the estimator's own methods"
        )
    return X if _is_frame(X) else X.rechunk({1: -1})


def _names_a_column(X: Any, given: Any) -> bool:
    return _is_frame(X) and not (dask.is_dask_collection(given) or np.ndim(given))


def _partitions(X: Any, apart: Mapping[Role, Any], named: Mapping[Role, Any]) -> list[Any]:
    """The batches of each partition of `X`, lazily."""
    # Optimised apart, collections would each compute the steps that they share.
    rows = np.ravel(X.to_delayed(optimize_graph=not apart))
    pieces = [_pieces(X, len(rows), role, given) for role, given in apart.items()]
    read = dask.delayed(partial(_batches, list(apart), named))
    return [read(*part) for part in zip(rows, *pieces, strict=True)]


def _pieces(X: Any, n_partitions: int, role: Role, given: Any) -> Any:
    """Labels or weights, cut as `X` is."""
    import dask.array as da

    if not (dask.is_dask_collection(given) or np.ndim(given)):
        raise InputError(
            f"{role.argument} must have a {role.noun} for each row; "
            "only a data frame has named columns"
        )
    if not dask.is_dask_collection(given):
        given = da.from_array(np.asarray(given), chunks=-1, name=False)
    if isinstance(X, da.Array) and isinstance(given, da.Array) and X.shape[0] + given.shape[0] >= 0:
        if len(X) != len(given):
            raise InputError(
                f"X has {len(X):,} rows but {role.argument} has {len(given):,} {role.noun}s"
            )
        given = given.rechunk((X.chunks[0], *given.shape[1:]))
    pieces = np.ravel(given.to_delayed(optimize_graph=False))
    if len(pieces) != n_partitions:
        raise role.misaligned()
    return pieces


def _batches(roles: list[Role], named: Mapping[Role, Any], X: Any, *pieces: Any) -> list[Batch]:
    given = dict(zip(roles, pieces, strict=True))
    for role, piece in given.items():
        indexed = hasattr(X, "index") and hasattr(piece, "index")
        if X.shape[0] != len(piece) or (indexed and not X.index.equals(piece.index)):
            raise role.misaligned()
    if named:
        given |= {role: X[name] for role, name in named.items()}
        X = X.drop(columns=list(named.values()))
    return [Batch.from_data(X, given[LABELS], given.get(WEIGHTS))] if X.shape[0] else []


def _mapped(estimator: Any, X: Any, question: str, allow_absent: bool) -> Any:
    X, model = _in_whole_rows(X), getattr(estimator, "model_", estimator)
    if not (isinstance(model, Model) and model.counts):
        raise InputError("the model must be a fitted evergrow estimator")
    # Workers need no reserve. Asking about no rows refuses the wrong columns at once.
    light = replace(model, learner=model.learner.without_reserve())
    ask = partial(_answers, question=question, allow_absent=allow_absent)
    meta = ask(X._meta if _is_frame(X) else np.zeros((0, X.shape[1])), pickle.dumps(light))
    if _is_frame(X):
        return X.map_partitions(ask, sealed(light), meta=meta, enforce_metadata=False)
    if meta.ndim == 1:
        return X.map_blocks(ask, sealed(light), meta=meta, dtype=meta.dtype, drop_axis=1)
    chunks = (X.chunks[0], meta.shape[1:])
    return X.map_blocks(ask, sealed(light), meta=meta, dtype=meta.dtype, chunks=chunks)


def _answers(part: Any, sealed_model: bytes, question: str, allow_absent: bool) -> Any:
    model = pickle.loads(sealed_model)
    answers: NDArray[Any] = getattr(model, question)(Batch.from_data(part), allow_absent)
    if not hasattr(part, "columns"):
        return answers
    import pandas as pd

    if answers.ndim == 1:
        # From the classes, since pandas cannot tell from no rows that their labels are text.
        dtype = pd.Series(answers if model.regression else model.classes).dtype
        return pd.Series(answers, part.index, dtype, "prediction")
    return pd.DataFrame(answers, part.index, model.classes)
