"""The one routine that fits layers to rows, for a table, a stream or a cluster."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Singles
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.rounds import Rounds
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import Effort, Grower, Layer, Room
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.boosting import Booster

# For a pause in a stream, of all its rows or the recent ones, and for settling.
QUICK = Effort(rows=24_576, held_rows=2048, thorough=False, worth=0.25, trees=256)
RECENT = replace(QUICK, trees=64)
THOROUGH = Effort(rows=2**20, held_rows=8192, thorough=True, worth=1.0, trees=1024)
# A thorough fit of fewer rows holds back so many folds in turn, and averages their fits.
FOLDS_UNDER = ((1500, 5), (6000, 3))
GAUSSIANS_SHARE = 0.7  # of the bytes, where both kinds are grown
LEAST_SAY = 0.05  # a kind with a smaller share of the gains is not worth its time in each answer


@dataclass(frozen=True)
class Orders:
    units: str
    recipe: Recipe  # for the Gaussians, to follow or to `search` from
    search: bool


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    recipe: Recipe
    confidences: Singles  # the probability that each held row's class was given


def fit_layers(
    table: Table, effort: Effort, orders: Orders, room: Room, rng: np.random.Generator
) -> Fit:
    """Grow the kinds in turn, each for as long as the rows held back give it a say."""
    n_held = next((n for rows, n in FOLDS_UNDER if effort.thorough and len(table) < rows), 1)
    holdout = Holdout.of(table, n_held, effort.held_rows, rng)
    units, recipe = orders.units, orders.recipe
    both = units == "auto" and holdout.n_held > 0
    growers: list[Grower] = []
    if units != "trees":
        own = replace(room, n_bytes=int(GAUSSIANS_SHARE * room.n_bytes)) if both else room
        rounds = Rounds(table, holdout, effort, own, rng, recipe, orders.search)
        recipe, room = rounds.recipe, replace(room, n_bytes=room.n_bytes - own.n_bytes)
        growers += [rounds] * (rounds.most > 0)
    if units == "trees" or both:
        booster = Booster(table, holdout, effort, room, rng)
        growers += [booster] * (booster.most > 0)
    if not growers:
        return Fit([], recipe, np.zeros(0, np.float32))

    growing = [i for i, grower in enumerate(growers) if grower.grow() and holdout.n_held]
    gains = holdout.blend([grower.held for grower in growers])[0]
    while growing:
        turn = growing.pop(0)
        if gains[turn] >= growers[turn].least_say * gains.sum() and growers[turn].grow():
            growing.append(turn)
        gains = holdout.blend([grower.held for grower in growers])[0]

    total = gains.sum()
    gains[gains < LEAST_SAY * total] = 0
    gains *= total / gains.sum()
    judges = holdout.judges
    scores = judges.start() + sum(
        np.float32(g) * x.held for g, x in zip(gains, growers, strict=True)
    )
    layers = [grower.finish(gain) for gain, grower in zip(gains.tolist(), growers, strict=True)]
    return Fit(layers, recipe, table.objective.confidences(scores, judges.y))
