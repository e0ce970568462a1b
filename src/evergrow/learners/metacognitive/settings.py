"""The thresholds of the two methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from evergrow.errors import InputError
from evergrow.learners.scaled import BoundedSettings, check_number

MAX_NEURONS = 10_000  # PBL needs 12 bytes times the square of this


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """What steers the choice of strategy and the placement of a neuron.

    Threshold          Symbol  Equations  Published range
    delete_confidence  beta_d  19         0.9 to 0.95
    grow_error         beta_a  20         1.3 to 1.7, at the start
    grow_significance  beta_c  20         0.3 to 0.7
    update_error       beta_u  39         none; the search starts it at 0.4 to 0.7
    slope              delta   21, 40     close to 1
    overlap            kappa   24 to 27   0.5 to 1
    shift              zeta    26, 27     0.01 to 0.1
    prune_response     beta_p  45         none
    prune_after        N_p                none; 0 never prunes, and nor does McNN

    >>> Thresholds(overlap=0.6).delete_confidence
    0.92
    """

    delete_confidence: float = 0.92
    grow_error: float = 1.5
    grow_significance: float = 0.5
    update_error: float = 0.55
    slope: float = 0.99
    overlap: float = 0.8
    shift: float = 0.05
    prune_response: float = 1e-3
    prune_after: int = 300

    def __post_init__(self) -> None:
        for name in ("delete_confidence", "grow_significance", "slope", "shift", "prune_response"):
            check_number(self, name, 0, 1)
        for name in ("grow_error", "update_error"):
            check_number(self, name, 0, 100)
        check_number(self, "overlap", 0.01, 100)
        check_number(self, "prune_after", 0, 10**12, whole=True)


def _as_thresholds(given: object) -> Thresholds:
    if isinstance(given, Thresholds):
        return given
    names = [threshold.name for threshold in fields(Thresholds)]
    if given is None or (isinstance(given, Mapping) and set(given) <= set(names)):
        return Thresholds(**(given or {}))
    raise InputError(f"thresholds must map some of {', '.join(names)} to numbers, not {given!r}")


@dataclass(frozen=True, kw_only=True)
class MetacognitiveSettings(BoundedSettings):
    thresholds: Thresholds = field(default_factory=Thresholds)
    search: int = 0  # how many sets of thresholds `fit` cross-validates; 0 takes them as given
    shuffle: bool | None = None  # in `fit`; None shuffles only rows that come grouped by class
    max_reserve: int = 20_000
    random_state: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "thresholds", _as_thresholds(self.thresholds))
        if not isinstance(self.shuffle, bool | None):
            raise InputError(f"shuffle must be True, False or None, not {self.shuffle!r}")
        check_number(self, "search", 0, 10_000, whole=True)
        check_number(self, "max_reserve", 0, 10**9, whole=True)
        check_number(self, "random_state", 0, 2**63 - 1, whole=True)


@dataclass(frozen=True, kw_only=True)
class PBLSettings(MetacognitiveSettings):
    max_neurons: int = 4000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "max_neurons", 1, MAX_NEURONS, whole=True)


@dataclass(frozen=True, kw_only=True)
class McNNSettings(MetacognitiveSettings):
    max_memory: int = 2**28  # bytes, for the covariance
    noise: float = 1.0  # r, the variance of a target
    uncertainty: float = 0.1  # p0, the variance of a new parameter
    drift: float = 1e-4  # q, added to each variance at each update

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "max_memory", 1, 2**40, whole=True)
        check_number(self, "noise", 1e-6, 1e6)
        check_number(self, "uncertainty", 1e-6, 1e6)
        check_number(self, "drift", 0, 1e6)
