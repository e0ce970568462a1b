"""Layers in slots, and a prior. With a gain for each slot, that is enough to answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import online
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.leaves import Features, Trees
from evergrow.kernels.lists import ListMaker
from evergrow.kernels.numbers import TOLERANCE, Scale, standardised
from evergrow.kernels.scoring import FITTED, SLOTS, fill_scores
from evergrow.kernels.tiles import Gaussians
from evergrow.learners.growing.gaussians.metric import Metric, as_rows
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.objective import softmax
from evergrow.learners.growing.trees.forest import Forest
from evergrow.learners.threads import share_out
from evergrow.learners.verdict import class_misses

ROW_COST = 100  # multiplications that a neuron or tree costs a row, roughly

_fill_scores = without_dispatch(fill_scores)
_networks, _forests = ListMaker(), ListMaker()


@dataclass(frozen=True, eq=False)
class Predictor:
    """Only steps change a predictor's arrays; all other changes make a new one.

    A regression has one output, in the units of its `scale`. Its `spread` predicts the logarithm of
    each row's usual error.
    """

    prior: Singles = field(default_factory=lambda: np.zeros(0, np.float32))
    slots: tuple[tuple[Layer, ...], ...] = ((),) * SLOTS
    scale: Scale | None = None
    spread: Predictor | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {
            each.name: getattr(self, each.name) for each in fields(self)
        }  # typed lists cannot be copied

    @property
    def layers(self) -> list[Layer]:
        return [layer for slot in self.slots for layer in slot]

    @property
    def all_layers(self) -> list[Layer]:
        """With those of the spread."""
        return self.layers + (self.spread.layers if self.spread else [])

    @property
    def networks(self) -> list[Network]:
        return [layer for layer in self.layers if isinstance(layer, Network)]

    @property
    def row_cost(self) -> int:
        return ROW_COST * sum(layer.n_neurons + layer.n_trees for layer in self.layers)

    def weighted(self, gains: Floats) -> Iterator[tuple[float, Layer]]:
        """Each layer, after the factor on its outputs in the scores."""
        for gain, slot in zip(gains.tolist(), self.slots, strict=True):
            yield from ((gain * layer.gain.item(), layer) for layer in slot)

    def with_slots(self, changes: Mapping[int, Iterable[Layer]]) -> Self:
        slots = tuple(tuple(changes.get(i, layers)) for i, layers in enumerate(self.slots))
        return replace(self, slots=slots)

    def mapped(self, change: Callable[[Layer], Layer]) -> Self:
        slots = tuple(tuple(map(change, slot)) for slot in self.slots)
        return replace(self, slots=slots, spread=self.spread and self.spread.mapped(change))

    def emptied(self) -> Self:
        return replace(self, slots=((),) * SLOTS, spread=self.spread and EVEN_SPREAD)

    def snapshot(self) -> Self:
        stepped = range(FITTED, SLOTS)
        return self.with_slots({slot: [x.snapshot() for x in self.slots[slot]] for slot in stepped})

    def neurons(
        self, n_columns: int, wanted: Callable[[Network], bool] = lambda layer: True
    ) -> tuple[Floats, Ints]:
        """Their centres, with missing cells in the columns that came later, and their classes."""
        centres, classes = [np.zeros((0, n_columns))], [np.zeros(0, np.int64)]
        for neurons in (layer.neurons for layer in self.networks if wanted(layer)):
            later = (0, 0), (0, n_columns - neurons.centres.shape[1])
            centres.append(np.pad(neurons.centres, later, constant_values=np.nan))
            classes.append(neurons.classes)
        return np.concatenate(centres), np.concatenate(classes)

    def scores(self, X: Floats, gains: Floats) -> Floats:
        X, scores = as_rows(X), np.empty((len(X), len(self.prior)))
        arguments = self.arrays
        if len(X) == 1:  # a stream's usual call, where sharing out would be much of the cost
            _fill_scores(X, *arguments, gains, scores)
            return scores
        cost = self.row_cost
        share_out(len(X), cost, lambda rows: _fill_scores(X[rows], *arguments, gains, scores[rows]))
        return scores

    def in_own_units(self, scores: Floats) -> Floats:
        """Scores as the user knows them."""
        return scores if self.scale is None else self.scale.centre + self.scale.unit * scores

    def usual_errors(self, X: Floats) -> Floats:
        assert self.spread is not None
        return np.exp(self.spread.scores(X, np.ones(SLOTS))[:, 0])

    def misses(
        self, X: Floats, y: NDArray[Any], gains: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """As `class_misses`. A number's goes by its error, beside `level` times the usual one."""
        scores = self.scores(X, gains)
        if self.scale is None:
            return class_misses(softmax(scores), y)
        errors = np.abs(standardised(np.ascontiguousarray(y), self.scale) - scores[:, 0])
        sizes = np.nan_to_num(errors, nan=np.inf) / (level * self.usual_errors(X))
        return 1 - np.exp(-sizes / TOLERANCE), np.zeros(len(y))

    def effects(self, X: Floats, gains: Floats, leads: Floats) -> Floats:
        """As `Layer.effects`, for the scores."""
        X, leads, effects = as_rows(X), as_rows(leads), np.zeros((len(leads), X.shape[1]))

        def work(rows: slice) -> None:
            some = np.vstack([X[0], X[1:][rows]])
            for factor, layer in self.weighted(gains):
                if factor:
                    effects[rows] += factor * layer.effects(some, leads[rows])

        share_out(len(leads), self.row_cost + ROW_COST * X.shape[1], work)
        return effects

    @cached_property
    def typical_cells(self) -> dict[int, float]:
        """By column, from the first layer to read it. Gaussians lead: they count categories."""
        layers = sorted(self.layers, key=lambda layer: not isinstance(layer, Network))
        return dict(cell for layer in reversed(layers) for cell in layer.typical_cells().items())

    @cached_property
    def arrays(self) -> tuple[Any, Any, Singles]:
        """For the kernels: the networks and the forests that have a gain, and the prior."""
        placed = [x.arrays(slot) for slot, each in enumerate(self.slots) for x in each if x.gain[0]]
        network, forest = empty_layers()
        return (
            _networks(network, (x for x in placed if isinstance(x, Gaussians))),
            _forests(forest, (x for x in placed if isinstance(x, Trees))),
            self.prior,
        )

    @property
    def numbers(self) -> online.Numbers:
        return online.Numbers(
            self.scale or Scale(), online.Layers(*(self.spread or EVEN_SPREAD).arrays)
        )


EVEN_SPREAD = Predictor(np.zeros(1, np.float32))


@cache
def empty_layers() -> tuple[Gaussians, Trees]:
    """Samples, from which empty lists take their types."""
    ints, floats, singles = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.float32)
    neurons = Neurons(floats[:, None], ints, singles, singles[:, None])
    network = Network.of(Metric(ints, ints, floats, floats, singles), neurons, singles, 1.0)
    features = Features(ints, ints, ints, floats, singles)
    forest = Forest(features, floats, ints[:, None], floats[:, None], singles[:, None, None])
    return network.arrays(0), forest.arrays(0)
