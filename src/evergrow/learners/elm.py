"""The extreme learning machine: a random hidden layer with least-squares outputs.

ELM solves for the outputs once. OS-ELM reaches the same solution row by row.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from evergrow.arrays import Floats, Ints
from evergrow.kernels.oselm import learn_rows
from evergrow.learners.base import Rows, gather
from evergrow.learners.scaled import (
    BoundedSettings,
    ScaledLearner,
    SequentialLearner,
    check_number,
    row_blocks,
)
from evergrow.learners.scaling import Scaling
from evergrow.learners.threads import one_blas_thread

MAX_HIDDEN = 5000
RIDGE = 0.3
SIZES = (5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500)  # those validated


@dataclass(frozen=True, kw_only=True)
class ELMSettings:
    n_hidden: int | None = None  # None: chosen by leave-one-out validation
    ridge: float = RIDGE
    random_state: int = 0

    def __post_init__(self) -> None:
        _check_layer(self, has_size=self.n_hidden is not None)


@dataclass(frozen=True, kw_only=True)
class OSELMSettings(BoundedSettings):
    n_hidden: int = 200
    ridge: float = RIDGE  # it stands in for the first block of rows that OS-ELM otherwise needs
    random_state: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_layer(self, has_size=True)


def _check_layer(settings: object, has_size: bool) -> None:
    if has_size:
        check_number(settings, "n_hidden", 1, MAX_HIDDEN, whole=True)
    check_number(settings, "ridge", 1e-6, 1e6)
    check_number(settings, "random_state", 0, 2**63 - 1, whole=True)


def random_layer(n_inputs: int, n_hidden: int, seed: int) -> Floats:
    """Shape (1 + inputs, hidden), biases first. A larger layer starts with the smaller one."""
    layer = np.random.default_rng(seed).uniform(-1, 1, (n_hidden, 1 + n_inputs)).T.copy()
    layer[1:] *= _weight_limit(n_inputs)
    return layer


def _weight_limit(n_inputs: int) -> float:
    """Keeps tanh from saturating on wide tables."""
    return float(3 / np.sqrt(max(n_inputs, 1)))


def respond(inputs: Floats, layer: Floats) -> Floats:
    hidden = inputs @ layer[1:]
    hidden += layer[0]
    return np.tanh(hidden, out=hidden)


@dataclass(eq=False, kw_only=True)
class RandomNetwork(ScaledLearner):
    """`weights` has a last row for the classes not met yet, whose target has always been -1."""

    layer: Floats = field(default_factory=lambda: np.zeros((1, 0)))  # (1 + n_inputs, n_hidden)
    weights: Floats = field(default_factory=lambda: np.zeros((1, 0)))  # (n_outputs, n_hidden)

    @property
    def n_neurons(self) -> int:
        return int(self.layer.shape[1])

    def outputs(self, inputs: Floats) -> Floats:
        return respond(inputs, self.layer) @ self.weights.T


@dataclass(eq=False, kw_only=True)
class ELMLearner(RandomNetwork):
    method: ClassVar[str] = "elm"

    settings: ELMSettings = field(default_factory=ELMSettings)

    def learn(self, X: Floats, y: Ints, weights: Floats | None = None) -> None:
        raise self.unsupported("learn more rows")

    @one_blas_thread()
    def fit(self, rows: Rows) -> None:
        X, y = gather(self.unweighted(rows))
        scaling = Scaling.by_range([X], self.categorical)
        sizes = [size for size in SIZES if size <= max(len(y), SIZES[0])]
        sizes = [self.settings.n_hidden] if self.settings.n_hidden else sizes
        layer = random_layer(scaling.n_inputs, sizes[-1], self.settings.random_state)
        inputs, coding = scaling.transform(X), 2 * np.eye(y.max() + 2, dtype=np.int8) - 1

        gram = self.settings.ridge * np.eye(sizes[-1])
        moments = np.zeros((sizes[-1], len(coding)))
        for part in row_blocks(len(y), sizes[-1]):
            hidden = respond(inputs[part], layer)
            gram += hidden.T @ hidden
            moments += hidden.T @ coding[y[part]]
        factor = cholesky(gram, lower=True)
        size = sizes[0]
        if len(sizes) > 1:
            size = sizes[left_out_losses(inputs, y, layer, factor, moments[:, :-1], sizes).argmin()]
        self.weights = cho_solve((factor[:size, :size], True), moments[:size]).T.copy()
        self.scaling, self.layer, self.n_classes = scaling, layer[:, :size].copy(), len(coding) - 1


def left_out_losses(
    inputs: Floats, y: Ints, layer: Floats, factor: Floats, moments: Floats, sizes: list[int]
) -> Floats:
    """Each size's squared hinge loss on rows that are left out one at a time.

    The Cholesky factor of a smaller layer is a corner of `factor`, so one pass serves all sizes.
    """
    weights = solve_triangular(factor, moments, lower=True)
    losses = np.zeros(len(sizes))
    for part in row_blocks(len(y), sizes[-1]):
        hidden = respond(inputs[part], layer)
        basis = solve_triangular(factor.T, hidden.T, trans="T", check_finite=False).T
        targets = np.where(y[part, None] == np.arange(weights.shape[1]), 1.0, -1.0)
        errors, slack = targets.copy(), np.ones(len(basis))
        for i, (start, stop) in enumerate(zip([0, *sizes], sizes, strict=False)):
            added = basis[:, start:stop]
            errors -= added @ weights[start:stop]
            slack -= np.einsum("ij,ij->i", added, added)
            shortfall = targets * errors / np.maximum(slack, 1e-12)[:, None]
            losses[i] += np.square(shortfall.clip(0, 2)).sum()
    return losses


@dataclass(eq=False, kw_only=True)
class OSELMLearner(RandomNetwork, SequentialLearner):
    method: ClassVar[str] = "oselm"

    settings: OSELMSettings = field(default_factory=OSELMSettings)
    inverse: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (n_hidden, n_hidden)

    def restart(self) -> None:
        size = self.settings.n_hidden
        self.layer = random_layer(self.scale.n_inputs, size, self.settings.random_state)
        self.inverse = np.eye(size) / self.settings.ridge
        self.weights, self.n_classes = np.zeros((1, size)), 0

    def add_input(self) -> None:
        random = np.random.default_rng([self.settings.random_state, len(self.layer)])
        added = random.uniform(-1, 1, self.n_neurons) * _weight_limit(self.n_columns)
        self.layer = np.vstack([self.layer, added])

    def learn_inputs(self, inputs: Floats, y: Ints, answers: Ints) -> None:
        if (n_new := y.max() + 2 - len(self.weights)) > 0:
            self.weights = np.pad(self.weights, ((0, int(n_new)), (0, 0)), mode="edge")
        network, work = (self.layer, self.inverse, self.weights), np.empty((2, self.n_neurons))
        for rows in row_blocks(len(y), (self.inverse.size + self.layer.size) // 100):
            self.n_classes = learn_rows(
                inputs[rows], y[rows], *network, self.n_classes, work, answers[rows]
            )
