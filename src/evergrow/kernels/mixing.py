"""Setting the slots' gains by the answers that rows got before they were learned."""

from typing import NamedTuple

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel
from evergrow.kernels.scoring import SLOTS

UNLIKELY = 1e-3  # a class with less probability adds nothing to the curvature
# How far a row may move a lasting gain, so that a few wrong labels cannot wreck it; and how much
# further the first row may.
STRIDE, FIRST_STRIDE = 0.001, 2.0
SWEEPS = 2  # of Gauss-Seidel, which is enough for a step that the next row corrects


class Calibration(NamedTuple):
    confidences: Singles  # a ring of the probabilities that true classes were given
    judged: Ints  # one number: how many have entered the ring
    by_class: Singles  # the same for each class
    judged_by_class: Ints


class Mixer(NamedTuple):
    gains: Floats  # (slots,)
    curvature: Floats  # (slots, slots): the evidence so far, which slows the gains
    calibration: Calibration
    slots: int  # how many of the first it weighs
    memory: float  # what is left of the evidence one row later
    inertia: float  # the curvature that each gain has before any evidence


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
    """An online Newton step on the log loss, keeping the gains from going negative.

    `work` is scratch of shape (4, slots).
    """
    gains, curvature, kept = mixer.gains, mixer.curvature, 1 - (1 - mixer.memory) * min(weight, 1)
    means, slopes, gaps, steps = range(4)
    for a in range(SLOTS):
        work[means, a] = work[steps, a] = 0.0
    for c in range(len(chances)):
        if chances[c] > UNLIKELY:
            for a in range(SLOTS):
                work[means, a] += chances[c] * (outputs[i, a, c] - outputs[i, a, label])
    for a in range(SLOTS):
        work[slopes, a] = -work[means, a]
    # Half the squared gradient and half the Hessian: the first tames a confident mistake.
    for a in range(SLOTS):
        half = weight / 2 * work[slopes, a]
        for b in range(SLOTS):
            curvature[a, b] = kept * curvature[a, b] + half * work[slopes, b]
    for c in range(len(chances)):
        if chances[c] > UNLIKELY:
            for a in range(SLOTS):
                work[gaps, a] = outputs[i, a, c] - outputs[i, a, label] - work[means, a]
            for a in range(SLOTS):
                half = weight / 2 * chances[c] * work[gaps, a]
                for b in range(SLOTS):
                    curvature[a, b] += half * work[gaps, b]
    for _ in range(SWEEPS):
        for a in range(mixer.slots):
            if curvature[a, a]:
                rest = weight * work[slopes, a] - mixer.inertia * work[steps, a]
                for b in range(SLOTS):
                    rest -= curvature[a, b] * work[steps, b]
                work[steps, a] = max(
                    work[steps, a] + rest / (curvature[a, a] + mixer.inertia), -gains[a]
                )
    for a in range(mixer.slots):
        gains[a] += work[steps, a]


@kernel(inline=True)
def note_confidence(confidence: float, label: int, calibration: Calibration) -> None:
    confidences, judged, by_class, judged_by_class = calibration
    confidences[judged[0] % len(confidences)] = confidence
    judged[0] += 1
    if by_class.shape[1]:
        by_class[label, judged_by_class[label] % by_class.shape[1]] = confidence
        judged_by_class[label] += 1
