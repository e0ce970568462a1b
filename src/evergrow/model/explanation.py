"""Why a model gave its answers, in the user's names and units."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.model.schema import Schema

TOP = 3  # columns that a row's dict lists


@dataclass(frozen=True, eq=False)
class Explanation:
    """The parts of each prediction: `baseline + column_effects.sum(axis=1) == score`.

    `score` is the log-odds of the predicted class, log(p / (1 - p)), and `baseline` the log-odds of
    that class for the `reference` row. Index or iterate over it for one dict a row (see `row`).
    """

    prediction: NDArray[Any]  # (rows,)
    score: Floats  # (rows,)
    baseline: Floats  # (rows,)
    column_effects: Floats  # (rows, columns)
    schema: Schema = field(repr=False)
    reference_cells: Floats = field(repr=False)  # (columns,)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.names

    @property
    def reference(self) -> dict[str, Any]:
        """The typical row that effects are measured from: medians and common categories."""
        return self.schema.decode(self.reference_cells[None])[0]

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.row(row)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows())

    def row(self, row: int, top: int = TOP) -> dict[str, Any]:
        """A row's `top` columns, largest effect first, as plain Python values.

        `other_columns` is the sum of the effects that are not listed.
        """
        return self._described([row], top)[0]

    def rows(self, top: int = TOP) -> list[dict[str, Any]]:
        """`row` for every row."""
        return self._described(slice(None), top)

    def _described(self, rows: list[int] | slice, top: int) -> list[dict[str, Any]]:
        effects = self.column_effects[rows]
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")
        ranked = np.take_along_axis(effects, order, axis=1)
        parts = (
            self.prediction[rows],
            self.score[rows],
            self.baseline[rows],
            np.array(self.columns, object)[order[:, :top]],
            ranked[:, :top],
            ranked[:, top:].sum(axis=1),
        )
        return [
            {
                "prediction": prediction,
                "score": score,
                "baseline": baseline,
                "columns": dict(zip(names, listed, strict=True)),
                "other_columns": others,
            }
            for prediction, score, baseline, names, listed, others in zip(
                *(part.tolist() for part in parts), strict=True
            )
        ]
