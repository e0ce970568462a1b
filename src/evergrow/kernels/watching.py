"""What the default learner notes about a stream: its order, its changes and its tallies."""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.jit import kernel
from evergrow.kernels.steps import GREW_FAST, GREW_SLOW, REPLACED_SLOW

# Places in `Runs.state`: the last label, its class's share when its run began, and the chance
# that shuffled rows would make so long a run.
LAST_LABEL, SHARE, RUN_CHANCE = range(3)
LIKELY_RUN = 0.02  # a row in a run that is less likely than this counts for less

# Places in the state of `watch`.
SEEN, MEAN, VARIANCE, EVIDENCE, CALM_UNTIL = range(5)
MEMORY = 512  # rows, over which the usual miss is averaged
SLACK = 0.25  # deviations; a smaller rise is no change
LARGEST_MISS = 3.0  # deviations, so that a few outliers are no change either
LEAST_DEVIATION = 0.15
WARM_UP = 32  # rows, before which there is no usual miss

# Places in `Tallies.counts`. The first eight go into the history.
ROWS, NEURONS, CORRECT, DELETED, GROWN, UPDATED, PRUNED, RESERVED, RECORDED, NEXT_RECORD = range(10)
SPACING = 8  # the fewest rows between two entries


class Runs(NamedTuple):
    state: Floats
    class_counts: Ints


class Tallies(NamedTuple):
    counts: Ints
    past: Ints  # (entries, 8)


def fresh_run() -> Floats:
    return np.where(np.arange(3) == LAST_LABEL, -1.0, 1.0)


@kernel(reorder=False)
def news_in(label: int, rows: int, runs: Runs) -> float:
    """Count the row after so many, and say how much it tells about rows in any order.

    That is 1, but falls to 0 deep in a run of one class, as in a sorted file or a slow signal.
    """
    state, class_counts = runs
    if label == state[LAST_LABEL]:
        state[RUN_CHANCE] = max(state[RUN_CHANCE] * state[SHARE], 1e-12)
    else:
        state[LAST_LABEL], state[RUN_CHANCE] = label, 1.0
        state[SHARE] = (class_counts[label] + 1) / (rows + 1)
    class_counts[label] += 1
    return float(min(state[RUN_CHANCE] / LIKELY_RUN, 1.0))


@kernel(reorder=False)
def watch(miss: float, news: float, rows: int, state: Floats) -> None:
    """Page's cumulative sum, of how far the answers miss beyond what is usual."""
    gap = miss - state[MEAN]
    if state[SEEN] >= WARM_UP:
        deviations = min(gap / max(np.sqrt(state[VARIANCE]), LEAST_DEVIATION), LARGEST_MISS)
        state[EVIDENCE] = max(state[EVIDENCE] + news * (deviations - SLACK), 0.0)
    if state[EVIDENCE] == 0:
        state[CALM_UNTIL] = rows
    state[SEEN] += news
    share = news / min(state[SEEN], MEMORY)
    state[MEAN] += share * gap
    state[VARIANCE] += share * (gap * (miss - state[MEAN]) - state[VARIANCE])


@kernel
def tally(correct: bool, action: int, tallies: Tallies) -> None:
    """Count a row, and now and then add to the history. A full one keeps every other entry."""
    counts, past = tallies
    counts[ROWS] += 1
    counts[CORRECT] += correct
    counts[GROWN if action & (GREW_SLOW | REPLACED_SLOW) else UPDATED if action else RESERVED] += 1
    counts[NEURONS] += bool(action & GREW_SLOW) + bool(action & GREW_FAST)
    counts[PRUNED] += bool(action & REPLACED_SLOW)
    if counts[ROWS] < counts[NEXT_RECORD]:
        return
    for j in range(past.shape[1]):
        past[counts[RECORDED], j] = counts[j]
    counts[RECORDED] += 1
    if counts[RECORDED] == len(past):
        counts[RECORDED] = len(past) // 2
        for entry in range(counts[RECORDED]):
            for j in range(past.shape[1]):
                past[entry, j] = past[2 * entry, j]
    spacing = (counts[ROWS] - past[0, ROWS]) // max(counts[RECORDED] - 1, 1)
    counts[NEXT_RECORD] = counts[ROWS] + max(spacing, SPACING)
