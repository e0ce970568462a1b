"""The default learner's work on each row: answer, step, judge the answer, and keep the row.

Rows go in blocks that end at fixed row counts, so any chunking gives the same result.
"""

from typing import Any, NamedTuple

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.kernels import watching
from evergrow.kernels.jit import as_variable, kernel
from evergrow.kernels.mixing import (
    Mixer,
    Mixing,
    adjust_gains,
    follow,
    judge_number,
    note_confidence,
)
from evergrow.kernels.numbers import TOLERANCE, Scale, standardised
from evergrow.kernels.scoring import (
    BLOCK,
    FITTED,
    LASTING,
    LONG,
    PRIOR,
    SLOTS,
    add_outputs,
    mix,
    new_outputs,
)
from evergrow.kernels.softmax import to_chances
from evergrow.kernels.steps import Truth, grow_neurons, step_leaves
from evergrow.kernels.watching import ROWS, Runs, Tallies, news_in, tally, watch

# Why `learn_rows` stopped.
DONE, NEW_CLASS, DUE, CHANGE, BEHIND = range(5)

HEAVIEST = 20.0  # times the mean: a heavier row would throw the steps and gains off
BEHIND_SHARE = 1 / 128  # of the rows: the most mistakes that a young class must wait for
WILD_SHARE = 1 / 8  # of a call for a fit, which a wild target makes
FITTED_SLOTS = (np.arange(SLOTS) < FITTED).astype(np.float64)


class Layers(NamedTuple):
    gaussians: Any
    forests: Any
    prior: Singles


class Steppers(NamedTuple):
    gaussians: Any
    forests: Any
    base_gains: Floats  # of the fitted slots, in the scores that steps correct


class Numbers(NamedTuple):
    """For a regression. The `spread` gives the logarithm of each row's usual error."""

    scale: Scale
    spread: Layers


class Store(NamedTuple):
    """The reserve's arrays, with room at the end."""

    rows: Floats
    labels: Ints
    arrivals: Ints
    weights: Floats
    misses: Singles
    targets: Floats  # (rows, 1) in a regression, and else (rows, 0)
    size: Ints  # one number
    total_weight: Floats  # one number, of every row so far


class Patience(NamedTuple):
    """A class is young once its rows have doubled since the long window was fitted."""

    fitted_counts: Ints
    unlearned: Floats  # one number: the mistakes on young classes, of which 1 calls for a fit
    earliest: int  # the row count from which it may


class Stream(NamedTuple):
    layers: Layers
    steppers: Steppers
    numbers: Numbers
    witness: Layers  # as they were some rows ago; they judge the lasting gains of late labels
    witness_from: int  # the row; below 0 where the live layers do that
    mixing: Mixing
    class_weights: Floats
    runs: Runs
    watched: Floats
    evidence: float  # of a change, at which to stop
    tallies: Tallies
    store: Store
    patience: Patience
    due: int  # the row count at which to stop


class Block(NamedTuple):
    truth: Truth
    weights: Singles  # (2, rows): for the slow layers, and for the fast ones
    news: Floats
    young: Bools  # whether each row's class is
    known: Bools


@kernel(inner=True, reorder=False)
def truth_of(y: Ints, targets: Floats, first: int, weights: Singles, numbers: Numbers) -> Truth:
    """For the block that has these weights. A wild target's become 0."""
    end = first + weights.shape[1]
    values = standardised(targets[first:end], numbers.scale)
    for i in range(len(values)):
        if np.isnan(values[i]):
            weights[0, i] = weights[1, i] = 0
    return Truth(y[first:end], values, np.exp(float(numbers.spread.prior[0])))


@kernel(inner=True, reorder=False)
def answer_and_step(
    X: Floats, first: int, truth: Truth, weights: Singles, layers: Layers, steppers: Steppers
) -> tuple[Singles, Singles, Ints]:
    """A block's outputs before each row's step, its base scores, and what the steps did."""
    rows, prior = weights.shape[1], layers.prior
    outputs, actions = new_outputs(rows, prior), np.zeros(rows, np.int64)
    add_outputs(X, first, layers.gaussians, layers.forests, FITTED_SLOTS.copy(), outputs)
    base = np.empty((rows, len(prior)), np.float32)
    for i in range(rows):
        mix(outputs, i, steppers.base_gains, base[i])
    for neurons in steppers.gaussians:
        own = weights[int(neurons[0].slot >= LASTING)]
        grow_neurons(X, first, truth, own, base, neurons, outputs, actions)
    for trees in steppers.forests:
        own = weights[int(trees[0].slot >= LASTING)]
        step_leaves(X, first, truth, own, base, trees, outputs, actions)
    return outputs, base, actions


@kernel(reorder=False)
def replay_rows(
    X: Floats,
    y: Ints,
    targets: Floats,
    row_weights: Floats,
    rows: int,
    runs: Runs,
    layers: Layers,
    steppers: Steppers,
    numbers: Numbers,
) -> None:
    """Only step on rows, which were last of so many `rows`."""
    for first in range(0, len(y), BLOCK):
        weights = np.empty((2, min(BLOCK, len(y) - first)), np.float32)
        for i in range(weights.shape[1]):
            weights[1, i] = min(row_weights[first + i], HEAVIEST)
            weights[0, i] = weights[1, i] * news_in(y[first + i], rows + first + i, runs)
        truth = truth_of(y, targets, first, weights, numbers)
        answer_and_step(X, first, truth, weights, layers, steppers)


@kernel(inner=True, reorder=False)
def judge(
    outputs: Singles,
    i: int,
    truth: Truth,
    spread: float,
    weight: float,
    counted: bool,
    mixer: Mixer,
    chances: Singles,
    work: Floats,
) -> None:
    if len(truth.targets):
        if weight:
            judge_number(outputs, i, truth.targets[i], spread, weight, mixer, work)
        return
    mix(outputs, i, mixer.gains, chances)
    to_chances(chances)
    if counted:
        note_confidence(chances[truth.y[i]], truth.y[i], mixer.calibration)
    adjust_gains(outputs, i, truth.y[i], chances, weight, mixer, work)


@kernel(inner=True, reorder=False)
def admit(
    X: Floats, first: int, rows: int, y: Ints, targets: Floats, given: Floats, stream: Stream
) -> Block:
    """Copy a block to the reserve's free places, and weigh its rows."""
    store, counts, patience = stream.store, stream.tallies.counts, stream.patience
    weights, news = np.empty((2, rows), np.float32), np.empty(rows)
    young, known = np.empty(rows, np.bool_), np.empty(rows, np.bool_)
    for i in range(rows):
        label, place, now = y[first + i], store.size[0] + i, counts[ROWS] + i
        weight = given[first + i] if len(given) else 1.0
        for j in range(X.shape[1]):
            store.rows[place, j] = X[first + i, j]
        store.labels[place], store.arrivals[place], store.weights[place] = label, now, weight
        if len(targets):
            store.targets[place, 0] = targets[first + i]
        store.total_weight[0] += weight
        weight *= stream.class_weights[label] * (now + 1) / store.total_weight[0]
        known[i] = stream.runs.class_counts[label] > 0
        news[i] = news_in(label, now, stream.runs)
        young[i] = stream.runs.class_counts[label] > 2 * patience.fitted_counts[label]
        weights[1, i] = min(weight, HEAVIEST)
        weights[0, i] = weights[1, i] * news[i]
    return Block(truth_of(y, targets, first, weights, stream.numbers), weights, news, young, known)


@kernel(inner=True, reorder=False)
def all_outputs(X: Floats, first: int, rows: int, layers: Layers) -> Singles:
    outputs = new_outputs(rows, layers.prior)
    add_outputs(X, first, layers.gaussians, layers.forests, np.ones(SLOTS), outputs)
    return outputs


@kernel(inner=True, reorder=False)
def review(
    block: Block,
    stepped: tuple[Singles, Singles, Ints],
    spreads: Singles,
    witnessed: Singles,
    stream: Stream,
    answers: Floats,
) -> None:
    """Row by row: give the answer, judge the gains by it, watch for a change, and count the row."""
    (truth, weights, news, young, known), (outputs, base, actions) = block, stepped
    store, counts, patience = stream.store, stream.tallies.counts, stream.patience
    prior, mixing, scale, targets = (
        stream.layers.prior,
        stream.mixing,
        stream.numbers.scale,
        truth.targets,
    )
    chances, work = np.empty(len(prior), np.float32), np.empty((4, SLOTS))
    for i in range(len(news)):
        label, now, weight = truth.y[i], counts[ROWS], np.float64(weights[1, i])
        mix(outputs, i, mixing.gains, chances)
        if len(targets):
            answers[i] = scale.centre + scale.unit * chances[0] if now else np.nan
            usual = np.exp(float(spreads[i, PRIOR, 0] + spreads[i, LONG, 0]))
        else:
            answers[i] = chances[: len(prior) - (not known[i])].argmax() if now else -1
            usual = 1.0
        judge(outputs, i, truth, usual, weight, known[i], mixing.next_row, chances, work)
        if now >= stream.witness_from:
            share = news[i] if stream.witness_from < 0 else 1.0
            counted = known[i] and share > 0.5
            judge(
                witnessed, i, truth, usual, weight * share, counted, mixing.lasting, chances, work
            )
        follow(mixing, now)

        if len(targets):
            wild = np.isnan(targets[i])
            gap = np.inf if wild else abs(targets[i] - base[i, 0])
            # To a squared error all rows are alike, so a sample should favour none.
            miss, hardness = 1 - np.exp(-gap / (TOLERANCE * usual)), 1.0
            patience.unlearned[0] += wild * WILD_SHARE
        else:
            for c in range(len(prior)):
                chances[c] = base[i, c]
            if to_chances(chances) != label and young[i]:
                patience.unlearned[0] += 1 / (
                    min(patience.fitted_counts[label], BEHIND_SHARE * now) + 2
                )
            miss = hardness = 1 - chances[label]
        store.misses[store.size[0]] = hardness
        store.size[0] += 1
        if len(targets) or not young[i]:  # a new class is no change in the others
            watch(miss, news[i], now, stream.watched)
        tally(not len(targets) and answers[i] == label, actions[i], stream.tallies)


@kernel(reorder=False)
def learn_rows(
    X: Floats, y: Ints, targets: Floats, given: Floats, boxed: Any, answers: Floats
) -> tuple[int, int]:
    """How many rows were learned, and why no more. `boxed` is a typed list of one `Stream`.

    `given` holds the rows' weights, and `targets` a regression's numbers; either may be empty. A
    new class must come first in its call. An answer is a class's code, or a number.
    """
    stream = boxed[0]
    counts, patience, done = stream.tallies.counts, stream.patience, as_variable(0)
    while done < len(y):
        now = counts[ROWS]
        rows = min(BLOCK - now % BLOCK, stream.due - now, len(y) - done)
        for i in range(rows - 1, -1, -1):
            rows = i if y[done + i] >= len(stream.layers.prior) else rows
        if not rows:
            return done, NEW_CLASS
        block = admit(X, done, rows, y, targets, given, stream)
        stepped = answer_and_step(
            X, done, block.truth, block.weights, stream.layers, stream.steppers
        )
        spreads = witnessed = stepped[0]
        if len(targets):
            spreads = all_outputs(X, done, rows, stream.numbers.spread)
        if 0 <= stream.witness_from < now + rows:
            witnessed = all_outputs(X, done, rows, stream.witness)
        review(block, stepped, spreads, witnessed, stream, answers[done:])
        done, now = done + rows, now + rows
        if now % BLOCK == 0 and stream.watched[watching.EVIDENCE] >= stream.evidence:
            return done, CHANGE
        if now % BLOCK == 0 and patience.unlearned[0] >= 1 and now >= patience.earliest:
            return done, BEHIND
        if now >= stream.due:
            return done, DUE
    return done, DONE
