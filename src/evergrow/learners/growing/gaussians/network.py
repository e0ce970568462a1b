"""A layer of Gaussian neurons, each on a training row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.effects import add_neuron_effects
from evergrow.kernels.embedding import ABSENCE, NUMBER
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.tiles import TILE, Gaussians
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.projection import aligned, from_tiles, to_tiles
from evergrow.learners.growing.layer import Room

_add_neuron_effects = without_dispatch(add_neuron_effects)


@dataclass(frozen=True)
class Neurons:
    centres: Floats  # (neurons, columns when the layer was made), raw values
    classes: Ints
    sharpness: Singles
    weights: Singles  # (neurons, classes)


@dataclass(eq=False)
class Network:
    """The arrays of `kernels.tiles.Gaussians`."""

    metric: Metric
    gain: Floats
    tiles: Singles
    weights: Singles
    sharpness: Singles
    bias: Singles
    centres: Floats
    classes: Ints
    grown: Ints

    @classmethod
    def of(
        cls, metric: Metric, neurons: Neurons, bias: Singles, gain: float, room: int = 0
    ) -> Self:
        """With `room` for so many neurons in all, if that is more."""
        count, room = len(neurons.centres), max(room, len(neurons.centres))
        centres = np.zeros((room, neurons.centres.shape[1]))
        classes = np.zeros(-(-room // TILE) * TILE, np.int64)
        centres[:count], classes[:count] = neurons.centres, neurons.classes
        tiles, weights, sharpness = (
            to_tiles(rows, room)
            for rows in (metric.embed(neurons.centres), neurons.weights, neurons.sharpness[:, None])
        )
        arrays = tiles, weights, sharpness.ravel(), bias, centres, classes, np.array([count])
        return cls(metric, np.array([gain], np.float64), *arrays)

    @staticmethod
    def most_neurons(room: Room, metric: Metric, n_columns: int, n_classes: int) -> int:
        """How many fit. A tile takes its room whether its places are used or not."""
        tile, centre = TILE * (4 * (metric.dimensions + n_classes + 1) + 8), 8 * n_columns
        full, rest = divmod(room.n_bytes - metric.n_bytes - 4 * n_classes, tile + TILE * centre)
        return max(min(room.neurons, full * TILE + max(rest - tile, 0) // centre), 0)

    @property
    def n_neurons(self) -> int:
        return min(self.grown.item(), len(self.centres))

    @property
    def places(self) -> int:
        return len(self.centres)

    @property
    def n_trees(self) -> int:
        return 0

    @property
    def n_bytes(self) -> int:
        arrays = self.tiles, self.weights, self.sharpness, self.bias, self.centres, self.classes
        return self.metric.n_bytes + sum(array.nbytes for array in arrays)

    @property
    def neurons(self) -> Neurons:
        n = self.n_neurons
        weights = from_tiles(self.weights, n)
        return Neurons(self.centres[:n], self.classes[:n], self.sharpness[:n], weights)

    @property
    def points(self) -> Singles:
        """The centres under the metric."""
        return from_tiles(self.tiles, self.n_neurons)

    def arrays(self, slot: int) -> Gaussians:
        arrays = self.tiles, self.weights, self.sharpness, self.bias, self.centres, self.classes
        return Gaussians(slot, self.gain, self.metric.embedding, *arrays, self.grown)

    def with_class(self) -> Self:
        weights = aligned(len(self.weights), len(self.bias) + 1, TILE)
        weights[:, :-1], weights[:, -1] = self.weights, 0
        return replace(self, weights=weights, bias=np.append(self.bias, np.float32(0)))

    def shifted(self, amount: float) -> Self:
        return replace(self, bias=self.bias + np.float32(amount))

    def without_categories(self, column: int, codes: Ints) -> Self:
        metric, neurons = self.metric, self.neurons
        gone = (metric.sources == column) & np.isin(metric.codes, codes)
        metric, centres = replace(metric, weights=metric.weights * ~gone), neurons.centres.copy()
        if column < centres.shape[1]:
            centres[np.isin(centres[:, column], codes), column] = np.nan
        neurons = replace(neurons, centres=centres)
        network = self.of(metric, neurons, self.bias, self.gain.item(), self.places)
        return replace(network, grown=self.grown.copy())

    def snapshot(self) -> Self:
        arrays: Any = {key: x.copy() for key, x in vars(self).items() if key != "metric"}
        return replace(self, **arrays)

    def effects(self, X: Floats, leads: Floats) -> Floats:
        metric, effects = self.metric, np.zeros((len(leads), X.shape[1]))
        Z = metric.embed(X)
        features = Z if metric.rotation is None else metric.unrotated().embed(X)
        _add_neuron_effects(features, Z, self.arrays(0), leads, effects)
        return effects

    def typical_cells(self) -> dict[int, float]:
        metric = self.metric
        told = (metric.codes != ABSENCE) & (metric.weights != 0)
        cells = np.where(metric.codes == NUMBER, metric.centres, metric.codes)[told]
        # Backwards, since a metric lists a column's commonest category first.
        return dict(zip(metric.sources[told].tolist()[::-1], cells.tolist()[::-1], strict=True))

    def cells_read(self) -> set[tuple[int, int]]:
        return set(zip(self.metric.sources.tolist(), self.metric.codes.tolist(), strict=True))
