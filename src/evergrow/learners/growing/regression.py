"""What a regression adds to a fit: its own mean, and the spread of its errors."""

from dataclasses import replace

import numpy as np

from evergrow.kernels.mixing import LEAST_ERROR, OUTLYING
from evergrow.kernels.scoring import LONG
from evergrow.learners.growing.fitting import RECENT, THOROUGH, Fit, Orders, fit_layers
from evergrow.learners.growing.layer import Effort, Room
from evergrow.learners.growing.objective import SquaredError
from evergrow.learners.growing.predictor import EVEN_SPREAD, Predictor
from evergrow.learners.growing.table import Table

NUMBER_FOLDS = (1500, 5), (10_000, 2)  # a number says more than a class, so fewer rows judge
SPREAD = replace(RECENT, trees=32, folds_under=((2048, 5), (2**20, 2)))  # for a thorough fit
SPREAD_SHARE = 0.1  # of a regression's bytes
SPREAD_ROWS = 128  # held back, from which their errors are worth a forest
SMALL_ERROR = 0.25  # of the mean: it is added to each, or the smallest would steer the logarithms


def fit_numbers(
    table: Table, effort: Effort, orders: Orders, room: Room, rng: np.random.Generator
) -> Fit:
    """The layers include the table's mean, so that each fit may have its own."""
    if effort is THOROUGH:
        effort = replace(effort, folds_under=NUMBER_FOLDS)
    spare = int(SPREAD_SHARE * room.n_bytes) * effort.spread
    fit = fit_layers(table, effort, orders, replace(room, n_bytes=room.n_bytes - spare), rng)
    if fit.layers:
        leader = max(fit.layers, key=lambda layer: layer.gain.item())
        shifted = leader.shifted(table.prior.item() / leader.gain.item())
        fit = replace(fit, layers=[shifted if layer is leader else layer for layer in fit.layers])
    return _with_spread(fit, table, effort, orders, spare, rng) if effort.spread else fit


def _with_spread(
    fit: Fit, table: Table, effort: Effort, orders: Orders, n_bytes: int, rng: np.random.Generator
) -> Fit:
    """A small forest learns how large the held rows' errors were."""
    judges = fit.holdout.judges
    errors = np.abs(judges.y - (judges.start() + fit.held)[0]) + np.float32(LEAST_ERROR)
    if not len(errors):  # too few rows to judge by, or all with one target
        return replace(fit, spread=EVEN_SPREAD, errors=table.y[: 0 if table.y.any() else None])
    logs = np.log(errors + np.float32(SMALL_ERROR * np.average(errors, weights=judges.weights)))
    objective = SquaredError(float(logs.var()) + 1e-6)
    prior, layers = objective.prior(logs, judges.weights), []
    if len(errors) >= SPREAD_ROWS:
        sizes = replace(judges, y=logs, objective=objective, prior=prior)
        given = SPREAD if effort.thorough else replace(SPREAD, folds_under=())
        trees = Orders("trees", orders.recipe, search=False)
        found = fit_layers(sizes, given, trees, Room(0, n_bytes), rng)
        errors, layers = errors[found.holdout.rows] / np.exp(found.held[0]), found.layers
    usual = np.float32(np.minimum(errors, OUTLYING * np.median(errors)).mean())
    spread = Predictor(np.log([usual])).with_slots({LONG: layers})
    return replace(fit, spread=spread, errors=errors / usual)
