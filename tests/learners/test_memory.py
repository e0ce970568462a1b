from dataclasses import dataclass, field

import numpy as np

from evergrow.learners.memory import count_bytes


@dataclass
class Layer:
    centres: np.ndarray
    squares: np.ndarray = field(init=False)

    def __post_init__(self):
        self.squares = self.centres**2


@dataclass
class Network:
    layers: list
    bias: np.ndarray


def test_memory_counts_derived_arrays_and_shared_ones_once():
    layer = Layer(np.zeros((5, 2)))
    assert count_bytes(Network([layer, layer], np.zeros(3))) == 8 * (5 * 2 + 5 * 2 + 3)
