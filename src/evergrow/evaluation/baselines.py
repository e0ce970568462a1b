"""scikit-learn's classifiers as baselines, on a learner's matrix with its categories and gaps."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.evaluation.svm import fit_svm
from evergrow.learners.scaling import Scaling

MOST_CATEGORIES = 255  # that the boosted trees take in a column
ENCODING_FOLDS = 5
MOST_STEPS = 1000  # of the logistic regression's solver
# scikit-learn's least rows in a leaf would forbid any split of a small table.
LEAF_ROWS, LEAF_SHARE = 20, 0.05
LEAF_RIDGE = 1.0  # without one, the leaves of a rare class can run away


class Task(NamedTuple):
    """Rows to learn, with their class codes, and rows to answer."""

    X: Floats
    y: Ints
    asked: Floats
    categorical: Bools
    seed: int


class Outcome(NamedTuple):
    predicted: Ints
    probabilities: Floats
    neurons: int = 0
    trees: int = 0
    only_ranks: bool = False  # the probabilities put rows in order, and mean no more


def svm(task: Task) -> Outcome:
    from scipy.special import expit

    inputs, asked = _standardised(task)
    fitted = fit_svm(inputs, task.y, task.seed)
    margins = fitted.decision_function(asked)
    # Scaled, because with many classes the votes would round to 1.
    margins = np.c_[-margins, margins] if margins.ndim == 1 else margins / margins.shape[1]
    return Outcome(fitted.predict(asked), expit(margins), len(fitted.support_), only_ranks=True)


def logistic(task: Task) -> Outcome:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    task = _with_few_categories(task)
    inputs, asked = _standardised(task)
    gappy = np.isnan(task.X).any(axis=0)  # that a cell is missing may be telling
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(max_iter=MOST_STEPS)
        fitted.fit(np.c_[inputs, np.isnan(task.X[:, gappy])], task.y)
    probabilities = fitted.predict_proba(np.c_[asked, np.isnan(task.asked[:, gappy])])
    return Outcome(probabilities.argmax(axis=1), probabilities)


def boosting(task: Task) -> Outcome:
    from sklearn.ensemble import HistGradientBoostingClassifier

    X, y, asked, categorical, seed = _with_few_categories(task)
    fitted = HistGradientBoostingClassifier(
        categorical_features=categorical,
        min_samples_leaf=int(np.clip(LEAF_SHARE * len(y), 1, LEAF_ROWS)),
        l2_regularization=LEAF_RIDGE,
        # Stopping early holds back some of each class, which a class of one row cannot spare.
        early_stopping="auto" if np.bincount(y).min() > 1 else False,
        random_state=_generator(seed),
    ).fit(X, y)
    probabilities = fitted.predict_proba(asked)
    trees = fitted.n_iter_ * fitted.n_trees_per_iteration_
    return Outcome(probabilities.argmax(axis=1), probabilities, trees=trees)


BASELINES: dict[str, Callable[[Task], Outcome]] = {
    "svm": svm,
    "logistic": logistic,
    "boosting": boosting,
}


def run_baseline(name: str, task: Task) -> Outcome:
    filled = ~np.isnan(task.X).all(axis=0)
    if not filled.any():
        raise InputError("no column has a value in the training rows")
    if not task.y.any():
        raise InputError("it needs two classes among the training rows")
    X, y, asked, categorical, seed = task
    return BASELINES[name](Task(X[:, filled], y, asked[:, filled], categorical[filled], seed))


def _standardised(task: Task) -> tuple[Floats, Floats]:
    """With an indicator for each category, and the mean for a missing number."""
    scaling = Scaling.standardised(task.X, task.categorical)
    return scaling.transform(task.X), scaling.transform(task.asked)


def _with_few_categories(task: Task) -> Task:
    """A column with too many becomes the share of each class in its categories, cross-fitted."""
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    X, y, asked, categorical, seed = task
    many = categorical & (np.nanmax(X, axis=0) >= MOST_CATEGORIES)
    if not many.any():
        return task
    encoder = TargetEncoder(cv=KFold(ENCODING_FOLDS, shuffle=True, random_state=_generator(seed)))
    shares = encoder.fit_transform(X[:, many], y)
    asked = np.c_[asked[:, ~many], encoder.transform(asked[:, many])]
    categorical = np.r_[categorical[~many], np.zeros(shares.shape[1], np.bool_)]
    return Task(np.c_[X[:, ~many], shares], y, asked, categorical, seed)


def _generator(seed: int) -> Any:
    """scikit-learn takes a smaller range of seeds than the commands do."""
    return np.random.RandomState(np.random.MT19937(seed))
