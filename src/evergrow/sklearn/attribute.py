"""Incremental attribute learning as a scikit-learn classifier."""

from copy import deepcopy
from typing import Any, ClassVar, Self, cast

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.learners.attribute.learner import IALLearner
from evergrow.learners.attribute.settings import Architecture, IALSettings, Ordering, Preset
from evergrow.sklearn.base import BatchClassifier, Classifier


class IALClassifier(BatchClassifier):
    """A neural network grown one column at a time (Wang, Guan and others, 2015).

    Each column gets a small sub-network that adds to the frozen ones before it, and a top network
    reads their merged outputs and the columns. `add_columns` takes new columns after `fit`.

    Parameters
    ----------
    preset : "tuned" or "published"
        "tuned" averages the sub-networks of five folds and trains the top network on all rows.
        "published" is the paper's method, which keeps a third of the rows for validation.
    architecture : "ilia2", "ilia1" or "batch"
        With the top network, without it, or one network grown on all columns at once.
    ordering : "sd", "ad", "fisher", "entropy", "correlation", "mrmr", "given", "reversed", "random"
        The order of the columns: by a score of `evergrow.ordering`, as they stand, by rising SD or
        shuffled.
    chunk_size : int or None
        Columns for each sub-network. None is one, but the tuned preset groups those after the
        first 128 into at most 128 chunks.
    select_columns : bool or None
        Leave out the columns whose sub-networks do not lower the loss. With None, the tuned preset
        does so only if the first columns alone beat the whole network on held-out rows.
    prune : bool
        Remove the units that do not help.
    random_state : int
        Seeds the folds and the first weights.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = IALClassifier().fit(X.iloc[::2, :3], y[::2])
    >>> before = model.score(X.iloc[1::2, :3], y[1::2])
    >>> model.add_columns(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95 > before
    True
    """

    method: ClassVar[str] = "ial"

    def __init__(
        self,
        *,
        preset: Preset = IALSettings.preset,
        architecture: Architecture = IALSettings.architecture,
        ordering: Ordering = IALSettings.ordering,
        chunk_size: int | None = IALSettings.chunk_size,
        select_columns: bool | None = IALSettings.select_columns,
        prune: bool = IALSettings.prune,
        random_state: int | None = IALSettings.random_state,
    ) -> None:
        self.preset = preset
        self.architecture = architecture
        self.ordering = ordering
        self.chunk_size = chunk_size
        self.select_columns = select_columns
        self.prune = prune
        self.random_state = random_state

    def add_columns(self, X: Any, y: Any, *, confirm_columns: bool = False) -> Self:
        """Grow sub-networks for the columns of the frame `X` that the model does not know.

        `X` has the old columns too. Its rows may be the old ones or new ones. The old sub-networks
        stay as they are. `confirm_columns` accepts a name that is like that of an absent column.
        """
        trial = self.from_model(deepcopy(self._fitted()))  # a refusal must change nothing
        Classifier.partial_fit(trial, X, y, confirm_columns=confirm_columns)
        trial.model_.settle()
        self.model_ = trial.model_
        return self

    @property
    def column_order_(self) -> Ints:
        """Column positions in the order that they were added; a date's, once for each part."""
        return self._fitted().schema.owners[self._learner.order]

    @property
    def step_errors_(self) -> Floats:
        """The sub-networks' error rate after each of `column_order_`, or after its chunk.

        It is measured on held-out rows, or with the published preset on the validation rows.
        """
        return self._learner.errors.copy()

    @property
    def support_(self) -> Bools:
        """For each column, whether the model reads it. See `select_columns`."""
        read = self._fitted().schema.owners[self._learner.scale.sources]
        return np.isin(np.arange(self.n_features_in_), read)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the summed Single Discriminability."""
        return self._fitted().importances()

    @property
    def _learner(self) -> IALLearner:
        return cast(IALLearner, self._fitted().learner)
