"""A predictor that answers nearly as another does, but has no neuron on a training row.

Rows near the neurons form groups of five that share no row. Each group's mean is a new centre, and
the weights are solved to give the old outputs.
"""

from dataclasses import replace

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.kernels.scoring import LONG, PRIOR, SLOTS
from evergrow.learners.copies import RECURRING, among, count_in, occurrence, row_hashes
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.gaussians.projection import (
    Basis,
    factorise,
    gram_of,
    solve,
    squared_distances,
)
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.objective import softmax
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Rows

GROUP = 5  # rows
MOST_CENTRES = 2047
POOL_ROWS, POOL_CELLS = 65_536, 2**24  # that the groups are drawn from
SOLVED_ROWS, SOLVED_SCORES = 16_384, 2**24
JUDGES = 5  # one row in so many is not solved for, and shows how closely the answers agree
SEEDS = 128  # at a time
OTHER_CLASS = 1e6  # a squared distance, so that a group mixes classes only where it must
SURE = 0.02  # what a row without doubt weighs in the solution
WIDTHS = (1, 0.5, 0.25, 0.125)  # factors on the sharpness: fewer centres may need to be wider
RIDGE, REFINEMENTS = 1e-4, 3


def anonymous(
    predictor: Predictor, gains: Floats, rows: Rows, categorical: Bools, most_neurons: int
) -> tuple[Predictor, dict[str, float]]:
    """Also how closely it agrees. It has its gains in its layers, so it answers with gains of 1."""
    rng, parts = np.random.default_rng(0), list(predictor.weighted(gains))
    pool = rows.take(rng.permutation(len(rows))[: min(POOL_ROWS, POOL_CELLS // len(categorical))])
    solved, judges = pool.X[len(pool) // JUDGES :], pool.X[: max(len(pool) // JUDGES, 1)]
    most_rows = min(SOLVED_ROWS, SOLVED_SCORES // len(predictor.prior))
    solved, judges = solved[:most_rows], judges[:most_rows]
    gained = [replace(x, gain=np.array([factor])) for factor, x in parts]  # type: ignore[type-var]
    layers = [x for x in gained if x.gain[0] and not isinstance(x, Network)]
    prior = (gains[PRIOR] * predictor.prior).astype(np.float32)

    # Networks with one metric become one. The first stays even without a gain, for novelty.
    families: dict[Metric, list[Network]] = {}
    for layer in gained:
        if isinstance(layer, Network) and (layer.gain[0] or not families):
            families.setdefault(layer.metric, []).append(layer)
    if families:
        most = min(MOST_CENTRES, most_neurons // len(families))
        centres, classes = _means(families, pool, categorical, most)
        public = ~among(row_hashes(centres), _rare(row_hashes(rows.X)))
        doubts = SURE + 1 - softmax(predictor.scores(solved, gains)).max(axis=1)
        for family in families.values():
            outputs = [_scores(0 * prior, list(family), X) for X in (solved, judges)]
            network = _like(
                family[0], centres[public], classes[public], solved, judges, outputs, doubts
            )
            if network.n_neurons:
                layers.append(network)
            else:
                prior = prior + network.bias
    light = replace(predictor, prior=prior, slots=((),) * SLOTS).with_slots({LONG: layers})
    return light, _agreement(predictor.scores(judges, gains), light, judges)


def _agreement(scores: Floats, light: Predictor, X: Floats) -> dict[str, float]:
    ours = light.scores(X, np.ones(SLOTS))
    if light.scale is not None:
        gap = light.scale.unit * np.sqrt(np.square(ours - scores).mean())
        return {"rows": len(X), "prediction_gap": float(gap)}
    return {
        "rows": len(X),
        "same_prediction": float(np.mean(scores.argmax(axis=1) == ours.argmax(axis=1))),
        "probability_gap": float(np.abs(softmax(scores) - softmax(ours)).max(axis=1).mean()),
    }


def _scores(prior: Singles, layers: list[Layer], X: Floats) -> Floats:
    return Predictor(prior).with_slots({LONG: layers}).scores(X, np.ones(SLOTS))


def _rare(hashes: Ints) -> Ints:
    """Those of rows that could be one person's."""
    return hashes[count_in(hashes, hashes) <= RECURRING]


def _means(
    families: dict[Metric, list[Network]], pool: Rows, categorical: Bools, most: int
) -> tuple[Floats, Ints]:
    """A centre near each neuron while rows are left, and its class."""
    hashes = row_hashes(pool.X)
    rare = _rare(hashes)
    pool = pool.take(np.flatnonzero(~among(hashes, rare) | (occurrence(hashes) == 0)))
    metric, networks = next(iter(families)), [x for each in families.values() for x in each]
    seeds, classes = Predictor().with_slots({LONG: networks}).neurons(len(categorical))
    # The classes take turns, so that the last neurons' class is not left without a centre.
    order = np.argsort(occurrence(classes) / np.bincount(classes)[classes], kind="stable")
    order = order[: min(most, len(pool) // GROUP)]
    near, classes, points = metric.embed(seeds[order]), classes[order], metric.embed(pool.X)
    groups, taken = np.empty((len(order), GROUP), np.int64), np.zeros(len(pool))
    for start in range(0, len(order), SEEDS):
        block = squared_distances(near[start : start + SEEDS], points)
        for k, distances in enumerate(block, start):
            distances = distances + taken + OTHER_CLASS * (pool.y != classes[k])
            groups[k] = np.argpartition(distances, GROUP - 1)[:GROUP]
            taken[groups[k]] = np.inf
    cells = pool.X[groups]
    centres = _mean_rows(cells, categorical, GROUP // 2 + 1)
    telling = among(row_hashes(centres), rare)
    centres[telling] = _mean_rows(cells[telling], categorical, GROUP)
    return centres, classes


def _mean_rows(cells: Floats, categorical: Bools, quorum: int) -> Floats:
    """From (groups, rows, columns). A cell needs so many rows that have a number, or agree."""
    present = (~np.isnan(cells)).sum(axis=1)
    means = np.nansum(cells, axis=1) / np.maximum(present, 1)
    votes = (cells[:, :, None, categorical] == cells[:, None, :, categorical]).sum(axis=2)
    winners = np.take_along_axis(cells[..., categorical], votes.argmax(axis=1)[:, None], axis=1)
    means[:, categorical], present[:, categorical] = winners[:, 0], votes.max(axis=1)
    return np.where(present >= quorum, means, np.nan)


def _like(
    first: Network,
    centres: Floats,
    classes: Ints,
    solved: Floats,
    judges: Floats,
    outputs: list[Floats],
    doubts: Floats,
) -> Network:
    """The network on these centres that comes closest to the outputs of both sets of rows."""
    metric = first.metric
    candidates: list[tuple[float, float, Singles]] = []
    sharpest = float(np.median(first.neurons.sharpness)) if first.n_neurons else 1.0
    for sharpness in np.multiply(WIDTHS, sharpest):
        basis = Basis(metric.embed(centres), sharpness)
        H, penalty = basis.responses(metric.embed(solved)), basis.penalty(RIDGE)
        factor = factorise(gram_of(H, doubts), penalty)
        weights = np.zeros((outputs[0].shape[1], basis.size), np.float32)
        for _ in range(REFINEMENTS):
            residuals = ((outputs[0].T - weights @ H.T) * doubts).astype(np.float32)
            weights += solve(factor, residuals @ H - weights @ penalty)
        error = np.square(basis.responses(metric.embed(judges)) @ weights.T - outputs[1]).sum()
        if candidates and error >= candidates[-1][0]:
            break
        candidates.append((error, sharpness, weights))
    _, sharpness, weights = candidates[-1]
    neurons = Neurons(
        centres, classes, np.full(len(centres), sharpness, np.float32), weights.T[:-1]
    )
    return Network.of(metric, neurons, weights[:, -1].copy(), float(first.gain[0] > 0))
