"""The cognitive component: Gaussian neurons and their output weights."""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.gaussian import GROUP, predict_rows
from evergrow.learners.metacognitive.symmetric import roomier


def _no_neurons() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(eq=False, kw_only=True)
class Network:
    """Neurons are columns, and the first `size` are in use.

    `weights` has a last row for the classes not met yet, whose target has always been -1.
    """

    size: int = 0
    centres: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (n_inputs, capacity)
    weights: Floats = field(default_factory=lambda: np.zeros((1, 0)))  # (n_outputs, capacity)
    sharpness: Floats = field(default_factory=lambda: np.zeros(0))  # (capacity,), 1 / width²
    classes: Ints = field(default_factory=_no_neurons)  # (capacity,)
    # For how many rows of its class in a row each neuron has responded weakly.
    idle: Ints = field(default_factory=_no_neurons)  # (capacity,)

    @property
    def capacity(self) -> int:
        return len(self.classes)

    def outputs(self, inputs: Floats) -> Floats:
        out, work = np.empty((len(inputs), len(self.weights))), np.empty((GROUP, self.size))
        predict_rows(inputs, self.centres, self.sharpness, self.weights, self.size, work, out)
        return out

    def make_room(self) -> None:
        if self.size == self.capacity:
            for name in ("centres", "weights", "sharpness", "classes", "idle"):
                old = getattr(self, name)
                new = np.zeros((*old.shape[:-1], roomier(self.size)), old.dtype)
                new[..., : self.size] = old
                setattr(self, name, new)

    def add_input(self) -> None:
        self.centres = np.vstack([self.centres, np.zeros(self.capacity)])

    def add_class(self) -> None:
        self.weights = np.vstack([self.weights, self.weights[-1]])

    def remove(self, k: int) -> None:
        """The last neuron takes the place of neuron `k`."""
        self.size -= 1
        for array in (self.centres, self.weights, self.sharpness, self.classes, self.idle):
            array[..., k] = array[..., self.size]
            array[..., self.size] = 0
