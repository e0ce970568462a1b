import json
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pytest

from evergrow.arrays import Floats, Ints
from evergrow.errors import ModelFileError
from evergrow.learners.state import Shape, count_bytes, flatten, require, restore


@dataclass
class Layer:
    centres: Annotated[Floats, Shape("neurons", "n_columns", missing=True)]
    classes: Annotated[Ints, Shape("neurons", below="n_classes")]
    squares: Floats = field(init=False)

    def __post_init__(self):
        self.squares = self.centres**2


@dataclass
class Network:
    n_columns: int
    n_classes: int
    first: Layer
    second: Layer
    bias: Annotated[Floats, Shape("n_classes")]
    width: float = 1.0
    kind: Literal["wide", "narrow"] = "wide"
    spare: Layer | None = None

    def check(self):
        require(self.width > 0, "the width is not positive")


def network():
    layers = [Layer(np.full((n, 2), np.nan), np.zeros(n, np.int64)) for n in (1, 4)]
    return Network(2, np.int64(3), *layers, np.zeros(3))


def flattened():
    arrays = {}
    return json.loads(json.dumps(flatten(network(), arrays))), arrays


def test_a_round_trip_derives_what_is_not_saved():
    saved, arrays = flattened()
    assert not any("squares" in name for name in arrays)
    restored = restore(Network, saved, arrays)
    assert flatten(restored, {}) == saved
    assert restored.second.squares.shape == (4, 2)


def test_memory_counts_derived_arrays_and_shared_ones_once():
    state = network()
    state.spare = state.first
    assert count_bytes(state) == 8 * (5 * 2 + 5 + 5 * 2 + 3)


@pytest.mark.parametrize(
    "change",
    [
        {"n_columns": 3},
        {"n_columns": 2.0},
        {"n_classes": 2**63},
        {"width": float("nan")},
        {"width": -1},
        {"kind": "other"},
        {"first": None},
        {"bias": "learner.first.centres"},
        {"unknown": 1},
    ],
)
def test_wrong_values_are_refused(change):
    saved, arrays = flattened()
    with pytest.raises(ModelFileError):
        restore(Network, saved | change, arrays)


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("bias", np.array([0, 0, np.nan])),
        ("bias", np.zeros(3, np.float32)),
        ("first.centres", np.full((1, 2), np.inf)),
        ("first.classes", np.array([3])),
        ("first.classes", np.array([-1])),
        ("first.classes", np.array([0, 0])),
    ],
)
def test_wrong_arrays_are_refused_by_name(name, array):
    saved, arrays = flattened()
    with pytest.raises(ModelFileError, match=name):
        restore(Network, saved, arrays | {f"learner.{name}": array})


def test_arrays_come_back_in_the_layout_that_kernels_expect():
    saved, arrays = flattened()
    arrays["learner.second.centres"] = np.broadcast_to(np.ones((2, 4)).T, (4, 2))
    assert restore(Network, saved, arrays).second.centres.flags.carray
