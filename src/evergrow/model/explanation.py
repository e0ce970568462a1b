"""Why a model gave its answers, in the user's names and units."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.model.schema import Schema


@dataclass(frozen=True, eq=False)
class Explanation:
    """The parts of each row's winning score: `baseline + contributions.sum(axis=1) == score`.

    Index or iterate over it for one readable dict a row (see `row`).
    """

    prediction: NDArray[Any]  # (rows,)
    score: Floats  # (rows,)
    baseline: Floats  # (rows,)
    contributions: Floats  # (rows, neurons)
    column_effects: Floats  # (rows, columns)
    neuron_classes: NDArray[Any]  # (neurons,)
    centres: Floats  # (neurons, columns), with codes in text columns; `centre` spells them out
    schema: Schema = field(repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.names

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.row(row)

    def centre(self, neuron: int) -> dict[str, Any]:
        """Where a neuron sits, as column name to number, category or None."""
        return self.schema.decode(self.centres[[neuron]])[0]

    def row(self, row: int, top: int = 3) -> dict[str, Any]:
        """A row's `top` neurons and columns, largest effect first, as plain Python values.

        The baseline, the listed neurons' contributions and `other_neurons` add up to the score.
        """
        contributions, effects = self.contributions[row], self.column_effects[row]
        neurons = [k for k in _largest(contributions, top) if contributions[k]]
        return {
            "prediction": self.prediction.item(row),
            "score": self.score.item(row),
            "baseline": self.baseline.item(row),
            "neurons": [
                {
                    "neuron": k,
                    "class": self.neuron_classes.item(k),
                    "contribution": contributions.item(k),
                    "centre": self.centre(k),
                }
                for k in neurons
            ],
            "other_neurons": float(np.delete(contributions, neurons).sum()),
            "columns": {self.columns[j]: effects.item(j) for j in _largest(effects, top)},
        }


def _largest(values: Floats, top: int) -> list[int]:
    return [int(i) for i in np.argsort(-np.abs(values), kind="stable")[:top]]
