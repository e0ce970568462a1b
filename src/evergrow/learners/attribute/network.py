"""The one form that both the merged sub-networks and the top network take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Singles
from evergrow.learners.scaled import row_blocks


def sigmoid(sums: Floats) -> Floats:
    outputs: Floats = np.exp(-np.maximum(sums, -50))
    outputs += 1
    return np.reciprocal(outputs, out=outputs)


def softmax(sums: Floats) -> Floats:
    shares: Floats = np.exp(sums - sums.max(1, keepdims=True))
    shares /= shares.sum(1, keepdims=True)
    return shares


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """Direct links and one hidden layer, from (rows, inputs) to output sums (rows, classes)."""

    direct: Floats  # (n_inputs, n_classes)
    bias: Floats  # (n_classes,)
    hidden: Floats  # (n_inputs, n_units)
    hidden_bias: Floats  # (n_units,)
    outgoing: Floats  # (n_units, n_classes)
    rectified: bool = False  # the units are ReLUs, not sigmoids

    @classmethod
    def zeros(cls, n_inputs: int, n_units: int, n_classes: int) -> Self:
        return cls(
            direct=np.zeros((n_inputs, n_classes)),
            bias=np.zeros(n_classes),
            hidden=np.zeros((n_inputs, n_units)),
            hidden_bias=np.zeros(n_units),
            outgoing=np.zeros((n_units, n_classes)),
        )

    @property
    def n_units(self) -> int:
        return len(self.hidden_bias)

    def __call__(self, inputs: Floats) -> Floats:
        units = inputs @ self.hidden
        units += self.hidden_bias
        units = np.maximum(units, 0, out=units) if self.rectified else sigmoid(units)
        sums: Floats = units @ self.outgoing + inputs @ self.direct + self.bias
        return sums

    def in_blocks(self, inputs: Singles) -> Floats:
        """The sums for a whole training table, in bounded memory."""
        sums = np.empty((len(inputs), len(self.bias)))
        for rows in row_blocks(len(inputs), len(self.direct) + self.n_units):
            sums[rows] = self(inputs[rows].astype(np.float64))
        return sums

    def widened(self, n_inputs: int) -> Self:
        """The same function, with unused inputs at the end."""
        padding = ((0, n_inputs - len(self.direct)), (0, 0))
        return replace(
            self, direct=np.pad(self.direct, padding), hidden=np.pad(self.hidden, padding)
        )


def merged(networks: Sequence[Network], weight: float = 1.0) -> Network:
    """ILIA1's merge: one network whose output sums are those of all, added and weighted."""
    return Network(
        direct=weight * np.sum([network.direct for network in networks], axis=0),
        bias=weight * np.sum([network.bias for network in networks], axis=0),
        hidden=np.hstack([network.hidden for network in networks]),
        hidden_bias=np.hstack([network.hidden_bias for network in networks]),
        outgoing=weight * np.vstack([network.outgoing for network in networks]),
        rectified=networks[0].rectified,
    )
