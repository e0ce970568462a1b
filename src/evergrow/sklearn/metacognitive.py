"""PBL-McRBFN and McNN as scikit-learn classifiers."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.learners.metacognitive.learner import MetacognitiveLearner
from evergrow.learners.metacognitive.settings import McNNSettings, PBLSettings, Thresholds
from evergrow.model import Model
from evergrow.sklearn.scaled import BoundedClassifier

__all__ = ["McNNClassifier", "PBLMcRBFNClassifier", "Thresholds"]


class MetacognitiveClassifier(BoundedClassifier):
    @property
    def strategy_counts_(self) -> dict[str, int]:
        """Rows `deleted`, `grown`, `updated` and `reserved`, each once, and neurons `pruned`."""
        return dict(self._learner.summary()["strategies"])

    @property
    def n_rows_used_(self) -> int:
        """The rows that grew a neuron or updated the network: the paper's "samples used"."""
        return self._learner.tally.rows_used

    @property
    def thresholds_(self) -> Thresholds:
        """The thresholds that learning started from: those given, or those that `search` chose."""
        return self._learner.thresholds

    @property
    def centres_(self) -> Floats:
        """Shape (neurons, columns), in the columns' own units."""
        return self._learner.neurons()[0]

    @property
    def widths_(self) -> Floats:
        """Each neuron's width, on the scale where columns run from -1 to 1."""
        return self._learner.network.sharpness[: self.n_neurons_] ** -0.5

    @property
    def weights_(self) -> Floats:
        """Shape (neurons, classes), with columns as in `classes_`."""
        weights = self._learner.network.weights[:-1, : self.n_neurons_].T.copy()
        return self._fitted().labels.arrange(weights, 0.0)

    @property
    def neuron_classes_(self) -> NDArray[Any]:
        return self._fitted().labels.by_code[self._learner.neurons()[1]]

    @property
    def _learner(self) -> MetacognitiveLearner:
        return cast(MetacognitiveLearner, self._fitted().learner)

    @classmethod
    def _parameters_of(cls, model: Model) -> dict[str, Any]:
        is_default = model.settings.thresholds == Thresholds()
        return super()._parameters_of(model) | ({"thresholds": None} if is_default else {})


class PBLMcRBFNClassifier(MetacognitiveClassifier):
    """The metacognitive RBF network with projection-based learning (Babu and Suresh, 2013).

    Each row is deleted, grows a neuron, updates the weights or is reserved for later.

    Parameters
    ----------
    thresholds : Thresholds, dict or None
        The paper's thresholds. A dict changes some of the defaults.
    search : int
        How many sets of thresholds `fit` tries by five-fold cross-validation: the given one, then
        random ones within the published ranges. 0 does not search.
    max_neurons : int
        At this size, a row that would grow a neuron updates the weights instead.
    max_reserve : int
        A full reserve is presented again; then its oldest rows go, until it is half full.
    bounds : (low, high) or None
        The range of the columns: two numbers, or two lists with one for each column. With None,
        `fit` measures all rows and `partial_fit` the first 1,024.
    shuffle : bool or None
        Whether `fit` shuffles. None keeps the order unless the rows come grouped by class.
    random_state : int
        Seeds the shuffle and the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PBLMcRBFNClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, model.n_neurons_ <= model.n_rows_used_ < 89
    (True, True)
    """

    method: ClassVar[str] = "pbl"

    def __init__(
        self,
        *,
        thresholds: Thresholds | Mapping[str, float] | None = None,
        search: int = PBLSettings.search,
        max_neurons: int = PBLSettings.max_neurons,
        max_reserve: int = PBLSettings.max_reserve,
        bounds: Any = None,
        shuffle: bool | None = PBLSettings.shuffle,
        random_state: int | None = PBLSettings.random_state,
    ) -> None:
        self.thresholds = thresholds
        self.search = search
        self.max_neurons = max_neurons
        self.max_reserve = max_reserve
        self.bounds = bounds
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # For whatever takes categories, scikit-learn rounds its blobs and still asks for 83%.
        tags.classifier_tags.poor_score = True
        return tags


class McNNClassifier(MetacognitiveClassifier):
    """The metacognitive neural network, which tunes all its parameters by a Kalman filter.

    It chooses strategies and places neurons as `PBLMcRBFNClassifier` does, and never prunes.

    Parameters
    ----------
    thresholds, search, max_reserve, bounds, shuffle, random_state
        As in `PBLMcRBFNClassifier`.
    max_memory : int
        The bytes that the filter's covariance may take. Rows that need more raise `LimitError`
        and leave the model as it was.
    noise, uncertainty, drift : float
        The filter's variances: of a target (r), of a new parameter (p0), and added by a step (q).

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> McNNClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    method: ClassVar[str] = "mcnn"

    def __init__(
        self,
        *,
        thresholds: Thresholds | Mapping[str, float] | None = None,
        search: int = McNNSettings.search,
        max_memory: int = McNNSettings.max_memory,
        max_reserve: int = McNNSettings.max_reserve,
        noise: float = McNNSettings.noise,
        uncertainty: float = McNNSettings.uncertainty,
        drift: float = McNNSettings.drift,
        bounds: Any = None,
        shuffle: bool | None = McNNSettings.shuffle,
        random_state: int | None = McNNSettings.random_state,
    ) -> None:
        self.thresholds = thresholds
        self.search = search
        self.max_memory = max_memory
        self.max_reserve = max_reserve
        self.noise = noise
        self.uncertainty = uncertainty
        self.drift = drift
        self.bounds = bounds
        self.shuffle = shuffle
        self.random_state = random_state
