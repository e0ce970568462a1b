"""Class probabilities from scores of shape (outputs, rows), and the log loss's derivatives.

One output stands for two classes: it is the second's score, and the first's is zero.
"""

import math

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.jit import kernel

LOWEST = np.float32(-30)  # an exponent; stopping here keeps products clear of slow subnormals
LOG2_E = np.float32(1 / math.log(2))
# A polynomial for 2 ** x between 0 and 1, from the highest power down.
SERIES = tuple(map(np.float32, (1.8775767e-3, 8.9893397e-3, 5.5826318e-2, 0.24015361, 0.69315308)))
BLOCK = 256  # rows, whose scores stay in the cache
ONE, ZERO = np.float32(1), np.float32(0)


@kernel(inline=True, reorder=False)
def exp_negative(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to six digits. Unlike `math.exp`, it vectorises."""
    power = max(x, LOWEST) * LOG2_E
    whole = np.floor(power)
    rest, c = power - whole, SERIES
    series = ((((c[0] * rest + c[1]) * rest + c[2]) * rest + c[3]) * rest + c[4]) * rest + ONE
    result: np.float32 = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return result


@kernel(reorder=False)
def fill_chances(scores: Singles, chances: Singles) -> None:
    outputs, rows = scores.shape
    if outputs == 1:
        for i in range(rows):
            odds = exp_negative(-abs(scores[0, i]))
            chances[0, i] = (ONE if scores[0, i] > 0 else odds) / (ONE + odds)
        return
    highest, totals = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for i in range(rows):
        highest[i], totals[i] = scores[0, i], ZERO
    for c in range(1, outputs):
        for i in range(rows):
            highest[i] = max(highest[i], scores[c, i])
    for c in range(outputs):
        for i in range(rows):
            chances[c, i] = exp_negative(scores[c, i] - highest[i])
            totals[i] += chances[c, i]
    for c in range(outputs):
        for i in range(rows):
            chances[c, i] /= totals[i]


@kernel(reorder=False)
def fill_derivatives(
    scores: Singles, y: Ints, weights: Singles, residuals: Singles, curvatures: Singles
) -> None:
    """Weighted residuals, which are minus the gradient, and the Hessian's diagonal."""
    fill_chances(scores, residuals)
    for c in range(len(scores)):
        label = c + (len(scores) == 1)
        for i in range(len(y)):
            chance = residuals[c, i]
            residuals[c, i] = weights[i] * ((ONE if y[i] == label else ZERO) - chance)
            curvatures[c, i] = weights[i] * chance * (ONE - chance)


@kernel
def add_bends(
    scores: Singles,
    directions: Singles,
    steps: Singles,
    y: Ints,
    weights: Singles,
    confidences: Singles,
    gradient: Floats,
    hessian: Floats,
) -> None:
    """The log loss's derivatives along some directions, after these steps along them.

    `confidences` gets the probability of each row's class there.
    """
    count, outputs, n = directions.shape
    for start in range(0, n, BLOCK):
        first, rows = np.uintp(start), np.uintp(min(BLOCK, n - start))
        moved, chances = (
            np.empty((outputs, rows), np.float32),
            np.empty((outputs, rows), np.float32),
        )
        means = np.empty((count, rows), np.float32)
        for c in range(outputs):
            for i in range(rows):
                moved[c, i] = scores[c, first + i]
            for a in range(count):
                step = steps[a]
                for i in range(rows):
                    moved[c, i] += step * directions[a, c, first + i]
        fill_chances(moved, chances)
        for i in range(rows):
            label = y[first + i]
            chance = chances[label if outputs > 1 else 0, i]
            confidences[first + i] = chance if outputs > 1 or label else ONE - chance
        for a in range(count):
            for i in range(rows):
                means[a, i] = ZERO
            for c in range(outputs):
                for i in range(rows):
                    means[a, i] += chances[c, i] * directions[a, c, first + i]
            slope = ZERO
            for i in range(rows):
                label = y[first + i] - (outputs == 1)
                own = directions[a, max(label, 0), first + i] * np.float32(label >= 0)
                slope += weights[first + i] * (means[a, i] - own)
            gradient[a] += slope
            for b in range(a + 1):
                bend = ZERO
                for c in range(outputs):
                    for i in range(rows):
                        both = directions[a, c, first + i] * (
                            directions[b, c, first + i] - means[b, i]
                        )
                        bend += weights[first + i] * chances[c, i] * both
                hessian[a, b] += bend
                hessian[b, a] = hessian[a, b]


@kernel(inline=True, reorder=False)
def to_chances(scores: Singles) -> int:
    """Turn one row's scores, one for every class, into probabilities. Returns the likeliest."""
    best, total = 0, ZERO
    for c in range(len(scores)):
        best = c if scores[c] > scores[best] else best
    highest = scores[best]
    for c in range(len(scores)):
        scores[c] = exp_negative(scores[c] - highest)
    for c in range(len(scores)):
        total += scores[c]
    for c in range(len(scores)):
        scores[c] /= total
    return best
