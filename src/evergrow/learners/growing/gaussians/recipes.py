"""A recipe says how to build a metric from a sample of rows, and how smooth a network to fit."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evergrow.arrays import Singles
from evergrow.kernels.embedding import NUMBER
from evergrow.learners.growing.gaussians import shaping
from evergrow.learners.growing.gaussians.metric import Metric, plain_metric
from evergrow.learners.growing.table import Table

GENTLE, STRONG = 0.02, 1.5  # squashes: the gentle one only reins in outliers
WHITENINGS = 2  # the second finds truer neighbours than the first
SCALING_ROWS = 1024  # enough for a median; categories need more
BY_CLASS_MEANS = {
    "discriminability": shaping.by_discriminability,
    "significance": shaping.by_significance,
}

Space = tuple[Metric, Singles]  # a metric, and a sample's points under it


@dataclass(frozen=True)
class Recipe:
    """Points are scaled to a mean squared distance of 1, so a sharpness means the same in all."""

    squash: float = GENTLE
    weighting: Literal["equal", "discriminability", "significance", "slopes"] = "discriminability"
    rotated: bool = False
    sharpness: float = 1.0
    ridge: float = 0.06


class Spaces:
    """Builds recipes' metrics from the labels of a sample's first `seen` rows, sharing stages.

    The sample is in random order.
    """

    def __init__(self, sample: Table, seen: int, most_features: int) -> None:
        self._sample, self._seen = sample, sample.take(np.arange(seen))
        rows = sample.X if sample.categorical.any() else sample.X[:SCALING_ROWS]
        self._plain = plain_metric(rows, sample.categorical, sample.usable, most_features)
        self._built: dict[tuple[float, str, bool], Space] = {}
        self.features = len(self._plain.sources)

    def __getitem__(self, recipe: Recipe) -> Space:
        key = (recipe.squash, recipe.weighting, recipe.rotated)
        if key not in self._built:
            if recipe.rotated:
                self._built[key] = self._rotated(recipe)
            elif recipe.weighting != "equal":
                self._built[key] = self._weighted(recipe)
            else:
                self._built[key] = self._standardised(recipe.squash)
        return self._built[key]

    def _standardised(self, squash: float) -> Space:
        metric = replace(self._plain, squash=squash)
        Z = metric.embed(self._sample.X)
        # A column's categories share the variance that one number would have.
        number = metric.codes == NUMBER
        group = np.where(number, np.arange(len(number)), len(number) + metric.sources)
        variances = np.bincount(group, Z.var(axis=0))[group] + np.where(number, 1e-6, 0.1)
        return _weigh((metric, Z), (variances**-0.5).astype(np.float32))

    def _weighted(self, recipe: Recipe) -> Space:
        space, seen = self[replace(recipe, weighting="equal")], self._seen
        if weights_by := BY_CLASS_MEANS.get(recipe.weighting):
            return _weigh(space, weights_by(space[1][: len(seen)], seen))
        for power in (1, 0.5):  # the second pass refines the first
            space = _weigh(space, shaping.by_slopes(space[1][: len(seen)], seen) ** power)
        return space

    def _rotated(self, recipe: Recipe) -> Space:
        space, seen = self[replace(recipe, rotated=False)], self._seen
        for _ in range(WHITENINGS):
            space = _rotate(space, shaping.against_neighbours(space[1][: len(seen)], seen.strata))
        return space


def _unit_of(Z: Singles) -> np.float32:
    """The factor that brings the mean squared distance between distinct points to 1."""
    gaps = np.concatenate([Z[1:] - Z[:-1], Z[2:] - Z[:-2]]) if len(Z) < 256 else Z[1:] - Z[:-1]
    squares = np.einsum("ij,ij->i", gaps, gaps)
    distinct = np.count_nonzero(squares)
    return np.float32((float(squares.sum()) / distinct + 1e-30) ** -0.5 if distinct else 1)


def _weigh(space: Space, weights: Singles) -> Space:
    metric, Z = space
    Z = Z * weights
    unit = _unit_of(Z)
    return replace(metric, weights=metric.weights * weights * unit), np.multiply(Z, unit, out=Z)


def _rotate(space: Space, rotation: Singles) -> Space:
    metric, Z = space
    Z = Z @ rotation
    unit = _unit_of(Z)
    whole = rotation if metric.rotation is None else metric.rotation @ rotation
    return replace(metric, rotation=whole * unit), Z * unit
