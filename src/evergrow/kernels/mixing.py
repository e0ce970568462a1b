"""Setting the slots' gains by the answers that rows got before they were learned."""

from typing import NamedTuple

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.numbers import TOLERANCE
from evergrow.kernels.scoring import FITTED, LONG, RECENT, SLOTS

UNLIKELY = 1e-3  # a class with less probability adds nothing to the curvature
# How far a row may move a lasting gain, so that a few wrong labels cannot wreck it; and how much
# further the first row may.
STRIDE, FIRST_STRIDE = 0.001, 2.0
OUTLYING = 6.0  # times the usual error, past which one counts no more
LEAST_ERROR = 1e-4  # in the learner's units, or beside the spread
SQUARES = 128  # errors, over which their mean square is taken
SWEEPS = 2  # of Gauss-Seidel, which is enough for a step that the next row corrects
MEANS, SLOPES, GAPS, STEPS = range(4)  # lines of scratch


class Calibration(NamedTuple):
    confidences: Singles  # a ring of the probabilities that true classes were given
    judged: Ints  # one number: how many have entered the ring
    by_class: Singles  # the same for each class
    judged_by_class: Ints
    # For numbers: the recent errors' size beside their spread, and their mean square, or 0.
    errors: Floats


class Mixer(NamedTuple):
    gains: Floats  # (slots,)
    curvature: Floats  # (slots, slots): the evidence so far, which slows the gains
    calibration: Calibration
    slots: int  # how many of the first it weighs
    memory: float  # what is left of the evidence one row later
    inertia: float  # the curvature that each gain has before any evidence
    haste: float  # the newest error's share in the recent ones


class Mixing(NamedTuple):
    next_row: Mixer
    lasting: Mixer
    steady: Floats  # the lasting gains in use
    gains: Floats  # of the answers: between those and the next row's
    nearness: float  # the next row's share in them


@kernel(reorder=False)
def follow(mixing: Mixing, rows: int) -> None:
    """Move the lasting gains in use toward their mixer's, and bring the answers' up to date."""
    steady, stride = mixing.steady, STRIDE + FIRST_STRIDE / (rows + 1)
    for slot in range(SLOTS):
        steady[slot] += min(max(mixing.lasting.gains[slot] - steady[slot], -stride), stride)
        lead = mixing.next_row.gains[slot] - steady[slot]
        mixing.gains[slot] = steady[slot] + mixing.nearness * lead


@kernel(reorder=False)
def adjust_gains(
    outputs: Singles,
    i: int,
    label: int,
    chances: Singles,
    weight: float,
    mixer: Mixer,
    work: Floats,
) -> None:
    """An online Newton step on the log loss. `work` is scratch of shape (4, slots)."""
    for a in range(SLOTS):
        work[MEANS, a] = 0.0
    for c in range(len(chances)):
        if chances[c] > UNLIKELY:
            for a in range(SLOTS):
                work[MEANS, a] += chances[c] * (outputs[i, a, c] - outputs[i, a, label])
    for a in range(SLOTS):
        work[SLOPES, a] = -work[MEANS, a]
    # Half the squared gradient and half the Hessian: the first tames a confident mistake.
    add_square(mixer.curvature, 1 - (1 - mixer.memory) * min(weight, 1), weight / 2, work[SLOPES])
    for c in range(len(chances)):
        if chances[c] > UNLIKELY:
            for a in range(SLOTS):
                work[GAPS, a] = outputs[i, a, c] - outputs[i, a, label] - work[MEANS, a]
            add_square(mixer.curvature, 1.0, weight / 2 * chances[c], work[GAPS])
    step_gains(weight, mixer, work)


@kernel(inner=True, reorder=False)
def judge_number(
    outputs: Singles,
    i: int,
    target: float,
    spread: float,
    weight: float,
    mixer: Mixer,
    work: Floats,
) -> None:
    """Note the error, and take the same step on a Gaussian's log loss."""
    errors, gap = mixer.calibration.errors, target
    for a in range(SLOTS):
        gap -= mixer.gains[a] * outputs[i, a, 0]
    size = abs(gap) / spread
    note_confidence(np.exp(-size / (TOLERANCE * errors[0])), 0, mixer.calibration)
    errors[0] += mixer.haste * (min(size, OUTLYING * errors[0]) + LEAST_ERROR - errors[0])
    variance = errors[1] or spread**2
    gap = min(max(gap, -OUTLYING * np.sqrt(variance)), OUTLYING * np.sqrt(variance))
    errors[1] = variance + (gap**2 + LEAST_ERROR**2 - variance) / SQUARES
    # Evidence from a time of smaller errors would hold the gains back for too long.
    kept = (1 - (1 - mixer.memory) * min(weight, 1)) * min(variance / errors[1], 1)
    variance = errors[1]
    # The fitted slots say much the same, so the step is in their total, and in what each of the
    # others says beyond the long one.
    gains = mixer.gains
    for a in range(SLOTS):
        work[GAPS, a] = outputs[i, a, 0]
        if LONG < a < FITTED and outputs[i, a, 0]:  # an empty slot gives exactly 0
            work[GAPS, a] -= outputs[i, LONG, 0]
        work[SLOPES, a] = work[GAPS, a] * gap / variance
    add_square(mixer.curvature, kept, weight / 2 * (1 + gap**2 / variance) / variance, work[GAPS])
    gains[LONG] = gains[LONG:FITTED].sum()
    step_gains(weight, mixer, work)
    total, others = gains[LONG], gains[RECENT:FITTED].sum()
    gains[LONG] = max(total - others, 0.0)
    if others > total:
        for a in range(RECENT, FITTED):
            gains[a] *= total / others


@kernel(inline=True, reorder=False)
def add_square(curvature: Floats, kept: float, share: float, vector: Floats) -> None:
    for a in range(SLOTS):
        part = share * vector[a]
        for b in range(SLOTS):
            curvature[a, b] = kept * curvature[a, b] + part * vector[b]


@kernel(inline=True, inner=True, reorder=False)
def step_gains(weight: float, mixer: Mixer, work: Floats) -> None:
    """Along the slopes in `work`, keeping the gains from going negative."""
    gains, curvature = mixer.gains, mixer.curvature
    for a in range(SLOTS):
        work[STEPS, a] = 0.0
    for _ in range(SWEEPS):
        for a in range(mixer.slots):
            if curvature[a, a]:
                rest = weight * work[SLOPES, a] - mixer.inertia * work[STEPS, a]
                for b in range(SLOTS):
                    rest -= curvature[a, b] * work[STEPS, b]
                work[STEPS, a] = max(
                    work[STEPS, a] + rest / (curvature[a, a] + mixer.inertia), -gains[a]
                )
    for a in range(mixer.slots):
        gains[a] += work[STEPS, a]


@kernel(inline=True)
def note_confidence(confidence: float, label: int, calibration: Calibration) -> None:
    confidences, judged, by_class, judged_by_class, _ = calibration
    confidences[judged[0] % len(confidences)] = confidence
    judged[0] += 1
    if by_class.shape[1]:
        by_class[label, judged_by_class[label] % by_class.shape[1]] = confidence
        judged_by_class[label] += 1
