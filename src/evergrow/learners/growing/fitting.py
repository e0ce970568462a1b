"""The one routine that fits layers to rows, for a table, a stream or a cluster."""

from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.numbers import TOLERANCE
from evergrow.learners.growing.gaussians.discriminant import fit_discriminant
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.gaussians.rounds import Rounds
from evergrow.learners.growing.holdout import Holdout
from evergrow.learners.growing.layer import MANY_CLASSES, Effort, Grower, Layer, Room
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.table import Table
from evergrow.learners.growing.trees.boosting import Booster
from evergrow.learners.growing.trees.marks import marks

# For a pause in a stream, of all its rows or the recent ones, and for settling.
QUICK = Effort(rows=24_576, held_rows=2048, thorough=False, worth=0.25, trees=256, spread=True)
RECENT = replace(QUICK, trees=64, spread=False)
NEW_COLUMNS = replace(RECENT, folds_under=((512, 5),))  # its few rows must set its say
THOROUGH = Effort(
    rows=2**20,
    held_rows=8192,
    thorough=True,
    worth=1.0,
    trees=1024,
    spread=True,
    folds_under=((4000, 5), (10_000, 3)),
)
TIER = replace(THOROUGH, folds_under=(), spread=False)
GAUSSIANS_SHARE = 0.7  # of the bytes, where both kinds are grown
ROOMY = 2048  # bytes for each column and class, from which the kinds share
FOLD_CELLS = 2**18  # scores in all the folds, which makes them fewer for many classes
LUCK = 4.0  # the loss on held rows that layers must save to earn a whole share
SKILL = 0.03  # the share of the prior's loss that layers must save to know anything
MOST_SCORES = 2**26  # of a table, one for each row and class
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
    holdout: Holdout
    held: Singles  # what the layers together gave the rows held back
    spread: Predictor | None = None
    errors: Singles | None = None  # of those rows, over a spread that was fitted without them

    @property
    def confidences(self) -> tuple[Singles, Ints]:
        """The probability that each held row's class was given, or its like; and the classes."""
        judges = self.holdout.judges
        if self.errors is not None:
            confidences = np.exp(-self.errors / np.float32(TOLERANCE))
            return confidences, np.zeros(len(confidences), np.int64)
        return judges.objective.confidences(judges.start() + self.held, judges.y), judges.y

    @property
    def is_informative(self) -> bool:
        """Whether the layers know more about the held rows than the prior does."""
        return self.holdout.loss(self.held) <= (1 - SKILL) * self.holdout.loss(0 * self.held)

    def share_beside(self, scores: Floats) -> float:
        """The layers' best share in a mean with others that gave the held rows these scores."""
        judges = self.holdout.judges
        theirs = np.ascontiguousarray(judges.objective.to_outputs(scores.astype(np.float32)).T)
        lead, toll = judges.start() + self.held - theirs, (np.full(1, LUCK), np.zeros((1, 1)))
        share = judges.objective.minimise_along(
            theirs + lead / 2, lead[None], judges.y, judges.weights, *toll, least=-0.5
        )[0]
        return min(float(share.item()) + 0.5, 1.0)


def bounded(effort: Effort, n_classes: int, units: str) -> Effort:
    """With no more rows than can have a score for each class, where the fit needs those."""
    if _by_discriminant(n_classes, units):
        return effort
    return replace(effort, rows=min(effort.rows, max(MOST_SCORES // n_classes, 2 * n_classes)))


def _by_discriminant(n_classes: int, units: str) -> bool:
    return n_classes > MANY_CLASSES and units != "trees"


def fit_layers(
    table: Table, effort: Effort, orders: Orders, room: Room, rng: np.random.Generator
) -> Fit:
    """Grow the kinds in turn, each for as long as the rows held back give it a say."""
    if _by_discriminant(table.objective.n_classes, orders.units):
        layers, holdout, held = fit_discriminant(table, effort, room, rng)
        return Fit(layers, orders.recipe, holdout, held)
    n_held = next((n for rows, n in effort.folds_under if len(table) < rows), 1)
    n_held = max(min(n_held, FOLD_CELLS // (len(table) * table.objective.outputs)), 1)
    holdout = Holdout.of(table, n_held, effort.held_rows)
    recipe, both = orders.recipe, orders.units == "auto" and holdout.n_held > 0
    # Where a share of the room would cripple them, each kind may have all, and the better stays.
    rivals = both and room.n_bytes < ROOMY * (table.X.shape[1] + table.objective.n_classes)
    for_gaussians = for_trees = room.n_bytes
    if both and not rivals:
        for_gaussians = int(GAUSSIANS_SHARE * room.n_bytes)
        for_trees -= for_gaussians
    growers: list[Grower] = []
    if orders.units != "trees":
        given = replace(room, n_bytes=for_gaussians)
        rounds = Rounds(table, holdout, effort, given, rng, recipe, orders.search)
        recipe, growers = rounds.recipe, [rounds] * (rounds.most > 0)
    if orders.units == "trees" or both:
        given = replace(room, n_bytes=for_trees)
        booster = Booster(table, holdout, effort, given, rng)
        growers += [booster] * (booster.most > 0)
    if not growers:
        return Fit([], recipe, holdout, 0 * holdout.judges.start())

    growing = [i for i, grower in enumerate(growers) if grower.grow() and holdout.n_held]
    gains = holdout.blend([grower.held for grower in growers])[0]
    while growing:
        turn = growing.pop(0)
        if gains[turn] >= growers[turn].least_say * gains.sum():
            if growers[turn].grow():
                growing.append(turn)
            gains = holdout.blend([grower.held for grower in growers])[0]

    if rivals:
        growers = [min(growers, key=lambda grower: holdout.blend([grower.held])[1])]
        gains = holdout.blend([growers[0].held])[0]
    total = gains.sum()
    gains[gains < LEAST_SAY * total] = 0
    gains *= total / gains.sum()
    held = np.tensordot(gains.astype(np.float32), [grower.held for grower in growers], 1)
    layers = [grower.finish(gain) for gain, grower in zip(gains.tolist(), growers, strict=True)]
    if effort.thorough and holdout.n_held and orders.units != "gaussians":
        scores = table.objective.to_classes((holdout.judges.start() + held).T)
        if (marked := marks(table, scores)) and not room.less([*layers, marked]).overdrawn:
            layers.append(marked)
    return Fit(layers, recipe, holdout, held)
