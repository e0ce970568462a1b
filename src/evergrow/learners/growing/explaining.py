"""Why the default learner gave an answer: what each cell added to it."""

from dataclasses import dataclass

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.numbers import Scale
from evergrow.learners.growing.predictor import Predictor

CLOSE = 1e-6  # logarithms nearer than this would lose their digits in a quotient


@dataclass(frozen=True)
class Explanation:
    """`baseline + column_effects.sum(axis=1) == score`, the log-odds of each row's class."""

    classes: Ints
    score: Floats
    baseline: Floats  # the same class's log-odds for the reference
    column_effects: Floats  # (rows, columns)
    reference: Floats  # (columns,): a typical row, missing where no layer has a value for it


def explain(
    predictor: Predictor, gains: Floats, X: Floats, classes: Ints | None = None
) -> Explanation:
    """Explain `classes`, or else the predictions. A lone output is explained as it is."""
    typical, reference = predictor.typical_cells, np.full(X.shape[1], np.nan)
    reference[list(typical)] = list(typical.values())
    rows = np.vstack([reference, X])
    scores = predictor.scores(rows, gains)
    classes = scores[1:].argmax(axis=1) if classes is None else classes
    if scores.shape[1] == 1:
        score, baseline, leads = (
            scores[1:, 0],
            np.full(len(X), scores.item(0)),
            np.ones((len(X), 1)),
        )
    else:
        score, baseline, leads = _log_odds(scores[1:], scores[0], classes)
    if predictor.scale is not None:
        score, baseline = map(predictor.in_own_units, (score, baseline))
    effects = predictor.effects(rows, gains, leads) * (predictor.scale or Scale(unit=1)).unit
    return Explanation(classes, score, baseline, effects, reference)


def effect_sizes(predictor: Predictor, gains: Floats, X: Floats) -> Floats:
    """Each column's mean squared effect on these rows."""
    sizes: Floats = np.square(explain(predictor, gains, X).column_effects).mean(axis=0)
    return sizes


def _log_odds(scores: Floats, usual: Floats, classes: Ints) -> tuple[Floats, Floats, Floats]:
    """Each row's log-odds, the reference's, and leads that turn `scores - usual` into their gap.

    The rivals of a class weigh as the logarithmic means of their shares in the two rows, as in the
    Sato-Vartia index. That is what makes the sum exact for more than two classes.
    """
    own = np.arange(scores.shape[1])[:, None] == classes  # classes first, for quick sums over them
    odds, log_shares = [], []
    for each in (np.ascontiguousarray(scores.T), usual[:, None]):
        rivals = np.where(own, -np.inf, each)
        best = rivals.max(axis=0)
        total = best + np.log(np.exp(rivals - best).sum(axis=0))
        odds.append((each * own).sum(axis=0) - total)
        log_shares.append(np.where(own, 0, each - total))
    gaps = np.maximum(np.abs(log_shares[0] - log_shares[1]), CLOSE)
    means = np.exp(np.maximum(*log_shares)) * -np.expm1(-gaps) / gaps * ~own
    return odds[0], odds[1], np.ascontiguousarray((own - means / means.sum(axis=0)).T)
