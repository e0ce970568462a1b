"""Choosing the metric, width and ridge.

A recipe is judged by kernel ridge regression on a few hundred rows: by its outputs on held rows
where those are plentiful, else on each fold in turn. The search moves one choice at a time.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from evergrow.arrays import Singles
from evergrow.learners.growing.gaussians.metric import EXTRA_FEATURES, Metric
from evergrow.learners.growing.gaussians.projection import Basis
from evergrow.learners.growing.gaussians.recipes import GENTLE, STRONG, Recipe, Spaces
from evergrow.learners.growing.holdout import FOLDS, Holdout
from evergrow.learners.growing.layer import Effort
from evergrow.learners.growing.table import Table, draw_with_floor

# The regression's neurons, and the rows that shape the metric, for a quick and a thorough search.
NEURONS, SEEN_ROWS = (255, 447), (1280, 3072)
JUDGES = 1024
SAMPLE_CELLS = 2**23  # very wide rows make a smaller sample, to bound the working memory
MAX_ROTATED = 256  # features; a rotation costs their square
CLEAR_GAIN = 0.004  # the share of the loss that a move must save
# How freely each choice bends to the labels that it is learned from.
FREEDOM = {"equal": 0.0, "discriminability": 0.3, "significance": 1.0, "slopes": 1.0}
ROTATION_FREEDOM = 1.0
HANDICAP = 0.01  # what another weighting must save on held rows, beyond the safest one
SHARPNESS, RIDGE = (0.02, 2000), (1e-3, 10)  # the limits of a search
LEAST_RIDGE = 0.012  # of a search on few of the rows, which would settle for too little


class Tuner:
    """Judges recipes on a sample of a table: rows to learn from, and then any held ones."""

    def __init__(
        self, table: Table, holdout: Holdout, effort: Effort, memory: int, rng: np.random.Generator
    ) -> None:
        neurons, self._thorough = NEURONS[effort.thorough], effort.thorough
        held = (holdout.folds == 0) & (len(table) > neurons)
        most = min(SEEN_ROWS[effort.thorough], max(SAMPLE_CELLS // table.X.shape[1], neurons))
        rows, chances = [], []
        for side, size in (
            (np.flatnonzero(~held), most),
            (np.flatnonzero(held), min(JUDGES, most)),
        ):
            if len(side):
                drawn = draw_with_floor(
                    table.weights[side].astype(float), table.strata[side], size, rng
                )
                order = rng.permutation(len(drawn[0]))
                rows.append(side[drawn[0][order]])
                chances.append(drawn[1][order] * np.mean(table.weights[side[drawn[0]]] / drawn[1]))
        self._sample = sample = table.take(np.concatenate(rows), np.concatenate(chances))
        self._seen, self._unseen = len(rows[0]), len(sample) - len(rows[0])
        self._size = min(neurons, self._seen)
        self._judges = slice(-self._unseen, None)
        self._folds = [np.flatnonzero(holdout.folds[rows[0]] == fold) for fold in range(FOLDS)]
        # Extra features may take about a tenth of the memory, and a rotation an eighth.
        extra = min(max(memory, 0) // 4096, EXTRA_FEATURES)
        self._spaces = Spaces(sample, self._seen, len(table.categorical) + extra)
        self._most_rotated = min(MAX_ROTATED, (max(memory, 0) / 32) ** 0.5, self._seen / 4)
        self._losses: dict[Recipe, float] = {}

    def metric(self, recipe: Recipe) -> Metric:
        return self._spaces[self._legal(recipe)][0]

    def search(self, best: Recipe) -> Recipe:
        best = self._legal(best)
        if self._thorough and not self._unseen:
            best = self._climb(best)
        # Slopes are dear to learn, so the squashes are compared without them.
        plain = replace(best, weighting="discriminability", rotated=False)
        best = replace(best, squash=self._choose(plain, squash=[GENTLE, STRONG]).squash)
        best = self._choose(best, weighting=list(FREEDOM))
        return self._climb(self._choose(best, rotated=[False, True]))

    def _choose(self, best: Recipe, **choices: list[Any]) -> Recipe:
        ((name, values),), best = choices.items(), self._legal(best)
        for value in values:
            best = self._better(best, replace(best, **{name: value}))
        return best

    def _climb(self, best: Recipe) -> Recipe:
        """Follow each direction in width and ridge for as long as the loss falls."""
        directions = [(2, 1), (1, 5)] if self._unseen else [(1, 5), (2.5, 1), (2.5, 5)]
        for narrower, stiffer in directions:
            start = best
            for sign in (1, -1):
                last = None
                while best != last and (sign > 0 or last is not None or best == start):
                    sharpness = round(best.sharpness * narrower**sign, 6)
                    ridge = round(best.ridge * stiffer**sign, 6)
                    last = best
                    best = self._better(best, replace(best, sharpness=sharpness, ridge=ridge))
        return best

    def _better(self, best: Recipe, other: Recipe) -> Recipe:
        other = self._legal(other)
        return other if self._loss(other) < (1 - CLEAR_GAIN) * self._loss(best) else best

    def _legal(self, recipe: Recipe) -> Recipe:
        """The nearest recipe that suits this sample."""
        features = self._spaces.features
        bounds = self._sample.objective.least_sharpness, LEAST_RIDGE
        widest, least = bounds if self._unseen else (SHARPNESS[0], RIDGE[0])
        sharpness = min(max(recipe.sharpness, widest), SHARPNESS[1])
        recipe = replace(recipe, sharpness=sharpness, ridge=min(max(recipe.ridge, least), RIDGE[1]))
        if features < 2:
            return replace(recipe, weighting="equal", rotated=False)
        if features <= self._most_rotated:
            return recipe
        if recipe.weighting == "slopes" and features > self._seen / 2:
            recipe = replace(recipe, weighting="discriminability")
        return replace(recipe, rotated=False)

    def _loss(self, recipe: Recipe) -> float:
        if recipe not in self._losses:
            sample = self._sample
            losses = sample.objective.column_losses(self._outputs(recipe), sample.y[self._judges])
            loss = float(losses @ sample.weights[self._judges])
            self._losses[recipe] = loss * self._optimism(recipe)
        return self._losses[recipe]

    def _optimism(self, recipe: Recipe) -> float:
        """How much a learned metric flatters itself."""
        if self._unseen:  # it carries labels that the regression's own few rows lack
            lead = max(float(np.log(self._seen / self._size)), JUDGES / self._unseen / 2)
            return 1 + HANDICAP * lead * (recipe.weighting != "discriminability")
        freedom = FREEDOM[recipe.weighting] + ROTATION_FREEDOM * recipe.rotated
        bent = freedom * min(self._spaces.features / self._seen, 1)
        return float(np.exp(bent + np.log(recipe.sharpness) / max(self._seen, 24)))

    def _outputs(self, recipe: Recipe) -> Singles:
        """Shape (judging rows, classes), each made without that row's fold."""
        sample, Z, size = self._sample, self._spaces[recipe][1], self._size
        basis = Basis(Z[:size], recipe.sharpness)
        matrix = basis.responses(Z[:size])[:, :-1] + 1  # the 1 stands for a bias
        matrix.flat[:: size + 1] += recipe.ridge / (sample.weights[:size] + 1e-9) + 1e-3
        factor = lapack.spotrf(matrix.T, lower=True, overwrite_a=True)[0]
        outputs: Singles = sample.objective.columns(sample.y[:size])
        weights = lapack.spotrs(factor, outputs, lower=True)[0]
        if self._unseen:
            weights = np.vstack([weights, weights.sum(axis=0)])
            return np.asarray(basis.responses(Z[self._seen :]) @ weights)
        # A fold's residuals without it follow from its block of the inverse matrix.
        root = lapack.strtri(factor, lower=True, overwrite_c=True)[0].T
        for rows in filter(len, self._folds):
            outputs[rows] -= lapack.sposv(root[rows] @ root[rows].T, weights[rows])[1]
        return outputs
